import { randomUUID } from "node:crypto";
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { attempt, ConfigurationError, messageOf } from "../../base/errors.js";
import { writeWhole } from "../../base/files.js";
import { isRecord, own } from "../../base/json.js";
import { readJson } from "../../base/syntax/decode.js";
import { GIT_FOLDER, PACKAGE, parseSource } from "./source.js";

const LOCK_VERSION = 2;
/** All that a pin of format 1 can hold. Any other key is optional, and makes the lock format 2. */
const FORMAT_1 = [
  "source",
  "version",
  "commit",
  "folder",
  "entry",
  "hash",
  "permissions",
  "dependencies",
];
const VERSION = String.raw`\d+\.\d+\.\d+(?:[-+][\w.+-]+)?`;

const matching = (pattern: string): z.ZodString =>
  z.string().regex(new RegExp(`^${pattern}$`), "not a valid value");

/** Each package's place below `node_modules`, and its version, or `npm:name@version` for an alias. */
export const treeShape = z.record(
  matching(`(?:${PACKAGE}/node_modules/)*${PACKAGE}`),
  matching(`(?:npm:${PACKAGE}@)?${VERSION}`),
);

const pinShape = z
  .strictObject({
    source: z.string(),
    version: matching(VERSION).optional(),
    /** Where its npm package is, if not in the user's own registry. */
    registry: matching(String.raw`https?://\S+`).optional(),
    commit: matching("[0-9a-f]{40}(?:[0-9a-f]{24})?").optional(),
    /** The part of the repository that is the plugin. */
    folder: z.string().regex(GIT_FOLDER, "not a valid value").optional(),
    /** The branch, tag or range within which `tenon plugin update` looks for a newer version. */
    follows: matching(String.raw`[\w^~<>=*][\w^~<>=*.+|/@ -]*`).optional(),
    /** The entry that it was added by, which `tenon plugin update` reads again. */
    marketplace: z.strictObject({ name: z.string(), entry: z.string() }).optional(),
    /** What that entry adds to its manifest. */
    manifest: z.record(z.string(), z.unknown()).optional(),
    /** `file` or `file:Export` within the source, or `.` for a bundle. Unset when the source is itself the file. */
    entry: z.string().optional(),
    hash: matching("sha256-[0-9a-f]{64}"),
    permissions: z.array(z.string()),
    /** The grants that `tenon plugin add` wrote into the config, which the flow rule does not exempt. */
    granted: z.array(z.string()).optional(),
    /** The kinds of a bundle's parts that were reviewed, of those in `formats/bundle/waiting.ts`. */
    parts: z.array(z.string()).optional(),
    dependencies: treeShape.optional(),
  })
  .refine(isWhole, "its source is not valid, or lacks its version, commit or entry");

const pluginName = matching(String.raw`[A-Za-z0-9][\w-]{0,63}`);

/** By server, and then by `tool NAME`, `prompt NAME` or `instructions`. */
const toolPinsShape = z.record(
  z.string(),
  z.record(
    z.string(),
    z.object({ description: z.string(), hash: matching("sha256-[0-9a-f]{64}") }),
  ),
);

const lockShape = z.strictObject({
  lockVersion: z.literal([1, LOCK_VERSION]),
  plugins: z.record(pluginName, pinShape),
  /** What each plugin's MCP servers offer. A server of the config is a plugin that has no pin. */
  tools: z.record(pluginName, toolPinsShape).optional(),
  /** By server, the registries that `tenon mcp add` granted, which the flow rule does not exempt. */
  granted: z.record(pluginName, z.array(z.string())).optional(),
});

export type Tree = z.infer<typeof treeShape>;
export type Pin = z.infer<typeof pinShape>;
type LockFile = Omit<z.infer<typeof lockShape>, "lockVersion">;
type ToolPins = z.infer<typeof toolPinsShape>;
export type Lock = Map<string, Pin>;

function isWhole(pin: Partial<Record<"source" | "version" | "commit" | "entry", string>>): boolean {
  const source = attempt(() => parseSource(pin.source ?? ""));
  if (!source || source.address !== pin.source) return false;
  const exact = source.kind === "npm" ? pin.version : source.kind !== "git" || pin.commit;
  return source.kind === "path" || Boolean(exact && pin.entry);
}

export function isFetched({ source }: Pin): boolean {
  return parseSource(source).kind !== "path";
}

function lockPath(folder: string): string {
  return join(folder, "tenon.lock");
}

export function readLock(folder: string): Lock {
  return new Map(Object.entries(readLockFile(folder).plugins));
}

/** By plugin. The servers of one that is not here are not pinned. */
export function readToolPins(folder: string): Record<string, ToolPins> {
  return readLockFile(folder).tools ?? {};
}

export function readServerGrants(folder: string, server: string): string[] {
  return own(readLockFile(folder).granted ?? {}, server) ?? [];
}

/** Empty when there is no lock. One that cannot be understood is never taken for empty. */
function readLockFile(folder: string): LockFile {
  const file = lockPath(folder);
  if (!lstatSync(file, { throwIfNoEntry: false })) return { plugins: {} };
  const damaged = (why: string): ConfigurationError =>
    new ConfigurationError(
      `${file} is damaged: ${why}. Restore it from version control, or delete it and add the plugins again.`,
    );
  let value: unknown;
  try {
    value = readJson(file);
  } catch (error) {
    const isSyntax = error instanceof SyntaxError;
    throw damaged(isSyntax ? "it is not valid JSON, as after a merge conflict" : messageOf(error));
  }
  const version = isRecord(value) ? value.lockVersion : undefined;
  if (typeof version === "number" && version > LOCK_VERSION) {
    throw new ConfigurationError(
      `${file} has format ${version}, and this Tenon reads up to format ${LOCK_VERSION}. Upgrade Tenon.`,
    );
  }
  const { data, error } = lockShape.safeParse(value);
  if (data) return data;
  const [issue] = error.issues;
  throw damaged([issue?.path.join("."), issue?.message].filter(Boolean).join(": "));
}

/** A plugin that is no longer in the lock loses the pins of its tools too. */
export function writeLock(folder: string, lock: Lock): void {
  const { plugins, tools = {}, granted } = readLockFile(folder);
  const kept = Object.entries(tools).filter(([name]) => lock.has(name) || !own(plugins, name));
  const text = textOf({
    plugins: Object.fromEntries(lock),
    tools: Object.fromEntries(kept),
    granted,
  });
  writeWhole(lockPath(folder), text);
}

export function writeToolPins(folder: string, plugin: string, pins: ToolPins): void {
  const lock = readLockFile(folder);
  writeInPlace(folder, { ...lock, tools: { ...lock.tools, [plugin]: pins } });
}

/** Records a new server of the config, whose tools are pinned when it first answers. */
export function writeServer(folder: string, server: string, grants: string[]): void {
  const { plugins, tools, granted } = readLockFile(folder);
  const all = Object.entries({ ...granted, [server]: grants }).filter(([, some]) => some[0]);
  writeInPlace(folder, {
    plugins,
    tools: { ...tools, [server]: {} },
    granted: Object.fromEntries(all),
  });
}

/** A sandbox that is running keeps this file read-only, and would not keep a new one so. */
function writeInPlace(folder: string, lock: LockFile): void {
  const text = textOf(lock);
  const file = lockPath(folder);
  // Not emptied first, since another process may be reading it.
  writeFileSync(file, text, { flag: existsSync(file) ? "r+" : "wx" });
  truncateSync(file, Buffer.byteLength(text));
}

function textOf({ plugins, tools = {}, granted = {} }: LockFile): string {
  const sorted = (byName: object): object =>
    Object.fromEntries(Object.entries(byName).sort(([a], [b]) => (a < b ? -1 : 1)));
  // An older Tenon goes on reading a lock that holds nothing new, and says to upgrade for any other.
  const isNew = ([key, value]: [string, unknown]): boolean =>
    value !== undefined && !FORMAT_1.includes(key);
  const [hasTools, hasGrants] = [tools, granted].map((part) => Object.keys(part).length > 0);
  const isFormat1 =
    !hasTools && !hasGrants && !Object.values(plugins).flatMap(Object.entries).some(isNew);
  // Parsing puts each pin's keys in one order, and nothing is written that could not be read.
  const lock = lockShape.parse({
    lockVersion: isFormat1 ? 1 : LOCK_VERSION,
    plugins: sorted(plugins),
    tools: hasTools ? sorted(tools) : undefined,
    granted: hasGrants ? sorted(granted) : undefined,
  });
  return `${JSON.stringify(lock, null, 2)}\n`;
}

/** Where fetched code is kept. */
const rootOf = (folder: string): string => join(folder, ".tenon", "installed");

/** Holds `package` and `node_modules`. It is named for its hash, so new code never has an old path. */
export function installedFolder(folder: string, { hash }: Pin): string {
  return join(rootOf(folder), hash.replace("sha256-", "").slice(0, 16));
}

/** Copies fetched code to where its pin is looked for, in place of whatever is there. */
export function install(code: string, pin: Pin, folder: string): void {
  const target = installedFolder(folder, pin);
  const draft = `${target}.${randomUUID()}.tmp`;
  mkdirSync(rootOf(folder), { recursive: true, mode: 0o700 });
  writeWhole(join(rootOf(folder), ".gitignore"), "*\n");
  try {
    cpSync(code, draft, { recursive: true, verbatimSymlinks: true });
    rmSync(target, { recursive: true, force: true });
    renameSync(draft, target);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** Deletes all fetched code but that of these pins. */
export function prune(kept: readonly Pin[], folder: string): void {
  const root = rootOf(folder);
  const used = kept.map((pin) => basename(installedFolder(folder, pin)));
  for (const name of existsSync(root) ? readdirSync(root) : []) {
    if (/^[0-9a-f]{16}$/.test(name) && !used.includes(name)) {
      rmSync(join(root, name), { recursive: true, force: true });
    }
  }
}
