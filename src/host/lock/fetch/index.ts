import { existsSync, mkdtempSync, renameSync } from "node:fs";
import { join } from "node:path";
import semver from "semver";
import { isRecord } from "../../../base/json.js";
import { readPackage } from "../../discover/modules.js";
import { hashFetched } from "../hash.js";
import type { Pin } from "../lock-file.js";
import { installTree, resolveTree, resolveVersion } from "../npm.js";
import type { FetchContext } from "../run-program.js";
import { absolute, type Source } from "../source.js";
import { unpackArchive } from "./archive.js";
import { runCommand } from "./command.js";
import { copyFolder, copyLinked, linksOut } from "./copy.js";
import { writeEntryManifest } from "./entry-manifest.js";
import { checkOut } from "./git.js";

type Exact = Pick<Pin, "version" | "registry" | "commit" | "folder">;

export interface Fetched {
  /** Temporary. Holds `package` and, if it has dependencies, `node_modules`. */
  dir: string;
  facts: Exact & Pick<Pin, "manifest" | "hash" | "dependencies">;
}

/**
 * Fetches a plugin's code, and runs none of it. `manifest` is what a marketplace's entry says of
 * it. With `dependencies`, it gets just those.
 */
export async function fetchCode(
  source: Exclude<Source, { kind: "path" }>,
  given: FetchContext,
  { manifest, dependencies: tree }: Pick<Pin, "manifest" | "dependencies"> = {},
): Promise<Fetched> {
  const context = { ...given, npmFlags: registryFlags(source) };
  const dir = mkdtempSync(join(context.dir, "code-"));
  const root = join(dir, "package");
  const exact = await fetchFiles(source, root, context);
  // Links are checked before any file is read through one.
  const facts: Fetched["facts"] = { ...exact, hash: hashFetched(dir) };
  if (manifest && writeEntryManifest(root, manifest)) facts.manifest = manifest;

  const ranges = tree ? {} : rangesOf(root);
  const dependencies = Object.keys(ranges).length > 0 ? await resolveTree(ranges, context) : tree;
  if (dependencies && Object.keys(dependencies).length > 0) {
    renameSync(await installTree(dependencies, context), join(dir, "node_modules"));
    facts.dependencies = dependencies;
  }
  if (facts.manifest || facts.dependencies) facts.hash = hashFetched(dir);
  return { dir, facts };
}

/** For a scoped package, the user's registry of that scope would outrank `--registry`. */
function registryFlags(source: Source): string[] {
  if (source.kind !== "npm" || !source.registry) return [];
  const scope = /^@[^/]+/.exec(source.address)?.[0];
  return ["", ...(scope ? [`${scope}:`] : [])].map((key) => `--${key}registry=${source.registry}`);
}

async function fetchFiles(
  source: Exclude<Source, { kind: "path" }>,
  root: string,
  context: FetchContext,
): Promise<Exact> {
  if (source.kind === "git") {
    const { commit } = await checkOut(source, root, context);
    if (source.folder && linksOut(root).length > 0) {
      const whole = join(mkdtempSync(join(context.dir, "whole-")), "files");
      await checkOut({ ...source, wanted: commit, folder: undefined }, whole, context);
      await copyLinked(root, join(whole, source.folder), whole, context);
    }
    return { commit, folder: source.folder };
  }
  if (source.kind === "npm") {
    const { address, wanted, registry, atLeast } = source;
    const found = await resolveVersion(address, wanted, context);
    const version = atLeast && semver.lt(found, atLeast) ? atLeast : found;
    renameSync(join(await installTree({ [address]: version }, context), address), root);
    return { version, registry };
  }
  if (source.kind === "archive") await unpackArchive(source, root, context);
  else if (source.kind === "command") await runCommand(source.target, root, context);
  else await copyFolder(absolute(source.target, context.folder), root, context);
  return {};
}

/** The packages that it needs, without those that it brings or that Tenon supplies. */
function rangesOf(root: string): Record<string, string> {
  const manifest = readPackage(root, []);
  const section = (key: string): Record<string, unknown> =>
    isRecord(manifest[key]) ? manifest[key] : {};
  const peers = Object.entries(section("peerDependencies")).filter(
    ([name]) => name !== "zod" && !Object(section("peerDependenciesMeta")[name]).optional,
  );
  const needed = [...peers, ...Object.entries(section("dependencies"))].filter(
    ([name]) =>
      name !== "tenon-agent" &&
      !Object.hasOwn(section("optionalDependencies"), name) &&
      !existsSync(join(root, "node_modules", name)),
  );
  return Object.fromEntries(needed.map(([name, range]) => [name, String(range)]));
}
