import { isRecord } from "../base/json.js";
import type { PluginContext } from "./context.js";
import type { Contributions, FactoryResult, Manifest, Plugin, PluginClass } from "./plugin.js";
import type { Subagent } from "./subagent.js";
import type { Tool, ToolGroup } from "./tool.js";

/** Where `@plugin` leaves the plugin on its class. */
export const PLUGIN = Symbol.for("tenon.plugin");
const MEMBERS = Symbol.for("tenon.members");

export interface Member {
  kind: "tool" | "hook" | "subagent" | "toolGroup";
  options: { name?: string };
  key: string;
  read: (instance: object) => unknown;
}

type Method = (...args: unknown[]) => unknown;

interface Lifecycle extends Pick<Contributions, "onUnload" | "healthCheck" | "migrate"> {
  onLoad?(ctx: PluginContext<never>): FactoryResult;
}

/** Legacy decorators mark the prototype, standard ones the instance; both are read alike. */
export function addMember(target: object, member: Member): void {
  const value = [...membersOf(target), member];
  Object.defineProperty(target, MEMBERS, { value, configurable: true });
}

export function pluginFromClass(manifest: Manifest, PluginType: PluginClass): Plugin {
  return {
    manifest,
    async factory(ctx) {
      const instance: Lifecycle = new PluginType();
      const more = (await instance.onLoad?.(ctx)) ?? {};
      ctx.onDispose(() => instance.onUnload?.());
      return {
        healthCheck: instance.healthCheck?.bind(instance),
        // Without a `stateVersion`, a member of that name is the class's own business.
        migrate: manifest.stateVersion ? instance.migrate?.bind(instance) : undefined,
        ...more,
        tools: [...toolsOf(instance), ...(more.tools ?? [])],
        toolGroups: [...(await groupsOf(instance)), ...(more.toolGroups ?? [])],
        subagents: [...subagentsOf(instance), ...(more.subagents ?? [])],
        hooks: hooksOf(instance, more),
      };
    },
  };
}

/** The plugin that a module exports, in either form. A subclass needs a `@plugin` of its own. */
export function asPlugin(exported: unknown): Plugin | undefined {
  const isClass = typeof exported === "function" && Object.hasOwn(exported, PLUGIN);
  const value = isClass ? Reflect.get(exported, PLUGIN) : exported;
  const fits = isRecord(value) && isRecord(value.manifest) && typeof value.factory === "function";
  return fits ? (value as unknown as Plugin) : undefined;
}

function membersOf(target: object): Member[] {
  return Reflect.get(target, MEMBERS) ?? [];
}

/** The members of one kind, bound to the instance. A subclass's override replaces its parent's. */
function marked<Options>(instance: object, kind: Member["kind"]): [Options, Method][] {
  const found = new Map<string, [Options, Method]>();
  for (const member of membersOf(instance)) {
    if (member.kind !== kind) continue;
    const name = member.options.name ?? member.key;
    const method = (member.read(instance) as Method).bind(instance);
    found.set(`${member.key} ${name}`, [{ ...member.options, name } as Options, method]);
  }
  return [...found.values()];
}

function toolsOf(instance: object): Tool[] {
  return marked<Tool>(instance, "tool").map(([options, run]) => ({ ...options, run }));
}

function subagentsOf(instance: object): Subagent[] {
  return marked<Subagent>(instance, "subagent").map(
    ([options, factory]) => ({ ...options, factory }) as Subagent,
  );
}

async function groupsOf(instance: object): Promise<ToolGroup[]> {
  const groups: ToolGroup[] = [];
  for (const [options, method] of marked<ToolGroup>(instance, "toolGroup")) {
    const made = Object(await method());
    groups.push({ ...options, tools: Array.isArray(made) ? made : toolsOf(made) });
  }
  return groups;
}

function hooksOf(instance: object, more: Contributions): Contributions["hooks"] {
  const hooks: Record<string, unknown> = { ...more.hooks };
  for (const [{ name }, method] of marked<{ name: string }>(instance, "hook")) {
    if (Object.hasOwn(hooks, name))
      throw new Error(`There are two "${name}" hooks. Merge them into one.`);
    hooks[name] = method;
  }
  return hooks;
}
