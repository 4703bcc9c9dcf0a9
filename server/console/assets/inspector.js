// The key inspector: which replicas hold a key, and what each of them has.

import { linkTo, remember } from "./address.js";
import { get, keyspaces, ownership, schemaPath } from "./api.js";
import { watch } from "./cluster.js";
import { comparison } from "./comparison.js";
import { isKey, readCopies } from "./copies.js";
import { html, update } from "./dom.js";
import { awaiting, card, empty, heading, labelled, options } from "./parts.js";
import { drawRing } from "./ring.js";

/** @type {View} */
export function inspector(parameters, signal) {
  const subtitle = "Which replicas hold a key, and what each of them has";
  return [heading("Key", subtitle), awaiting(workbench(parameters, signal))];
}

/** @param {URLSearchParams} parameters @param {AbortSignal} signal */
async function workbench(parameters, signal) {
  const stored = (await keyspaces()).filter((it) => !it.system);
  const names = stored.flatMap(({ name, tables }) => tables.map((table) => `${name}.${table}`));
  const chosen = parameters.get("table") ?? names.at(0);
  if (!chosen) return empty("There is no table yet");
  const [keyspace, name = "?"] = chosen.split(".");
  /** @type {Table} */
  const table = await get(schemaPath(keyspace, name));

  const columns = table.columns.filter(isKey);
  const needed = columns.filter((it) => it.kind === "partition_key").length;
  const linked = parameters.getAll("key");
  const picker = html("select", {}, options(names, chosen));
  const inputs = columns.map(({ type }, index) => {
    const placeholder = index < needed ? type : `${type}, optional`;
    return html("input", {
      value: linked[index],
      placeholder,
      spellcheck: "false",
      autocapitalize: "off",
    });
  });
  const fields = inputs.map((input, index) =>
    labelled(html("bdi", {}, columns[index].name), input),
  );
  const form = html(
    "form",
    { class: "card keyform" },
    labelled("Table", picker),
    fields,
    html("button", { class: "primary" }, "Inspect"),
  );
  const output = html(
    "div",
    {},
    empty("Give a key", "Write it as in a JSON string, with no quotes."),
  );
  let running = new AbortController();

  const inspect = () => {
    const length = Math.max(needed, inputs.findLastIndex((it) => it.value !== "") + 1);
    const key = inputs.slice(0, length).map((it) => it.value);
    remember([["table", chosen], ...key.map((part) => ["key", part])]);
    running.abort();
    running = new AbortController();
    output.replaceChildren(
      awaiting(findings(table, key, AbortSignal.any([signal, running.signal]))),
    );
  };
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    inspect();
  });
  picker.addEventListener("change", () => (location.hash = linkTo("key", { table: picker.value })));
  if (linked.length >= needed && !signal.aborted) inspect();
  return [form, output];
}

/** @param {Table} table @param {string[]} key @param {AbortSignal} signal */
async function findings(table, key, signal) {
  const [{ token, copies }, { ranges }] = await Promise.all([
    readCopies(table, key, signal),
    ownership(table.keyspace),
  ]);
  if (token === null) return empty("No node holds this keyspace", "Its replication names none.");
  const dial = html("div", { class: "dial" });
  const figure = { label: "Where the key is on the ring", token, only: copies.map((it) => it.id) };
  watch(() => update(dial, drawRing(ranges, figure)), signal);
  const place = card(
    "On the ring",
    null,
    html(
      "div",
      { class: "place" },
      dial,
      html("p", { class: "note" }, "Token ", html("code", {}, token)),
    ),
  );
  return html(
    "div",
    { class: "workbench" },
    html("div", { class: "stack" }, comparison(table, copies)),
    place,
  );
}
