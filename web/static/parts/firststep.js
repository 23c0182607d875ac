// What an empty library says.

import { h } from "../lib/dom.js";
import { can } from "../lib/session.js";
import { empty } from "./widgets.js";

export const firstStep = () =>
  h(
    ".card",
    empty(
      "upload",
      "The library is empty",
      h(
        "p",
        "Earmark listens to each recording once. From then on you can search it for applause, music, speech and many other sounds.",
      ),
      can("editor")
        ? h("a.button.primary", { href: "/upload" }, "Upload recordings")
        : h("p", "An editor or an admin can upload the first ones."),
    ),
  );
