// A client for the tus protocol 1.0: uploads that go on where a broken connection left them.

import { ROOT, send, sleep } from "./api.js";

const VERSION = { "Tus-Resumable": "1.0.0" };
const SMALLEST_CHUNK = 1 << 20;
const LARGEST_CHUNK = 64 << 20;
const CHUNK_MS = 1000;
const LONGEST_WAIT_MS = 10000;
// No answer, an offset that has moved, an earlier chunk still being written, or a gateway's trouble.
const PASSING = [0, 409, 423, 502, 503, 504];

const base64 = (text) => btoa(String.fromCodePoint(...new TextEncoder().encode(text)));

/** The address of a new upload. */
export async function create(size, metadata, signal) {
  const pairs = Object.entries(metadata).map(([key, value]) => `${key} ${base64(value)}`);
  const headers = { ...VERSION, "Upload-Length": size, "Upload-Metadata": pairs.join(",") };
  const response = await send(`${ROOT}/tus`, { method: "POST", headers, signal });
  return new URL(response.headers.get("Location"), location.href).pathname;
}

export const discard = (url) => send(url, { method: "DELETE", headers: VERSION });

/**
 * Sends what the server lacks of `blob`, however often the connection drops. `report` gets the
 * bytes stored so far, or null while the server cannot be reached.
 */
export async function transfer(url, blob, report, signal) {
  let chunk = SMALLEST_CHUNK;
  let offset = null;
  for (let failures = 0; ;) {
    try {
      const began = performance.now();
      const response = await (offset === null
        ? send(url, { method: "HEAD", headers: VERSION, cache: "no-store", signal })
        : patch(url, blob.slice(offset, offset + chunk), offset, signal));
      if (response.headers.has("Earmark-Upload-Id")) return;
      if (offset !== null) {
        const isQuick = performance.now() - began < CHUNK_MS;
        chunk = isQuick ? Math.min(chunk * 2, LARGEST_CHUNK) : Math.max(chunk / 2, SMALLEST_CHUNK);
        failures = 0;
      }
      offset = Number(response.headers.get("Upload-Offset"));
      report(offset);
    } catch (error) {
      if (!PASSING.includes(error.status)) throw error;
      // A file that has changed on the disk fails like a connection, but reading it says so.
      if (offset !== null) await blob.slice(offset, offset + chunk).arrayBuffer();
      offset = null;
      report(null);
      await sleep(Math.min(500 * 2 ** failures++, LONGEST_WAIT_MS));
    }
  }
}

function patch(url, body, offset, signal) {
  const headers = {
    ...VERSION,
    "Content-Type": "application/offset+octet-stream",
    "Upload-Offset": offset,
  };
  return send(url, { method: "PATCH", headers, body, signal });
}
