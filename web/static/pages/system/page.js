// The system: how it is doing, and who may use it.

import { withQuery } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { can } from "../../lib/session.js";
import { pageHead } from "../../parts/widgets.js";
import { account, accounts, tokens } from "./access.js";
import { status } from "./status.js";

const TABS = [
  { name: "", label: "Status", draw: status, role: "viewer" },
  { name: "accounts", label: "Accounts", draw: accounts, role: "admin" },
  { name: "tokens", label: "API tokens", draw: tokens, role: "viewer" },
  { name: "account", label: "Your account", draw: account, role: "viewer" },
];

export default async function ({ query, signal }) {
  const tabs = TABS.filter(({ role }) => can(role));
  const current = tabs.find(({ name }) => name === query.tab) ?? tabs[0];
  const link = (tab) =>
    h(
      "a",
      {
        href: withQuery("/system", { tab: tab.name }),
        "aria-current": tab === current ? "page" : null,
      },
      tab.label,
    );
  return [
    pageHead("System"),
    h("nav.tabs", { "aria-label": "System" }, tabs.map(link)),
    await current.draw(signal),
  ];
}
