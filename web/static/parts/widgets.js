// The small pieces that every page is made of.

import { fill, h, named } from "../lib/dom.js";
import { icon } from "./icons.js";

/** A button that ignores presses while its action is still running. */
export function button(label, action, { kind = "", symbol, ...attributes } = {}) {
  const onclick = async (event) => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action(event);
    } finally {
      element.ariaBusy = null;
    }
  };
  const element = h(
    kind ? `button.${kind}` : "button",
    { type: "button", onclick, ...attributes },
    symbol && icon(symbol),
    label,
  );
  return element;
}

export const iconButton = (symbol, label, action, attributes) =>
  button(null, action, {
    kind: "quiet.square",
    symbol,
    "aria-label": label,
    title: label,
    ...attributes,
  });

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));

export const checkbox = (label, attributes) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), label);

/** `options` are values, or pairs of value and label. */
export function select(options, { value, ...attributes } = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const isChosen = (each) => String(each) === String(value);
  return h(
    "select",
    attributes,
    pairs.map(([each, label]) => h("option", { value: each, selected: isChosen(each) }, label)),
  );
}

/** A select that submits its form as soon as it changes. Its value is `query[name]`. */
export const choice = (label, name, options, query) =>
  select(options, {
    name,
    value: query[name] ?? "",
    "aria-label": label,
    onchange: (event) => event.target.form.requestSubmit(),
  });

let serial = 0;
export const uniqueId = () => `id-${++serial}`;

/** A text box that offers `values`, and takes anything else too. */
export function suggesting(values, attributes) {
  const list = h(
    "datalist",
    { id: uniqueId() },
    values.map((value) => h("option", { value })),
  );
  const input = h("input", { list: list.id, autocomplete: "off", dir: "auto", ...attributes });
  return Object.assign(h("span.suggesting", input, list), { input });
}

/** A button that opens a list of buttons and links. */
export function menu(opener, items) {
  const list = h(
    ".menu",
    { popover: true, id: uniqueId(), onclick: () => list.hidePopover() },
    items,
  );
  opener.popoverTargetElement = list;
  list.addEventListener("beforetoggle", () => {
    const { top, right, bottom } = opener.getBoundingClientRect();
    const { clientWidth, clientHeight } = document.documentElement;
    const opensUp = bottom > clientHeight * 0.6;
    list.style.inset = opensUp
      ? `auto ${clientWidth - right}px ${clientHeight - top + 4}px auto`
      : `${bottom + 4}px ${clientWidth - right}px auto auto`;
  });
  return h("span", opener, list);
}

export const moreMenu = (label, items) =>
  menu(
    h("button.quiet.square", { type: "button", "aria-label": label, title: label }, icon("more")),
    items,
  );

/** Hands `action` the files that the user picks. */
export function pickFiles(action, attributes) {
  const input = h("input", {
    type: "file",
    onchange: () => action([...input.files]),
    ...attributes,
  });
  input.click();
}

export const download = (href) => h("a", { href, download: true }).click();

export function pageHead(title, ...actions) {
  return h("header.page-head", h("h1", title), h(".row", actions));
}

export const card = (title, actions, ...body) =>
  h("section.card", h("header", h("h2", title), h(".row", actions)), body);

export const empty = (symbol, title, ...body) => h(".empty", icon(symbol), h("h2", title), body);

export const notice = (tone, ...body) =>
  h(`.notice.${tone}`, { role: tone === "bad" ? "alert" : null }, icon("alert"), h("div", body));

/** `tone` is good, bad, busy or plain. */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export const progress = (share, label) =>
  h("progress", { max: 1, value: share, "aria-label": label });

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

/** Small print with dots between its parts. Those that are empty are left out. */
export const dotted = (...parts) =>
  h(
    "small.parts",
    parts.filter(Boolean).map((part) => h("span", part)),
  );

/** `hints` are pairs of keys, with spaces between them, and what they do. */
export const keyHints = (...hints) =>
  h(
    "p.keys",
    hints.filter(Boolean).map(([keys, text]) =>
      h(
        "span",
        keys.split(" ").map((name) => [h("kbd", name), " "]),
        text,
      ),
    ),
  );

/**
 * `columns` are `[heading, cell(item), class]`, or false to be left out. A heading in brackets is
 * for screen readers only. The result's `add(items)` appends rows.
 */
export function table(columns, items) {
  const shown = columns.filter(Boolean);
  const heading = (text) => (text.startsWith?.("(") ? h("span.unseen", text.slice(1, -1)) : text);
  const row = (item) =>
    h(
      "tr",
      shown.map(([, cell, kind]) => h("td", { class: kind }, cell(item))),
    );
  const body = h("tbody", items.map(row));
  const head = h(
    "tr",
    shown.map(([text, , kind]) => h("th", { class: kind }, heading(text))),
  );
  const element = h(".scrolls", { tabindex: 0 }, h("table", h("thead", head), body));
  return Object.assign(element, { add: (more) => body.append(...more.map(row)) });
}

export const tableOr = (columns, items, text) =>
  items.length ? table(columns, items) : h("p.padded.muted", text);

/** Hands `add` the `first` page of a list, and the page from `load(cursor)` at each "Show more". */
export function pager(first, load, add) {
  const element = h(
    ".pager",
    button("Show more", async () => take(await load(cursor))),
  );
  let cursor;
  function take(page) {
    add(page);
    cursor = page.next;
    if (!cursor) fill(element);
  }
  take(first);
  return element;
}

export function pagedTable(columns, first, load) {
  const rows = table(columns, []);
  return [rows, pager(first, load, ({ items }) => rows.add(items))];
}

const HUES = { applause: 60, music: 300, speech: 245, crowd: 20, traffic: 150, laughter: 345 };

/** A class's colour, the same on every page, as the style of whatever shows it. */
export function tint(name) {
  const hash = [...name].reduce((sum, letter) => (sum * 151 + letter.codePointAt(0)) % 1087, 7);
  const isFixed = Object.hasOwn(HUES, name);
  return {
    "--hue": isFixed ? HUES[name] : hash % 360,
    "--shade": isFixed ? 0 : [-0.11, 0, 0.11][hash % 3],
    "--chroma": name === "silence" ? 0 : 0.14,
  };
}

export const classTag = (name) => h("span.tag.tinted", { style: tint(name) }, named(name));
