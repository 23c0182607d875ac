// What a recording holds, at a glance: its three most heard classes over its whole length.

import { api } from "../../lib/api.js";
import { fill, h, svg } from "../../lib/dom.js";
import { classTag, tint } from "../../parts/widgets.js";

const CLASSES = 3;
const BINS = 80;
const HEARD = 0.5;

function draw(lanes) {
  const names = Object.keys(lanes);
  const row = (name, y) => {
    const d = lanes[name].map((score, x) => (score >= HEARD ? `M${x} ${y}h1v1h-1z` : "")).join("");
    return svg("path.tinted", { d, style: tint(name) });
  };
  const box = {
    viewBox: `0 0 ${BINS} ${names.length || 1}`,
    preserveAspectRatio: "none",
    "aria-hidden": true,
  };
  return [
    svg("svg.strip", box, names.map(row)),
    h("small.legend", names.length ? names.map(classTag) : "No known sound"),
  ];
}

/** Makes strips that are fetched only when they come near the window. */
export function strips(signal) {
  const observer = new IntersectionObserver(
    async (entries) => {
      const near = entries
        .filter(({ isIntersecting }) => isIntersecting)
        .map(({ target }) => target);
      for (const element of near) observer.unobserve(element);
      for (const element of near) {
        const { lanes } = await api.get(
          `/recordings/${element.dataset.id}/lanes`,
          { top: CLASSES, width: BINS },
          signal,
        );
        fill(element, draw(lanes));
      }
    },
    { rootMargin: "200px" },
  );
  signal.addEventListener("abort", () => observer.disconnect());
  return (id) => {
    const element = h(".holds", { "data-id": id }, h(".strip"));
    observer.observe(element);
    return element;
  };
}
