// Short messages at the foot of the window.

import { h } from "../lib/dom.js";

export const toasts = h(".toasts", { role: "status" });

/** `undo`, if given, is offered as a button. */
export function toast(message, { undo, isError = false } = {}) {
  const close = () => element.remove();
  const element = h(
    isError ? ".toast.bad" : ".toast",
    h("span", message),
    undo && h("button", { onclick: () => (close(), undo()) }, "Undo"),
  );
  toasts.replaceChildren(element);
  setTimeout(close, isError || undo ? 10000 : 4000);
}
