// One recording: see it, hear it and label it.

import { api, apiUrl, send, withQuery } from "../../lib/api.js";
import { h, named } from "../../lib/dom.js";
import { bytes, dateTime, parseClock } from "../../lib/format.js";
import { navigate } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { exportMenu } from "../../parts/exports.js";
import { recordingActions } from "../../parts/housekeeping.js";
import { errand, teachingBar } from "../../parts/teaching.js";
import { dotted, keyHints, moreMenu, notice } from "../../parts/widgets.js";
import { labelsCard } from "./labels.js";
import { selectionBar } from "./selection.js";
import { timeline } from "./timeline.js";
import { linkTo, transport } from "./transport.js";
import { View } from "./view.js";

const LINKED_SPAN_S = 60;
const everyEvent = (id) => ({ q: "*", recording_id: id, sort: "time" });

async function readEvents(id, signal) {
  const response = await send(apiUrl("/events", { ...everyEvent(id), format: "jsonl" }), {
    signal,
  });
  return (await response.text())
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

function heading(recording) {
  const { id, name, collection, codec, sample_rate, channels, size_bytes, recorded_at } = recording;
  const library = withQuery("/library", { collection });
  const details = [
    h("a", { href: library }, named(collection)),
    recorded_at && `recorded ${dateTime(recorded_at)}`,
    `${codec}, ${sample_rate / 1000} kHz, ${{ 1: "mono", 2: "stereo" }[channels] ?? `${channels} channels`}`,
    bytes(size_bytes),
  ];
  const actions = recordingActions(recording, () => navigate("/library", { replace: true }));
  return h(
    "header.page-head",
    h(".grow", h("h1", named(name)), dotted(...details)),
    h(
      ".row",
      exportMenu("/events", everyEvent(id)),
      can("editor") && moreMenu("Rename, move or delete", actions),
    ),
  );
}

const keyHelp = () =>
  keyHints(
    ["Space", "play"],
    ["← →", "5 s"],
    ["J K", "next, previous event"],
    ["+ − 0", "zoom, or Ctrl and the wheel"],
    ["I O", "select from, to"],
    ["R", "play the selection"],
    can("editor") && ["C", "class"],
    can("editor") && ["Y N", "present, absent"],
  );

export default async function ({ id: given, signal }) {
  const marks = () =>
    Promise.all([readEvents(given, signal), api.all("/labels", { recording_id: given }, signal)]);
  const firstMarks = marks();
  let latest = firstMarks;
  // If the recording is missing, that is the one message to show.
  firstMarks.catch(() => {});
  const [recording, classes] = await Promise.all([
    api.get(`/recordings/${given}`, null, signal),
    api.all("/classes", null, signal),
  ]);
  const { id } = recording;
  const view = new View(recording.duration);
  const { bar, playFrom, onClick, setEvents } = transport(id, view, signal);
  const picture = timeline(id, view, onClick, signal);
  const labels = labelsCard({ id, classes, reveal, refresh });

  function showMarks([events, labelled]) {
    setEvents(events);
    picture.setLanes(events, labelled);
    labels.show(labelled);
  }

  async function refresh() {
    const mine = (latest = marks());
    const found = await mine;
    if (mine === latest) showMarks(found);
  }

  function reveal(stretch) {
    const { start, end } = stretch;
    view.select(stretch);
    view.point(start);
    view.centre((start + end) / 2, Math.max((end - start) * 1.5, LINKED_SPAN_S));
    scrollTo(0, 0);
  }

  function followAddress() {
    const [start, end] = (location.hash.match(/^#t=(.*)/)?.[1] ?? "").split(",").map(parseClock);
    if (start >= 0) reveal({ start, end: end > start ? end : start });
  }

  followAddress();
  addEventListener("hashchange", followAddress, { signal });
  // Browsers limit how often the address may change, and a drag selects at every frame.
  let timer;
  view.addEventListener("selection", () => {
    clearTimeout(timer);
    timer = setTimeout(
      () => signal.aborted || history.replaceState(null, "", linkTo(id, view)),
      200,
    );
  });
  firstMarks.then((found) => latest === firstMarks && showMarks(found));

  return [
    heading(recording),
    errand.name && teachingBar(errand.name, "drag across the sound, and press Present."),
    recording.notes.map((note) => notice("busy", note)),
    h(
      "section.card.editor",
      { "aria-label": "Timeline" },
      bar,
      selectionBar({ id, view, classes, playFrom, refresh, signal }),
      picture,
    ),
    keyHelp(),
    labels,
  ];
}
