// The frame around every view: the top bar, the address, the keys and the scan's progress.

import { filterParams } from "./data/filters.js";
import { emptyStore, fill } from "./data/store.js";
import { html, put } from "./lib/dom.js";
import { counted, moment, whole } from "./lib/format.js";
import { icon } from "./lib/icons.js";
import { address, currentRoute, go, keepPlace, keepWayBack, restorePlace } from "./lib/router.js";
import { views } from "./views/index.js";

/** Builds the page and keeps it up to date. @param {Source} source */
export function start(source) {
  const app = { source, store: emptyStore() };
  const offered = views.filter((view) => source.ask || !view.needsServer);
  const tabs = html("nav.tabs", { "aria-label": "Views" });
  const query = /** @type {HTMLInputElement} */ (
    html("input#query", {
      type: "search",
      placeholder: "Search",
      "aria-label": "Search sessions",
      autocomplete: "off",
      spellcheck: "false",
    })
  );
  const banner = html("div#status", { role: "status" });
  const main = html("main", { tabindex: -1 });
  const footer = html("footer");
  document.body.prepend(
    html("button.skip", { onclick: () => main.focus() }, "Skip to the content"),
    html(
      "header.top",
      {},
      html(
        "div",
        {},
        html("a.brand", { href: "#/", "aria-label": "Pulse" }, html("i", {}, icon("pulse")), html("span", {}, "Pulse")),
        tabs,
        html("label.finder", {}, icon("search"), query, html("kbd", {}, "/")),
      ),
    ),
    banner,
    main,
    footer,
  );
  history.scrollRestoration = "manual";

  /** @type {{ page: Page, route: Route } | undefined} */
  let shown;
  function show() {
    const route = currentRoute();
    const view = offered.find((each) => each.path === route.view) ?? offered[0];
    const kept = filterParams(route.params);
    put(
      tabs,
      offered
        .filter((each) => each.tab)
        .map((each) =>
          html("a", { href: address(each.path, kept), "aria-current": each === view && "page" }, each.tab),
        ),
    );
    if (document.activeElement !== query) query.value = route.params.get("q") ?? "";
    if (shown?.page.move && shown.route.view === route.view && shown.route.rest === route.rest) {
      shown.route = route;
      return shown.page.move(route);
    }
    const hadFocus = main.contains(document.activeElement);
    shown?.page.close?.();
    shown = { page: view.open(app, route), route };
    main.replaceChildren(shown.page.element);
    document.title = `${shown.page.title} · Pulse`;
    scrollTo(0, 0);
    if (view.path === "search" && !query.value) query.focus();
    else if (hadFocus) main.focus({ preventScroll: true });
    // A copy, since a view that waits for its content restores the place again.
    if (!shown.page.place) restorePlace({ ...route });
  }

  source.watch((listing, status) => {
    const wasScanning = app.store.scanning;
    app.store.scanning = status.progress != null;
    drawStatus(banner, status);
    if (listing) {
      fill(app.store, listing);
      drawFooter(footer, app);
    }
    if (!listing && wasScanning === app.store.scanning) return;
    if (!shown) return show();
    shown.page.refresh?.();
    document.title = `${shown.page.title} · Pulse`;
  });
  addEventListener("hashchange", show);

  let scrolling = 0;
  const notePlace = () => shown && keepPlace(shown.page.place ? shown.page.place() : scrollY);
  addEventListener(
    "scroll",
    () => {
      clearTimeout(scrolling);
      scrolling = setTimeout(notePlace, 150);
    },
    { passive: true },
  );
  addEventListener(
    "click",
    ({ target }) => {
      notePlace();
      const link = target instanceof Element && target.closest('a[href^="#/session/"]')?.getAttribute("href");
      if (link && shown && shown.route.view !== "session") keepWayBack(shown.page.title, link);
    },
    { capture: true },
  );

  let typing = 0;
  function search() {
    clearTimeout(typing);
    const route = currentRoute();
    // One search makes one step of the browser's history, however many keys it took.
    go(address("search", { ...filterParams(route.params), q: query.value }), { replace: route.view === "search" });
  }
  query.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(search, 140);
  });

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || event.isComposing) return;
    if (event.target === query) {
      if (event.key === "Enter") search();
      else if (event.key === "Escape") main.focus({ preventScroll: true });
      else if (event.key !== "ArrowDown" || !moveInList(main, 1)) return;
    } else if (event.target instanceof HTMLSelectElement || event.target instanceof HTMLInputElement) return;
    else if (event.key === "/") (query.focus(), query.select());
    else if (!shown?.page.press?.(event.key) && !pressInList(main, event.key)) return;
    event.preventDefault();
  });
}

/** @param {HTMLElement} main @param {string} key */
function pressInList(main, key) {
  const isInList = document.activeElement?.matches(".item");
  if (key === "j" || (key === "ArrowDown" && isInList)) return moveInList(main, 1);
  return (key === "k" || (key === "ArrowUp" && isInList)) && moveInList(main, -1);
}

/** Moves the focus among the view's `.item` elements. @param {HTMLElement} main @param {number} step */
function moveInList(main, step) {
  const items = /** @type {HTMLElement[]} */ ([...main.querySelectorAll(".item")]);
  const next = items[items.findIndex((item) => item === document.activeElement) + step];
  next?.focus();
  return Boolean(next);
}

/** @param {HTMLElement} banner @param {Status} status */
function drawStatus(banner, { progress, error }) {
  if (error) return put(banner, html("p.problem", {}, error));
  if (!progress) return put(banner);
  const [done, total] = progress;
  const text = total
    ? `Reading your history, newest first: ${whole(done)} of ${counted(total, "file")}`
    : "Looking for sessions";
  put(banner, html("p", {}, html("progress", total ? { value: done, max: total } : {}), text));
}

/** @param {HTMLElement} footer @param {App} app */
function drawFooter(footer, { store: { about } }) {
  put(
    footer,
    about.notes.map((note) => html("p", {}, note)),
    about.made &&
      html(
        "p",
        {},
        `Report made ${moment(about.made)}. `,
        about.noText ? "It holds no text of any transcript." : "It quotes transcripts, so read it before you share it.",
      ),
  );
}
