// When Earmark trains by itself.

import { api } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { dateTime } from "../../lib/format.js";
import { reload } from "../../lib/router.js";
import { can } from "../../lib/session.js";
import { ask } from "../../parts/dialog.js";
import { button, card, checkbox, facts, field, suggesting } from "../../parts/widgets.js";

const DAYS = [
  "Sunday",
  "Monday",
  "Tuesday",
  "Wednesday",
  "Thursday",
  "Friday",
  "Saturday",
  "Sunday",
];

/** The common lines in words, and any other as it is. */
function describe(cron) {
  const [, minute, hour, day] = cron.match(/^(\d+) (\d+) \* \* ([*0-7])$/) ?? [];
  if (!day) return h("code", cron);
  return `Every ${DAYS[day] ?? "day"} at ${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
}

async function change({ cron, timezone, enabled }) {
  const fields = [
    checkbox("Train on a schedule", { name: "enabled", checked: enabled }),
    field(
      "When",
      h("input", { name: "cron", value: cron, required: true }),
      "Minute, hour, day, month, weekday. 0 3 * * * is every night at 03:00; 0 3 * * 0 is Sundays only.",
    ),
    field(
      "Time zone",
      suggesting(Intl.supportedValuesOf("timeZone"), {
        name: "timezone",
        value: timezone,
        required: true,
      }),
    ),
  ];
  const submit = (values) => api.put("/schedule", { ...values, enabled: Boolean(values.enabled) });
  if (await ask("Change the schedule", fields, "Save", submit)) reload();
}

export function scheduleCard(schedule) {
  const { cron, timezone, enabled, next_run_at } = schedule;
  const when = enabled
    ? [
        ["When", [describe(cron), ` (${timezone})`]],
        ["Next, in your time", dateTime(next_run_at)],
      ]
    : [["When", "Only on request"]];
  return card(
    "Schedule",
    can("admin") && button("Change", () => change(schedule)),
    h(".padded.stack", facts(when), h("small", "A run is skipped when no label has changed.")),
  );
}
