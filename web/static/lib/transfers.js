// The files that this browser is sending, one at a time. They carry on from page to page; after a
// reload, choosing the same file again goes on from where it stopped.

import { user } from "./session.js";
import * as tus from "./tus.js";

const PREFIX = "transfer:";
const GONE = [404, 410];

/** Emits `change` as bytes go out, then `sent`, or `failed` with the transfer as its detail. */
export const events = new EventTarget();
/** Each has a `state`: waiting, sending, reconnecting, paused, interrupted or failed. */
export const transfers = Object.keys(localStorage)
  .filter((key) => key.startsWith(`${PREFIX}${user.name}:`))
  .map((key) => ({ ...JSON.parse(localStorage[key]), key, state: "interrupted" }));

const changed = () => events.dispatchEvent(new Event("change"));
const isBusy = ({ state }) => state === "sending" || state === "reconnecting";

function remember({ key, name, size, url, sent, metadata }) {
  localStorage[key] = JSON.stringify({ name, size, url, sent, metadata });
}

function forget(transfer) {
  localStorage.removeItem(transfer.key);
  transfers.splice(transfers.indexOf(transfer), 1);
}

function reporter(transfer) {
  let first;
  return (sent) => {
    if (transfer.control.signal.aborted) return;
    if (sent === null) {
      first = undefined;
      transfer.state = "reconnecting";
    } else {
      first ??= { sent, at: performance.now() };
      const speed = ((sent - first.sent) / (performance.now() - first.at)) * 1000;
      remember(Object.assign(transfer, { state: "sending", sent, speed }));
    }
    changed();
  };
}

async function deliver(transfer) {
  const { signal } = transfer.control;
  const isResumed = Boolean(transfer.url);
  transfer.url ??= await tus.create(
    transfer.size,
    { filename: transfer.name, ...transfer.metadata },
    signal,
  );
  try {
    await tus.transfer(transfer.url, transfer.blob, reporter(transfer), signal);
  } catch (error) {
    if (!isResumed || !GONE.includes(error.status)) throw error;
    transfer.url = undefined;
    await deliver(transfer);
  }
}

async function sendNext() {
  const transfer = transfers.find(({ state }) => state === "waiting");
  if (transfer && !transfers.some(isBusy)) {
    const control = new AbortController();
    Object.assign(transfer, { state: "sending", speed: 0, control });
    changed();
    try {
      await deliver(transfer);
      if (transfers.includes(transfer)) forget(transfer);
      events.dispatchEvent(new Event("sent"));
    } catch (error) {
      if (!control.signal.aborted) {
        Object.assign(transfer, { state: "failed", message: error.message });
        events.dispatchEvent(new CustomEvent("failed", { detail: transfer }));
      }
    }
    sendNext();
  }
  changed();
}

export function add({ name, blob, modified }, metadata) {
  const key = `${PREFIX}${user.name}:${JSON.stringify([name, blob.size, modified, metadata])}`;
  let transfer = transfers.find((each) => each.key === key);
  if (!transfer) transfers.push((transfer = { key, name, size: blob.size, sent: 0, metadata }));
  transfer.blob = blob;
  if (!isBusy(transfer)) resume(transfer);
}

export function resume(transfer) {
  transfer.state = "waiting";
  sendNext();
}

export function pause(transfer) {
  transfer.state = "paused";
  transfer.control?.abort();
  sendNext();
}

export async function cancel(transfer) {
  forget(transfer);
  pause(transfer);
  // The server clears away abandoned uploads itself, so a failure here loses nothing.
  if (transfer.url) await tus.discard(transfer.url).catch(() => {});
}

addEventListener("beforeunload", (event) => transfers.some(isBusy) && event.preventDefault());
