// The API's reference, drawn from /openapi.json. Calls that only read can be tried in place.

import { send, withQuery } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { form } from "../../parts/dialog.js";
import { badge, card, pageHead } from "../../parts/widgets.js";
import { prose, Schemas } from "./schema.js";

const LONGEST_ANSWER = 20000;
const TONES = { get: "good", delete: "bad", post: "busy", put: "busy", patch: "busy" };

const inQuotes = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(method, url, content = {}) {
  const [type] = Object.keys(content);
  const body = content["application/json"]
    ? " --json @body.json"
    : type
      ? ` -H 'Content-Type: ${type}' --data-binary @FILE`
      : "";
  const verb = { get: "", head: " -I" }[method] ?? ` -X ${method.toUpperCase()}`;
  return h(
    "pre",
    `curl${verb} -H "Authorization: Bearer $EARMARK_TOKEN"${body} ${inQuotes(location.origin + url)}`,
  );
}

async function answerTo(url) {
  const response = await send(url);
  const type = response.headers.get("Content-Type");
  if (type !== "application/json") {
    await response.body?.cancel();
    return h("p", `The answer is ${type}. `, h("a", { href: url, download: true }, "Download it"));
  }
  const text = JSON.stringify(await response.json(), null, 2);
  return h(
    "pre.answer",
    { tabindex: 0 },
    text.slice(0, LONGEST_ANSWER),
    text.length > LONGEST_ANSWER && "\n…",
  );
}

function trial(path, parameters, schemas) {
  const output = h(".stack");
  const box = ({ name, required }) => h("input", { name, required, "aria-label": name, size: 14 });
  const submit = async (values) => {
    const query = parameters
      .filter((each) => each.in === "query")
      .map(({ name }) => [name, values[name]]);
    const url = withQuery(
      path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values[name])),
      Object.fromEntries(query),
    );
    fill(output);
    fill(output, curl("get", url), await answerTo(url));
  };
  return [
    form(
      submit,
      parameters.length > 0 && schemas.table(parameters, { isInput: true, box }),
      h("button", "Try it"),
    ),
    output,
  ];
}

function bodyOf(title, content, schemas, isInput) {
  if (!content || !Object.keys(content).length) return null;
  const schema = content["application/json"]?.schema;
  const fields = schema ? schemas.fields(schema) : [];
  return [
    h("h3", title, " ", h("small", Object.keys(content).join(", "))),
    fields.length > 0 && schemas.table(fields, { isInput }),
  ];
}

function details({ method, path, description, parameters, requestBody, responses }, schemas) {
  const [status, answer] = Object.entries(responses)[0];
  const request = [
    parameters.length > 0 && schemas.table(parameters, { isInput: true }),
    bodyOf("Body", requestBody?.content, schemas, true),
  ];
  return [
    description && h("p", prose(description)),
    method === "get"
      ? trial(path, parameters, schemas)
      : [request, curl(method, path, requestBody?.content)],
    bodyOf(`Answer ${status}`, answer.content, schemas, false) ?? h("h3", `Answer ${status}`),
  ];
}

function operation(each, schemas) {
  const { method, path, summary } = each;
  const body = h(".stack.padded");
  const line = h(
    "summary",
    badge(method.toUpperCase(), TONES[method]),
    h("code", path),
    h("span.muted.grow", prose(summary)),
    h("small", each["x-role"] ?? "public"),
  );
  const ontoggle = () => body.childElementCount || fill(body, details(each, schemas));
  return h(
    "li",
    { "data-words": `${method} ${path} ${summary}`.toLowerCase() },
    h("details.operation", { ontoggle }, line, body),
  );
}

export default async function ({ signal }) {
  const description = await (await send("/openapi.json", { signal })).json();
  const schemas = new Schemas(description);
  const operations = Object.entries(description.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, each]) => ({ ...each, method, path })),
  );
  const topics = [...Map.groupBy(operations, ({ tags }) => tags[0].replaceAll("_", " "))]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([topic, members]) =>
      card(
        topic,
        null,
        h(
          "ul.list",
          members.map((each) => operation(each, schemas)),
        ),
      ),
    );

  function filter({ target }) {
    const words = target.value.toLowerCase().split(/\s+/);
    for (const topic of topics) {
      const rows = [...topic.querySelectorAll("[data-words]")];
      for (const row of rows) row.hidden = !words.every((word) => row.dataset.words.includes(word));
      topic.hidden = rows.every((row) => row.hidden);
    }
  }

  const basics =
    "Send a token as `Authorization: Bearer TOKEN`; make one under System. " +
    'Lists are `{"items": […], "next": cursor}`, and errors are RFC 9457 problem documents.';
  return [
    pageHead(
      "API",
      h("input", {
        type: "search",
        placeholder: "Filter",
        "aria-label": "Filter the calls",
        oninput: filter,
      }),
      h("a.button", { href: "/openapi.json", download: true }, "openapi.json"),
    ),
    h("p.muted", prose(`${description.info.description} ${basics}`)),
    topics,
  ];
}
