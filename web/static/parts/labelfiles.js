// Importing and exporting label files.

import { api, apiUrl } from "../lib/api.js";
import { h, named } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { reload } from "../lib/router.js";
import { ask, tell } from "./dialog.js";
import { undoChange } from "./labelling.js";
import { toast } from "./toast.js";
import { checkbox, field, menu, table } from "./widgets.js";

const FORMATS = { csv: "CSV", audacity: "Audacity", raven: "Raven", dcase: "DCASE" };

function report(result) {
  const { imported, duplicates, rejected, rejected_count } = result;
  const summary = `${plural(imported, "label")} imported${duplicates ? `, ${duplicates} there already` : ""}.`;
  if (!rejected_count)
    return toast(summary, { undo: imported ? () => undoChange(result).then(reload) : null });
  tell(
    "Some rows were left out",
    h("p", `${summary} ${plural(rejected_count, "row")} could not be placed:`),
    table(
      [
        ["Line", ({ line }) => line, "tight"],
        ["Reason", ({ reason }) => named(reason), "wraps"],
      ],
      rejected,
    ),
  );
}

/** `scope` is a `recording_id` or a `collection`, or empty for the whole library. */
export async function importLabels(scope) {
  const fields = [
    field(
      "Label file",
      h("input", { type: "file", name: "file", required: true }),
      "Audacity, Raven, DCASE, or a CSV or Excel sheet with file, start, end and class.",
    ),
    field("Class for rows that name none", h("input", { name: "class", dir: "auto" })),
    field(
      "Column that holds the class",
      h("input", { name: "column", placeholder: "Found by its heading" }),
    ),
    checkbox("These are all: elsewhere in these recordings the classes are absent", {
      name: "complete",
      value: "true",
    }),
  ];
  const result = await ask("Import labels", fields, "Import", ({ file, ...options }) =>
    api.post("/labels/import", file, { ...scope, ...options, name: file.name }),
  );
  if (!result) return;
  reload();
  report(result);
}

export function exportLabels(scope) {
  const link = ([format, name]) =>
    h("a", { href: apiUrl("/labels", { ...scope, format }), download: true }, name);
  return menu(h("button", { type: "button" }, "Export labels"), Object.entries(FORMATS).map(link));
}
