// Builds elements from the Markdown tree that conversation/markdown.py makes.

import { html } from "../lib/dom.js";
import { marked } from "../lib/marking.js";
import { fencedBlock } from "./code.js";

const PLAIN_TAGS = new Set("p ul li blockquote strong em s code hr thead tbody tr th td".split(" "));

/** @param {Markdown[]} nodes @param {RegExp[]} patterns What to highlight. */
export const prose = (nodes, patterns) => marked(html("div.prose", { dir: "auto" }, nodes.map(build)), patterns);

/** @param {Markdown} node @returns {Child} */
function build(node) {
  if (typeof node === "string") return node;
  const [tag, detail, ...rest] = node;
  if (tag === "pre") return fencedBlock(String(rest[0] ?? ""), detail);
  const children = rest.map(build);
  if (tag === "table") return html("div.table", { tabindex: 0 }, html("table", {}, children));
  if (tag === "ol") return html("ol", { start: detail || null }, children);
  if (/^h\d$/.test(tag)) return html(tag < "h3" ? "h3" : "h4", {}, children);
  if (tag !== "a") return html(PLAIN_TAGS.has(tag) ? tag : "span", {}, children);
  // Only a web address is a link, and its target shows on hover. A path or a script stays text.
  const isWeb = /^https?:\/\//i.test(detail);
  return html(
    isWeb ? "a" : "span.target",
    { title: detail, ...(isWeb && { href: detail, target: "_blank", rel: "noopener noreferrer" }) },
    children,
  );
}
