// The filters, which live in the address. Every figure links to the list with the filters that give its sessions.

import { DAY, date, spaced } from "../lib/format.js";
import { address } from "../lib/router.js";
import { timeSpan } from "../lib/stats.js";

/** @type {Record<string, string>} */
export const VERDICTS = {
  green: "Healthy",
  yellow: "Needs a look",
  red: "Went badly",
  unscored: "Too short to score",
  unhealthy: "Unhealthy",
};

/** @param {Session} session */
export const isUnhealthy = (session) => session.colour === "yellow" || session.colour === "red";

/** The time of the newest session, at which "the latest 7 days" end. @param {Store} store */
export const latestTime = (store) => timeSpan(store.sessions)?.[1] ?? 0;

/**
 * @type {Record<string, { keeps: (session: Session, value: string, latest: number) => boolean, label: (value: string)
 *   => string }>}
 */
const FILTERS = {
  days: {
    keeps: ({ time }, days, latest) => time != null && time > latest - +days * DAY,
    label: (days) => `Latest ${days} days`,
  },
  project: { keeps: (session, name) => session.project === name, label: String },
  model: { keeps: (session, name) => session.model === name, label: String },
  harness: { keeps: (session, name) => session.harness === name, label: String },
  task: { keeps: (session, name) => session.task === name, label: String },
  tag: { keeps: (session, tag) => Boolean(session.tags?.includes(tag)), label: String },
  health: {
    keeps: (session, name) => (name === "unhealthy" ? isUnhealthy(session) : session.colour === name),
    label: (name) => VERDICTS[name] ?? name,
  },
  signal: { keeps: (session, name) => session.losses.some((loss) => loss[0] === name), label: spaced },
  party: {
    keeps: (session, party) => session.losses.some((loss) => loss[1] === party),
    label: (party) => `Blame: ${party}`,
  },
  from: { keeps: ({ time }, from) => time != null && time >= +from, label: (from) => `From ${date(+from)}` },
  to: { keeps: ({ time }, to) => time != null && time < +to, label: (to) => `To ${date(+to - 1)}` },
  undated: { keeps: (session) => session.time == null, label: () => "Undated" },
  unpriced: { keeps: (session) => session.unpriced, label: () => "Unpriced" },
  within: { keeps: (session, key) => session.key === key, label: () => "One session" },
};

/** The parameters that are filters. @param {URLSearchParams} params */
export const filterParams = (params) =>
  Object.fromEntries([...params].filter(([name, value]) => value && Object.hasOwn(FILTERS, name)));

/** @param {string} name @param {string} value */
export const filterLabel = (name, value) => FILTERS[name].label(value);

/** The sessions that pass the filters. @param {Store} store @param {Record<string, string>} filters */
export function filtered(store, filters) {
  const latest = filters.days ? latestTime(store) : 0;
  return Object.entries(filters).reduce(
    (kept, [name, value]) => kept.filter((session) => FILTERS[name].keeps(session, value, latest)),
    store.sessions,
  );
}

/**
 * For a question to the server: the keys that pass, sub-agents included, or null for all.
 * @param {Store} store
 * @param {Record<string, string>} filters
 */
export function keysOf(store, filters) {
  /** @type {(session: Session) => string[]} */
  const family = (session) => [session.key, ...session.children.flatMap(family)];
  return Object.keys(filters).length ? filtered(store, filters).flatMap(family) : null;
}

/**
 * The list's address, with more filters.
 * @param {Record<string, string>} filters
 * @param {Record<string, string | number | undefined>} [more]
 */
export const listAddress = (filters, more = {}) => address("sessions", { ...filters, ...more });
