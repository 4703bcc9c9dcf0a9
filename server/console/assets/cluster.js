// What is known of the cluster. It is kept fresh for all views, so charts have a past when opened.

import { view } from "./api.js";
import { poll } from "./poll.js";
import { isLoggedOut } from "./session.js";

export const HISTORY_MS = 300_000;
const HUES = 10;

export const cluster = {
  /** Null until the first answer. @type {Standing | null} */
  standing: null,
  /** @type {Member[]} */
  members: [],
  /** Oldest first. @type {{time: number, loads: Load[]}[]} */
  samples: [],
  /** Why the last attempt failed. The rest is then as of `heardAt`. @type {Error | null} */
  failure: null,
  heardAt: 0,
};

const changes = new EventTarget();
/** A node keeps its colour while others come and go. @type {Map<string, number>} */
const hues = new Map();

/** Calls `draw` now, and after each change. @param {() => void} draw @param {AbortSignal} [signal] */
export function watch(draw, signal) {
  changes.addEventListener("change", draw, { signal });
  draw();
}

export function follow() {
  poll(2000, () => readMembers().finally(announce));
  poll(1000, () => readLoad().finally(announce));
}

/** The class that gives a node's colour. @param {string} id */
export function hue(id) {
  return `hue-${(hues.get(id) ?? 0) % HUES}`;
}

/** @param {string} id */
export function member(id) {
  return cluster.members.find((it) => it.id === id);
}

/** Each node's latest load, over all operations. */
export function presentLoads() {
  return cluster.samples.at(-1)?.loads.filter((it) => it.operation === "all") ?? [];
}

function announce() {
  changes.dispatchEvent(new Event("change"));
}

async function readMembers() {
  try {
    /** @type {[Standing[], Member[]]} */
    const [[standing], members] = await Promise.all([view("cluster"), view("nodes")]);
    const place = (/** @type {Member} */ it) => `${it.datacenter} ${it.name} ${it.id}`;
    members.sort((a, b) => place(a).localeCompare(place(b), "en", { numeric: true }));
    members.forEach(({ id }) => hues.has(id) || hues.set(id, hues.size));
    Object.assign(cluster, { standing, members, failure: null, heardAt: Date.now() });
  } catch (failure) {
    Object.assign(cluster, { failure: isLoggedOut ? null : failure });
  }
}

/** A failure leaves a gap, and never a zero. */
async function readLoad() {
  const loads = await view("load").catch(() => []);
  const time = Date.now();
  cluster.samples = cluster.samples.filter((it) => it.time > time - HISTORY_MS);
  cluster.samples.push({ time, loads });
}
