import picomatch from "picomatch";
import { ConfigurationError } from "../../base/errors.js";
import { own } from "../../base/json.js";
import { didYouMean } from "../../base/names.js";
import type { Path } from "../../base/syntax/parsed.js";
import { INSTALL_SECONDS } from "../../formats/mcp/installers.js";
import { DISCOVERY_SECONDS } from "../../formats/mcp/server.js";
import { asPlugin } from "../../sdk/class-form.js";
import type { TrustLevel } from "../../sdk/plugin.js";
import type { BuiltIn, HostOptions, Traits } from "../options.js";
import { isStray } from "./folders.js";
import type { Found } from "./found.js";
import { discoverPlugins } from "./index.js";
import { keptNames } from "./kept-names.js";

/** A plugin that is known by name. None of its code has run on that account. */
export interface Candidate extends Traits {
  name: string;
  source: "core" | "code" | "package" | "module" | "config" | "file" | "bundled";
  /** The name that its stored data is kept under. */
  storage: string;
  priority: number;
  trust: TrustLevel;
  grants: readonly string[];
  params: { path: Path; values: Record<string, unknown> };
  /** Where its code is: on disk, or at hand. */
  found?: Found;
  import?: (options: HostOptions) => Promise<unknown>;
  load: BuiltIn["load"];
  shadowedBy?: Candidate;
}

const HAS_SERVERS = {
  extraStartSeconds: DISCOVERY_SECONDS + INSTALL_SECONDS,
  startsInReplay: true,
};
const PRIORITY = { core: 100, code: 60, config: 30, bundled: 0 };

/** Every plugin from every source, the highest priority first. */
export async function findCandidates(
  options: HostOptions,
  warn = (message: string) => options.logger.warn(message),
): Promise<Candidate[]> {
  const { plugins, policy } = options;
  const { found, problems, unreadable } = await discoverPlugins({
    folder: policy.folder,
    home: policy.home,
    modules: plugins.modules,
    extraDirs: plugins.extra_plugin_dirs,
  });

  const configured = (name: string): Pick<Candidate, "name" | "storage" | "grants" | "params"> => ({
    name,
    storage: name,
    grants: own(plugins.grants, name) ?? [],
    params: { path: ["plugins", "params", name], values: own(plugins.params, name) ?? {} },
  });
  const candidates: Candidate[] = [
    ...options.builtIns.map((builtIn): Candidate => {
      const { name, source } = builtIn;
      const trust = source === "config" ? (own(plugins.trust, name) ?? "trusted") : "built-in";
      const plain = configured(name);
      const grants = [...plain.grants, ...(builtIn.grants ?? [])];
      return { ...plain, ...builtIn, priority: PRIORITY[source], trust, grants };
    }),
    ...options.given.map((given, index): Candidate => {
      const name = nameOfGiven(given, index, options);
      const from = { source: "code", priority: PRIORITY.code, load: "first" } as const;
      return { ...configured(name), ...from, trust: "trusted", import: async () => given };
    }),
    ...found.map((entry): Candidate => {
      const { name, source, priority } = entry;
      const trust = own(plugins.trust, name) ?? "standard";
      const traits = entry.format === "bundle" ? HAS_SERVERS : {};
      const from = { source, priority, found: entry, ...traits };
      return { ...configured(name), ...from, trust, load: "if enabled" };
    }),
  ].sort((a, b) => b.priority - a.priority);
  const vital = candidates.find(
    (one) =>
      isVital(one, options) && (isAnnounced(one) || ["file", "bundled"].includes(one.source)),
  );
  // The folder may hold the plugin that the name is meant for, and another would take its place.
  if (unreadable && vital) {
    throw new ConfigurationError(
      `${unreadable}. It may hold "${vital.name}", which is trusted or a guard. Make it readable.`,
    );
  }
  for (const problem of problems) warn(problem);
  // Such a file can have any ending, so its places cannot be protected.
  const isInTheWay = (one: Candidate): boolean =>
    !!one.found &&
    isStray(one.found) &&
    isVital(one, options) &&
    candidates.some(({ name, found }) => name === one.name && !(found && isStray(found)));
  const ordered = withNamesKept(
    candidates.filter((one) => !isInTheWay(one)),
    [...plugins.guards, ...keptNames(policy.folder)],
    warn,
  );
  markShadowed(ordered, warn);
  return ordered;
}

/** Whether it runs unconfined on the config's word, or as a guard. */
export function isVital({ name, trust }: Candidate, { plugins }: HostOptions): boolean {
  return trust === "trusted" || plugins.guards.includes(name);
}

/** One that a dependency announces. Whoever can edit package.json can add such a one. */
export function isAnnounced({ source, found }: Candidate): boolean {
  return source === "package" && !found?.pin;
}

/** The name by which a config asks for it. */
export function nameInConfig({ name, providerType }: Candidate): string {
  return providerType ?? name;
}

/** No dependency takes one of these names from a plugin of any other source. */
function withNamesKept(
  candidates: readonly Candidate[],
  names: readonly string[],
  warn: (message: string) => void,
): Candidate[] {
  const rivals = candidates.filter(
    (one) =>
      isAnnounced(one) &&
      names.includes(one.name) &&
      candidates.some((other) => nameInConfig(other) === one.name && !isAnnounced(other)),
  );
  for (const { name, found } of rivals) {
    warn(
      `The package at ${found?.root} does not get the name "${name}", which this agent uses for another plugin. If you mean to replace that, pin the package: "tenon plugin add" with that path.`,
    );
  }
  return [...candidates.filter((one) => !rivals.includes(one)), ...rivals];
}

function nameOfGiven(given: unknown, index: number, { builtIns, given: all }: HostOptions): string {
  const name = asPlugin(given)?.manifest.name;
  const fail = (problem: string): ConfigurationError =>
    new ConfigurationError(`createRuntime: plugins[${index}] ${problem}`);
  if (typeof name !== "string")
    throw fail("is not a plugin with a name. Make it with definePlugin, or @plugin.");
  if (builtIns.some((builtIn) => builtIn.name === name && builtIn.source === "core")) {
    throw fail(`is named "${name}", as a core plugin is. Those are never replaced: rename it.`);
  }
  if (all.slice(0, index).some((earlier) => asPlugin(earlier)?.manifest.name === name)) {
    throw fail(`is the second plugin named "${name}". Rename one.`);
  }
  return name;
}

function markShadowed(candidates: readonly Candidate[], warn: (message: string) => void): void {
  const winners = new Map<string, Candidate>();
  for (const candidate of candidates) {
    const { name } = candidate;
    const winner = winners.get(name);
    if (!winner) {
      winners.set(name, candidate);
      continue;
    }
    candidate.shadowedBy = winner;
    if (winner.source === "core") {
      warn(`${candidate.found?.path} is not loaded: "${name}" is a core plugin. Rename it.`);
    }
    // Any dependency can claim any name, and must not inherit what was meant for another plugin.
    if (isAnnounced(winner)) {
      Object.assign(winner, {
        storage: `${name}@package`,
        grants: [],
        params: { ...winner.params, values: {} },
      });
      if (winner.trust === "trusted") winner.trust = "standard";
      warn(
        `The package at ${winner.found?.root} shadows another plugin named "${name}", so it gets none of that name's trust, grants, parameters or data. To give it those, pin it: "tenon plugin add" with that path.`,
      );
    }
  }
}

/** The plugins to load at the start, in the order that their hooks run in. */
export function selectEnabled(candidates: readonly Candidate[], options: HostOptions): Candidate[] {
  const { plugins, config, logger } = options;
  const winners = candidates.filter((candidate) => !candidate.shadowedBy);
  const names = winners.map(({ name }) => name);
  const missing = (name: string): string =>
    `no plugin is named "${name}".${didYouMean(name, names) || ' "tenon plugin list" shows those that there are.'}`;

  const matching = (key: "enabled" | "guards" | "dry_run"): Candidate[] =>
    plugins[key].flatMap((pattern, index) => {
      const exact = winners.find(({ name }) => name === pattern);
      if (exact) return [exact];
      if (key !== "enabled" || !picomatch.scan(pattern).isGlob)
        throw config.error(["plugins", key, index], missing(pattern));
      const matches = picomatch(pattern);
      const matched = winners.filter(({ name, source }) => source !== "core" && matches(name));
      if (matched.length === 0)
        logger.warn(
          config.error(["plugins", key, index], `"${pattern}" matches no plugin.`).message,
        );
      return matched.sort((a, b) => (a.name < b.name ? -1 : 1));
    });

  for (const key of ["params", "trust", "grants"] as const) {
    for (const name of Object.keys(plugins[key])) {
      if (!names.includes(name))
        logger.warn(config.error(["plugins", key, name], missing(name)).message);
    }
  }
  const always = (candidate: Candidate): boolean =>
    candidate.load === "first" || candidate.load === "last";
  const selected = new Set([
    ...winners.filter((candidate) => candidate.source === "core" && always(candidate)),
    ...matching("enabled"),
    ...winners
      .filter((candidate) => always(candidate) || Object.hasOwn(plugins.modules, candidate.name))
      .sort((a, b) => Number(a.source === "config") - Number(b.source === "config")),
    ...matching("guards"),
    ...matching("dry_run"),
  ]);
  const switchedOff = ({ name, source }: Candidate): boolean =>
    source === "core" && own(options.tools.groups, name)?.enabled === false;
  return [...selected].filter((candidate) => !switchedOff(candidate));
}
