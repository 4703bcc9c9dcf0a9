// The statements that were run. They may hold secrets, so they are kept only in this page's memory.

const MOST = 50;

/** Newest first. @type {string[]} */
export const statements = [];

/** @param {string} text */
export function record(text) {
  const earlier = statements.indexOf(text);
  if (earlier >= 0) statements.splice(earlier, 1);
  statements.unshift(text);
  statements.splice(MOST);
}
