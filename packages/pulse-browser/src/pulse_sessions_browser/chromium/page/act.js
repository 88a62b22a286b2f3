// Aims at controls, and stops a press that would land on anything else.

const POINTS = [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.2], [0.5, 0.8], [0.05, 0.1], [0.95, 0.9]];
const SET_DIRECTLY = new Set(["date", "time", "datetime-local", "month", "week", "color", "range"]);
const TOKEN_CHARACTERS = 65536;
let armed = null;
let filling = null;

function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  for (let inner; element && (inner = shadowOf(element)?.elementFromPoint(x, y)) && inner !== element; ) {
    if (!shadowOf(element).contains(inner)) break;
    element = inner;
  }
  return element;
}

// True if a click here goes to the element, and not to a cover or to another control inside it.
function reaches(element, x, y) {
  const hit = elementAt(x, y);
  for (let node = hit; node; node = parentOf(node)) {
    if (node === element || (node.localName === "label" && node.control === element)) return true;
    if (roleOf(node) || node.hasAttribute("onclick")) return false;
    // Slotted content is drawn inside a component's button, though its parent is the host.
    if (node === element.getRootNode().host && element.querySelector("slot")) {
      return element.getRootNode().elementsFromPoint(x, y).includes(element);
    }
  }
  return false;
}

function pointOn(element) {
  for (const shape of [element, ...(element.labels ?? [])]) {
    for (const box of shape.getClientRects()) {
      const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
      const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
      if (width < 2 || height < 2) continue;
      for (const [across, down] of POINTS) {
        const [x, y] = [Math.floor(left + width * across), Math.floor(top + height * down)];
        if (reaches(element, x, y)) return { x, y };
      }
    }
  }
  return null;
}

function coverOf(element) {
  const box = element.getBoundingClientRect();
  const cover = elementAt(box.x + box.width / 2, box.y + box.height / 2);
  return cover ? `it is covered by <${cover.localName}>` : "it cannot be brought into view";
}

function isStale() {
  if (observer.takeRecords().length) version += 1;
  return version !== latest.version && scan().signature !== latest.signature;
}

function aim(reference, reveal) {
  const element = latest.nodes.get(reference);
  if (!element?.isConnected || isStale()) return { blocked: "the page changed just before the action" };
  let point = reveal ? null : pointOn(element);
  if (!point) {
    const shape = element.checkVisibility() ? element : (element.labels?.[0] ?? element);
    shape.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    point = pointOn(element);
  }
  if (!point) return { blocked: coverOf(element) };
  return { ...point, hovers: element.hasAttribute("aria-haspopup") };
}

function arm(reference, reveal, drifts) {
  const aimed = aim(reference, reveal);
  const element = latest.nodes.get(reference);
  // The time limit frees the page for its user should the server die here.
  armed = aimed.blocked ? null : { element, drifts, item: latest.items.get(reference), until: performance.now() + 10000 };
  return aimed;
}

// For the tab's other documents, in which any press is a miss.
function fence() {
  armed = { element: null, until: performance.now() + 10000 };
}

function disarm() {
  const verdict = armed?.verdict ?? "unseen";
  armed = null;
  return verdict;
}

// Converts a point in a frame to this document's coordinates, unless the frame is covered there.
function through(reference, x, y) {
  const frame = latest.nodes.get(reference);
  if (!frame?.isConnected) return { blocked: "its frame has gone" };
  const [left, top, scale] = contentBox(frame);
  const point = { x: left + x * scale, y: top + y * scale };
  return elementAt(point.x, point.y) === frame ? point : { blocked: "its frame is covered or out of view" };
}

function isUnchanged({ element, item, drifts }) {
  const same = (now, then, drifting) => (drifting ? now.replace(/\d+/g, "") === then.replace(/\d+/g, "") : now === then);
  const row = rowOf.get(item);
  return (
    same(nameOf(element, item.role), item.label, drifts.label) &&
    destinationOf(element) === (item.destination ?? "") &&
    (!row || same(rowText(row), item.row, drifts.row))
  );
}

// The page can change between aiming and pressing, so the press itself is checked before the page hears of it.
function guard(event) {
  if (!armed || armed.done || !event.isTrusted || performance.now() > armed.until) return;
  const onTarget = armed.element && reaches(armed.element, event.clientX, event.clientY);
  armed.verdict ??= onTarget && isUnchanged(armed) ? "hit" : "missed";
  if (armed.verdict === "missed" || !onTarget) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
  if (event.type === "click") armed.done = true;
}

for (const name of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
  window.addEventListener(name, guard, true);
}

function whyNotFillable(element) {
  const isInput = element.localName === "input";
  if (isInput && ["password", "file", "hidden", "checkbox", "radio"].includes(element.type)) {
    return `a ${element.type} field`;
  }
  if (!isEditable(element)) return "not a text field";
  if ((getComputedStyle(element).webkitTextSecurity ?? "none") !== "none") return "a password field";
  if (/-password\b/.test(element.getAttribute("autocomplete") ?? "")) return "a password field";
  return element.readOnly || element.ariaReadOnly === "true" ? "a read-only field" : null;
}

function inspectField(reference) {
  const element = latest.nodes.get(reference);
  if (!element) return { blocked: "the page changed just before the action" };
  const tag = element.localName;
  return { refused: whyNotFillable(element), singleLine: tag === "input", choice: tag === "select" };
}

// Kept with the tab, so that another server, or this one after a restart, masks the same echoes.
// The page can read its storage, so it gets only an encrypted token.
function remember(token) {
  try {
    sessionStorage.setItem(TYPED_KEY, `${rememberedTokens().slice(-TOKEN_CHARACTERS)} ${token}`);
  } catch {
    // Without storage, only this server knows the value.
  }
}

function focusOn(reference) {
  const element = latest.nodes.get(reference);
  if (!reference) focusedElement()?.blur();
  else if (isStale()) return { blocked: "the page changed just before the action" };
  else if (element && focusedElement() !== element) element.focus();
  return !reference || focusedElement() === element ? {} : { blocked: "it does not take the focus" };
}

function beginFill(reference, value) {
  const element = latest.nodes.get(reference);
  const focus = focusOn(reference);
  if (focus.blocked) return focus;
  const refused = whyNotFillable(element); // Some fields turn into password fields when they get the focus.
  if (refused) return { refused };
  if (element.localName === "select") {
    const options = [...element.options].filter((option) => !option.disabled);
    const option = options.find((o) => tidy(o.label) === value) ?? options.find((o) => o.value === value);
    if (!option) return { refused: "a list without that option" };
    element.selectedIndex = option.index;
  } else if (SET_DIRECTLY.has(element.type)) {
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(element, value);
  } else {
    if (element.isContentEditable) getSelection().selectAllChildren(element);
    else element.select();
    if (!value) document.execCommand("delete");
    filling = { element, until: performance.now() + 10000 };
    return { type: Boolean(value) };
  }
  for (const name of ["input", "change"]) element.dispatchEvent(new Event(name, { bubbles: true, composed: true }));
  return {};
}

// Text goes wherever the focus is, and the page may have moved that since beginFill.
function guardText(event) {
  if (!filling || !event.isTrusted || performance.now() > filling.until) return;
  if (focusedElement() === filling.element && !whyNotFillable(filling.element)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

window.addEventListener("beforeinput", guardText, true);

function endFill(reference, value, keepFocus) {
  filling = null;
  const element = latest.nodes.get(reference);
  if (!element) return false;
  const held = valueOf(element);
  const chosen = element.localName === "select" && tidy(element.selectedOptions[0]?.label ?? "") === value;
  const kept = chosen || (element.isContentEditable ? tidy(held) === tidy(value) : held === value);
  if (!keepFocus) element.blur();
  typedInto.set(element, valueOf(element));
  return kept || { instead: held };
}

function scrollPage(left, top) {
  scroller().scrollBy({ left, top, behavior: "instant" });
  // Scroll handlers and lazy loaders run with the next frame.
  return (async () => {
    await new NativePromise((resolve) => {
      requestAnimationFrame(() => nativeSetTimeout(resolve));
      nativeSetTimeout(resolve, 200);
    });
  })();
}

window[KEY] = {
  read, changed, aim, arm, fence, disarm, through, inspectField, remember, focusOn, beginFill, endFill, scrollPage,
  node: (reference) => latest.nodes.get(reference),
  adopt: (root) => closedRoots.set(root.host, root),
};
