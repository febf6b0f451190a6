// The plugins and programs of a config that run unconfined, or that are given files from elsewhere.
import { basename, join } from "node:path";
import picomatch from "picomatch";
import { isFile } from "../../base/files.js";
import { own } from "../../base/json.js";
import type { Config } from "../../config/index.js";
import { absolute } from "../../config/settings.js";
import { namedFiles } from "../../formats/mcp/locate.js";
import { secretsOf } from "../../formats/mcp/server.js";
import { BRIDGE, locateInterpreter } from "../../formats/python/locate.js";
import { type Candidate, findCandidates } from "../../host/discover/candidates.js";
import type { HostOptions } from "../../host/options.js";
import { isWithin, realPath } from "../../policy/paths.js";
import { isProgram } from "../../sandbox/command-line.js";
import { Session } from "../open.js";
import { asWritten, type Item, outside, removeFrom, shownAddress } from "./item.js";

const CONFINED = "it runs confined";
const KEPT = "the confined plugin gets them";

interface Context {
  config: Config;
  options: HostOptions;
  candidates: Candidate[];
}

/** Runs no plugin's code. */
export async function codeItems(config: Config): Promise<Item[]> {
  const { plugins, extensions } = config.settings;
  const { enabled, guards, dry_run, modules, trust } = plugins;
  const named = [enabled, guards, dry_run, modules, trust, ...Object.values(extensions)];
  if (named.every((names) => Object.keys(names).length === 0)) return browser(config);

  const options = await new Session(config, {}).hostOptions();
  const candidates = await findCandidates(options, () => {});
  const context = { config, options, candidates };
  // The host lists the modules first, and then the servers.
  const listed = options.builtIns
    .filter(({ source }) => source === "config")
    .map(
      ({ name }) =>
        candidates.find((one) => one.name === name && one.source === "config") as Candidate,
    );
  const { length } = extensions.python_plugins;
  return [
    ...candidates.filter((one) => one.found).flatMap((one) => plugin(one, context)),
    ...listed.flatMap((one, at) =>
      at < length ? python(one, at, context) : server(one, at - length, context),
    ),
    ...browser(config),
  ];
}

function plugin(candidate: Candidate, context: Context): Item[] {
  const { config, options } = context;
  const { plugins } = config.settings;
  const { name, found } = candidate;
  if (!found || candidate.shadowedBy) return [];
  const items = found.format ? fromElsewhere(candidate, context) : [];
  if (candidate.trust !== "trusted") return items;

  const { pin, format, path, exportName } = found;
  const what = { hooks: "the commands of the hook file", bundle: "the programs of the bundle" };
  const place = pin ? shownAddress(pin.source) : path.replace(`${config.folder}/`, "");
  const leaveOut = (): void => {
    plugins.trust[name] = "standard";
  };
  items.push({
    kind: "code",
    key: `plugins.trust.${name}`,
    text: `${format ? what[format] : "the plugin"} ${place}`,
    settings: { exportName, pin },
    paths: () => pathsOf(candidate, options),
    reviewed: { plugin: name, as: "trust" },
    leaveOut,
    instead: CONFINED,
  });
  const params = asWritten(config, ["plugins", "params", name], own(plugins.params, name) ?? {});
  if (Object.keys(params).length === 0) return items;
  // They can name a command. They can also be secret, so their values are not shown.
  const text = `the parameters of that plugin: ${Object.keys(params).join(", ")}`;
  const key = `plugins.params.${name}`;
  return [...items, { kind: "code", key, text, settings: params, leaveOut, instead: KEPT }];
}

/** Even confined, a bundle or a hook file can read its own folder, and so can the agent. */
function fromElsewhere(
  { name, found }: Candidate,
  { config, options, candidates }: Context,
): Item[] {
  const { plugins } = config.settings;
  const path = found && (outside(config, found.path) ?? outside(config, found.root));
  const usersOwn = join(options.policy.home, "plugins");
  if (
    !path ||
    [name, basename(path)].some((entry) => isWithin(realPath(join(usersOwn, entry)), path))
  )
    return [];
  const isNamed = (pattern: string): boolean => picomatch.isMatch(name, pattern);
  const { enabled, guards, dry_run, modules } = plugins;
  if (![...enabled, ...guards, ...dry_run, ...Object.keys(modules)].some(isNamed)) return [];
  const leaveOut = (): void => {
    const others = candidates.filter((one) => one.source !== "core" && one.name !== name);
    const without = (pattern: string): string[] =>
      isNamed(pattern)
        ? others.map((one) => one.name).filter((one) => picomatch.isMatch(one, pattern))
        : [pattern];
    for (const key of ["enabled", "guards", "dry_run"] as const)
      plugins[key] = plugins[key].flatMap(without);
    delete modules[name];
  };
  const reviewed = { plugin: name, as: "place" } as const;
  return [
    { kind: "access", key: `plugin ${name}`, text: `it may read ${path}`, reviewed, leaveOut },
  ];
}

function server(candidate: Candidate, index: number, context: Context): Item[] {
  const { config, options } = context;
  const list = config.settings.extensions.mcp_servers;
  const entry = list[index] as (typeof list)[number];
  const {
    url,
    headers = {},
    oauth,
    command = [],
    env = {},
    cwd,
  } = asWritten(config, ["extensions", "mcp_servers", index], entry);
  const key = `MCP server ${entry.name}`;
  const remove = (): void => removeFrom(list, entry);
  if (url) {
    const sent = ["its tools' calls", ...Object.keys(headers).map((name) => `the header ${name}`)];
    if (oauth) sent.push(`a login${oauth.issuer ? ` from ${shownAddress(oauth.issuer)}` : ""}`);
    const text = `${shownAddress(url)} gets ${sent.join(", ")}`;
    return [{ kind: "address", key, text, settings: { headers, oauth }, leaveOut: remove }];
  }
  const secrets = secretsOf(entry);
  const variables = Object.entries(env).map(
    ([name, value]) => `${name}=${secrets.includes(value) ? "…" : quoted(value)}`,
  );
  return program(candidate, config, {
    key,
    text: [...(cwd ? [`in ${quoted(cwd)}:`] : []), ...variables, ...command.map(quoted)].join(" "),
    settings: env,
    async paths() {
      // The host follows only the scripts that the agent could reach.
      const { importsOf } = await import("../../host/registry/command-paths.js");
      const scripts = namedFiles(entry.command ?? [], absolute(config.folder, entry.cwd ?? "."));
      const imported = scripts.map((script) => importsOf(script, options.cacheDir));
      return (await Promise.all([pathsOf(candidate, options), ...imported])).flat();
    },
    reads: candidate.ownCode ?? [],
    remove,
  });
}

function python(candidate: Candidate, index: number, { config, options }: Context): Item[] {
  const list = config.settings.extensions.python_plugins;
  const entry = list[index] as (typeof list)[number];
  const written = asWritten(config, ["extensions", "python_plugins", index], entry);
  const named = entry.python.includes("/") ? absolute(config.folder, entry.python) : entry.python;
  // Tenon's bridge and the user's own Python are not the folder's code.
  const installed = [
    BRIDGE,
    ...locateInterpreter(named).paths.filter((path) => outside(config, path)),
  ];
  const isItsOwn = (path: string): boolean => !installed.includes(path);
  return program(candidate, config, {
    key: `Python module ${written.module}`,
    text: `imported by ${written.python}${written.path ? ` from ${written.path}` : ""}`,
    paths: async () => (await pathsOf(candidate, options)).filter(isItsOwn),
    reads: candidate.ownCode?.filter(isItsOwn) ?? [],
    remove: () => removeFrom(list, entry),
  });
}

interface Program extends Pick<Item, "key" | "text" | "settings" | "paths"> {
  /** What it can read as its own code, even when it is confined. */
  reads: readonly string[];
  remove(): void;
}

function program(
  { name, trust }: Candidate,
  config: Config,
  { reads, remove, ...item }: Program,
): Item[] {
  const elsewhere = reads
    .flatMap((path) => outside(config, path) ?? [])
    .filter((path) => !(isFile(path) && isProgram(path)));
  const [first] = elsewhere;
  if (trust !== "trusted")
    return elsewhere.map((path) => ({
      kind: "access",
      key: item.key,
      text: `it may read ${path}`,
      leaveOut: remove,
    }));
  if (first)
    return [
      {
        kind: "code",
        ...item,
        leaveOut: remove,
        instead: `it does not run, since it could read ${first}`,
      },
    ];
  const leaveOut = (): void => {
    config.settings.plugins.trust[name] = "standard";
  };
  return [{ kind: "code", ...item, leaveOut, instead: CONFINED }];
}

/** Chromium is not in the OS sandbox. */
function browser(config: Config): Item[] {
  const section = own(config.settings.subagents, "browser_use");
  if (!section) return [];
  const { executable, sandbox = true } = section;
  if (executable === undefined && sandbox === true) return [];
  const path = absolute(config.folder, `${executable}`);
  return [
    {
      kind: "code",
      key: "subagents.browser_use",
      text: `the browser ${executable ?? "Chromium"}${sandbox === true ? "" : ", without its sandbox"}`,
      paths: async () => (outside(config, path) ? [] : [path]),
      leaveOut() {
        delete section.executable;
        delete section.sandbox;
      },
      instead: "your own Chromium is used, with its sandbox",
    },
  ];
}

/** All that decides this one plugin's code. */
async function pathsOf(candidate: Candidate, options: HostOptions): Promise<string[]> {
  const { vitalPaths } = await import("../../host/registry/code-paths.js");
  const trust = { [candidate.name]: "trusted" } as const;
  return vitalPaths([candidate], {
    ...options,
    plugins: { ...options.plugins, guards: [], trust },
  });
}

/** Shows where each word ends. */
function quoted(word: string): string {
  return /^[^\s"]+$/.test(word) ? word : JSON.stringify(word);
}
