// Addresses. They live after the "#", so they work in a report's file as they do on the server.

/** @returns {Route} */
export function currentRoute() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [view, ...rest] = path.split("/");
  const { place, opened } = history.state ?? {};
  return { view, rest: rest.join("/"), params: new URLSearchParams(query.join("?")), place, opened };
}

/**
 * Parameters without a value are left out.
 * @param {string} path
 * @param {Record<string, string | number | undefined>} [params]
 */
export function address(path, params = {}) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return `#/${path}${query && `?${query}`}`;
}

/** The present address with some parameters changed. @param {Record<string, string | number | undefined>} changes */
export function changed(changes) {
  const { view, rest, params } = currentRoute();
  return address(rest ? `${view}/${rest}` : view, { ...Object.fromEntries(params), ...changes });
}

/** How many items an address asks a list to show, and at least one page. @param {URLSearchParams} params @param {number} page */
export const shownCount = (params, page) => Math.max(page, Math.floor(Number(params.get("n"))) || 0);

/**
 * Goes to an address. With `replace`, Back skips the present one.
 * @param {string} target
 * @param {{ replace?: boolean, state?: object | null }} [options]
 */
export function go(target, { replace = false, state = null } = {}) {
  history[replace ? "replaceState" : "pushState"](state, "", target);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Stores where the user is in the present view, for Back and reload. @param {number | undefined} place */
export function keepPlace(place) {
  if (place !== history.state?.place) history.replaceState({ ...history.state, place }, "");
}

/** The view from which a session was last opened, as the user left it. */
export const wayBack = { title: "Sessions", target: address("sessions"), state: /** @type {object | null} */ (null) };

/** Notes that the present view, of this title, is left by a link to a session. @param {string} title @param {string} link */
export function keepWayBack(title, link) {
  history.replaceState({ ...history.state, opened: link }, "");
  Object.assign(wayBack, { title, target: location.hash || address(""), state: history.state });
}

export const goBack = () => go(wayBack.target, { state: wayBack.state });

/**
 * Puts the scroll position and the focus back where they were, once a view has its content. Only the first call does.
 * @param {Route} route
 */
export function restorePlace(route) {
  if (route.place) scrollTo(0, route.place);
  const link = route.opened && document.querySelector(`main a[href="${CSS.escape(route.opened)}"]`);
  if (link instanceof HTMLElement) link.focus({ preventScroll: true });
  route.place = route.opened = undefined;
}
