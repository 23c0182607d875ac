// The menu that downloads a search in any format.

import { apiUrl } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "./icons.js";
import { menu } from "./widgets.js";

const FORMATS = [
  ["CSV", "spreadsheets", { format: "csv" }],
  ["Audio clips", "zip", { format: "clips" }],
  ["Audacity labels", "", { format: "audacity" }],
  ["Raven selections", "", { format: "raven" }],
  ["Praat TextGrid", "", { format: "textgrid" }],
  ["WebVTT", "subtitles", { format: "vtt" }],
  ["EDL", "24 fps", { format: "edl", fps: 24 }],
  ["EDL", "25 fps", { format: "edl", fps: 25 }],
  ["EDL", "30 fps", { format: "edl", fps: 30 }],
  ["IIIF annotations", "", { format: "iiif" }],
  ["DCASE", "TSV", { format: "dcase" }],
  ["JSON Lines", "", { format: "jsonl" }],
];

export function exportMenu(path, query) {
  const links = FORMATS.map(([name, note, format]) =>
    h(
      "a",
      { href: apiUrl(path, { ...query, ...format }), download: true },
      name,
      " ",
      h("small", note),
    ),
  );
  return menu(h("button", { type: "button" }, icon("download"), "Export"), links);
}
