// Signing in, with an account or with a token.

import { fill, h } from "../lib/dom.js";
import { signIn } from "../lib/session.js";
import { form } from "../parts/dialog.js";
import { brand } from "../parts/frame.js";
import { button, field, notice } from "../parts/widgets.js";

const accountFields = () => [
  field(
    "Name",
    h("input", { name: "name", required: true, autocomplete: "username", autocapitalize: "none" }),
  ),
  field(
    "Password",
    h("input", {
      name: "password",
      type: "password",
      required: true,
      autocomplete: "current-password",
    }),
  ),
];

const tokenField = () =>
  field(
    "Token",
    h("input", { name: "token", type: "password", required: true, autocomplete: "off" }),
    ["It is in the link that ", h("code", "earmark up"), " prints."],
  );

export function signInPage(message, enter) {
  const body = h("div");
  const submit = async (values) => {
    await signIn(values.token ? { token: values.token.split("#token=").at(-1).trim() } : values);
    enter();
  };
  const show = (usesToken) => {
    const other = button(usesToken ? "Use an account" : "Use a token", () => show(!usesToken), {
      kind: "quiet",
    });
    fill(
      body,
      form(submit, usesToken ? tokenField() : accountFields(), [
        h("button.primary", "Sign in"),
        other,
      ]),
    );
    body.querySelector("input").focus();
  };
  show(false);
  return h(
    "main.signin",
    h(
      ".card.stack",
      h("h1", brand()),
      h("p.muted", "Search your audio archive by sound."),
      message && notice("bad", message),
      body,
    ),
  );
}
