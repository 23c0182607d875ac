// Review and teach: the classes, and with `?class=` the work on one of them.

import { api } from "../../lib/api.js";
import { h, named } from "../../lib/dom.js";
import { count, percent, plural } from "../../lib/format.js";
import { reviewLink, searchLink } from "../../lib/links.js";
import { navigate, thenReload } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { ask, confirm } from "../../parts/dialog.js";
import { exportLabels, importLabels } from "../../parts/labelfiles.js";
import { errand } from "../../parts/teaching.js";
import {
  badge,
  button,
  card,
  classTag,
  field,
  moreMenu,
  pageHead,
  table,
  tableOr,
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
  const made = await ask("Teach a new sound", classFields(), "Start", (values) =>
    api.post("/classes", values),
  );
  if (made) navigate(reviewLink(made.name));
}

function edit(sound) {
  const aliases = field(
    "Other names",
    h("input", { name: "aliases", value: sound.aliases.join(", "), dir: "auto" }),
    "Search accepts these too. Put commas between them.",
  );
  const submit = (values) =>
    api.patch(`/classes/id:${sound.id}`, {
      ...values,
      aliases: values.aliases
        .split(",")
        .map((each) => each.trim())
        .filter(Boolean),
    });
  return ask("Change the class", [classFields(sound), aliases], "Save", submit);
}

function remove({ id, name, labels }) {
  const total = labels.present + labels.absent;
  const text = `It can no longer be searched for${total ? `, and its ${plural(total, "label")} will be lost` : ""}. This cannot be undone.`;
  const submit = () => api.delete(`/classes/id:${id}`, { force: total > 0 });
  return confirm(["Delete ", named(name), "?"], text, "Delete", submit);
}

const actions = (sound) =>
  moreMenu(`More for ${sound.name}`, [
    h("a", { href: searchLink(sound.name) }, "Search"),
    button(
      "Rename or describe",
      thenReload(() => edit(sound)),
    ),
    can("admin") &&
      button(
        "Delete",
        thenReload(() => remove(sound)),
      ),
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
  errand.name = null;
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
    card("Your classes", null, tableOr(COLUMNS, own, invitation)),
    card(
      "Built-in classes",
      h("small", "Choose one to review its hits. Your answers improve it."),
      table(COLUMNS, builtIn),
    ),
  ];
}
