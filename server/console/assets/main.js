// The frame around the views: their tabs, who is logged in, and whether the node still answers.

import { currentAddress, linkTo } from "./address.js";
import { cluster, follow, watch } from "./cluster.js";
import { html, update } from "./dom.js";
import { clock } from "./format.js";
import { hotspots } from "./hotspots.js";
import { inspector } from "./inspector.js";
import { loginForm } from "./login.js";
import { overview } from "./overview.js";
import { badge, empty, notice } from "./parts.js";
import { query } from "./query.js";
import { schema } from "./schema.js";
import { changes, isLoggedOut, login, logOut } from "./session.js";
import { traffic } from "./traffic.js";

/** @type {{path: string, title: string, show: View}[]} */
const VIEWS = [
  { path: "", title: "Overview", show: overview },
  { path: "traffic", title: "Traffic", show: traffic },
  { path: "hotspots", title: "Hot spots", show: hotspots },
  { path: "schema", title: "Schema", show: schema },
  { path: "query", title: "Query", show: query },
  { path: "key", title: "Key", show: inspector },
];
const MOST_ALTERNATIVES = 4;

const [tabs, pulse, account, outage, main] = ["views", "pulse", "account", "outage", "view"].map(
  (id) => /** @type {HTMLElement} */ (document.getElementById(id)),
);
let shown = new AbortController();

function navigate() {
  shown.abort();
  shown = new AbortController();
  const address = currentAddress();
  const view = VIEWS.find((it) => it.path === address.view);
  const tab = (/** @type {typeof VIEWS[0]} */ it) =>
    html("a", { href: linkTo(it.path), "aria-current": it === view && "page" }, it.title);
  update(tabs, !isLoggedOut && VIEWS.map(tab));
  update(
    account,
    !isLoggedOut && login && [html("bdi", {}, login.role), html("button", {}, "Log out")],
  );
  document.title = `${isLoggedOut ? "Log in" : (view?.title ?? "Not found")} · Quoit`;
  const content = isLoggedOut
    ? loginForm()
    : (view?.show(address.parameters, shown.signal) ?? empty("There is no such view"));
  main.replaceChildren(html("div", { class: "stack" }, content));
  /** @type {HTMLElement | null} */
  const field = main.querySelector("textarea, .login input:not([value])");
  (field ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showContact() {
  const { failure, heardAt, standing } = cluster;
  const state = failure
    ? badge("bad", "No contact")
    : standing && !isLoggedOut && badge("good", "Live");
  update(pulse, html("span", { class: "host" }, location.host), state);
  document.body.classList.toggle("stale", failure !== null);
  const since = heardAt > 0 && ` What you see is from ${clock(heardAt)}.`;
  const detail = html("p", {}, `${failure?.message}.`, since, " The console keeps trying.");
  update(outage, failure && notice("bad", "No contact with this node", detail, alternatives()));
}

/** A page may call only its own node, but it can link to the others. */
function alternatives() {
  const links = cluster.members.flatMap(({ name, address, up, state }) => {
    const url = new URL(location.href);
    url.hostname = address.includes(":") ? `[${address}]` : address;
    const serves = up && state === "normal" && url.host !== location.host;
    return serves ? [html("a", { href: url.href }, name)] : [];
  });
  return (
    links.length > 0 && html("p", { class: "links" }, "Try ", links.slice(0, MOST_ALTERNATIVES))
  );
}

addEventListener("hashchange", navigate);
changes.addEventListener("change", navigate);
account.addEventListener("click", ({ target }) => target instanceof HTMLButtonElement && logOut());
addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  const isTyping = target instanceof Element && target.matches("input, textarea, select");
  const view = VIEWS[Number(key) - 1];
  if (view && !isLoggedOut && !isTyping && !ctrlKey && !metaKey && !altKey) {
    // After the key's own effect, or the editor would take the digit.
    setTimeout(() => (location.hash = linkTo(view.path)));
  }
});
watch(showContact);
follow();
navigate();
