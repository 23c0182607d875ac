// What the search page shows before a search, and after a mistake in one.

import { withQuery } from "../../lib/api.js";
import { h, named } from "../../lib/dom.js";
import { searchLink } from "../../lib/links.js";
import { card, classTag, notice } from "../../parts/widgets.js";

const EXAMPLES = [
  ["applause", "Every round of applause, the surest first"],
  ["applause and not music", "Both at once: here, clapping with no music under it"],
  ["speech then applause within 10s", "One after the other: the end of a talk"],
  ["music for 2min", "Only what lasts that long"],
  ["(crowd or traffic) and speech > 0.8", "Brackets, and a threshold of your own"],
  ["laughter, applause", "Several searches in one list"],
  ["applause for 5s", "Between events: a concert cut into its works", { show: "between" }],
];

export function startPage(classes) {
  const example = ([q, meaning, more]) =>
    h(
      "li",
      h(
        "a.example",
        { href: withQuery("/search", { q, ...more }) },
        h("code", q),
        h("span.muted", meaning),
      ),
    );
  const chip = ({ name, description }) =>
    h("a.button.chip", { href: searchLink(name), title: description || null }, classTag(name));
  return h(
    ".halves",
    card("Sounds that Earmark knows", null, h(".row.padded", classes.map(chip))),
    card("Ways to ask", null, h("ul.list", EXAMPLES.map(example))),
  );
}

/** The server's reason, with the place in the query marked and its suggestions as links. */
export function mistake(query, { detail, position, length, suggestions = [] }) {
  if (position == null) return notice("bad", detail);
  // The server counts characters, not UTF-16 units.
  const letters = [...query.q];
  const [before, wrong, after] = [
    [0, position],
    [position, position + length],
    [position + length],
  ].map((range) => letters.slice(...range).join(""));
  const instead = (name) =>
    h(
      "a.button.chip",
      { href: withQuery("/search", { ...query, q: before + name + after }) },
      named(name),
    );
  return notice(
    "bad",
    h("span", detail),
    h("code.mistake", before, h("mark", wrong || " "), after),
    h(".row", suggestions.map(instead)),
  );
}
