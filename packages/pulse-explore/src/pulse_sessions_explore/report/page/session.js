// One session: its signals beside its timeline.

const SPEAKERS = { user: "User", assistant: "Agent", tool: "Result", system: "Harness" };
const MARKS = { f: "Failed call", u: "User", a: "Agent", t: "Result", s: "Harness" };
const MOST_MARKS = 160;
const dialog = byId("session");
let openIndex = 0;

function openSession(index) {
  const session = list.rows[index];
  if (!session) return;
  openIndex = index;
  const move = (step, label, symbol) =>
    html("button", {
      type: "button", "aria-label": label, title: label, "data-focus": label,
      "aria-disabled": String(!list.rows[index + step]), onclick: () => openSession(index + step),
    }, symbol);
  const facts = [
    verdictOf(session), session.project, session.model, session.harness, session.time && date(session.time, "full"),
    session.seconds > 0 && duration(session.seconds), counted(session.prompts, "prompt"),
    `${counted(session.calls, "call")}${session.errors ? `, ${whole(session.errors)} failed` : ""}`,
    session.cost != null && money(session.cost),
  ];
  const heading = html(
    "div.heading", {}, scorePill(session),
    html("div", {}, html("h2", { id: "session-title" }, session.title || session.id), html("p.hint", {}, facts.filter(Boolean).join(" · "))),
    html(
      "nav", { "aria-label": "Sessions" }, move(-1, "Previous session", "←"), move(1, "Next session", "→"),
      html("button", { type: "button", "aria-label": "Close", title: "Close", "data-focus": "close", onclick: () => dialog.close() }, "✕"),
    ),
  );
  const body = html(
    `div.body.${session.timeline ? "split" : ""}`, { tabindex: 0, "data-focus": "body" },
    html("section.findings", {}, html("h3", {}, "Signals"), findings(session), html("p.hint.id", {}, `Session ${session.id}`)),
    session.timeline ? html("section", {}, html("h3", {}, "Timeline"), timelineRows(session)) : noTimeline(session),
  );
  keepingFocus(() => put(dialog, heading, session.timeline && strip(session), body));
  if (!dialog.open) dialog.showModal();
  if (!dialog.contains(document.activeElement) || !dialog.dataset.entered) body.focus();
  dialog.dataset.entered = "yes";
}

function noTimeline(session) {
  const turn = session.turn == null ? "" : `It most likely went wrong at message ${session.turn}. `;
  const reason = "Timelines are kept for the worst sessions whose transcripts still exist; --timelines sets how many.";
  return session.problems.length > 0 && html("p.hint", {}, turn + reason);
}

function goTo(position) {
  const rows = [...dialog.querySelectorAll("[data-position]")];
  const distance = (row) => Math.abs(row.dataset.position - position);
  const nearest = rows.reduce((best, row) => (distance(row) < distance(best) ? row : best));
  nearest.focus({ preventScroll: true });
  nearest.scrollIntoView({ block: "center" });
}

function findings(session) {
  if (!session.signals.length) return html("p.blank", {}, session.score == null ? "Too short to score." : "Nothing went wrong that Pulse can see.");
  const excerpted = new Set(session.timeline?.rows.map((row) => row.position));
  return session.signals.map((signal) => {
    const position = signal.messages.find((each) => excerpted.has(each));
    return html(
      `article.finding.${signal.severity}`, {},
      html("h4", {}, html("span", {}, signal.label), signal.penalty > 0 && html("b", {}, `−${+signal.penalty.toFixed(1)}`)),
      html("p.hint", {}, [spaced(signal.name), signal.severity, signal.penalty && `${signal.target} at fault`].filter(Boolean).join(" · ")),
      signal.evidence.map((text) => html("blockquote", {}, text)),
      signal.penalty > 0 && html("p", {}, signal.advice),
      position != null && html("button.link", { type: "button", onclick: () => goTo(position) }, `Go to message ${position}`),
    );
  });
}

// The whole session in one line. Where a mark stands for several messages, the most telling one shows.
function strip({ timeline: { marks }, turn }) {
  const size = Math.ceil(marks.length / MOST_MARKS);
  const cells = Array.from({ length: Math.ceil(marks.length / size) }, (_, index) => {
    const part = marks.slice(index * size, (index + 1) * size);
    const isTurn = turn != null && Math.floor(turn / size) === index;
    const kind = Object.keys(MARKS).find((mark) => part.includes(mark));
    return html(`i.mark-${kind}.${isTurn ? "turn" : ""}`, { onclick: () => goTo(isTurn ? turn : index * size) });
  });
  const key = [..."uatf"].map((mark) => html("span", { "aria-hidden": true }, html(`i.mark-${mark}`), MARKS[mark]));
  const jump = turn != null && html("button.link", { type: "button", onclick: () => goTo(turn) }, `Turning point: message ${turn}`);
  return html("div.strip", {}, html("div.marks", { "aria-hidden": true }, cells), html("p.hint", {}, key, jump));
}

function timelineRows({ timeline: { rows, marks }, signals, turn }) {
  const gap = (count) => count > 0 && html("li.skipped", {}, `${counted(count, "message")} left out`);
  const items = rows.map((row, index) => {
    const cited = signals.filter((signal) => signal.penalty > 0 && signal.messages.includes(row.position));
    const chips = [...grouped(cited, (signal) => [signal.name])].map(([name, [first]]) => html(`span.chip.${first.severity}`, {}, spaced(name)));
    const isTurn = row.position === turn;
    const speaker = [SPEAKERS[row.role], row.name.replaceAll("_", " "), row.outcome !== "ok" && row.outcome];
    const item = html(
      `li.${isTurn ? "turn" : ""}`, { tabindex: -1, "data-position": row.position, "data-role": row.role },
      html(`i.mark-${marks[row.position]}`),
      html(
        "p.speaker", {}, html("b", {}, speaker.filter(Boolean).join(" · ")), isTurn && html("span.chip.turning", {}, "Turning point"), chips,
        html("small", {}, `${isTime(row.time) ? `${date(row.time, "clock")} · ` : ""}#${row.position}`),
      ),
      row.text && html("p.said", {}, row.text),
      row.calls.map(([name, aim]) => html("p.call", {}, html("b", {}, name), " ", aim)),
      row.moreCalls && html("p.hint", {}, `and ${counted(row.moreCalls, "more call")}`),
    );
    return [gap(row.position - (rows[index - 1]?.position ?? -1) - 1), item];
  });
  return html("ol.timeline", {}, items);
}

dialog.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && !(event.altKey || event.metaKey || event.shiftKey)) openSession(openIndex + step);
});
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
dialog.addEventListener("close", () => {
  delete dialog.dataset.entered;
  focusRow(openIndex);
});
