// The paths at which a write would change a plugin's code, or put another plugin in its place.
// They are spelled as they are looked up, links and all, and need not exist. No plugin's code runs.
import picomatch from "picomatch";
import { own } from "../../base/json.js";
import { isWithin, realPath } from "../../policy/index.js";
import { commandsIn } from "../../policy/shell/command-line.js";
import { lineOf } from "../../sandbox/index.js";
import { type Candidate, isAnnounced, isVital } from "../discover/candidates.js";
import { placesOfPlugin } from "../discover/folders.js";
import { packageListings, placesOfModule } from "../discover/modules.js";
import { foreignCode, namedPluginFolders } from "../load/foreign.js";
import { importScopeOf } from "../load/import/scope.js";
import type { HostOptions } from "../options.js";
import { importsOf, scriptsIn } from "./command-paths.js";

/**
 * All that decides which code runs unconfined or as a guard, besides the config and the lock.
 * `candidates` are all that `findCandidates` gives. Those that are shadowed or not enabled count
 * too, since a later start may use them.
 */
export async function vitalPaths(
  candidates: readonly Candidate[],
  options: HostOptions,
): Promise<string[]> {
  const { guards, trust, enabled } = options.plugins;
  const names = [...guards, ...Object.keys(trust).filter((name) => trust[name] === "trusted")];
  const isOpenToPackages = (name: string): boolean => {
    const named = candidates.filter((candidate) => candidate.name === name);
    if (named.length === 0) return picomatch.isMatch(name, [...enabled]);
    return named.every(isAnnounced);
  };
  const vital = candidates.filter(
    (one) => isVital(one, options) && (!isAnnounced(one) || isOpenToPackages(one.name)),
  );
  const paths = [
    ...names.flatMap((name) => placesOfName(name, options)),
    ...(names.some(isOpenToPackages) ? packageListings(options.policy.folder) : []),
    ...(await Promise.all(vital.map((candidate) => pathsOfPlugin(candidate, options)))).flat(),
  ];
  return [...new Set(paths)];
}

/** Its own files, all that it imports, and the places where something new would be used instead. */
export async function pathsOfPlugin(candidate: Candidate, options: HostOptions): Promise<string[]> {
  const { name, source, trust, found, protectedCode = [] } = candidate;
  const canBeShadowed = source === "file" || source === "bundled";
  const paths = [...protectedCode, ...(canBeShadowed ? placesOfName(name, options) : [])];
  // A plugin of that name would be given the provider's key.
  if (candidate.providerType) paths.push(...placesOfName(candidate.providerType, options));
  const isStrict = isVital(candidate, options);
  // What cannot be read is reported when it loads.
  if (isStrict) paths.push(...(await pathsOfCommands(candidate, options).catch(() => [])));
  if (!found) return paths;
  const hasFolder = source === "package" || /\/plugin\.\w+$/.test(found.path);
  paths.push(hasFolder ? found.root : found.path);
  const spec = source === "module" ? own(options.plugins.modules, name) : undefined;
  if (spec) paths.push(...placesOfModule(spec, options.policy.folder));
  if (found.problem) return paths;
  if (found.format) return [...paths, ...(await foreignCode(found, options).catch(() => []))];
  const { sourcesOf } = await import("../load/import/index.js");
  const { cacheDir, policy } = options;
  const scope = trust === "trusted" ? undefined : importScopeOf(found, policy);
  const { code, settings } = await sourcesOf(found.path, { cacheDir, scope });
  // Through its settings, any other plugin can reach only its own files and its packages.
  const deciding = isStrict ? settings : [];
  return [...paths, ...(scope?.own ?? []), ...code, ...deciding];
}

/** The scripts that a server or a hook file runs, and what those within the agent's reach import. */
async function pathsOfCommands(
  { command, cwd, found }: Candidate,
  options: HostOptions,
): Promise<string[]> {
  const { folder, workspace } = options.policy;
  const scripts = command ? await scriptsIn(await commandsIn(lineOf(command)), cwd ?? folder) : [];
  if (found?.format === "hooks") {
    const { commandsOf, readHookFile } = await import("../../formats/hooks/index.js");
    for (const line of await commandsOf(readHookFile(found.path), found.root, workspace))
      scripts.push(...(await scriptsIn(line, workspace)));
  }
  const near = [...new Set(scripts.map(realPath))].filter((path) =>
    [folder, workspace].some((place) => isWithin(realPath(place), path)),
  );
  const imported = await Promise.all(near.map((path) => importsOf(path, options.cacheDir)));
  return [...scripts, ...imported.flat()];
}

/** Where a file would be a plugin of this name. */
export function placesOfName(name: string, options: HostOptions): string[] {
  return namedPluginFolders(options).flatMap((folder) => placesOfPlugin(name, folder));
}
