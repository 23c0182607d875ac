// The list of hits: each can be heard, confirmed, rejected or used as an example.

import { fill, h, named, shortcuts } from "../../lib/dom.js";
import { clock, dateTime, duration } from "../../lib/format.js";
import { recordingLink, similarLink } from "../../lib/links.js";
import { can } from "../../lib/session.js";
import { clip } from "../../parts/clip.js";
import { icon } from "../../parts/icons.js";
import { addLabel, askAndLabel, undoChange } from "../../parts/labelling.js";
import { badge, classTag, dotted, iconButton, keyHints, progress } from "../../parts/widgets.js";

const PICTURE = { width: 320, height: 64 };

/** Yes and no. Pressing either again takes the label back. */
function verdicts(hit, row, { classOf, names, onLabel }) {
  let label = null;
  const state = h("span");
  const buttons = [
    iconButton("yes", "Yes, it is", () => answer(true), { "data-key": "y" }),
    iconButton("no", "No, it is not", () => answer(false), { "data-key": "n" }),
  ];

  function show() {
    const present = label ? label.present : hit.confirmed || null;
    buttons[0].ariaPressed = String(present === true);
    buttons[1].ariaPressed = String(present === false);
    row.classList.toggle("rejected", present === false);
    const what = label && label.class !== hit.class ? [" ", named(label.class)] : "";
    fill(
      state,
      present !== null &&
        badge([present ? "confirmed" : "rejected", what], present ? "good" : "bad"),
    );
  }

  async function answer(present) {
    const before = label;
    if (before) await undoChange(before);
    label = null;
    show();
    if (before?.present !== present) {
      const name = classOf(hit);
      label = await (name ? addLabel(hit, name, present) : askAndLabel(hit, names, present));
      show();
    }
    onLabel?.();
  }

  show();
  return { state, buttons: can("editor") && buttons };
}

function score(hit) {
  const differs = hit.model_score != null && Math.abs(hit.model_score - hit.score) >= 0.005;
  return h(
    ".score",
    h("span", hit.score.toFixed(2)),
    progress(Math.max(hit.score, 0), "Score"),
    differs && h("small", `model ${hit.model_score.toFixed(2)}`),
  );
}

export function hitRow(hit, options) {
  const sound = clip(hit, PICTURE);
  sound.button.dataset.key = " ";
  const row = h("li.hit");
  const { state, buttons } = verdicts(hit, row, options);
  const where = [
    `${clock(hit.start, 1)} – ${clock(hit.end, 1)}`,
    duration(hit.end - hit.start),
    named(hit.collection),
    hit.recorded_at && dateTime(hit.recorded_at),
  ];
  const link = {
    href: recordingLink(hit.recording_id, hit.start, hit.end),
    title: hit.recording,
    "data-key": "o",
  };
  const similar = {
    href: similarLink(hit.recording_id, hit.start, hit.end, options.carried),
    "aria-label": "Sounds like this",
    title: "Sounds like this",
    "data-key": "s",
  };
  return fill(
    row,
    sound.button,
    sound.picture,
    h(".about", h("a.cut", link, named(hit.recording)), dotted(...where)),
    h(".what", hit.class && classTag(hit.class), state),
    score(hit),
    h(".answers", buttons, h("a.button.quiet.square", similar, icon("similar"))),
  );
}

/** J and K move through `list`; the other keys act on the hit that has the focus. */
export function hitKeys(list, signal) {
  const focused = () => [...list.children].find((row) => row.contains(document.activeElement));
  const press = (name) => () => focused()?.querySelector(`[data-key="${name}"]`)?.click();
  const move = (sibling) => () => {
    const row = focused() ? focused()[sibling] : list.firstElementChild;
    const wasPlaying = list.querySelector(".play.primary");
    row?.querySelector(".play").focus();
    if (row && wasPlaying) press(" ")();
  };
  const keys = { j: move("nextElementSibling"), k: move("previousElementSibling") };
  shortcuts({ ...keys, y: press("y"), n: press("n"), s: press("s"), o: press("o") }, signal);
  return keyHints(
    ["J K", "next, previous"],
    ["Space", "play"],
    can("editor") && ["Y N", "yes, no"],
    ["S", "sounds like this"],
    ["O", "open"],
    ["/", "search"],
  );
}
