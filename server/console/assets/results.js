// Runs a statement, and shows what came of it, a page at a time.

import { cql, Problem } from "./api.js";
import { html } from "./dom.js";
import { millis, plural } from "./format.js";
import { card, empty, failure, notice, table } from "./parts.js";
import { showValue } from "./values.js";

const NUMERIC = /^(tinyint|smallint|int|bigint|varint|counter|float|double|decimal)$/;
const UNKNOWN_OUTCOMES = ["timeout", "incomplete", "unreachable"];

/**
 * Returns whether it succeeded.
 * @param {HTMLElement} output
 * @param {object} request
 * @param {AbortSignal} signal
 * @param {{page: string | null, before: number}[]} trail Where each page starts, up to this one.
 */
export async function showResult(output, request, signal, trail = [{ page: null, before: 0 }]) {
  const [{ page, before }, started] = [trail[trail.length - 1], performance.now()];
  const turn = (/** @type {string} */ text, /** @type {typeof trail | null} */ to) => {
    const button = html("button", { type: "button", disabled: !to, "data-turn": text }, text);
    button.addEventListener("click", async () => {
      await showResult(output, request, signal, to ?? trail);
      const buttons = [...output.querySelectorAll("button")].filter((it) => !it.disabled);
      (buttons.find((it) => it.dataset.turn === text) ?? buttons[0])?.focus();
    });
    return button;
  };
  output.ariaBusy = "true";
  let content;
  let succeeded = false;
  try {
    const result = await cql({ ...request, page }, signal);
    succeeded = true;
    const [took, count] = [millis(performance.now() - started), result.rows.length];
    const next = result.page ? [...trail, { page: result.page, before: before + count }] : null;
    const isPaged = next !== null || trail.length > 1;
    const title =
      isPaged && count ? `Rows ${before + 1} to ${before + count}` : plural(count, "row");
    const pager = isPaged && [
      turn("Previous", trail.length > 1 ? trail.slice(0, -1) : null),
      turn("Next", next),
    ];
    content = [
      ...(result.warnings ?? []).map((it) => notice("warn", "Warning", html("p", {}, it))),
      result.columns.length
        ? card(
            html("span", { role: "status" }, title),
            [took, pager],
            count ? grid(result) : empty(isPaged ? "This page is empty" : "Nothing matches"),
          )
        : notice("good", "Done", html("p", { role: "status" }, `It took ${took}.`)),
    ];
  } catch (error) {
    const problem = failure(error);
    problem.role = "alert";
    if (error instanceof Problem && UNKNOWN_OUTCOMES.includes(error.code)) {
      problem.append(
        html("p", {}, "If the statement changes something, it may or may not have done so."),
      );
    }
    content = [problem];
  }
  if (signal.aborted) return succeeded;
  output.replaceChildren(...content);
  output.ariaBusy = null;
  return succeeded;
}

/** @param {Page} page */
function grid({ columns, rows }) {
  const fields = columns.map(({ name, type }) => ({
    title: [html("bdi", {}, name), html("small", {}, type)],
    kind: NUMERIC.test(type) ? "datum figure" : "datum",
    cell: (/** @type {Record<string, unknown>} */ row) => showValue(row[name]),
  }));
  return table("Result", rows, fields);
}
