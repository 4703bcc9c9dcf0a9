// Asks again and again, but one request at a time, and not while the tab is hidden or logged out.

import { changes, isLoggedOut } from "./session.js";

/**
 * @param {number} intervalMs The pause after each attempt.
 * @param {() => Promise<unknown>} attempt It deals with its own failures.
 * @param {AbortSignal} [signal]
 */
export async function poll(intervalMs, attempt, signal) {
  while (!signal?.aborted) {
    if (document.hidden) {
      await new Promise((wake) =>
        document.addEventListener("visibilitychange", wake, { once: true }),
      );
    } else if (isLoggedOut) {
      await new Promise((wake) => changes.addEventListener("change", wake, { once: true }));
    } else {
      await attempt();
      await new Promise((wake) => setTimeout(wake, intervalMs));
    }
  }
}
