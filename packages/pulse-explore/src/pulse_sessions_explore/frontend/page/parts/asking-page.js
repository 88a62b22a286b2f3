// The common shape of a view whose content the server works out: the filter bar, and under it the answer.

import { filterParams, filtered, keysOf } from "../data/filters.js";
import { blank, html, put, reasonOf } from "../lib/dom.js";
import { restorePlace } from "../lib/router.js";
import { filterBar } from "./filter-bar.js";
import { noSessions } from "./session-list.js";

/**
 * A page that asks `name` again when the filters change, and when the first scan has ended.
 * @template Answer
 * @param {App} app @param {Route} route
 * @param {{ title: string, name: string, question: (params: URLSearchParams) => object, content: (answer: Answer, params: URLSearchParams) => Child }} options
 * @returns {Page}
 */
export function askingPage({ source, store }, route, { title, name, question, content }) {
  const [bar, body] = [
    filterBar(store),
    html("div.content.answer", {}, blank("Reading", "The first time, this reads every transcript.")),
  ];
  let [latest, isWaiting] = [0, true];

  async function ask() {
    const [mine, { params }] = [++latest, route];
    const filters = filterParams(params);
    bar.draw(params);
    isWaiting = store.scanning || !store.sessions.length;
    if (!filtered(store, filters).length) return put(body, noSessions(store));
    body.ariaBusy = "true";
    const child = await source.ask?.(name, { ...question(params), keys: keysOf(store, filters) }).then(
      (answer) => content(answer, params),
      (error) => blank("That could not be worked out", reasonOf(error)),
    );
    if (mine !== latest) return;
    body.ariaBusy = null;
    put(body, child);
    restorePlace(route);
  }

  ask();
  return {
    title,
    element: html("div.view", {}, bar.element, body),
    move(next) {
      route = next;
      ask();
    },
    // An answer keeps still while it is read.
    refresh: () => void (isWaiting && !store.scanning && ask()),
    close: () => void ++latest,
  };
}
