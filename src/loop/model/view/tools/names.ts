// A name that a service refuses is sent as an alias, and the reply's calls get the real one back.

import type { LanguageModelV3Message } from "@ai-sdk/provider";
import { sha256 } from "../../../../base/hash.js";
import { isRecord } from "../../../../base/json.js";
import { listOf, mapChildren, type Node, propertiesOf } from "./nodes.js";

/** From one name to another. */
export type Names = Readonly<Record<string, string>>;

/** What a tool, and the keys anywhere in its arguments, are to be called. */
export interface Renaming {
  name: string;
  keys: Names;
}

/** It fits every service. The hash keeps it apart from other names, and the same at each step. */
export function aliasOf(name: string): string {
  const hash = sha256(name).slice(0, 6);
  const words = name.replace(/\W+/g, "_").replace(/^[\d_]+|_+$/g, "");
  return `${words.slice(-56).replace(/^[\d_]+/, "") || "name"}_${hash}`;
}

export function aliasProperties(root: Node, allowed: RegExp): { schema: Node; keys: Names } {
  const keys = new Map<string, string>();
  const rename = (key: string): string => {
    if (!allowed.test(key) && !keys.has(key)) keys.set(key, aliasOf(key));
    return keys.get(key) ?? key;
  };
  function visit(given: Node): Node {
    const node = mapChildren(given, visit);
    const properties = Object.entries(propertiesOf(node));
    if (node.properties) {
      node.properties = Object.fromEntries(properties.map(([key, inner]) => [rename(key), inner]));
    }
    if (node.required) node.required = listOf(node.required).map((key) => rename(String(key)));
    return node;
  }
  return { schema: visit(root), keys: Object.fromEntries(keys) };
}

export function inverse(names: Names): Names {
  return Object.fromEntries(Object.entries(names).map(([from, to]) => [to, from]));
}

/** A call or a result under its new names. Any other part is left as it is. */
export function renamePart<Part extends { type: string }>(
  part: Part,
  renamings: ReadonlyMap<string, Renaming>,
): Part {
  const renaming = "toolName" in part && renamings.get(String(part.toolName));
  if (!renaming) return part;
  const input = "input" in part && { input: renameKeys(part.input, renaming.keys) };
  return { ...part, toolName: renaming.name, ...input };
}

export function renameInMessage(
  message: LanguageModelV3Message,
  renamings: ReadonlyMap<string, Renaming>,
): LanguageModelV3Message {
  if (message.role !== "assistant" && message.role !== "tool") return message;
  const content = message.content.map((part) => renamePart(part, renamings));
  const isSame = content.every((part, i) => part === message.content[i]);
  return isSame ? message : ({ ...message, content } as LanguageModelV3Message);
}

function renameKeys(value: unknown, keys: Names): unknown {
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, keys));
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => [
    Object.hasOwn(keys, key) ? keys[key] : key,
    renameKeys(inner, keys),
  ]);
  return Object.fromEntries(entries);
}
