import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, resolve, sep } from "node:path";
import { attempt, messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/json.js";
import { readJson } from "../../base/syntax/decode.js";
import { placesOfPackage } from "../load/import/places.js";
import {
  foldersUp,
  packageFolder,
  packageName,
  resolvePackage,
} from "../load/import/resolve-package.js";
import { bundleAt, isBundle } from "./folders.js";
import type { Discovered, Found } from "./found.js";

const SECTIONS = ["dependencies", "devDependencies", "optionalDependencies"];
export const FORM = '"tenon": { "plugins": { "<name>": "./file.js" } }';

/** The plugins that the agent folder's own dependencies list. */
export function fromPackages(folder: string): Discovered {
  const found: Found[] = [];
  const problems: string[] = [];
  for (const dependency of dependencyNames(folder, problems)) {
    const root = packageFolder(dependency, folder);
    if (!root) continue;
    const { tenon } = readPackage(root, problems);
    if (tenon === undefined) continue;
    if (!isRecord(tenon) || !isRecord(tenon.plugins)) {
      problems.push(`${join(root, "package.json")} must list its plugins as ${FORM}.`);
      continue;
    }
    for (const [name, spec] of Object.entries(tenon.plugins)) {
      found.push({ name, source: "package", priority: 50, root, ...entryOf(spec, root) });
    }
  }
  return { found, problems };
}

function dependencyNames(folder: string, problems: string[]): string[] {
  const own = readPackage(folder, problems);
  const names = SECTIONS.flatMap((key) => (isRecord(own[key]) ? Object.keys(own[key]) : []));
  return [...new Set(names)].sort();
}

/** The files that `fromPackages` reads, or would read if they were there. */
export function packageListings(folder: string): string[] {
  const places = dependencyNames(folder, []).flatMap((name) =>
    foldersUp(folder).map((above) => join(above, "node_modules", name)),
  );
  return [folder, ...places].map((place) => join(place, "package.json"));
}

function entryOf(
  spec: unknown,
  root: string,
): Pick<Found, "path" | "exportName" | "format" | "problem"> {
  const manifest = join(root, "package.json");
  if (typeof spec !== "string") {
    return { path: manifest, problem: `${manifest} must give a path, as in ${FORM}.` };
  }
  const { target, ...named } = splitExport(spec);
  const entry = checkEntry(resolve(root, target));
  if (entry.path.startsWith(root + sep) || entry.root === root) return { ...entry, ...named };
  return { path: manifest, problem: `${manifest} must name a file inside its own package.` };
}

export function readPackage(folder: string, problems: string[]): Record<string, unknown> {
  const file = join(folder, "package.json");
  if (!existsSync(file)) return {};
  try {
    return Object(readJson(file));
  } catch (error) {
    const reason = error instanceof SyntaxError ? "it is not valid JSON" : messageOf(error);
    problems.push(`No plugins were read from ${file}: ${reason}. Repair the file.`);
    return {};
  }
}

/** Splits `target:Export`. */
export function splitExport(spec: string): { target: string; exportName?: string } {
  const [, target, exportName] = /^(.+):([\p{L}_$][\p{L}\p{N}_$]*)$/u.exec(spec) ?? [];
  return target ? { target, exportName } : { target: spec };
}

/** The real path of an entry file, or why it cannot be one. A bundle is its own entry and root. */
export function checkEntry(path: string): Omit<Place, "root"> & { root?: string } {
  if (!existsSync(path)) return { path, problem: `${path} does not exist. Check the path.` };
  if (isBundle(path)) return bundleAt(realpathSync(path));
  if (!statSync(path).isFile()) {
    return { path, problem: `${path} is not a file. Name the plugin's entry file.` };
  }
  if (/\.([cm]?[jt]s)$/.test(path)) return { path: realpathSync(path) };
  if (isServerFile(path)) return bundleAt(realpathSync(path));
  if (path.endsWith(".json")) return { path: realpathSync(path), format: "hooks" };
  const problem = `${path} is not TypeScript or JavaScript, nor a hook file. Name a .ts, .js or .json file.`;
  return { path, problem };
}

/** Such as a project's `.mcp.json`. One that has hooks too is a hook file. */
function isServerFile(path: string): boolean {
  if (!path.endsWith(".json")) return false;
  const keys = Object.keys(attempt(() => readJson<object>(path)) ?? {});
  return !keys.includes("hooks") && (keys.includes("mcpServers") || /\/\.?mcp\.json$/.test(path));
}

/** One entry of `plugins.modules`. */
export function fromModule(name: string, spec: string, folder: string): Found {
  const { target, ...named } = splitExport(spec);
  const place = isPath(target) ? fileAt(resolve(folder, target)) : packageAt(target, folder);
  return { name, source: "module", priority: 30, ...named, ...place };
}

/** The paths through which `fromModule` finds an entry, and any that it would take before them. */
export function placesOfModule(spec: string, folder: string): string[] {
  const { target } = splitExport(spec);
  if (isPath(target)) return [resolve(folder, target)];
  const places = placesOfPackage(target, folder);
  if (packageFolder(packageName(target), folder)) return places;
  // The name may be that of the agent's own project.
  return [...places, ...foldersUp(folder).map((above) => join(above, "package.json"))];
}

function isPath(target: string): boolean {
  return isAbsolute(target) || target.startsWith(".");
}

type Place = Pick<Found, "path" | "root" | "format" | "problem">;

function fileAt(path: string): Place {
  const entry = checkEntry(path);
  return { root: dirname(entry.path), ...entry };
}

function packageAt(target: string, folder: string): Place {
  const name = packageName(target);
  const root = packageFolder(name, folder);
  const path = resolvePackage(target, join(folder, "package.json"), "import");
  if (path) return { ...checkEntry(path), root: root ?? dirname(path) };
  if (root) {
    const problem = `The package ${name} has no entry "${target}". Check its exports, or build it.`;
    return { path: root, root, problem };
  }
  const cure = existsSync(join(folder, target))
    ? `For the file of that name, write "./${target}".`
    : `Run "npm install ${name}" in ${folder}.`;
  const expected = join(folder, "node_modules", name);
  const problem = `The package ${name} is not installed. ${cure}`;
  return { path: expected, root: expected, problem };
}
