export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** A deep copy that holds only what JSON can. Throws on a cycle or a BigInt. */
export function toJson(value: unknown): Json {
  if (typeof value === "string") return value;
  return JSON.parse(JSON.stringify(value) ?? "null");
}

/** Freezes a value in depth. What is already frozen is taken to be so all the way down. */
export function freeze<T>(value: T): T {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  for (const child of Object.values(value)) freeze(child);
  return Object.freeze(value);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Names come from outside, and one such as `constructor` must not find what objects inherit. */
export function own<T>(record: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

/** Adds an item to the list under `key`, and starts that list if there is none. */
export function appendTo<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

// Bounds on JSON from outside: a plugin, a model or a client. See docs/reference/limits.md.
export const LARGEST_MESSAGE = 16 * 2 ** 20;
/** The host walks values by recursion, so a deep one could overflow its stack. */
const DEEPEST_MESSAGE = 128;
/** Parsed, a value takes many times the two or three bytes of its text. */
const MOST_VALUES = 1_000_000;

export const TOO_LARGE = `larger than ${LARGEST_MESSAGE / 2 ** 20} MiB`;

/** How a JSON text goes beyond the bounds, if it does. This is known before it is parsed. */
export function excessOf(json: string, largest = LARGEST_MESSAGE): string | undefined {
  if (Buffer.byteLength(json) > largest) return `larger than ${largest / 2 ** 20} MiB`;
  let [depth, values, inText] = [0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === "\\") at++;
    else if (character === '"') inText = !inText;
    else if (inText) continue;
    else if (character === "]" || character === "}") depth--;
    else if (character === ",") values++;
    else if (character === "[" || character === "{") {
      values++;
      if (++depth > DEEPEST_MESSAGE) return `nested more than ${DEEPEST_MESSAGE} deep`;
    }
  }
  return values > MOST_VALUES ? `made of more than ${MOST_VALUES} values` : undefined;
}
