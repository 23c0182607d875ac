// One lane for each class that is heard or labelled: its events, with its labels beneath them.

import { h, svg } from "../../lib/dom.js";
import { duration } from "../../lib/format.js";
import { searchLink } from "../../lib/links.js";
import { classTag, tint } from "../../parts/widgets.js";

const UNITS = 1000;
const SURE = 0.8;

/** Bars for the stretches in view, each wide enough to see. */
function bars(view, stretches, top, height) {
  const bar = ({ start, end }) => {
    const left = Math.max(view.share(start), 0) * UNITS;
    const width = Math.max(Math.min(view.share(end), 1) * UNITS - left, 1.5);
    return `M${left.toFixed(2)} ${top}h${width.toFixed(2)}v${height}h-${width.toFixed(2)}z`;
  };
  return stretches
    .filter(({ start, end }) => end > view.start && start < view.end)
    .map(bar)
    .join("");
}

function lane(view, recordingId, name, events, labels) {
  const kinds = [
    ["unsure", events.filter(({ score }) => score < SURE), 4, 14],
    ["sure", events.filter(({ score }) => score >= SURE), 4, 14],
    ["present", labels.filter(({ present }) => present), 19, 3],
    ["absent", labels.filter(({ present, rest }) => !present && !rest), 19, 3],
  ];
  const paths = kinds.map(([kind]) => svg(`path.${kind}`));
  const seconds = events.reduce((sum, { start, end }) => sum + end - start, 0);
  const link = searchLink(name, { recording_id: recordingId, sort: "time" });
  const box = { viewBox: `0 0 ${UNITS} 24`, preserveAspectRatio: "none", "aria-hidden": true };
  return {
    seconds,
    heading: h(
      "a.lane-name",
      { href: link, title: name },
      classTag(name),
      h("small", seconds > 0 && duration(seconds)),
    ),
    track: h(".lane.tinted", { style: tint(name), "data-class": name }, svg("svg", box, paths)),
    draw: () =>
      kinds.forEach(([, ...shape], index) => paths[index].setAttribute("d", bars(view, ...shape))),
  };
}

/** The lanes, the fullest first. Each has a `heading`, a `track`, and `draw` for a new view. */
export function lanes(view, recordingId, events, labels) {
  const [eventsOf, labelsOf] = [events, labels].map((items) =>
    Map.groupBy(items, (item) => item.class),
  );
  return [...new Set([...eventsOf.keys(), ...labelsOf.keys()])]
    .map((name) =>
      lane(view, recordingId, name, eventsOf.get(name) ?? [], labelsOf.get(name) ?? []),
    )
    .sort((a, b) => b.seconds - a.seconds);
}
