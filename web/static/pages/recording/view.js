// What part of a recording is in view, where its cursor is, and what is selected.

import { clamp } from "../../lib/dom.js";

const SHORTEST_S = 1;

/** Emits `view`, `cursor` and `selection` as each changes. */
export class View extends EventTarget {
  start = 0;
  cursor = 0;
  /** `{ start, end }`, perhaps with the `class` of the lane it was made in; or null. */
  selection = null;

  constructor(duration) {
    super();
    this.duration = this.end = duration;
  }

  get span() {
    return this.end - this.start;
  }

  on(type, listener) {
    this.addEventListener(type, listener);
    listener();
  }

  /** How far across the view `time` lies: 0 at its left edge, 1 at its right. */
  share(time) {
    return (time - this.start) / this.span;
  }

  /** The style that lays an element over `start` to `end`. */
  place(start, end) {
    return { left: `${this.share(start) * 100}%`, width: `${((end - start) / this.span) * 100}%` };
  }

  limit(span) {
    return Math.min(Math.max(span, SHORTEST_S), this.duration);
  }

  show(start, span = this.span) {
    const shown = this.limit(span);
    this.start = clamp(start, 0, this.duration - shown);
    this.end = this.start + shown;
    this.dispatchEvent(new Event("view"));
  }

  centre(time, span = this.span) {
    this.show(time - this.limit(span) / 2, span);
  }

  /** Multiplies the span by `factor`, while `time` stays where it is. */
  zoom(factor, time = this.holds(this.cursor) ? this.cursor : this.start + this.span / 2) {
    const span = this.limit(this.span * factor);
    this.show(time - this.share(time) * span, span);
  }

  holds(time) {
    return time >= this.start && time <= this.end;
  }

  point(time) {
    this.cursor = clamp(time, 0, this.duration);
    this.dispatchEvent(new Event("cursor"));
  }

  select(selection) {
    const [start, end] = [selection?.start, selection?.end].map((time) =>
      clamp(time, 0, this.duration),
    );
    this.selection = end > start ? { ...selection, start, end } : null;
    this.dispatchEvent(new Event("selection"));
  }
}
