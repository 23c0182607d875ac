// What narrows a search. Each control is named for its parameter, in the address and in the API.

import { h } from "../../lib/dom.js";
import { checkbox, field } from "../../parts/widgets.js";

const seconds = (placeholder) => ({ type: "number", min: 0, step: "any", placeholder });

const OF_HITS = {
  min_score: ["Lowest score", { type: "number", min: 0, max: 1, step: "any", placeholder: "0.5" }],
  min_duration: ["Shortest event (s)", seconds("0")],
  max_gap: ["Join gaps up to (s)", seconds("2.5")],
};

const OF_RECORDINGS = {
  name: ["Name contains", { dir: "auto" }],
  folder: ["Folder", { dir: "auto" }],
  min_length: ["Shortest recording (s)", seconds()],
  max_length: ["Longest recording (s)", seconds()],
  recorded_from: ["Recorded from", { type: "date" }],
  recorded_to: ["Recorded until", { type: "date" }],
  time_from: ["Time of day from", { type: "time" }],
  time_to: ["Time of day until", { type: "time" }],
  uploaded_from: ["Uploaded from", { type: "date" }],
  uploaded_to: ["Uploaded until", { type: "date" }],
};

const pick = (query, names) => Object.fromEntries(names.map((name) => [name, query[name]]));

export const recordingFilters = (query) =>
  pick(query, ["collection", ...Object.keys(OF_RECORDINGS)]);

export function hitFilters(query) {
  const ofEvents = query.show === "segments" ? [] : ["min_duration"];
  return {
    ...recordingFilters(query),
    ...pick(query, ["q", "recording_id", "sort", "min_score", "max_gap", ...ofEvents]),
    between: query.show === "between" ? true : null,
  };
}

export const filtersInUse = (query) =>
  Object.keys({ ...OF_HITS, ...OF_RECORDINGS }).filter((name) => query[name]).length;

export function filterFields(query, { forHits }) {
  const fields = Object.entries({ ...(forHits && OF_HITS), ...OF_RECORDINGS });
  return h(
    ".fields",
    fields.map(([name, [label, attributes]]) =>
      field(label, h("input", { name, value: query[name], ...attributes })),
    ),
    !forHits &&
      checkbox("Other recordings only", {
        name: "elsewhere",
        value: "true",
        checked: Boolean(query.elsewhere),
      }),
  );
}
