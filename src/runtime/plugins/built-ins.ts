import { own } from "../../base/json.js";
import { bundledHooks } from "../../builtin/hooks/index.js";
import { coreProviders, providerPluginName } from "../../builtin/providers/index.js";
import { builtInSubagents } from "../../builtin/subagents/index.js";
import { coreTools } from "../../builtin/tools/index.js";
import type { Settings } from "../../config/index.js";
import type { BuiltIn } from "../../host/index.js";

export const MEMORY_PLUGIN = "agent_memory";

/** The tools, the providers and the bundled hooks. */
export function corePlugins(
  { tools, servesVisitors, asFirstRelease }: Settings,
  folder: string,
): BuiltIn[] {
  // What is cut from a list is lost to an agent that cannot search it.
  const isListWhole = asFirstRelease || tools.only?.includes("search_subagents") === false;
  const toolPlugins = Object.entries(coreTools).map(([name, load]): BuiltIn => {
    const { enabled: _, ...values } = own(tools.groups, name) ?? {};
    const inherited = {
      ...(name === "execution" && { timeout: tools.timeout }),
      ...(name === "task" && isListWhole && { max_bytes: Number.MAX_SAFE_INTEGER }),
    };
    const params = { path: ["tools", name], values: { ...inherited, ...values } };
    const isOn = !servesVisitors || tools.only || Object.hasOwn(tools.groups, name);
    // `task` offers nothing where there is no subagent.
    const when = name === "task" ? "last" : isOn ? "first" : "if enabled";
    return { name, source: "core", load: when, import: load, params };
  });
  const providers = Object.entries(coreProviders).map(
    ([type, load]): BuiltIn => ({
      name: providerPluginName(type),
      providerType: type,
      source: "core",
      load: "lazily",
      import: load,
      ...(type === "local" && { params: { path: ["models"], values: { folder } } }),
    }),
  );
  const hooks = Object.entries(bundledHooks).map(
    ([name, load]): BuiltIn => ({ name, source: "bundled", load: "if enabled", import: load }),
  );
  return [...toolPlugins, ...providers, ...hooks];
}

/** It is named even when it is off, so that no other plugin can take its name and its facts. */
export function memoryPlugin({ agent, models }: Settings): BuiltIn {
  const { enabled, ...roles } = agent.protocols.memory;
  const values = { ...roles, embeddingModel: own(models, roles.llm_embed_role) };
  return {
    name: MEMORY_PLUGIN,
    source: "core",
    load: enabled ? "first" : "if enabled",
    import: async () => (await import("../../builtin/memory/plugin.js")).default,
    params: { path: ["agent", "protocols", "memory"], values },
  };
}

/** One that is off is never imported. `inherited` holds defaults from outside its section, by name. */
export function subagentPlugins(
  { subagents, tools, servesVisitors }: Settings,
  inherited: Record<string, Record<string, unknown>> = {},
): BuiltIn[] {
  return Object.entries(builtInSubagents).map(
    ([name, { byDefault, inheritsPermissions, load }]) => {
      const section = own(subagents, name);
      // Any but `general` has built-in tools of its own, which `tools.only` has not named.
      const isLeftOut = tools.only && name !== "general";
      const {
        enabled = byDefault && !servesVisitors && !isLeftOut,
        model_role: _role,
        timeout: _timeout,
        ...values
      } = section ?? {};
      return {
        name,
        source: "core",
        isBuiltInSubagent: true,
        inheritsPermissions,
        // A section with a prompt declares a subagent of its own.
        load: enabled && !section?.prompt ? "first" : "if enabled",
        import: load,
        params: { path: ["subagents", name], values: { ...inherited[name], ...values } },
      };
    },
  );
}

/** A model that was given to the runtime plans too, in place of the planner's role. */
export function plannerPlugins({ agent }: Settings, isModelGiven: boolean): BuiltIn[] {
  const { planner } = agent.protocols;
  if (planner.routing === "always_direct") return [];
  const values = { ...planner, ...(isModelGiven && { model: "default" }) };
  return [
    {
      name: "planning",
      source: "core",
      load: "first",
      import: async () => (await import("../../builtin/planner/index.js")).default,
      params: { path: ["agent", "protocols", "planner"], values },
    },
  ];
}
