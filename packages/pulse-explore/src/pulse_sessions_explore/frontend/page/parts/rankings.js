// The overview's tables: what to change, who was to blame, and how models, projects and tags compare.

import { listAddress } from "../data/filters.js";
import { colourOf } from "../data/store.js";
import { copyButton, html, tableHead } from "../lib/dom.js";
import { UNKNOWN, counted, percent, spaced, whole } from "../lib/format.js";
import { changed, currentRoute, go } from "../lib/router.js";
import { costOf, grouped, scoresOf, sum } from "../lib/stats.js";
import { shortCost } from "./session-list.js";
import { stack } from "./verdict.js";

const ROWS_AT_FIRST = 6;
/** @type {Party[]} */
const PARTIES = ["agent", "user", "system"];

/**
 * For each signal, the sessions that it cost points, and those points by party. Costliest first.
 * @param {Session[]} sessions
 */
export function lossesOf(sessions) {
  const groups = grouped(sessions, (session) => new Set(session.losses.map((loss) => loss[0])));
  const losses = [...groups].map(([name, members]) => {
    const by = { agent: 0, user: 0, system: 0 };
    for (const session of members)
      for (const [signal, party, points] of session.losses) if (signal === name) by[party] += points;
    return { name, sessions: members.length, by, points: by.agent + by.user + by.system };
  });
  return losses.sort((a, b) => b.points - a.points);
}

/** @typedef {ReturnType<typeof lossesOf>} Losses */

/**
 * The four costliest signals that recur and that someone here can act on.
 * @param {Losses} losses
 * @param {Record<string, string>} filters
 * @param {About} about
 */
export function changes(losses, filters, about) {
  const top = losses
    .filter(({ name, sessions, by, points }) => sessions > 1 && by.system < points / 2 && about.signals[name]?.advice)
    .slice(0, 4);
  return html(
    "section#changes.card",
    {},
    html("h2", {}, "What to change"),
    top.length
      ? html(
          "ol",
          {},
          top.map(({ name, sessions, points }) => {
            const { advice, rule } = about.signals[name] ?? {};
            return html(
              "li",
              {},
              html(
                "div.spread",
                {},
                html("b", {}, spaced(name)),
                html(
                  "a.link",
                  { href: listAddress(filters, { signal: name, sort: "score" }) },
                  `${counted(sessions, "session")}, ${whole(points)} points`,
                ),
              ),
              html("p", {}, advice),
              rule &&
                html(
                  "div.copyable",
                  {},
                  html("span", {}, html("span.hint", {}, "For AGENTS.md"), rule),
                  copyButton(rule),
                ),
            );
          }),
        )
      : html("p.hint", {}, "No problem has recurred."),
  );
}

/** @param {Losses} losses @param {Record<string, string>} filters @param {About} about */
export function signalRanking(losses, filters, about) {
  const total = sum(losses, (loss) => loss.points);
  if (!total)
    return html(
      "section#signals.card",
      {},
      html("h2", {}, "Where points were lost"),
      html("p.hint", {}, "No points were lost."),
    );
  const blame = html(
    "p#blame.legend",
    {},
    PARTIES.map((party) =>
      html(
        `a.${party}`,
        { href: listAddress(filters, { party, sort: "score" }) },
        `${spaced(party)} `,
        html("b", {}, percent(sum(losses, (loss) => loss.by[party]) / total)),
      ),
    ),
  );
  return ranking(
    "signals",
    "Where points were lost",
    blame,
    ["Signal", "Blame", "Points", "Sessions"],
    losses,
    ({ name, by, points, sessions }) => [
      html(
        "a",
        { href: listAddress(filters, { signal: name, sort: "score" }), title: about.signals[name]?.summary },
        spaced(name),
      ),
      stack([
        ...PARTIES.map((party) => /** @type {[string, number]} */ ([party, by[party]])),
        ["gap", losses[0].points - points],
      ]),
      whole(points),
      whole(sessions),
    ],
  );
}

/**
 * @param {"model" | "project" | "harness"} field
 * @param {string} heading
 * @param {Session[]} sessions
 * @param {Record<string, string>} filters
 * @param {About} about
 */
export function comparison(field, heading, sessions, filters, about) {
  const groups = [...grouped(sessions, (session) => [session[field]])].sort((a, b) => b[1].length - a[1].length);
  const addressOf = (/** @type {string} */ name) => listAddress(filters, { [field]: name });
  return groupTable(`${field}s`, heading, spaced(field), groups, addressOf, about);
}

/**
 * A table for each key of the exports' tags. Its rows are in order of name, since a tag may stand for people.
 * @param {Session[]} sessions
 * @param {Record<string, string>} filters
 * @param {About} about
 */
export function tagComparisons(sessions, filters, about) {
  const byTag = grouped(sessions, (session) => session.tags ?? []);
  const tags = [...byTag.keys()].sort();
  return [...new Set(tags.map((tag) => tag.split("=")[0]))].map((key, at) => {
    const groups = tags
      .filter((tag) => tag.startsWith(`${key}=`))
      .map((tag) => /** @type {[string, Session[]]} */ ([tag.slice(key.length + 1), byTag.get(tag)]));
    const addressOf = (/** @type {string} */ value) => listAddress(filters, { tag: `${key}=${value}` });
    return groupTable(`tags-${at}`, `By ${key}`, spaced(key), groups, addressOf, about);
  });
}

/**
 * The mean score, size and cost of each group, in the order given.
 * @param {string} id
 * @param {string} heading
 * @param {string} column
 * @param {[string, Session[]][]} groups
 * @param {(name: string) => string} addressOf
 * @param {About} about
 */
function groupTable(id, heading, column, groups, addressOf, about) {
  const items = groups.map(([name, group]) => ({ name, size: group.length, ...costOf(group), ...scoresOf(group) }));
  const floor = visible(id, items).reduce(
    (least, item) => (item.n ? Math.min(least, (item.interval?.[0] ?? item.mean) - 2) : least),
    80,
  );
  const place = (/** @type {number} */ score) => (100 * (score - floor)) / (100 - floor);
  return ranking(
    id,
    heading,
    null,
    [column, "Mean score", "Sessions", "Cost"],
    items,
    ({ name, size, dollars, unpriced, n, mean, interval }) => [
      html("a", { href: addressOf(name) }, name),
      !n
        ? UNKNOWN
        : html(
            `span.interval.${colourOf(mean, about)}`,
            {
              title: interval
                ? `95% interval: ${interval[0].toFixed(1)} to ${interval[1].toFixed(1)}`
                : `Only ${counted(n, "scored session")}: too few for an interval`,
            },
            html("b", {}, whole(mean)),
            html(
              "span",
              {},
              interval &&
                html("i", { style: { left: `${place(interval[0])}%`, right: `${100 - place(interval[1])}%` } }),
              html("i.mean", { class: !interval && "few", style: { left: `${place(mean)}%` } }),
            ),
          ),
      whole(size),
      html("span", { title: unpriced > 0 && `${counted(unpriced, "session")} unpriced` }, shortCost(dollars, unpriced)),
    ],
  );
}

/** @template Item @param {string} id @param {Item[]} items */
const visible = (id, items) => (currentRoute().params.get("all") === id ? items : items.slice(0, ROWS_AT_FIRST));

/**
 * A table that shows only its first rows until asked.
 * @template Item
 * @param {string} id
 * @param {string} heading
 * @param {Child} aside
 * @param {string[]} headings
 * @param {Item[]} items
 * @param {(item: Item) => Child[]} cellsOf
 */
function ranking(id, heading, aside, headings, items, cellsOf) {
  const shown = visible(id, items);
  const isCut = shown.length < items.length;
  return html(
    `section#${id}.card`,
    {},
    html("div.spread", {}, html("h2", {}, heading), aside),
    html(
      "table.ranking",
      {},
      tableHead(headings),
      html(
        "tbody",
        {},
        shown.map((item) =>
          html(
            "tr",
            {},
            cellsOf(item).map((cell, at) => (at ? html("td", {}, cell) : html("th", { scope: "row" }, cell))),
          ),
        ),
      ),
    ),
    items.length > ROWS_AT_FIRST &&
      html(
        "button.link",
        { "data-focus": id, onclick: () => go(changed({ all: isCut ? id : undefined }), { replace: true }) },
        isCut ? `Show all ${whole(items.length)}` : "Show fewer",
      ),
  );
}
