// Changes a config file's `plugins` or `mcpServers`, and leaves the rest of its text, comments included, as it is.

import { accessSync, constants, existsSync, readFileSync, realpathSync } from "node:fs";
import { extname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { attempt } from "../../base/errors.js";
import { writeWhole } from "../../base/files.js";
import { isRecord, own, toJson } from "../../base/json.js";
import { LISTS, SECTIONS } from "../normalise/plugin-forms.js";
import type { Path } from "../paths.js";
import * as json from "./json.js";
import * as toml from "./toml.js";
import * as yaml from "./yaml.js";

/** With no value, what is at the path is removed. */
interface Edit {
  path: Path;
  value?: unknown;
}

/** An edit yields the new text, or several guesses at it. */
interface Syntax {
  parse(text: string): { value: unknown };
  insert(text: string, path: Path, value: unknown): string | string[];
  remove(text: string, path: Path): string | string[];
}

const SYNTAXES: Record<string, Syntax> = {
  ".yaml": yaml,
  ".yml": yaml,
  ".json": json,
  ".toml": toml,
};

const ENABLED = "plugins.enabled";

/** Adds the name to the enabled plugins. False if the file could not be edited. */
export function enableIn(file: string, name: string): boolean {
  return edit(file, ({ plugins, [ENABLED]: dotted }) => {
    // One that is listed and switched off is left to the person who switched it off.
    if (Array.isArray(plugins) && plugins.some((item) => item?.name === name)) return [];
    // The dotted list comes after the section's, so the new plugin's hooks still run last.
    if (Array.isArray(dotted)) return [{ path: [ENABLED, dotted.length], value: name }];
    if (Array.isArray(plugins)) return [{ path: ["plugins", plugins.length], value: { name } }];
    if (!isRecord(plugins)) return [{ path: ["plugins"], value: { enabled: [name] } }];
    const { enabled } = plugins;
    if (!Array.isArray(enabled)) return [{ path: ["plugins", "enabled"], value: [name] }];
    return [{ path: ["plugins", "enabled", enabled.length], value: name }];
  });
}

/** Adds one grant after those that the plugin has. False if the file could not be edited. */
export function grantIn(file: string, name: string, grant: string): boolean {
  return edit(file, (config) => [place(config, [], ["plugins", "grants", name], [grant])]);
}

/** For a plugin that has no trust level there yet. */
export function trustIn(file: string, name: string, trust: string): boolean {
  return edit(file, (config) => [place(config, [], ["plugins", "trust", name], trust)]);
}

export function addServerIn(file: string, name: string, entry: object): boolean {
  return edit(file, (config) => [place(config, [], ["mcpServers", name], entry)]);
}

/**
 * `rest` leads from `value` to where `added` belongs, and the file may join any of its steps with
 * dots. A list of one item is added to the end of a list that is there.
 */
function place(value: Record<string, unknown>, path: Path, rest: string[], added: unknown): Edit {
  for (let count = rest.length; count > 0; count--) {
    const key = rest.slice(0, count).join(".");
    const inner = own(value, key);
    if (isRecord(inner)) return place(inner, [...path, key], rest.slice(count), added);
    if (Array.isArray(inner) && Array.isArray(added) && count === rest.length)
      return { path: [...path, key, inner.length], value: added[0] };
  }
  // A list of plugins has no place for these, so they get a dotted key beside it.
  const count = rest[0] === "plugins" && Array.isArray(value.plugins) ? 2 : 1;
  const nested = rest.slice(count).reduceRight((inner, key) => ({ [key]: inner }), added);
  return { path: [...path, rest.slice(0, count).join(".")], value: nested };
}

/** Takes out every mention of the name. False if the file could not be edited. */
export function forgetIn(file: string, name: string): boolean {
  const lists = ["plugins", ...LISTS.map((key) => `plugins.${key}`)];
  const sections = SECTIONS.map((key) => `plugins.${key}`);

  /** `place` is where the value belongs, however its path is split into dotted keys. */
  function mentions(value: unknown, path: Path, place: string): Edit[] {
    if (sections.some((section) => `${place}.`.startsWith(`${section}.${name}.`)))
      return [{ path }];
    if (Array.isArray(value) && lists.includes(place)) {
      return value
        .flatMap((item, index) => ((item?.name ?? item) === name ? { path: [...path, index] } : []))
        .reverse();
    }
    if (!isRecord(value)) return [];
    return Object.entries(value).flatMap(([key, inner]) =>
      mentions(inner, [...path, key], place ? `${place}.${key}` : key),
    );
  }

  return edit(file, (config) => mentions(config, [], ""));
}

/** Writes only if the new text means exactly the old config with these edits. */
function edit(file: string, plan: (config: Record<string, unknown>) => Edit[]): boolean {
  const syntax = SYNTAXES[extname(file).toLowerCase()];
  const exists = existsSync(file);
  const original = exists ? readFileSync(file, "utf8") : "";
  // Text in another encoding would not survive being written back.
  if (!syntax || /[\0\uFFFD]/.test(original)) return false;
  const mark = original.startsWith("\uFEFF") ? "\uFEFF" : "";
  let text = original.slice(mark.length).replaceAll("\r\n", "\n");
  const expected = meaningOf(text, syntax);
  if (!expected) return false;
  const edits = plan(expected);
  for (const { path, value } of edits) {
    apply(expected, { path, value });
    const guesses =
      value === undefined ? syntax.remove(text, path) : syntax.insert(text, path, value);
    const right = [guesses].flat().find((guess) => isSame(meaningOf(guess, syntax), expected));
    if (right === undefined) return false;
    text = right;
  }
  if (edits.length === 0) return false;
  if (original.includes("\r\n")) text = text.replaceAll("\n", "\r\n");
  try {
    if (exists) accessSync(file, constants.W_OK);
    writeWhole(exists ? realpathSync(file) : file, mark + text);
    return true;
  } catch {
    // The caller says what to write by hand.
    return false;
  }
}

function meaningOf(text: string, syntax: Syntax): Record<string, unknown> | undefined {
  const value = attempt(() => toJson(syntax.parse(text).value ?? {}));
  return isRecord(value) ? value : undefined;
}

/** In TOML, a section goes with its last entry. So an empty one counts as none. */
function isSame(actual: Record<string, unknown> | undefined, expected: object): boolean {
  const isEmpty = (value: unknown): boolean => ["{}", "[]"].includes(JSON.stringify(value));
  const sections = ["plugins", ...SECTIONS, ...SECTIONS.map((key) => `plugins.${key}`)];
  const bare = (config: object): unknown =>
    JSON.parse(JSON.stringify(config), (key, value) =>
      sections.includes(key) && isEmpty(value) ? undefined : value,
    );
  return actual !== undefined && isDeepStrictEqual(bare(actual), bare(expected));
}

function apply(config: object, { path, value }: Edit): void {
  const parent: object = path.slice(0, -1).reduce((at, step) => Reflect.get(at, step), config);
  const key = path.at(-1) ?? "";
  if (value !== undefined) Reflect.set(parent, key, value);
  else if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else Reflect.deleteProperty(parent, key);
}
