// Who is logged in. The tab keeps a token, so that a reload does not ask again, and no password.

const KEY = "quoit-login";

/** @type {{role: string, token: string} | null} */
export let login = JSON.parse(storage()?.getItem(KEY) ?? "null");
/** Whether the node wants a login, and has none. */
export let isLoggedOut = false;

export const changes = new EventTarget();

/** @param {string} role @param {string} token */
export function begin(role, token) {
  const isAnother = login !== null && login.role !== role;
  [login, isLoggedOut] = [{ role, token }, false];
  storage()?.setItem(KEY, JSON.stringify(login));
  // What the page remembers is not for another role to see.
  if (isAnother) location.reload();
  else changes.dispatchEvent(new Event("change"));
}

/** @param {typeof login} refused A late answer to an earlier login ends nothing. */
export function expire(refused) {
  if (isLoggedOut || refused !== login) return;
  isLoggedOut = true;
  storage()?.removeItem(KEY);
  changes.dispatchEvent(new Event("change"));
}

export function logOut() {
  storage()?.removeItem(KEY);
  history.replaceState(null, "", location.pathname);
  location.reload();
}

/** A browser may be set to refuse it. */
function storage() {
  try {
    return sessionStorage;
  } catch {
    return null;
  }
}
