// Shows the replicas of a key side by side, and marks where they differ.

import { member } from "./cluster.js";
import { differ, isKey, lineUp } from "./copies.js";
import { html } from "./dom.js";
import { plural } from "./format.js";
import { badge, card, empty, nodeName, notice, scroller } from "./parts.js";
import { Digits, showValue } from "./values.js";

/** @typedef {import("./copies.js").Copy} Copy */
/** @typedef {import("./copies.js").Cell} Cell */
/** @typedef {ReturnType<typeof lineUp>[0]} Line */

/** @param {Table} table @param {Copy[]} copies */
export function comparison(table, copies) {
  const lines = lineUp(copies);
  const head = html("thead", {}, html("tr", {}, html("td"), copies.map(title)));
  const grid = scroller(
    "Each replica's rows",
    head,
    lines.map((it) => section(table, it)),
  );
  grid.classList.add("comparison");
  const toggle = html("input", { type: "checkbox" });
  toggle.addEventListener("change", () =>
    grid.classList.toggle("only-differences", toggle.checked),
  );
  const filter =
    lines.some((it) => it.differs) && html("label", { class: "field" }, toggle, "Only differences");
  const none = !lines.length && empty("No replica that answered has a row with this key");
  return [verdict(copies, lines), card("Replicas", filter, grid, none)];
}

/** @param {Copy[]} copies @param {Line[]} lines */
function verdict(copies, lines) {
  const answered = copies.filter((it) => it.hasAnswered);
  const differing = lines.filter((it) => it.differs).length;
  const remarks = [
    differing > 0 &&
      "A write may be on its way. If one was missed, hints and repair bring it, and so does a read at ALL.",
    answered.length < copies.length &&
      `${answered.length} of ${plural(copies.length, "replica")} answered.`,
    answered.some((it) => it.note) &&
      "Only the first rows are compared: give more of the key to see others.",
    "Looking here repairs nothing.",
  ];
  const body = html("p", { role: "status" }, remarks.filter(Boolean).join(" "));
  if (differing) return notice("warn", `The replicas differ in ${plural(differing, "row")}`, body);
  if (answered.length < 2) return notice("info", "There is nothing to compare", body);
  if (answered.length < copies.length) return notice("info", "Those that answered agree", body);
  return notice("good", `All ${copies.length} replicas agree`, body);
}

/** @param {Copy} copy */
function title({ id, name, isGaining, hasAnswered, note, rows }) {
  const place = member(id);
  const state = hasAnswered
    ? badge("plain", plural(rows.size, "row") + (note ? " or more" : ""))
    : badge("bad", note);
  return html(
    "th",
    { scope: "col" },
    nodeName(id, name),
    state,
    isGaining && badge("info", "gaining"),
    place && html("small", {}, `${place.datacenter} / ${place.rack}`),
  );
}

/** One row of the table, with a line for each column. @param {Table} table @param {Line} line */
function section({ columns }, { key, versions, differs }) {
  const tone = (/** @type {boolean} */ isMarked) => ({ class: isMarked ? "differs" : "same" });
  const lacks = versions.map((it) =>
    html("td", {}, it === null && badge("warn", "missing or deleted")),
  );
  const caption = html(
    "th",
    { scope: "rowgroup" },
    html("bdi", { class: "value" }, key || "The row"),
  );
  const lines = columns.map((column, index) => {
    if (isKey(column)) return null;
    const cells = versions.map((it) => it && it[index]);
    const isMarked = differ(cells);
    const name = html(
      "th",
      { scope: "row" },
      html("bdi", {}, column.name),
      isMarked && html("abbr", { title: "differs" }, "≠"),
    );
    return html(
      "tr",
      tone(isMarked),
      name,
      cells.map((it) => showCell(it, cells)),
    );
  });
  return html("tbody", tone(differs), html("tr", { class: "caption" }, caption, lacks), lines);
}

/** @param {Cell | null | undefined} cell @param {(Cell | null | undefined)[]} all */
function showCell(cell, all) {
  if (cell === undefined) return html("td", {}, html("span", { class: "absent" }, "not known"));
  if (cell === null) return html("td", { class: "odd" }, html("span", { class: "absent" }, "–"));
  const [time, others] = [lastWritten(cell), all.flatMap((it) => it ?? [])];
  const isOlder = time !== null && others.some((it) => (lastWritten(it) ?? time) > time);
  // A null has no time, and may be the later delete. Nor do counters and siblings have one.
  const isOdd =
    isOlder ||
    (differ(others) && (time === null || others.every((it) => lastWritten(it) === time)));
  const stamp =
    time !== null &&
    html("small", { title: `writetime ${time}` }, instant(time), isOlder && badge("warn", "older"));
  return html("td", { class: isOdd && "odd" }, showValue(cell.value), stamp);
}

/** A collection has a time for each element. @param {Cell} cell */
function lastWritten({ written }) {
  const times = [written].flat().flatMap((it) => (it instanceof Digits ? BigInt(it.text) : []));
  return times.length ? times.reduce((a, b) => (a > b ? a : b)) : null;
}

/** A client may choose times that are no dates. @param {bigint} micros */
function instant(micros) {
  const date = new Date(Number(micros / 1000n));
  const isDate = date.getUTCFullYear() > 2000 && date.getUTCFullYear() < 3000;
  return isDate ? date.toISOString().replace("T", " ") : `at ${micros}`;
}
