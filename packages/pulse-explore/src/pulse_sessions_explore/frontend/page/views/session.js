// The view of one session. It waits for the session to be scanned, and follows it while it runs.

import { sessionAt } from "../data/store.js";
import { blank, html, put, reasonOf } from "../lib/dom.js";
import { goBack } from "../lib/router.js";
import { titleOf } from "../parts/session-list.js";
import { reader } from "../reader/reader.js";

/** @type {View} */
export const session = {
  path: "session",
  open(app, route) {
    const element = html("div");
    /** @type {ReturnType<typeof reader> | undefined} */
    let shown;
    let [version, isClosed, queue] = ["", false, Promise.resolve()];

    async function load() {
      const found = sessionAt(app.store, route.rest);
      if (!found) {
        if (!shown)
          put(
            element,
            app.store.scanning
              ? blank("Looking for this session", "The history is still being read.")
              : blank(
                  "This session is not here",
                  "Its transcript may have been deleted, or lie outside the folders that were read.",
                ),
          );
        return;
      }
      if (isClosed || version === (version = `${found.key} ${found.revision} ${found.children.length}`)) return;
      try {
        const outline = await app.source.outline(found.key);
        if (isClosed || (await shown?.update(found, outline))) return;
        if (shown) route = { ...route, place: shown.place() };
        shown?.close();
        shown = reader(app, found, outline);
        put(element, shown.element);
        await shown.follow(route);
      } catch (error) {
        version = "";
        if (!shown) put(element, blank("This session cannot be shown", reasonOf(error)));
      }
    }

    // One at a time, so that an older answer never replaces a newer one.
    const refresh = () => void (queue = queue.then(load));
    refresh();
    return {
      element,
      refresh,
      get title() {
        const found = sessionAt(app.store, route.rest);
        return found ? titleOf(found) : "Session";
      },
      move(next) {
        route = next;
        shown?.follow(next);
      },
      press: (key) => (key === "Escape" ? (goBack(), true) : (shown?.press(key) ?? false)),
      place: () => (shown ? shown.place() : route.place),
      close() {
        isClosed = true;
        shown?.close();
      },
    };
  },
};
