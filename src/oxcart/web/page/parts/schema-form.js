// A JSON schema's parameters as fields, and the fields' values as arguments.

import { field, h, select } from "../dom.js";
import { t } from "../words.js";
import { asText } from "./results.js";

const LONG_TEXT = /code|sql|content|text|data/;

// An optional parameter may be written as "this, or null".
function plain(schema) {
  const options = (schema.anyOf ?? schema.oneOf ?? []).filter((each) => each.type !== "null");
  const merged = options.length === 1 ? { ...options[0], ...schema } : schema;
  const types = [merged.type].flat().filter((type) => type !== "null");
  return { ...merged, type: types.length === 1 ? types[0] : undefined };
}

// A long id would lose digits as a number, so it goes as text. The tool converts it.
const asNumber = (text) => (text.length < 16 && isFinite(text) ? Number(text) : text);

function controlFor(name, schema, required) {
  const usual = schema.default == null ? "" : asText(schema.default);
  const attributes = { name, required, placeholder: usual };
  const choices = schema.enum ?? (schema.type === "boolean" && [true, false]);
  if (choices) {
    const options = choices.map((choice) => [JSON.stringify(choice), String(choice)]);
    return [select(attributes, [["", usual && t("Default ({})", usual)], ...options]), JSON.parse];
  }
  if (schema.type === "integer" || schema.type === "number") {
    const range = { min: schema.minimum, max: schema.maximum, step: schema.type === "number" && "any" };
    return [h("input", { type: "number", ...attributes, ...range }), asNumber];
  }
  if (schema.type === "string") {
    const isLong = LONG_TEXT.test(name);
    return [
      h(isLong ? "textarea.code" : "input", { ...attributes, rows: isLong && 4, spellcheck: "false" }),
      String,
    ];
  }
  const item = schema.type === "array" && plain(schema.items ?? {});
  if (["string", "integer", "number"].includes(item.type)) {
    const placeholder = schema.default?.join("\n") || t("One a line");
    const lines = (text) =>
      text
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean);
    const read = item.type === "string" ? String : asNumber;
    return [h("textarea", { ...attributes, rows: 3, placeholder }), (text) => lines(text).map(read)];
  }
  function fromJson(text) {
    try {
      return JSON.parse(text);
    } catch {
      if (!schema.type) return text;
      throw new Error(
        t("{} must be JSON, such as {}", name, schema.type === "array" ? '[{"a": 1}]' : '{"a": 1}'),
      );
    }
  }
  return [h("textarea.code", { ...attributes, rows: 3, placeholder: usual || "JSON" }), fromJson];
}

export function schemaForm({ properties = {}, required = [] }) {
  const parameters = Object.entries(properties).map(([name, given]) => {
    const schema = plain(given);
    const [control, read] = controlFor(name, schema, required.includes(name));
    const label = [name, !required.includes(name) && h("span.hint", {}, ` ${t("optional")}`)];
    return { name, control, read, element: field(label, control, schema.description) };
  });
  const filled = () => parameters.filter(({ control }) => control.value !== "");
  return {
    fields: parameters.map(({ element }) => element),
    values: () => Object.fromEntries(filled().map(({ name, control, read }) => [name, read(control.value)])),
  };
}
