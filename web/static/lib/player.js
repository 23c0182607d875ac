// Plays any stretch of a recording as clips that the server has cut exactly, joined on the audio
// clock. The browser never seeks in a file, so what is heard is what is drawn, in any format.

import { apiUrl, send, sleep } from "./api.js";
import { rounded } from "./format.js";

const FIRST_CLIP_S = 4;
const CLIP_S = 10;
// Clips overlap by this much, which is not played: resampling blurs a clip's very edges.
const MARGIN_S = 0.05;
const CLIPS_KEPT = 24;

const clips = new Map();
let context;
let current;

// Opening the audio device is the slowest part of a first play, so any earlier key or click does it.
function openDevice() {
  if (context) return;
  context = new AudioContext();
  context.suspend();
}
for (const type of ["keydown", "pointerup"]) addEventListener(type, openDevice, { once: true });

/** The decoded sound of `start` to `end` with its margins, and where in it `start` lies. */
function load(recordingId, start, end) {
  const from = rounded(Math.max(start - MARGIN_S, 0));
  const url = apiUrl(`/recordings/${recordingId}/clip`, {
    start: from,
    end: rounded(end + MARGIN_S),
  });
  if (!clips.has(url)) {
    const loading = send(url, { priority: "high" })
      .then((response) => response.arrayBuffer())
      .then((data) => new OfflineAudioContext(1, 1, 48000).decodeAudioData(data))
      .then((buffer) => ({ buffer, offset: start - from }));
    loading.catch(() => clips.delete(url));
    clips.set(url, loading);
    if (clips.size > CLIPS_KEPT) clips.delete(clips.keys().next().value);
  }
  return clips.get(url);
}

/** Fetches the beginning of a stretch that is likely to be played next. */
export function preload(recordingId, start, end) {
  load(recordingId, start, Math.min(start + FIRST_CLIP_S, end));
}

export function stop() {
  current?.abort();
}

/**
 * Stops whatever plays, and plays `start` to `end`. `onTime` gets the time being heard at every
 * frame. Resolves when it is over: to true if it reached the end.
 */
export async function play(recordingId, start, end, onTime) {
  stop();
  current = new AbortController();
  const playing = current;
  const { signal } = playing;
  const scheduled = [];
  preload(recordingId, start, end);
  openDevice();
  context.resume();

  const follow = () => {
    if (signal.aborted) return;
    const heard = context.currentTime - (context.outputLatency || 0);
    const clip = scheduled.findLast(({ at }) => at <= heard);
    if (clip) onTime(Math.min(clip.from + heard - clip.at, clip.to));
    requestAnimationFrame(follow);
  };
  follow();

  const until = async (time) => {
    while (!signal.aborted && context.currentTime < time) await Promise.race([sleep(100), stopped]);
  };
  const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));

  try {
    let free = 0;
    for (let from = start; end - from > 0.001 && !signal.aborted;) {
      const wanted = Math.min(from + (from === start ? FIRST_CLIP_S : CLIP_S), end);
      const clip = await Promise.race([load(recordingId, from, wanted), stopped]);
      if (signal.aborted) break;
      const last = from + clip.buffer.duration - clip.offset;
      // A clip without its margin has met the end of the recording.
      if (last < wanted + MARGIN_S / 2) end = Math.min(end, last);
      const to = Math.max(Math.min(wanted, end), from);
      const at = Math.max(free, context.currentTime + 0.02);
      const source = new AudioBufferSourceNode(context, { buffer: clip.buffer });
      source.connect(context.destination);
      source.start(at, clip.offset, to - from);
      scheduled.push({ at, from, to, source });
      if (scheduled.length > 3) scheduled.shift();
      free = at + to - from;
      from = to;
      await until(at);
    }
    await until(free);
    return !signal.aborted;
  } finally {
    playing.abort();
    for (const { source } of scheduled) source.stop();
  }
}
