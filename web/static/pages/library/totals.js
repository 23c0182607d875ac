// How much of each class there is: in all, and by folder or day.

import { api, withQuery } from "../../lib/api.js";
import { h, named } from "../../lib/dom.js";
import { count, duration } from "../../lib/format.js";
import { card, classTag, pager, progress, table, tint } from "../../parts/widgets.js";

const PAGE_SIZE = 50;
const CLASSES_A_ROW = 4;

const mostHeard = (classes) =>
  Object.entries(classes).sort(([, a], [, b]) => b.seconds - a.seconds);

/** Each class links to the recordings that hold most of it. */
export function classTotals(total, query) {
  const classes = mostHeard(total?.classes ?? {});
  const row = ([name, { seconds }]) => {
    const href = withQuery("/library", {
      ...query,
      by: null,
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

export async function groupTable(query, signal) {
  const { by, collection, name } = query;
  const title = ({ group }) => {
    if (!group) return by === "day" ? "No date" : "Top level";
    return by === "day"
      ? group
      : h("a", { href: withQuery("/library", { collection, folder: group }) }, named(group));
  };
  const heard = ({ classes }) =>
    h(
      ".legend",
      mostHeard(classes)
        .slice(0, CLASSES_A_ROW)
        .map(([each, { seconds }]) =>
          h("span", classTag(each), " ", h("small", duration(seconds))),
        ),
    );
  const rows = table(
    [
      [by === "day" ? "Day recorded" : "Folder", title, "wraps"],
      ["Most heard", heard],
      ["Recordings", ({ recordings }) => count(recordings), "number"],
      ["Length", (group) => duration(group.duration), "number"],
    ],
    [],
  );
  const more = async (cursor) => {
    const page = await api.get(
      "/totals",
      { by, collection, name, cursor, limit: PAGE_SIZE },
      signal,
    );
    rows.add(page.items);
    return page.next;
  };
  return [rows, pager(await more(null), more)];
}
