// Aims at controls, and stops a press that would land on anything else.

const POINTS = [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.2], [0.5, 0.8], [0.05, 0.1], [0.95, 0.9]];
let armed = null;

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
  const element = elementFor(reference);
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

// Aims, and has `guard` check the next click, or the next two for a double click.
function arm(reference, reveal, drifts, clicks) {
  const aimed = aim(reference, reveal);
  const [element, item] = [elementFor(reference), latest.items.get(reference)];
  // The guard expires, so that the page stays usable if the server dies here.
  armed = aimed.blocked ? null : { element, drifts, item, clicks, until: performance.now() + 10000 };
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
  if (!item.control) return tidy(contentOf(element)).includes(item.label);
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
  if (event.type === (armed.clicks === 2 ? "dblclick" : "click")) armed.done = true;
}

for (const name of ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick"]) {
  window.addEventListener(name, guard, true);
}

// Text is aimed at through the element that holds it.
function elementFor(reference) {
  const node = latest.nodes.get(reference);
  return node?.nodeType === 3 ? parentOf(node) : node;
}

function canScroll(element) {
  const overflows = element.scrollHeight > element.clientHeight + 1 || element.scrollWidth > element.clientWidth + 1;
  return overflows && (element === document.scrollingElement || /auto|scroll/.test(getComputedStyle(element).overflow));
}

// The panel around an element. With no element: the page, or its largest panel if the page does not scroll.
function panelFor(element) {
  for (let node = element; node; node = parentOf(node)) if (canScroll(node)) return node;
  if (element || canScroll(scroller())) return scroller();
  const area = (panel) => panel.clientWidth * panel.clientHeight;
  const panels = [...document.querySelectorAll("*")].filter(canScroll);
  return panels.sort((one, other) => area(other) - area(one))[0] ?? scroller();
}

async function scrollPanel(reference, left, top) {
  const panel = panelFor(reference ? elementFor(reference) : null);
  const offset = () => [Math.round(panel.scrollLeft), Math.round(panel.scrollTop)];
  const before = offset();
  panel.scrollBy({ left, top, behavior: "instant" });
  const atEnd = top > 0 && panel.scrollTop + panel.clientHeight >= panel.scrollHeight - 2;
  // Scroll handlers and lazy loaders run with the next frame.
  await new NativePromise((resolve) => {
    requestAnimationFrame(() => nativeSetTimeout(resolve));
    nativeSetTimeout(resolve, 200);
  });
  return { before, after: offset(), atEnd };
}

window[KEY] = {
  read, changed, aim, arm, fence, disarm, through, scrollPanel,
  inspectField, remember, focusOn, beginFill, endFill, fieldValue,
  node: (reference) => latest.nodes.get(reference),
  adopt: (root) => closedRoots.set(root.host, root),
};
