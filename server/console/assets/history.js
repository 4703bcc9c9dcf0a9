// The statements that succeeded. They hold people's data, so they are kept only in this page's
// memory. One that failed may hide a password behind any slip of the fingers.

const MOST = 50;

/** Newest first. @type {string[]} */
export const statements = [];

/** @param {string} text */
export function mayHoldPassword(text) {
  return /passw|\b(create|alter)\s+(role|user)\b/i.test(text);
}

/** @param {string} text */
export function record(text) {
  if (mayHoldPassword(text)) return;
  const earlier = statements.indexOf(text);
  if (earlier >= 0) statements.splice(earlier, 1);
  statements.unshift(text);
  statements.splice(MOST);
}
