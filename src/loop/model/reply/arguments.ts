// Small models, and the servers that parse their calls, often get a value right and its type wrong.

import { excessOf, isRecord, own } from "../../../base/json.js";
import { checkSchema, type JsonSchema } from "../../../base/schema.js";
import type { ToolInfo } from "../../../sdk/tool.js";
import type { Reply } from "../stream.js";
import { listOf, typeOfValue } from "../view/tools/nodes.js";

type Node = Record<string, unknown>;

/** `tools` have their own schemas, and not those that were fitted to the service. */
export async function withMendedArguments(
  reply: Reply,
  tools: readonly ToolInfo[],
): Promise<Reply> {
  const parts = reply.content.map(async (part) => {
    if (part.type !== "tool-call") return part;
    const tool = tools.find(({ name }) => name === part.toolName);
    return tool ? { ...part, input: await mendArguments(part.input, tool.inputSchema) } : part;
  });
  return { ...reply, content: await Promise.all(parts) };
}

/**
 * A call's arguments, with JSON in a string decoded and a null for an optional one left out,
 * wherever the schema has no place for the original. What the schema accepts is never changed.
 */
export async function mendArguments(given: unknown, schema: JsonSchema): Promise<unknown> {
  const args = decoded(given ?? {}, [{ type: "object" }]);
  if (!isRecord(args)) return given;
  const mended = mend(args, [schema], schema);
  if (mended === args) return args;
  // The walk reads only part of JSON Schema. A broken schema is reported when the call is checked.
  const checked = await checkSchema(schema, args).catch(() => undefined);
  return checked?.issues ? mended : args;
}

/** Returns `given` itself if there is nothing to mend. Any one of `schemas` may describe it. */
function mend(given: unknown, schemas: unknown[], root: JsonSchema): unknown {
  const nodes = alternatives(schemas, root);
  if (nodes.length === 0) return given;
  const value = decoded(given, nodes) ?? given;

  if (Array.isArray(value)) {
    const items = value.map((item, index) => {
      const inner = nodes.map((node) => itemSchema(node, index));
      return mend(item, inner, root);
    });
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  if (!isRecord(value)) return value;

  const entries = Object.entries(value).flatMap(([key, field]): [string, unknown][] => {
    const inner = nodes.map((node) => fieldSchema(node, key));
    const allowed = alternatives(inner, root);
    const isNull = field === null || (field === "null" && !allows(allowed, field));
    if (!isNull || allowed.length === 0) return [[key, mend(field, inner, root)]];
    if (allows(allowed, null)) return [[key, null]];
    const isRequired = nodes.every(({ required }) => listOf(required).includes(key));
    return isRequired ? [[key, field]] : [];
  });
  const isSame =
    entries.length === Object.keys(value).length &&
    entries.every(([key, field]) => field === value[key]);
  return isSame ? value : Object.fromEntries(entries);
}

/** Takes JSON out of a string until it has a type that is allowed. Undefined if it never does. */
function decoded(given: unknown, nodes: Node[]): unknown {
  let value = given;
  while (!allows(nodes, value)) {
    if (typeof value !== "string" || excessOf(value)) return undefined;
    try {
      value = JSON.parse(/^(True|False)$/.test(value) ? value.toLowerCase() : value);
    } catch {
      return undefined;
    }
    // A long id would come out as another number.
    if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) return undefined;
  }
  return value;
}

function allows(nodes: Node[], value: unknown): boolean {
  return nodes.some((node) => {
    const values = "const" in node ? [node.const] : node.enum;
    const types = Array.isArray(values) ? values.map(typeOfValue) : [node.type ?? []].flat();
    if (types.length === 0) return true;
    return (
      types.includes(typeOfValue(value)) || (types.includes("integer") && Number.isInteger(value))
    );
  });
}

/** The schemas, with each reference and each union replaced by what it stands for. */
function alternatives(schemas: unknown[], root: JsonSchema, seen = new Set<Node>()): Node[] {
  return schemas.filter(isRecord).flatMap((node) => {
    if (seen.has(node)) return [];
    seen.add(node);
    const branches = [node.anyOf, node.oneOf, node.allOf].flatMap(listOf);
    if (typeof node.$ref === "string") branches.push(lookUp(node.$ref, root));
    if (branches.length === 0) return [node];
    const inner = alternatives(branches, root, seen);
    return node.type || node.properties ? [node, ...inner] : inner;
  });
}

function lookUp(reference: string, root: JsonSchema): unknown {
  const [base, ...steps] = reference.split("/");
  let node: unknown = base === "#" ? root : undefined;
  for (const step of steps) node = own(Object(node), step.replace(/~1/g, "/").replace(/~0/g, "~"));
  return node;
}

function fieldSchema({ properties, additionalProperties }: Node, key: string): unknown {
  return own(Object(properties), key) ?? additionalProperties;
}

function itemSchema({ prefixItems, items }: Node, index: number): unknown {
  return listOf(prefixItems ?? items)[index] ?? items;
}
