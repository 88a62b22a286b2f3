// The menus and chips that set the filters.

import { VERDICTS, filterLabel, filterParams } from "../data/filters.js";
import { html, put } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { changed, go } from "../lib/router.js";

/** @typedef {[string, string]} Choice A value and its label. */

/**
 * A menu that sets one parameter of the address.
 * @param {string} name
 * @param {string} label
 * @param {Choice[]} choices
 * @param {string} value
 */
export function menu(name, label, choices, value) {
  /** @param {Event} event */
  const onchange = (event) =>
    go(changed({ [name]: /** @type {HTMLSelectElement} */ (event.target).value, n: undefined }));
  return html(
    "select",
    { name, "aria-label": label, "data-focus": name, class: (value && "set") || null, onchange },
    choices.map(([each, text]) => html("option", { value: each, selected: each === value }, text)),
  );
}

/** Its `draw` leaves it alone when nothing in it has changed, so that an open menu stays open. @param {Store} store */
export function filterBar(store) {
  const element = html("div.filters", { role: "group", "aria-label": "Filters" });
  let drawn = "";

  /** @param {URLSearchParams} params */
  function draw(params) {
    const filters = filterParams(params);
    /** @param {"project" | "model" | "harness" | "task"} field */
    const valuesOf = (field) => [...new Set(store.sessions.map((session) => session[field]))].sort();
    /** @type {[string, string, string[]][]} */
    const all = [
      ["days", "All time", ["7", "30", "90"]],
      ["project", "All projects", valuesOf("project")],
      ["model", "All models", valuesOf("model")],
      ["harness", "All harnesses", valuesOf("harness")],
      ["task", "All tasks", valuesOf("task")],
      ["tag", "All tags", [...new Set(store.sessions.flatMap((session) => session.tags ?? []))].sort()],
      ["health", "Any score", Object.keys(VERDICTS)],
    ];
    const menus = all.filter(([, , values]) => values.length > 1);
    if (drawn === (drawn = JSON.stringify([menus, location.hash]))) return;
    const chips = Object.entries(filters).filter(([name]) => !menus.some((each) => each[0] === name));
    put(
      element,
      menus.map(([name, any, values]) => {
        const offered = [...new Set([...values, filters[name] ?? values[0]])];
        return menu(
          name,
          name,
          [["", any], ...offered.map((value) => /** @type {Choice} */ ([value, filterLabel(name, value)]))],
          filters[name] ?? "",
        );
      }),
      chips.map(([name, value]) =>
        html(
          "a.set",
          { href: changed({ [name]: undefined }), title: "Remove this filter" },
          filterLabel(name, value),
          icon("close"),
        ),
      ),
      Object.keys(filters).length > 0 &&
        html(
          "a#clear.link",
          { href: changed(Object.fromEntries(Object.keys(filters).map((name) => [name, undefined]))) },
          "Clear",
        ),
      store.about.scope && html("span.hint", {}, `Only: ${store.about.scope}`),
    );
  }
  return { element, draw };
}
