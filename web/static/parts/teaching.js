// What other pages show while the user gathers examples for a class.

import { api, withQuery } from "../lib/api.js";
import { h, named } from "../lib/dom.js";
import { reviewLink } from "../lib/links.js";
import { navigate } from "../lib/router.js";
import { toast } from "./toast.js";
import { button, pickFiles } from "./widgets.js";

/** `name` is the class that the user has left the Review page to label, until they go back. */
export const errand = { name: null };

export const teachingBar = (name, advice) =>
  h(
    ".notice.plain.teaching",
    h("p.grow", "Teaching ", h("strong", named(name)), `: ${advice}`),
    h("a.button", { href: reviewLink(name) }, "Back to teaching"),
  );

/** Searches by a clip from the user's disk. Yes and no on its hits then label the class `teach`. */
export function clipButton(teach) {
  const search = async ([file]) => {
    toast(["Listening to ", named(file.name), "…"]);
    const { example_id } = await api.post("/similar", file, { limit: 1 });
    navigate(withQuery("/search", { example_id, clip: file.name, teach }));
  };
  return button("By example", () => pickFiles(search), {
    symbol: "similar",
    title: "Find what sounds like a clip on your disk",
  });
}
