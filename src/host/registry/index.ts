import { own } from "../../base/json.js";
import type {
  RegisteredCommand,
  RegisteredHook,
  RegisteredSubagent,
  RegisteredTool,
} from "../../extensions.js";
import type { HookPlace } from "../../log/event-fields.js";
import { HOOK_NAMES, type HookName } from "../../sdk/hooks.js";
import type { Skill } from "../../sdk/services.js";
import type { HostContext, Loaded } from "../context.js";
import { holding } from "./holds.js";
import { hookOrder } from "./hook-order.js";
import { isLanguageTool, withLanguageTool } from "./language-tool.js";
import { registerCommand, registerSubagent, registerTool, timeoutOf } from "./register.js";
import { traced } from "./traced.js";

/** What a set of plugins offers together. It is made anew when the set changes. */
export interface Registry {
  tools: readonly RegisteredTool[];
  subagents: readonly RegisteredSubagent[];
  commands: readonly RegisteredCommand[];
  skills: readonly { skill: Skill; plugin: string }[];
  hooks: ReadonlyMap<HookName, readonly RegisteredHook[]>;
  hookOrder: readonly HookPlace[];
  instructions: readonly string[];
  /** Those of them that are a bundle's or a server's. */
  foreignInstructions: readonly { plugin: string; text: string }[];
  /** Clashes and other things that the operator should know of. */
  notices: string[];
}

/** Something that a plugin offers, and the name under which the agent knows it. */
type Named<Item> = [plugin: Loaded, item: Item, name: string];

const LONGEST_NAME = 64;

export function buildRegistry(plugins: readonly Loaded[], context: HostContext): Registry {
  const { options } = context;
  const notices: string[] = [];
  const groupIsOn = (group?: string): boolean =>
    !group || own(options.tools.groups, group)?.enabled !== false;

  const { only } = options.tools;
  const tools = withNames("tool", plugins, notices, (plugin) =>
    plugin.offer.tools
      .filter((tool) => !isLanguageTool(plugin, tool))
      .filter(({ group }) => groupIsOn(group))
      .filter(({ name }) => !only || plugin.candidate.source !== "core" || only.includes(name)),
  );
  const isReplaced = (plugin: Loaded, wanted: string): boolean =>
    plugin.candidate.isBuiltInSubagent === true &&
    plugins.some(
      (other) => other !== plugin && other.offer.subagents.some(({ name }) => name === wanted),
    );
  const subagents = withNames("subagent", plugins, notices, (plugin) =>
    plugin.offer.subagents.filter(({ name }) => !isReplaced(plugin, name)),
  );
  const commands = withNames("command", plugins, notices, ({ offer }) => offer.commands);
  const skills = withNames("skill", plugins, notices, ({ offer }) => offer.skills);
  const toolNamer = (plugin: Loaded) => (tool: string) =>
    tools.find(([owner, offer]) => owner === plugin && offer.name === tool)?.[2] ?? tool;

  const hooked = hookOrder(plugins, options.plugins, notices);
  const hooksNamed = (name: HookName): RegisteredHook[] =>
    hooked
      .filter(({ place }) => place.hooks.includes(name))
      .map(({ plugin }) => registerHook(context, plugin, name));

  return {
    tools: withLanguageTool(
      tools.map((named) => registerTool(context, ...named)),
      plugins,
      context,
      notices,
    ),
    subagents: subagents
      .filter(([, , name]) => options.subagent(name).enabled)
      .map((named) => registerSubagent(context, ...named, toolNamer(named[0]))),
    commands: commands.map((named) => registerCommand(context, ...named)),
    skills: skills.map(([owner, skill, name]) => ({
      skill: { ...skill, name },
      plugin: owner.name,
    })),
    hooks: new Map(HOOK_NAMES.map((name) => [name, hooksNamed(name)])),
    hookOrder: hooked.map(({ place }) => place),
    instructions: plugins.flatMap(({ offer }) => offer.instructions || []),
    foreignInstructions: plugins
      .filter(({ candidate }) => candidate.source === "config" || candidate.found?.format)
      .flatMap(({ name, offer }) =>
        offer.instructions ? { plugin: name, text: offer.instructions } : [],
      ),
    notices,
  };
}

/** When two plugins offer one name, the higher priority keeps it, and the other's gets a prefix. */
function withNames<Item extends { name: string }>(
  kind: string,
  plugins: readonly Loaded[],
  notices: string[],
  itemsOf: (plugin: Loaded) => readonly Item[],
): Named<Item>[] {
  const owners = new Map<string, Loaded>();
  for (const plugin of plugins.toSorted((a, b) => b.candidate.priority - a.candidate.priority)) {
    for (const { name } of itemsOf(plugin)) if (!owners.has(name)) owners.set(name, plugin);
  }
  const nameFor = (plugin: Loaded, wanted: string): string => {
    const owner = owners.get(wanted);
    if (owner === plugin) return wanted;
    const prefixed = `${plugin.name}_${wanted}`;
    let name = prefixed.slice(0, LONGEST_NAME);
    for (let n = 2; owners.has(name); n++) name = `${prefixed.slice(0, LONGEST_NAME - 4)}_${n}`;
    owners.set(name, plugin);
    // Bundles ask for their agents as `plugin:agent`, so many have one with the same name.
    const areBundles = [owner, plugin].every((it) => it?.candidate.found?.format === "bundle");
    if (kind === "subagent" && areBundles) return name;
    notices.push(
      `${owner?.name} and ${plugin.name} both offer the ${kind} "${wanted}". The one from ${plugin.name} is "${name}".`,
    );
    return name;
  };
  return plugins.flatMap((plugin) =>
    itemsOf(plugin).map((item): Named<Item> => [plugin, item, nameFor(plugin, item.name)]),
  );
}

function registerHook(
  { options, quarantine }: HostContext,
  loaded: Loaded,
  name: HookName,
): RegisteredHook {
  const { name: plugin, program, blame } = loaded;
  const guard = options.plugins.guards.includes(plugin);
  return {
    plugin,
    guard,
    dryRun: options.plugins.dry_run.includes(plugin),
    mayCallModel: loaded.holder.permissions.includes("model"),
    timeout: timeoutOf(loaded, program.manifest.hookTimeout, options.plugins.hook_timeout),
    hold: (work) => holding(loaded, work),
    run: (input, invocation) =>
      traced(options, loaded, { kind: "hook", name }, invocation, () =>
        program.runHook(name, input, invocation.call),
      ),
    succeeded: (user) => blame.succeeded(user, name),
    failed(user, message, shown) {
      if (blame.refusedFor(user) > 0) return {};
      if (guard) options.logger.error(`The guard ${plugin} failed in ${name}: ${message}`);
      // No user's call is at fault while the plugin cannot start.
      if (blame.outage) return {};
      const blamed = blame.hookFailed(user, name, shown);
      const reason = `Its ${name} hook failed for several users, and worked for none: ${message}`;
      const isQuarantined = quarantine(loaded, reason);
      return { refusal: blamed.refusedSeconds ? blamed : undefined, isQuarantined };
    },
  };
}
