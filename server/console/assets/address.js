// What is shown is in the address, as `#/view?parameters`, so that any of it can be linked to.

/** @typedef {Record<string, string> | string[][]} Parameters */

/** @param {string} view @param {Parameters} [parameters] */
export function linkTo(view, parameters = {}) {
  const query = `${new URLSearchParams(parameters)}`;
  return `#/${view}${query && `?${query}`}`;
}

export function currentAddress() {
  const [, view = "", query] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view, parameters: new URLSearchParams(query) };
}

/** Notes a choice in the address, without showing the view anew. @param {Parameters} parameters */
export function remember(parameters) {
  history.replaceState(null, "", linkTo(currentAddress().view, parameters));
}
