// Spending over time, as one column for each day, week or month.

import { html } from "../lib/dom.js";
import { dateFormat, money } from "../lib/format.js";

const MOST_COLUMNS = 90;
const MOST_TICKS = 5;
// The server has already put each call on its day in the user's time zone. Here a key is only a date, read as UTC.
const fullDay = dateFormat({ weekday: "short", day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
const shortDay = dateFormat({ day: "numeric", month: "short", timeZone: "UTC" });
const monthName = dateFormat({ month: "short", year: "numeric", timeZone: "UTC" });

/** Whether a row of a period has a date. @param {{ key: string }} row */
export const isDated = ({ key }) => /^\d{4}-/.test(key);

/** @param {string} key @param {string} by */
export const periodName = (key, by) => (by === "month" ? monthName : fullDay)(Date.parse(key) / 1000);

/** The latest periods, idle ones included. @param {{ key: string, cost_usd: number | null }[]} rows @param {string} by */
export function spendChart(rows, by) {
  const costs = new Map(rows.filter(isDated).map((row) => [row.key, row.cost_usd]));
  const keys = periodsBetween([...costs.keys()], by);
  const largest = Math.max(...keys.map((key) => costs.get(key) ?? 0));
  if (keys.length < 2 || !largest) return null;
  const top = roundedUp(largest);
  const stride = Math.ceil(keys.length / MOST_TICKS);
  const rules = [0, 0.5, 1].map((share) =>
    html(
      "div.rule",
      { style: { bottom: `${100 * share}%` } },
      html("span", {}, money(top * share).replace(/\.00$/, "")),
    ),
  );
  const columns = keys.map((key, at) => {
    const cost = costs.get(key);
    return html(
      "div.period",
      { title: `${periodName(key, by)}: ${cost === null ? "unknown" : money(cost ?? 0)}` },
      cost && html("i", { style: { height: `${(100 * cost) / top}%` } }),
      at % stride === Math.floor(stride / 2) &&
        html("span.tick", {}, (by === "month" ? monthName : shortDay)(Date.parse(key) / 1000)),
    );
  });
  // The table below has the same figures for a screen reader.
  return [
    !keys.includes([...costs.keys()][0]) && html("p.hint", {}, `The chart shows the latest ${keys.length} ${by}s.`),
    html("div.spending", { "aria-hidden": "true" }, rules, columns),
  ];
}

/** Every key from the first to the last, or the latest that fit. @param {string[]} keys @param {string} by */
function periodsBetween(keys, by) {
  if (!keys.length) return [];
  const [found, day] = [/** @type {string[]} */ ([]), new Date(keys[keys.length - 1])];
  while (found.length < MOST_COLUMNS && day.getTime() >= Date.parse(keys[0])) {
    found.unshift(day.toISOString().slice(0, keys[0].length));
    if (by === "month") day.setUTCMonth(day.getUTCMonth() - 1);
    else day.setUTCDate(day.getUTCDate() - (by === "week" ? 7 : 1));
  }
  return found;
}

/** The next round amount, for the top of the scale. @param {number} amount */
function roundedUp(amount) {
  const unit = 10 ** Math.floor(Math.log10(amount));
  return unit * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((step) => step * unit >= amount) ?? 10);
}
