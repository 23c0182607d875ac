// Playing that a button shows.

import { play } from "../lib/player.js";
import { icon } from "./icons.js";

/** Returns `{ isPlaying, play }`, with the player's `play`. `onChange` is told of each start and end. */
export function playback(button, stopLabel, onChange = () => {}) {
  let turn = 0;
  const state = { play: start };

  function mark(isPlaying) {
    state.isPlaying = isPlaying;
    button.ariaLabel = isPlaying ? stopLabel : "Play";
    button.replaceChildren(icon(isPlaying ? "pause" : "play"));
    onChange(isPlaying);
  }

  async function start(...what) {
    const mine = ++turn;
    mark(true);
    try {
      await play(...what);
    } finally {
      if (mine === turn) mark(false);
    }
  }

  mark(false);
  return state;
}
