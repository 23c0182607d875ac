// A stretch of sound with some context: its spectrogram, and playing it in place.

import { h, setStyle } from "../lib/dom.js";
import { spectrogramUrl } from "../lib/links.js";
import { play, preload, stop } from "../lib/player.js";
import { icon } from "./icons.js";

const CONTEXT_S = 1.5;

/**
 * `hit` has `recording_id`, `start` and `end`. The picture is `width` by `height` pixels.
 * Returns `{ picture, button, toggle, replay, prepare }`.
 */
export function clip(hit, { width, height, loading = "lazy" }) {
  const id = hit.recording_id;
  const from = Math.max(hit.start - CONTEXT_S, 0);
  const to = hit.end + CONTEXT_S;
  const place = (time) => `${((time - from) / (to - from)) * 100}%`;
  const head = h(".playhead", { hidden: true });
  const picture = h(
    ".picture",
    {
      onclick: ({ clientX }) => {
        const { left, width: shown } = picture.getBoundingClientRect();
        replay(from + ((clientX - left) / shown) * (to - from));
      },
    },
    h("img", {
      loading,
      fetchpriority: "low",
      alt: "",
      src: spectrogramUrl(id, from, to, width, height),
    }),
    h(".extent", { style: { left: place(hit.start), right: `calc(100% - ${place(hit.end)})` } }),
    head,
  );
  const prepare = () => preload(id, from, to);
  const button = h("button.play", {
    type: "button",
    onclick: toggle,
    onpointerenter: prepare,
    onfocus: prepare,
  });
  let turn = 0;
  let isPlaying = false;

  function mark(playing) {
    isPlaying = playing;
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
        head.hidden = false;
        setStyle(head, { left: place(time) });
      });
    } finally {
      if (mine === turn) mark(false);
    }
  }

  function toggle() {
    if (isPlaying) stop();
    else replay();
  }

  mark(false);
  return { picture, button, toggle, replay, prepare };
}
