// Users' values and names: shown exactly, and never taken for anything but text.

import { html } from "./dom.js";

/** A number as the node wrote it. JavaScript's own would round a bigint or a decimal. */
export class Digits {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/**
 * A reviver for `JSON.parse`.
 * @param {string} _key @param {unknown} value @param {{source?: string}} [context]
 */
export function keepDigits(_key, value, context) {
  if (typeof value !== "number") return value;
  if (!context?.source) throw new Error("this browser would round numbers: use a newer one");
  return new Digits(context.source);
}

/** Its JSON, with all its digits. @param {unknown} value @returns {string} */
export function spell(value) {
  if (value instanceof Digits) return value.text;
  if (Array.isArray(value)) return `[${value.map(spell).join(", ")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value ?? null);
  const members = Object.entries(value).map(([name, part]) => `${spell(name)}: ${spell(part)}`);
  return `{${members.join(", ")}}`;
}

/** As a person would type it. @param {unknown} value */
export function asText(value) {
  return typeof value === "string" ? value : spell(value);
}

/** Null and the empty value look like no text. @param {unknown} value */
export function showValue(value) {
  if (value == null) return html("span", { class: "absent" }, "null");
  if (value === "") return html("span", { class: "absent" }, "empty");
  return html("bdi", { class: "value" }, asText(value));
}

/** As CQL. @param {string} name */
export function quoteName(name) {
  return `"${name.replaceAll('"', '""')}"`;
}

/** As CQL. @param {{keyspace: string, name: string}} table */
export function quoteTable({ keyspace, name }) {
  return `${quoteName(keyspace)}.${quoteName(name)}`;
}
