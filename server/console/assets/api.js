// Calls the node that served the page.

import { begin, expire, login } from "./session.js";
import { keepDigits } from "./values.js";

/** What the console asks for by itself is given up after this. A user's statement is not. */
const PATIENCE_MS = 15_000;

export class Problem extends Error {
  /** @param {string} code As in the manual, or `unreachable`. @param {string} detail */
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

/** @param {string} role @param {string} password */
export async function logIn(role, password) {
  const pair = btoa(String.fromCharCode(...new TextEncoder().encode(`${role}:${password}`)));
  const [headers, signal] = [{ authorization: `Basic ${pair}` }, AbortSignal.timeout(PATIENCE_MS)];
  const answer = JSON.parse(await call("v1/token", { method: "POST", headers, signal }));
  begin(answer.role, answer.token);
}

/** Whether rows of the system's tables are kept from this role, as from all but superusers. */
export async function isRestricted() {
  if (!login) return false;
  const query = `LIST ROLES OF '${login.role.replaceAll("'", "''")}'`;
  const { rows } = await cql({ query, page_size: 0 }, AbortSignal.timeout(PATIENCE_MS));
  return !rows.some((it) => it.super);
}

/** @param {string} path @returns {Promise<any>} */
export async function get(path) {
  return JSON.parse(await call(path, { signal: AbortSignal.timeout(PATIENCE_MS) }));
}

/**
 * The rows of a table of `system_views`. Their numbers are for drawing, and may be rounded.
 * @param {string} name
 * @param {string} [keyspace] Only the rows about this one.
 * @returns {Promise<any[]>}
 */
export async function view(name, keyspace) {
  const query = `SELECT * FROM system_views.${name}${keyspace ? " WHERE keyspace_name = ?" : ""}`;
  const request = { query, values: keyspace ? [keyspace] : [], page_size: 0 };
  return JSON.parse(await post(request, AbortSignal.timeout(PATIENCE_MS))).rows;
}

/**
 * Runs a statement. Each number in its rows is a `Digits`.
 * @param {object} request
 * @param {AbortSignal} signal
 * @returns {Promise<Page>}
 */
export async function cql(request, signal) {
  return JSON.parse(await post(request, signal), keepDigits);
}

/** The users' own come first. @returns {Promise<Keyspace[]>} */
export async function keyspaces() {
  /** @type {Keyspace[]} */
  const all = (await get("v1/keyspaces")).keyspaces;
  return all.sort((a, b) => +a.system - +b.system || a.name.localeCompare(b.name));
}

/** @param {string} keyspace @param {string} [table] */
export function schemaPath(keyspace, table) {
  const path = `v1/keyspaces/${encodeURIComponent(keyspace)}`;
  return table ? `${path}/tables/${encodeURIComponent(table)}` : path;
}

/** @param {string} keyspace @returns {Promise<Ownership>} */
export function ownership(keyspace) {
  return get(`v1/admin/ring?${new URLSearchParams({ keyspace })}`);
}

/** @param {object} request @param {AbortSignal} signal */
function post(request, signal) {
  const headers = { "content-type": "application/json" };
  return call("v1/cql", { method: "POST", headers, body: JSON.stringify(request), signal });
}

/** @param {string} path @param {RequestInit} options */
async function call(path, options) {
  const used = login;
  const headers = { ...(used && { authorization: `Bearer ${used.token}` }), ...options.headers };
  let response, text;
  try {
    response = await fetch(path, { ...options, headers, cache: "no-store" });
    text = await response.text();
  } catch {
    throw new Problem("unreachable", `${location.host} did not answer`);
  }
  if (response.ok) return text;
  if (response.status === 401) expire(used);
  if (response.headers.get("content-type") !== "application/problem+json") {
    throw new Problem("unreachable", `${location.host} answered with status ${response.status}`);
  }
  const { code, detail } = JSON.parse(text);
  throw new Problem(code, detail);
}
