// How far a move has come.

import { html } from "./dom.js";
import { bytes, percent } from "./format.js";
import { badge, card } from "./parts.js";

/** As `system_views.cluster` names them. */
const STEPS = ["write both", "copy", "read both", "catch up", "switch", "drop"];

/** @param {Standing} standing */
export function move(standing) {
  const { move_step, move_abandoned, move_bytes_total: total, changes, waiting_for } = standing;
  const [reached, done] = [STEPS.indexOf(move_step ?? ""), standing.move_bytes_done ?? 0];
  const steps = STEPS.map((name, index) =>
    html(
      "li",
      { class: index < reached && "done", "aria-current": index === reached && "step" },
      name,
    ),
  );
  const copied = total
    ? [
        html(
          "p",
          { class: "spread" },
          `${bytes(done)} of ${bytes(total)} copied`,
          html("b", {}, percent(done / total)),
        ),
        html("progress", { max: total, value: done, "aria-label": "Copied" }),
      ]
    : null;
  const state = move_abandoned ? "Being undone" : move_step ? "In progress" : "Not begun";
  const body = html(
    "div",
    { class: "move" },
    html(
      "ul",
      { class: "changes" },
      changes?.map((it) => html("li", {}, it)),
    ),
    html("ol", { class: "steps", "aria-label": "Steps" }, steps),
    html("div", {}, copied),
    waiting_for?.length ? html("p", { class: "note" }, `Waiting: ${waiting_for.join("; ")}`) : null,
  );
  return card("Move", badge(move_abandoned ? "warn" : "info", state), body);
}
