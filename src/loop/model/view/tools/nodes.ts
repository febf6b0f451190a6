// The ways of walking and joining JSON Schemas that this folder's files share.
import { isRecord } from "../../../../base/json.js";

/** A schema, or a schema within one. It comes from outside, so any keyword may hold anything. */
export type Node = Record<string, unknown>;

const HOLDS_SCHEMAS =
  /^((all|any|one)Of|not|if|then|else|contains|propertyNames|items|prefixItems|(additional|unevaluated)(Items|Properties))$/;
const HOLDS_NAMED = /^(properties|patternProperties|dependentSchemas|\$defs|definitions)$/;

/** A copy with `change` applied to each schema directly in it. `true` and `false` are kept. */
export function mapChildren(node: Node, change: (child: Node, keyword: string) => Node): Node {
  return mapValues(node, (value, keyword) => {
    const one = (child: unknown): unknown => (isRecord(child) ? change(child, keyword) : child);
    if (HOLDS_NAMED.test(keyword)) return isRecord(value) ? mapValues(value, one) : value;
    if (!HOLDS_SCHEMAS.test(keyword)) return value;
    return Array.isArray(value) ? value.map(one) : one(value);
  });
}

export function mapValues(node: Node, change: (value: unknown, key: string) => unknown): Node {
  return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, change(value, key)]));
}

export function filterKeys(node: Node, keep: (key: string, value: unknown) => boolean): Node {
  return Object.fromEntries(Object.entries(node).filter(([key, value]) => keep(key, value)));
}

export function typeOfValue(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function propertiesOf({ properties }: Node): Record<string, Node> {
  return isRecord(properties) ? (properties as Record<string, Node>) : {};
}

export function typesOf({ type }: Node): unknown[] {
  return type === undefined ? [] : [type].flat();
}

export function branchesOf({ anyOf, oneOf }: Node): Node[] {
  return listOf(anyOf ?? oneOf).filter(isRecord);
}

/** Says in words what a keyword that was removed had said. */
export function withNote(node: Node, note: string): Node {
  return { ...node, description: [node.description, note].filter(Boolean).join(" ") };
}

/** A schema that takes what any of these takes. */
export function either(nodes: readonly Node[]): Node {
  const distinct = [...new Map(nodes.map((node) => [JSON.stringify(node), node])).values()];
  return distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {});
}

/** A schema for what fits both. Where they disagree the second counts, so it may take more. */
export function both(first: Node, second: Node): Node {
  const joined = { ...first, ...second };
  if (first.properties && second.properties) {
    const [earlier, later] = [propertiesOf(first), propertiesOf(second)];
    joined.properties = mapValues({ ...earlier, ...later }, (node, key) =>
      Object.hasOwn(earlier, key) ? both(earlier[key] as Node, node as Node) : node,
    );
  }
  if (first.required && second.required) {
    joined.required = [...new Set([...listOf(first.required), ...listOf(second.required)])];
  }
  return joined;
}

/** The same schema with its `allOf` worked in. */
export function withoutAllOf({ allOf, ...node }: Node): Node {
  return [...listOf(allOf).filter(isRecord).map(withoutAllOf), node].reduce(both);
}
