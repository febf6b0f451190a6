import { existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import semver from "semver";
import { HOST } from "../load/import/resolve-package.js";
import { type Tree, treeShape } from "./lock-file.js";
import { type FetchContext, runProgram } from "./run-program.js";
import { PACKAGE } from "./source.js";

/** What is read of an entry in npm's own lock file. */
interface NpmEntry {
  name?: string;
  version?: string;
  resolved?: string;
  optional?: boolean;
  inBundle?: boolean;
  dependencies?: Record<string, string>;
}

const NESTED = "/node_modules/";
const REGISTRY_RANGE = new RegExp(String.raw`^(npm:${PACKAGE}(@|$))?(?!\.)[\w^~<>=*.+| -]*$`);

/** Flags outrank every .npmrc and variable. */
const FLAGS = [
  "--ignore-scripts",
  "--no-bin-links",
  "--no-audit",
  "--no-fund",
  "--no-update-notifier",
  "--no-global",
  "--no-dry-run",
  "--package-lock",
  "--legacy-peer-deps",
  "--lockfile-version=3",
  "--install-strategy=hoisted",
  "--omit-lockfile-registry-resolved",
  "--loglevel=error",
  "--prefer-online",
  // By default, npm takes over a minute to give up on a registry.
  "--fetch-retries=1",
  "--fetch-retry-mintimeout=500",
];

/** The exact version that a range or a tag means today. */
export async function resolveVersion(
  name: string,
  wanted: string,
  context: FetchContext,
): Promise<string> {
  if (semver.valid(wanted) === wanted) return wanted;
  const args = ["view", "--json", "--", `${name}@${wanted}`, "version"];
  const printed = await npm(args, project({}, context), context);
  const versions = [JSON.parse(printed.trim() || "[]")].flat();
  const [newest] = semver.rsort(versions.filter((version) => semver.valid(version)));
  if (newest) return newest;
  throw new Error(`The registry has no version of ${name} that fits "${wanted}".`);
}

/** Chooses a version and a place for every package that these lead to. Installs nothing. */
export async function resolveTree(
  ranges: Record<string, string>,
  context: FetchContext,
): Promise<Tree> {
  const foreign = (name: string): Error =>
    new Error(
      `Its dependency ${name} comes from git, a URL or a folder. Tenon takes dependencies from a registry only.`,
    );
  for (const [name, range] of Object.entries(ranges)) {
    if (!REGISTRY_RANGE.test(range)) throw foreign(name);
  }
  const packages = await choosePackages(ranges, context);

  const tree: Tree = {};
  for (const path of Object.keys(packages).sort()) {
    const { name, version, resolved, optional, inBundle } = packages[path] ?? {};
    // Optional packages differ from one platform to the next. Bundled ones come with their parent.
    if (!path.startsWith("node_modules/") || optional || inBundle) continue;
    const place = path.slice("node_modules/".length);
    if (resolved || !version) throw foreign(place);
    tree[place] = name ? `npm:${name}@${version}` : version;
  }
  if (treeShape.safeParse(tree).success) return tree;
  throw new Error("One of its dependencies has a name or a version that is not valid.");
}

/** With the peers that they ask for, unless those conflict, or Tenon itself would be among them. */
async function choosePackages(
  dependencies: Record<string, string>,
  context: FetchContext,
): Promise<Record<string, NpmEntry>> {
  const choose = async (...flags: string[]): Promise<Record<string, NpmEntry>> => {
    const dir = project({ dependencies }, context);
    await npm(["install", "--package-lock-only", ...flags], dir, context);
    return JSON.parse(readFileSync(join(dir, "package-lock.json"), "utf8")).packages;
  };
  const withPeers = await choose("--no-legacy-peer-deps").catch(() => undefined);
  const hasTenon = Object.keys(withPeers ?? {}).some((path) => path.endsWith("/tenon-agent"));
  return withPeers && !hasTenon ? withPeers : choose();
}

/**
 * Yields a `node_modules` with exactly these packages. npm is handed a lock in which each package
 * depends on just those that lie inside it, so it has nothing left to choose.
 */
export async function installTree(tree: Tree, context: FetchContext): Promise<string> {
  const root: NpmEntry = {};
  const packages: Record<string, NpmEntry> = { "": root };
  for (const [place, spec] of Object.entries(tree).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const [, name, version = spec] = /^npm:(.+)@(.+)$/.exec(spec) ?? [];
    packages[`node_modules/${place}`] = { name, version };
    const steps = place.split(NESTED);
    const own = steps.pop() ?? place;
    const parent = packages[`node_modules/${steps.join(NESTED)}`] ?? root;
    parent.dependencies = { ...parent.dependencies, [own]: spec };
  }
  const dir = project(root, context);
  writeFileSync(join(dir, "package-lock.json"), JSON.stringify({ lockfileVersion: 3, packages }));
  await npm(["ci"], dir, context);
  // npm's note to itself names the registry.
  rmSync(join(dir, "node_modules", ".package-lock.json"), { force: true });
  return join(dir, "node_modules");
}

/** npm works in a folder of ours, never in the plugin's, whose .npmrc it would obey. */
function project(manifest: NpmEntry, { dir, folder }: FetchContext): string {
  const made = mkdtempSync(join(dir, "npm-"));
  writeFileSync(join(made, "package.json"), JSON.stringify(manifest));
  const settings = join(folder, ".npmrc");
  if (existsSync(settings)) symlinkSync(settings, join(made, ".npmrc"));
  return made;
}

function npm(args: readonly string[], cwd: string, context: FetchContext): Promise<string> {
  const { signal, npmFlags = [] } = context;
  const flags = [`--prefix=${cwd}`, ...FLAGS, ...npmFlags];
  const noPrograms = pathToFileURL(join(HOST, "dist/host/lock/no-programs.js"));
  const NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ""} --import=${noPrograms}`;
  const env = { ...process.env, NODE_OPTIONS };
  return runProgram("npm", [...flags, ...args], { cwd, env, signal });
}
