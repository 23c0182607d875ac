// The addresses of pages, and of a recording's pictures.

import { apiUrl, withQuery } from "./api.js";
import { rounded } from "./format.js";

const RESERVED = /^(and|or|not|then|within|for)$/i;

/** A class's name as the query language needs it. */
export function quoted(name) {
  const isPlain = /^\p{L}[\p{L}\p{N}_]*$/u.test(name) && !RESERVED.test(name);
  return isPlain ? name : `"${name.replaceAll('"', '""')}"`;
}

export const searchLink = (name, filters) => withQuery("/search", { q: quoted(name), ...filters });

export const similarLink = (recordingId, start, end, more) =>
  withQuery("/search", { like: recordingId, start: rounded(start), end: rounded(end), ...more });

export const reviewLink = (name) => withQuery("/review", { class: name });

/** With times, a link to that moment or stretch, as in a media fragment. */
export const recordingLink = (id, ...times) =>
  `/recordings/${id}${times.length ? `#t=${times.map(rounded).join(",")}` : ""}`;

export const spectrogramUrl = (id, start, end, width, height) =>
  apiUrl(`/recordings/${id}/spectrogram`, {
    start: rounded(start),
    end: rounded(end),
    width,
    height,
  });
