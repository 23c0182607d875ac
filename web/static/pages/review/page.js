// Review and teach: the classes, and with `?class=` the work on one of them.

import { api } from "../../lib/api.js";
import { h, named } from "../../lib/dom.js";
import { count, percent, plural } from "../../lib/format.js";
import { reviewLink, searchLink } from "../../lib/links.js";
import { navigate, reload } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { ask, confirm } from "../../parts/dialog.js";
import { exportLabels, importLabels } from "../../parts/labelfiles.js";
import {
  badge,
  button,
  card,
  classTag,
  field,
  moreMenu,
  pageHead,
  table,
} from "../../parts/widgets.js";
import { teach } from "./teach.js";

const classFields = ({ name, description } = {}) => [
  field(
    "Name",
    h("input", {
      name: "name",
      value: name,
      required: true,
      dir: "auto",
      placeholder: "tram bell",
    }),
  ),
  field(
    "Description",
    h("input", { name: "description", value: description, dir: "auto" }),
    "What counts, so that everyone answers alike.",
  ),
];

async function create() {
  let made;
  const submit = async (values) => (made = await api.post("/classes", values));
  if (await ask("Teach a new sound", classFields(), "Start", submit))
    navigate(reviewLink(made.name));
}

async function edit(sound) {
  const aliases = field(
    "Other names",
    h("input", { name: "aliases", value: sound.aliases.join(", "), dir: "auto" }),
    "Search accepts these too. Put commas between them.",
  );
  const submit = (values) =>
    api.patch(`/classes/${sound.id}`, {
      ...values,
      aliases: values.aliases
        .split(",")
        .map((each) => each.trim())
        .filter(Boolean),
    });
  if (await ask("Change the class", [classFields(sound), aliases], "Save", submit)) reload();
}

async function remove({ id, name, labels }) {
  const total = labels.present + labels.absent;
  const text = `It can no longer be searched for${total ? `, and its ${plural(total, "label")} will be lost` : ""}.`;
  const submit = () => api.delete(`/classes/${id}`, { force: total > 0 });
  if (await confirm(["Delete ", named(name), "?"], text, "Delete", submit)) reload();
}

const actions = (sound) =>
  moreMenu(`More for ${sound.name}`, [
    h("a", { href: searchLink(sound.name) }, "Search"),
    button("Change", () => edit(sound)),
    can("admin") && button("Delete", () => remove(sound)),
  ]);

const COLUMNS = [
  ["Class", ({ name }) => h("a", { href: reviewLink(name) }, classTag(name)), "name"],
  [
    "Description",
    ({ description, searchable }) => [
      !searchable && [badge("not trained yet", "busy"), " "],
      h("span.muted", named(description)),
    ],
    "wraps",
  ],
  ["Present", ({ labels }) => count(labels.present), "number"],
  ["Absent", ({ labels }) => count(labels.absent), "number"],
  ["Precision", ({ quality }) => percent(quality?.precision), "number"],
  ["Recall", ({ quality }) => percent(quality?.recall), "number"],
  ["(Actions)", actions, "tight"],
];

export default async function ({ query, signal }) {
  if (query.class) return teach(query.class, signal);
  const classes = await api.all("/classes", null, signal);
  const own = classes.filter(({ built_in }) => !built_in);
  const builtIn = classes.filter(({ built_in }) => built_in);
  const invitation =
    "Earmark learns a new sound from about five examples and a few minutes of yes and no.";
  return [
    pageHead(
      "Review and teach",
      button("Import labels", () => importLabels({})),
      exportLabels({}),
      button("Teach a new sound", create, { kind: "primary", symbol: "plus" }),
    ),
    card("Your classes", null, own.length ? table(COLUMNS, own) : h("p.padded.muted", invitation)),
    card(
      "Built-in classes",
      h("small", "Choose one to review its hits. Your answers improve it."),
      table(COLUMNS, builtIn),
    ),
  ];
}
