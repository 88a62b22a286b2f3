// The commits that agents made, each with what had been checked by then.

import { blank, html } from "../lib/dom.js";
import { counted, percent, spaced, when, whole } from "../lib/format.js";
import { address, changed, go, shownCount } from "../lib/router.js";
import { askingPage } from "../parts/asking-page.js";
import { facts } from "../parts/session-list.js";

const RECEIPTS_A_PAGE = 60;
/** @type {Record<string, [tone: string, meaning: string]>} */
const CHECKS = {
  passed: ["green", "after the last edit"],
  failed: ["red", "on the last run"],
  stale: ["yellow", "edited after the run"],
  none: ["yellow", "nothing had run"],
  unknown: ["neutral", "result not shown"],
  prose: ["neutral", "changes no code"],
};

/** @typedef {{ key: string, position: number, hash: string | null, subject: string, group: string, command: string | null, summary: string | null, explained: string, timestamp: number | null }} Receipt */

/** @type {View} */
export const commits = {
  path: "commits",
  tab: "Commits",
  needsServer: true,
  open: (app, route) =>
    askingPage(app, route, {
      title: "Commits",
      name: "commits",
      question: (params) => ({
        checks: params.get("checks") ?? "",
        limit: shownCount(params, RECEIPTS_A_PAGE),
      }),
      content: (/** @type {{ counts: Record<string, number>, commits: Receipt[] }} */ answer, params) =>
        receiptList(answer.counts, answer.commits, params.get("checks"), app.store),
    }),
};

/** @param {Record<string, number>} counts @param {Receipt[]} receipts @param {string | null} chosen @param {Store} store */
function receiptList(counts, receipts, chosen, store) {
  const count = (/** @type {string} */ name) => counts[name] ?? 0;
  const total = Object.values(counts).reduce((one, other) => one + other, 0);
  if (!total) return blank("No commits", "When an agent commits, this shows what had been checked by then.");
  const [ofCode, unchecked] = [total - count("prose"), count("stale") + count("none")];
  const tiles = Object.entries(CHECKS).map(([name, [tone, meaning]]) =>
    html(
      `a.card.${tone}`,
      {
        href: changed({ checks: name === chosen ? undefined : name, n: undefined }),
        "aria-current": name === chosen && "true",
      },
      html("span.state", {}, spaced(name)),
      html(
        "p",
        {},
        html("b", {}, whole(count(name))),
        name !== "prose" && ofCode && html("span.hint", {}, ` ${percent(count(name) / ofCode)}`),
      ),
      html("span.hint", {}, meaning),
    ),
  );
  const showMore = () => go(changed({ n: 2 * receipts.length }), { replace: true });
  return [
    html(
      "header",
      {},
      html(
        "h1",
        {},
        unchecked
          ? `${whole(unchecked)} of ${counted(ofCode, "commit")} of code had no check after the last edit`
          : counted(total, "commit"),
      ),
      html(
        "p.hint",
        {},
        "Tests, builds, linters and commit hooks count. Checks outside the session, as in CI, are not seen.",
      ),
    ),
    html("nav.verdicts", { "aria-label": "Checks" }, tiles),
    receipts.length > 0 &&
      html(
        "section#receipts.card",
        {},
        receipts.map((each) => receiptRow(each, store)),
      ),
    receipts.length < (chosen ? count(chosen) : total) &&
      html("button.more", { "data-focus": "more", onclick: showMore }, "Show more"),
  ];
}

/** @param {Receipt} receipt @param {Store} store */
function receiptRow({ key, position, hash, subject, group, command, summary, explained, timestamp }, store) {
  const run = (group === "passed" || group === "failed") && [
    html("code.title", {}, command),
    summary && html("span.title", {}, summary),
  ];
  return html(
    "a.item.receipt",
    { href: address(`session/${key}`, { at: position, mark: hash?.slice(0, 7) ?? "commit" }) },
    html(`span.state.${CHECKS[group][0]}`, {}, spaced(group)),
    html("span.title.subject", { dir: "auto" }, subject || "No subject"),
    facts(hash && html("code", {}, hash.slice(0, 7)), store.byKey.get(key)?.project, when(timestamp ?? undefined)),
    group !== "prose" && html("span.hint", { title: explained }, run || html("span.title", {}, explained)),
  );
}
