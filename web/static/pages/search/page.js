// Search: by a query or by an example. The address holds all of it.

import { api, withQuery } from "../../lib/api.js";
import { h, named, shortcuts } from "../../lib/dom.js";
import { collectionNamed, plural } from "../../lib/format.js";
import { navigate } from "../../lib/router.js";
import { exportMenu } from "../../parts/exports.js";
import { firstStep } from "../../parts/firststep.js";
import { clipButton, teachingBar } from "../../parts/teaching.js";
import { button, card, choice, empty, pager } from "../../parts/widgets.js";
import { filterFields, filtersInUse, hitFilters } from "./filters.js";
import { hitKeys, hitRow } from "./hits.js";
import { queryBox } from "./querybox.js";
import { exampleCard, similarFilters } from "./similar.js";
import { mistake, startPage } from "./start.js";

const PAGE_SIZE = 50;
const EXAMPLE = ["like", "start", "end", "example_id", "clip"];
const SHOWN = [
  ["", "Events"],
  ["segments", "5 s segments"],
  ["between", "Between events"],
];
const ORDERS = [
  ["", "Best first"],
  ["time", "In order of time"],
];

const ORDERS_BETWEEN = [
  ["", "In order of time"],
  ["score", "Best first"],
];

function searchForm(query, box, collections, byExample) {
  const onsubmit = (event) => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(form));
    values.q = values.q.trim();
    const kept = ["teach", "recording_id", ...(values.q ? [] : EXAMPLE)].map((name) => [
      name,
      query[name],
    ]);
    navigate(withQuery("/search", { ...Object.fromEntries(kept), ...values }));
  };
  const inUse = filtersInUse(query);
  const panel = h(".card.padded", { hidden: !inUse }, filterFields(query, { forHits: !byExample }));
  const toggle = ({ currentTarget }) =>
    (currentTarget.ariaExpanded = String(!panel.toggleAttribute("hidden")));
  const places = [
    ["", "All collections"],
    ...new Set([...collections.map(({ name }) => name), query.collection].filter(Boolean)),
  ];
  const everywhere = withQuery("/search", { ...query, recording_id: null });
  const form = h(
    "form.stack.search-form",
    { role: "search", onsubmit },
    h(".row", box, h("button.primary", "Search")),
    h(
      ".row",
      choice("Collection", "collection", places, query),
      !byExample && [
        choice("What to list", "show", SHOWN, query),
        choice("Order", "sort", query.show === "between" ? ORDERS_BETWEEN : ORDERS, query),
      ],
      button(inUse ? `Filters (${inUse})` : "Filters", toggle, {
        symbol: "filter",
        "aria-expanded": inUse > 0,
      }),
      query.recording_id &&
        h(
          "a.button.chip",
          { href: everywhere, title: "Search all recordings" },
          "In one recording ×",
        ),
      h("span.grow"),
      clipButton(query.teach),
    ),
    panel,
  );
  return form;
}

function results(first, { path, filters, query, classes, signal }) {
  if (!first.items.length) {
    const advice =
      "Try a lower score or fewer filters. Recordings that are still being indexed are not searched yet.";
    return h(".card", empty("search", "Nothing found", h("p", advice)));
  }
  const options = {
    classOf: (hit) =>
      query.teach ??
      (first.classes?.includes(hit.class) && query.show !== "between" ? hit.class : null),
    names: first.classes ?? classes.map(({ name }) => name),
    carried: { teach: query.teach },
  };
  const [list, title] = [h("ol.list"), h("span")];
  const add = ({ items, next }) => {
    list.append(...items.map((hit) => hitRow(hit, options)));
    const shown = plural(list.children.length, "hit");
    title.replaceChildren(next ? `First ${shown}` : shown);
    if (first.query) title.append(h("span.muted", " for ", named(first.query)));
  };
  const more = (cursor) => api.get(path, { ...filters, limit: PAGE_SIZE, cursor }, signal);
  const actions = [hitKeys(list, signal), path !== "/similar" && exportMenu(path, filters)];
  return card(title, actions, list, pager(first, more, add));
}

export default async function ({ query, signal }) {
  const byExample = !query.q && Boolean(query.like || query.example_id);
  const path = byExample ? "/similar" : query.show === "segments" ? "/segments" : "/events";
  const filters = byExample ? similarFilters(query) : hitFilters(query);
  const search = () =>
    api.get(path, { ...filters, limit: PAGE_SIZE }, signal).catch((error) => {
      if (!error.status) throw error;
      return { problem: error.problem };
    });
  const [classes, collections, first, example] = await Promise.all([
    api.all("/classes", null, signal),
    api.all("/collections", null, signal),
    (query.q || byExample) && search(),
    byExample && exampleCard(query, signal),
  ]);
  const chosen = collectionNamed(collections, query.collection);
  if (chosen) query.collection = chosen.name;
  const box = queryBox(query.q, classes);
  box.input.toggleAttribute("data-focus", !first || Boolean(first.problem));
  shortcuts({ "/": () => box.input.select() }, signal);

  const body = () => {
    if (!collections.length) return firstStep();
    if (!first) return startPage(classes);
    if (first.problem) return mistake(query, first.problem);
    return results(first, { path, filters, query, classes, signal });
  };
  return [
    h("h1.unseen", query.q ? `Search: ${query.q}` : "Search"),
    searchForm(query, box, collections, byExample),
    query.teach && teachingBar(query.teach, "yes and no on these hits label that class."),
    example,
    body(),
  ];
}
