// The overview's card of who holds what of one keyspace: the ring, and each node's share.

import { linkTo, remember } from "./address.js";
import { keyspaces, ownership } from "./api.js";
import { cluster, hue, member, watch } from "./cluster.js";
import { html, svg, update } from "./dom.js";
import { percent, plural, replication } from "./format.js";
import { bar, card, empty, failure, labelled, loading, nodeName, options } from "./parts.js";
import { poll } from "./poll.js";
import { drawRing, turnOf } from "./ring.js";

const STEPS = new Map([
  ["ArrowRight", 1],
  ["ArrowDown", 1],
  ["ArrowLeft", -1],
  ["ArrowUp", -1],
]);
const EXAMPLE =
  "CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}";

/** @param {string | null} wanted @param {AbortSignal} signal */
export function owners(wanted, signal) {
  const picker = html("select");
  const hint = "The ring. The arrow keys go through its ranges";
  const dial = html("div", { class: "dial", tabindex: 0, role: "group", "aria-label": hint });
  const legend = html("div", { class: "legend" });
  const figure = html("div", { class: "owners", hidden: true }, dial, legend);
  const message = html("div", {}, loading());

  /** @type {Ownership & {keyspace: Keyspace} | undefined} */
  let shown;
  /** What the pointer or the keyboard is on. @type {{range?: number, node?: string}} */
  let focus = {};

  async function refresh() {
    const asked = wanted;
    try {
      const all = (await keyspaces()).filter((it) => !it.system);
      const keyspace = all.find((it) => it.name === asked) ?? all.at(0);
      const fetched = keyspace && { keyspace, ...(await ownership(keyspace.name)) };
      if (asked !== wanted) return;
      shown = fetched;
      update(
        picker,
        options(
          all.map((it) => it.name),
          keyspace?.name ?? null,
        ),
      );
      picker.value = keyspace?.name ?? "";
      const create = html("a", { href: linkTo("query", { q: EXAMPLE }) }, "Create one");
      update(message, !shown && empty("There is no keyspace yet", create, " to see who holds it."));
    } catch (error) {
      if (!shown || !cluster.failure) update(message, failure(error));
    }
    draw();
  }

  function draw() {
    figure.hidden = picker.disabled = !shown;
    if (!shown) return;
    const { keyspace, ranges, shares } = shown;
    const marked = ranges[focus.range ?? -1];
    const only = focus.node ? [focus.node] : undefined;
    const label = `The ring of ${keyspace.name}, in ${plural(ranges.length, "range")}`;
    const words = marked ? describeRange(marked) : describeKeyspace(keyspace);
    const hub = html("div", { class: "hub", "aria-live": "polite" }, words);
    update(dial, drawRing(ranges, { label, marked, only }), hub);
    update(legend, listShares(shares, marked), explanation(ranges));
  }

  const look = (/** @type {typeof focus} */ at) => {
    if (at.range === focus.range && at.node === focus.node) return;
    focus = at;
    draw();
  };
  dial.addEventListener("pointermove", ({ clientX, clientY }) => {
    const { x, y, width, height } = dial.getBoundingClientRect();
    const turn = 0.5 + Math.atan2(x + width / 2 - clientX, clientY - y - height / 2) / 2 / Math.PI;
    look({ range: shown?.ranges.findIndex((it) => turnOf(it.last) >= turn) });
  });
  dial.addEventListener("keydown", (event) => {
    const [step, count] = [STEPS.get(event.key), shown?.ranges.length];
    if (!step || !count) return;
    event.preventDefault();
    look({ range: ((focus.range ?? Math.min(-step, 0)) + step + count) % count });
  });
  legend.addEventListener("pointerover", ({ target }) => {
    const row = target instanceof Element ? target.closest("li") : null;
    look({ node: row?.dataset.node });
  });
  figure.addEventListener("pointerleave", () => look({}));
  dial.addEventListener("blur", () => look({}));
  picker.addEventListener("change", () => {
    wanted = picker.value;
    remember({ keyspace: wanted });
    refresh();
  });
  poll(3000, refresh, signal);
  watch(draw, signal);
  return card("Ring", labelled("Keyspace", picker), message, figure);
}

/** @param {Keyspace} keyspace */
function describeKeyspace(keyspace) {
  return [html("strong", {}, keyspace.name), html("span", {}, replication(keyspace))];
}

/** @param {TokenRange} range */
function describeRange({ first, last, replicas, will_be }) {
  const names = (/** @type {string[]} */ ids) => ids.map((id) => member(id)?.name).join(", ");
  const gainers = will_be.filter((id) => !replicas.includes(id));
  return [
    html("small", {}, first, html("br"), `to ${last}`),
    html("b", {}, names(replicas)),
    gainers.length > 0 && html("span", {}, `copying to ${names(gainers)}`),
  ];
}

/** @param {Share[]} shares @param {TokenRange | undefined} marked */
function listShares(shares, marked) {
  const most = Math.max(...shares.flatMap((it) => [it.owns, it.will_own ?? 0]));
  const items = cluster.members.map(({ id }) => {
    const share = shares.find((it) => it.node_id === id);
    if (!share) return null;
    const { owns, fair_share } = share;
    const later = share.will_own ?? owns;
    const isFaded = marked && ![...marked.replicas, ...marked.will_be].includes(id);
    const change = svg("rect", {
      class: "change",
      width: `${(100 * Math.max(owns, later)) / most}%`,
    });
    const figures = [...new Set([owns, later].map(percent))].join(" → ");
    const title = `Its fair share is ${percent(fair_share)}`;
    const item = { class: `${hue(id)}${isFaded ? " faded" : ""}`, "data-node": id, title };
    return html(
      "li",
      item,
      nodeName(id),
      bar(Math.min(owns, later) / most, change),
      html("span", {}, figures),
    );
  });
  return html(
    "ul",
    { class: shares.length > 12 && "many", "aria-label": "Each node's share" },
    items,
  );
}

/** @param {TokenRange[]} ranges */
function explanation(ranges) {
  const isMoving = ranges.some((it) => `${it.replicas}` !== `${it.will_be}`);
  const key = (/** @type {string} */ kind, /** @type {string} */ text) =>
    html("span", { class: `key ${kind}` }, text);
  return html(
    "p",
    { class: "note" },
    key("keeps", "holds a copy"),
    isMoving && [key("gains", "is gaining"), key("loses", "is giving up")],
    cluster.members.some((it) => !it.up) && key("down", "is down"),
  );
}
