// The schema browser: a tree of keyspaces and tables, and the one that is chosen.

import { linkTo } from "./address.js";
import { get, keyspaces, schemaPath, view } from "./api.js";
import { html } from "./dom.js";
import { bytes, replication, sum } from "./format.js";
import { awaiting, badge, bar, card, empty, heading, nodeName, table } from "./parts.js";
import { hue } from "./cluster.js";
import { quoteTable } from "./values.js";

/** @type {View} */
export function schema(parameters) {
  const browse = (/** @type {Keyspace[]} */ all) => {
    const [name, chosen] = [parameters.get("keyspace") ?? all[0].name, parameters.get("table")];
    const isStored = !all.find((it) => it.name === name)?.system;
    const detail = chosen ? describeTable(name, chosen, isStored) : describeKeyspace(name);
    return html("div", { class: "browser" }, tree(all, name, chosen), awaiting(detail));
  };
  return awaiting(keyspaces().then(browse));
}

/** @param {Keyspace[]} all @param {string} keyspace @param {string | null} chosen */
function tree(all, keyspace, chosen) {
  const link = (/** @type {Record<string, string>} */ to, /** @type {boolean} */ isCurrent) =>
    html(
      "a",
      { href: linkTo("schema", to), "aria-current": isCurrent && "page" },
      to.table ?? to.keyspace,
    );
  const branch = (/** @type {Keyspace} */ { name, tables, system }) => {
    const leaf = (/** @type {string} */ table) =>
      html("li", {}, link({ keyspace: name, table }, table === chosen));
    const isOpen = name === keyspace;
    const root = link({ keyspace: name }, isOpen && !chosen);
    return html(
      "li",
      { class: system && "system" },
      root,
      isOpen && html("ul", {}, tables.map(leaf)),
    );
  };
  return html("nav", { class: "tree", "aria-label": "Keyspaces" }, html("ul", {}, all.map(branch)));
}

/** @param {string} name */
async function describeKeyspace(name) {
  /** @type {[Keyspace, {tables: Table[]}, Holding[]]} */
  const [keyspace, { tables }, holdings] = await Promise.all([
    get(schemaPath(name)),
    get(`${schemaPath(name)}/tables`),
    view("tables", name),
  ]);
  const byTable = Map.groupBy(holdings, (it) => it.table_name);
  const size = (/** @type {Table} */ { name }) =>
    byTable.has(name) ? sum(byTable.get(name) ?? [], (it) => it.bytes) : null;
  const list = table("Tables", tables, [
    {
      title: "Table",
      cell: (it) =>
        html("a", { href: linkTo("schema", { keyspace: name, table: it.name }) }, it.name),
    },
    { title: "Primary key", kind: "quiet", cell: (it) => html("code", {}, primaryKey(it)) },
    { title: "Features", cell: features },
    { title: "Columns", kind: "figure", cell: (it) => it.columns.length },
    { title: "On disk", kind: "figure", hint: "All copies", cell: (it) => bytes(size(it)) },
  ]);
  const facts = [
    "Keyspace",
    replication(keyspace),
    ...(keyspace.sloppy_quorum ? ["sloppy quorums"] : []),
  ];
  return [
    heading(name, facts.join(" · ")),
    card("Tables", null, tables.length ? list : empty("It has no table yet")),
    definition(keyspace),
  ];
}

/** @param {string} keyspace @param {string} name @param {boolean} isStored */
async function describeTable(keyspace, name, isStored) {
  /** @type {[Table, Holding[]]} */
  const [it, holdings] = await Promise.all([
    get(schemaPath(keyspace, name)),
    view("tables", keyspace),
  ]);
  const button = (/** @type {string} */ href, /** @type {string} */ text) =>
    html("a", { class: "button", href }, text);
  const columns = table("Columns", it.columns, [
    { title: "Column", cell: (column) => html("bdi", { class: "value" }, column.name) },
    { title: "Type", kind: "quiet", cell: (column) => html("code", {}, column.type) },
    { title: "Role", cell: role },
  ]);
  return [
    heading(
      name,
      [`Table in ${keyspace} `, features(it)],
      button(linkTo("query", { q: `SELECT * FROM ${quoteTable(it)}` }), "Query"),
      isStored && button(linkTo("key", { table: `${keyspace}.${name}` }), "Inspect a key"),
    ),
    card("Columns", null, columns),
    isStored &&
      card(
        "On disk",
        "Of the nodes that answered",
        storage(holdings.filter((it) => it.table_name === name)),
      ),
    definition(it),
  ];
}

/** @param {Holding[]} holdings */
function storage(holdings) {
  const most = Math.max(...holdings.map((it) => it.bytes));
  holdings.sort((a, b) => a.node_name.localeCompare(b.node_name, "en", { numeric: true }));
  const damage = (/** @type {Holding} */ it) =>
    it.damaged_files > 0 && badge("bad", `${it.damaged_files} damaged`);
  /** @type {import("./parts.js").Field<Holding>[]} */
  const fields = [
    { title: "Node", cell: (it) => nodeName(it.node_id, it.node_name) },
    { title: "Files", kind: "figure", cell: (it) => [damage(it), it.files] },
    { title: "To compact", kind: "figure", cell: (it) => bytes(it.backlog_bytes) },
    { title: "Size", kind: "figure", cell: (it) => bytes(it.bytes) },
    { title: "Relative", kind: "gauge wide", cell: (it) => bar(it.bytes / most) },
  ];
  return table("On disk", holdings, fields, (it) => ({ class: hue(it.node_id) }));
}

/** @param {{cql?: string}} it */
function definition({ cql }) {
  return card("Definition", null, html("pre", { tabindex: 0 }, cql));
}

/** @param {Table} table */
function primaryKey({ columns }) {
  const names = (/** @type {string} */ kind) =>
    columns.filter((it) => it.kind === kind).map((it) => it.name);
  return [`(${names("partition_key").join(", ")})`, ...names("clustering")].join(", ");
}

/** @param {Table} table */
function features({ causal, columns, indexes }) {
  return [
    causal && badge("plain", "causal"),
    columns.some((it) => it.family) && badge("plain", "families"),
    columns.some((it) => it.type === "counter") && badge("plain", "counters"),
    indexes.length > 0 &&
      badge("plain", `${indexes.length} ${indexes.length > 1 ? "indexes" : "index"}`),
  ];
}

/** @param {Column} column */
function role({ kind, order, family }) {
  if (kind === "partition_key") return badge("info", "partition key");
  if (kind === "clustering") return badge("info", `clustering, ${order}ending`);
  return [kind === "static" && badge("plain", "static"), family && badge("plain", "family")];
}
