// The mean score and the number of sessions over time. Each period is one link, as tall as the chart.

import { isUnhealthy, listAddress } from "../data/filters.js";
import { colourOf } from "../data/store.js";
import { html, svg } from "../lib/dom.js";
import { DAY, clock, counted, date, dateFormat, day, whole } from "../lib/format.js";
import { grouped, scoresOf, timeSpan } from "../lib/stats.js";

const month = dateFormat({ month: "short", year: "numeric" });
const year = dateFormat({ year: "numeric" });

/**
 * `start` gives the start of the period that lies `later` periods after the one that holds a time.
 * @type {{ name: string, seconds: number, tick: (time: number) => string, label: (time: number) => string, start: (at:
 *   Date, later: number) => Date }[]}
 */
const UNITS = [
  {
    name: "hour",
    seconds: 3600,
    tick: clock,
    label: (time) => `${day(time)}, ${clock(time)}`,
    start: (at, later) => new Date(+at - (at.getMinutes() * 60 + at.getSeconds() - 3600 * later) * 1000),
  },
  {
    name: "day",
    seconds: DAY,
    tick: day,
    label: date,
    start: (at, later) => new Date(at.getFullYear(), at.getMonth(), at.getDate() + later),
  },
  {
    name: "week",
    seconds: 7 * DAY,
    tick: day,
    label: (time) => `Week of ${date(time)}`,
    start: (at, later) => new Date(at.getFullYear(), at.getMonth(), at.getDate() - ((at.getDay() + 6) % 7) + 7 * later),
  },
  {
    name: "month",
    seconds: 30 * DAY,
    tick: month,
    label: month,
    start: (at, later) => new Date(at.getFullYear(), at.getMonth() + later),
  },
  {
    name: "year",
    seconds: Infinity,
    tick: year,
    label: year,
    start: (at, later) => new Date(at.getFullYear() + later, 0),
  },
];

/** @param {Session[]} sessions @param {Record<string, string>} filters @param {About} about */
export function chart(sessions, filters, about) {
  const undated = sessions.filter((each) => each.time == null).length;
  const note =
    undated > 0 &&
    html(
      "a#undated.link",
      { href: listAddress(filters, { undated: 1 }) },
      `${counted(undated, "session")} ${undated === 1 ? "is" : "are"} undated: counted in the figures, but not in this chart`,
    );
  const span = timeSpan(sessions);
  if (!span) return html("section#chart.card", {}, html("h2", {}, "Over time"), note);

  const isNarrow = innerWidth < 720;
  const unit = UNITS.find((each) => (span[1] - span[0]) / each.seconds <= (isNarrow ? 20 : 60)) ?? UNITS[4];
  const startOf = (/** @type {number} */ time, later = 0) => +unit.start(new Date(time * 1000), later) / 1000;
  const starts = [startOf(span[0])];
  while (starts[starts.length - 1] <= span[1]) starts.push(startOf(starts[starts.length - 1], 1));
  const groups = grouped(sessions, ({ time }) =>
    time == null ? [] : [starts.findLastIndex((start) => start <= time)],
  );
  const periods = starts.slice(0, -1).map((from, at) => {
    const members = groups.get(at) ?? [];
    return { from, to: starts[at + 1], members, ...scoresOf(members) };
  });
  const floor = Math.floor(Math.min(80, ...periods.filter((each) => each.n).map((each) => each.mean - 2)) / 10) * 10;
  const lowest = Math.max(0, floor);
  const depth = (/** @type {number} */ score) => (100 * (100 - score)) / (100 - lowest);
  const most = Math.max(...periods.map((each) => each.members.length));
  const idle = `Mean score and sessions by ${unit.name}`;
  const readout = html("span.hint", {}, idle);

  const every = Math.ceil(periods.length / (isNarrow ? 4 : 9));
  const columns = periods.map(({ from, to, members, n, mean }, at) => {
    const tick = at % every === 0 && at < periods.length - every / 3 && html("span.tick", {}, unit.tick(from));
    if (!members.length) return html("span.period", {}, tick);
    const text = `${unit.label(from)}: ${counted(members.length, "session")}${n ? `, mean ${whole(mean)}, ${whole(members.filter(isUnhealthy).length)} unhealthy` : ""}`;
    const tell = () => (readout.textContent = text);
    const bars = ["red", "yellow", "green", "unscored"].map((colour) => {
      const count = members.filter((each) => each.colour === colour).length;
      return count && html(`i.${colour}`, { style: { height: `${(100 * count) / most}%` } });
    });
    return html(
      "a.period",
      {
        href: listAddress(filters, { from, to }),
        "aria-label": text,
        tabindex: at === periods.length - 1 ? 0 : -1,
        onpointerenter: tell,
        onfocus: tell,
      },
      html("span.plot", {}, n && html(`i.dot.${colourOf(mean, about)}`, { style: { top: `${depth(mean)}%` } })),
      html("span.bars", {}, bars),
      tick,
    );
  });
  const points = periods.flatMap((each, at) => (each.n ? [`${at + 0.5},${depth(each.mean)}`] : []));
  const rules = [100, about.limits.green, lowest].map((score) =>
    html(
      "span.rule",
      { style: { top: `${depth(score)}%` }, class: score === about.limits.green && "limit" },
      html("span", {}, String(score)),
    ),
  );
  return html(
    "section#chart.card",
    {},
    html("div.spread", {}, html("h2", {}, "Over time"), readout),
    html(
      "div.graph",
      { onpointerleave: () => (readout.textContent = idle), onkeydown: step },
      html(
        "div.plot",
        { "aria-hidden": "true" },
        rules,
        svg(
          "svg",
          { viewBox: `0 0 ${periods.length} 100`, preserveAspectRatio: "none" },
          svg("polyline", { points: points.join(" ") }),
        ),
      ),
      columns,
    ),
    note,
  );
}

/** The arrow keys move along the chart, which takes only one press of Tab. @param {KeyboardEvent} event */
function step(event) {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const links = [.../** @type {HTMLElement} */ (event.currentTarget).querySelectorAll("a")];
  if (by && !event.altKey) links[links.findIndex((link) => link === event.target) + by]?.focus();
}
