// Accounts, API tokens and one's own password.

import { api } from "../../lib/api.js";
import { h, named } from "../../lib/dom.js";
import { dateTime } from "../../lib/format.js";
import { reload, thenReload } from "../../lib/router.js";
import { can, user } from "../../lib/session.js";
import { ask, confirm, form, tell } from "../../parts/dialog.js";
import { toast } from "../../parts/toast.js";
import { button, card, facts, field, moreMenu, select, tableOr } from "../../parts/widgets.js";

const ROLES = [
  ["viewer", "Viewer: searches, listens and exports"],
  ["editor", "Editor: also uploads, labels and trains"],
  ["admin", "Admin: also manages accounts and models"],
];

const nameField = (hint) =>
  field(
    "Name",
    h("input", { name: "name", required: true, autocomplete: "off", dir: "auto" }),
    hint,
  );
const roleField = (value) =>
  field(
    "Role",
    select(
      ROLES.filter(([role]) => can(role)),
      { name: "role", value },
    ),
  );
const passwordField = (label, name, { autocomplete = "new-password", hint } = {}) =>
  field(label, h("input", { name, type: "password", required: true, autocomplete }), hint);
const newPassword = (name) =>
  passwordField("New password", name, {
    hint: "It ends the account's other sessions and its API tokens.",
  });

export async function accounts(signal) {
  const items = await api.all("/accounts", null, signal);
  const add = () =>
    ask(
      "New account",
      [nameField(), passwordField("Password", "password"), roleField("editor")],
      "Create",
      (values) => api.post("/accounts", values),
    );
  const actions = ({ id, name, role }) => {
    const change = (title, fields) =>
      thenReload(() =>
        ask([title, named(name)], fields, "Save", (values) => api.patch(`/accounts/${id}`, values)),
      );
    const remove = () =>
      confirm(
        ["Delete ", named(name), "?"],
        "They are signed out and their tokens stop working. Their labels stay.",
        "Delete",
        () => api.delete(`/accounts/${id}`),
      );
    return moreMenu(`More for ${name}`, [
      button("Change role", change("Role of ", roleField(role))),
      button("Set password", change("Password of ", newPassword("password"))),
      button("Delete", thenReload(remove)),
    ]);
  };
  const columns = [
    ["Name", ({ name }) => named(name), "wraps"],
    ["Role", ({ role }) => role],
    ["Created", ({ created_at }) => dateTime(created_at), "tight"],
    ["(Actions)", actions, "tight"],
  ];
  const none =
    "No accounts yet. The first-run token is enough for one person; make accounts when others join you.";
  return card(
    "Accounts",
    button("New account", thenReload(add), { kind: "primary", symbol: "plus" }),
    tableOr(columns, items, none),
  );
}

async function addToken() {
  const fields = [nameField("What will use it."), roleField("viewer")];
  const made = await ask("New token", fields, "Create", (values) => api.post("/tokens", values));
  if (!made) return;
  reload();
  const box = h("input.secret", {
    value: made.token,
    readonly: true,
    "aria-label": "Token",
    onfocus: () => box.select(),
  });
  tell(
    "Copy the token now",
    h("p", "It is not shown again. Send it as ", h("code", "Authorization: Bearer TOKEN"), "."),
    box,
  );
}

export async function tokens(signal) {
  const items = await api.all("/tokens", null, signal);
  const revoke = ({ id, name }) =>
    confirm(
      ["Revoke ", named(name), "?"],
      "Whatever uses it stops working at once.",
      "Revoke",
      () => api.delete(`/tokens/${id}`),
    );
  const columns = [
    ["Name", ({ name }) => named(name), "wraps"],
    ["Role", ({ role }) => role],
    ["Account", ({ account }) => named(account ?? "–")],
    ["Created", ({ created_at }) => dateTime(created_at), "tight"],
    ["Last used", ({ used_at }) => (used_at ? dateTime(used_at) : "Never"), "tight"],
    [
      "(Actions)",
      (token) =>
        button(
          "Revoke",
          thenReload(() => revoke(token)),
          { kind: "quiet" },
        ),
      "tight",
    ],
  ];
  const none = "No tokens yet. A token lets a script or the earmark command act for you.";
  return card(
    "API tokens",
    button("New token", addToken, { kind: "primary", symbol: "plus" }),
    tableOr(columns, items, none),
  );
}

export function account() {
  const submit = async (values) => {
    await api.put("/session/password", values);
    toast("Your password is changed.");
    reload();
  };
  const fields = [
    passwordField("Present password", "current", { autocomplete: "current-password" }),
    newPassword("new"),
  ];
  const password = user.account_id
    ? form(submit, fields, h("button.primary", "Change password"))
    : h("p.muted", "You signed in with a token, so there is no password to change.");
  return h(
    ".halves",
    card(
      "Your account",
      null,
      h(
        ".padded.stack",
        facts([
          ["Name", named(user.name)],
          ["Role", user.role],
        ]),
        password,
      ),
    ),
    h("div"),
  );
}
