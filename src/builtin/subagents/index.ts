import type { Plugin } from "../../sdk/index.js";

interface BuiltInSubagent {
  /** Offered to every agent. Any other is offered once the config has `subagents.<name>`. */
  byDefault: boolean;
  /** It has all the permissions of its parent, and not only those that it declares. */
  inheritsPermissions?: boolean;
  /** Runs at the start if the subagent is on, so what is heavy belongs in its factory. */
  load(): Promise<Plugin>;
}

/**
 * Each is a plugin that offers one subagent of the same name, with its `modelRole`. The plugin's
 * `config` is `subagents.<name>`, less `enabled`, `model_role` and `timeout`. Any other subagent that it
 * offers answers to its name, and is not listed.
 */
export const builtInSubagents: Record<string, BuiltInSubagent> = {
  general: {
    byDefault: true,
    inheritsPermissions: true,
    load: async () => (await import("./general.js")).default,
  },
  veritas: { byDefault: false, load: async () => (await import("./veritas.js")).default },
  browser_use: {
    byDefault: false,
    load: async () => (await import("./browser/plugin.js")).default,
  },
  planner: { byDefault: true, load: async () => (await import("./planner.js")).default },
  deep_research: {
    byDefault: true,
    load: async () => (await import("./research/plugins.js")).deepResearch,
  },
  academic_research: {
    byDefault: true,
    load: async () => (await import("./research/plugins.js")).academicResearch,
  },
};
