// A training as it runs, and what the gate decided about it.

import { h, named } from "../lib/dom.js";
import { badge, classTag, progress } from "./widgets.js";

export const isRunning = ({ state }) => state === "queued" || state === "running";

export function trainingBadge(training) {
  if (isRunning(training)) return badge(training.state, "busy");
  if (training.state === "failed") return badge("failed", "bad");
  return training.promoted ? badge("promoted", "good") : badge("no change");
}

export function trainingDetail(training) {
  if (isRunning(training))
    return [
      progress(training.progress, "Training"),
      h("small", training.stage ?? "Waiting for a worker"),
    ];
  const decision = (each) =>
    h(
      "li",
      classTag(each.class),
      " ",
      each.promoted ? badge("promoted", "good") : badge("held back", "busy"),
      " ",
      h("small", named(each.reason)),
    );
  return [
    training.reason && h("p", named(training.reason)),
    training.classes.length > 0 && h("ul.decisions", training.classes.map(decision)),
  ];
}
