// What stands beside a conversation: its score, its signals, the ratings and the way to resume it.

import { VERDICTS, listAddress } from "../data/filters.js";
import { lineOf } from "../data/store.js";
import { copyButton, html } from "../lib/dom.js";
import { counted, duration, moment, money } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { address, goBack, wayBack } from "../lib/router.js";
import { facts, scorePill, sessionAddress, stateBadge, titleOf } from "../parts/session-list.js";
import { pointsOf, rating, toneOf } from "./signals.js";

/** @param {Session} session */
export function heading(session) {
  const { parent, project, branch, harness, model, time } = session;
  /** @param {MouseEvent} event */
  function onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goBack();
  }
  return [
    html(
      "a.back",
      parent ? { href: sessionAddress(parent) } : { href: wayBack.target, onclick },
      icon("back"),
      html("span", {}, parent ? `Sub-agent of ${titleOf(parent)}` : wayBack.title),
    ),
    html("h1", { dir: "auto" }, titleOf(session)),
    html(
      "p.about",
      {},
      stateBadge(session),
      facts(
        html("a", { href: listAddress({ project }) }, project),
        branch,
        harness,
        model !== "unknown" && html("a", { href: listAddress({ model }) }, model),
        time ? moment(time) : "Undated",
      ),
    ),
  ];
}

/**
 * @param {App} app @param {Session} session @param {Outline} outline @param {(signal: Signal) => void} choose
 * @param {boolean} showsFree Whether the signals that cost no points start unfolded.
 */
export function panel(app, session, outline, choose, showsFree) {
  const cost = session.spent == null ? "unpriced" : `${session.unpriced ? "at least " : ""}${money(session.spent)}`;
  const questions = [
    [
      "Did it solve your problem?",
      rating(app, session, outline, "solved", [
        ["yes", "Yes", "Solved"],
        ["no", "No", "Not solved"],
      ]),
    ],
    [
      "Is this analysis right?",
      session.score != null &&
        rating(app, session, outline, "useful", [
          ["useful", "Yes", "Right"],
          ["not-useful", "No", "Wrong"],
        ]),
    ],
  ].filter(([, buttons]) => buttons);
  const [costly, free] = [true, false].map((costs) => outline.signals.filter((signal) => signal.penalty > 0 === costs));
  /** @param {Signal} signal */
  const finding = (signal) =>
    html(
      `button.finding.${toneOf(signal)}`,
      {
        "data-focus": `signal ${outline.signals.indexOf(signal)}`,
        disabled: !signal.rows?.length,
        onclick: () => choose(signal),
      },
      html("span", {}, signal.label, html("span.title", {}, signal.evidence[0])),
      html("span.points", {}, pointsOf(signal)),
    );
  return [
    html(
      "section#verdict-card.card",
      {},
      html("p.name.title", { dir: "auto", title: titleOf(session) }, titleOf(session)),
      html(
        "div.verdict",
        {},
        scorePill(session),
        html(
          "div",
          {},
          html("h2", {}, VERDICTS[session.colour]),
          facts(counted(session.prompts, "prompt"), counted(session.calls, "call")),
          facts(session.seconds && duration(session.seconds), cost),
        ),
      ),
      outline.signals.length > 0 &&
        outline.marks &&
        html(
          "div#findings",
          {},
          costly.map(finding),
          free.length > 0 &&
            html(
              "details",
              { open: showsFree },
              html("summary.hint", { "data-focus": "free" }, `${counted(free.length, "signal")} without a penalty`),
              free.map(finding),
            ),
        ),
    ),
    (questions.length > 0 || outline.resume) &&
      html(
        "section.card.actions",
        {},
        questions.map((parts) => html("div.spread", {}, parts)),
        outline.resume &&
          html(
            "div#resume",
            {},
            html("div.spread", {}, "Resume it", copyButton(outline.resume)),
            html("code", {}, outline.resume),
          ),
      ),
    html(
      "p.links",
      {},
      html("a.link", { href: address("search", { within: lineOf(session).at(-1)?.key }) }, "Search this session"),
      html("span.hint", {}, session.id),
    ),
    html(
      "dl.keys",
      {},
      [
        ["n p", "Next, previous signal"],
        ["j k", "Next, previous prompt"],
        ["e", "Unfold all calls"],
        ["c", "Hide calls"],
      ].map(([keys, what]) => [
        html(
          "dt",
          {},
          keys.split(" ").map((key) => html("kbd", {}, key)),
        ),
        html("dd", {}, what),
      ]),
    ),
  ];
}
