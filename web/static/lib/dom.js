// Builds elements. Strings always become text nodes: nothing here can parse markup.

function build(element, classes, rest) {
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(element, value);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, rest);
}

/** `h("a.button.quiet", { href, onclick }, "text", child)`; the attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

/** Replaces the children. Lists are flattened; null, false and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function setStyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}

/** A user's words, kept apart so that right-to-left text cannot reorder what is around it. */
export const named = (text) => h("bdi", text);

/** Fills `element` only when `data` has changed, so that polling leaves the focus alone. */
export function refill(element, data, render) {
  const state = JSON.stringify(data);
  if (element.shownState === state) return;
  element.shownState = state;
  const focusable = () => [...element.querySelectorAll("a, button, input, select, summary")];
  const focused = focusable().indexOf(document.activeElement);
  fill(element, render(data));
  focusable()[focused]?.focus({ preventScroll: true });
}

/** Single-key shortcuts, by `event.key`, that stay out of the way of typing and dialogs. */
export function shortcuts(keys, signal) {
  const onKey = (event) => {
    const { target, key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (target.closest("input, textarea, select, dialog, [popover]")) return;
    if ([" ", "Enter"].includes(key) && target.closest("a, button, summary")) return;
    const action = keys[key.length === 1 ? key.toLowerCase() : key];
    if (!action) return;
    event.preventDefault();
    action(event);
  };
  document.addEventListener("keydown", onKey, { signal });
}

export const clamp = (value, low, high) => Math.max(Math.min(value, high), low);
