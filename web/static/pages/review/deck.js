// Suggestions one at a time, with one key for each answer and the next clip already loaded.

import { api } from "../../lib/api.js";
import { fill, h, named, shortcuts } from "../../lib/dom.js";
import { clock, count } from "../../lib/format.js";
import { recordingLink } from "../../lib/links.js";
import { stop } from "../../lib/player.js";
import { clip } from "../../parts/clip.js";
import { addLabel, undoChange } from "../../parts/labelling.js";
import { badge, button, empty, progress } from "../../parts/widgets.js";

const ROUND = 20;
const MOST_ASKED_FOR = 100;
// The next round is worked out while these last few are being answered.
const AHEAD = 3;
const PICTURE = { width: 900, height: 256, loading: "eager" };

const identity = ({ recording_id, start }) => `${recording_id} ${start}`;

/** `onSaved` is called whenever the class's labels have changed. */
export function deck(name, onSaved, signal) {
  const waiting = [];
  /** Each is `{ hit, present, label }`; a skipped one has `present` null. */
  const answered = [];
  const [stage, tally] = [h(".stage"), h("small", { role: "status" })];
  let saving = Promise.resolve();
  let fetching = null;
  let isExhausted = false;

  const soundOf = (hit) => (hit.sound ??= clip(hit, PICTURE));

  /** Changes reach the server in order, without the user waiting for them. */
  function save(change) {
    const done = saving.then(change);
    saving = done.catch(() => {});
    return done.then(onSaved);
  }

  async function fetchRound() {
    await saving;
    const unlabelled = waiting.length + answered.filter(({ present }) => present === null).length;
    const limit = Math.min(ROUND + unlabelled, MOST_ASKED_FOR);
    const { items } = await api.get("/suggestions", { class: name, limit }, signal);
    const seen = new Set([...waiting, ...answered.map(({ hit }) => hit)].map(identity));
    const fresh = items.filter((hit) => !seen.has(identity(hit)));
    const wasEmpty = !waiting.length;
    isExhausted = !fresh.length;
    waiting.push(...fresh);
    if (wasEmpty) show();
  }

  function topUp() {
    if (waiting.length > AHEAD || isExhausted || fetching) return;
    fetching = fetchRound().finally(() => (fetching = null));
    fetching.catch(
      (error) =>
        waiting.length ||
        fill(
          stage,
          empty("alert", "No suggestions", h("p", error.message), button("Try again", show)),
        ),
    );
  }

  function show() {
    const [hit, next] = waiting;
    const given = (present) => count(answered.filter((each) => each.present === present).length);
    fill(tally, `${given(true)} yes · ${given(false)} no · ${given(null)} skipped`);
    stop();
    topUp();
    if (!hit) {
      const done = empty(
        "review",
        "Nothing more to review",
        h("p", "Train now, or add recordings and come back."),
      );
      return fill(
        stage,
        isExhausted
          ? done
          : h(".empty", h("p", "Looking through the archive…"), progress(null, "Looking")),
      );
    }
    const sound = soundOf(hit);
    const where = h(
      "a.cut",
      { href: recordingLink(hit.recording_id, hit.start, hit.end) },
      named(hit.recording),
    );
    const about = h(
      ".grow",
      where,
      h("small", `${clock(hit.start, 1)} – ${clock(hit.end, 1)} · score ${hit.score.toFixed(2)}`),
    );
    fill(
      stage,
      sound.picture,
      h(".row", sound.button, about, badge(hit.reason, hit.reason === "likely" ? "good" : "busy")),
    );
    // Browsers allow sound only once the user has pressed something.
    if (navigator.userActivation.hasBeenActive) sound.replay();
    if (next) soundOf(next).prepare();
  }

  function answer(present) {
    if (!waiting.length) return;
    const entry = { hit: waiting.shift(), present };
    answered.push(entry);
    const store = async () => {
      try {
        entry.label = await addLabel(entry.hit, name, present);
      } catch (error) {
        if (answered.includes(entry)) takeBack(entry);
        throw error;
      }
    };
    if (present !== null) save(store);
    show();
  }

  function takeBack(entry) {
    answered.splice(answered.indexOf(entry), 1);
    waiting.unshift(entry.hit);
    show();
  }

  function undo() {
    const entry = answered.at(-1);
    if (!entry) return;
    save(() => entry.label && undoChange(entry.label));
    takeBack(entry);
  }

  const replay = () => void (waiting[0] && soundOf(waiting[0]).replay());
  const actions = [
    ["y", "Yes", () => answer(true), { kind: "good", symbol: "yes" }],
    ["n", "No", () => answer(false), { kind: "bad", symbol: "no" }],
    ["s", "Skip", () => answer(null)],
    ["r", "Replay", replay],
    ["u", "Undo", undo],
  ];
  // A key that is held down must not answer for clips that nobody has heard.
  const once = ([letter, , action]) => [letter, (event) => event.repeat || action()];
  shortcuts(
    { ...Object.fromEntries(actions.map(once)), " ": () => waiting[0]?.sound.toggle() },
    signal,
  );
  const buttons = actions.map(([letter, label, action, look]) =>
    button([label, h("kbd", { "aria-hidden": true }, letter.toUpperCase())], action, {
      ...look,
      "aria-keyshortcuts": letter,
    }),
  );
  show();
  const element = h(
    "section.card.deck",
    h("header", h("h2", "Do you hear ", named(name), "?"), tally),
    stage,
    h(".choices", buttons),
  );
  return Object.assign(element, { saved: () => saving });
}
