// Score over time.

const CHART = { height: 236, top: 8, scoreBottom: 162, barsTop: 176, barsBottom: 212, left: 30, right: 6 };
const MOST_DOTS = 45;

function drawTrend(shown) {
  const holder = byId("trend");
  const { unit, periods } = periodsOf(shown);
  byId("trend-hint").textContent = unit ? `Mean per ${unit.name}, with its 95% interval. Bars count sessions, the unhealthy in red` : "";
  if (!unit) return put(holder, html("p.blank", {}, "No scored session records when it ran."));

  const width = holder.clientWidth;
  const [first, last] = [periods[0].start, periods.at(-1).start];
  const step = periods.reduce((least, each, at) => (at ? Math.min(least, each.start - periods[at - 1].start) : least), Infinity);
  const slots = periods.length > 1 ? (last - first) / step + 1 : 1;
  const slot = (width - CHART.left - CHART.right) / slots;
  const x = (period) => CHART.left + slot * (0.5 + (period.start - first) / step);
  const lowest = Math.min(...periods.map((each) => each.mean));
  const floor = lowest >= 64 ? 60 : lowest >= 44 ? 40 : 0;
  const y = (score) => CHART.top + ((100 - Math.max(floor, score)) / (100 - floor)) * (CHART.scoreBottom - CHART.top);

  const cursor = svg("line", { class: "cursor", y1: CHART.top, y2: CHART.barsBottom, visibility: "hidden" });
  const tip = html("div.tip", { role: "status" });
  let current = periods.length - 1;
  function point(index) {
    current = Math.max(0, Math.min(periods.length - 1, index));
    const period = periods[current];
    fill(cursor, { x1: x(period), x2: x(period), visibility: "visible" }, []);
    put(
      tip,
      html("b", {}, `${unit.name === "week" ? "Week of " : ""}${date(period.start, unit.style === "day" ? "full" : unit.style)}`),
      html("span", {}, `Mean score ${whole(period.mean)}`),
      html("span", {}, `${counted(period.n, "session")}, ${whole(period.unhealthy)} unhealthy`),
    );
    const beside = x(period) > width / 2 ? x(period) - tip.offsetWidth - 10 : x(period) + 10;
    tip.style.left = `${Math.max(0, Math.min(beside, width - tip.offsetWidth))}px`;
  }
  function leave() {
    cursor.setAttribute("visibility", "hidden");
    put(tip);
  }
  const chart = svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${CHART.height}`, height: CHART.height, tabindex: 0, role: "img",
      "aria-label": `Mean score per ${unit.name}. The left and right arrow keys read each.`,
      onpointermove(event) {
        const at = event.clientX - holder.getBoundingClientRect().left;
        const distances = periods.map((period) => Math.abs(x(period) - at));
        point(distances.indexOf(Math.min(...distances)));
      },
      onkeydown(event) {
        const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (move) point(current + move);
      },
      onfocus: () => point(current), onblur: leave, onpointerleave: leave,
    },
    scoreAxis(floor, y, width), timeAxis(periods, unit, x, width), volumeBars(periods, x, slot),
    scoreLine(periods, x, y), cursor,
  );
  put(holder, chart, tip);
}

function scoreAxis(floor, y, width) {
  const step = floor === 60 ? 10 : 20;
  return Array.from({ length: (100 - floor) / step + 1 }, (_, index) => floor + index * step).map((score) => [
    svg("line", { class: "rule", x1: CHART.left, x2: width, y1: y(score), y2: y(score) }),
    svg("text", { x: CHART.left - 8, y: y(score) + 4, "text-anchor": "end" }, String(score)),
  ]);
}

function timeAxis(periods, unit, x, width) {
  const spansYears = periods.at(-1).start - periods[0].start > 300 * DAY && unit.style === "day";
  const style = spansYears ? "full" : unit.style;
  const half = style === "day" ? 22 : 42;
  let taken = -Infinity;
  return periods.map((period) => {
    const at = Math.max(half, Math.min(x(period), width - half));
    if (at < taken) return null;
    taken = at + 2 * half + 36;
    return svg("text", { x: at, y: CHART.height - 5, "text-anchor": "middle" }, date(period.start, style));
  });
}

function volumeBars(periods, x, slot) {
  const scale = (CHART.barsBottom - CHART.barsTop) / Math.max(...periods.map((period) => period.n));
  const width = Math.max(2, Math.min(22, slot * 0.66));
  const bar = (period, kind, count) => {
    const height = Math.max(1.5, count * scale);
    return count && svg("rect", { class: kind, x: x(period) - width / 2, y: CHART.barsBottom - height, width, height, rx: 1.5 });
  };
  return periods.map((period) => [bar(period, "volume", period.n), bar(period, "volume-unhealthy", period.unhealthy)]);
}

function scoreLine(periods, x, y) {
  const path = (run, value) => run.map((period) => `${x(period).toFixed(1)},${y(value(period)).toFixed(1)}`);
  // The band breaks where a period has too few sessions for an interval, rather than narrow to a false certainty.
  const runs = [[]];
  for (const period of periods) period.interval ? runs.at(-1).push(period) : runs.push([]);
  const band = (run) => {
    const [low, high] = [0, 1].map((side) => path(run, (period) => period.interval[side]));
    return run.length && svg("polygon", { class: run.length > 1 ? "band" : "band alone", points: [...high, ...low.reverse()].join(" ") });
  };
  const dot = (period) => svg("circle", { class: `dot ${colourOf(Math.round(period.mean))}`, cx: x(period), cy: y(period.mean), r: 4 });
  return [
    runs.map(band),
    svg("polyline", { class: "line", points: path(periods, (period) => period.mean).join(" ") }),
    periods.length <= MOST_DOTS && periods.map(dot),
  ];
}
