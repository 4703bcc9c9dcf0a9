// The hottest and the largest partitions, and the busiest clients.

import { linkTo } from "./address.js";
import { isRestricted, view } from "./api.js";
import { html, update } from "./dom.js";
import { bytes, rate } from "./format.js";
import { bar, card, empty, failure, heading, loading, notice, table } from "./parts.js";
import { poll } from "./poll.js";
import { asText, keepDigits, showValue } from "./values.js";

const MOST_ROWS = 12;
const RESTRICTION =
  "It sees the partitions only of tables that it may read, and only a superuser sees the clients.";

/** @typedef {import("./parts.js").Field<any>} Field */

/** @type {Field[]} */
const PARTITION = [
  { title: "Key", kind: "subject", cell: keyLink },
  { title: "Table", kind: "quiet", cell: (it) => `${it.keyspace_name}.${it.table_name}` },
];
/** @type {Field[]} */
const RATES = [
  { title: "Reads/s", kind: "figure", cell: (it) => rate(it.reads_per_second) },
  { title: "Writes/s", kind: "figure", cell: (it) => rate(it.writes_per_second) },
];
const requests = (/** @type {any} */ it) => it.reads_per_second + it.writes_per_second;

const HOTTEST = {
  source: "hot_partitions",
  title: "Hottest partitions",
  scope: "Over about 10 seconds",
  none: "No partition is being read or written",
  intervalMs: 2000,
  weight: requests,
  fields: [...PARTITION, ...RATES],
};
/** @type {typeof HOTTEST} */
const LARGEST = {
  source: "large_partitions",
  title: "Largest partitions",
  scope: "Of what is flushed to disk",
  none: "No large partition is on disk",
  // Each time, every node reads its indexes.
  intervalMs: 30_000,
  weight: (it) => it.bytes,
  fields: [...PARTITION, { title: "Size", kind: "figure", cell: (it) => bytes(it.bytes) }],
};
/** @type {typeof HOTTEST} */
const BUSIEST = {
  ...HOTTEST,
  source: "busy_clients",
  title: "Busiest clients",
  none: "No client is reading or writing",
  fields: [{ title: "Address", cell: (it) => showValue(it.address) }, ...RATES],
};

/** @type {View} */
export function hotspots(_, signal) {
  const [hottest, largest, busiest] = [HOTTEST, LARGEST, BUSIEST].map((it) => ranking(it, signal));
  const caveat = html("div", { class: "stack" });
  isRestricted().then(
    (it) => {
      busiest.hidden = it;
      update(
        caveat,
        it && notice("info", "Your role sees only a part", html("p", {}, RESTRICTION)),
      );
    },
    // The cards say when the node cannot be reached.
    () => {},
  );
  return [
    heading("Hot spots", "Where the load and the data gather. Choose a key to see its replicas"),
    caveat,
    html("div", { class: "pair" }, html("div", { class: "stack" }, hottest, busiest), largest),
  ];
}

/** @param {typeof HOTTEST} list @param {AbortSignal} signal */
function ranking({ source, title, scope, none, intervalMs, weight, fields }, signal) {
  const body = html("div", {}, loading());
  const draw = (/** @type {any[]} */ rows) => {
    const top = rows.sort((a, b) => weight(b) - weight(a)).slice(0, MOST_ROWS);
    /** @type {Field} */
    const gauge = {
      title: "Relative",
      kind: "gauge wide",
      cell: (it) => bar(weight(it) / weight(top[0])),
    };
    return top.length ? table(title, top, [...fields, gauge]) : empty(none);
  };
  poll(intervalMs, async () => update(body, await view(source).then(draw).catch(failure)), signal);
  return card(title, scope, body);
}

/** A link to its replicas, if its key is known. @param {any} partition */
function keyLink({ keyspace_name, table_name, partition_key }) {
  if (partition_key === null) return html("span", { class: "absent" }, "not known");
  const parts = Object.values(JSON.parse(partition_key, keepDigits)).map(asText);
  const key = parts.map((part) => ["key", part]);
  const href = linkTo("key", [["table", `${keyspace_name}.${table_name}`], ...key]);
  return html("a", { href }, showValue(parts.join(" / ")));
}
