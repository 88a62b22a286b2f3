// The problems that recur, each with a line for AGENTS.md, and whether a change has helped.

import { copyButton, html } from "../lib/dom.js";
import { counted, spaced, whole } from "../lib/format.js";
import { address, changed, go } from "../lib/router.js";
import { askingPage } from "../parts/asking-page.js";

/** @type {Record<string, string>} */
const VERDICT_TONES = { better: "green", worse: "red" };

/** @typedef {{ title: string, facts: string, worked: string | null, line: string | null, note: string | null, quotes: { key: string | null, position: number, text: string }[] }} Problem */
/** @typedef {{ sessions_before: number, sessions_after: number, notes: string[], measures: { label: string, verdict: string, figures: string }[] }} Comparison */

/** @type {View} */
export const advice = {
  path: "advice",
  tab: "Advice",
  needsServer: true,
  open: (app, route) =>
    askingPage(app, route, {
      title: "Advice",
      name: "advice",
      question: (params) => ({ after: params.get("after") ?? "" }),
      content: adviceCards,
    }),
};

/**
 * @param {{ sessions: number, advice: Problem[], left_out: { title: string, reason: string }[], warnings: string[], comparison?: Comparison }} answer
 * @param {URLSearchParams} params
 */
function adviceCards({ sessions, advice: problems, left_out: leftOut, warnings, comparison }, params) {
  const unsolved = problems.filter((each) => !each.line);
  return [
    html(
      "h1",
      {},
      problems.length ? counted(problems.length, "recurring problem") : "No problem recurs",
      html("span.hint", {}, ` in ${counted(sessions, "session")}`),
    ),
    warnings.map((warning) => html("p.card.yellow.caution", { role: "note" }, warning)),
    comparisonCard(comparison, params.get("after") ?? ""),
    problems.filter((each) => each.line).map(problemCard),
    unsolved.length > 0 &&
      html(
        "section#unsolved.card",
        {},
        html("h2", {}, "No line to offer", html("span.hint", {}, " These recur too, but Pulse knows no safe remedy.")),
        unsolved.map(unsolvedRow),
      ),
    leftOut.length > 0 &&
      html(
        "section#left-out.card",
        {},
        html("h2", {}, "Left out"),
        leftOut.map(({ title, reason }) => html("p.hint", {}, withCode(title), `: ${reason}`)),
      ),
  ];
}

/** The line comes beside the evidence for it. @param {Problem} problem */
function problemCard({ title, facts, quotes, worked, line, note }) {
  return html(
    "section.card.recurring",
    {},
    html(
      "div",
      {},
      html("h2", {}, withCode(title)),
      html("p.facts", {}, facts),
      line &&
        html(
          "div.copyable",
          {},
          html("span", {}, html("span.hint", {}, "For AGENTS.md or CLAUDE.md"), withCode(line.slice(2))),
          copyButton(line),
        ),
      note && html("p.hint", {}, note),
    ),
    html("div", {}, quotes.slice(0, worked ? 1 : 2).map(quotedCall), workedCall(worked)),
  );
}

/** @param {Problem} problem */
function unsolvedRow({ title, facts, quotes, worked }) {
  return html(
    "div.recurring",
    {},
    html("div", {}, html("h3", {}, withCode(title)), html("p.facts", {}, facts)),
    html("div", {}, quotes.slice(0, 1).map(quotedCall), workedCall(worked)),
  );
}

/** A call, and under it what came of it. @param {Problem["quotes"][number]} quote */
function quotedCall({ key, position, text }) {
  const [call, ...result] = text.split(" → ");
  return html(
    "a.quoted",
    { href: key && address(`session/${key}`, { at: position, mark: call }), title: text },
    html("span.title", {}, call),
    result.length && html("span.title", {}, result.join(" → ")),
  );
}

/** @param {string | null} call */
const workedCall = (call) =>
  call && html("p.quoted.green", { title: call }, html("span.title", {}, call), html("span.title", {}, "then worked"));

/** @param {Comparison | undefined} comparison @param {string} after */
function comparisonCard(comparison, after) {
  const input = /** @type {HTMLInputElement} */ (
    html("input", { type: "date", value: after, "aria-label": "The day of the change" })
  );
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    go(changed({ after: input.value || undefined }), { replace: true });
  };
  return html(
    "section#after.card",
    {},
    html(
      "div.spread",
      {},
      html(
        "h2",
        {},
        "Did a change help?",
        html(
          "span.hint",
          {},
          comparison
            ? ` ${counted(comparison.sessions_before, "session")} before, ${whole(comparison.sessions_after)} after`
            : " Pick the day on which you added a line or changed the model.",
        ),
      ),
      html("form", { onsubmit }, input, html("button.small", { "data-focus": "compare" }, "Compare")),
    ),
    comparison?.measures.map(({ label, verdict, figures }) =>
      html(
        "p.measure",
        {},
        html(`span.state.${VERDICT_TONES[verdict] ?? "neutral"}`, {}, spaced(verdict)),
        html("span", {}, withCode(label)),
        html("span.hint", {}, figures),
      ),
    ),
    comparison?.notes.map((note) => html("p.hint", {}, note)),
  );
}

/** Text in which backticks mark code. @param {string} text */
const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));
