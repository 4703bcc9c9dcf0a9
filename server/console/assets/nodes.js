// The table of nodes: each one's health, load, hints and repair lag.

import { linkTo } from "./address.js";
import { sparkline } from "./chart.js";
import { cluster, hue, presentLoads } from "./cluster.js";
import { html } from "./dom.js";
import { age, bytes, millis, rate } from "./format.js";
import { badge, nodeName, table } from "./parts.js";
import { throughput } from "./series.js";

/** A node that is further behind its peers than this is marked. */
const LAGGING_SECONDS = 300;

export function nodeTable() {
  const loads = new Map(presentLoads().map((it) => [it.node_id, it]));
  const requests = (/** @type {Member} */ { id }) =>
    html(
      "span",
      { class: `trend ${hue(id)}` },
      sparkline(throughput("all", id)),
      html("span", {}, rate(loads.get(id)?.per_second)),
    );
  /** @type {import("./parts.js").Field<Member>[]} */
  const fields = [
    {
      title: "Node",
      cell: (it) =>
        html("a", { href: linkTo("traffic", { node: it.id }), title: it.id }, nodeName(it.id)),
    },
    { title: "State", cell: condition },
    { title: "Address", kind: "quiet wide", cell: (it) => it.address },
    { title: "Place", kind: "quiet wide", cell: (it) => `${it.datacenter} / ${it.rack}` },
    { title: "Requests/s", kind: "figure", hint: "Those that it coordinates", cell: requests },
    { title: "p99", kind: "figure", cell: (it) => millis(loads.get(it.id)?.p99_ms) },
    { title: "Disk", kind: "figure", cell: (it) => bytes(it.disk_bytes) },
    {
      title: "Hints",
      kind: "figure",
      hint: "Writes that it keeps for nodes that missed them",
      cell: (it) => marked(bytes(it.hint_bytes), it.hint_bytes, 0),
    },
    {
      title: "Repair lag",
      kind: "figure",
      hint: "It has all that its peers had this long ago",
      cell: (it) => marked(age(it.behind_seconds), it.behind_seconds, LAGGING_SECONDS),
    },
    { title: "Uptime", kind: "figure quiet", cell: (it) => age(it.uptime_seconds) },
    { title: "Version", kind: "figure quiet wide", cell: (it) => it.version ?? "–" },
  ];
  return table("Nodes", cluster.members, fields);
}

/** @param {Member} member */
export function condition({ up, state, version }) {
  const health = !up
    ? badge("bad", "Down")
    : version
      ? badge("good", "Up")
      : badge("warn", "Not answering");
  return [health, state !== "normal" && badge("info", state)];
}

/** @param {string} text @param {number | null} figure @param {number} limit */
function marked(text, figure, limit) {
  return (figure ?? 0) > limit ? html("mark", {}, text) : text;
}
