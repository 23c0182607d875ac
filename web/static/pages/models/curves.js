// A class's precision and recall, and its misses and false alarms, at every threshold.

import { h, svg } from "../../lib/dom.js";

const SIZE = 200;
const GRID = [0, 0.25, 0.5, 0.75, 1];

const at = (x, y) => [x * SIZE, (1 - y) * SIZE];
const line = (xs, ys) =>
  svg("polyline.curve", {
    points: xs.map((x, n) => at(x, ys[n]).map((each) => each.toFixed(1))).join(" "),
  });

function chart(xs, ys, xLabel, yLabel, marked) {
  const [cx, cy] = at(xs[marked], ys[marked]);
  const grid = GRID.map((share) => {
    const [x, y] = at(share, share);
    return [
      svg("path.grid", { d: `M${x} 0V${SIZE}M0 ${y}H${SIZE}` }),
      svg("text", { x, y: SIZE + 14, "text-anchor": "middle" }, `${share * 100}`),
      svg("text", { x: -6, y: y + 3, "text-anchor": "end" }, `${share * 100}`),
    ];
  });
  return svg(
    "svg.chart",
    {
      viewBox: `-42 -8 ${SIZE + 56} ${SIZE + 42}`,
      role: "img",
      "aria-label": `${yLabel} against ${xLabel.toLowerCase()}`,
    },
    grid,
    svg("text", { x: SIZE / 2, y: SIZE + 30, "text-anchor": "middle" }, `${xLabel} (%)`),
    svg(
      "text",
      { transform: `translate(-31 ${SIZE / 2}) rotate(-90)`, "text-anchor": "middle" },
      `${yLabel} (%)`,
    ),
    line(xs, ys),
    svg("circle", { cx, cy, r: 3.5 }),
  );
}

export function charts({ precision, recall, false_alarm, miss, threshold }) {
  const distances = threshold.map((each) => Math.abs(each - 0.5));
  const marked = distances.indexOf(Math.min(...distances));
  return [
    h(
      ".charts",
      chart(recall, precision, "Recall", "Precision", marked),
      chart(false_alarm, miss, "False alarms", "Misses", marked),
    ),
    h("small", `The dot marks a threshold of ${threshold[marked].toFixed(2)}.`),
  ];
}

/** The precision and recall curve, as small as a word. */
export const sparkline = ({ precision, recall }) =>
  svg(
    "svg.sparkline",
    {
      viewBox: `-8 -8 ${SIZE + 16} ${SIZE + 16}`,
      preserveAspectRatio: "none",
      "aria-hidden": true,
    },
    line(recall, precision),
  );
