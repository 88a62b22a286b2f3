// The whole session as one strip of marks. Each mark stands for one row, and leads to exactly that row.

import { html } from "../lib/dom.js";
import { isMarked, toneOf } from "./signals.js";

/** What a mark can show, most important first. A mark that spans several rows shows the most important of them. */
const KINDS = ["critical", "warning", "info", "f", "p", "r", "c", "n", "g"];
/** @type {Record<string, string>} */
const NAMES = { f: "Failure", p: "Prompt", r: "Reply", c: "Call", n: "Note", g: "Left out" };

/**
 * @param {Outline} outline
 * @param {number} most How many marks there is room for.
 * @param {(row: number) => void} choose
 */
export function strip({ marks = "", starts = [], signals }, most, choose) {
  const rows = [...marks].map((kind) => ({ kind, label: NAMES[kind] }));
  for (const signal of signals.filter(isMarked)) {
    // A minor signal may cite dozens of rows, which would crowd out the prompts.
    for (const row of (signal.rows ?? []).slice(0, signal.severity === "info" ? 1 : undefined)) {
      if (KINDS.indexOf(toneOf(signal)) < KINDS.indexOf(rows[row].kind))
        rows[row] = { kind: toneOf(signal), label: signal.label };
    }
  }
  const count = Math.min(most, rows.length);
  const firstOf = (/** @type {number} */ mark) => Math.ceil((mark * rows.length) / count);
  const buttons = Array.from({ length: count }, (_, mark) => {
    let row = firstOf(mark);
    for (let next = row; next < firstOf(mark + 1); next++)
      if (KINDS.indexOf(rows[next].kind) < KINDS.indexOf(rows[row].kind)) row = next;
    return html(`button.mark-${rows[row].kind}`, {
      tabindex: -1,
      title: `#${starts[row]} ${rows[row].label}`,
      onclick: () => choose(row),
    });
  });
  return {
    element: html("div#strip", { role: "group", "aria-label": "The session at a glance" }, buttons),
    /** Shows which rows are on the screen. @param {number} first @param {number} last */
    show(first, last) {
      buttons.forEach((button, mark) =>
        button.classList.toggle("here", firstOf(mark + 1) > first && firstOf(mark) <= last),
      );
    },
  };
}
