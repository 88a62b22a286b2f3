// Types into fields, and stops text that would land anywhere else.

const SET_DIRECTLY = new Set(["date", "time", "datetime-local", "month", "week", "color", "range"]);
const TOKEN_CHARACTERS = 65536;
let filling = null;

function isPasswordField(element) {
  const dotted = (getComputedStyle(element).webkitTextSecurity ?? "none") !== "none";
  return element.type === "password" || dotted || /-password\b/.test(element.getAttribute("autocomplete") ?? "");
}

// `secretOrigin` is given when the value is a secret, which only a password field of that origin may get.
function whyNotFillable(element, secretOrigin) {
  if (element.localName === "input" && ["file", "hidden", "checkbox", "radio"].includes(element.type)) {
    return `a ${element.type} field${element.type === "file" ? "; give `file` instead of `value`" : ""}`;
  }
  if (!isEditable(element)) return "not a text field";
  if (element.readOnly || element.ariaReadOnly === "true") return "a read-only field";
  if (!secretOrigin) return isPasswordField(element) ? "a password field; give `secret` instead of `value`" : null;
  if (!isPasswordField(element)) return "not a password field, and a secret goes nowhere else";
  if (location.origin !== secretOrigin) return `on ${location.origin}, and the secret is for ${secretOrigin}`;
  const leaks = formDestinations(element.form).some((origin) => origin !== secretOrigin);
  return leaks ? `in a form that is sent to another origin than ${secretOrigin}` : null;
}

function formDestinations(form) {
  if (!form) return [];
  const actions = [form.getAttribute("action"), ...[...form.elements].map((part) => part.getAttribute("formaction"))];
  const addresses = actions.filter((action) => action && URL.canParse(action, document.baseURI));
  return addresses.map((action) => new URL(action, document.baseURI).origin).filter((origin) => origin !== "null");
}

function inspectField(reference, secretOrigin) {
  const element = latest.nodes.get(reference);
  if (!element) return { blocked: "the page changed just before the action" };
  const tag = element.localName;
  return { refused: whyNotFillable(element, secretOrigin), singleLine: tag === "input", choice: tag === "select" };
}

// What a field shows, for a caller who asked for it by name. A password field shows nothing.
function fieldValue(reference) {
  const element = latest.nodes.get(reference);
  if (!element || isPasswordField(element)) return null;
  if (element.localName === "select") return [...element.selectedOptions].map((option) => tidy(option.label)).join(", ");
  return valueOf(element);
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

// For a secret, `value` is only a placeholder: the text itself arrives as keyboard input.
function beginFill(reference, value, secretOrigin) {
  const element = latest.nodes.get(reference);
  const focus = focusOn(reference);
  if (focus.blocked) return focus;
  const refused = whyNotFillable(element, secretOrigin); // Some fields turn into password fields when they get the focus.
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
    filling = { element, secretOrigin, until: performance.now() + 10000 };
    return { type: Boolean(value) };
  }
  for (const name of ["input", "change"]) element.dispatchEvent(new Event(name, { bubbles: true, composed: true }));
  return {};
}

// Text goes wherever the focus is, and the page may have moved that since beginFill.
function guardText(event) {
  if (!filling || !event.isTrusted || performance.now() > filling.until) return;
  if (focusedElement() === filling.element && !whyNotFillable(filling.element, filling.secretOrigin)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

window.addEventListener("beforeinput", guardText, true);

// Returns what the field holds now, for the server to compare with what it typed.
function endFill(reference, keepFocus) {
  filling = null;
  const element = latest.nodes.get(reference);
  if (!element) return { held: "" };
  const [held, option] = [valueOf(element), element.selectedOptions?.[0]];
  if (!keepFocus) element.blur();
  typedInto.set(element, valueOf(element));
  return { held, option: option && tidy(option.label), rich: element.isContentEditable };
}
