// The search box, which completes the name of a class wherever the caret is.

import { fill, h } from "../../lib/dom.js";
import { quoted } from "../../lib/links.js";
import { icon } from "../../parts/icons.js";
import { classTag, uniqueId } from "../../parts/widgets.js";

const MOST_OFFERED = 8;
const OPERATORS = ["and", "or", "not", "then", "within", "for"];
const LAST_WORD = /[^\s(),"<>=]*$/;
const fold = (name) => name.toLowerCase().replaceAll("_", " ");

function matches(classes, typed) {
  const rank = ({ name, aliases }) => {
    if (fold(name).startsWith(typed)) return 0;
    return [name, ...aliases].some((each) => ` ${fold(each)}`.includes(` ${typed}`)) ? 1 : 2;
  };
  const found = classes.filter((each) => rank(each) < 2).sort((a, b) => rank(a) - rank(b));
  return found.slice(0, MOST_OFFERED);
}

export function queryBox(value, classes) {
  const list = h("ul.offers", {
    role: "listbox",
    id: uniqueId(),
    "aria-label": "Classes",
    hidden: true,
  });
  const input = h("input", {
    name: "q",
    value,
    role: "combobox",
    "aria-label": "Sounds to find",
    "aria-controls": list.id,
    "aria-autocomplete": "list",
    "aria-expanded": false,
    placeholder: "Find a sound, such as applause",
    autocomplete: "off",
    autocapitalize: "none",
    spellcheck: "false",
    enterkeyhint: "search",
    oninput: offer,
    onkeydown,
    onblur: () => show([]),
  });
  let offered = [];
  let active = -1;
  let wordStart = 0;

  function offer() {
    const before = input.value.slice(0, input.selectionStart);
    const isInQuotes = before.split('"').length % 2 === 0;
    wordStart = isInQuotes ? before.lastIndexOf('"') : before.search(LAST_WORD);
    const typed = before.slice(wordStart + Number(isInQuotes));
    show(typed && !OPERATORS.includes(fold(typed)) ? matches(classes, fold(typed)) : []);
  }

  function show(found, chosen = -1) {
    [offered, active] = [found, chosen];
    const option = ({ name, description }, index) =>
      h(
        "li",
        {
          role: "option",
          id: `${list.id}-${index}`,
          "aria-selected": index === active,
          onmousedown: (event) => (event.preventDefault(), accept(name)),
        },
        classTag(name),
        h("small.cut", description),
      );
    fill(list, offered.map(option));
    list.hidden = !offered.length;
    input.ariaExpanded = String(!list.hidden);
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function accept(name) {
    input.setRangeText(`${quoted(name)} `, wordStart, input.selectionStart, "end");
    show([]);
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!offered.length) return;
    if (step)
      show(
        offered,
        ((step < 0 ? Math.max(active, 0) : active) + step + offered.length) % offered.length,
      );
    else if (event.key === "Escape") show([]);
    else if (event.key === "Enter" && active >= 0) accept(offered[active].name);
    else return;
    event.preventDefault();
  }

  return Object.assign(h(".querybox.grow", icon("search"), input, list), { input });
}
