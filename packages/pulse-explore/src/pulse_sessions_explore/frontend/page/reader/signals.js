// Signals as cards, and the buttons that rate them.

import { html, put, reasonOf } from "../lib/dom.js";
import { spaced } from "../lib/format.js";
import { sessionAddress } from "../parts/session-list.js";

const MOST_LINKS = 12;

/** @param {Signal} signal */
export const toneOf = (signal) => (signal.penalty || signal.severity !== "info" ? signal.severity : "neutral");

/** @param {Signal} signal */
export const pointsOf = (signal) => (signal.penalty ? `−${+signal.penalty.toFixed(1)}` : "");

/** Whether a signal is marked in the conversation: praise and plain facts are only listed. @param {Signal} signal */
export const isMarked = (signal) => toneOf(signal) !== "neutral" && Boolean(signal.rows?.length);

/** @param {App} app @param {Session} session @param {Outline} outline @param {Signal} signal */
export function signalCard(app, session, outline, signal) {
  const others = [...new Set((signal.rows ?? []).slice(1).map((row) => outline.starts?.[row]))];
  return html(
    `aside.signal.${toneOf(signal)}`,
    { "aria-label": "Signal" },
    html("div.spread", {}, html("b", {}, signal.label), html("span.points", {}, pointsOf(signal))),
    html(
      "p.facts",
      {},
      html("span", { title: app.store.about.signals[signal.name]?.summary }, spaced(signal.name)),
      html("span", {}, spaced(signal.severity)),
      signal.penalty > 0 && html("span", {}, `Blame: ${signal.target}`),
      others.length &&
        html(
          "span",
          {},
          "Also at",
          others
            .slice(0, MOST_LINKS)
            .map((at) => [" ", html("a", { href: sessionAddress(session, { at }) }, `#${at}`)]),
        ),
    ),
    signal.evidence.map((quote) => html("blockquote", { dir: "auto" }, quote)),
    html(
      "div.spread",
      {},
      html("p.advice", {}, signal.advice || app.store.about.signals[signal.name]?.advice),
      signal.penalty > 0 &&
        rating(app, session, outline, `signal:${signal.name}`, [
          ["not-useful", "Dispute", "Disputed"],
          ["useful", "Agree", "Agreed"],
        ]),
    ),
  );
}

/**
 * Buttons that give a rating with one click, or the rating that stands. A report has none.
 * @param {App} app @param {Session} session @param {Outline} outline
 * @param {string} question `solved`, `useful` or `signal:NAME`.
 * @param {[string, string, string][]} choices Each verdict, its button, and what is shown once it is given.
 */
export function rating({ source: { ask } }, session, outline, question, choices) {
  if (!ask) return null;
  const element = html("span.rating", { "data-question": question, "aria-live": "polite", tabindex: -1 });
  /** @param {string} [problem] */
  function draw(problem) {
    const given = choices.find(([verdict]) => verdict === outline.ratings?.[question]);
    put(
      element,
      given
        ? html("span.given", {}, given[2])
        : choices.map(([verdict, label]) =>
            html(
              "button.small",
              { title: "A rating counts once and cannot be changed", onclick: () => give(verdict) },
              label,
            ),
          ),
      problem && html("span.problem", {}, problem),
    );
  }
  /** @param {string} verdict */
  async function give(verdict) {
    element.focus({ preventScroll: true });
    try {
      outline.ratings = (
        await ask?.("rate", { key: session.key, verdict, signal: question.startsWith("signal:") && question.slice(7) })
      ).ratings;
      // A vote is for every finding of that signal in the session.
      for (const each of document.querySelectorAll(".rating")) each.dispatchEvent(new Event("rated"));
    } catch (error) {
      draw(reasonOf(error));
    }
  }
  element.addEventListener("rated", () => draw());
  draw();
  return element;
}
