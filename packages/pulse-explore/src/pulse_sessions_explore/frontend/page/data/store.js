// The sessions, with what the views need worked out once.

import { isTime } from "../lib/format.js";

/** @returns {Store} */
export const emptyStore = () => ({
  sessions: [],
  byKey: new Map(),
  about: { limits: { green: 0, yellow: 0 }, signals: {}, notes: [] },
  scanning: true,
});

/** @param {number | undefined} score @param {About} about @returns {Session["colour"]} */
export function colourOf(score, { limits }) {
  if (score == null || Number.isNaN(score)) return "unscored";
  return Math.round(score) >= limits.green ? "green" : Math.round(score) >= limits.yellow ? "yellow" : "red";
}

/** @param {Store} store @param {Listing} listing */
export function fill(store, { sessions: summaries, about }) {
  const projects = projectNames([...new Set(summaries.map((each) => each.folder))]);
  const all = summaries.map((summary) => {
    // In place: copying 10,000 objects would take longer than all the rest.
    const session = /** @type {Session} */ (summary);
    if (!isTime(session.time)) session.time = undefined;
    session.project = projects.get(session.folder) || "No project";
    session.colour = colourOf(session.score, about);
    session.parent = undefined;
    session.children = [];
    session.spent = session.cost;
    session.unpriced = session.cost == null;
    return session;
  });
  adoptSubAgents(all);
  store.sessions = all.filter((each) => !each.parent);
  store.byKey = new Map(all.map((each) => [each.key, each]));
  store.about = about;
}

/** Gives each sub-agent to its parent, and adds its cost to those above it. @param {Session[]} all */
function adoptSubAgents(all) {
  const children = all.filter((each) => each.parentId);
  const byId = new Map(children.length ? all.map((each) => [`${each.harness}\n${each.id}`, each]) : []);
  for (const child of children) {
    const parent = byId.get(`${child.harness}\n${child.parentId}`);
    if (!parent || lineOf(parent).includes(child)) continue;
    child.parent = parent;
    parent.children.push(child);
  }
  for (const child of children) {
    for (const above of lineOf(child).slice(1)) {
      if (child.cost == null) above.unpriced = true;
      else above.spent = (above.spent ?? 0) + child.cost;
    }
  }
}

/** A session, its parent, and so on up. @param {Session} session */
export function lineOf(session) {
  const line = [session];
  for (let above = session.parent; above; above = above.parent) line.push(above);
  return line;
}

/** Each folder's name, with only as many of its parents as tell it from the others. @param {string[]} folders */
function projectNames(folders) {
  const endings = folders.map((folder) => {
    const parts = folder.split(/[\\/]/).filter(Boolean);
    return parts.map((_, count) => parts.slice(-count - 1).join("/"));
  });
  const uses = new Map();
  for (const ending of endings.flat()) uses.set(ending, (uses.get(ending) ?? 0) + 1);
  return new Map(folders.map((folder, at) => [folder, endings[at].find((ending) => uses.get(ending) === 1) ?? folder]));
}

/**
 * The session with this key or, after its file has moved, with the same id.
 * @param {Store} store
 * @param {string} key
 */
export function sessionAt(store, key) {
  const opening = `${key.split(".")[0]}.`;
  if (store.byKey.has(key) || store.scanning) return store.byKey.get(key);
  const alike = [...store.byKey.values()].filter((each) => each.key.startsWith(opening));
  return alike.length === 1 ? alike[0] : undefined;
}
