// Lines over time.

import { html, svg, update } from "./dom.js";
import { clock } from "./format.js";

/** @typedef {import("./series.js").Point} Point */
/** @typedef {{name: string, hue: string, points: Point[]}} Line */

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [210, 58, 8, 10, 24];
/** A chart shows this much at first, and widens as it gets more. */
const LEAST_SPAN_MS = 60_000;
/** Samples that are further apart, as when the tab was hidden, are not joined. */
const GAP_MS = 6000;

/** @param {string} label @param {import("./format.js").Format} format */
export function chart(label, format) {
  const [plot, legend] = [html("div", { class: "plot" }), html("ul", { class: "readings" })];
  /** @type {Line[]} */
  let lines = [];
  /** From the left of the plot. @type {number | null} */
  let pointer = null;

  function draw() {
    const [width, times] = [plot.clientWidth, lines[0]?.points.map((it) => it.time) ?? []];
    if (!width) return;
    const end = times.at(-1) ?? Date.now();
    const span = Math.max(LEAST_SPAN_MS, end - (times[0] ?? end));
    const step = niceStep(Math.max(0, ...lines.map((it) => highest(it.points))));
    const x = (/** @type {number} */ time) =>
      width - RIGHT - ((end - time) / span) * (width - LEFT - RIGHT);
    const y = (/** @type {number} */ value) =>
      HEIGHT - BOTTOM - (value / step / 4) * (HEIGHT - TOP - BOTTOM);
    const at = Math.max(
      0,
      times.findLastIndex((time) => x(time) <= (pointer ?? width)),
    );

    const levels = [0, 1, 2, 3, 4].map((it) => [
      svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(it * step), y2: y(it * step) }),
      svg("text", { x: LEFT - 8, y: y(it * step) + 4, "text-anchor": "end" }, format(it * step)),
    ]);
    const moments = ["start", "middle", "end"].map((anchor, index) => {
      const time = end - span + (index * span) / 2;
      return svg("text", { x: x(time), y: HEIGHT - 4, "text-anchor": anchor }, clock(time));
    });
    const paths = lines
      .toReversed()
      .map((it) => svg("g", { class: it.hue }, curve(it.points, x, y)));
    const cursor =
      pointer !== null &&
      times.length > 0 &&
      svg("line", { class: "cursor", x1: x(times[at]), x2: x(times[at]), y1: TOP, y2: y(0) });
    const frame = { width, height: HEIGHT, role: "img", "aria-label": label };
    update(plot, svg("svg", frame, svg("g", { class: "axes" }, levels, moments), paths, cursor));
    const reading = (/** @type {Line} */ it) =>
      html("li", { class: `node ${it.hue}` }, it.name, html("b", {}, format(it.points[at]?.value)));
    update(legend, lines.map(reading), cursor && html("li", { class: "when" }, clock(times[at])));
  }

  plot.addEventListener("pointermove", ({ clientX }) => {
    pointer = clientX - plot.getBoundingClientRect().x;
    draw();
  });
  plot.addEventListener("pointerleave", () => {
    pointer = null;
    draw();
  });
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(plot);
  return {
    element: html("div", { class: "chart" }, legend, plot),
    show(/** @type {Line[]} */ latest) {
      lines = latest;
      draw();
    },
  };
}

/** Up to the last minute, beside the figure that it ends in. @param {Point[]} points */
export function sparkline(points) {
  const end = points.at(-1)?.time ?? 0;
  const recent = points.filter((it) => it.time >= end - LEAST_SPAN_MS);
  const top = highest(recent) || 1;
  const span = end - recent[0]?.time || 1;
  const x = (/** @type {number} */ time) => 100 - (100 * (end - time)) / span;
  const frame = { class: "sparkline", viewBox: "0 0 100 24", preserveAspectRatio: "none" };
  return svg(
    "svg",
    { ...frame, "aria-hidden": "true" },
    curve(recent, x, (it) => 23 - (21 * it) / top),
  );
}

/** @param {Point[]} points @param {(time: number) => number} x @param {(value: number) => number} y */
function curve(points, x, y) {
  /** @type {string[][][]} */
  const runs = [];
  points.forEach(({ time, value }, index) => {
    if (value === null) return;
    const before = points[index - 1];
    if (before?.value == null || time - before.time > GAP_MS) runs.push([]);
    runs[runs.length - 1].push([x(time).toFixed(1), y(value).toFixed(1)]);
  });
  const area = runs.map((run) => `M${run[0][0]},${y(0)}L${run.join("L")}V${y(0)}Z`);
  const line = runs.map((run) => `M${run.join("L")}h0`);
  return [
    svg("path", { class: "area", d: area.join("") }),
    svg("path", { class: "line", d: line.join("") }),
  ];
}

/** @param {Point[]} points */
function highest(points) {
  return Math.max(0, ...points.map((it) => it.value ?? 0));
}

/** A round number, four of which reach `top`. @param {number} top */
function niceStep(top) {
  const least = (top || 4) / 4;
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * ([1, 1.5, 2, 2.5, 5].find((it) => it * unit >= least) ?? 10);
}
