// Line icons on a grid of 24.

import { svg } from "../lib/dom.js";

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";
const PATHS = {
  search: "M10.5 4a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M15.5 15.5L20 20",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M4 15v5h16v-5",
  library: "M5 4v16M10 4v16M14.5 5l5 14.5",
  review: `${RING}M8 12.5l3 3l5-6.5`,
  models: "M12 3l9 5l-9 5l-9-5zM3 12.5l9 5l9-5M3 16.5l9 5l9-5",
  system: "M4 4h16v6H4zM4 14h16v6H4zM7.5 7h.1M7.5 17h.1",
  code: "M8 7l-5 5l5 5M16 7l5 5l-5 5M13.5 5l-3 14",
  play: "M8 5v14l11-7z",
  pause: "M8.5 5v14M15.5 5v14",
  yes: "M5 12.5l5 5l9-11",
  no: "M6 6l12 12M18 6L6 18",
  similar: "M4 9q4-4 8 0t8 0M4 16q4-4 8 0t8 0",
  more: "M4 11h2v2H4zM11 11h2v2h-2zM18 11h2v2h-2z",
  next: "M6 6l8 6l-8 6zM18 6v12",
  previous: "M18 6l-8 6l8 6zM6 6v12",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 6v12M20 6v12M7.5 12h9M10 9.5l-2.5 2.5l2.5 2.5M14 9.5l2.5 2.5l-2.5 2.5",
  link: "M10 14l4-4M11 7l1.5-1.5a4.2 4.2 0 0 1 6 6L17 13M13 17l-1.5 1.5a4.2 4.2 0 0 1-6-6L7 11",
  undo: "M8 5l-4 4l4 4M4 9h10a5 5 0 0 1 0 10h-4",
  folder: "M3 6h6l2 2h10v11H3z",
  filter: "M4 7h16M7 12h10M10 17h4",
  theme: `${RING}v18M12 8h7.5M12 12h9M12 16h7.5`,
  leave: "M10 4H4v16h6M9 12h11M16 8l4 4l-4 4",
  alert: `${RING}M12 8v5M12 16.5v.1`,
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
