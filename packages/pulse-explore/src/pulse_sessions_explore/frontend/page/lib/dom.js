// Builds elements. Text only ever becomes a text node, so nothing from a transcript can become markup.

/**
 * An element from a selector such as `a#next.button`. Attributes that are false, null or undefined are left out.
 * @param {string} selector @param {Record<string, unknown>} [attributes] @param {Child[]} children
 */
export function html(selector, attributes = {}, ...children) {
  const [head, ...classes] = selector.split(".");
  const [tag, id] = head.split("#");
  const element = document.createElement(tag);
  if (id) element.id = id;
  if (classes.length) element.className = classes.join(" ");
  return build(element, attributes, children);
}

/** @param {string} tag @param {Record<string, unknown>} [attributes] @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {HTMLElement | SVGElement} Built
 * @param {Built} element @param {Record<string, unknown>} attributes @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    // The content security policy forbids the style attribute, but not this.
    else if (name === "style") Object.assign(element.style, value);
    else if (name === "class") element.classList.add(String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  append(element, children);
  return element;
}

/**
 * False, null, undefined, 0 and "" add nothing, so `count && child` works.
 * @param {ParentNode} parent
 * @param {Child} child
 */
function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child) parent.append(typeof child === "number" ? String(child) : child);
}

/**
 * Replaces an element's children. The focus stays on the link with the same address, or the same `data-focus`.
 * @param {HTMLElement} element @param {Child[]} children
 */
export function put(element, ...children) {
  /** @param {Element | null} each */
  const nameOf = (each) => each?.getAttribute("data-focus") ?? each?.getAttribute("href");
  const focused = element.contains(document.activeElement) && nameOf(document.activeElement);
  element.replaceChildren();
  append(element, children);
  if (!focused) return;
  const again = [...element.querySelectorAll("[data-focus], [href]")].find((each) => nameOf(each) === focused);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** A button that copies text, and says that it did. @param {string} text @param {string} [label] */
export function copyButton(text, label = "Copy") {
  const button = html(
    "button.small",
    {
      "aria-live": "polite",
      onclick: async () => {
        button.textContent =
          (await navigator.clipboard?.writeText(text).then(
            () => "Copied",
            () => null,
          )) ?? "Cannot copy";
        setTimeout(() => (button.textContent = label), 1500);
      },
    },
    label,
  );
  return button;
}

/** A table's row of column headings. @param {string[]} headings */
export function tableHead(headings) {
  const cells = headings.map((text) => html("th", { scope: "col" }, text));
  return html("thead", {}, html("tr", {}, cells));
}

/** What a view shows in place of its content. @param {string} heading @param {Child[]} text */
export function blank(heading, ...text) {
  return html("div.blank", {}, html("h2", {}, heading), html("p", {}, text));
}

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));
