// How much of each class there is: in all, and by group.

import { api, withQuery } from "../../lib/api.js";
import { h, named } from "../../lib/dom.js";
import { clock, duration, percent } from "../../lib/format.js";
import { card, classTag, pagedTable, progress, tint } from "../../parts/widgets.js";

const PAGE_SIZE = 50;
const CLASS_COLUMNS = 4;
const HEADINGS = {
  collection: "Collection",
  folder: "Folder",
  recording: "Recording",
  day: "Day recorded",
  hour: "Hour recorded",
};

const mostHeard = (classes) =>
  Object.entries(classes).sort(([, a], [, b]) => b.seconds - a.seconds);

/** Choosing a class ranks the recordings by it, or gives it the first column of the totals. */
export function classTotals(total, query) {
  const classes = mostHeard(total?.classes ?? {});
  const row = ([name, { seconds }]) => {
    const href = withQuery("/library", {
      ...query,
      class: name === query.class ? null : name,
    });
    return h(
      "li",
      h(
        "a.total.tinted",
        { href, style: tint(name), "aria-current": name === query.class ? "true" : null },
        classTag(name),
        h("small", duration(seconds)),
        h("span", { "aria-hidden": true }, progress(seconds / classes[0][1].seconds)),
      ),
    );
  };
  return card(
    "Sounds",
    null,
    classes.length
      ? h("ul.links", classes.map(row))
      : h("p.padded.muted", "No known sound is heard here."),
  );
}

export const totalsQuery = ({ by, collection, name, folder }) => ({ by, collection, name, folder });

/** A column for each of the classes that are heard most in `overall`, the promise of a total. */
export async function groupTable(query, overall, signal) {
  const { by, collection } = query;
  const load = (cursor) =>
    api.get("/totals", { ...totalsQuery(query), cursor, limit: PAGE_SIZE }, signal);
  const [first, total] = await Promise.all([load(), overall]);
  const title = ({ group }) => {
    if (!group) return by === "folder" ? "Top level" : "No date";
    if (by === "folder" || by === "collection")
      return h("a", { href: withQuery("/library", { collection, [by]: group }) }, named(group));
    return by === "hour" ? group.replace("T", " ") : named(group);
  };
  const heard = (name) => (group) => {
    const seconds = group.classes[name]?.seconds;
    return seconds ? [clock(seconds), h("small.cut", percent(seconds / group.duration, 1))] : "–";
  };
  const names = new Set(
    [query.class, ...mostHeard(total?.classes ?? {}).map(([name]) => name)].filter(Boolean),
  );
  const columns = [
    [HEADINGS[by], title, "wraps"],
    ...[...names]
      .slice(0, CLASS_COLUMNS)
      .map((name) => [classTag(name), heard(name), "number name"]),
    ["Length", (group) => clock(group.duration), "number"],
  ];
  return pagedTable(columns, first, load);
}
