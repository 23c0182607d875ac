// Searching by example, which is also how a new class gathers its first labels.

import { api, withQuery } from "../../lib/api.js";
import { h, named } from "../../lib/dom.js";
import { clock } from "../../lib/format.js";
import { recordingLink, reviewLink } from "../../lib/links.js";
import { navigate } from "../../lib/router.js";
import { clip } from "../../parts/clip.js";
import { toast } from "../../parts/toast.js";
import { button, pickFiles } from "../../parts/widgets.js";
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

/** Searches by a clip from the user's disk. `carried` stays in the address. */
export function clipButton(carried) {
  const search = async ([file]) => {
    toast(["Listening to ", named(file.name), "…"]);
    const { example_id } = await api.post("/similar", file, { limit: 1 });
    navigate(withQuery("/search", { example_id, clip: file.name, ...carried }));
  };
  return button("By example", () => pickFiles(search), {
    symbol: "similar",
    title: "Find what sounds like a clip on your disk",
  });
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

export const teachingBar = (name) =>
  h(
    ".notice.plain.teaching",
    h(
      "p.grow",
      "Teaching ",
      h("strong", named(name)),
      ": yes and no on these hits label that class.",
    ),
    h("a.button", { href: reviewLink(name) }, "Back to teaching"),
  );
