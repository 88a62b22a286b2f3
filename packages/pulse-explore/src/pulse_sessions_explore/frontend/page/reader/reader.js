// One session's page: the conversation, the bar that moves through it, and the panel beside it.

import { blank, html, put } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { changed, currentRoute, go } from "../lib/router.js";
import { heading, panel } from "./panel.js";
import { isMarked, signalCard } from "./signals.js";
import { strip } from "./strip.js";
import { placeOf, thread } from "./thread.js";

const NO_PLACE = { at: undefined, part: undefined, show: undefined, mark: undefined };
const NEAR_END_PX = 160;

/** @param {App} app @param {Session} session @param {Outline} outline */
export function reader(app, session, outline) {
  const [head, side, overview, counter] = [
    html("header"),
    html("aside.panel"),
    html("div.overview"),
    html("span#counter", { "aria-live": "polite" }),
  ];
  const rows = thread(app, session, outline);
  const hideButton = html("button.small", { onclick: toggleCalls }, "Hide calls");
  const steps = html(
    "span.steps",
    {},
    counter,
    html(
      "button#previous.small",
      { "aria-label": "Previous signal", title: "Previous signal (p)", onclick: () => stepSignal(-1) },
      icon("up"),
    ),
    html(
      "button#next.small",
      { "aria-label": "Next signal", title: "Next signal (n)", onclick: () => stepSignal(1) },
      icon("down"),
    ),
  );
  const bar = html("div.bar", {}, overview, steps, hideButton);
  const element = html(
    "div.reader",
    {},
    head,
    side,
    html("div.conversation", {}, outline.marks ? [bar, rows.element] : withoutMessages(app, session, outline)),
  );
  /** @type {ReturnType<typeof strip>} */
  let marks;
  /**
   * The signal and the row that were last jumped to.
   * @type {{ signal?: Signal, row?: number, element?: HTMLElement }}
   */
  let current = {};
  let [jumps, frame] = [0, 0];

  const stops = () => outline.signals.filter(isMarked).sort((a, b) => (a.rows?.[0] ?? 0) - (b.rows?.[0] ?? 0));
  const top = () => bar.getBoundingClientRect().bottom + 12;
  /** @param {Record<string, string | number | undefined>} place */
  const goTo = (place) => go(changed({ ...NO_PLACE, ...place }), { replace: true });
  const goToSignal = (/** @type {Signal} */ signal) => goTo({ show: outline.signals.indexOf(signal) + 1 });

  function drawAround() {
    put(head, heading(session));
    const wasOpen = Boolean(side.querySelector("details[open]"));
    put(side, panel(app, session, outline, goToSignal, wasOpen));
    marks = strip(outline, innerWidth < 720 ? Math.floor(innerWidth / 10) : 90, (row) => goTo(placeOf(outline, row)));
    put(overview, marks.element);
    drawCounter();
    showPlace();
  }

  function drawCounter() {
    const all = stops();
    const at = all.findIndex((signal) => signal === current.signal);
    counter.textContent = at < 0 ? counted(all.length, "signal") : `Signal ${at + 1} of ${all.length}`;
    steps.hidden = !all.length;
  }

  function showPlace() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => marks.show(rows.rowBelow(top()) ?? 0, rows.rowBelow(innerHeight) ?? Infinity));
  }

  /**
   * Scrolls to a row, or to its highlighted text if that lies far down in it.
   * @param {number} row
   * @param {{ signal?: Signal, quietly?: boolean }} [options]
   */
  async function jump(row, { signal, quietly } = {}) {
    const mine = ++jumps;
    current.element?.classList.remove("current");
    current = { signal, row };
    drawCounter();
    const target = await rows.rowElement(row);
    if (!target || mine !== jumps) return;
    if (quietly) current = {};
    else (current.element = target).classList.add("current");
    const stuck = parseFloat(getComputedStyle(bar).top) + bar.offsetHeight + 8;
    const [box, proof] = [target, target.querySelector("mark") ?? target].map((each) => each.getBoundingClientRect());
    scrollBy(0, quietly ? box.top - stuck : Math.max(box.top - stuck - 48, proof.top - innerHeight / 2));
    target.focus({ preventScroll: true });
  }

  /** The row that a step starts from: the last one jumped to while it is in sight, or else what is on the screen. */
  function origin() {
    const isThere = !current.element || isInSight(current.element);
    return current.row != null && isThere ? current.row : (rows.rowBelow(top()) ?? 0) - 0.5;
  }

  /** @param {1 | -1} step */
  function stepSignal(step) {
    const [all, from] = [stops(), origin()];
    const isAhead = (/** @type {Signal} */ signal) => step * ((signal.rows?.[0] ?? 0) - from) > 0;
    const at = current.signal && from === current.row ? all.indexOf(current.signal) : -1;
    const next =
      (at < 0 ? (step > 0 ? all.find(isAhead) : all.findLast(isAhead)) : all[at + step]) ?? all.at(step > 0 ? 0 : -1);
    if (next) goToSignal(next);
  }

  /** @param {1 | -1} step */
  function stepPrompt(step) {
    const [letters, from] = [outline.marks ?? "", origin()];
    const row = step > 0 ? letters.indexOf("p", Math.floor(from) + 1) : letters.lastIndexOf("p", Math.ceil(from) - 1);
    if (row >= 0) goTo(placeOf(outline, row));
  }

  function toggleCalls() {
    const place = scrollY > 0 && rows.rowBelow(top());
    history.replaceState(null, "", changed({ calls: element.classList.contains("no-calls") ? undefined : "hidden" }));
    applyCalls();
    if (place) jump(Math.max(0, (outline.marks ?? "").slice(0, place + 1).search(/[pr][^pr]*$/)), { quietly: true });
  }

  function applyCalls() {
    hideButton.textContent = element.classList.toggle("no-calls", currentRoute().params.get("calls") === "hidden")
      ? "Show calls"
      : "Hide calls";
  }

  /** Goes where the address says. @param {Route} route */
  async function follow({ params, place }) {
    applyCalls();
    const { starts = [], rowAt = [] } = outline;
    const [at, signal] = [params.get("at"), signalNamed(outline, params.get("show"))];
    rows.seek(Number(at), params.get("mark")?.split("\n") ?? []);
    if (place != null) return jump(place, { quietly: true });
    if (signal?.rows?.length) return jump(signal.rows[0], { signal });
    if (at === "end") return toEnd();
    const row = params.has("part") ? starts.indexOf(Number(at)) + Number(params.get("part")) : rowAt[Number(at)];
    if (at == null || starts[row] == null) return;
    if (!params.has("mark")) return jump(row);
    const mine = ++jumps;
    const marked = await rows.rowWithWords(row);
    if (mine === jumps) return jump(marked);
  }

  async function toEnd() {
    await rows.rowElement((outline.marks?.length ?? 1) - 1);
    if (element.isConnected) scrollTo(0, document.documentElement.scrollHeight);
  }

  /** @type {Record<string, () => void>} */
  const keys = {
    n: () => stepSignal(1),
    p: () => stepSignal(-1),
    j: () => stepPrompt(1),
    k: () => stepPrompt(-1),
    e: rows.toggleAll,
    c: toggleCalls,
  };
  addEventListener("scroll", showPlace, { passive: true });
  drawAround();
  return {
    element,
    follow,
    press: (/** @type {string} */ key) => Object.hasOwn(keys, key) && (keys[key](), true),
    // While the row that the address names is in sight, the address says enough.
    place: () => (scrollY > 0 && outline.marks && !isInSight(current.element) ? rows.rowBelow(top()) : undefined),
    close: () => removeEventListener("scroll", showPlace),
    /**
     * Takes in the session's news, and follows it if the end is in sight. False if the page must be built again.
     * @param {Session} latest
     * @param {Outline} next
     */
    async update(latest, next) {
      const isAtEnd = scrollY + innerHeight > document.documentElement.scrollHeight - NEAR_END_PX;
      if (!outline.marks || !(await rows.update(next))) return false;
      session = latest;
      drawAround();
      if (isAtEnd) await toEnd();
      return true;
    },
  };
}

/** `wanted` is a signal's number, its name, or `worst`. @param {Outline} outline @param {string | null} wanted */
function signalNamed({ signals }, wanted) {
  const fitting = signals.filter((signal) => isMarked(signal) && (wanted === "worst" || signal.name === wanted));
  return signals[Number(wanted) - 1] ?? fitting.sort((a, b) => b.penalty - a.penalty)[0];
}

/** @param {App} app @param {Session} session @param {Outline} outline */
function withoutMessages(app, session, outline) {
  return [
    outline.signals.map((signal) => signalCard(app, session, outline, signal)),
    blank("No messages to show", whyNoMessages(app, session, outline)),
  ];
}

/** @param {App} app @param {Session} session @param {Outline} outline */
function whyNoMessages(app, session, outline) {
  if (session.absent === "text") return "It was shared without text. Its transcript is on the machine that ran it.";
  if (session.absent) return "It comes from an export. Its transcript is on the machine that ran it.";
  if (outline.marks === "") return "This session has none.";
  return app.source.ask
    ? "Its transcript has been deleted, or can no longer be read."
    : "A report holds excerpts of the worst sessions only. Run pulse ui to read any session whole.";
}

/** @param {HTMLElement} [element] */
function isInSight(element) {
  const box = element?.getBoundingClientRect();
  return Boolean(box && box.bottom > 0 && box.top < innerHeight);
}
