// Moves between pages without reloading, so that uploads carry on meanwhile.

/** Shows the page at `url`. With `replace`, Back skips the page that is being left. */
export function navigate(url, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new Event("navigated"));
}

/** Draws the present page anew. */
export const reload = () => navigate(location.href, { replace: true });

/** An action that draws the page anew unless it resolves to false, as a cancelled dialog does. */
export const thenReload = (action) => async () => (await action()) && reload();

/** Calls `show` whenever the path or the query changes, or a page asks for it. */
export function listen(show, isPage) {
  const place = () => location.pathname + location.search;
  let shown = place();
  const arrive = () => {
    shown = place();
    show();
  };
  addEventListener("navigated", arrive);
  addEventListener("popstate", () => place() !== shown && arrive());
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (link.origin !== location.origin || !isPage(link.pathname)) return;
    if (link.getAttribute("href").startsWith("#")) return;
    event.preventDefault();
    navigate(link.href);
  });
}
