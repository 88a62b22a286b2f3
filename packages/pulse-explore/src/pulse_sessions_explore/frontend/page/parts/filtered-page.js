// The common shape of a view: the filter bar, and under it content that follows the filters.

import { filterParams, filtered } from "../data/filters.js";
import { html, put } from "../lib/dom.js";
import { filterBar } from "./filter-bar.js";
import { noSessions, nowSection } from "./session-list.js";

/**
 * A page whose content is drawn again when the filters or the sessions change.
 * @param {App} app @param {Route} route
 * @param {{ title: string, showsNow?: boolean, content: (sessions: Session[], filters: Record<string, string>, params:
 *   URLSearchParams) => Child }} options
 * @returns {Page}
 */
export function filteredPage({ store }, route, { title, showsNow, content }) {
  const [now, bar, body] = [html("div"), filterBar(store), html("div.content")];
  function draw() {
    const filters = filterParams(route.params);
    const sessions = filtered(store, filters);
    put(now, showsNow && nowSection(sessions));
    bar.draw(route.params);
    put(body, sessions.length ? content(sessions, filters, route.params) : noSessions(store));
  }
  draw();
  return {
    title,
    element: html("div.view", {}, bar.element, now, body),
    refresh() {
      // Drawing again would drop a selection, or close a menu.
      const isBusy =
        getSelection()?.isCollapsed === false ||
        (document.activeElement?.matches("select") && body.contains(document.activeElement));
      if (isBusy) put(now, showsNow && nowSection(filtered(store, filterParams(route.params))));
      else draw();
    },
    move(next) {
      route = next;
      draw();
    },
  };
}
