// Highlights proof and search terms in text that is already on the page.

import { html } from "./dom.js";

/**
 * Patterns for runs of words, whatever stands between the words: Markdown's signs are gone from what is shown.
 * @param {string[]} runs
 */
export function patternsOf(runs) {
  const wordsOf = runs.map((run) => run.match(/[\p{L}\p{N}]+/gu)).filter((words) => words != null);
  return wordsOf.map((words) => new RegExp(words.join("[^\\p{L}\\p{N}]{0,200}"), "gu"));
}

/**
 * Where the patterns match, in order. Matches with only punctuation between them are joined.
 * @param {string} text
 * @param {RegExp[]} patterns
 */
export function spansOf(text, patterns) {
  const found = patterns.flatMap((pattern) =>
    [...text.matchAll(pattern)].slice(0, 30).map((match) => [match.index, match.index + match[0].length]),
  );
  /** @type {number[][]} */
  const spans = [];
  for (const [start, end] of found.sort((a, b) => a[0] - b[0])) {
    const last = spans.at(-1);
    if (last && /^[^\p{L}\p{N}\n]{0,6}$/u.test(text.slice(last[1], start))) last[1] = Math.max(last[1], end);
    else spans.push([start, end]);
  }
  return spans;
}

/**
 * Wraps each match in `<mark>`, also where it runs across elements.
 * @template {HTMLElement} Root
 * @param {Root} root
 * @param {RegExp[]} patterns
 */
export function marked(root, patterns) {
  if (!patterns.length) return root;
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  /** @type {Text[]} */
  const nodes = [];
  while (walker.nextNode()) nodes.push(/** @type {Text} */ (walker.currentNode));
  const spans = spansOf(nodes.map((node) => node.data).join(""), patterns);
  let offset = 0;
  for (const node of nodes) {
    const [from, to] = [offset, (offset += node.length)];
    // From the last to the first, since each cut shortens the node.
    for (const [start, end] of spans.filter(([start, end]) => start < to && end > from).reverse()) {
      const inside = node.splitText(Math.max(0, start - from));
      inside.splitText(Math.min(end, to) - Math.max(start, from));
      inside.replaceWith(html("mark", {}, inside.data));
    }
  }
  return root;
}
