// The pieces that views are made of.

import { Problem } from "./api.js";
import { hue, member } from "./cluster.js";
import { html, svg } from "./dom.js";

/** @param {Child} title @param {Child} subtitle @param {Child[]} controls */
export function heading(title, subtitle, ...controls) {
  const words = html("div", {}, html("h1", {}, title), html("p", {}, subtitle));
  return html("header", { class: "heading" }, words, html("div", { class: "controls" }, controls));
}

/** @param {Child} title @param {Child} aside @param {Child[]} body */
export function card(title, aside, ...body) {
  const head = html("header", {}, html("h2", {}, title), html("div", { class: "aside" }, aside));
  return html("section", { class: "card" }, head, body);
}

/**
 * @template Row
 * @typedef {{title: Child, cell: (row: Row) => Child, kind?: string, hint?: string}} Field
 */

/**
 * @template Row
 * @param {string} label
 * @param {Row[]} rows
 * @param {Field<Row>[]} fields
 * @param {(row: Row) => Attributes} [attributes]
 */
export function table(label, rows, fields, attributes = () => ({})) {
  const titles = fields.map((it) =>
    html("th", { scope: "col", class: it.kind, title: it.hint }, it.title),
  );
  const line = (/** @type {Row} */ row) =>
    html(
      "tr",
      attributes(row),
      fields.map((it) => html("td", { class: it.kind }, it.cell(row))),
    );
  return scroller(
    label,
    html("thead", {}, html("tr", {}, titles)),
    html("tbody", {}, rows.map(line)),
  );
}

/** A table that the keyboard can scroll. @param {string} label @param {Child[]} sections */
export function scroller(label, ...sections) {
  const region = { class: "scroller", role: "region", "aria-label": label, tabindex: 0 };
  return html("div", region, html("table", {}, sections));
}

/** @param {"good" | "warn" | "bad" | "info" | "plain"} tone @param {Child} text */
export function badge(tone, text) {
  return html("span", { class: `badge ${tone}` }, text);
}

/** @param {"good" | "warn" | "bad" | "info"} tone @param {Child} title @param {Child[]} body */
export function notice(tone, title, ...body) {
  return html("div", { class: `notice ${tone}` }, html("strong", {}, title), body);
}

/** @param {unknown} error */
export function failure(error) {
  if (error instanceof Problem && error.code === "forbidden")
    return notice("warn", "Not for your role", html("p", {}, error.message));
  const title = error instanceof Problem ? error.code.replaceAll("_", " ") : "error";
  return notice("bad", title, html("p", {}, error instanceof Error ? error.message : `${error}`));
}

/** @param {Child} title @param {Child[]} advice */
export function empty(title, ...advice) {
  return html("div", { class: "empty" }, html("strong", {}, title), html("p", {}, advice));
}

export function loading() {
  return html("div", { class: "empty loading", role: "status" }, "Loading…");
}

/** Stands in for what is being fetched. @param {Promise<Child>} content */
export function awaiting(content) {
  const slot = html("div", { class: "stack" }, loading());
  content.catch(failure).then((it) => slot.replaceChildren(...html("div", {}, it).childNodes));
  return slot;
}

/** @param {string} id @param {string} [name] For a node that is not yet known. */
export function nodeName(id, name = id.slice(0, 8)) {
  return html("bdi", { class: `node ${hue(id)}` }, member(id)?.name ?? name);
}

/** It only repeats a figure that is beside it. @param {number} part @param {Child[]} marks */
export function bar(part, ...marks) {
  const track = svg("rect", { class: "track", width: "100%" });
  const filled = svg("rect", { width: `${100 * (part || 0)}%` });
  return svg("svg", { class: "bar", "aria-hidden": "true" }, track, marks, filled);
}

/** @param {Child} label @param {HTMLElement} control */
export function labelled(label, control) {
  return html("label", { class: "field" }, html("span", {}, label), control);
}

/** @param {string[]} values @param {string | null} chosen @param {(value: string) => string} [text] */
export function options(values, chosen, text = (value) => value) {
  return values.map((value) => html("option", { value, selected: value === chosen }, text(value)));
}

/** The node writes commands between backquotes. @param {string} text */
export function withCommands(text) {
  return text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
}
