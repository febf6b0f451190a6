import {
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
} from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { sha256 } from "../../base/hash.js";
import { isWithin } from "../../policy/index.js";
import type { Found } from "../discover/found.js";
import { foreignCode } from "../load/foreign.js";
import { bundleWithInputs } from "../load/import/index.js";
import { digest } from "../load/import/inputs.js";
import { dependenciesOf, packageJsonOf } from "../load/import/resolve-package.js";
import { ImportScope, importScopeOf } from "../load/import/scope.js";
import type { HostOptions } from "../options.js";

/** macOS writes this into any folder that is looked at. */
const CLUTTER = ".DS_Store";
/** What differs from one checkout to the next. Packages are hashed one by one instead. */
const LOCAL = [CLUTTER, ".git", ".tenon", "node_modules"];

export interface Hashed {
  hash: string;
  /** The bundle that was made of just those bytes, and what it may see. */
  file: string;
  scope: ImportScope;
}

/** What the compiler saw in each source file, by its real path. */
type Compiled = ReadonlyMap<string, string | null>;

/**
 * Runs no code. The hash is of all in `installed`, for a plugin that was fetched. For one that is
 * pinned where it lies, it is of its own files and all that it imports.
 */
export async function bundleAndHash(
  found: Found,
  options: HostOptions,
  installed?: string,
): Promise<Hashed> {
  if (found.format) return hashForeign(found, options, installed);
  const { policy, cacheDir } = options;
  const scope = importScopeOf(found, policy);
  const { file, inputs } = await bundleWithInputs(found.path, { cacheDir, scope });
  const compiled: Compiled = new Map(
    inputs.flatMap(({ probe, seen }) =>
      "file" in probe && probe.isSource ? [[realpathSync(probe.file), seen]] : [],
    ),
  );
  const hash = installed ? hashFolder(installed, compiled) : hashInPlace(found, scope, compiled);
  return { hash, file, scope };
}

/** A foreign plugin is not bundled: its programs run from where they lie. */
async function hashForeign(
  found: Found,
  options: HostOptions,
  installed?: string,
): Promise<Hashed> {
  const scope = new ImportScope(await foreignCode(found, options), []);
  const hasPackages = found.format === "bundle" && existsSync(join(found.root, "node_modules"));
  for (const name of hasPackages && !installed ? dependenciesOf(found.root) : []) {
    if (existsSync(join(found.root, "node_modules", name))) scope.admit(name, found.root);
  }
  const hash = installed ? hashFolder(installed, new Map()) : hashInPlace(found, scope, new Map());
  return { hash, file: found.path, scope };
}

/** The files in these files and folders, without what differs from one checkout to the next. */
export function filesIn(paths: readonly string[]): string[] {
  return paths.flatMap((path) => walk(path, LOCAL));
}

/** Of code that has just been fetched. What a hash leaves out is deleted, so it can hide nothing. */
export function hashFetched(folder: string): string {
  const isClutter = (path: string): boolean => relative(folder, path).split("/").includes(CLUTTER);
  for (const path of walk(folder, []).filter(isClutter)) rmSync(path);
  return hashFolder(folder, new Map());
}

function hashFolder(folder: string, compiled: Compiled): string {
  const root = realpathSync(folder);
  const paths = walk(root, [CLUTTER]);
  for (const path of paths) assertStaysInside(path, root);
  return `sha256-${hashFiles(paths, root, compiled)}`;
}

function hashInPlace({ root }: Found, scope: ImportScope, compiled: Compiled): string {
  const own = filesIn(scope.own);
  const packages = scope.paths().filter((path) => !scope.own.includes(path));
  // These count by content alone, since each package manager lays them out in its own way.
  const imported = new Set([
    ...[...new Set(packages.map((path) => realpathSync(path)))]
      .filter((path) => !isForOnePlatform(path))
      .map((path) => hashFiles(walk(path, LOCAL), path, compiled)),
    ...[...compiled.keys()].map((file) => hashFile(file, compiled)),
  ]);
  return `sha256-${sha256([hashFiles(own, root, compiled), ...[...imported].sort()].join())}`;
}

function walk(path: string, skipped: readonly string[]): string[] {
  if (!lstatSync(path).isDirectory()) return [path];
  const names = readdirSync(path).filter((name) => !skipped.includes(name));
  return names.flatMap((name) => walk(join(path, name), skipped));
}

/** Names and contents count. Modes, times and empty folders do not survive every checkout. */
function hashFiles(paths: readonly string[], root: string, compiled: Compiled): string {
  const lines = paths.map((path) => {
    const isLink = lstatSync(path).isSymbolicLink();
    const content = isLink ? `link ${readlinkSync(path)}` : hashFile(path, compiled);
    return JSON.stringify([relative(root, path).normalize("NFC"), content]);
  });
  return sha256(lines.sort().join("\n"));
}

function hashFile(file: string, compiled: Compiled): string {
  if (!lstatSync(file).isFile()) throw new Error(`${file} is not a plain file. Remove it.`);
  const bytes = readFileSync(file);
  if (compiled.has(file) && compiled.get(file) !== digest(bytes)) {
    throw new Error(`${file} changed while it was read.`);
  }
  // Text is the same code whether git checked it out with LF or with CRLF.
  if (!bytes.includes("\r\n") || bytes.includes(0)) return sha256(bytes);
  return sha256(Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1"));
}

function assertStaysInside(path: string, root: string): void {
  if (!lstatSync(path).isSymbolicLink()) return;
  const target = readlinkSync(path);
  const readsInside = !isAbsolute(target) && isWithin(root, resolve(dirname(path), target));
  if (readsInside && existsSync(path) && isWithin(root, realpathSync.native(path))) return;
  throw new Error(
    `Its file ${basename(path)} is a link to ${target}, which is not part of the plugin. Only its author can mend that.`,
  );
}

/** Another computer installs another package in its place. */
function isForOnePlatform(folder: string): boolean {
  const { os, cpu } = packageJsonOf(folder);
  return Boolean(os && cpu);
}
