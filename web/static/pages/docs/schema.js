// JSON Schema as tables of fields.

import { h } from "../../lib/dom.js";
import { table } from "../../parts/widgets.js";

const DEEPEST = 4;

/** Text in which `backticks` mark code. */
export const prose = (text = "") =>
  text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export class Schemas {
  constructor(description) {
    this.shared = description.components.schemas;
  }

  resolve(schema) {
    return schema.$ref ? this.shared[schema.$ref.split("/").at(-1)] : schema;
  }

  typeOf(given) {
    const schema = this.resolve(given);
    if (schema.anyOf) return schema.anyOf.map((each) => this.typeOf(each)).join(" or ");
    if (schema.enum) return schema.enum.join(" | ");
    if (schema.items) return `list of ${this.typeOf(schema.items)}`;
    return schema.format ?? schema.type ?? "any";
  }

  /** Every field, the nested ones under names such as `items[].score`. */
  fields(given, prefix = "", depth = 0) {
    const schema = this.resolve(given);
    if (depth > DEEPEST) return [];
    if (schema.anyOf) return schema.anyOf.flatMap((each) => this.fields(each, prefix, depth));
    if (schema.items) return this.fields(schema.items, prefix.replace(/\.$/, "[]."), depth);
    if (schema.additionalProperties?.$ref)
      return this.fields(schema.additionalProperties, `${prefix}*.`, depth + 1);
    return Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
      {
        name: prefix + name,
        schema: field,
        description: field.description,
        required: schema.required?.includes(name),
      },
      ...this.fields(field, `${prefix}${name}.`, depth + 1),
    ]);
  }

  /** `fields` have a name, a schema, a description and `required`, as parameters do. */
  table(fields, { isInput = false, box } = {}) {
    const meaning = ({ description, schema }) => [
      prose(description),
      isInput &&
        schema.default != null &&
        h("span.muted", " Default: ", h("code", JSON.stringify(schema.default))),
    ];
    const columns = [
      [
        "Name",
        ({ name, required }) => [h("code", name), isInput && required && h("small", " required")],
        "tight",
      ],
      ["Type", ({ schema }) => h("span.muted", this.typeOf(schema)), "type"],
      ["Meaning", meaning, "wraps"],
      box && ["Value", box, "tight"],
    ];
    return table(
      columns,
      isInput ? fields.toSorted((a, b) => Boolean(b.required) - Boolean(a.required)) : fields,
    );
  }
}
