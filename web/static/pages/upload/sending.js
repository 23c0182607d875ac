// What this browser is sending: progress, speed and time left.

import { fill, h, named, refill } from "../../lib/dom.js";
import { bytes, duration } from "../../lib/format.js";
import { cancel, events, pause, resume, transfers } from "../../lib/transfers.js";
import { toast } from "../../parts/toast.js";
import { badge, button, card, progress } from "../../parts/widgets.js";

const TONES = { sending: "busy", reconnecting: "busy", failed: "bad" };

// By then the user may be on another page.
events.addEventListener("failed", ({ detail }) =>
  toast([named(detail.name), ` was not sent. ${detail.message}`], { isError: true }),
);

function summary({ state, sent, size, speed, message }) {
  const amount = `${bytes(sent)} of ${bytes(size)}`;
  if (state === "failed") return message;
  if (state === "interrupted")
    return `${amount} arrived. Drop or choose it again to send the rest.`;
  if (state === "reconnecting") return `${amount}. It goes on as soon as the server answers.`;
  if (state !== "sending" || !speed) return amount;
  return `${amount} · ${bytes(speed)}/s · ${duration(Math.ceil((size - sent) / speed))} left`;
}

function controls(transfer) {
  const { state } = transfer;
  const action = { paused: ["Resume", resume], failed: ["Retry", resume] }[state] ?? [
    "Pause",
    pause,
  ];
  return [
    badge(state, TONES[state]),
    state !== "interrupted" && button(action[0], () => action[1](transfer), { kind: "quiet" }),
    button("Cancel", () => cancel(transfer), { kind: "quiet" }),
  ];
}

function row(transfer) {
  const [buttons, bar, text] = [h(".row"), progress(0, "Sent"), h("small")];
  const title = h(
    ".grow.cut",
    h("strong", named(transfer.name)),
    h("span.muted", " to ", named(transfer.metadata.collection)),
  );
  const update = () => {
    refill(buttons, transfer.state, () => controls(transfer));
    bar.value = transfer.sent / (transfer.size || 1);
    fill(text, summary(transfer));
  };
  return Object.assign(h("li.job", h(".row", title, buttons), bar, text), { update });
}

export function sending(signal) {
  const list = h("ul.list");
  const element = card("Sending", null, list);
  const update = () => {
    element.hidden = !transfers.length;
    refill(
      list,
      transfers.map(({ key }) => key),
      () => transfers.map(row),
    );
    for (const item of list.children) item.update();
  };
  events.addEventListener("change", update, { signal });
  update();
  return element;
}
