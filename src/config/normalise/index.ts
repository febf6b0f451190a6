import { isRecord } from "../../base/json.js";
import { asMoved, type Move, type Path, type Problem, put, startsWith, valueAt } from "../paths.js";
import { fromCommunity } from "./community.js";
import { nestDottedKeys } from "./dotted-keys.js";
import { moveServers, withPlainServers } from "./pasted-servers.js";
import { toPlainData } from "./plain-data.js";
import { asSection, withOwnNames } from "./plugin-forms.js";
import { expandVariables, type VariableUse } from "./variables.js";

/** What an agent has unasked, and how a section switches it off. */
const OFF_FOR_VISITORS: [Path, Record<string, unknown>][] = [
  [["skills"], { enabled: false }],
  [["agents_md"], { enabled: false }],
  [["agent", "protocols", "planner"], { routing: "always_direct" }],
];

export interface Normalised {
  value: Record<string, unknown>;
  moves: Move[];
  uses: VariableUse[];
  unset: Problem[];
  unused: Path[];
  warnings: Problem[];
  servesVisitors: boolean;
}

/** Brings every way to write a config into the one that the schema knows, variables filled in. */
export function normalise(
  written: unknown,
  env: NodeJS.ProcessEnv,
  problems: Problem[],
): Normalised {
  const data = toPlainData(written, problems) ?? {};
  if (!isRecord(data)) {
    problems.push({ path: [], message: 'a config is made of keys and values, as in "name: ada".' });
    return {
      value: {},
      moves: [],
      uses: [],
      unset: [],
      unused: [],
      warnings: [],
      servesVisitors: false,
    };
  }
  const agent =
    "id" in data ? fromCommunity(data, env, problems) : { value: data, moves: [], unused: [] };
  const expanded = expandVariables(withPlainServers(agent.value), env);
  problems.push(...expanded.malformed);
  const value = expanded.value as Record<string, unknown>;
  const listed = asSection(value.plugins, problems);
  const nested = nestDottedKeys({ ...value, plugins: listed.value }, problems);
  const servesVisitors = "id" in data || nested.value.widget !== undefined;
  if (servesVisitors) applyVisitorDefaults(nested.value);
  const plugins = withOwnNames(nested.value.plugins, problems);
  const servers = moveServers(nested.value, problems);
  const moves = [...listed.moves, ...nested.moves, ...plugins.moves, ...servers.moves];
  const inUse = <T extends { path: Path }>(all: T[]): T[] =>
    all
      .map((one) => ({ ...one, path: asMoved(one.path, moves) }))
      .filter(({ path }) => !servers.skipped.some((skipped) => startsWith(path, skipped)));
  return {
    value: { ...nested.value, plugins: plugins.value },
    moves: [...agent.moves, ...moves],
    uses: inUse(expanded.uses),
    unset: inUse(expanded.unset),
    warnings: servers.warnings,
    unused: agent.unused,
    servesVisitors,
  };
}

/** Anyone may talk to an agent that serves visitors, so it has these only if their section is there. */
function applyVisitorDefaults(value: Record<string, unknown>): void {
  for (const [path, section] of OFF_FOR_VISITORS) {
    if (valueAt(value, path) === undefined) put(value, path, { ...section });
  }
}
