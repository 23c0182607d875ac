// The pictures and lanes on one time axis, and what the pointer does to them.

import { fill, h, setStyle } from "../../lib/dom.js";
import { lanes } from "./lanes.js";
import { frequencyAxis, ruler, spectrogram, wave, waveform } from "./pictures.js";

const DRAG_PX = 4;

function shareAt(element, { clientX }) {
  const { left, width } = element.getBoundingClientRect();
  return (clientX - left) / width;
}

/** The whole recording in small, with the part in view marked. Dragging moves the view. */
function overview(id, view, signal) {
  const [picture, frame] = [h(".layer.waveform"), h(".window")];
  const follow = (event) => view.centre(shareAt(element, event) * view.duration);
  const element = h(
    ".overview",
    {
      onpointerdown: (event) => (element.setPointerCapture(event.pointerId), follow(event)),
      onpointermove: (event) => element.hasPointerCapture(event.pointerId) && follow(event),
    },
    picture,
    frame,
  );
  wave(id, 0, view.duration, 600, signal).then((drawn) => fill(picture, drawn));
  view.on("view", () =>
    setStyle(frame, {
      left: `${(view.start / view.duration) * 100}%`,
      width: `${(view.span / view.duration) * 100}%`,
    }),
  );
  return element;
}

/** A drag selects; a click calls `onClick(time, class or undefined, seconds per pixel)`. */
function listenToPointer(tracks, view, onClick) {
  const timeAt = (event) => view.start + shareAt(tracks, event) * view.span;
  let press = null;
  tracks.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    tracks.setPointerCapture(event.pointerId);
    press = {
      x: event.clientX,
      time: timeAt(event),
      class: event.target.closest(".lane")?.dataset.class,
    };
  });
  tracks.addEventListener("pointermove", (event) => {
    if (!press) return;
    press.isDrag ||= Math.abs(event.clientX - press.x) > DRAG_PX;
    const times = [press.time, timeAt(event)];
    if (press.isDrag)
      view.select({ start: Math.min(...times), end: Math.max(...times), class: press.class });
  });
  tracks.addEventListener("pointerup", () => {
    if (press && !press.isDrag) onClick(press.time, press.class, view.span / tracks.clientWidth);
    press = null;
  });
  tracks.addEventListener("pointercancel", () => (press = null));
  const onWheel = (event) => {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) view.zoom(Math.exp(event.deltaY / 200), timeAt(event));
    else if (Math.abs(sideways) >= Math.abs(event.deltaY))
      view.show(view.start + (sideways / tracks.clientWidth) * view.span);
    else return;
    event.preventDefault();
  };
  tracks.addEventListener("wheel", onWheel, { passive: false });
}

/** The result's `setLanes(events, labels)` draws the lanes anew. */
export function timeline(id, view, onClick, signal) {
  const [names, rows, selected, cursor] = [h("div"), h("div"), h(".selected"), h(".playhead")];
  const tracks = h(
    ".tracks",
    ruler(view),
    waveform(id, view, signal),
    spectrogram(id, view),
    rows,
    selected,
    cursor,
  );
  let shown = [];

  const placeCursor = () => setStyle(cursor, { left: `${view.share(view.cursor) * 100}%` });
  const placeSelection = () => {
    selected.hidden = !view.selection;
    if (view.selection) setStyle(selected, view.place(view.selection.start, view.selection.end));
  };
  const drawLanes = () => shown.forEach(({ draw }) => draw());
  view.on("cursor", placeCursor);
  view.on("selection", placeSelection);
  view.on("view", () => (placeCursor(), placeSelection(), drawLanes()));
  listenToPointer(tracks, view, onClick);

  let width = 0;
  const resizes = new ResizeObserver(() => {
    if (width !== tracks.clientWidth) view.show(view.start);
    width = tracks.clientWidth;
  });
  resizes.observe(tracks);
  signal.addEventListener("abort", () => resizes.disconnect());

  function setLanes(events, labels) {
    shown = lanes(view, id, events, labels);
    fill(
      names,
      shown.map(({ heading }) => heading),
    );
    fill(
      rows,
      shown.map(({ track }) => track),
    );
    drawLanes();
  }

  const gutter = h(".gutter", frequencyAxis(), names);
  return Object.assign(
    h(".timeline", h("small.whole", "Whole recording"), overview(id, view, signal), gutter, tracks),
    { setLanes },
  );
}
