// Reads a partition from each of its replicas, and lines their rows up.

import { cql } from "./api.js";
import { quoteName, quoteTable, spell } from "./values.js";

const MOST_ROWS = 100;

/** @typedef {{value: unknown, written: unknown}} Cell */
/**
 * @typedef {object} Copy What one replica has.
 * @property {string} id
 * @property {string} name
 * @property {boolean} isGaining
 * @property {boolean} hasAnswered
 * @property {string | null} note Why it has not, or that it has more rows.
 * @property {Map<string, Cell[]>} rows By their clustering key, with a cell for each column.
 */

/** @param {Table} table @param {string[]} key The first parts of the primary key. @param {AbortSignal} signal */
export async function readCopies(table, key, signal) {
  const { columns } = table;
  const conditions = key.map((_, index) => `${quoteName(columns[index].name)} = ?`);
  const selectors = columns.flatMap((column, index) => selectorsOf(table, column, index));
  const query = `INSPECT SELECT ${selectors.join(", ")} FROM ${quoteTable(table)} WHERE ${conditions.join(" AND ")}`;
  const { rows } = await cql({ query, values: key, page_size: MOST_ROWS }, signal);

  /** @type {Copy[]} */
  const copies = [...Map.groupBy(rows, (row) => row["[node_id]"])].map(([id, rows]) => ({
    id,
    name: rows[0]["[node]"],
    isGaining: rows[0]["[gaining]"],
    hasAnswered: rows[0]["[found]"] !== null,
    note: rows[0]["[note]"],
    rows: new Map(rows.filter((row) => row["[found]"]).map((row) => keyed(columns, row))),
  }));
  return { token: rows.length ? spell(rows[0]["[token]"]) : null, copies };
}

/**
 * Each row that any replica has, with each replica's cells: null if it lacks the row, and
 * undefined if that is not known.
 * @param {Copy[]} copies
 */
export function lineUp(copies) {
  /** @type {string[]} */
  const keys = [];
  for (const { rows } of copies) {
    let at = -1;
    for (const key of rows.keys()) {
      if (keys.includes(key)) at = keys.indexOf(key);
      else keys.splice(++at, 0, key);
    }
  }
  const reaches = copies.map(({ rows, note }) =>
    note ? keys.findLastIndex((it) => rows.has(it)) : Infinity,
  );
  return keys.map((key, at) => {
    const versions = copies.map(
      ({ rows }, index) => rows.get(key) ?? (at < reaches[index] ? null : undefined),
    );
    return { key, versions, differs: differ(versions) };
  });
}

/** Whether those that are known are not all the same. @param {unknown[]} versions */
export function differ(versions) {
  return new Set(versions.filter((it) => it !== undefined).map(spell)).size > 1;
}

/** @param {Column} column */
export function isKey({ kind }) {
  return kind === "partition_key" || kind === "clustering";
}

/** @param {Table} table @param {Column} column @param {number} index */
function selectorsOf({ causal }, column, index) {
  const name = quoteName(column.name);
  if (isKey(column) || column.type === "counter") return [`${name} AS v${index}`];
  if (causal) return [`siblings(${name}) AS v${index}`];
  return [`${name} AS v${index}`, `writetime(${name}) AS w${index}`];
}

/** @param {Column[]} columns @param {Record<string, unknown>} row @returns {[string, Cell[]]} */
function keyed(columns, row) {
  const parts = columns.flatMap(({ kind, name }, index) =>
    kind === "clustering" ? `${name} = ${spell(row[`v${index}`])}` : [],
  );
  const cells = columns.map((_, index) => ({ value: row[`v${index}`], written: row[`w${index}`] }));
  return [parts.join(", "), cells];
}
