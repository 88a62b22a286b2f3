// The report's source of data: what its own file holds.

import { spaced } from "../lib/format.js";

const BEFORE = 70;
const LENGTH = 260;

/** @param {Listing & { outlines: Record<string, Outline | undefined> }} data @returns {Source} */
export function inlineSource(data) {
  /** @type {(Hit & { lowered: string })[] | undefined} */
  let passages;
  return {
    watch: (callback) => callback(data, { progress: null, error: null }),
    outline: async (key) => data.outlines[key] ?? { signals: [] },
    rows: async (key, start, end) => data.outlines[key]?.rows?.slice(start, end) ?? [],
    async search(query, keys, limit) {
      passages ??= data.sessions.flatMap((session) => passagesOf(session, data.outlines[session.key]));
      const terms = [...query.toLowerCase().matchAll(/"([^"]+)"|([^\s"*]+)/g)].map((match) => match[1] ?? match[2]);
      const wanted = keys && new Set(keys);
      const found = passages.filter(
        (each) => terms.length && (wanted?.has(each.key) ?? true) && terms.every((term) => each.lowered.includes(term)),
      );
      return {
        hits: found.slice(0, limit).map((each) => ({ ...each, parts: snippet(each.parts[0], terms) })),
        indexing: null,
      };
    },
  };
}

/**
 * A report can search titles, signals and the excerpts that it holds.
 * @param {Summary} session
 * @param {Outline} [outline]
 */
function passagesOf({ key, title, id, folder, model, harness }, outline) {
  /** @param {string} kind @param {(string | undefined)[]} texts @param {number} [position] */
  const passage = (kind, texts, position) => {
    const text = texts.filter(Boolean).join(" · ").replace(/\s+/g, " ");
    return { key, kind, position, parts: [text], lowered: text.toLowerCase() };
  };
  /** @type {(node: Markdown) => string} */
  const textOf = (node) => (typeof node === "string" ? node : node.slice(2).map(textOf).join(""));
  return [
    passage("session", [title, id, folder, model, harness]),
    ...(outline?.signals ?? []).map((each) =>
      passage("signal", [spaced(each.name), each.label, ...each.evidence, each.name]),
    ),
    ...(outline?.rows ?? []).map((row) =>
      passage(row.kind, [...(row.body ?? []).map(textOf), row.command ?? row.title, row.output], row.positions[0]),
    ),
  ];
}

/** @param {string} text @param {string[]} terms */
function snippet(text, terms) {
  const pattern = new RegExp(`(${terms.map((term) => term.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")).join("|")})`, "i");
  const start = Math.max(0, text.search(pattern) - BEFORE);
  return `${start ? "…" : ""}${text.slice(start, start + LENGTH)}${text.length > start + LENGTH ? "…" : ""}`.split(
    pattern,
  );
}
