// The form that stands in for every view until the node knows who is asking.

import { logIn } from "./api.js";
import { html, update } from "./dom.js";
import { heading, labelled, notice } from "./parts.js";
import { login } from "./session.js";

const IN_CLEAR = "This page did not come over TLS, so others on the network can read a password.";

export function loginForm() {
  const role = html("input", {
    value: login?.role,
    autocomplete: "username",
    autocapitalize: "off",
    spellcheck: "false",
    required: true,
  });
  const password = html("input", { type: "password", autocomplete: "current-password" });
  const [problem, button] = [
    html("div", { class: "stack", role: "alert" }),
    html("button", { class: "primary" }, "Log in"),
  ];
  const form = html(
    "form",
    { class: "card login" },
    heading("Log in", login ? "Your login has ended" : `To the cluster at ${location.host}`),
    !isSecureContext && notice("warn", "Not encrypted", html("p", {}, IN_CLEAR)),
    labelled("Role", role),
    labelled("Password", password),
    problem,
    button,
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    update(problem);
    await logIn(role.value, password.value).catch((error) => {
      update(problem, notice("bad", "Not logged in", html("p", {}, error.message)));
      password.select();
    });
    button.ariaDisabled = null;
  });
  return form;
}
