// What the sessions cost, by day, project, model or cause.

import { html } from "../lib/dom.js";
import { counted, money, percent, spaced, whole } from "../lib/format.js";
import { changed } from "../lib/router.js";
import { askingPage } from "../parts/asking-page.js";

const PERIODS = ["day", "week", "month"];
const GROUPINGS = [...PERIODS, "project", "model", "cause"];

/** @typedef {{ key: string, label: string, cost_usd: number | null, sessions: number, sessions_without_cost: number }} SpendRow */

/** @type {View} */
export const spend = {
  path: "spend",
  tab: "Spend",
  needsServer: true,
  open: (app, route) => askingPage(app, route, {
    title: "Spend",
    name: "spend",
    question: (params) => ({ by: GROUPINGS.find((name) => name === params.get("by")) ?? "day" }),
    content: spendCard,
  }),
};

/** @param {{ by: string, rows: SpendRow[], total: SpendRow, notes: string[] }} answer */
function spendCard({ by, rows, total, notes }) {
  const largest = rows.reduce((most, row) => Math.max(most, row.cost_usd ?? 0), 0);
  const ordered = PERIODS.includes(by) ? [...rows].reverse() : rows;
  return html("section#spend.card", {},
    html("div.spread", {},
      html("h1", {}, costOfRow(total), html("span.hint", {}, ` in ${counted(total.sessions, "session")}`)),
      html("nav.tabs", { "aria-label": "Group by" }, GROUPINGS.map((name) =>
        html("a", { href: changed({ by: name }), "aria-current": name === by && "true" }, spaced(name))))),
    notes.map((note) => html("p.hint", {}, note)),
    html("table.ledger", {},
      html("thead", {}, html("tr", {}, [by === "week" ? "Week of" : spaced(by), "", "Cost", "Share", "Sessions"].map((text) => html("th", { scope: "col" }, text)))),
      html("tbody", {}, ordered.map((row) => html("tr", {},
        html("th", { scope: "row" }, row.label),
        html("td", {}, row.cost_usd && html("i", { style: { width: `${(100 * row.cost_usd) / largest}%` } })),
        html("td", {}, costOfRow(row)),
        html("td", {}, row.cost_usd != null && total.cost_usd && percent(row.cost_usd / total.cost_usd)),
        html("td", {}, whole(row.sessions)))))));
}

/** @param {SpendRow} row */
const costOfRow = (row) => (row.cost_usd == null ? "Unknown" : `${row.sessions_without_cost ? "≥ " : ""}${money(row.cost_usd)}`);
