// The filters, which apply to the whole page, and the first drawing.

const latest = timeSpan(sessions)?.[1];
const SPANS = [7, 30, 90];
const CHOICES = {
  period: {
    all: "All time",
    of: (session) => SPANS.filter((days) => session.time && latest - session.time < days * DAY).map(String),
    label: (days) => `Latest ${days} days`,
  },
  health: { all: "Any health", of: (session) => [verdictOf(session), ...(isUnhealthy(session) ? ["Unhealthy"] : [])] },
  project: { all: "All projects", of: (session) => [session.project] },
  model: { all: "All models", of: (session) => [session.model] },
  harness: { all: "All harnesses", of: (session) => [session.harness] },
  task: { all: "All tasks", of: (session) => [session.task], label: spaced },
  signal: { all: "All signals", of: (session) => session.problems, label: spaced },
};
const filters = { search: "" };
let shown = sessions;

function drawChoices() {
  const selects = Object.entries(CHOICES).map(([name, { all, of, label = String }]) => {
    const groups = grouped(sessions, of);
    const options = [...groups.keys()].sort(collator.compare).map((value) => html("option", { value }, label(value)));
    const narrows = [...groups.values()].some((group) => group.length < sessions.length);
    const onchange = (event) => setFilter(name, event.target.value);
    const properties = { id: `filter-${name}`, "aria-label": spaced(name), hidden: !narrows, onchange };
    return html("select", properties, html("option", { value: "" }, all), options);
  });
  put(byId("choices"), selects);
}

function setFilter(name, value) {
  filters[name] = value;
  applyFilters();
}

function applyFilters() {
  const words = filters.search.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = Object.keys(CHOICES).filter((name) => filters[name]);
  shown = sessions.filter((session) =>
    chosen.every((name) => CHOICES[name].of(session).includes(filters[name])) &&
    words.every((word) => searchText(session).includes(word)));
  for (const name of Object.keys(CHOICES)) {
    byId(`filter-${name}`).value = filters[name] ?? "";
    byId(`filter-${name}`).classList.toggle("chosen", Boolean(filters[name]));
  }
  byId("clear").hidden = !chosen.length && !words.length;
  list.page = 0;
  sortList(shown);
  draw();
}

// Drawing replaces elements; the keyboard must not lose its place.
function keepingFocus(action) {
  const key = document.activeElement?.dataset?.focus;
  action();
  if (key) [...document.querySelectorAll("[data-focus]")].find((each) => each.dataset.focus === key)?.focus();
}

function draw() {
  keepingFocus(() => {
    const losses = lossesOf(shown);
    drawFigures(shown);
    drawTrend(shown);
    drawBlame(losses);
    drawSignals(losses);
    drawComparison("models", "model", shown);
    drawComparison("projects", "project", shown);
    drawList();
  });
}

function listen() {
  byId("search").addEventListener("input", (event) => setFilter("search", event.target.value));
  byId("clear").addEventListener("click", () => {
    for (const name of Object.keys(filters)) filters[name] = "";
    byId("search").value = "";
    byId("search").focus();
    applyFilters();
  });
  byId("previous").addEventListener("click", () => showPage(list.page - 1));
  byId("next").addEventListener("click", () => showPage(list.page + 1));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || dialog.open || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
  window.addEventListener("resize", () => drawTrend(shown));
}

function start() {
  const dates = [...new Set(timeSpan(sessions)?.map((time) => date(time, "full")))].join(" – ");
  byId("period").textContent = [data.scope && `Only: ${data.scope}`, dates].filter(Boolean).join(" · ");
  put(byId("notes"), [...data.notes, `Made on ${date(data.made, "full")}, without learned weights.`].map((note) => html("li", {}, note)));
  byId(sessions.length ? "content" : "nothing").hidden = false;
  if (!sessions.length) return;
  drawChoices();
  listen();
  applyFilters();
}

start();
