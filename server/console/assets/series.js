// Turns the samples of load into lines.

import { cluster } from "./cluster.js";
import { sum } from "./format.js";

/** @typedef {{time: number, value: number | null}} Point */

/** @param {string} operation @param {string | null} node */
export function throughput(operation, node) {
  return line(operation, node, (loads) => sum(loads, (it) => it.per_second));
}

/** @param {string} operation @param {string | null} node */
export function errors(operation, node) {
  return line(operation, node, (loads) => sum(loads, (it) => it.errors_per_second));
}

/**
 * Nodes' percentiles cannot be added up, so this is the slowest node's.
 * @param {string} operation @param {string | null} node @param {"p50_ms" | "p99_ms"} percentile
 */
export function latency(operation, node, percentile) {
  return line(operation, node, (loads) => {
    const known = loads.flatMap((it) => it[percentile] ?? []);
    return known.length ? Math.max(...known) : null;
  });
}

/**
 * @param {string} operation
 * @param {string | null} node With none, all of them.
 * @param {(loads: Load[]) => number | null} measure
 * @returns {Point[]}
 */
function line(operation, node, measure) {
  return cluster.samples.map(({ time, loads }) => {
    const wanted = loads.filter(
      (it) => it.operation === operation && (!node || it.node_id === node),
    );
    return { time, value: wanted.length ? measure(wanted) : null };
  });
}
