// The parts of the config that can be checked only once the plugins have said what they offer.
import { didYouMean, suggest } from "../../base/names.js";
import { secretsIn } from "../../policy/permission.js";
import type { Logger } from "../../sdk/context.js";
import type { Loaded, PluginState } from "../context.js";
import type { HostOptions } from "../options.js";

/** Throws a `ConfigurationError` if the agent must not start. */
export function checkSettings(states: readonly PluginState[], options: HostOptions): void {
  checkGuards(states, options);
  checkGroups(states, options);
  checkOnly(states, options);
  checkSubagents(states, options);
  checkFlow(states, options);
  checkSecretGrants(states, options);
}

/** Why a plugin that has loaded cannot be a guard, if it cannot. */
export function guardProblem({ name, holder, offer }: Loaded): string | undefined {
  if (!holder.permissions.includes("hooks"))
    return `${name} may not use hooks. Add: plugins.grants.${name}: ["hooks"]`;
  return offer.hooks.length === 0 ? `${name} has no hooks, so it guards nothing.` : undefined;
}

function checkGuards(states: readonly PluginState[], { plugins, config }: HostOptions): void {
  for (const [index, name] of plugins.guards.entries()) {
    const { loaded, error } = states.find(({ candidate }) => candidate.name === name) ?? {};
    const problem = loaded
      ? guardProblem(loaded)
      : `a guard must load, or nothing starts. ${error}`;
    if (problem) throw config.error(["plugins", "guards", index], problem);
  }
}

/** A misspelt group, or a misspelt `enabled`, would leave on what was meant to be off. */
function checkGroups(states: readonly PluginState[], { tools, config, logger }: HostOptions): void {
  const core = states.flatMap(({ candidate }) =>
    candidate.params.path[0] === "tools" ? [candidate.name] : [],
  );
  const known = new Set([...core, ...states.flatMap(({ loaded }) => loaded?.offer.groups ?? [])]);
  for (const [group, settings] of Object.entries(tools.groups)) {
    if (core.includes(group)) continue;
    if (known.has(group)) {
      const key = Object.keys(settings).find((key) => key !== "enabled");
      if (key)
        throw config.error(["tools", group, key], `unknown key.${suggest(key, ["enabled"])}`);
      continue;
    }
    const message = `no plugin has this tool group.${suggest(group, known)}`;
    throwUnlessFailed(states, config.error(["tools", group], message), logger);
  }
}

function checkOnly(states: readonly PluginState[], { tools, config, logger }: HostOptions): void {
  const offered = states.flatMap(({ loaded }) => loaded?.offer.tools ?? []);
  const names = offered.map(({ name }) => name);
  for (const [index, wanted] of (tools.only ?? []).entries()) {
    if (names.includes(wanted)) continue;
    const members = offered.filter(({ group }) => group === wanted).map(({ name }) => name);
    const message = members.length
      ? `"${wanted}" is a tool group. Name its tools: ${members.join(", ")}.`
      : `no enabled plugin offers the tool "${wanted}".${suggest(wanted, names)}`;
    throwUnlessFailed(states, config.error(["tools", "only", index], message), logger);
  }
}

/** A name may belong to a plugin that failed, and that must cost that plugin alone. */
function throwUnlessFailed(states: readonly PluginState[], error: Error, logger: Logger): void {
  if (!states.some(({ status }) => status === "failed")) throw error;
  logger.warn(error.message);
}

/** Only a warning: a subagent's own tools are not known yet, and a server's list may change. */
function checkFlow(states: readonly PluginState[], { tools, config, logger }: HostOptions): void {
  const offered = states.flatMap(({ candidate, loaded }) =>
    (loaded?.offer.tools ?? []).flatMap(({ name }) => [name, `${candidate.name}_${name}`]),
  );
  for (const tool of Object.keys(tools.flow).filter((name) => !offered.includes(name))) {
    const hint = didYouMean(tool, offered);
    const message = `no enabled plugin offers this tool.${hint}`;
    if (hint) logger.warn(config.error(["tools", "flow", tool], message).message);
  }
}

function checkSubagents(states: readonly PluginState[], options: HostOptions): void {
  const offers = states.flatMap(({ candidate, loaded }) =>
    (loaded?.offer.subagents ?? []).map(({ name }) => ({ name, plugin: candidate.name })),
  );
  const names = offers.map(({ name }) => name);
  const builtIn = states.flatMap(({ candidate }) =>
    candidate.isBuiltInSubagent ? [candidate.name] : [],
  );
  for (const wanted of Object.keys(options.subagents)) {
    if (builtIn.includes(wanted)) continue;
    // After a clash, a subagent is known by its prefixed name.
    if (offers.some(({ name, plugin }) => [name, `${plugin}_${name}`].includes(wanted))) continue;
    const hint =
      didYouMean(wanted, [...names, ...builtIn]) ||
      " Enable its plugin, or declare it here with a description and a prompt.";
    const message = `no enabled plugin offers this subagent.${hint}`;
    options.logger.warn(options.config.error(["subagents", wanted], message).message);
  }
}

/** Any other program makes its own HTTPS connections, in which the gate can swap nothing. */
function checkSecretGrants(states: readonly PluginState[], { config, logger }: HostOptions): void {
  for (const { candidate } of states) {
    const { name, source, found, grants } = candidate;
    if (found ? !found.format : source === "code") continue;
    for (const secret of new Set(secretsIn(grants).map((grant) => grant.name))) {
      const message = `${name} gets no stand-in for ${secret}: "secret:" works only for a JavaScript or TypeScript plugin. To give it the real value, grant "env:${secret}" instead.`;
      logger.warn(config.error(["plugins", "grants", name], message).message);
    }
  }
}
