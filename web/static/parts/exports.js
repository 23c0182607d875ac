// The menu that downloads a search in any format.

import { apiUrl } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask } from "./dialog.js";
import { icon } from "./icons.js";
import { button, download, field, menu, select } from "./widgets.js";

const FORMATS = [
  ["csv", "CSV", "spreadsheets"],
  ["clips", "Audio clips", "zip"],
  ["audacity", "Audacity labels"],
  ["edl", "EDL…", "video and audio editors"],
  ["raven", "Raven selections"],
  ["textgrid", "Praat TextGrid"],
  ["vtt", "WebVTT", "subtitles"],
  ["iiif", "IIIF annotations"],
  ["dcase", "DCASE", "TSV"],
  ["jsonl", "JSON Lines"],
];
const FRAME_RATES = [23.976, 24, 25, 29.97, 30, 50, 59.94, 60];

const askForRate = (url) =>
  ask(
    "Export an edit decision list",
    field(
      "Frames a second",
      select(FRAME_RATES, { name: "fps", value: 25 }),
      "That of your editor's project. An EDL does not state it.",
    ),
    "Export",
    ({ fps }) => download(`${url}&fps=${fps}`),
  );

export function exportMenu(path, query) {
  const items = FORMATS.map(([format, name, note]) => {
    const [href, label] = [apiUrl(path, { ...query, format }), [name, " ", h("small", note)]];
    return format === "edl"
      ? button(label, () => askForRate(href))
      : h("a", { href, download: true }, label);
  });
  return menu(h("button", { type: "button" }, icon("download"), "Export"), items);
}
