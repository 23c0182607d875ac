// The uploads that the server has: how far each has got, and what became of its files.

import { api, poll, withQuery } from "../../lib/api.js";
import { fill, h, named, refill } from "../../lib/dom.js";
import { bytes, count, dateTime, duration, plural } from "../../lib/format.js";
import { recordingLink } from "../../lib/links.js";
import { confirm } from "../../parts/dialog.js";
import {
  badge,
  button,
  card,
  dotted,
  moreMenu,
  pagedTable,
  progress,
} from "../../parts/widgets.js";

const SHOWN = 10;
const MOST_SHOWN = 1000;
const FILES_SHOWN = 50;
const TONES = {
  queued: "plain",
  indexing: "busy",
  paused: "busy",
  done: "good",
  indexed: "good",
  failed: "bad",
};

const isUnderWay = ({ state }) => state === "queued" || state === "indexing";
const totalOf = ({ counts }) => Object.values(counts).reduce((sum, each) => sum + each);
const settledOf = (upload) => totalOf(upload) - upload.counts.queued - upload.counts.indexing;

const FILE_COLUMNS = [
  [
    "File",
    ({ name, recording_id }) =>
      recording_id ? h("a", { href: recordingLink(recording_id) }, named(name)) : named(name),
    "wraps",
  ],
  ["State", ({ state }) => badge(state, TONES[state]), "tight"],
  ["Reason", ({ message }) => named(message), "wraps"],
];

async function fileTable(id, state, signal) {
  const load = (cursor) =>
    api.get(`/uploads/${id}/files`, { state, cursor, limit: FILES_SHOWN }, signal);
  return pagedTable(FILE_COLUMNS, await load(), load);
}

/** Speed and time left, from the progress that this page has seen. */
function pace(first, upload) {
  const elapsed = (performance.now() - first.at) / 1000;
  const [files, seconds] = [
    settledOf(upload) - settledOf(first.upload),
    upload.indexed_seconds - first.upload.indexed_seconds,
  ];
  const left =
    upload.unpacked && files > 0 && ((totalOf(upload) - settledOf(upload)) / files) * elapsed;
  return [
    seconds > 0 && `${count(seconds / elapsed)}× real time`,
    left && `about ${duration(Math.ceil(left))} left`,
  ];
}

function controls(upload, refresh) {
  const { id, name, paused, cancelled, counts, collection } = upload;
  const steer = (verb) => () => api.post(`/uploads/${id}/${verb}`).then(refresh);
  const cancel = () =>
    confirm(
      ["Stop indexing ", named(name), "?"],
      "What is indexed stays. The other files are skipped.",
      "Stop indexing",
      steer("cancel"),
    );
  const remove = () => api.delete(`/uploads/${id}`).then(refresh);
  const loss = `${plural(counts.failed, "failed file")} will be deleted, and cannot be tried again. What is indexed stays.`;
  const forget = () =>
    counts.failed ? confirm(["Remove ", named(name), "?"], loss, "Remove", remove) : remove();
  const quiet = { kind: "quiet" };
  const state = cancelled ? "cancelled" : paused ? "paused" : upload.state;
  if (isUnderWay(upload)) {
    return [
      badge(state, TONES[state]),
      button(paused ? "Resume" : "Pause", steer(paused ? "resume" : "pause"), quiet),
      button("Cancel", cancel, quiet),
    ];
  }
  return [
    badge(state, TONES[state]),
    counts.failed > 0 && button("Retry failed", steer("retry"), quiet),
    counts.indexed + counts.duplicate > 0 &&
      h("a.button.quiet", { href: withQuery("/library", { collection }) }, "Open"),
    moreMenu(`More for ${name}`, button("Remove from this list", forget)),
  ];
}

function uploadRow(id, refresh, signal) {
  const [title, buttons, bar, text, chips, files] = [
    h(".grow.cut"),
    h(".row"),
    progress(0, "Indexed"),
    h(".grow"),
    h(".row"),
    h(".files"),
  ];
  let first;
  let upload;
  // The state whose files are listed. Failures open by themselves until the user chooses.
  let opened;
  let listed;

  async function listFiles() {
    const state = opened === undefined ? upload.counts.failed > 0 && "failed" : opened;
    const chip = ([each, number]) =>
      button(`${count(number)} ${each}`, () => ((opened = each !== state && each), listFiles()), {
        kind: "chip",
        "aria-expanded": each === state,
      });
    refill(chips, [upload.counts, state], () =>
      Object.entries(upload.counts)
        .filter(([, number]) => number)
        .map(chip),
    );
    const wanted = upload.counts[state] ? `${state} ${upload.counts[state]}` : "";
    if (wanted === listed) return;
    listed = wanted;
    const rows = wanted && (await fileTable(id, state, signal));
    if (wanted === listed) fill(files, rows);
  }

  function update(now) {
    upload = now;
    const isMoving = isUnderWay(upload) && !upload.paused;
    first = isMoving ? (first ?? { upload, at: performance.now() }) : undefined;
    const {
      name,
      collection,
      size_bytes,
      indexed_seconds,
      created_at,
      author,
      state,
      paused,
      cancelled,
      counts,
      error,
    } = upload;
    fill(title, h("strong", named(name)), h("span.muted", " to ", named(collection)));
    refill(buttons, [state, paused, cancelled, !isUnderWay(upload) && counts.failed], () =>
      controls(upload, refresh),
    );
    bar.hidden = !isUnderWay(upload);
    // One long file gives no share until it is done.
    if (isMoving && state === "indexing" && !settledOf(upload)) bar.removeAttribute("value");
    else bar.value = settledOf(upload) / (totalOf(upload) || 1);
    const parts = [
      upload.unpacked ? plural(totalOf(upload), "file") : state === "indexing" && "unpacking",
      size_bytes > 0 && bytes(size_bytes),
      indexed_seconds > 0 && `${duration(indexed_seconds)} of sound`,
      ...(isMoving ? pace(first, upload) : [dateTime(created_at), author && named(author)]),
      error && h("strong.problem", error),
    ];
    fill(text, dotted(...parts));
    listFiles();
  }

  return Object.assign(h("li.job", h(".row", title, buttons), bar, h(".row", text, chips), files), {
    update,
  });
}

/** The result's `refresh()` looks for new uploads at once. */
export async function history(signal) {
  const list = h("ul.list");
  const older = h(
    ".pager",
    button("Show more", () => ((limit = Math.min(limit * 3, MOST_SHOWN)), refresh())),
  );
  const element = card("Uploads", null, list, older);
  const rows = new Map();
  let limit = SHOWN;
  const refresh = await poll(async () => {
    const { items, next } = await api.get("/uploads", { limit }, signal);
    for (const upload of items) {
      if (!rows.has(upload.id))
        rows.set(
          upload.id,
          uploadRow(upload.id, () => refresh(), signal),
        );
      rows.get(upload.id).update(upload);
    }
    refill(
      list,
      items.map(({ id }) => id),
      (ids) => ids.map((id) => rows.get(id)),
    );
    element.hidden = !items.length;
    older.hidden = !next || limit === MOST_SHOWN;
    return items.some((upload) => isUnderWay(upload) && !upload.paused) ? 1000 : 5000;
  }, signal);
  return Object.assign(element, { refresh });
}
