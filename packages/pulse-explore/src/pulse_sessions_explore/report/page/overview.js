// The totals, blame, top signals and comparisons.

const ROWS_AT_FIRST = 6;
const expanded = new Set();

function drawFigures(shown) {
  const scores = scoresOf(shown);
  const unhealthy = shown.filter(isUnhealthy);
  const byColour = ["red", "yellow", "green"].map((colour) => [colour, shown.filter((each) => each.colour === colour)]);
  const [red, yellow] = byColour.map(([, group]) => group.length);
  const spent = costOf(shown);
  const lost = unhealthy.length ? costOf(unhealthy) : spent == null ? null : 0;
  const unpriced = shown.filter((session) => session.cost == null).length;
  const unscored = shown.filter((session) => session.score == null);
  const mean = scores.n ? Math.round(scores.mean) : null;
  const projects = new Set(shown.map((session) => session.project));
  projects.delete("No project");

  const figure = (id, name, value, aside, bar, detail) =>
    html("div.card.figure", { id }, html("h2", {}, name), html("p", {}, html("b", {}, value), html("span", {}, aside)), bar, html("p.hint", {}, detail));
  put(
    byId("figures"),
    figure(
      "mean", "Mean score", whole(mean), scores.n && "of 100",
      stack(scores.n ? [[colourOf(mean), mean], ["rest", 100 - mean]] : []),
      scores.n ? `Median ${whole(scores.median)} · healthy from ${data.limits.green}` : "No session is scored",
    ),
    figure(
      "total", "Sessions", whole(shown.length), projects.size && `in ${counted(projects.size, "project")}`,
      stack([["accent", scores.n], ["rest", unscored.length]]),
      `${whole(scores.n)} scored${unscored.length ? ` · ${whole(unscored.length)} too short` : ""}`,
    ),
    figure(
      "unhealthy", "Unhealthy sessions", whole(unhealthy.length), scores.n && `${percent(unhealthy.length / scores.n)} of scored`,
      stack(byColour.map(([colour, group]) => [colour, group.length])),
      `${whole(red)} went badly · ${whole(yellow)} ${yellow === 1 ? "needs" : "need"} a look`,
    ),
    figure(
      "spent", "Spent in unhealthy sessions", money(lost), spent && lost != null && `${percent(lost / spent)} of spend`,
      stack([...byColour, ["rest", unscored]].map(([colour, group]) => [colour, costOf(group) ?? 0])),
      spent == null ? "No cost is known" : `${money(spent)} spent in all${unpriced ? ` · ${whole(unpriced)} unpriced` : ""}`,
    ),
  );
}

// For each signal, the sessions that it cost points, and those points by party.
function lossesOf(shown) {
  const losses = new Map();
  for (const session of shown) {
    for (const { name, target, penalty } of session.signals) {
      if (!penalty) continue;
      if (!losses.has(name)) losses.set(name, { name, sessions: 0, points: 0, agent: 0, user: 0, system: 0 });
      losses.get(name)[target] += penalty;
      losses.get(name).points += penalty;
    }
    for (const name of session.problems) losses.get(name).sessions += 1;
  }
  return [...losses.values()].sort((a, b) => b.points - a.points);
}

function drawBlame(losses) {
  const total = sum(losses, (loss) => loss.points);
  if (!total) return put(byId("blame"), html("p.blank", {}, "No points were lost."));
  let before = 0;
  const shares = Object.keys(PARTIES).map((party) => {
    const share = sum(losses, (loss) => loss[party]) / total;
    const main = losses.reduce((most, loss) => (loss[party] > most[party] ? loss : most));
    before += share;
    return { party, share, start: before - share, main: main.name };
  });
  // The largest share absorbs the rounding, so that the three add up to 100.
  const largest = shares.reduce((most, each) => (each.share > most.share ? each : most));
  const remainder = 1 - sum(shares, (each) => (each === largest ? 0 : Math.round(100 * each.share) / 100));
  const arcs = shares.filter(({ share }) => share > 0).map(({ party, share, start }) =>
    svg("circle", {
      class: party, cx: 60, cy: 60, r: 51, pathLength: 100, "stroke-dashoffset": -100 * start,
      "stroke-dasharray": `${share < 1 ? Math.max(0.3, 100 * share - 0.8) : 100} 100`, transform: "rotate(-90 60 60)",
    }));
  const ring = svg(
    "svg", { viewBox: "0 0 120 120", "aria-hidden": true }, arcs,
    svg("text", { x: 60, y: 61, class: "amount" }, whole(total)), svg("text", { x: 60, y: 75 }, "points lost"),
  );
  const legend = shares.map(({ party, share, main }) =>
    html(`li.${party}`, {}, html("span", {}, PARTIES[party]), html("b", {}, percent(party === largest.party ? remainder : share)), html("small", {}, share ? `Led by ${spaced(main).toLowerCase()}` : "Nothing")));
  put(byId("blame"), ring, html("ul", {}, legend));
}

// A table whose first cells set a filter, and which shows only its first rows until asked.
function drawRanking(id, filter, headings, items, cellsOf, blank) {
  if (!items.length) return put(byId(id), html("p.blank", {}, blank));
  const isOpen = expanded.has(id);
  const rows = (isOpen ? items : items.slice(0, ROWS_AT_FIRST)).map((item) => {
    const isChosen = filters[filter] === item.name;
    const button = html("button.name", {
      type: "button", title: item.hint ?? item.name, "aria-pressed": String(isChosen), "data-focus": `${id} ${item.name}`,
      onclick: () => setFilter(filter, isChosen ? "" : item.name),
    }, item.label ?? item.name);
    return html("tr", {}, html("th", { scope: "row" }, button), cellsOf(item).map((cell) => html("td", {}, cell)));
  });
  const toggle = () => {
    isOpen ? expanded.delete(id) : expanded.add(id);
    draw();
  };
  put(
    byId(id),
    html("table.ranking", {}, html("thead", {}, html("tr", {}, headings.map((text) => html("th", { scope: "col" }, text)))), html("tbody", {}, rows)),
    items.length > ROWS_AT_FIRST &&
      html("button.link", { type: "button", "data-focus": id, onclick: toggle }, isOpen ? "Show fewer" : `Show all ${whole(items.length)}`),
  );
}

function drawSignals(losses) {
  const items = losses.map((loss) => ({ ...loss, label: spaced(loss.name), hint: data.summaries[loss.name] }));
  const cellsOf = (loss) => [
    stack([...Object.keys(PARTIES).map((party) => [party, loss[party]]), ["gap", losses[0].points - loss.points]]),
    whole(loss.points), whole(loss.sessions),
  ];
  drawRanking("signals", "signal", ["Signal", "Blame", "Points", "Sessions"], items, cellsOf, "No signal cost any points.");
}

function drawComparison(id, field, shown) {
  const items = [...grouped(shown, (session) => [session[field]])]
    .map(([name, group]) => ({ name, size: group.length, cost: costOf(group), ...scoresOf(group) }))
    .sort((a, b) => b.size - a.size);
  const visible = expanded.has(id) ? items : items.slice(0, ROWS_AT_FIRST);
  const floor = Math.min(80, ...visible.map((item) => (item.interval?.[0] ?? item.mean ?? 100) - 2));
  const place = (score) => (100 * (score - floor)) / (100 - floor);
  const plot = ({ mean, interval, n }) =>
    html(
      `div.interval.${colourOf(Math.round(mean))}`,
      { title: interval ? `95% interval: ${interval[0].toFixed(1)} to ${interval[1].toFixed(1)}` : `Only ${counted(n, "scored session")}: too few for an interval` },
      html("b", {}, whole(mean)),
      html(
        "span", {},
        interval && html("i", { style: { left: `${place(interval[0])}%`, right: `${100 - place(interval[1])}%` } }),
        html(interval ? "i.mean" : "i.mean.few", { style: { left: `${place(mean)}%` } }),
      ),
    );
  const needsNoCents = visible.every((item) => item.cost == null || item.cost >= 10);
  const costCell = ({ cost }) => (needsNoCents && cost != null ? `$${whole(cost)}` : money(cost));
  const cellsOf = (item) => [item.n ? plot(item) : UNKNOWN, whole(item.size), costCell(item)];
  drawRanking(id, field, [spaced(field), "Score", "Sessions", "Cost"], items, cellsOf, "No session matches.");
}
