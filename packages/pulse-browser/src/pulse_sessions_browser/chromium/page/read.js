// Lists a document's controls, text blocks and frames in reading order.

const ELEMENT_LIMIT = 50000;
const TEXT_ROLES = {
  h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading", p: "paragraph",
  td: "cell", th: "cell", dd: "definition", output: "output", li: "listitem",
};
const DECLARED_TEXT_ROLES = new Set(["heading", "alert", "status", "timer", "marquee", "progressbar", "cell"]);
const WAITING = /^((loading|please wait)\.?|(loading|please wait|saving|processing|working)[\p{L} ]{0,30}(…|\.\.\.))$/iu;
const TYPED_KEY = "pulse:typed";

const references = new WeakMap();
const typedInto = new WeakMap();
let nextReference = 1;
let latest = { nodes: new Map(), items: new Map(), signature: "", version: -1 };

function referenceTo(element) {
  if (!references.has(element)) references.set(element, nextReference++);
  return references.get(element);
}

function boxOf(target) {
  const box = target.getBoundingClientRect();
  return [box.x, box.y, box.width, box.height].map(Math.round);
}

function valueOf(element) {
  return element.isContentEditable ? element.innerText : element.value;
}

function isEditable(element) {
  if (element.localName === "input") return !["button", "checkbox", "radio"].includes(INPUT_ROLES[element.type]);
  return holdsValue(element);
}

function stateOf(element) {
  if (!isEditable(element)) {
    const expanded = element.ariaExpanded === "true" || (element.localName === "summary" && element.parentNode.open);
    return expanded ? "expanded" : element.indeterminate || element.ariaChecked === "mixed" ? "mixed" : "";
  }
  const value = valueOf(element);
  if (typedInto.get(element) === value && value) return "typed";
  if (element.localName === "select") return `option ${element.selectedIndex}`;
  return value.trim() ? "filled" : "";
}

function isSelected(element) {
  if (element.localName === "input") return element.checked;
  const current = element.ariaCurrent && element.ariaCurrent !== "false";
  const marked = [element.ariaChecked, element.ariaSelected, element.ariaPressed].includes("true");
  return Boolean(current || marked || element.classList.contains("selected"));
}

function destinationOf(element) {
  if (element.localName === "a") return element.getAttribute("href")?.startsWith("#") ? "" : String(element.href);
  if (!element.form || !["submit", "image"].includes(element.type)) return "";
  const action = element.getAttribute("formaction") || element.form.getAttribute("action");
  return action && URL.canParse(action, document.baseURI) ? new URL(action, document.baseURI).href : "";
}

function onlyReads(element, role, label) {
  if (role === "tab" || element.localName === "summary") return true;
  if (element.localName !== "a") return role === "button" && element.hasAttribute("aria-expanded");
  const scripted = ["onclick", "data-method", "data-turbo-method", "hx-post", "hx-delete", "hx-put"];
  return (
    role === "link" &&
    !/^(#?$|javascript:)/i.test(element.getAttribute("href") ?? "") &&
    !scripted.some((name) => element.hasAttribute(name)) &&
    !/\b((log|sign) ?(out|off)|unsubscribe)\b/i.test(label)
  );
}

function focusedElement() {
  let element = document.activeElement;
  while (element && shadowOf(element)?.activeElement) element = shadowOf(element).activeElement;
  return element;
}

function describeControl(element, role, shape, focus) {
  const text = ownText(element, role);
  const item = { role, label: nameOf(element, role, text), box: boxOf(shape), ref: referenceTo(element), control: 1 };
  const state = stateOf(element);
  const destination = destinationOf(element);
  if (state) item.state = state;
  if (destination) item.destination = destination;
  if (!item.label && !destination && (role === "button" || !holdsValue(element))) item.icon = iconOf(element);
  if (isSelected(element)) item.selected = 1;
  if (element.matches(":disabled") || element.ariaDisabled === "true") item.disabled = 1;
  if (isEditable(element)) item.editable = 1;
  if (element.form) item.form = referenceTo(element.form);
  if (onlyReads(element, role, item.label)) item.reads = 1;
  if (["a", "button"].includes(element.localName) && role !== "clickable" && element.getRootNode() === document) {
    item.plain = element.childElementCount ? tidy(element.innerText ?? "") : text;
  } else if (element.placeholder && element.placeholder !== item.label) item.hint = tidy(element.placeholder);
  if (element === focus) {
    item.focused = 1;
    const submit = element.localName === "input" && [...(element.form?.elements ?? [])].find((e) => e.type === "submit");
    if (submit) item.submits = nameOf(submit, "button");
  }
  return [item, item.label === text];
}

// True for an element that a script made clickable, such as a span with a handler or a pointer cursor.
function looksClickable(element, style, within) {
  if (within.control || ["html", "body"].includes(element.localName)) return false;
  if (element.localName === "label" && element.control) return false;
  return (style.cursor === "pointer" && !within.pointer) || element.hasAttribute("onclick");
}

// True also for an inline wrapper around a block, as React lists often have.
function isBlock(element, style) {
  const inner = element.firstElementChild;
  return style.display !== "inline" || (inner !== null && getComputedStyle(inner).display !== "inline");
}

function isHidden(element, style) {
  if (style.display === "none" || style.contentVisibility === "hidden" || element.inert) return true;
  if (style.opacity === "0" && element.localName !== "input") return true; // Styled checkboxes are transparent.
  const clips = style.overflow === "hidden" && style.display !== "inline" && style.display !== "contents";
  return clips && element !== document.body && element !== document.documentElement && element.clientHeight === 0;
}

function scan() {
  const found = { items: [], nodes: new Map(), waiting: false };
  const focus = focusedElement();
  const range = document.createRange();
  const columns = new Map();
  let run = null;

  function add(item, element, within) {
    if (found.items.length >= ELEMENT_LIMIT) throw new Error(`the page has more than ${ELEMENT_LIMIT} elements`);
    if (within.dialog) item.dialog = 1;
    if (within.rowId) [item.rowId, item.rowKind] = [within.rowId, within.rowKind];
    if (within.region) item.region = within.region;
    if (within.term) item.term = 1;
    if (within.column) item.column = within.column;
    if (element) found.nodes.set(item.ref, element);
    found.items.push(item);
  }

  function flush() {
    if (!run) return;
    const label = tidy(run.text);
    range.setStart(run.first, 0);
    const last = run.last.getRootNode() === run.first.getRootNode() ? run.last : run.first;
    range.setEnd(last, last.length);
    if (label) add({ role: run.within.role, label, box: boxOf(range), ref: referenceTo(run.first) }, run.first, run.within);
    if (WAITING.test(label)) found.waiting = true;
    run = null;
  }

  function visitText(node, within) {
    if (!within.visible || within.named) return;
    if (!node.data.trim()) {
      if (run) run.text += " ";
      return;
    }
    run ??= { text: "", first: node, within };
    run.text += node.data;
    run.last = node;
  }

  function visit(element, outer, repeated) {
    const tag = element.localName;
    if (UNRENDERED.has(tag)) return;
    const style = getComputedStyle(element);
    if (isHidden(element, style)) return;
    const declared = element.getAttribute("role");
    const textRole = DECLARED_TEXT_ROLES.has(declared) ? declared : TEXT_ROLES[tag];
    const within = {
      ...outer,
      visible: style.visibility === "visible",
      pointer: style.cursor === "pointer",
      role: textRole ?? outer.role,
      term: tag === "dt" || tag === "th" || (outer.term && tag !== "td"),
      dialog: outer.dialog || tag === "dialog" || declared === "dialog" || declared === "alertdialog",
    };
    const region = regionOf(element, declared);
    if (region && outer.region !== "notice") within.region = region;
    const rowKind = rowKindOf(element, declared, repeated && isBlock(element, style));
    // Blocks that repeat inside a row are its cells.
    if (rowKind === "list" || (rowKind && outer.rowKind !== "list" && (!outer.rowId || element.childElementCount > 1))) {
      Object.assign(within, { rowId: `${outer.rowId ? outer.rowId + "/" : ""}${referenceTo(element)}`, rowKind });
    }
    if (tag === "td" || tag === "th") within.column = within.rowId && columnOf(element, columns);
    if (element.ariaBusy === "true") found.waiting = true;
    const proxied = tag === "label" && element.control?.checkVisibility() === false ? element.control : null;
    const role = roleOf(proxied ?? element) ?? (looksClickable(element, style, outer) ? "clickable" : null);
    const isFrame = tag === "iframe" || tag === "frame";
    const breaks = role || isFrame || textRole || tag === "br" || !["inline", "contents"].includes(style.display);
    if (breaks) flush();
    if (role && within.visible) {
      const [item, namedByContent] = describeControl(proxied ?? element, role, element, focus);
      add(item, proxied ?? element, within);
      Object.assign(within, { control: true, named: namedByContent || Boolean(proxied) });
    } else if (isFrame && within.visible && element.clientWidth > 1 && element.clientHeight > 1) {
      add({ role: "frame", label: "", box: contentBox(element), ref: referenceTo(element) }, element, within);
    } else if (tag === "img" && element.alt && within.visible && !within.named) {
      flush();
      add({ role: "image", label: tidy(element.alt), box: boxOf(element), ref: referenceTo(element) }, element, within);
    }
    if (!isFrame && !holdsValue(element)) {
      const folded = tag === "details" && !element.open;
      const alike = repeatedChildren(element);
      for (const child of childrenOf(element)) {
        if (folded && child.localName !== "summary") continue;
        if (child.nodeType === 3) visitText(child, within);
        else if (child.nodeType === 1) visit(child, within, alike.has(child));
      }
    }
    if (breaks) flush();
  }

  if (document.documentElement) visit(document.documentElement, { role: "text" });
  flush();
  addRows(found);
  found.signature = found.items
    .map((item) => [item.role, item.label.replace(/\d+/g, ""), item.control && item.ref, item.selected, item.disabled].join())
    .join();
  return found;
}

function contentBox(frame) {
  const box = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  const [left, top] = [frame.clientLeft + parseFloat(style.paddingLeft), frame.clientTop + parseFloat(style.paddingTop)];
  const scale = box.width / frame.offsetWidth || 1;
  return [box.x + left * scale, box.y + top * scale, scale, scale];
}

// Controls with the same role and label are twins. Each gets the text of its largest ancestor with no other twin.
const rowOf = new WeakMap();

function addRows({ items, nodes }) {
  const groups = new Map();
  for (const item of items.filter((candidate) => candidate.control)) {
    const key = item.role + item.label.replace(/\d+/g, "");
    groups.has(key) ? groups.get(key).push(item) : groups.set(key, [item]);
  }
  for (const twins of groups.values()) {
    if (twins.length < 2) continue;
    const held = new Map();
    for (const item of twins) {
      for (let node = nodes.get(item.ref); node; node = parentOf(node)) held.set(node, (held.get(node) ?? 0) + 1);
    }
    for (const item of twins) {
      let row = nodes.get(item.ref);
      while (held.get(parentOf(row)) === 1) row = parentOf(row);
      rowOf.set(item, row);
      item.row = rowText(row);
    }
  }
}

function rowText(row) {
  return holdsValue(row) ? "" : tidy(contentOf(row).slice(0, 2000));
}

// Single-page apps often scroll a panel and not the window.
function scroller() {
  const page = document.scrollingElement ?? document.documentElement;
  if (!page || page.scrollHeight > innerHeight + 1 || page.scrollWidth > innerWidth + 1) return page;
  for (let node = document.elementFromPoint(innerWidth / 2, innerHeight / 2); node; node = parentOf(node)) {
    const overflows = node.scrollHeight > node.clientHeight + 1 || node.scrollWidth > node.clientWidth + 1;
    if (overflows && /auto|scroll/.test(getComputedStyle(node).overflow)) return node;
  }
  return page;
}

function rememberedTokens() {
  try {
    return sessionStorage.getItem(TYPED_KEY) ?? "";
  } catch {
    return ""; // Sandboxed documents have no storage.
  }
}

function read() {
  watch(document);
  const { items, nodes, signature, waiting } = scan();
  latest = { nodes, signature, version, items: new Map(items.map((item) => [item.ref, item])) };
  const scrolled = scroller();
  return toJson({
    url: location.href,
    title: tidy(document.title),
    size: [innerWidth, innerHeight],
    scroll: [Math.round(scrolled?.scrollLeft ?? 0), Math.round(scrolled?.scrollTop ?? 0)],
    loading: waiting || document.readyState !== "complete",
    busy: isBusy(),
    typed: rememberedTokens(),
    visit: `${performance.timeOrigin} ${userActions}`,
    version,
    items,
  });
}

// Text crosses the protocol faster than objects do. Old libraries give arrays a toJSON that would garble it.
function toJson(value) {
  if (!Array.prototype.toJSON) return JSON.stringify(value);
  return JSON.stringify(value, function original(key) {
    return this[key];
  });
}
