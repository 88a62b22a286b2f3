// The overview's opening: better, worse or too early to say, and the main figures.

import { filtered, isUnhealthy, latestTime, listAddress } from "../data/filters.js";
import { colourOf } from "../data/store.js";
import { html } from "../lib/dom.js";
import { UNKNOWN, counted, date, money, percent, whole } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { FEWEST_FOR_TREND, costOf, scoresOf, sum, timeSpan, trendOf } from "../lib/stats.js";

/** @param {Store} store @param {Record<string, string>} filters */
export function verdict(store, filters) {
  // A period is compared with the one before it, which its own filter would hide.
  const { days, ...others } = filters;
  const sessions = filtered(store, others);
  const end = days ? latestTime(store) : (timeSpan(sessions)?.[1] ?? 0);
  const trend = trendOf(sessions, end, +days || undefined);
  /** @param {string} tone @param {string} sign @param {string} heading @param {Child[]} text */
  const say = (tone, sign, heading, ...text) =>
    html(
      `section#verdict.${tone}`,
      {},
      html("i", {}, icon(sign)),
      html("div", {}, html("h1", {}, heading), html("p", {}, text)),
    );
  const unknown = "Cannot tell yet whether things are changing";
  if (store.scanning) return say("unscored", "poll", unknown, "The figures below cover only the sessions read so far.");
  if (!trend)
    return say(
      "unscored",
      "level",
      unknown,
      `That takes ${FEWEST_FOR_TREND} scored sessions with dates in each of two periods in a row.`,
    );

  const { before, after, change, margin } = trend;
  /** @param {typeof before} side */
  const link = ({ from, to, n }) =>
    html("a", { href: listAddress(others, { from, to }) }, counted(n, "scored session"));
  const numbers = [
    `In the ${trend.days} days to ${date(end)}, `,
    link(after),
    " averaged ",
    html("b", {}, after.mean.toFixed(1)),
    `. In the ${trend.days} days before, `,
    link(before),
    " averaged ",
    html("b", {}, before.mean.toFixed(1)),
    ". ",
  ];
  const signed = (/** @type {number} */ value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}`;
  const range = `${signed(change - margin)} to ${signed(change + margin)} points at 95%`;
  if (Math.abs(change) <= margin)
    return say("unscored", "level", unknown, numbers, `Chance could explain that (${range}).`);
  const caution = `That is more than chance explains (${range}), though the work itself may have changed.`;
  return change > 0
    ? say("green", "better", "Sessions are getting better", numbers, caution)
    : say("red", "worse", "Sessions are getting worse", numbers, caution);
}

/** A bar of shares. @param {[string, number][]} parts Each part's colour and size. */
export const stack = (parts) =>
  html(
    "span.stack",
    {},
    parts.map(
      ([tone, size]) =>
        size > 0 && html(`i.${tone}`, { style: { flexGrow: String((100 * size) / sum(parts, (part) => part[1])) } }),
    ),
  );

/** @param {Session[]} sessions @param {Record<string, string>} filters @param {About} about */
export function figures(sessions, filters, about) {
  const scores = scoresOf(sessions);
  const unhealthy = sessions.filter(isUnhealthy);
  const [spent, lost] = [costOf(sessions), costOf(unhealthy)];
  const byColour = ["red", "yellow", "green", "unscored"].map((colour) => ({
    colour,
    members: sessions.filter((each) => each.colour === colour),
  }));
  const [red, yellow, , unscored] = byColour.map((each) => each.members.length);
  /** @param {Record<string, string | number>} more @param {string} text */
  const link = (more, text) => html("a", { href: listAddress(filters, more) }, text);
  /**
   * @param {string} id
   * @param {string} name
   * @param {Record<string, string>} more
   * @param {Child} value
   * @param {Child} bar
   * @param {Child[]} details
   */
  const figure = (id, name, more, value, bar, ...details) =>
    html(
      `div#${id}.card.figure`,
      {},
      html("a", { href: listAddress(filters, more) }, html("h2", {}, name), html("p", {}, value), bar),
      html(
        "p.facts",
        {},
        details.filter(Boolean).map((detail) => html("span", {}, detail)),
      ),
    );
  const strong = (/** @type {string} */ text) => html("b", {}, text);
  const subAgents = sum(sessions, (each) => each.children.length);
  return html(
    "div.figures",
    {},
    figure(
      "mean",
      "Mean score",
      { sort: "score" },
      scores.n ? [strong(whole(scores.mean)), " of 100"] : strong(UNKNOWN),
      stack(
        scores.n
          ? [
              [colourOf(scores.mean, about), scores.mean],
              ["unscored", 100 - scores.mean],
            ]
          : [],
      ),
      scores.n ? `Healthy from ${about.limits.green}` : "No session is scored",
    ),
    figure(
      "total",
      "Sessions",
      {},
      [strong(whole(sessions.length)), subAgents && ` and ${counted(subAgents, "sub-agent")}`],
      stack([
        ["agent", scores.n],
        ["unscored", unscored],
      ]),
      `${whole(scores.n)} scored`,
      unscored && link({ health: "unscored" }, `${whole(unscored)} too short`),
    ),
    figure(
      "unhealthy",
      "Unhealthy",
      { health: "unhealthy", sort: "score" },
      [strong(whole(unhealthy.length)), scores.n && ` of ${whole(scores.n)} (${percent(unhealthy.length / scores.n)})`],
      stack(byColour.slice(0, 3).map(({ colour, members }) => [colour, members.length])),
      link({ health: "red" }, `${whole(red)} went badly`),
      link({ health: "yellow" }, `${whole(yellow)} ${yellow === 1 ? "needs" : "need"} a look`),
    ),
    figure(
      "spent",
      "Cost at list prices",
      { sort: "cost" },
      [spent.dollars != null && spent.unpriced && "at least ", strong(money(spent.dollars))],
      stack(byColour.map(({ colour, members }) => [colour, costOf(members).dollars ?? 0])),
      lost.dollars != null &&
        link(
          { health: "unhealthy", sort: "cost" },
          `${lost.unpriced ? "at least " : ""}${money(lost.dollars)} unhealthy`,
        ),
      spent.unpriced && link({ unpriced: 1 }, `${whole(spent.unpriced)} unpriced`),
    ),
  );
}
