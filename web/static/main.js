// Signs in, then shows the page that the address names.
//
// A page is a module whose default export takes `{ query, id, signal }` and resolves to its
// elements. `signal` is aborted when the user leaves it.

import { ApiError } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { stop } from "./lib/player.js";
import { listen, reload } from "./lib/router.js";
import { can, resume, user } from "./lib/session.js";
import { signInPage } from "./pages/signin.js";
import { applyTheme, frame, markCurrent } from "./parts/frame.js";
import { toast, toasts } from "./parts/toast.js";
import { button, empty } from "./parts/widgets.js";

const PAGES = [
  { path: /^\/(search)?$/, module: "search", under: "/search" },
  { path: /^\/upload$/, module: "upload", role: "editor" },
  { path: /^\/library$/, module: "library" },
  { path: /^\/recordings\/(?<id>[^/]+)$/, module: "recording", under: "/library" },
  { path: /^\/review$/, module: "review", role: "editor" },
  { path: /^\/models$/, module: "models" },
  { path: /^\/system$/, module: "system" },
  { path: /^\/docs$/, module: "docs" },
];

const findPage = (pathname) => PAGES.find(({ path }) => path.test(pathname));
const main = h("main", { tabindex: -1 });
let visit = new AbortController();

function leave() {
  visit.abort();
  stop();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

function problemPage(text, ...actions) {
  return [
    h("h1.unseen", "Problem"),
    empty("alert", "This page cannot be shown", h("p", text), actions),
  ];
}

async function render({ path, module, role = "viewer" }, signal) {
  if (!can(role)) return problemPage(`It is for ${role}s. An admin can change your role.`);
  const query = Object.fromEntries(new URLSearchParams(location.search));
  try {
    const page = await import(`./pages/${module}/page.js`);
    return await page.default({ query, id: location.pathname.match(path).groups?.id, signal });
  } catch (error) {
    if (!(error instanceof ApiError || signal.aborted)) reportError(error);
    return problemPage(error.message, error.status !== 404 && button("Try again", reload));
  }
}

async function show() {
  leave();
  visit = new AbortController();
  const { signal } = visit;
  const page = findPage(location.pathname);
  markCurrent(page.under ?? location.pathname);
  main.ariaBusy = "true";
  const content = await render(page, signal);
  if (signal.aborted) return;
  fill(main, content);
  main.ariaBusy = null;
  main.className = `${page.module}-page`;
  document.title = `${main.querySelector("h1").textContent} · Earmark`;
  scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? main).focus({ preventScroll: true });
}

function enter() {
  fill(document.body, frame(main), toasts);
  show();
}

function askToSignIn(message) {
  leave();
  document.title = "Sign in · Earmark";
  fill(document.body, signInPage(message, enter));
  document.querySelector("input").focus();
}

async function start() {
  try {
    await resume();
  } catch (error) {
    return askToSignIn(error.message);
  }
  return user ? enter() : askToSignIn();
}

// An action that the server refuses needs no handler of its own: the reason is shown.
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (reason instanceof ApiError) toast(reason.message, { isError: true });
  if (reason instanceof ApiError || reason.name === "AbortError") event.preventDefault();
});
addEventListener("signedout", () => main.isConnected && askToSignIn("Your session has ended."));
addEventListener("hashchange", () => location.hash.startsWith("#token=") && start());
// A file dropped beside the drop zone would otherwise replace the page, and end its uploads.
for (const type of ["dragover", "drop"]) {
  addEventListener(
    type,
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
}

applyTheme();
listen(() => main.isConnected && show(), findPage);
start();
