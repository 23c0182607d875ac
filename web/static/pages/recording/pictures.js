// The time axis, the waveform and the spectrogram of whatever is in view.

import { api } from "../../lib/api.js";
import { fill, h, setStyle, svg } from "../../lib/dom.js";
import { clock, rounded } from "../../lib/format.js";
import { spectrogramUrl } from "../../lib/links.js";

const TICKS_S = [
  0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400,
];
const TICK_PX = 80;
const LABEL_PX = 50;
const SETTLE_MS = 90;
const TOP_HZ = 8000;
const SPECTROGRAM_ROWS = 256;

const pixels = (element) =>
  Math.min(Math.ceil((element.clientWidth * devicePixelRatio) / 100) * 100, 4000);

export function ruler(view) {
  const element = h(".ruler", { "aria-hidden": true });
  view.on("view", () => {
    const step =
      TICKS_S.find((each) => (each / view.span) * element.clientWidth >= TICK_PX) ?? view.span;
    const ticks = [];
    // A tick at the very edge has no room for its time.
    const last = view.end - (view.span * LABEL_PX) / element.clientWidth;
    for (let n = Math.ceil(view.start / step); n * step < last; n++) {
      ticks.push(
        h(
          "span",
          { style: { left: `${view.share(n * step) * 100}%` } },
          clock(n * step, step < 1 ? 1 : 0),
        ),
      );
    }
    fill(element, ticks);
  });
  return element;
}

/**
 * A layer whose picture `draw(start, end, width)` fetches. While the view moves, the last picture
 * is stretched to stay over its own times; a sharp one follows when the view has settled.
 */
function layer(selector, view, draw) {
  const element = h(selector);
  let shown;
  let timer;
  let turn = 0;
  const fit = () => shown && setStyle(shown.picture, view.place(shown.start, shown.end));
  const fetchSharp = async () => {
    const mine = ++turn;
    const [start, end] = [rounded(view.start), rounded(view.end)];
    const picture = await draw(start, end, pixels(element));
    if (mine !== turn) return;
    shown = { picture, start, end };
    fit();
    fill(element, picture);
  };
  view.on("view", () => {
    fit();
    clearTimeout(timer);
    if (element.clientWidth) timer = setTimeout(fetchSharp, turn ? SETTLE_MS : 0);
  });
  return element;
}

/** The waveform of `start` to `end`, scaled to its own highest peak. */
export async function wave(id, start, end, width, signal) {
  const { peaks } = await api.get(`/recordings/${id}/peaks`, { start, end, width }, signal);
  const highest = Math.max(...peaks, 0.001);
  const heights = peaks.map((peak) => Math.max((peak / highest) * 94, 0.6).toFixed(1));
  const top = heights.map((height, x) => `V-${height}H${x + 1}`).join("");
  const bottom = heights
    .map((height, x) => `V${height}H${x}`)
    .reverse()
    .join("");
  const box = {
    viewBox: `0 -100 ${peaks.length} 200`,
    preserveAspectRatio: "none",
    "aria-hidden": true,
  };
  return svg("svg", box, svg("path", { d: `M0 0${top}${bottom}z` }));
}

export const waveform = (id, view, signal) =>
  layer(".layer.waveform", view, (start, end, width) => wave(id, start, end, width, signal));

export const spectrogram = (id, view) =>
  layer(".layer.spectrogram", view, async (start, end, width) => {
    const image = h("img", {
      alt: "Spectrogram",
      draggable: "false",
      src: spectrogramUrl(id, start, end, width, SPECTROGRAM_ROWS),
    });
    return image.decode().then(
      () => image,
      () => h("p.muted", "The spectrogram could not be loaded."),
    );
  });

/** The spectrogram's frequencies are spaced by mel. */
export function frequencyAxis() {
  const height = (hz) => Math.log1p(hz / 700) / Math.log1p(TOP_HZ / 700);
  const tick = (hz) =>
    h(
      "span",
      { style: { bottom: `${height(hz) * 100}%` } },
      hz < 1000 ? `${hz} Hz` : `${hz / 1000} kHz`,
    );
  return h(".frequencies", { "aria-hidden": true }, [200, 500, 1000, 2000, 4000, 6000].map(tick));
}
