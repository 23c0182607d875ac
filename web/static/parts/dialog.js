// Forms that show the server's refusal in place, and modal dialogs made of them.

import { ApiError } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { button, notice, uniqueId } from "./widgets.js";

/** `submit` gets the named controls' values. */
export function form(submit, fields, buttons) {
  const problem = h("div");
  const onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      fill(problem);
      await submit(Object.fromEntries(new FormData(element)));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      fill(problem, notice("bad", error.message));
    } finally {
      element.ariaBusy = null;
    }
  };
  const element = h("form.stack", { onsubmit }, fields, problem, h(".row.buttons", buttons));
  return element;
}

function open(title, body) {
  const heading = h("h2", { id: uniqueId() }, title);
  const dialog = h("dialog", { "aria-labelledby": heading.id }, heading, body);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Resolves to what `submit` returns, or true if that is nothing; to false if the user backs out. */
export function ask(title, fields, verb, submit, { isDangerous = false } = {}) {
  const buttons = [
    button("Cancel", () => dialog.close()),
    h(isDangerous ? "button.danger" : "button.primary", verb),
  ];
  let outcome = false;
  const finish = async (values) => {
    outcome = (await submit(values)) ?? true;
    dialog.close();
  };
  const dialog = open(title, form(finish, fields, buttons));
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(outcome));
  });
}

export const confirm = (title, text, verb, action) =>
  ask(title, h("p", text), verb, action, { isDangerous: true });

export function tell(title, ...body) {
  const done = h(
    ".row.buttons",
    button("Close", () => dialog.close(), { kind: "primary" }),
  );
  const dialog = open(title, h(".stack", body, done));
}
