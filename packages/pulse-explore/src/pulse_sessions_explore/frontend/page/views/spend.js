// What the sessions cost, by day, project, model or cause.

import { html, tableHead } from "../lib/dom.js";
import { counted, money, percent, spaced, whole } from "../lib/format.js";
import { changed } from "../lib/router.js";
import { askingPage } from "../parts/asking-page.js";
import { facts, scorePill, sessionAddress, titleOf } from "../parts/session-list.js";
import { isDated, periodName, spendChart } from "../parts/spend-chart.js";

const PERIODS = ["day", "week", "month"];
const GROUPINGS = [...PERIODS, "project", "model", "cause"];
const ROWS_AT_FIRST = 14;
/** @type {Record<string, string>} */
const CAUSE_MEANINGS = {
  prefix: "The system prompt, tools and instruction files, sent with every call",
  large_outputs: "Long results that stay in the conversation",
  cache_rewrite: "Paying again for what dropped out of the cache",
  subagents: "Every call of a sub-agent whose transcript was read",
  redone: "Answering a correction or a reported failure",
  rest: "Replies, and the rest of the conversation",
};

/** @typedef {{ key: string, label: string, cost_usd: number | null, sessions: number, sessions_without_cost: number }} SpendRow */
/** @typedef {{ by: string, rows: SpendRow[], total: SpendRow, notes: string[], behind: SpendRow[] }} Spending */

/** @type {View} */
export const spend = {
  path: "spend",
  tab: "Spend",
  needsServer: true,
  open: (app, route) =>
    askingPage(app, route, {
      title: "Spend",
      name: "spend",
      question: (params) => ({ by: GROUPINGS.find((name) => name === params.get("by")) ?? "day", row: params.get("row") }),
      content: (/** @type {Spending} */ answer, params) => spendCard(answer, params, app.store),
    }),
};

/** @param {Spending} answer @param {URLSearchParams} params @param {Store} store */
function spendCard({ by, rows, total, notes, behind }, params, store) {
  const isPeriod = PERIODS.includes(by);
  const ordered = isPeriod ? [...rows.filter(isDated).reverse(), ...rows.filter((row) => !isDated(row))] : rows;
  const chosen = rows.find((row) => row.key === params.get("row"));
  const shown = ordered.filter((row, at) => params.get("all") || at < ROWS_AT_FIRST || row === chosen);
  const tab = (/** @type {string} */ name) =>
    html("a", { href: changed({ by: name, all: undefined, row: undefined }), "aria-current": name === by && "true" }, spaced(name));
  return html(
    "section#spend.card",
    {},
    html(
      "div.spread",
      {},
      html(
        "h1",
        {},
        costOfRow(total),
        html("span.hint", {}, ` in ${counted(total.sessions, "session")}, at list prices`),
      ),
      html("nav.tabs", { "aria-label": "Group by" }, GROUPINGS.map(tab)),
    ),
    isPeriod && spendChart(rows, by),
    ledgerTable(shown, total, by, chosen, chosen && sessionsBehind(chosen, behind, store)),
    shown.length < rows.length && html("a.more", { href: changed({ all: 1 }) }, `Show all ${counted(rows.length, by)}`),
    notes.map((note) => html("p.hint", {}, note)),
  );
}

/** Each session with its part of a row. @param {SpendRow} row @param {SpendRow[]} parts @param {Store} store */
function sessionsBehind(row, parts, store) {
  return [
    parts.map((part) => {
      const session = store.byKey.get(part.key);
      return (
        session &&
        html(
          "a.item.found",
          { href: sessionAddress(session) },
          scorePill(session),
          html("span.title", { dir: "auto" }, titleOf(session)),
          facts(session.parent && "Sub-agent", session.project),
          html("b", {}, costOfRow(part)),
        )
      );
    }),
    row.sessions > parts.length && html("p.hint", {}, `and ${whole(row.sessions - parts.length)} more`),
  ];
}

/**
 * @param {SpendRow[]} rows @param {SpendRow} total @param {string} by
 * @param {SpendRow | undefined} chosen The row that is unfolded.
 * @param {Child} behind What stands under it.
 */
function ledgerTable(rows, total, by, chosen, behind) {
  const largest = rows.reduce((most, row) => Math.max(most, row.cost_usd ?? 0), 0);
  const headings = [by === "week" ? "Week of" : spaced(by), "", "Cost", "Share", "Sessions"];
  /** @param {SpendRow} row */
  const cells = (row) => [
    html(
      "th",
      { scope: "row" },
      html(
        row.sessions ? "a.item" : "span",
        row.sessions
          ? {
              href: changed({ row: row === chosen ? undefined : row.key }),
              "aria-expanded": String(row === chosen),
              "data-focus": `row ${row.key}`,
            }
          : {},
        PERIODS.includes(by) && isDated(row) ? periodName(row.key, by) : row.label,
      ),
      by === "cause" && html("span.hint", {}, CAUSE_MEANINGS[row.key]),
    ),
    html("td", {}, row.cost_usd && html("i", { style: { width: `${(100 * row.cost_usd) / largest}%` } })),
    html("td", {}, costOfRow(row)),
    html("td", {}, row.cost_usd != null && total.cost_usd && percent(row.cost_usd / total.cost_usd)),
    html("td", {}, whole(row.sessions)),
  ];
  return html(
    `table.ledger.by-${by}`,
    {},
    tableHead(headings),
    html(
      "tbody",
      {},
      rows.map((row) => [
        html("tr", {}, cells(row)),
        row === chosen && html("tr#behind", {}, html("td", { colspan: headings.length }, html("div", {}, behind))),
      ]),
    ),
  );
}

/** @param {SpendRow} row */
const costOfRow = (row) =>
  row.cost_usd == null ? "Unknown" : `${row.sessions_without_cost ? "≥ " : ""}${money(row.cost_usd)}`;
