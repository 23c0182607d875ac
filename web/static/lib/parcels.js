// Turns what was dropped or picked into uploads: `{ name, blob, modified }`.

import { tar } from "./tar.js";

const ARCHIVE = /\.(zip|7z|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))$/i;

async function* walk(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    yield { path: entry.fullPath.slice(1), file };
    return;
  }
  const reader = entry.createReader();
  // A reader gives a folder's entries some at a time.
  for (let batch; (batch = await new Promise((ok, fail) => reader.readEntries(ok, fail))).length;) {
    for (const child of batch) yield* walk(child);
  }
}

export const picked = (files) =>
  files.map((file) => ({ path: file.webkitRelativePath || file.name, file }));

/** Every file of a drop, with its path, those in folders included. */
export async function dropped({ items, files }) {
  const roots = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!roots.some((root) => root.isDirectory)) return picked([...files]);
  const entries = [];
  for (const root of roots) for await (const entry of walk(root)) entries.push(entry);
  return entries;
}

const alone = ({ path, file }) => ({ name: path, blob: file, modified: file.lastModified });

function together(entries) {
  const tops = new Set(entries.map(({ path }) => path.split("/")[0]));
  const [first] = tops;
  return {
    name: tops.size === 1 ? `${first}.tar` : `${first} and ${tops.size - 1} more.tar`,
    blob: tar(entries),
    modified: entries.reduce((sum, { file }) => (sum * 31 + file.lastModified) % 2 ** 40, 0),
  };
}

/** Each archive goes by itself, and all other files together, always in the same order. */
export function parcels(entries) {
  const sorted = entries.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  const archives = sorted.filter(({ path }) => ARCHIVE.test(path));
  const others = sorted.filter(({ path }) => !ARCHIVE.test(path));
  return [...(others.length > 1 ? [together(others)] : others.map(alone)), ...archives.map(alone)];
}
