// Sums, means and intervals over sessions.

import { DAY } from "./format.js";

const FEWEST_FOR_INTERVAL = 5;
export const FEWEST_FOR_TREND = 10;
const ENOUGH_FOR_TREND = 30;

/** @template T @param {T[]} items @param {(item: T) => number} value */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/**
 * A Map, since a project may be called "__proto__".
 * @template T, Key
 * @param {T[]} items
 * @param {(item: T) => Iterable<Key>} keysOf
 */
export function grouped(items, keysOf) {
  /** @type {Map<Key, T[]>} */
  const groups = new Map();
  for (const item of items) for (const key of keysOf(item)) groups.get(key)?.push(item) ?? groups.set(key, [item]);
  return groups;
}

/**
 * The known cost, which is undefined and not 0 when none is, and how many sessions it leaves out.
 * @param {Session[]} group
 */
export function costOf(group) {
  const isKnown = group.some((each) => each.spent != null);
  return {
    dollars: isKnown ? sum(group, (each) => each.spent ?? 0) : undefined,
    unpriced: sum(group, (each) => +each.unpriced),
  };
}

/**
 * Student's t at 97.5%, by its expansion in 1 / degrees of freedom: within 1% from 4 degrees on.
 * @param {number} freedom
 */
const student = (freedom) => 1.96 + 2.372 / freedom + 2.823 / freedom ** 2 + 2.556 / freedom ** 3;

/** The mean of the scored sessions, with its 95% interval if there are enough. @param {Session[]} group */
export function scoresOf(group) {
  const scores = group.map((each) => each.score).filter((score) => score != null);
  const n = scores.length;
  const mean = sum(scores, (score) => score) / n;
  const squaredError = sum(scores, (score) => (score - mean) ** 2) / (n - 1) / n;
  const margin = student(n - 1) * Math.sqrt(squaredError);
  const interval = n >= FEWEST_FOR_INTERVAL ? [Math.max(0, mean - margin), Math.min(100, mean + margin)] : undefined;
  return { n, mean, squaredError, interval };
}

/** The first and last time among sessions. @param {Session[]} group */
export function timeSpan(group) {
  const times = group.map((each) => each.time).filter((time) => time != null);
  return times.length ? [times.reduce((a, b) => Math.min(a, b)), times.reduce((a, b) => Math.max(a, b))] : undefined;
}

/**
 * Compares the latest days with as many before them, by Welch's t at 95%. Undefined when there are too few sessions.
 * The number of days depends only on how many sessions there are, never on the scores, so this is a single test.
 * @param {Session[]} group @param {number} end The newest session's time. @param {number} [chosenDays]
 */
export function trendOf(group, end, chosenDays) {
  /** @param {number} from @param {number} to */
  const side = (from, to) => ({
    from,
    to,
    ...scoresOf(group.filter(({ time }) => time != null && time >= from && time < to)),
  });
  const pairs = (chosenDays ? [chosenDays] : [7, 14, 30, 90]).map((days) => {
    const split = end + 1 - days * DAY;
    const [before, after] = [side(split - days * DAY, split), side(split, end + 1)];
    return { days, before, after, fewest: Math.min(before.n, after.n) };
  });
  const pair =
    pairs.find((each) => each.fewest >= ENOUGH_FOR_TREND) ?? pairs.reduce((a, b) => (b.fewest > a.fewest ? b : a));
  if (pair.fewest < FEWEST_FOR_TREND) return undefined;
  const [a, b] = [pair.before.squaredError, pair.after.squaredError];
  const freedom = (a + b) ** 2 / (a ** 2 / (pair.before.n - 1) + b ** 2 / (pair.after.n - 1));
  return {
    ...pair,
    change: pair.after.mean - pair.before.mean,
    margin: a + b ? student(freedom) * Math.sqrt(a + b) : 0,
  };
}
