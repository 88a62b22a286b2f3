// One row of a conversation: a prompt, a reply, or a call folded to one line.

import { html, reasonOf } from "../lib/dom.js";
import { clock, counted, moment, spaced } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { marked } from "../lib/marking.js";
import { codeBlock, diffBlock, outputBlock } from "./code.js";
import { prose } from "./markdown.js";

const LONGEST_OPEN_PROMPT = 1400;
const MOST_OPEN_LINES = 16;
/** @type {Record<string, string>} */
const OUTCOMES = { failed: "Failed", refused: "Refused", blocked: "Blocked", pending: "No result" };
/** @type {Record<string, string>} */
const EVENTS = { interrupt: "Interrupted", provider_error: "Provider error", compaction: "Context compacted" };

/**
 * @typedef {object} Options
 * @property {RegExp[]} patterns What to highlight.
 * @property {boolean} isOpen It starts unfolded.
 * @property {string} link Its address.
 * @property {() => Promise<string>} fetchOutput Gets an output that was left for later.
 */

/** @param {Row} row @param {Options} options */
export function rowContent(row, options) {
  const { patterns, link } = options;
  if (row.kind === "gap") {
    const [first, last] = row.positions;
    return html(
      "p.gap",
      {},
      `${first === last ? `Message ${first} is` : `Messages ${first} to ${last} are`} not in this report`,
    );
  }
  const stamp = html(
    "a.stamp",
    { href: link, tabindex: -1, title: row.time && moment(row.time) },
    row.time && `${clock(row.time)} · `,
    `#${row.positions[0]}`,
  );
  return [
    row.kind === "prompt"
      ? prompt(row.name || "You", row.body ?? [], patterns, stamp)
      : row.kind === "reply"
        ? html("div.reply", {}, row.name && html("b.speaker", {}, row.name), prose(row.body ?? [], patterns))
        : call(row, options, stamp),
    row.agreedTo &&
      html(
        "details.agreed",
        {},
        html(
          "summary",
          {},
          icon("ok"),
          html("b", {}, "You agreed to"),
          html("span.title", {}, prose(row.agreedTo, []).textContent?.slice(0, 200)),
        ),
        prose(row.agreedTo, patterns),
      ),
    row.userWords &&
      prompt(row.outcome === "refused" ? "You, refusing the call" : "You answered", row.userWords, patterns, null),
  ];
}

/** @param {string} speaker @param {Markdown[]} body @param {RegExp[]} patterns @param {Child} stamp */
function prompt(speaker, body, patterns, stamp) {
  const text = prose(body, patterns);
  const content = text.textContent ?? "";
  const isLong =
    (content.length > LONGEST_OPEN_PROMPT || content.split("\n").length > MOST_OPEN_LINES) &&
    !text.querySelector("mark");
  text.classList.toggle("clamped", isLong);
  const button = html(
    "button.link",
    { onclick: () => (button.textContent = text.classList.toggle("clamped") ? "Show all" : "Show less") },
    "Show all",
  );
  return html("div.prompt", {}, html("div.spread", {}, html("b.speaker", {}, speaker), stamp), text, isLong && button);
}

/**
 * Its inside is built when it is first unfolded, as most never are.
 * @param {Row} row
 * @param {Options} options
 * @param {Child} stamp
 */
function call(row, { patterns, isOpen, fetchOutput }, stamp) {
  const { kind, outcome = "ok", name = "" } = row;
  const label = kind === "note" ? (EVENTS[name] ?? "Harness") : name.replace(/^mcp__.*__/, "") || spaced(kind);
  const summary = html(
    "summary",
    {},
    icon(kind === "call" ? (row.tool ?? "other") : "note"),
    html("b", { title: name }, label),
    marked(html("span.title", {}, row.title), patterns),
    row.diffs &&
      html(
        "span.changes",
        {},
        row.added && html("ins", {}, `+${row.added}`),
        row.removed && html("del", {}, `−${row.removed}`),
      ),
    kind === "call" &&
      (outcome === "ok"
        ? html("span.outcome", { role: "img", "aria-label": "Succeeded" }, icon("ok"))
        : html("span.outcome", { title: row.error }, OUTCOMES[outcome], row.exit && ` (${row.exit})`)),
  );
  const details = /** @type {HTMLDetailsElement} */ (
    html(
      `details.call.${outcome}`,
      { open: isOpen, class: kind === "note" && (name in EVENTS ? "event" : "note") },
      summary,
    )
  );
  function fill() {
    if (!details.open || details.children.length > 1) return;
    const missing = html("p.hint", {}, row.outputLater ? "Loading the output" : "No output");
    if (row.outputLater)
      fetchOutput().then(
        (text) => missing.replaceWith(outputBlock(text, patterns)),
        (error) => (missing.textContent = reasonOf(error)),
      );
    details.append(
      html(
        "div.inside",
        {},
        row.command && codeBlock(row.command, patterns),
        row.body && prose(row.body, patterns),
        row.input && outputBlock(row.input, patterns),
        row.diffs?.map(([path, text]) => diffBlock(path, text, patterns)),
        row.moreFiles && html("p.hint", {}, `and ${counted(row.moreFiles, "more file")}`),
        row.output
          ? outputBlock(row.output, patterns)
          : (row.outputLater || (kind === "call" && !row.diffs)) && missing,
        stamp,
      ),
    );
  }
  details.addEventListener("toggle", fill);
  fill();
  return details;
}
