// The path from a few examples to a class that can be searched for.

import { api, poll } from "../../lib/api.js";
import { h, named, refill } from "../../lib/dom.js";
import { count, dateTime, percent, plural } from "../../lib/format.js";
import { searchLink, similarLink } from "../../lib/links.js";
import { importLabels } from "../../parts/labelfiles.js";
import { clipButton, errand } from "../../parts/teaching.js";
import { isRunning, trainingDetail } from "../../parts/training.js";
import { button, card, empty, pageHead } from "../../parts/widgets.js";
import { deck } from "./deck.js";

const EXAMPLES_WANTED = 5;
const ANSWERS_WANTED = 40;

const step = (isDone, title, ...body) =>
  h(isDone ? "li.done" : "li", h("h3", title, isDone && h("span.unseen", " (done)")), body);

const toRecordings = (selector, name, label) =>
  h(selector, { href: "/library", onclick: () => (errand.name = name) }, label);

function examplesNeeded(name) {
  return h(
    ".card",
    empty(
      "similar",
      "Start with a few examples",
      h(
        "p",
        "Open a recording, drag across the sound and label it ",
        h("strong", named(name)),
        ". Or choose a clip from your disk, and say yes to what sounds like it.",
      ),
      h(
        ".row",
        toRecordings("a.button.primary", name, "Open a recording"),
        clipButton(name),
        button("Import labels", () => importLabels({})),
      ),
    ),
  );
}

function steps({ sound, example, training, schedule }, train) {
  const { name, labels, searchable, built_in, quality } = sound;
  const more =
    example && similarLink(example.recording_id, example.start, example.end, { teach: name });
  const isTraining = training && isRunning(training);
  return [
    !built_in &&
      step(
        searchable || labels.present >= EXAMPLES_WANTED,
        "Give examples",
        h(
          "small",
          `${plural(labels.present, "example")} so far.`,
          !searchable &&
            labels.present < EXAMPLES_WANTED &&
            ` ${EXAMPLES_WANTED} from different recordings are a good start.`,
        ),
        more && [
          h("a", { href: more }, "Find more like the last one"),
          toRecordings("a", name, "Label one on a recording"),
        ],
      ),
    step(
      labels.present + labels.absent >= ANSWERS_WANTED,
      "Review suggestions",
      h(
        "small",
        `${count(labels.present)} present, ${count(labels.absent)} absent. Each round of answers improves the next; two or three rounds are often enough.`,
      ),
    ),
    step(
      Boolean(training?.promoted),
      "Train",
      training
        ? trainingDetail(training)
        : h(
            "small",
            "Earmark learns from all labels, and keeps only what is no worse than before.",
            schedule.enabled && ` It next trains by itself on ${dateTime(schedule.next_run_at)}.`,
          ),
      !isTraining &&
        button("Train now", train, {
          kind: "primary",
          disabled: !labels.present && !labels.absent,
        }),
    ),
    step(
      false,
      "Search",
      searchable
        ? h("a", { href: searchLink(name) }, "Find ", named(name), " in the archive")
        : h("small", "After training, the whole archive is scored for it."),
      quality &&
        h(
          "small",
          `On held-out recordings: precision ${percent(quality.precision)}, recall ${percent(quality.recall)}.`,
        ),
    ),
  ];
}

export async function teach(given, signal) {
  const path = `/classes/name:${encodeURIComponent(given)}`;
  const list = h("ol.steps");
  let state;
  let trainingId = null;
  let cards = null;

  async function train() {
    await cards?.saved();
    trainingId = (await api.post("/trainings", {})).id;
    await refresh();
  }

  const refresh = await poll(async () => {
    // The training is read first, so that the class is at least as new as its outcome.
    const training = trainingId && (await api.get(`/trainings/${trainingId}`, null, signal));
    const [sound, examples, schedule] = await Promise.all([
      api.get(path, null, signal),
      api.get("/labels", { class: given, present: true, limit: 1 }, signal),
      api.get("/schedule", null, signal),
    ]);
    state = { sound, example: examples.items[0], training, schedule };
    refill(list, state, () => steps(state, train));
    return training && isRunning(training) ? 1000 : 30000;
  }, signal);

  const { name, searchable, labels } = state.sound;
  if (searchable || labels.present) cards = deck(name, refresh, signal);
  return [
    pageHead(
      [searchable ? "Review " : "Teach ", named(name)],
      h("a.button", { href: "/review" }, "All classes"),
    ),
    h(".columns", cards ?? examplesNeeded(name), card("Steps", null, list)),
  ];
}
