// The first view: is all well, and if not, what is to be done?

import { view } from "./api.js";
import { sparkline } from "./chart.js";
import { cluster, watch } from "./cluster.js";
import { html, update } from "./dom.js";
import { bytes, clock, millis, plural, rate, sum } from "./format.js";
import { move } from "./move.js";
import { nodeTable } from "./nodes.js";
import { owners } from "./owners.js";
import { card, empty, heading, loading, notice, withCommands } from "./parts.js";
import { poll } from "./poll.js";
import { errors, latency, throughput } from "./series.js";

/** @type {View} */
export function overview(parameters, signal) {
  const [top, side, bottom] = [1, 2, 3].map(() => html("div", { class: "stack" }));
  const middle = html("div", { class: "split" }, owners(parameters.get("keyspace"), signal), side);
  /** @type {string[]} */
  let damage = [];

  function draw() {
    const { standing, members, failure } = cluster;
    middle.hidden = !standing;
    if (!standing)
      return update(top, failure ? empty("Nothing is known of the cluster yet") : loading());
    const problems = [...(standing.problems ?? []), ...damage];
    const places = new Set(members.map((it) => it.datacenter)).size;
    const summary = `${plural(members.length, "node")} in ${plural(places, "datacentre")} · epoch ${standing.epoch}`;
    const advice = problems.map((it) => html("p", {}, withCommands(it)));
    update(
      top,
      heading(verdict(standing, problems), summary),
      advice.length > 0 && notice("warn", "Needs a person", advice),
    );
    update(side, tiles(), !standing.at_rest && move(standing));
    update(bottom, card("Nodes", null, nodeTable()));
  }

  // The frame says when the node cannot be reached.
  const readDamage = () =>
    view("tables").then(
      (it) => (damage = describeDamage(it)),
      () => {},
    );
  poll(30_000, readDamage, signal);
  watch(draw, signal);
  return [top, middle, bottom];
}

/** @param {Standing} standing @param {string[]} problems */
function verdict({ at_rest }, problems) {
  if (cluster.failure) return `The cluster as it was at ${clock(cluster.heardAt)}`;
  const down = cluster.members.filter((it) => !it.up && it.state !== "dead").length;
  if (down) return `${plural(down, "node")} ${down === 1 ? "is" : "are"} down`;
  if (problems.length) return "The cluster needs attention";
  if (cluster.members.some((it) => it.up && !it.version)) return "A node is not answering";
  return at_rest ? "All nodes are up" : "All nodes are up, and data is moving";
}

/** @param {Holding[]} holdings */
function describeDamage(holdings) {
  return holdings
    .filter((it) => it.damaged_files > 0)
    .map(
      (it) =>
        `${it.keyspace_name}.${it.table_name} has ${plural(it.damaged_files, "damaged file")} on ` +
        `${it.node_name}: \`quoit admin repair\` mends it, or says why it cannot`,
    );
}

function tiles() {
  const faults = errors("all", null);
  const answered = cluster.members.filter((it) => it.disk_bytes !== null);
  const hints = bytes(sum(answered, (it) => it.hint_bytes));
  const reach =
    answered.length < cluster.members.length
      ? `On ${plural(answered.length, "node")}`
      : "All copies";
  return html(
    "dl",
    { class: "tiles" },
    trend("Requests a second", rate, throughput("all", null), "hue-0"),
    trend("Slowest node’s p99", millis, latency("all", null, "p99_ms"), "hue-2"),
    trend("Errors a second", rate, faults, faults.some((it) => it.value) ? "hue-error" : "hue-9"),
    tile(
      "On disk",
      bytes(sum(answered, (it) => it.disk_bytes)),
      html("small", {}, `${reach} · hints ${hints}`),
    ),
  );
}

/**
 * @param {string} title
 * @param {import("./format.js").Format} format
 * @param {import("./series.js").Point[]} points
 * @param {string} hue
 */
function trend(title, format, points, hue) {
  return tile(title, format(points.at(-1)?.value), html("div", { class: hue }, sparkline(points)));
}

/** @param {string} title @param {string} figure @param {Child} foot */
function tile(title, figure, foot) {
  return html(
    "div",
    { class: "card" },
    html("dt", {}, title),
    html("dd", {}, html("b", {}, figure), foot),
  );
}
