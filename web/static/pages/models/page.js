// Models: their versions, how good each class is, and the trainings that made them.

import { api, apiUrl, poll, withQuery } from "../../lib/api.js";
import { h, named, refill } from "../../lib/dom.js";
import { count, dateTime, percent, plural } from "../../lib/format.js";
import { reload } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { ask, confirm, tell } from "../../parts/dialog.js";
import { toast } from "../../parts/toast.js";
import { isRunning, trainingBadge, trainingDetail } from "../../parts/training.js";
import {
  badge,
  button,
  card,
  classTag,
  moreMenu,
  pageHead,
  pickFiles,
  table,
} from "../../parts/widgets.js";
import { charts, sparkline } from "./curves.js";
import { scheduleCard } from "./schedule.js";

const ORIGINS = { starter: "Built in", training: "Trained here", import: "Imported" };
const TRAININGS_SHOWN = 5;

function versionTable(models, refresh) {
  const text =
    "Search answers from the present version until this one has scored every recording. Labels stay as they are.";
  const activate = ({ id }) =>
    ask(`Switch to version ${id}?`, h("p", text), "Switch", () =>
      api.post(`/models/${id}/activate`),
    ).then(refresh);
  const remove = ({ id }) =>
    confirm(`Delete version ${id}?`, "You cannot go back to it afterwards.", "Delete", () =>
      api.delete(`/models/${id}`),
    ).then(refresh);
  const state = ({ active, activating, progress, error }) => {
    if (active) return badge("active", "good");
    if (activating) return badge(`rescoring ${percent(progress ?? 0)}`, "busy");
    return error && h("small", badge("failed", "bad"), " ", error);
  };
  const actions = (model) => [
    can("editor") &&
      !model.active &&
      !model.activating &&
      button("Use this version", () => activate(model), { kind: "quiet" }),
    moreMenu(`More for version ${model.id}`, [
      h("a", { href: apiUrl(`/models/${model.id}/export`), download: true }, "Download"),
      can("admin") && !model.active && button("Delete", () => remove(model)),
    ]),
  ];
  return table(
    [
      [
        "Version",
        ({ id }) => h("a", { href: withQuery("/models", { id }) }, `Version ${id}`),
        "tight",
      ],
      ["State", state],
      [
        "Origin",
        ({ origin, note }) => [ORIGINS[origin], note && h("small", " · ", named(note))],
        "wraps",
      ],
      ["Classes", ({ classes }) => count(Object.keys(classes).length), "number"],
      ["Made", ({ created_at }) => dateTime(created_at), "tight"],
      ["(Actions)", actions, "tight"],
    ],
    models,
  );
}

function report(model) {
  const classes = Object.entries(model.classes).map(([name, each]) => ({ name, ...each }));
  const isFresh = ({ changed }) => changed && model.origin === "training";
  const curves = ({ name, note, curves: points }) =>
    points &&
    button(sparkline(points), () => tell(classTag(name), charts(points), h("small", note)), {
      kind: "quiet",
      "aria-label": `Curves of ${name}`,
    });
  const figure =
    (name, decimals) =>
    ({ quality }) =>
      percent(quality?.[name], decimals);
  const columns = [
    ["Class", ({ name }) => classTag(name), "name"],
    [
      "(Notes)",
      (each) => [
        isFresh(each) && badge("trained for this version", "good"),
        " ",
        !each.quality && badge("unmeasured", "busy"),
        " ",
        isFresh(each) && h("small", each.note),
      ],
    ],
    ["Equal error", figure("eer", 1), "number"],
    ["Average precision", figure("average_precision"), "number"],
    ["Precision", figure("precision"), "number"],
    ["Recall", figure("recall"), "number"],
    [
      "Labels, yes / no",
      ({ labels }) =>
        labels.present + labels.absent ? `${count(labels.present)} / ${count(labels.absent)}` : "–",
      "number",
    ],
    classes.some((each) => each.curves) && ["Curves", curves, "tight"],
  ];
  return card(
    `Version ${model.id}: ${plural(classes.length, "class", "classes")}`,
    h("small", "On held-out recordings; precision and recall at a score of 0.5"),
    table(
      columns,
      classes.toSorted((a, b) => isFresh(b) - isFresh(a) || a.name.localeCompare(b.name)),
    ),
  );
}

function trainingList(trainings) {
  if (!trainings.length)
    return h(
      "p.padded.muted",
      "None yet. A training learns from your labels, and a gate lets through only the classes that got no worse.",
    );
  const row = (training) =>
    h(
      "li.job",
      h(
        ".row",
        h("strong", dateTime(training.created_at)),
        h("small.grow", training.trigger === "schedule" ? "on schedule" : "on request"),
        trainingBadge(training),
      ),
      trainingDetail(training),
    );
  return h("ul.list", trainings.map(row));
}

async function importModel([file]) {
  toast(["Importing ", named(file.name), "…"]);
  const { id } = await api.post("/models", file);
  toast(`Imported as version ${id}. It is not in use yet.`);
  reload();
}

export default async function ({ query, signal }) {
  const [versions, trainings, schedule, quality] = [h("div"), h("div"), h(".fills"), h("div")];
  let reported;
  const refresh = await poll(async () => {
    const [runs, planned] = await Promise.all([
      api.get("/trainings", { limit: TRAININGS_SHOWN }, signal),
      api.get("/schedule", null, signal),
    ]);
    const models = await api.all("/models", null, signal);
    refill(versions, models, () => versionTable(models, () => refresh()));
    refill(schedule, planned, scheduleCard);
    refill(trainings, runs.items, trainingList);
    const id = query.id ?? models.find(({ active }) => active).id;
    if (id !== reported)
      refill(quality, await api.get(`/models/${encodeURIComponent(id)}`, null, signal), report);
    reported = id;
    return runs.items.some(isRunning) || models.some(({ activating }) => activating) ? 1000 : 10000;
  }, signal);

  return [
    pageHead(
      "Models",
      can("admin") && button("Import", () => pickFiles(importModel, { accept: ".zip" })),
      can("editor") &&
        button("Train now", () => api.post("/trainings", {}).then(refresh), { kind: "primary" }),
    ),
    card("Versions", null, versions),
    h(".columns.level", card("Latest trainings", null, trainings), schedule),
    quality,
  ];
}
