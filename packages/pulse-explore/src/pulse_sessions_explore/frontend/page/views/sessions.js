// The list of sessions.

import { html } from "../lib/dom.js";
import { counted, money, whole } from "../lib/format.js";
import { changed, go, shownCount } from "../lib/router.js";
import { costOf } from "../lib/stats.js";
import { menu } from "../parts/filter-bar.js";
import { filteredPage } from "../parts/filtered-page.js";
import { sessionRow } from "../parts/session-list.js";

const PAGE = 50;

/**
 * The parameter, label and value of each order. Least comes first, and unknown last.
 * @type {[string, string, (session: Session) => number | undefined][]}
 */
const ORDERS = [
  ["", "Newest first", ({ time }) => time && -time],
  ["oldest", "Oldest first", ({ time }) => time],
  ["score", "Worst first", ({ score }) => score],
  ["best", "Best first", ({ score }) => score && -score],
  ["cost", "Costliest first", ({ spent }) => spent && -spent],
  ["cheapest", "Cheapest first", ({ spent }) => spent],
  ["length", "Most calls first", ({ calls }) => -calls],
];

/** @type {View} */
export const sessions = {
  path: "sessions",
  tab: "Sessions",
  open: (app, route) => filteredPage(app, route, { title: "Sessions", showsNow: true, content: list }),
};

/** @param {Session[]} members @param {Record<string, string>} filters @param {URLSearchParams} params */
function list(members, filters, params) {
  const [order, , valueOf] = ORDERS.find(([name]) => name === params.get("sort")) ?? ORDERS[0];
  const ranked = members
    .map((session) => ({ session, value: valueOf(session) ?? Number.MAX_VALUE }))
    .sort((a, b) => a.value - b.value);
  const count = shownCount(params, PAGE);
  const { dollars, unpriced } = costOf(members);
  const cost =
    dollars == null
      ? ""
      : unpriced
        ? ` · at least ${money(dollars)}, with ${whole(unpriced)} unpriced`
        : ` · ${money(dollars)}`;
  return [
    html(
      "div.spread",
      {},
      html("h1#count", {}, counted(members.length, "session"), html("span.hint", {}, cost)),
      menu(
        "sort",
        "Order",
        ORDERS.map(([name, label]) => [name, label]),
        order,
      ),
    ),
    html(
      "div#list.card.list",
      {},
      ranked
        .slice(0, count)
        .map(({ session }) =>
          sessionRow(session, { show: filters.signal ?? (filters.health && session.headline && "worst") }),
        ),
    ),
    count < members.length &&
      html(
        "button.more",
        { "data-focus": "more", onclick: () => go(changed({ n: 2 * count }), { replace: true }) },
        `Show more (${whole(members.length - count)} left)`,
      ),
  ];
}
