// Roles and accessible names, after https://www.w3.org/TR/accname/. A field's value is never part of a name.

const CONTROL_ROLES = new Set(
  ("button link checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option treeitem " +
    "textbox searchbox combobox slider spinbutton").split(" "),
);
const FIELD_ROLES = new Set(["textbox", "searchbox", "combobox", "spinbutton", "slider", "listbox"]);
const INPUT_ROLES = {
  button: "button", submit: "button", reset: "button", image: "button", file: "button", checkbox: "checkbox",
  radio: "radio", range: "slider", number: "spinbutton", search: "searchbox",
};
const UNRENDERED = new Set(["script", "style", "template", "noscript", "head", "title", "desc", "defs"]);

function tidy(text) {
  const line = text.replace(/[\s\0]+/g, " ").trim();
  return line.toWellFormed ? line.toWellFormed() : line;
}

function childrenOf(node) {
  const root = node.nodeType === 1 && shadowOf(node);
  if (root) {
    watch(root);
    return root.childNodes;
  }
  const assigned = node.localName === "slot" ? node.assignedNodes() : [];
  return assigned.length ? assigned : node.childNodes;
}

function parentOf(node) {
  return node.assignedSlot || node.parentElement || node.parentNode?.host;
}

function isEditingHost(element) {
  return element.isContentEditable && !element.parentElement?.isContentEditable;
}

function holdsValue(element) {
  return ["input", "textarea", "select"].includes(element.localName) || isEditingHost(element);
}

function roleOf(element) {
  const declared = element.getAttribute("role")?.trim().split(" ")[0];
  if (CONTROL_ROLES.has(declared)) return declared;
  switch (element.localName) {
    case "a":
      return element.hasAttribute("href") ? "link" : null;
    case "button":
    case "summary":
      return "button";
    case "input":
      return INPUT_ROLES[element.type] || "textbox";
    case "textarea":
      return "textbox";
    case "select":
      return element.multiple || element.size > 1 ? "listbox" : "combobox";
    default:
      return isEditingHost(element) ? "textbox" : null;
  }
}

function generated(element, pseudo) {
  const found = /^"(.*)"$/.exec(getComputedStyle(element, pseudo).content);
  return found ? found[1].replace(/[\uE000-\uF8FF]/g, "") : ""; // Icon fonts use the private range.
}

function contentOf(node, hiddenToo = false) {
  let text = "";
  for (const child of childrenOf(node)) {
    if (child.nodeType === 3) text += child.data;
    if (child.nodeType !== 1 || UNRENDERED.has(child.localName) || holdsValue(child)) continue;
    const style = getComputedStyle(child);
    const hidden = style.display === "none" || style.visibility !== "visible" || child.ariaHidden === "true";
    if (hidden && !hiddenToo) continue;
    const own =
      child.getAttribute("aria-label") ||
      child.getAttribute("alt") ||
      (child.localName === "svg" && child.querySelector("title")?.textContent);
    const inline = !own && child.localName !== "br" && ["inline", "contents"].includes(style.display);
    const inner = own || contentOf(child, hiddenToo);
    text += inline ? inner : ` ${inner} `;
  }
  return text;
}

function authoredName(element) {
  const root = element.getRootNode();
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const references = ids.map((id) => root.getElementById(id)).filter((other) => other && !holdsValue(other));
  const labelled = references.map((other) => other.getAttribute("aria-label") || contentOf(other, true));
  const labels = [...(element.labels ?? [])].map((label) => contentOf(label));
  return tidy(labelled.join(" ")) || tidy(element.getAttribute("aria-label") ?? "") || tidy(labels.join(" "));
}

function ownText(element, role) {
  if (element.localName === "input") {
    if (role !== "button" || element.type === "file") return "";
    return tidy(element.alt || element.value || { submit: "Submit", reset: "Reset" }[element.type] || "");
  }
  return FIELD_ROLES.has(role) || holdsValue(element) ? "" : tidy(contentOf(element));
}

function nameOf(element, role, text = ownText(element, role)) {
  return (
    authoredName(element) ||
    text ||
    tidy(element.getAttribute("title") || element.getAttribute("placeholder") || element.getAttribute("alt") || "") ||
    nearbyName(element) ||
    tidy(generated(element, "::before") + generated(element, "::after"))
  );
}

// A fingerprint of a control's icon, which tells apart controls that have no name.
function iconOf(element) {
  const marks = [element, ...element.querySelectorAll("*")].slice(0, 20).flatMap((part) => {
    const drawn = ["d", "points", "href", "xlink:href", "src", "name", "icon"].map((name) => part.getAttribute(name));
    const styles = [null, "::before", "::after"].map((pseudo) => getComputedStyle(part, pseudo));
    const pictured = (style) => style.backgroundImage.includes("url(") && style.backgroundImage + style.backgroundPosition;
    return [...drawn, ...styles.flatMap((style) => [style.content, style.maskImage, pictured(style)])];
  });
  const telling = marks.filter((mark) => mark && !["none", "normal"].includes(mark));
  return tidy(telling.map((mark) => mark.replace(/\?[^#"]*/, "").slice(-300)).join());
}

// For a control with no accessible name: the short text beside it, as a person would read it.
function nearbyName(element) {
  const parent = element.parentElement;
  const alone = parent && parent.querySelectorAll("input, select, textarea").length <= 1;
  const beside = alone && holdsValue(element) ? tidy(contentOf(parent)) : "";
  return beside && beside.length <= 300 ? beside : tidy(element.getAttribute("name") ?? "");
}
