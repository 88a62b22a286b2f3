// Code, output and diffs. Long text is folded, but never where it is highlighted.

import { html } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { marked, spansOf } from "../lib/marking.js";

const FIRST_LINES = 24;
const LAST_LINES = 8;
const AROUND_MARK = 2;
const LONGEST_LINE = 1000;
const LONGEST_COLOURED = 400;
const KEYWORDS =
  "as|async|await|break|case|catch|class|const|continue|def|default|defer|do|done|elif|else|enum|except|export|extends|false|False|fi|finally|fn|for|from|func|function|if|impl|import|in|interface|let|match|mut|new|nil|None|null|package|private|pub|public|raise|return|self|static|struct|switch|then|this|throw|true|True|try|type|undefined|use|var|while|with|yield";
// What most languages have in common: a comment, a string, a number or a keyword.
const TOKEN = new RegExp(
  String.raw`((?<!\S)(?:\/\/|# |\/\*).*)|("(?:\\.|[^"\\])*"|(?<!\w)'(?:\\.|[^'\\])*')|((?<![\w.-])\d[\d.]*(?![\w-]))|(?<![\w./-])(${KEYWORDS})(?![\w/-])`,
  "g",
);
const PROSE_FILE = /\.(mdx?|txt|rst|adoc)$/i;
const TOKEN_KINDS = ["comment", "string", "number", "keyword"];

/** @param {string} line @returns {Child} */
function coloured(line) {
  if (line.length > LONGEST_COLOURED) return line;
  // Splitting gives the plain text, then one place for each kind of token, and so on.
  return line
    .split(TOKEN)
    .map((part, at) => (at % 5 && part ? html(`span.${TOKEN_KINDS[(at % 5) - 1]}`, {}, part) : part));
}

/** @param {string} text @param {RegExp[]} patterns @param {(line: string) => Child} draw */
function folded(text, patterns, draw) {
  const lines = text.match(new RegExp(`[^\\n]{1,${LONGEST_LINE}}\\n?|\\n`, "gu")) ?? [];
  const kept = lines.map((_, at) => at < FIRST_LINES || at >= lines.length - LAST_LINES);
  const spans = spansOf(text, patterns);
  let offset = 0;
  lines.forEach((line, at) => {
    const [from, to] = [offset, (offset += line.length)];
    if (spans.some(([start, end]) => start < to && end > from))
      kept.fill(true, Math.max(0, at - AROUND_MARK), at + AROUND_MARK + 1);
  });
  const parts = [];
  for (let at = 0, end = 0; at < lines.length; at = end) {
    while (end < lines.length && kept[end] === kept[at]) end++;
    const run = lines.slice(at, end);
    const open = () => marked(html("div", {}, run.map(draw)), patterns);
    const button = html(
      "button.fold",
      { onclick: () => button.replaceWith(open()) },
      `Show ${counted(run.length, "more line")}`,
    );
    parts.push(kept[at] || run.length < 4 ? open() : button);
  }
  return parts;
}

/** @param {string} text @param {RegExp[]} patterns */
export const outputBlock = (text, patterns) => html("div.block", {}, folded(text.trimEnd(), patterns, String));

/** @param {string} text @param {RegExp[]} patterns */
export const codeBlock = (text, patterns) => html("div.block.code", {}, folded(text.trimEnd(), patterns, coloured));

/** Code in a reply, which is never folded. @param {string} text @param {string} language */
export function fencedBlock(text, language) {
  const lines = text.split(/(?<=\n)/);
  if (language === "diff")
    return html(
      "div.block.diff",
      {},
      lines.map((line) => diffLine(line, coloured)),
    );
  return html(
    "pre.block",
    {},
    /^(|text|txt|plain|console|log|md|markdown)$/.test(language) ? text : lines.map(coloured),
  );
}

/** @param {string} line @param {(text: string) => Child} draw */
function diffLine(line, draw) {
  if (line[0] === "@") return html("div.hunk", {}, line.slice(1).trim() || "⋯");
  const tag = { "+": "ins", "-": "del", " ": "div" }[line[0]];
  return html(`${tag ?? "div"}.line`, {}, draw(tag ? line.slice(1) : line));
}

/** @param {string} path @param {string} text @param {RegExp[]} patterns */
export const diffBlock = (path, text, patterns) =>
  html(
    "div.block.diff",
    {},
    path && html("div.path", {}, path),
    folded(text, patterns, (line) => diffLine(line, PROSE_FILE.test(path) ? String : coloured)),
  );
