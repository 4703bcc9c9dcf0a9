// The CQL editor. A link may fill it in, but only a person runs it.

import { linkTo } from "./address.js";
import { keyspaces } from "./api.js";
import { html, update } from "./dom.js";
import { mayHoldPassword, record, statements } from "./history.js";
import { card, empty, heading, labelled, options } from "./parts.js";
import { showResult } from "./results.js";

const LEVELS =
  "ANY ONE TWO THREE QUORUM ALL LOCAL_ONE LOCAL_QUORUM EACH_QUORUM SERIAL LOCAL_SERIAL";
const PAGE_SIZES = ["25", "100", "1000"];

/** It outlasts a visit to another view. */
const draft = { q: "", keyspace: "", consistency: "QUORUM", size: "100" };

/** @type {View} */
export function query(parameters, signal) {
  const [text, keyspace, consistency] = /** @type {const} */ (["q", "keyspace", "consistency"]).map(
    (name) => parameters.get(name) ?? draft[name],
  );
  const editor = html(
    "textarea",
    {
      "aria-label": "Statement",
      placeholder: "SELECT * FROM system_views.nodes",
      spellcheck: "false",
      autocapitalize: "off",
      required: true,
    },
    text,
  );
  const named = (/** @type {string[]} */ names) =>
    options([...new Set(["", ...names, keyspace])], keyspace, (it) => it || "None");
  const [scope, level, size] = [
    named([]),
    options(LEVELS.split(" "), consistency),
    options(PAGE_SIZES, draft.size),
  ].map((it) => html("select", {}, it));
  const [output, past] = [html("div", { class: "stack" }), html("div", { class: "history" })];
  const permalink = html("a", { title: "A link that fills in this statement" }, "Link");
  const run = html(
    "button",
    { class: "primary" },
    "Run",
    html("kbd", { "aria-hidden": "true" }, "Ctrl ↵"),
  );
  const controls = [
    labelled("Keyspace", scope),
    labelled("Consistency", level),
    labelled("Page", size),
  ];
  const form = html(
    "form",
    { class: "card editor" },
    editor,
    html("div", { class: "controls" }, controls, html("span", { class: "grow" }), permalink, run),
  );
  let running = new AbortController();

  function keepDraft() {
    const isSecret = mayHoldPassword(editor.value);
    permalink.hidden = isSecret;
    const linked = {
      q: isSecret ? "" : editor.value,
      keyspace: scope.value,
      consistency: level.value,
    };
    Object.assign(draft, linked, { size: size.value });
    permalink.href = linkTo("query", linked);
  }

  async function listKeyspaces() {
    // Without the list, a statement can still name its keyspace.
    const [all, chosen] = [await keyspaces().catch(() => []), scope.value];
    update(scope, named(all.map((it) => it.name)));
    scope.value = chosen;
  }

  function listHistory() {
    const item = (/** @type {string} */ it) =>
      html("li", {}, html("button", { type: "button", value: it }, it));
    update(
      past,
      statements.length ? html("ol", {}, statements.map(item)) : empty("Nothing has been run"),
    );
  }

  form.addEventListener("input", keepDraft);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    // A double click must not repeat a write.
    if (run.ariaDisabled) return;
    running.abort();
    running = new AbortController();
    const request = {
      query: editor.value,
      keyspace: scope.value || null,
      consistency: level.value,
      page_size: Number(size.value),
    };
    run.ariaDisabled = "true";
    if (await showResult(output, request, AbortSignal.any([signal, running.signal]))) {
      record(request.query.trim());
      listHistory();
    }
    run.ariaDisabled = null;
    listKeyspaces();
  });
  editor.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  });
  past.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    editor.value = target.value;
    editor.focus();
    keepDraft();
  });
  keepDraft();
  listHistory();
  listKeyspaces();
  return [
    heading("Query", "One CQL statement, or one batch"),
    html(
      "div",
      { class: "workbench" },
      html("div", { class: "stack" }, form, output),
      card("History", "Only in this tab", past),
    ),
  ];
}
