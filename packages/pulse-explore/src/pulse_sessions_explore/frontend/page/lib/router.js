// Addresses. They live after the "#", so they work in a report's file as they do on the server.

/** @returns {Route} */
export function currentRoute() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [view, ...rest] = path.split("/");
  return { view, rest: rest.join("/"), params: new URLSearchParams(query.join("?")), place: history.state?.place };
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

/** Goes to an address. With `replace`, Back skips the present one. @param {string} target */
export function go(target, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", target);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Stores where the user is in the present view, for Back and reload. @param {number | undefined} place */
export function keepPlace(place) {
  if (place !== history.state?.place) history.replaceState({ place }, "");
}
