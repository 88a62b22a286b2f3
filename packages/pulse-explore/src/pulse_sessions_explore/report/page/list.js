// The session list. Only one page is ever in the document.

const PAGE_SIZE = 25;
const CHIPS = 2;
const collator = new Intl.Collator("en", { numeric: true });
const COLUMNS = [
  { field: "score", heading: "Score", direction: 1 },
  { field: "title", heading: "Session", direction: 1 },
  { field: "problems", heading: "Signals", direction: -1, value: (session) => session.problems.length },
  { field: "project", heading: "Project", direction: 1 },
  { field: "model", heading: "Model", direction: 1 },
  { field: "time", heading: "Date", direction: -1 },
  { field: "cost", heading: "Cost", direction: -1 },
];
const list = { column: COLUMNS[0], direction: 1, page: 0, rows: [] };

// Unknown values come last in both directions.
function sortList(shown) {
  const valueOf = list.column.value ?? ((session) => session[list.column.field]);
  list.rows = [...shown].sort((one, other) => {
    const [a, b] = [valueOf(one), valueOf(other)];
    if (a == null || b == null) return (a == null) - (b == null) || one.number - other.number;
    return list.direction * (typeof a === "string" ? collator.compare(a, b) : a - b) || one.number - other.number;
  });
}

function sortBy(column) {
  Object.assign(list, { column, direction: list.column === column ? -list.direction : column.direction, page: 0 });
  sortList(list.rows);
  keepingFocus(drawList);
}

function drawList() {
  const start = list.page * PAGE_SIZE;
  const page = list.rows.slice(start, start + PAGE_SIZE);
  const headings = COLUMNS.map((column) =>
    html(
      `th.${column.field}`,
      { scope: "col", "aria-sort": column === list.column && (list.direction > 0 ? "ascending" : "descending") },
      html("button", { type: "button", "data-focus": `sort ${column.field}`, onclick: () => sortBy(column) }, column.heading),
    ));
  put(byId("list").tHead, html("tr", {}, headings));
  put(byId("list").tBodies[0], page.map((session, offset) => listRow(session, start + offset)));
  byId("list").hidden = !page.length;
  byId("count").textContent = page.length
    ? `${counted(list.rows.length, "session")}; open one for its evidence`
    : "No session matches these filters.";
  byId("pages").hidden = list.rows.length <= PAGE_SIZE;
  byId("page").textContent = `${whole(start + 1)}–${whole(start + page.length)} of ${whole(list.rows.length)}`;
  byId("previous").ariaDisabled = String(!start);
  byId("next").ariaDisabled = String(start + PAGE_SIZE >= list.rows.length);
}

function listRow(session, index) {
  const severityOf = (name) => session.signals.find((signal) => signal.name === name).severity;
  const more = session.problems.length - CHIPS;
  const onkeydown = (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1, PageDown: PAGE_SIZE, PageUp: -PAGE_SIZE }[event.key];
    if (!move) return;
    event.preventDefault();
    focusRow(Math.max(0, Math.min(list.rows.length - 1, index + move)));
  };
  return html(
    "tr", { onclick: () => openSession(index) },
    html("td.score", {}, scorePill(session)),
    html("td.title", {}, html("button.name", { type: "button", "aria-haspopup": "dialog", onkeydown }, session.title || session.id)),
    html(
      "td.problems", {},
      session.problems.slice(0, CHIPS).map((name) => html(`span.chip.${severityOf(name)}`, {}, spaced(name))),
      more > 0 && html("span.more", {}, `+${more}`),
    ),
    html("td.project", { title: session.project }, session.project),
    html("td.model", { title: session.model }, session.model),
    html("td.time", {}, date(session.time, "full")),
    html("td.cost", {}, money(session.cost)),
  );
}

function showPage(page) {
  if (page === list.page || page < 0 || page * PAGE_SIZE >= list.rows.length) return;
  list.page = page;
  drawList();
}

function focusRow(index) {
  showPage(Math.floor(index / PAGE_SIZE));
  byId("list").tBodies[0].rows[index % PAGE_SIZE]?.querySelector("button").focus();
}
