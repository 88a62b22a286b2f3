// A conversation's rows, in pages. A page is fetched when it nears the screen, and the others when the browser is idle,
// so a long session opens at once and the browser's own search still finds its text.

import { html, put, reasonOf } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { patternsOf, spansOf } from "../lib/marking.js";
import { grouped, sum } from "../lib/stats.js";
import { scorePill, sessionAddress, shortCost, titleOf } from "../parts/session-list.js";
import { rowContent } from "./row.js";
import { isMarked, signalCard, toneOf } from "./signals.js";

const PAGE = 40;
const BETWEEN_PAGES_MS = 40;
/** Guesses, in pixels, that hold a page's place until it is drawn. @type {Record<string, number>} */
const HEIGHTS = { p: 120, r: 90 };
const TONES = ["critical", "warning", "info"];

/** @param {App} app @param {Session} session @param {Outline} outline */
export function thread(app, session, outline) {
  const element = html("div.thread");
  /** @type {{ element: HTMLElement, loading?: Promise<void>, whole?: Promise<Row[]> }[]} */
  const pages = [];
  /**
   * What each drawn row was made from, so that an update replaces only what changed.
   * @type {Map<number, { row: Row, made: string, element: HTMLElement }>}
   */
  const drawn = new Map();
  /**
   * The searched words, and the position in which they are highlighted.
   * @type {{ at: number, words: string[] } | undefined}
   */
  let sought;
  let opensAll = false;
  const observer = new IntersectionObserver(
    (entries) => {
      for (const entry of entries)
        if (entry.isIntersecting) load(pages.findIndex((page) => page.element === entry.target));
    },
    { rootMargin: "1500px" },
  );

  /** @param {number} number @param {Row} row */
  function draw(number, row) {
    const citing = outline.signals.filter((signal) => isMarked(signal) && signal.rows?.includes(number));
    const own = citing.filter((signal) => signal.rows?.[0] === number);
    const children = (outline.children ?? []).filter(([, at]) => at === number).map(([key]) => key);
    const words = sought && row.positions.includes(sought.at) ? sought.words : [];
    const made = JSON.stringify([row, citing, children, words, outline.turn === number]);
    const earlier = drawn.get(number);
    if (earlier?.made === made) return earlier.element;
    const patterns = patternsOf([...citing.flatMap((signal) => signal.proof ?? []), ...words]);
    const isOpen =
      opensAll ||
      own.length > 0 ||
      words.length > 0 ||
      Boolean(earlier?.element.querySelector(":scope > details[open]"));
    const tone = TONES.find((each) => citing.some((signal) => toneOf(signal) === each));
    const shown = html(
      `div.row.is-${row.kind}`,
      { tabindex: -1, "data-position": row.positions[0], class: tone && `cited-${tone}` },
      outline.turn === number && html("p.turn", {}, icon("flag"), "Turning point"),
      rowContent(row, {
        patterns,
        isOpen,
        link: sessionAddress(session, placeOf(outline, number)),
        fetchOutput: () => fetchOutput(number),
      }),
      own.map((signal) => signalCard(app, session, outline, signal)),
      children.map((key) => subAgent(app, key)),
    );
    shown.classList.toggle("kept", Boolean(tone || children.length || row.userWords || row.agreedTo));
    earlier?.element.replaceWith(shown);
    drawn.set(number, { row, made, element: shown });
    return shown;
  }

  /** @param {number} at */
  function load(at) {
    const page = pages[at];
    return (
      page &&
      (page.loading ??= app.source.rows(session.key, at * PAGE, (at + 1) * PAGE, true).then(
        (rows) => {
          page.element.querySelector(":scope > .problem")?.remove();
          page.element.append(
            ...rows.map((row, offset) => draw(at * PAGE + offset, row)).filter((row) => !row.parentNode),
          );
          page.element.style.minHeight = "";
        },
        (error) => {
          page.loading = undefined;
          if (!page.element.children.length) put(page.element, html("p.problem", {}, reasonOf(error)));
        },
      ))
    );
  }

  /**
   * A whole page's outputs are fetched together, so that unfolding every call takes few requests.
   * @param {number} number
   */
  async function fetchOutput(number) {
    const at = Math.floor(number / PAGE);
    try {
      return (
        (await (pages[at].whole ??= app.source.rows(session.key, at * PAGE, (at + 1) * PAGE, false)))[number % PAGE]
          ?.output ?? ""
      );
    } catch (error) {
      pages[at].whole = undefined;
      throw error;
    }
  }

  function addPages() {
    const marks = outline.marks ?? "";
    while (pages.length * PAGE < marks.length) {
      const height = sum(
        [...marks.slice(pages.length * PAGE, (pages.length + 1) * PAGE)],
        (mark) => HEIGHTS[mark] ?? 30,
      );
      const page = html("div.page", {
        style: { minHeight: `${height}px`, containIntrinsicHeight: `auto ${height}px` },
      });
      pages.push({ element: page });
      element.append(page);
      observer.observe(page);
    }
  }

  async function loadTheRest() {
    for (let at = 0; at < pages.length; at++) {
      await new Promise((resume) => setTimeout(resume, at ? BETWEEN_PAGES_MS : 10 * BETWEEN_PAGES_MS));
      if (!element.isConnected) return observer.disconnect();
      await load(at);
    }
  }

  addPages();
  loadTheRest();
  return {
    element,
    /**
     * A row's element, with the pages around it laid out so that scrolling to it lands exactly.
     * @param {number} number
     */
    async rowElement(number) {
      const near = [0, -1, 1].map((step) => Math.floor(number / PAGE) + step).filter((at) => pages[at]);
      await Promise.all(near.map(load));
      for (const at of near) pages[at].element.classList.add("laid-out");
      if (drawn.get(number)?.element.querySelector(".call[open]") && drawn.get(number)?.row.outputLater)
        await fetchOutput(number).catch(String);
      return drawn.get(number)?.element;
    },
    /** The first row that is not above a line of the screen. @param {number} top */
    rowBelow(top) {
      const at = pages.findIndex((page) => page.element.getBoundingClientRect().bottom > top);
      if (at < 0) return undefined;
      return (
        at * PAGE +
        Math.max(
          0,
          [...pages[at].element.children].findIndex((row) => row.getBoundingClientRect().bottom > top),
        )
      );
    },
    /** Highlights searched words in one message. @param {number} at @param {string[]} words */
    seek(at, words) {
      const positions = [sought?.at, at];
      sought = { at, words };
      for (const [number, { row }] of drawn)
        if (row.positions.some((each) => positions.includes(each))) draw(number, row);
    },
    /**
     * Of the rows of one message, which begin at `first`, the first that shows a searched word.
     * @param {number} first
     */
    async rowWithWords(first) {
      const { starts = [] } = outline;
      const patterns = patternsOf(sought?.words ?? []);
      for (let number = first; patterns.length && starts[number] === starts[first]; number++) {
        const text = (await this.rowElement(number))?.textContent ?? "";
        if (spansOf(text, patterns).length) return number;
      }
      return first;
    },
    /** Unfolds every call, or folds them again. */
    toggleAll() {
      opensAll = !opensAll;
      for (const call of element.querySelectorAll("details.call")) call.toggleAttribute("open", opensAll);
    },
    /**
     * Takes in a session that has grown or was scored again. False if it changed too much for that.
     * @param {Outline} next
     */
    async update(next) {
      const [before, after] = [outline.starts ?? [], next.starts ?? []];
      if (before.some((start, at) => after[at] !== start)) return false;
      Object.assign(outline, next);
      addPages();
      // The latest calls may have got their results since.
      const open = [...drawn].filter(([number, { row }]) => row.outcome === "pending" || number === before.length - 1);
      const stale = [...grouped(open, ([number]) => [Math.floor(number / PAGE)]).keys()];
      for (const at of stale) pages[at].loading = pages[at].whole = undefined;
      await Promise.all(stale.map(load));
      for (const [number, { row }] of drawn) draw(number, row);
      return true;
    },
  };
}

/**
 * The parameters that address a row. `part` counts the rows of one message.
 * @param {Outline} outline
 * @param {number} row
 */
export function placeOf({ starts = [] }, row) {
  return { at: starts[row], part: row - starts.indexOf(starts[row]) || undefined };
}

/**
 * A sub-agent's conversation, which is fetched when it is unfolded.
 * @param {App} app
 * @param {string} key
 * @returns {Child}
 */
function subAgent(app, key) {
  const child = app.store.byKey.get(key);
  if (!child) return null;
  const inside = html("div.inside");
  async function ontoggle() {
    if (!child || inside.children.length) return;
    const link = html("a.link", { href: sessionAddress(child) }, "Open this sub-agent on its own");
    put(inside, link);
    put(inside, link, await app.source.outline(key).then((outline) => thread(app, child, outline).element, reasonOf));
  }
  return html(
    "details.subagent",
    { ontoggle },
    html(
      "summary",
      {},
      icon("delegate"),
      html("b", {}, "Sub-agent"),
      html("span.title", {}, titleOf(child)),
      html(
        "span.hint",
        {},
        counted(child.calls, "call"),
        child.spent != null && ` · ${shortCost(child.spent, child.unpriced)}`,
      ),
      scorePill(child),
    ),
    inside,
  );
}
