// Sessions as rows of a list, and running sessions as cards.

import { VERDICTS } from "../data/filters.js";
import { blank, html } from "../lib/dom.js";
import { counted, moment, money, when } from "../lib/format.js";
import { address } from "../lib/router.js";

export const STATES = { trouble: "In trouble", waiting: "Waiting for you", working: "Working" };

/** @param {Session} session @param {Record<string, string | number | undefined>} [params] */
export const sessionAddress = (session, params) => address(`session/${session.key}`, params);

/** @param {Session} session */
export const titleOf = (session) =>
  session.title || (session.absent === "text" ? `Session ${session.id.slice(0, 13)}` : "Untitled session");

/** @param {Session} session */
export const scorePill = (session) =>
  html(
    `span.score.${session.colour}`,
    { title: VERDICTS[session.colour] },
    session.score == null ? "–" : String(session.score),
  );

/**
 * A sum that leaves something out is marked as a lower bound.
 * @param {number | undefined} dollars
 * @param {boolean | number} unpriced
 */
export const shortCost = (dollars, unpriced) => (dollars != null && unpriced ? `≥ ${money(dollars)}` : money(dollars));

/** @param {Session} session */
export const stateBadge = (session) => session.state && html(`span.state.${session.state}`, {}, STATES[session.state]);

/** Facts with dots between them. @param {Child[]} parts */
export const facts = (...parts) =>
  html(
    "span.facts",
    {},
    parts.filter(Boolean).map((part) => html("span", {}, part)),
  );

/** @param {Session} session @param {Record<string, string | number | undefined>} [params] */
export function sessionRow(session, params) {
  const { project, branch, harness, model, prompts, children, time } = session;
  return html(
    "a.item.session",
    { href: sessionAddress(session, params) },
    scorePill(session),
    html(
      "span.what",
      {},
      html("span.title", { dir: "auto" }, titleOf(session)),
      session.headline && html(`span.headline.${session.colour}`, {}, session.headline),
      facts(
        project,
        branch,
        model === "unknown" ? harness : model,
        prompts && counted(prompts, "prompt"),
        children.length && counted(children.length, "sub-agent"),
      ),
    ),
    html("span.cost", {}, shortCost(session.spent, session.unpriced)),
    html("time", { title: time && moment(time) }, when(time)),
  );
}

/** The running sessions, those that need the user first. Nothing if there are none. @param {Session[]} sessions */
export function nowSection(sessions) {
  const order = Object.keys(STATES);
  const running = sessions.filter((each) => each.state);
  // Not by time, or the cards would change places under the pointer.
  running.sort((a, b) => order.indexOf(a.state ?? "") - order.indexOf(b.state ?? "") || a.key.localeCompare(b.key));
  return (
    running.length > 0 &&
    html(
      "section#now",
      {},
      html("h2.label", {}, "Now"),
      html(
        "div.cards",
        {},
        running.map((session) =>
          html(
            `a.item.card.${session.state}`,
            { href: sessionAddress(session, { at: "end" }) },
            html("span.spread", {}, stateBadge(session), facts(session.project, when(session.time))),
            html("span.title", { dir: "auto" }, titleOf(session)),
            html("span.latest", { dir: "auto" }, session.latest),
          ),
        ),
      ),
    )
  );
}

/** What to show when no session is left. @param {Store} store */
export function noSessions(store) {
  if (store.sessions.length) return blank("No session matches these filters", "Clear one of them to see more.");
  if (store.scanning) return blank("Reading your sessions", "The newest will appear here in a moment.");
  return blank(
    "No sessions were found",
    html("code", {}, "pulse ui FOLDER"),
    " reads a folder of transcripts, and ",
    html("code", {}, "pulse demo --ui"),
    " shows made-up ones.",
  );
}
