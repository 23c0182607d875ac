// Joins files into one tar without reading them: a Blob only points at its parts. A folder then
// travels as one upload, in which label files find their recordings.

const BLOCK = 512;
const encoder = new TextEncoder();
const padding = (size) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);

function header(type, size) {
  const block = new Uint8Array(BLOCK);
  const put = (offset, text) => block.set(encoder.encode(text), offset);
  put(0, "file");
  put(100, "0000644");
  put(124, size.toString(8).padStart(11, "0"));
  put(148, " ".repeat(8));
  put(156, type);
  put(257, "ustar\u000000");
  put(
    148,
    `${block
      .reduce((sum, byte) => sum + byte)
      .toString(8)
      .padStart(6, "0")}\0`,
  );
  return block;
}

/** A pax record starts with its own length, those digits included. */
function record(key, value) {
  const rest = ` ${key}=${value}\n`;
  const size = encoder.encode(rest).length;
  return `${size + String(size + String(size).length).length}${rest}`;
}

/** `entries` are `{ path, file }`. Names and sizes go in pax records, which have no limits. */
export function tar(entries) {
  const parts = entries.flatMap(({ path, file }) => {
    const records = encoder.encode(record("path", path) + record("size", file.size));
    const head = [header("x", records.length), records, padding(records.length), header("0", 0)];
    return [...head, file, padding(file.size)];
  });
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}
