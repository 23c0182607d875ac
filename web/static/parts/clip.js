// A stretch of sound with some context: its spectrogram, and playing it in place.

import { clamp, h, setStyle } from "../lib/dom.js";
import { spectrogramUrl } from "../lib/links.js";
import { preload, stop } from "../lib/player.js";
import { playback } from "./playback.js";

const CONTEXT_S = 1.5;
// A longer hit is pictured a page at a time as it plays, so a list costs the same whatever it holds.
const LONGEST_PAGE_S = 12;

/**
 * `hit` has `recording_id`, `start` and `end`. The picture is `width` by `height` pixels.
 * Returns `{ picture, button, toggle, replay, prepare }`.
 */
export function clip(hit, { width, height, loading = "lazy" }) {
  const id = hit.recording_id;
  const from = Math.max(hit.start - CONTEXT_S, 0);
  const to = hit.end + CONTEXT_S;
  const span = Math.min(to - from, LONGEST_PAGE_S);
  const image = h("img", { loading, fetchpriority: "low", decoding: "async", alt: "" });
  const [extent, head] = [h(".extent"), h(".playhead")];
  const picture = h(".picture", { onclick: playAtPointer }, image, extent, head);
  const prepare = () => preload(id, from, to);
  const button = h("button.play", {
    type: "button",
    onclick: toggle,
    onpointerenter: prepare,
    onfocus: prepare,
  });
  let pageStart;

  const place = (time) => `${((time - pageStart) / span) * 100}%`;

  function turnTo(time) {
    const start = Math.min(
      from + Math.floor((time - from) / span) * span,
      Math.max(to - span, from),
    );
    if (start === pageStart) return;
    pageStart = start;
    image.src = spectrogramUrl(id, start, start + span, width, height);
    setStyle(extent, { "--start": place(hit.start), "--end": place(hit.end) });
  }

  const sound = playback(button, "Stop", (isPlaying) => {
    if (!isPlaying) turnTo(from);
    head.hidden = true;
    button.classList.toggle("primary", isPlaying);
  });

  const replay = (start = from) =>
    sound.play(id, start, to, (time) => {
      if (time >= pageStart + span || time < pageStart) turnTo(time);
      head.hidden = false;
      setStyle(head, { left: place(time) });
    });

  function playAtPointer({ clientX }) {
    const { left, width: shown } = picture.getBoundingClientRect();
    // What lies after the hit may be past the end of the recording.
    replay(clamp(pageStart + ((clientX - left) / shown) * span, from, hit.end - 0.1));
  }

  function toggle() {
    if (sound.isPlaying) stop();
    else replay();
  }

  return { picture, button, toggle, replay, prepare };
}
