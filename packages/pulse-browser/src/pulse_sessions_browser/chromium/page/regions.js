// Finds the parts of a page that hold data (rows and notices) and its margins (menus, sidebars and footers).

const ROW_ROLES = new Set(["row", "listitem", "article", "option", "treeitem"]);
const NOTICE_ROLES = new Set(["alert", "status", "log", "feed", "marquee", "timer", "tooltip"]);
const MARGIN_ROLES = new Set(["navigation", "complementary", "contentinfo", "banner"]);
const NOTICE_NAMES =
  /(^|[^a-z])(alert|notice|notification|flash|toast|snackbar|banner|announcement|message|success|error|tip)(s|list|note)?([^a-z]|$)/i;
const FEED_NAMES = /(^|[^a-z])(feed|news|activity|timeline|ticker)([^a-z]|$)/i;
const TEXT_FIELDS = "textarea, select, input:not([type=checkbox], [type=radio], [type=hidden], [type=submit], [type=button])";
const NOTICE_LENGTH = 600;
const ROW_ELEMENTS = 150;

function classAndId(element) {
  return `${element.getAttribute("class") ?? ""} ${element.getAttribute("id") ?? ""}`;
}

// Returns "notice", "margin" or nothing.
function regionOf(element, role) {
  const tag = element.localName;
  if (MARGIN_ROLES.has(role) || tag === "nav" || tag === "aside" || tag === "footer") return "margin";
  const live = element.hasAttribute("aria-live") && element.getAttribute("aria-live") !== "off";
  const declared = NOTICE_ROLES.has(role);
  if (!declared && !live && !NOTICE_NAMES.test(classAndId(element))) return undefined;
  // Apps also put these marks on a whole page or form, which is not a notice.
  if (tag === "html" || tag === "body" || element.querySelector(`h1, ${TEXT_FIELDS}`)) return undefined;
  return declared || element.textContent.length <= NOTICE_LENGTH ? "notice" : undefined;
}

// Returns "list" for a row that the markup declares, "repeat" for a block that looks like its siblings, or nothing.
function rowKindOf(element, role, repeated) {
  const tag = element.localName;
  const declared = tag === "li" || tag === "article" || (tag === "tr" && isDataRow(element)) || ROW_ROLES.has(role);
  if (!declared && !repeated) return undefined;
  const isLayout = element.getElementsByTagName("*").length > ROW_ELEMENTS || element.querySelector("h1, main");
  if (isLayout) return undefined;
  return declared ? "list" : element.querySelector(TEXT_FIELDS) ? undefined : "repeat";
}

// A table's header is not data, and neither is a row that only gives one property's name and value.
function isDataRow(row) {
  if (row.parentElement?.localName === "thead" || !row.querySelector("td")) return false;
  const [name] = row.cells;
  const isProperty = row.cells.length === 2 && name.localName === "th" && !row.querySelector("a, button");
  return !isProperty;
}

const NEVER_REPEATS = new Set(["td", "th", "tr", "dt", "dd", "dl", "table", "tbody", "form", "fieldset", "label", "br"]);
const NO_CHILDREN = new Set();

// The children that are built alike, as the cards of a list made of <div>s are.
function repeatedChildren(parent) {
  if (!parent.firstElementChild) return NO_CHILDREN;
  if (FEED_NAMES.test(classAndId(parent)) && parent !== document.body) return new Set(parent.children);
  if (parent.childElementCount < 2) return NO_CHILDREN;
  const groups = new Map();
  for (const child of parent.children) {
    if (NEVER_REPEATS.has(child.localName)) continue;
    const parts = [child.localName, child.classList[0], child.firstElementChild?.localName];
    const build = [...parts, child.classList.length ? "" : child.lastElementChild?.localName].join();
    groups.has(build) ? groups.get(build).push(child) : groups.set(build, [child]);
  }
  const isList = (alike) =>
    alike[0].firstElementChild ? alike.length >= 2 : alike.length >= 3 && alike.length === parent.childElementCount;
  return new Set([...groups.values()].filter(isList).flat());
}

// The heading of a table cell's column. `known` caches each table's headings for one reading.
function columnOf(cell, known) {
  const table = cell.closest("table");
  if (!table) return undefined;
  if (!known.has(table)) {
    const first = table.tHead?.rows[0] ?? table.rows[0];
    const isHeader = first && (table.tHead || !first.querySelector("td"));
    known.set(table, isHeader ? [...first.cells].map((heading) => tidy(contentOf(heading))) : []);
  }
  return known.get(table)[cell.cellIndex];
}
