// Playing, moving about and zooming, by button and by key.

import { fill, h, shortcuts } from "../../lib/dom.js";
import { clock } from "../../lib/format.js";
import { recordingLink } from "../../lib/links.js";
import { stop } from "../../lib/player.js";
import { tell } from "../../parts/dialog.js";
import { playback } from "../../parts/playback.js";
import { toast } from "../../parts/toast.js";
import { iconButton, select } from "../../parts/widgets.js";

const STEP_S = 5;
// Going back skips an event that has only just begun, as "previous track" does.
const JUST_BEGUN_S = 1;
const CLICK_PX = 3;

/** The address of the selection, or else of the cursor. */
export const linkTo = (id, { selection, cursor }) =>
  selection ? recordingLink(id, selection.start, selection.end) : recordingLink(id, cursor);

async function copyLink(path) {
  const { href } = new URL(path, location.href);
  // Browsers give no clipboard to a page that is served over plain HTTP from another machine.
  if (!navigator.clipboard)
    return tell(
      "Link to this moment",
      h("input", { value: href, readonly: true, "aria-label": "Link" }),
    );
  await navigator.clipboard.writeText(href);
  toast("The link is copied.");
}

/** Returns the `bar` of buttons, `playFrom(start, end)`, `onClick` for the timeline and `setEvents`. */
export function transport(id, view, signal) {
  let events = [];
  const playButton = h("button.play.primary", { type: "button", onclick: toggle });
  const time = h("output.time", { "aria-live": "off", "aria-label": "Position" });
  const kind = select([], { "aria-label": "Which events to jump to" });

  const sound = playback(playButton, "Pause");

  function playFrom(start, end = view.duration) {
    view.point(start);
    return sound.play(id, view.cursor, end, (now) => {
      if (view.holds(view.cursor) && now > view.end) view.show(view.end);
      view.point(now);
    });
  }

  function toggle() {
    if (sound.isPlaying) stop();
    else playFrom(view.duration - view.cursor < 0.1 ? 0 : view.cursor);
  }

  function goTo(target) {
    if (sound.isPlaying) playFrom(target);
    else view.point(target);
    if (!view.holds(view.cursor)) view.centre(view.cursor);
  }

  function jump(direction) {
    const among = events.filter((event) => !kind.value || event.class === kind.value);
    const found =
      direction > 0
        ? among.find(({ start }) => start > view.cursor + 0.001)
        : among.findLast(
            ({ start }) => start < view.cursor - (sound.isPlaying ? JUST_BEGUN_S : 0.001),
          );
    if (!found)
      return toast(direction > 0 ? "There is no later event." : "There is no earlier event.");
    view.select(found);
    goTo(found.start);
  }

  function onClick(at, name, secondsPerPixel) {
    const near = CLICK_PX * secondsPerPixel;
    const found = events.find(
      (event) => event.class === name && event.start - near <= at && at <= event.end + near,
    );
    view.select(found ?? null);
    playFrom(found?.start ?? at, found?.end);
  }

  function setEvents(all) {
    events = all.toSorted((a, b) => a.start - b.start);
    const names = [...new Set(events.map((event) => event.class))].sort();
    const option = (name) => new Option(name, name, false, name === kind.value);
    fill(kind, new Option("Any event", ""), names.map(option));
  }

  const fit = () => view.show(0, view.duration);
  const step = (sign) => (event) =>
    goTo(view.cursor + sign * (event.shiftKey ? STEP_S / 50 : STEP_S));
  const [zoomIn, zoomOut] = [() => view.zoom(0.4), () => view.zoom(2.5)];
  const keys = {
    " ": toggle,
    ArrowLeft: step(-1),
    ArrowRight: step(1),
    j: () => jump(1),
    k: () => jump(-1),
  };
  shortcuts({ ...keys, "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: fit }, signal);
  view.on("cursor", () => fill(time, clock(view.cursor, 1)));

  const bar = h(
    ".row.toolbar",
    playButton,
    h("span", time, h("span.muted", ` / ${clock(view.duration, 1)}`)),
    h("span.grow"),
    h(
      ".group",
      iconButton("previous", "Previous event", () => jump(-1)),
      kind,
      iconButton("next", "Next event", () => jump(1)),
    ),
    h(
      ".group",
      iconButton("minus", "Zoom out", zoomOut),
      iconButton("plus", "Zoom in", zoomIn),
      iconButton("fit", "Show it all", fit),
    ),
    iconButton("link", "Copy a link to this moment", () => copyLink(linkTo(id, view))),
  );
  return { bar, playFrom, onClick, setEvents };
}
