// Renaming, moving and deleting. Each resolves to false if nothing was done.

import { api } from "../lib/api.js";
import { h, named } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { thenReload } from "../lib/router.js";
import { ask, confirm } from "./dialog.js";
import { button, field, suggesting } from "./widgets.js";

export function rename(path, what, name) {
  const box = field("Name", h("input", { name: "name", value: name, required: true, dir: "auto" }));
  return ask(`Rename the ${what}`, box, "Rename", (values) => api.patch(path, values));
}

export async function move(recordings) {
  const names = (await api.all("/collections")).map(({ name }) => name);
  const box = field(
    "To collection",
    suggesting(names, { name: "collection", required: true }),
    "A new name makes a new collection.",
  );
  const ids = recordings.map(({ id }) => id);
  return ask(`Move ${plural(ids.length, "recording")}`, box, "Move", ({ collection }) =>
    api.post("/recordings/move", { ids, collection }),
  );
}

/** Deletes `paths` after asking, and asks again before any label is lost. */
async function remove(paths, title, text) {
  const labelled = new Map();
  const deleteUnlabelled = async () => {
    for (; paths.length; paths.shift()) {
      await api.delete(paths[0]).catch((error) => {
        if (!error.problem?.labels) throw error;
        labelled.set(paths[0], error.problem.labels);
      });
    }
  };
  const total = paths.length;
  if (!(await confirm(title, text, "Delete", deleteUnlabelled))) return paths.length < total;
  if (!labelled.size) return true;
  const labels = plural(
    [...labelled.values()].reduce((a, b) => a + b),
    "label",
  );
  const warning = `${labels} would be lost, and the next training would go without them. What carries labels has not been deleted yet.`;
  const isForced = await confirm(
    "Delete the labels too?",
    warning,
    `Delete with ${labels}`,
    async () => {
      for (const path of labelled.keys()) {
        await api.delete(path, { force: true });
        labelled.delete(path);
      }
    },
  );
  return isForced || labelled.size < total;
}

const FOR_GOOD =
  "Uploaded audio and its scores are removed for good. Files in a folder that is indexed in place stay where they are.";

export const deleteRecordings = (recordings) =>
  remove(
    recordings.map(({ id }) => `/recordings/${id}`),
    [
      "Delete ",
      recordings.length === 1 ? named(recordings[0].name) : plural(recordings.length, "recording"),
      "?",
    ],
    FOR_GOOD,
  );

/** The buttons for one recording. `onDeleted` follows its deletion. */
export const recordingActions = (recording, onDeleted) => [
  button(
    "Rename",
    thenReload(() => rename(`/recordings/${recording.id}`, "recording", recording.name)),
  ),
  button(
    "Move",
    thenReload(() => move([recording])),
  ),
  button("Delete", async () => (await deleteRecordings([recording])) && onDeleted()),
];

export const deleteCollection = ({ id, name }) =>
  remove([`/collections/${id}`], ["Delete ", named(name), " and all its recordings?"], FOR_GOOD);

export const deleteFolder = ({ id, path }) =>
  remove(
    [`/folders/${id}`],
    ["Remove ", named(path), "?"],
    "Its recordings leave the library. The files stay where they are.",
  );
