// Plugins that are written for another product. Tenon's own adapter stands in for each, in process.
import { readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isFile } from "../../base/files.js";
import type { Invocation } from "../../extensions.js";
import type { AdapterOptions, BundleServers } from "../../formats/adapter.js";
import type { Bundle } from "../../formats/bundle/read.js";
import { extensionsOf } from "../../formats/lsp/definition.js";
import { namedFiles } from "../../formats/mcp/locate.js";
import { DISCOVERY_SECONDS, legalName } from "../../formats/mcp/server.js";
import type { Need } from "../../formats/needs.js";
import { holderOf, isWithin, realPath } from "../../policy/index.js";
import { environmentFor } from "../../sandbox/index.js";
import type { Plugin } from "../../sdk/plugin.js";
import type { Candidate } from "../discover/candidates.js";
import { isBundle } from "../discover/folders.js";
import type { Found } from "../discover/found.js";
import { installedFolder } from "../lock/lock-file.js";
import { checkPinsOf } from "../lock/tool-pins.js";
import type { HostOptions } from "../options.js";
import { forReplay } from "../services/checks.js";
import { currentCall } from "../services/current-call.js";
import { adapterPrograms } from "./adapter-programs.js";
import { firstFor, noteExtensions } from "./languages.js";

/** What a person needs to know of a foreign plugin, besides its permissions. */
export interface Contents {
  brings: string[];
  runs: string[];
  notices: string[];
  /** Options that have no effect, of parts that run. */
  unused?: string[];
  needs: Need[];
  /** The kinds of its parts that run only once the lock names them. */
  parts: string[];
  hasServers?: boolean;
}

/** What one host has learnt of a bundle. It outlasts a reload. */
type Known = { servers?: BundleServers; secrets: Set<string> };
const known = new WeakMap<HostOptions, Map<string, Known>>();

/** Reads the plugin, and runs none of its programs. */
export async function adapterFor(
  candidate: Candidate,
  found: Found,
  options: HostOptions,
): Promise<Plugin> {
  const adapter = adapterOptions(candidate, found, options);
  if (found.format === "hooks") {
    const { hookFilePlugin } = await import("../../formats/hooks/index.js");
    return hookFilePlugin(found.path, adapter);
  }
  assertApart(found, options);
  const { bundlePlugin } = await import("../../formats/bundle/index.js");
  const bundle = await acceptedBundle(found, options);
  const servers = Object.keys(bundle.servers).map(legalName);
  knownOf(candidate.name, options).servers = { name: bundle.name, servers };
  noteExtensions(candidate, bundle.languageServers.flatMap(extensionsOf));
  return bundlePlugin(bundle, adapter);
}

/** Of a pinned bundle, only the parts that a person has seen in a review. */
async function acceptedBundle(
  { root, name, pin }: Found,
  { asFirstRelease }: HostOptions,
): Promise<Bundle> {
  const { asAccepted, readBundle } = await import("../../formats/bundle/index.js");
  const bundle = readBundle(root, name);
  if (asFirstRelease) return { ...asAccepted(bundle, [], ""), notices: bundle.notices };
  const cure = `To review and accept them, run: tenon plugin update ${name}`;
  return pin ? asAccepted(bundle, pin.parts ?? [], cure) : bundle;
}

export async function contentsOf(
  found: Found,
  { policy }: HostOptions,
): Promise<Contents | undefined> {
  const { format, name, path } = found;
  if (format === undefined) {
    if (found.source === "file" || !isBundle(found.root)) return undefined;
    const notice = `Its folder is also laid out as a plugin for another product. Tenon runs only ${basename(path)}.`;
    return { brings: [], runs: [], notices: [notice], needs: [], parts: [] };
  }
  if (format === "bundle") {
    const { bundleNeeds, describeBundle, laterPartsOf, readBundle, unusedFields } = await import(
      "../../formats/bundle/index.js"
    );
    const bundle = readBundle(path, name);
    return {
      ...describeBundle(bundle),
      unused: unusedFields(bundle),
      needs: await bundleNeeds(bundle),
      parts: laterPartsOf(bundle),
      hasServers: Object.keys(bundle.servers).length > 0,
    };
  }
  const { describeHooks, readHookFile } = await import("../../formats/hooks/index.js");
  const file = readHookFile(path);
  const notices = [...file.notices, ...file.faults];
  const { hookFileNeeds } = await import("../../formats/hooks/needs.js");
  const needs = await hookFileNeeds(file, {
    root: found.root,
    workspace: policy.workspace,
    own: ownPaths(found),
  });
  return { brings: [], runs: describeHooks(file), notices, needs, parts: [] };
}

/** The name to add a bundle under. In a plugins folder it has one already. */
export async function bundleName({ root, name }: Found, options: HostOptions): Promise<string> {
  assertApart({ root }, options);
  if (pluginFolders(options).includes(dirname(root))) return basename(root);
  const { manifest } = (await import("../../formats/bundle/index.js")).readBundle(root, name);
  return (manifest.name ?? name).replace(/[^\w-]/g, "-");
}

/** All that lies in a bundle's folder can be read by its programs, and written by nobody. */
function assertApart({ root }: Pick<Found, "root">, { policy }: HostOptions): void {
  const held = [policy.folder, policy.workspace, policy.home].find((place) =>
    isWithin(root, realPath(place)),
  );
  if (held) throw new Error(`Its folder holds ${held}. Give the plugin a folder of its own.`);
}

function knownOf(name: string, options: HostOptions): Known {
  const bundles = known.get(options) ?? new Map();
  known.set(options, bundles);
  if (!bundles.has(name)) bundles.set(name, { secrets: new Set() });
  return bundles.get(name);
}

export function adapterOptions(
  candidate: Candidate,
  found: Found,
  options: HostOptions,
): AdapterOptions {
  const { name, trust, grants } = candidate;
  // What is masked on a plugin's own account must still reach it after a reload.
  const isSecret = (variable: string, value: string): boolean =>
    secretTest(options)(variable, knownOf(name, options).secrets.has(value) ? "" : value);
  return {
    name,
    root: found.root,
    trust,
    grants,
    guard: options.plugins.guards.includes(name),
    readOnlyDir: readOnlyDirOf(candidate, options),
    variables: () => environmentFor([holderOf({ name, trust, grants })], isSecret),
    isFirstFor: (path) => firstFor(path, options) === name,
    isReplay: options.isReplay ?? false,
    bundleOf: (plugin) => known.get(options)?.get(plugin)?.servers,
    // Less than the start's own deadline, so that a slow server costs only itself.
    startSeconds: options.plugins.load_timeout + DISCOVERY_SECONDS / 2,
    checkPins: checkPinsOf(name, options),
    keepSecret(value) {
      for (const secret of trust === "trusted" ? [value] : givenIn(value, candidate)) {
        if (!options.secrets.appearIn(secret)) knownOf(name, options).secrets.add(secret);
        options.secrets.add(secret);
      }
    },
    ...adapterPrograms(candidate, found, options),
    async runWorkflow(start, show) {
      const { runWorkflow } = await import("../confined/workflow/index.js");
      return runWorkflow(start, currentCall(name) as Invocation, options, show);
    },
    hookServices: (services) => (options.isReplay ? forReplay(services) : services),
  };
}

/** The operator's values in `text`. A stranger who could pick the secrets could hide any text. */
function givenIn(text: string, { grants, params }: Candidate): string[] {
  const variables = grants.filter((grant) => grant.startsWith("env:"));
  return [...variables.map((grant) => process.env[grant.slice(4)]), ...Object.values(params.values)]
    .filter((value) => typeof value === "string")
    .filter((value) => text.includes(value) || value.endsWith(` ${text}`));
}

/** Whether a plugin's programs must not see a variable, unless it is granted by name. */
export function secretTest(options: HostOptions): (name: string, value: string) => boolean {
  return (name, value) => options.secretVariables.includes(name) || options.secrets.appearIn(value);
}

/** The paths that its programs can read, besides the workspace. */
export function readableBy(candidate: Candidate, found: Found, options: HostOptions): string[] {
  const inPluginsFolder = pluginFolders(options).includes(found.root);
  const own = inPluginsFolder ? [found.root] : ownPaths(found);
  // The packages that were fetched with it lie beside it.
  const beside = found.pin?.dependencies
    ? [join(installedFolder(options.policy.folder, found.pin), "node_modules")]
    : [];
  return [...own, ...beside, readOnlyDirOf(candidate, options)];
}

/** Its code: what is watched, and hashed for the lock. */
export async function foreignCode(found: Found, options: HostOptions): Promise<string[]> {
  const scripts = (await namedScripts(found, options)).map(realPath).filter(isFile);
  const isOwn = (path: string): boolean =>
    [found.root, options.policy.workspace].some((folder) => isWithin(realPath(folder), path));
  return [...new Set([...ownPaths(found), ...scripts.filter(isOwn)])];
}

/** The scripts that a hook file or a lone file of servers runs, as it spells them. They need not exist. */
async function namedScripts(found: Found, options: HostOptions): Promise<string[]> {
  const { policy } = options;
  if (found.format === "bundle" && isFile(found.root)) {
    const { writtenServers } = await import("../../formats/bundle/servers.js");
    const { servers } = writtenServers(await acceptedBundle(found, options));
    return servers.flatMap(({ command = [], cwd }) => namedFiles(command, cwd ?? policy.workspace));
  }
  if (found.format !== "hooks") return [];
  const { readHookFile, scriptsOf } = await import("../../formats/hooks/index.js");
  return scriptsOf(readHookFile(found.path), found.root, policy.workspace);
}

/** Where plugins are looked for, as the config spells it. */
export function namedPluginFolders({ policy, plugins }: HostOptions): string[] {
  const extra = plugins.extra_plugin_dirs.map((dir) => resolve(policy.folder, dir));
  return [join(policy.home, "plugins"), ...extra, join(policy.folder, "plugins")];
}

/** The same, as real paths. */
export function pluginFolders(options: HostOptions): string[] {
  return namedPluginFolders(options).map(realPath);
}

/** A lone file's folder may hold anything: `~/.claude` has the user's credentials. */
function ownPaths({ format, source, path, root }: Found): string[] {
  if (format !== "hooks" || source === "package") return [root];
  const isSettings = basename(path).startsWith("settings");
  const beside = readdirSync(root, { withFileTypes: true })
    .filter(({ name }) => name.startsWith("_") || (isSettings && name === "hooks"))
    .filter((entry) => !entry.isSymbolicLink());
  return [path, ...beside.map(({ name }) => join(root, name))];
}

/** No plugin's name has a dot, so this is no plugin's own data folder. */
export function readOnlyDirOf({ storage }: Candidate, options: HostOptions): string {
  return options.dataDir(`${storage}.handouts`);
}

/**
 * Where an adapter keeps its data, such as logins. No plugin's name has a space, so one that takes
 * over the name, or has it in another agent on the same store, does not get them.
 */
export function adapterStorage(storage: string): string {
  return `${storage} adapter`;
}
