// Gemini takes a small part of OpenAPI 3.0, in which each schema has one type and only the keywords
// of that type: https://ai.google.dev/api/caching#Schema
import {
  both,
  branchesOf,
  either,
  filterKeys,
  listOf,
  mapValues,
  type Node,
  propertiesOf,
  typeOfValue,
  typesOf,
  withNote,
  withoutAllOf,
} from "./nodes.js";

const KEYWORDS: Record<string, readonly string[]> = {
  string: ["minLength", "maxLength"],
  number: ["minimum", "maximum"],
  integer: ["minimum", "maximum"],
  array: ["minItems", "maxItems"],
};
/** What stands for "any value". An array would need a type for its items in turn. */
const ANY = ["string", "number", "boolean", "object"];

/** `given` has no `$ref` and no tuple. */
export function toOpenApi(given: Node): Node {
  return either(formsOf(given));
}

/** Nothing may stand beside `anyOf`, so a choice becomes a list of whole schemas. */
function formsOf(given: Node): Node[] {
  const { description, ...node } = withoutAllOf(given);
  const [first = {}, ...others] = undescribedFormsOf(node);
  if (!description) return [first, ...others];
  const described = { ...first, description };
  return [
    first.description ? withNote(described, String(first.description)) : described,
    ...others,
  ];
}

function undescribedFormsOf(node: Node): Node[] {
  const branches = branchesOf(node);
  if (branches.length === 0) return typesIn(node).map((type) => ofType(String(type), node));
  const shared = filterKeys(node, (key) => key !== "anyOf" && key !== "oneOf");
  if (!shared.properties && !shared.items) {
    return branches.flatMap((branch) => formsOf({ ...shared, ...branch }));
  }
  // A copy of these in each branch would double the schema at every level, so the choice goes.
  const added = branches.flatMap((branch) => Object.entries(propertiesOf(withoutAllOf(branch))));
  const joined = shared.properties
    ? both({ properties: Object.fromEntries(added) }, shared)
    : shared;
  return undescribedFormsOf(joined);
}

function typesIn(node: Node): unknown[] {
  if (node.type) return typesOf(node);
  if (node.properties) return ["object"];
  if (node.items) return ["array"];
  const types = new Set(valuesOf(node).map(typeOfValue));
  return types.size > 0 ? [...types] : ANY;
}

function valuesOf(node: Node): unknown[] {
  return "const" in node ? [node.const] : listOf(node.enum);
}

function ofType(type: string, given: Node): Node {
  if (type === "null") return { type };
  const kept = filterKeys(given, (key) => KEYWORDS[type]?.includes(key) ?? false);
  const node = { type, ...kept };
  if (type === "array") return { ...node, items: toOpenApi((given.items ?? {}) as Node) };
  if (type === "object") return { ...node, ...fieldsOf(given) };

  const values = valuesOf(given).filter(
    (value) => typeof value === type.replace("integer", "number"),
  );
  if (values.length > 0) {
    // Only strings can be listed, and none of them may be empty.
    if (type === "string" && !values.includes("")) return { ...node, enum: values };
    return withNote(node, `One of ${JSON.stringify(values)}.`);
  }
  if (type !== "string" || !given.format) return node;
  return given.format === "date-time"
    ? { ...node, format: given.format }
    : withNote(node, `Format: ${given.format}.`);
}

function fieldsOf(object: Node): Node {
  const properties = mapValues(propertiesOf(object), (node) => toOpenApi(node as Node));
  const required = listOf(object.required).filter((key) => Object.hasOwn(properties, String(key)));
  return required.length ? { properties, required } : { properties };
}
