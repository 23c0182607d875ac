// Workers, the queue, speed, disk and recent failures, kept up to date.

import { api, poll } from "../../lib/api.js";
import { h, named, refill } from "../../lib/dom.js";
import { bytes, count, duration, plural } from "../../lib/format.js";
import { badge, card, facts, notice, tableOr } from "../../parts/widgets.js";

const REFRESH_MS = 2000;

const words = (kind) => kind.replaceAll("_", " ");
const figure = (value, note) => [value, h("small", note)];

function figures({ recordings, duration: heard, files_waiting, speed, disk, version }) {
  return h(
    ".figures",
    facts([
      ["Indexed", figure(duration(heard), plural(recordings, "recording"))],
      ["Waiting", figure(count(files_waiting), files_waiting === 1 ? "file" : "files")],
      [
        "Speed",
        speed
          ? figure(`${count(speed)}×`, "real time, averaged over a minute")
          : figure("Idle", "nothing indexed in the last minute"),
      ],
      ["Disk", figure(bytes(disk.free_bytes), `free of ${bytes(disk.total_bytes)}`)],
      ["Version", figure(version, "Earmark")],
    ]),
  );
}

const WORKER_COLUMNS = [
  ["Worker", ({ name }) => named(name), "wraps"],
  ["Device", ({ device }) => device],
  [
    "Doing",
    ({ jobs }) =>
      jobs.length ? jobs.map((kind) => [badge(words(kind), "busy"), " "]) : badge("idle"),
  ],
];

const QUEUE_COLUMNS = [
  ["Job", ({ kind }) => words(kind)],
  ["Running", ({ running }) => count(running), "number"],
  ["Waiting", ({ waiting }) => count(waiting), "number"],
  ["Paused", ({ paused }) => count(paused), "number"],
];

const FAILURE_COLUMNS = [
  ["File", ({ name }) => named(name), "wraps"],
  ["Reason", ({ message }) => named(message), "wraps"],
  ["Upload", ({ upload_id }) => upload_id, "number"],
];

function draw(system) {
  const { workers, queue, failures, stalled } = system;
  return [
    !workers.length &&
      notice(
        "bad",
        "No worker is running, so nothing new is indexed or trained. Search still works.",
      ),
    stalled.map(({ kind, error }) =>
      notice("bad", `The job “${words(kind)}” keeps failing: ${error}`),
    ),
    figures(system),
    h(
      ".halves.level",
      card("Workers", null, tableOr(WORKER_COLUMNS, workers, "None.")),
      card("Queue", null, tableOr(QUEUE_COLUMNS, queue, "Nothing is waiting.")),
    ),
    card("Recent failures", null, tableOr(FAILURE_COLUMNS, failures, "No file has failed.")),
  ];
}

export async function status(signal) {
  const element = h(".stack");
  await poll(async () => {
    refill(element, await api.get("/system", null, signal), draw);
    return REFRESH_MS;
  }, signal);
  return element;
}
