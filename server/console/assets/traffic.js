// Live charts of throughput and latency, for the cluster or for one node.

import { remember } from "./address.js";
import { chart } from "./chart.js";
import { cluster, member, watch } from "./cluster.js";
import { html, update } from "./dom.js";
import { millis, rate } from "./format.js";
import { card, heading, labelled, options } from "./parts.js";
import { errors, latency, throughput } from "./series.js";

const OPERATIONS = ["read", "write", "scan", "batch", "conditional"];

/** @typedef {(operation: string, node: string | null) => import("./series.js").Point[]} Measure */

/** @type {{title: string, format: import("./format.js").Format, measure: Measure}[]} */
const CHARTS = [
  { title: "Requests a second", format: rate, measure: throughput },
  { title: "Errors a second", format: rate, measure: errors },
  { title: "Median latency", format: millis, measure: (it, node) => latency(it, node, "p50_ms") },
  { title: "p99 latency", format: millis, measure: (it, node) => latency(it, node, "p99_ms") },
];

/** @type {View} */
export function traffic(parameters, signal) {
  let node = parameters.get("node");
  const picker = html("select");
  const charts = CHARTS.map((it) => ({
    ...it,
    ...chart(it.title, it.format),
    scope: html("span"),
  }));

  function draw() {
    const ids = new Set(["", ...cluster.members.map((it) => it.id), node ?? ""]);
    update(
      picker,
      options([...ids], node, (id) => (id ? (member(id)?.name ?? id) : "All nodes")),
    );
    picker.value = node ?? "";
    for (const { measure, format, show, scope } of charts) {
      show(
        OPERATIONS.map((name, index) => ({
          name,
          hue: `hue-${index}`,
          points: measure(name, node),
        })),
      );
      update(
        scope,
        node ? member(node)?.name : format === millis ? "The slowest node" : "All nodes",
      );
    }
  }

  picker.addEventListener("change", () => {
    node = picker.value || null;
    remember(node ? { node } : {});
    draw();
  });
  watch(draw, signal);
  const subtitle = "As coordinators see it, since this tab was opened and for up to five minutes";
  return [
    heading("Traffic", subtitle, labelled("Node", picker)),
    html(
      "div",
      { class: "pair" },
      charts.map((it) => card(it.title, it.scope, it.element)),
    ),
  ];
}
