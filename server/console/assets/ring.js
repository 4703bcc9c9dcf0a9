// Draws the ring. A node's arcs are where it holds a copy, so that a line from the centre crosses
// the replicas of one token. The least token is at the top.

import { cluster, hue } from "./cluster.js";
import { svg } from "./dom.js";

const [OUTER, INNER, WIDEST_TRACK] = [182, 84, 24];
/** With more nodes than this, a track for each would be too thin to see. */
const MOST_OWN_TRACKS = 10;
/** Of a turn. Spans that are closer than this touch. */
const HAIR = 1e-5;

/** How far round the ring a token is, from 0 to 1. @param {string} token */
export function turnOf(token) {
  return Number(token) / 2 ** 64 + 0.5;
}

/**
 * @param {TokenRange[]} ranges
 * @param {{label: string, marked?: TokenRange, token?: string, only?: string[]}} options
 *   `only` fades all other nodes.
 */
export function drawRing(ranges, { label, marked, token, only }) {
  const holders = new Set(ranges.flatMap(holdersOf));
  const members = cluster.members.filter((it) => holders.has(it.id));
  const ids = members.map((it) => it.id);
  const seats = ids.length > MOST_OWN_TRACKS ? shareTracks(ranges) : ranges.map(() => ids);
  const count = Math.max(0, ...seats.map((it) => it.length));
  const pitch = Math.min(WIDEST_TRACK, (OUTER - INNER) / count);
  const radii = Array.from({ length: count }, (_, track) => OUTER - (track + 0.5) * pitch);
  const arcs = members.map(({ id, up }) => {
    const path = (/** @type {string} */ kind, now = true, later = true) => {
      const fits = (/** @type {TokenRange} */ it) =>
        it.replicas.includes(id) === now && it.will_be.includes(id) === later;
      const spans = (/** @type {number} */ track) =>
        joined(ranges.filter((it, index) => seats[index][track] === id && fits(it)));
      const d = radii.flatMap((r, track) => spans(track).map((it) => arc(r, it))).join("");
      return svg("path", { class: kind, d });
    };
    const kinds = ["holder", hue(id), up ? "" : "down", !only || only.includes(id) ? "" : "faded"];
    const parts = [
      path("keeps"),
      path("loses", true, false),
      path("gains", false),
      path("gains flow", false),
    ];
    return svg("g", { class: kinds.join(" ") }, parts);
  });
  const tracks = radii.map((r) => svg("circle", { r }));
  const inner = OUTER - count * pitch;
  const ticks = ranges.map((it) => spoke(turnOf(it.first), OUTER + 3, OUTER + 8));
  return svg(
    "svg",
    { class: "ring", viewBox: "-200 -200 400 400", role: "img", "aria-label": label },
    svg("path", { class: "ticks", d: ticks.join("") }),
    svg("g", { "stroke-width": pitch * 0.76 }, tracks, arcs),
    marked && svg("path", { class: "marked", d: sector(marked, inner - 3, OUTER + 10) }),
    token && svg("path", { class: "needle", d: spoke(turnOf(token), inner - 10, OUTER + 14) }),
  );
}

/** @param {TokenRange} range */
function holdersOf({ replicas, will_be }) {
  return [...new Set([...replicas, ...will_be])];
}

/**
 * Who is on each track, in each range. A node stays on its track for as long as it holds a copy.
 * @param {TokenRange[]} ranges
 */
function shareTracks(ranges) {
  /** @type {(string | undefined)[]} */
  let seats = [];
  return ranges.map(holdersOf).map((holders) => {
    const newcomers = holders.filter((id) => !seats.includes(id));
    seats = seats.map((id) => (id && holders.includes(id) ? id : newcomers.shift()));
    return (seats = [...seats, ...newcomers]);
  });
}

/** Neighbours become one span, in turns. @param {TokenRange[]} ranges */
function joined(ranges) {
  /** @type {number[][]} */
  const spans = [];
  for (const [from, to] of ranges.map((it) => [turnOf(it.first), turnOf(it.last)])) {
    const last = spans.at(-1);
    if (last && from - last[1] < HAIR) last[1] = to;
    else spans.push([from, to]);
  }
  return spans;
}

/** @param {number} turn @param {number} radius */
function point(turn, radius) {
  const angle = 2 * Math.PI * turn;
  return `${(radius * Math.sin(angle)).toFixed(2)} ${(-radius * Math.cos(angle)).toFixed(2)}`;
}

/** In two halves, so that neither is over half a turn. @param {number} r @param {number[]} span */
function arc(r, [from, to], start = "M") {
  const half = (/** @type {number} */ end) => `A${r} ${r} 0 0 ${+(to > from)} ${point(end, r)}`;
  return `${start}${point(from, r)}${half((from + to) / 2)}${half(to)}`;
}

/** @param {number} turn @param {number} inner @param {number} outer */
function spoke(turn, inner, outer) {
  return `M${point(turn, inner)}L${point(turn, outer)}`;
}

/** @param {TokenRange} range @param {number} inner @param {number} outer */
function sector({ first, last }, inner, outer) {
  const [from, to] = [turnOf(first), turnOf(last)];
  return `${arc(outer, [from, to])}${arc(inner, [to, from], "L")}Z`;
}
