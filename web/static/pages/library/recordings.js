// The table of recordings, in which several can be ticked and then moved or deleted.

import { api } from "../../lib/api.js";
import { fill, h, named } from "../../lib/dom.js";
import { clock, count, dateTime, duration, percent } from "../../lib/format.js";
import { quoted, recordingLink } from "../../lib/links.js";
import { reload, thenReload } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { deleteRecordings, move, recordingActions } from "../../parts/housekeeping.js";
import { button, dotted, empty, moreMenu, pagedTable } from "../../parts/widgets.js";
import { strips } from "./strip.js";

const PAGE_SIZE = 50;

/** A page of recordings; with a class, those that hold most of it come first. */
async function fetchPage(query, cursor, signal) {
  const { collection, name, folder } = query;
  const common = { collection, name, folder, cursor, limit: PAGE_SIZE };
  if (!query.class)
    return api.get("/recordings", { ...common, order: query.order ?? "name" }, signal);
  const page = await api.get("/rankings", { ...common, q: quoted(query.class) }, signal);
  return {
    ...page,
    items: page.items.map((each) => ({ ...each, id: each.recording_id, name: each.recording })),
  };
}

function ticks() {
  const boxes = new Map();
  const bar = h(".row.toolbar.ticked", { hidden: true });
  const update = () => {
    const chosen = [...boxes].filter(([box]) => box.checked).map(([, recording]) => recording);
    const tickAll = (checked) => () => (
      boxes.forEach((_, box) => (box.checked = checked)),
      update()
    );
    bar.hidden = !chosen.length;
    fill(
      bar,
      h("strong", `${count(chosen.length)} selected`),
      button("Select all shown", tickAll(true), { kind: "quiet" }),
      button("Select none", tickAll(false), { kind: "quiet" }),
      h("span.grow"),
      button(
        "Move",
        thenReload(() => move(chosen)),
      ),
      button(
        "Delete",
        thenReload(() => deleteRecordings(chosen)),
      ),
    );
  };
  const tick = (recording) => {
    const box = h("input", {
      type: "checkbox",
      "aria-label": `Select ${recording.name}`,
      onchange: update,
    });
    boxes.set(box, recording);
    return box;
  };
  return { bar, tick };
}

const actions = (recording) =>
  moreMenu(`More for ${recording.name}`, recordingActions(recording, reload));

export async function recordingTable(query, signal) {
  const first = await fetchPage(query, null, signal);
  if (!first.items.length)
    return empty("search", "No recordings here", h("p", "Try another name, class or collection."));
  const { bar, tick } = ticks();
  const strip = strips(signal);
  const title = ({ id, name, collection, recorded_at }) => [
    h("a", { href: recordingLink(id) }, named(name)),
    dotted(!query.collection && named(collection), recorded_at && dateTime(recorded_at)),
  ];
  const columns = [
    can("editor") && ["(Select)", tick, "tight"],
    ["Recording", title, "wraps"],
    ["Holds", ({ id }) => strip(id), "strips"],
    query.class && [
      "Heard for",
      ({ seconds, share }) => [duration(seconds), h("small.cut", percent(share))],
      "number",
    ],
    ["Length", (recording) => clock(recording.duration), "number"],
    can("editor") && ["(Actions)", actions, "tight"],
  ];
  return [pagedTable(columns, first, (cursor) => fetchPage(query, cursor, signal)), bar];
}
