// The commits that agents made, each with what had been checked by then.

import { blank, html } from "../lib/dom.js";
import { counted, percent, spaced, when, whole } from "../lib/format.js";
import { address, changed, go } from "../lib/router.js";
import { askingPage } from "../parts/asking-page.js";
import { facts } from "../parts/session-list.js";

const RECEIPTS_A_PAGE = 60;
/** @type {Record<string, [tone: string, meaning: string]>} */
const CHECKS = {
  passed: ["green", "after the last edit"],
  failed: ["red", "and was committed"],
  stale: ["yellow", "edited after the last run"],
  none: ["yellow", "nothing had run"],
  unknown: ["neutral", "result not shown"],
};

/** @typedef {{ key: string, position: number, hash: string | null, subject: string, checks: string, explained: string, timestamp: number | null }} Receipt */

/** @type {View} */
export const commits = {
  path: "commits",
  tab: "Commits",
  needsServer: true,
  open: (app, route) => askingPage(app, route, {
    title: "Commits",
    name: "commits",
    question: (params) => ({ checks: params.get("checks") ?? "", limit: Math.max(RECEIPTS_A_PAGE, Math.floor(Number(params.get("n"))) || 0) }),
    content: (/** @type {{ counts: Record<string, number>, commits: Receipt[] }} */ answer, params) =>
      receiptList(answer.counts, answer.commits, params.get("checks"), app.store),
  }),
};

/** @param {Record<string, number>} counts @param {Receipt[]} receipts @param {string | null} chosen @param {Store} store */
function receiptList(counts, receipts, chosen, store) {
  const total = Object.values(counts).reduce((one, other) => one + other, 0);
  if (!total) return blank("No commits", "When an agent commits, this shows what had been checked by then.");
  return [
    html("h1", {}, counted(total, "commit"), html("span.hint", {}, " and their checks: tests, builds, linters and commit hooks")),
    html("nav.verdicts", { "aria-label": "Checks" }, Object.entries(CHECKS).map(([name, [tone, meaning]]) =>
      html(`a.card.${tone}`, { href: changed({ checks: name === chosen ? undefined : name, n: undefined }), "aria-current": name === chosen && "true" },
        html("span.state", {}, spaced(name)),
        html("p", {}, html("b", {}, whole(counts[name] ?? 0)), html("span.hint", {}, ` ${percent((counts[name] ?? 0) / total)}`)),
        html("span.hint", {}, meaning)))),
    receipts.length > 0 && html("section#receipts.card", {}, receipts.map((each) =>
      html("a.item.receipt", { href: address(`session/${each.key}`, { at: each.position }) },
        html(`span.state.${CHECKS[each.checks][0]}`, {}, spaced(each.checks)),
        html("span.title", { dir: "auto" }, each.subject || "No subject"),
        facts(each.hash && html("code", {}, each.hash.slice(0, 7)), store.byKey.get(each.key)?.project, when(each.timestamp ?? undefined)),
        html("span.hint", {}, each.explained)))),
    receipts.length < (chosen ? counts[chosen] ?? 0 : total) &&
      html("button.more", { "data-focus": "more", onclick: () => go(changed({ n: 2 * receipts.length }), { replace: true }) }, "Show more"),
  ];
}
