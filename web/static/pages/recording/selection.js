// What can be done with the selected stretch: hear it, label it, download it, find its like.

import { apiUrl } from "../../lib/api.js";
import { h, named, shortcuts } from "../../lib/dom.js";
import { clock, parseClock, rounded } from "../../lib/format.js";
import { similarLink } from "../../lib/links.js";
import { navigate } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { addLabel, undoChange } from "../../parts/labelling.js";
import { errand } from "../../parts/teaching.js";
import { toast } from "../../parts/toast.js";
import { button, download, iconButton, suggesting } from "../../parts/widgets.js";

const DEFAULT_S = 5;

export function selectionBar({ id, view, classes, playFrom, refresh, signal }) {
  const timeBox = (label, edge) =>
    h("input.clock", {
      "aria-label": label,
      placeholder: label,
      inputmode: "decimal",
      onchange: ({ target }) => typed(target, edge),
    });
  const [from, to] = [timeBox("Start", "start"), timeBox("End", "end")];
  const name = suggesting(
    classes.map((each) => each.name),
    { "aria-label": "Class", placeholder: "Class", value: errand.name, required: true },
  );
  const needSelection = [];
  const action = (element) => (needSelection.push(element), element);

  /** Moves one edge; the other follows only if it has to. */
  function setEdge(edge, time) {
    const { start, end } = view.selection ?? {};
    if (edge === "start") view.select({ start: time, end: end > time ? end : time + DEFAULT_S });
    else view.select({ start: start < time ? start : time - DEFAULT_S, end: time });
  }

  function typed(input, edge) {
    const time = parseClock(input.value);
    const isGood = time <= view.duration + 0.005;
    input.setCustomValidity(isGood ? "" : `Type a time from 0:00 to ${clock(view.duration, 2)}.`);
    if (!input.reportValidity()) return;
    setEdge(edge, time);
    if (!view.holds(time)) view.centre(time);
  }

  async function label(present) {
    if (!view.selection || ![from, to, name.input].every((input) => input.reportValidity())) return;
    const { start, end } = view.selection;
    const made = await addLabel(
      { recording_id: id, start: rounded(start), end: rounded(end) },
      name.input.value,
      present,
    );
    toast([named(made.class), ` is labelled ${present ? "present" : "absent"}.`], {
      undo: () => undoChange(made).then(refresh),
    });
    await refresh();
  }

  const hear = () => view.selection && playFrom(view.selection.start, view.selection.end);
  const findLike = () =>
    view.selection &&
    navigate(similarLink(id, view.selection.start, view.selection.end, { teach: errand.name }));
  const save = () => {
    const { start, end } = view.selection;
    download(apiUrl(`/recordings/${id}/clip`, { start: rounded(start), end: rounded(end) }));
  };
  // These buttons do not wait for their actions, as they would ignore the next press meanwhile.
  const labelling = h(
    "form.row",
    { onsubmit: (event) => (event.preventDefault(), label(true)) },
    name,
    action(button("Present", () => void label(true), { symbol: "yes" })),
    action(button("Absent", () => void label(false), { symbol: "no" })),
  );
  const element = h(
    ".row.toolbar.selection",
    { role: "group", "aria-label": "Selection" },
    h("span.muted", "Selection"),
    h(".group", from, "–", to),
    action(iconButton("play", "Play the selection", () => void hear())),
    action(iconButton("download", "Download the selection", save)),
    action(button("Sounds like this", findLike, { kind: "quiet", symbol: "similar" })),
    h("span.grow"),
    can("editor") && labelling,
  );

  view.on("selection", () => {
    const { selection } = view;
    for (const each of needSelection) each.disabled = !selection;
    for (const [input, time] of [
      [from, selection?.start],
      [to, selection?.end],
    ]) {
      input.value = selection ? clock(time, 2) : "";
      input.setCustomValidity("");
    }
    if (selection?.class && !errand.name) name.input.value = selection.class;
  });
  const keys = {
    i: () => setEdge("start", view.cursor),
    o: () => setEdge("end", view.cursor),
    r: hear,
    s: findLike,
  };
  const editorKeys = { c: () => name.input.select(), y: () => label(true), n: () => label(false) };
  shortcuts({ ...keys, Escape: () => view.select(null), ...(can("editor") && editorKeys) }, signal);
  return element;
}
