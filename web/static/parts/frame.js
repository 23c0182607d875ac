// The navigation around every page.

import { h, named } from "../lib/dom.js";
import { can, signOut, user } from "../lib/session.js";
import { icon } from "./icons.js";
import { iconButton } from "./widgets.js";

const LINKS = [
  ["/search", "Search", "search", "viewer"],
  ["/library", "Library", "library", "viewer"],
  ["/upload", "Upload", "upload", "editor"],
  ["/review", "Review", "review", "editor"],
  ["/models", "Models", "models", "viewer"],
  ["/system", "System", "system", "viewer"],
  ["/docs", "API", "code", "viewer"],
];

export const brand = () =>
  h(
    "span.brand",
    h("img", { src: "/static/icon.svg", alt: "", width: 24, height: 24 }),
    h("span", "Earmark"),
  );

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

/** Switches between light and dark; back at the system's choice, it follows the system again. */
function switchTheme() {
  if (localStorage.getItem("theme")) localStorage.removeItem("theme");
  else
    localStorage.setItem(
      "theme",
      matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark",
    );
  applyTheme();
}

export function frame(main) {
  const links = LINKS.filter(([, , , role]) => can(role)).map(([href, label, symbol]) =>
    h("a", { href, title: label }, icon(symbol), h("span", label)),
  );
  return [
    h("button.skip", { onclick: () => main.focus() }, "Skip to the page"),
    h(
      "header.side",
      brand(),
      h("nav", { "aria-label": "Pages" }, links),
      h(
        ".who",
        h("a", { href: "/system?tab=account" }, named(user.name), h("small", user.role)),
        iconButton("theme", "Switch between light and dark", switchTheme),
        iconButton("leave", "Sign out", signOut),
      ),
    ),
    main,
  ];
}

export function markCurrent(path) {
  for (const link of document.querySelectorAll(".side nav a")) {
    link.ariaCurrent = link.pathname === path ? "page" : null;
  }
}
