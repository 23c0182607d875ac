// Making a label, from any page.

import { api } from "../lib/api.js";
import { clock } from "../lib/format.js";
import { ask } from "./dialog.js";
import { field, suggesting } from "./widgets.js";

export const addLabel = ({ recording_id, start, end }, name, present) =>
  api.post("/labels", { recording_id, class: name, start, end, present });

export const undoChange = ({ change_id }) => api.post("/labels/undo", { change_id });

let lastAnswer;

/** Asks which of `names`, or which new class, the label is about. Resolves to it, or to false. */
export async function askAndLabel(hit, names, present) {
  const box = suggesting(names, {
    name: "name",
    required: true,
    value: lastAnswer?.names === names ? lastAnswer.name : "",
  });
  const label = await ask(
    `What is ${present ? "heard" : "not heard"} from ${clock(hit.start, 1)} to ${clock(hit.end, 1)}?`,
    field("Class", box, "A new name makes a new class."),
    "Label",
    ({ name }) => addLabel(hit, name, present),
  );
  if (label) lastAnswer = { names, name: label.class };
  return label;
}
