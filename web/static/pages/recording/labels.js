// The recording's labels as a table, in which they can be changed and removed.

import { api } from "../../lib/api.js";
import { fill, h, named } from "../../lib/dom.js";
import { clock, dateTime, parseClock } from "../../lib/format.js";
import { can } from "../../lib/session.js";
import { ask } from "../../parts/dialog.js";
import { exportLabels, importLabels } from "../../parts/labelfiles.js";
import { undoChange } from "../../parts/labelling.js";
import { toast } from "../../parts/toast.js";
import {
  badge,
  button,
  card,
  classTag,
  field,
  moreMenu,
  pagedTable,
  select,
  suggesting,
} from "../../parts/widgets.js";

const ROWS = 100;
const TIME = {
  required: true,
  pattern: "\\s*(\\d+:){0,2}\\d+([.,]\\d+)?\\s*",
  title: "Seconds, or h:mm:ss",
};

function edit(label, names) {
  const fields = [
    field("Class", suggesting(names, { name: "name", value: label.class, required: true })),
    h(
      ".fields",
      field("Start", h("input", { name: "start", value: clock(label.start, 3), ...TIME })),
      field("End", h("input", { name: "end", value: clock(label.end, 3), ...TIME })),
      field(
        "It is",
        select(["present", "absent"], { name: "is", value: label.present ? "present" : "absent" }),
      ),
    ),
  ];
  return ask("Change the label", fields, "Save", ({ name, start, end, is }) =>
    api.patch(`/labels/${label.id}`, {
      class: name,
      start: parseClock(start),
      end: parseClock(end),
      present: is === "present",
    }),
  );
}

function markComplete(id, names) {
  const hint = "Wherever it has no label in this recording, it then counts as absent.";
  const fields = field("Class", suggesting(names, { name: "name", required: true }), hint);
  return ask("Mark as fully labelled", fields, "Mark", ({ name }) =>
    api.post("/labels/complete", { recording_id: id, class: name }),
  );
}

/** The result's `show(labels)` fills it. `reveal(label)` brings one into view. */
export function labelsCard({ id, classes, reveal, refresh }) {
  const names = classes.map(({ name }) => name);
  const body = h("div");

  /** Each change replaces the offer to undo the one before. Without an id, the latest is undone. */
  async function changed(change, message = "The label is saved.") {
    if (!change) return;
    toast(message, { undo: () => undoChange(change).then(refresh) });
    await refresh();
  }
  const remove = (label) =>
    api.delete(`/labels/${label.id}`).then(() => changed({}, "The label is removed."));

  const when = (label) =>
    label.rest
      ? "Everywhere else"
      : button(`${clock(label.start, 1)} – ${clock(label.end, 1)}`, () => reveal(label), {
          kind: "link",
        });
  const actions = (label) =>
    moreMenu("Change or remove this label", [
      !label.rest && button("Change", () => edit(label, names).then(changed)),
      button("Remove", () => remove(label)),
    ]);
  const columns = [
    ["Time", when],
    ["Class", (label) => classTag(label.class)],
    ["Is", ({ present }) => (present ? badge("present", "good") : badge("absent", "bad"))],
    ["By", ({ author }) => named(author)],
    ["When", ({ created_at }) => dateTime(created_at), "tight"],
    can("editor") && ["(Actions)", actions, "tight"],
  ];

  function show(labels) {
    const hint = can("editor") ? " Drag across the picture, name the sound and press Present." : "";
    if (!labels.length) return fill(body, h("p.padded.muted", `No labels yet.${hint}`));
    const sorted = labels.toSorted((a, b) => a.start - b.start);
    const page = (first) => ({
      items: sorted.slice(first, first + ROWS),
      next: first + ROWS < sorted.length && first + ROWS,
    });
    fill(body, pagedTable(columns, page(0), page));
  }

  const buttons = [
    can("editor") &&
      button("Mark as fully labelled", () => markComplete(id, names).then(changed), {
        kind: "quiet",
      }),
    can("editor") && button("Import labels", () => importLabels({ recording_id: id })),
    exportLabels({ recording_id: id }),
  ];
  return Object.assign(card("Labels", buttons, body), { show });
}
