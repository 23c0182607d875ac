// A stretch of sound with some context: its spectrogram, and playing it in place.

import { clamp, h, setStyle } from "../lib/dom.js";
import { spectrogramUrl } from "../lib/links.js";
import { play, preload, stop } from "../lib/player.js";
import { icon } from "./icons.js";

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
  let turn = 0;
  let isPlaying = false;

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

  function mark(playing) {
    isPlaying = playing;
    if (!playing) turnTo(from);
    head.hidden = true;
    button.ariaLabel = playing ? "Stop" : "Play";
    button.classList.toggle("primary", playing);
    button.replaceChildren(icon(playing ? "pause" : "play"));
  }

  async function replay(start = from) {
    const mine = ++turn;
    mark(true);
    try {
      await play(id, start, to, (time) => {
        if (time >= pageStart + span || time < pageStart) turnTo(time);
        head.hidden = false;
        setStyle(head, { left: place(time) });
      });
    } finally {
      if (mine === turn) mark(false);
    }
  }

  function playAtPointer({ clientX }) {
    const { left, width: shown } = picture.getBoundingClientRect();
    // What lies after the hit may be past the end of the recording.
    replay(clamp(pageStart + ((clientX - left) / shown) * span, from, hit.end - 0.1));
  }

  function toggle() {
    if (isPlaying) stop();
    else replay();
  }

  mark(false);
  return { picture, button, toggle, replay, prepare };
}
