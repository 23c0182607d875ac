// Folders on the server that are indexed in place: Earmark reads them, and never copies or changes them.

import { api, poll } from "../../lib/api.js";
import { fill, h, named, refill } from "../../lib/dom.js";
import { count, dateTime, plural } from "../../lib/format.js";
import { ask, confirm, tell } from "../../parts/dialog.js";
import { deleteFolder } from "../../parts/housekeeping.js";
import { icon } from "../../parts/icons.js";
import {
  badge,
  button,
  card,
  checkbox,
  field,
  moreMenu,
  select,
  suggesting,
  table,
} from "../../parts/widgets.js";

const INTERVALS = [
  [5, "Every 5 minutes"],
  [60, "Every hour"],
  [1440, "Every day"],
  ["", "Only on request"],
];

function intervalField(minutes) {
  const value = minutes ?? "";
  const options = INTERVALS.some(([each]) => each === value)
    ? INTERVALS
    : [[value, `Every ${value} minutes`], ...INTERVALS];
  return field("Look for changes", select(options, { name: "every_minutes", value }));
}

const minutesOf = (values) => Number(values.every_minutes) || null;

/** A box for the path, with the folders under it to choose from. */
function browser(roots) {
  const input = h("input", { name: "path", required: true, dir: "auto", autocomplete: "off" });
  const list = h(".browser");
  const trail = [];
  const lastPart = (path) => path.split("/").filter(Boolean).at(-1);
  async function show() {
    const path = trail.at(-1);
    const children = path ? await api.all("/roots", { path }) : roots;
    const enter = (child) =>
      button(
        named(path ? lastPart(child.path) : child.path),
        () => (trail.push(child.path), show()),
        { kind: "quiet", symbol: "folder" },
      );
    input.value = path ?? "";
    fill(
      list,
      path && button([icon("undo"), "Up"], () => (trail.pop(), show()), { kind: "quiet" }),
      children.map(enter),
    );
    if (list.isConnected) list.firstElementChild.focus();
  }
  show();
  return [field("Folder", input), list];
}

async function add(collections) {
  const roots = await api.all("/roots");
  if (!roots.length) {
    const how = [
      "Earmark reads only the folders that it was started with. Name them with ",
      h("code", "earmark up --root FOLDER"),
      ", or in ",
      h("code", "EARMARK_ROOTS"),
      ".",
    ];
    return tell("No folder is open to Earmark yet", h("p", how));
  }
  const fields = [
    browser(roots),
    field(
      "Collection",
      suggesting(collections, { name: "collection", placeholder: "The folder's name" }),
    ),
    intervalField(60),
    checkbox("Folder names are labels", { name: "folder_labels" }),
  ];
  const submit = (values) =>
    api.post("/folders", {
      path: values.path,
      collection: values.collection.trim() || undefined,
      every_minutes: minutesOf(values),
      folder_labels: Boolean(values.folder_labels),
    });
  return ask("Index a folder in place", fields, "Index", submit);
}

function folderTable(folders, refresh) {
  const state = ({ scanning, error, scanned_at }) => {
    if (scanning) return badge("scanning", "busy");
    return error ? h("span.problem", error) : dateTime(scanned_at);
  };
  const actions = (folder) => {
    const path = `/folders/${folder.id}`;
    const gone = `${plural(folder.missing, "file")} can no longer be found. Their recordings will leave the library.`;
    const change = (values) => api.patch(path, { every_minutes: minutesOf(values) });
    return [
      button("Scan now", () => api.post(`${path}/scan`, {}).then(refresh), { kind: "quiet" }),
      moreMenu(`More for ${folder.path}`, [
        button("How often", () =>
          ask("How often", intervalField(folder.every_minutes), "Save", change).then(refresh),
        ),
        folder.missing > 0 &&
          button("Forget missing files", () =>
            confirm("Forget missing files?", gone, "Forget", () =>
              api.post(`${path}/scan`, { forget_missing: true }),
            ).then(refresh),
          ),
        button("Remove", () => deleteFolder(folder).then(refresh)),
      ]),
    ];
  };
  const columns = [
    ["Folder", ({ path }) => named(path), "wraps"],
    ["Collection", ({ collection }) => named(collection), "wraps"],
    [
      "Files",
      ({ files, missing }) => [
        missing > 0 && [badge(`${count(missing)} missing`, "bad"), " "],
        count(files),
      ],
      "number",
    ],
    ["Last scan", state],
    ["(Actions)", actions, "tight"],
  ];
  return table(columns, folders);
}

/** `onScan` is called when a scan may have started an upload. */
export async function folders(collections, onScan, signal) {
  const body = h("div");
  const none = h(
    "p.padded.muted",
    "Audio that is already on the server or in S3 can be indexed where it lies, with no copy made.",
  );
  const refresh = await poll(async () => {
    const items = await api.all("/folders", null, signal);
    if (body.isConnected) onScan();
    refill(body, items, () => (items.length ? folderTable(items, () => refresh()) : none));
    return items.some(({ scanning }) => scanning) ? 1000 : 15000;
  }, signal);
  return card(
    "Folders indexed in place",
    button("Add a folder", () => add(collections).then(refresh), { symbol: "plus" }),
    body,
  );
}
