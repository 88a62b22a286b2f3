// Search results, grouped by session.

import { filterParams, keysOf } from "../data/filters.js";
import { blank, html, put, reasonOf } from "../lib/dom.js";
import { counted, spaced, when, whole } from "../lib/format.js";
import { changed, go, restorePlace, shownCount } from "../lib/router.js";
import { grouped } from "../lib/stats.js";
import { filterBar } from "../parts/filter-bar.js";
import { facts, scorePill, sessionAddress, titleOf } from "../parts/session-list.js";

const PAGE = 40;
const MOST_HITS = 500;
const ASK_AGAIN_MS = 400;

/** @type {View} */
export const search = {
  path: "search",
  open({ source, store }, route) {
    const [bar, progress, results] = [
      filterBar(store),
      html("p#indexing.hint", { role: "status" }),
      html("div#results.content"),
    ];
    let [latest, drawn, isScanning] = [0, "", store.scanning];

    async function ask() {
      const mine = ++latest;
      const query = route.params.get("q")?.trim() ?? "";
      const limit = shownCount(route.params, PAGE);
      bar.draw(route.params);
      try {
        const { hits, indexing } = await source.search(query, keysOf(store, filterParams(route.params)), limit);
        if (mine !== latest) return;
        // A session or two that have just changed are not worth a word.
        const isPartial = indexing && indexing[1] - indexing[0] > 2;
        put(
          progress,
          isPartial && [
            html("progress", { value: indexing[0], max: indexing[1] }),
            `Indexing: ${whole(indexing[0])} of ${counted(indexing[1], "session")} can be searched so far`,
          ],
        );
        if (indexing) setTimeout(() => mine === latest && ask(), ASK_AGAIN_MS);
        const isPending = Boolean(indexing) || store.scanning;
        if (drawn === (drawn = JSON.stringify([query, hits, hits.length || isPending]))) return;
        put(results, hits.length ? hitList(hits, store, limit) : nothing(query, isPending, Boolean(source.ask)));
        if (hits.length) restorePlace(route);
      } catch (error) {
        drawn = "";
        if (mine === latest) put(results, blank("The search failed", reasonOf(error)));
      }
    }

    ask();
    return {
      title: "Search",
      element: html("div.view", {}, bar.element, progress, results),
      move(next) {
        route = next;
        ask();
      },
      refresh() {
        // Results keep still while they are read, unless the first scan is still bringing in sessions.
        if (isScanning) ask();
        isScanning = store.scanning;
      },
      close: () => void ++latest,
    };
  },
};

/** @param {string} query @param {boolean} isPending @param {boolean} hasServer */
function nothing(query, isPending, hasServer) {
  const reach = hasServer ? "prompts, replies, commands and output" : "titles, signals and the excerpts in this report";
  if (!query) return blank("Search your sessions", `Finds words and "quoted phrases" in ${reach}.`);
  if (!/[\p{L}\p{N}]/u.test(query)) return blank("Type a word", "Punctuation alone cannot be searched for.");
  return isPending
    ? blank("Searching", "")
    : blank("Nothing was found", `All the words must stand in one message. This searches ${reach}.`);
}

/** @param {Hit[]} hits @param {Store} store @param {number} limit */
function hitList(hits, store, limit) {
  const groups = [...grouped(hits, (hit) => [store.byKey.get(hit.key)].filter((session) => session != null))];
  const isCut = hits.length >= Math.min(limit, MOST_HITS);
  return [
    html(
      "h1#count",
      {},
      `${isCut ? "Best " : ""}${counted(hits.length, "hit")}`,
      html("span.hint", {}, ` in ${counted(groups.length, "session")}`),
    ),
    groups.map(([session, own]) =>
      html(
        "section.card.result",
        {},
        html(
          "a.found",
          { href: sessionAddress(session) },
          scorePill(session),
          html("span.title", { dir: "auto" }, titleOf(session)),
          facts(session.parent && "Sub-agent", session.project, when(session.time)),
        ),
        own.map(({ position, kind, parts }) =>
          html(
            "a.item.hit",
            {
              href: sessionAddress(session, {
                at: position,
                mark: [...new Set(parts.filter((_, at) => at % 2))].join("\n"),
              }),
              class: kind,
            },
            html("span.kind", {}, spaced(kind)),
            html(
              "span.text",
              { dir: "auto" },
              parts.map((part, at) => (at % 2 ? html("mark", {}, part) : part)),
            ),
          ),
        ),
      ),
    ),
    isCut &&
      limit < MOST_HITS &&
      html(
        "button.more",
        { "data-focus": "more", onclick: () => go(changed({ n: 2 * limit }), { replace: true }) },
        "Show more",
      ),
  ];
}
