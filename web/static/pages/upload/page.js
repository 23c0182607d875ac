// Upload: drop archives, files or folders into a collection, and watch them being indexed.

import { api } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { dropped, parcels, picked } from "../../lib/parcels.js";
import { can } from "../../lib/session.js";
import * as transfers from "../../lib/transfers.js";
import { toast } from "../../parts/toast.js";
import {
  button,
  checkbox,
  empty,
  field,
  pageHead,
  pickFiles,
  suggesting,
} from "../../parts/widgets.js";
import { folders } from "./folders.js";
import { history } from "./history.js";
import { sending } from "./sending.js";

const DEFAULT_COLLECTION = "default";

function dropZone(send) {
  const choose = (attributes) => () => pickFiles((files) => send(picked(files)), attributes);
  const hover = (isOver) => () => zone.classList.toggle("over", isOver);
  const zone = h(
    ".dropzone",
    {
      ondragover: hover(true),
      ondragleave: hover(false),
      ondrop: async (event) => (hover(false)(), send(await dropped(event.dataTransfer))),
    },
    empty(
      "upload",
      "Drop recordings, folders or archives here",
      h(
        "p",
        "Any common audio or video format, loose or in a zip, 7z or tar. Label files that come with them are imported too.",
      ),
      h(
        ".row",
        button("Choose files", choose({ multiple: true }), { kind: "primary" }),
        button("Choose a folder", choose({ webkitdirectory: true }), { symbol: "folder" }),
      ),
    ),
  );
  return zone;
}

export default async function ({ query, signal }) {
  const [collections, uploads] = await Promise.all([
    api.all("/collections", null, signal),
    history(signal),
  ]);
  // After a reload, the same choices make the same file go on from where it stopped.
  const last = transfers.transfers.at(-1)?.metadata;
  const names = collections.map(({ name }) => name);
  const collection = suggesting(names, {
    value: query.collection ?? last?.collection,
    placeholder: DEFAULT_COLLECTION,
  });
  const folderLabels = checkbox("Folder names are labels", {
    checked: last?.folder_labels === "true",
  });
  const choices = () => ({
    collection: collection.input.value.trim() || DEFAULT_COLLECTION,
    folder_labels: String(folderLabels.control.checked),
  });

  function send(entries) {
    if (!entries.length) toast("There are no files in that.", { isError: true });
    for (const parcel of parcels(entries)) transfers.add(parcel, choices());
  }

  transfers.events.addEventListener("sent", uploads.refresh, { signal });
  const options = h(
    ".card.padded.stack",
    field("Collection", collection, "Choose one, or type a new name."),
    h(
      "div",
      folderLabels,
      h("small", "A file in a folder called frog is then an example of frog."),
    ),
  );
  const inPlace = can("admin") && (await folders(names, uploads.refresh, signal));
  return [
    pageHead("Upload"),
    h(".intake", options, dropZone(send)),
    sending(signal),
    uploads,
    inPlace,
  ];
}
