// Searching by example, which is also how a new class gathers its first labels.

import { api } from "../../lib/api.js";
import { h, named } from "../../lib/dom.js";
import { clock } from "../../lib/format.js";
import { recordingLink } from "../../lib/links.js";
import { clip } from "../../parts/clip.js";
import { recordingFilters } from "./filters.js";

export function similarFilters(query) {
  const { like, start, end, example_id, elsewhere } = query;
  return {
    ...recordingFilters(query),
    recording_id: like,
    in_recording: query.recording_id,
    start,
    end,
    example_id,
    elsewhere,
  };
}

export async function exampleCard(query, signal) {
  if (!query.like)
    return h(
      ".card.padded",
      h("span.muted", "Sounds like "),
      h("strong", named(query.clip ?? "your clip")),
    );
  const recording = await api.get(`/recordings/${encodeURIComponent(query.like)}`, null, signal);
  const start = Number(query.start);
  const end = Number(query.end ?? start + 5);
  const sound = clip({ recording_id: recording.id, start, end }, { width: 320, height: 64 });
  const link = h("a.cut", { href: recordingLink(recording.id, start, end) }, named(recording.name));
  const about = h(".about", link, h("small", `The example, ${clock(start, 1)} – ${clock(end, 1)}`));
  return h(".card.hit.example-hit", sound.button, sound.picture, about);
}
