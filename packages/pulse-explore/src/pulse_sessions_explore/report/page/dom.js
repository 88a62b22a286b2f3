// Elements and wording. The scripts are joined into one module, in the order that document.py lists them.

const byId = (id) => document.getElementById(id);

// Children that are strings become text nodes, so transcript text is never parsed.
function fill(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return put(element, children);
}

function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function html(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ").trim() || null, ...properties }, children);
}

function svg(tag, properties = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

const UNKNOWN = "–";
const numbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const cents = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const dateFormat = (options) => new Intl.DateTimeFormat("en-GB", options).format;
const DATES = {
  day: dateFormat({ day: "numeric", month: "short" }),
  full: dateFormat({ day: "numeric", month: "short", year: "numeric" }),
  month: dateFormat({ month: "short", year: "numeric" }),
  hour: dateFormat({ day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" }),
  clock: dateFormat({ timeStyle: "medium" }),
};

const whole = (value) => (value == null ? UNKNOWN : numbers.format(value));
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const spaced = (name) => name.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());
const date = (seconds, style) => (isTime(seconds) ? DATES[style](seconds * 1000) : UNKNOWN);
const isTime = (seconds) => seconds > 0 && seconds < 253402300800;

function money(dollars) {
  if (dollars == null) return UNKNOWN;
  if (dollars > 0 && dollars < 0.005) return "<$0.01";
  return dollars >= 100 ? `$${whole(dollars)}` : cents.format(dollars);
}

function duration(seconds) {
  if (seconds < 90) return `${seconds} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

// A bar of [class, amount] parts.
function stack(parts) {
  const total = sum(parts, ([, amount]) => amount);
  const shown = parts.filter(([, amount]) => amount > 0);
  const segments = shown.map(([kind, amount]) => html(`i.${kind}`, { style: { flexGrow: (100 * amount) / total } }));
  return html("div.stack", { "aria-hidden": true }, segments);
}

function scorePill(session) {
  return html(`span.pill.${session.colour ?? "unscored"}`, { title: verdictOf(session) }, whole(session.score));
}
