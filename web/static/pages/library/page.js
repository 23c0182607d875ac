// The library: collections, their recordings, and what is heard in them.

import { api, apiUrl, withQuery } from "../../lib/api.js";
import { h, named } from "../../lib/dom.js";
import { collectionNamed, count, duration, plural } from "../../lib/format.js";
import { searchLink } from "../../lib/links.js";
import { navigate } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { firstStep } from "../../parts/firststep.js";
import { deleteCollection, rename } from "../../parts/housekeeping.js";
import { icon } from "../../parts/icons.js";
import { importLabels } from "../../parts/labelfiles.js";
import { errand, teachingBar } from "../../parts/teaching.js";
import { button, card, choice, moreMenu, pageHead } from "../../parts/widgets.js";
import { recordingTable } from "./recordings.js";
import { classTotals, groupTable, totalsQuery } from "./totals.js";

const ORDERS = [
  ["name", "By name"],
  ["newest", "Newest first"],
  ["oldest", "Oldest first"],
  ["longest", "Longest first"],
];
const GROUPINGS = [
  ["", "Recordings"],
  ...["collection", "folder", "recording", "day", "hour"].map((by) => [by, `Totals by ${by}`]),
];

const link = (query) => withQuery("/library", query);

function collectionList(collections, query) {
  const row = (name, label, recordings) => {
    const attributes = {
      href: link({ collection: name, by: query.by }),
      "aria-current": name === query.collection ? "true" : null,
    };
    return h("li", h("a", attributes, h("span.cut", label), h("small", count(recordings))));
  };
  const all = collections.reduce((sum, { recordings }) => sum + recordings, 0);
  const rows = collections.map(({ name, recordings }) => row(name, named(name), recordings));
  return card("Collections", null, h("ul.links", row(undefined, "All collections", all), rows));
}

function collectionActions(collection) {
  const { id, name } = collection;
  const renameAndFollow = async () => {
    const renamed = await rename(`/collections/${id}`, "collection", name);
    if (renamed) navigate(link({ collection: renamed.name }), { replace: true });
  };
  return moreMenu("More for this collection", [
    button("Rename", renameAndFollow),
    button("Import labels", () => importLabels({ collection: name })),
    button(
      "Delete",
      async () => (await deleteCollection(collection)) && navigate("/library", { replace: true }),
    ),
  ]);
}

function tools(query) {
  const onsubmit = (event) => {
    event.preventDefault();
    navigate(link({ ...query, ...Object.fromEntries(new FormData(form)) }));
  };
  const chip = (name, label) =>
    query[name] &&
    h(
      "a.button.chip",
      { href: link({ ...query, [name]: null }), title: "Remove this filter" },
      label,
      named(query[name]),
      "×",
    );
  const form = h(
    "form.row.toolbar",
    { onsubmit },
    h("input", {
      type: "search",
      name: "name",
      value: query.name,
      placeholder: "Filter by name",
      "aria-label": "Filter by name",
      dir: "auto",
    }),
    chip("folder", "In"),
    !query.by && chip("class", "Most"),
    query.class &&
      !query.by &&
      h("a", { href: searchLink(query.class, { collection: query.collection }) }, "Hear the hits"),
    h("span.grow"),
    !query.class && !query.by && choice("Order", "order", ORDERS, query),
    choice("What to list", "by", GROUPINGS, query),
    query.by &&
      h(
        "a.button",
        { href: apiUrl("/totals", { ...totalsQuery(query), format: "csv" }), download: true },
        icon("download"),
        "CSV",
      ),
  );
  return form;
}

export default async function ({ query, signal }) {
  const collections = await api.all("/collections", null, signal);
  if (!collections.length) return [pageHead("Library"), firstStep()];
  const chosen = collectionNamed(collections, query.collection);
  if (chosen) query.collection = chosen.name;
  const { collection, name, folder } = query;
  const overall = api
    .get("/totals", { collection, name, folder }, signal)
    .then(({ items }) => items[0]);
  const [total, rows] = await Promise.all([
    overall,
    query.by ? groupTable(query, overall, signal) : recordingTable(query, signal),
  ]);
  const head = pageHead(
    collection ? named(collection) : "Library",
    total &&
      h("span.muted", `${plural(total.recordings, "recording")} · ${duration(total.duration)}`),
    can("editor") &&
      h("a.button", { href: withQuery("/upload", { collection }) }, "Add recordings"),
    can("editor") && chosen && collectionActions(chosen),
  );
  return [
    head,
    errand.name && teachingBar(errand.name, "open a recording in which it is heard."),
    h(
      ".shelves",
      h(".stack", collectionList(collections, query), classTotals(total, query)),
      h(".card", tools(query), rows),
    ),
  ];
}
