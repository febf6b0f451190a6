// A folder often describes the same parts to several products. Each part runs once.
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Skill } from "../../sdk/services.js";
import type { HookFile } from "../hooks/index.js";
import type { Handler } from "../hooks/parse.js";
import type { Folder } from "./folder.js";
import { readHooks } from "./hooks.js";
import type { BundleManifest } from "./manifest.js";
import { type OtherManifest, readOtherManifests } from "./other-manifests.js";

export interface Parts {
  hooks: HookFile;
  /** By name, as they are written. */
  servers: Record<string, unknown>;
  skills: Skill[];
}

export interface Merged extends Parts {
  manifest: BundleManifest;
  /** The product or format that it is written for, where that is not the manifest's `product`. */
  writtenFor?: string | undefined;
  /** Its programs get `PLUGIN_ROOT` and `PLUGIN_DATA`, by which some tell that Codex runs them. */
  hasPlainVariables: boolean;
  /** Its parts without the other manifests, if those change any. */
  ownParts?: Parts | undefined;
}

/** `own` are the parts of the main manifest. Without one, they are those in the usual places. */
export function withOtherManifests(
  folder: Folder,
  manifest: BundleManifest,
  own: Parts,
  skillsAt: (paths: readonly string[]) => Skill[],
): Merged {
  const hasMain = folder.has(manifest.file);
  const { skills, commands, agents, hooks, servers } = manifest;
  const hasParts = hasMain || [skills, commands, agents, hooks, servers].flat().length > 0;
  const others = readOtherManifests(folder, manifest, hasParts);
  const unused = new Set([...manifest.unused, ...others.flatMap(({ unused }) => unused)]);
  if (unused.size > 0) folder.warn(`Tenon has no use for its ${[...unused].join(", ")}.`);
  if (others.length === 0) return { ...own, manifest, hasPlainVariables: false };

  const first = hasMain ? undefined : others[0];
  // A generated manifest names the usual folder whether or not there is one.
  const read = ["skills", ...skills].map((path) => resolve(folder.root, path));
  const paths = others.flatMap((other) => other.skills ?? []);
  const added = skillsAt(paths.filter((path) => !read.includes(resolve(folder.root, path))));
  const isNew = ({ name }: Skill): boolean => !own.skills.some((skill) => skill.name === name);
  const parts = {
    hooks: mergedHooks(folder, own.hooks, others, first),
    servers: mergedServers(own.servers, others, hasMain),
    skills: [...own.skills, ...added.filter(isNew)],
  };
  const { name, version, description } = first ?? manifest;
  return {
    ...parts,
    manifest: { ...manifest, name, version, description },
    writtenFor: first?.title,
    hasPlainVariables:
      !hasMain ||
      parts.hooks.handlers.length > own.hooks.handlers.length ||
      // One file may serve all the products.
      /\$\{?PLUGIN_(ROOT|DATA)\b/.test(JSON.stringify([own.hooks.handlers, own.servers])),
    ownParts: isDeepStrictEqual(parts, own) ? undefined : own,
  };
}

/** The first manifest to have a server decides how it starts, whatever the others call it. */
function mergedServers(
  { mcp_servers: _wrapper, ...own }: Parts["servers"],
  others: readonly OtherManifest[],
  hasMain: boolean,
): Parts["servers"] {
  const lists = others.map(({ servers }) => servers);
  const kept = new Map<string, unknown>();
  for (const list of hasMain ? [Object.entries(own), ...lists] : [...lists, Object.entries(own)]) {
    const earlier = [...kept.values()].map(targetOf);
    for (const [name, server] of list) {
      const isOff = Object(server).enabled === false && !hasMain;
      if (!isOff && !kept.has(name) && !earlier.includes(targetOf(server))) kept.set(name, server);
    }
  }
  return Object.fromEntries(kept);
}

function targetOf(server: unknown): string {
  const { url, httpUrl, command, args } = Object(server);
  return withoutRoot(JSON.stringify(httpUrl ?? url ?? [command, args ?? []]));
}

/** Each product has its own way to name a file of the plugin. */
function withoutRoot(text: string): string {
  return text.replace(/(\$\{?((CLAUDE_)?PLUGIN_ROOT|extensionPath)\}?|\.)(\/|\$\{\/\})/g, "");
}

/** For each event, the first manifest with hooks counts: another's are its form of the same ones. */
function mergedHooks(
  folder: Folder,
  own: HookFile,
  others: readonly OtherManifest[],
  first: OtherManifest | undefined,
): HookFile {
  const named = others.flatMap(({ hooks, file }) =>
    hooks ? [{ file, read: readHooks(folder, { hooks, file, product: "claude" }) }] : [],
  );
  // Codex's key takes the place of the usual file.
  const replacement = first?.hooks ? named.shift()?.read : undefined;
  let all = replacement ?? own;
  for (const { file, read } of named) {
    const fits = all.handlers.length === 0 || all.dialect === read.dialect;
    const events = all.handlers.map(({ event }) => event);
    const added = read.handlers.filter(({ event }) => fits && !events.includes(event));
    all = {
      ...all,
      ...(added.length > 0 && { dialect: read.dialect, env: { ...read.env, ...all.env } }),
      handlers: [...all.handlers, ...added],
      notices: [...new Set([...all.notices, ...read.notices, ...read.faults])].filter(
        (notice) => !all.faults.includes(notice),
      ),
    };
    warnOfLeftOut(folder, file, read, all);
  }
  if (replacement) warnOfLeftOut(folder, "hooks/hooks.json", own, all);
  return all;
}

function warnOfLeftOut(folder: Folder, file: string, given: HookFile, running: HookFile): void {
  const keyOf = ({ event, action }: Handler): string =>
    event + withoutRoot(action.type === "command" ? action.command : JSON.stringify(action));
  const keys = new Set(running.handlers.map(keyOf));
  const events = given.handlers.filter((one) => !keys.has(keyOf(one))).map(({ event }) => event);
  if (events.length > 0)
    folder.warn(
      `The ${[...new Set(events)].join(", ")} hooks of ${file} do not run: another manifest's hooks take their place.`,
    );
}
