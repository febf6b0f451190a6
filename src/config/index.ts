import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import type { ConfigurationError } from "../base/errors.js";
import { isFolder } from "../base/files.js";
import { isRecord } from "../base/json.js";
import { didYouMean } from "../base/names.js";
import { check, report } from "./check.js";
import { type Normalised, normalise } from "./normalise/index.js";
import { withOwnName } from "./normalise/plugin-forms.js";
import { canWait, type VariableUse } from "./normalise/variables.js";
import { asMoved, type Path, type Problem, showPath, startsWith, valueAt } from "./paths.js";
import { fileSchema } from "./schema/index.js";
import { absolute, type Settings, toSettings } from "./settings.js";
import { readSource } from "./source.js";

export type { Settings } from "./settings.js";

/** Paths are those of the file's section form, such as `["plugins", "params", "weather"]`. */
export interface Config {
  settings: Settings;
  /** Absolute. Unset when the config is an object, or there is none. */
  file?: string;
  /** The agent folder, as a real path. */
  folder: string;
  warnings: string[];
  variables: VariableUse[];
  /** An error that names the file, the nearest line, and the key as the user wrote it. */
  error(path: readonly (string | number)[], message: string): ConfigurationError;
  /** Throws if a variable under `path` is unset. Until then, its `${VAR}` stays in the settings. */
  need(path: readonly string[]): void;
  /** Whether the key has a value, its own or a default, that is not empty. */
  isSet(dotted: string): boolean;
}

export type Given = string | Record<string, unknown> | undefined;

interface ReadOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** An unset variable is no error: its text stays, or its key goes if the text does not fit it. */
  isLenient?: boolean;
}

let reader: ((given: Given) => Promise<Config>) | undefined;

/**
 * From now on, every config of this process comes from `read`. It is for the `tenon` command, so
 * that no subcommand can use more of a config than its user has agreed to.
 */
export function setConfigReader(read: typeof reader): void {
  reader = read;
}

/** Reads a file, an object, or the config in `cwd`. Throws one error with all that is wrong. */
export function readConfig(given?: Given, options?: ReadOptions): Promise<Config> {
  return reader ? reader(given) : loadConfig(given, options);
}

/** The same, but never through the reader that was set. */
export async function loadConfig(given: Given, options: ReadOptions = {}): Promise<Config> {
  const source = await readSource(given, resolve(options.cwd ?? "."));
  const { file, folder } = source;
  const problems: Problem[] = [];
  const normal = normalise(source.value, options.env ?? process.env, problems);
  const { value, moves, uses: variables } = normal;
  if (options.isLenient) dropUnfitting(normal);
  const unset = options.isLenient ? [] : normal.unset;
  const checked = check(fileSchema, value, [], problems);
  const workspace = findWorkspace(value.workspace, folder, problems);
  const fail = (faults: Problem[]): ConfigurationError => report(source, moves, faults);

  // A value whose variable is unset is wrong for that reason alone.
  const placeOf = ({ path }: Problem): string => JSON.stringify(asMoved(path, moves));
  const faulty = new Set(problems.map(placeOf));
  const causes = unset.filter((it) => !canWait(it.path) || faulty.has(placeOf(it)));
  const explained = new Set(causes.map(placeOf));
  const others = problems.filter((it) => !explained.has(placeOf(it)));
  if (!checked || causes.length || others.length) throw fail([...causes, ...others]);

  const settings = {
    ...toSettings(checked, folder, workspace),
    servesVisitors: normal.servesVisitors,
  };
  const unsetUnder = (prefix: Path): Problem[] =>
    unset.filter(({ path }) => startsWith(path, prefix));
  return {
    settings,
    file,
    folder,
    warnings: warningsOf(normal).map((warning) => fail([warning]).message),
    variables,
    error: (path, message) => fail([{ path: inFile(path), message }]),
    need(path) {
      const missing = unsetUnder(inFile(path));
      if (missing.length) throw fail(missing);
    },
    isSet(dotted) {
      const path = inFile(dotted.split("."));
      const found = valueAt({ ...settings, tools: checked.tools }, path) ?? "";
      const isEmpty = typeof found === "object" ? Object.keys(found).length === 0 : found === "";
      return !isEmpty && unsetUnder(path).length === 0;
    },
  };
}

/** Takes out each key that is wrong only for want of its variable. */
function dropUnfitting({ value, unset }: Normalised): void {
  const faults: Problem[] = [];
  check(fileSchema, value, [], faults);
  const faulty = new Set(["workspace", ...faults.map(({ path }) => path.join("."))]);
  for (const { path } of unset.filter((it) => faulty.has(it.path.join(".")))) {
    const section = valueAt(value, path.slice(0, -1));
    if (isRecord(section)) delete section[`${path.at(-1)}`];
  }
}

/** The file has no `tools.groups`: its groups stand right under `tools`. */
function inFile(path: Path): Path {
  const isGroup = path.length > 2 && startsWith(path, ["tools", "groups"]);
  return isGroup ? path.toSpliced(1, 1) : withOwnName(path);
}

function findWorkspace(given: unknown, folder: string, problems: Problem[]): string {
  const path = absolute(folder, typeof given === "string" ? given : ".");
  if (isFolder(path)) return realpathSync(path);
  problems.push({ path: ["workspace"], message: `${path} is not a folder. Create it first.` });
  return path;
}

/** Any name is a role. Without these, another model is used than was meant, or none. */
const VITAL_ROLES = ["default", "embedding"];

/** What is valid as written, and is unlikely to be what was meant. */
function warningsOf({ value, unused, warnings }: Normalised): Problem[] {
  return [
    ...warnings,
    ...unusedKeys(unused),
    ...misspeltRoles(value.models),
    ...misspeltFallbacks(value.models),
    ...unusedDatabase(value),
    ...unusedApprovers(value),
  ];
}

function unusedKeys(unused: Normalised["unused"]): Problem[] {
  if (unused.length === 0) return [];
  const keys = unused.map(showPath).join(", ");
  const message = `has an "id", so it is read as an OSA community. Tenon does not use: ${keys}.`;
  return [{ path: [], message }];
}

function unusedApprovers(config: unknown): Problem[] {
  const path = ["server", "approvers"];
  const isUsed = valueAt(config, ["agent", "protocols", "policy", "approvers"]) === "others";
  if (isUsed || !valueAt(config, [...path, 0])) return [];
  const message = "has no effect without agent.protocols.policy.approvers: others.";
  return [{ path, message }];
}

function misspeltRoles(models: unknown): Problem[] {
  const roles = isRecord(models) ? Object.keys(models) : [];
  const unset = VITAL_ROLES.filter((role) => !roles.includes(role));
  return roles.flatMap((role) => {
    const hint = didYouMean(role, unset);
    return hint ? [{ path: ["models", role], message: `is a role of your own.${hint}` }] : [];
  });
}

function misspeltFallbacks(models: unknown): Problem[] {
  if (!isRecord(models) || !isRecord(models.fallbacks)) return [];
  const roles = [...VITAL_ROLES, ...Object.keys(models)];
  return Object.keys(models.fallbacks).flatMap((role) => {
    const hint = roles.includes(role) ? "" : didYouMean(role, roles);
    const path = ["models", "fallbacks", role];
    return hint ? [{ path, message: `is for a role that is not set.${hint}` }] : [];
  });
}

function unusedDatabase(config: unknown): Problem[] {
  const path = ["persistence", "postgres_base_dsn"];
  const backend =
    valueAt(config, ["persistence", "default_backend"]) ??
    valueAt(config, ["agent", "protocols", "durability", "backend"]);
  if (backend || !valueAt(config, path)) return [];
  const message = "is not used: the store is SQLite. Add default_backend: postgresql beside it.";
  return [{ path, message }];
}
