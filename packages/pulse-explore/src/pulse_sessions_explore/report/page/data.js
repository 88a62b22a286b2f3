// The sessions, and sums over them.

const data = JSON.parse(byId("data").textContent);
const VERDICTS = { green: "Healthy", yellow: "Needs a look", red: "Went badly", unscored: "Too short to score" };
const PARTIES = { agent: "Agent", user: "User", system: "System" };

const colourOf = (score) => (score >= data.limits.green ? "green" : score >= data.limits.yellow ? "yellow" : "red");
const verdictOf = (session) => VERDICTS[session.colour ?? "unscored"];
const isUnhealthy = (session) => session.colour === "yellow" || session.colour === "red";
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function readSignal([name, target, severity, label, advice, penalty, evidence, messages]) {
  const text = data.texts;
  return {
    name: text[name], target: text[target], severity: text[severity], label: text[label], advice: text[advice],
    penalty, evidence: evidence.map((number) => text[number]), messages,
  };
}

const sessions = data.sessions.map((row, number) => {
  const [id, title, project, harness, model, task, time, seconds, score, cost, turn, prompts, calls, errors, found] = row;
  const signals = found.map(readSignal);
  return {
    number, id, title, seconds, score, cost, turn, prompts, calls, errors, signals,
    time: isTime(time) ? time : null,
    project: data.projects[project] || "No project",
    harness: data.texts[harness], model: data.texts[model], task: data.texts[task],
    colour: score == null ? null : colourOf(Math.round(score)),
    problems: [...new Set(signals.filter((signal) => signal.penalty > 0).map((signal) => signal.name))],
    timeline: data.timelines[number],
  };
});

function searchText(session) {
  const { id, title, project, model, harness, signals } = session;
  const said = () => signals.flatMap((signal) => [signal.name, spaced(signal.name), signal.label, ...signal.evidence]);
  return (session.searchText ??= [id, title, project, model, harness, ...said()].join("\n").toLowerCase());
}

// A Map, since a project may be called "__proto__".
function grouped(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of keysOf(item)) groups.has(key) ? groups.get(key).push(item) : groups.set(key, [item]);
  }
  return groups;
}

// Null, not 0, when no cost is known.
function costOf(group) {
  const known = group.filter((session) => session.cost != null);
  return known.length ? sum(known, (session) => session.cost) : null;
}

const FEWEST_FOR_INTERVAL = 5;

function scoresOf(group) {
  const scores = Float64Array.from(group.filter((each) => each.score != null), (each) => each.score).sort();
  const n = scores.length;
  if (!n) return { n, mean: null };
  const mean = sum(scores, (score) => score) / n;
  const deviation = Math.sqrt(sum(scores, (score) => (score - mean) ** 2) / Math.max(1, n - 1));
  // Student's t at 97.5%, by its expansion in 1 / degrees of freedom: within 1% from 4 degrees on.
  const t = 1.96 + 2.372 / (n - 1) + 2.823 / (n - 1) ** 2 + 2.556 / (n - 1) ** 3;
  const margin = n >= FEWEST_FOR_INTERVAL ? (t * deviation) / Math.sqrt(n) : null;
  const interval = margin == null ? null : [Math.max(0, mean - margin), Math.min(100, mean + margin)];
  return { n, mean, interval, median: (scores[(n - 1) >> 1] + scores[n >> 1]) / 2 };
}

const DAY = 86400;
const UNITS = [
  { name: "hour", upTo: 2 * DAY, style: "hour", floor: (at) => at.setMinutes(0, 0, 0) },
  { name: "day", upTo: 75 * DAY, style: "day", floor: (at) => at.setHours(0, 0, 0, 0) },
  {
    name: "week", upTo: 730 * DAY, style: "day",
    floor: (at) => new Date(at.getFullYear(), at.getMonth(), at.getDate() - ((at.getDay() + 6) % 7)).getTime(),
  },
  { name: "month", upTo: Infinity, style: "month", floor: (at) => new Date(at.getFullYear(), at.getMonth()).getTime() },
];

function timeSpan(group) {
  const times = group.map((session) => session.time).filter(Boolean);
  return times.length ? [times.reduce((a, b) => Math.min(a, b)), times.reduce((a, b) => Math.max(a, b))] : null;
}

// The scored sessions that have a time, by hour, day, week or month of the reader's calendar.
function periodsOf(group) {
  const dated = group.filter((session) => session.time && session.score != null);
  if (!dated.length) return { periods: [] };
  const [first, last] = timeSpan(dated);
  const unit = UNITS.find((each) => last - first <= each.upTo);
  const groups = grouped(dated, (session) => [unit.floor(new Date(session.time * 1000)) / 1000]);
  const periods = [...groups].map(([start, members]) => ({
    start, ...scoresOf(members), unhealthy: members.filter(isUnhealthy).length,
  }));
  return { unit, periods: periods.sort((a, b) => a.start - b.start) };
}
