// The option `tools` of `createRuntime`: its names become `tools.only`, and its tools one plugin.
import { ConfigurationError } from "../../base/errors.js";
import type { Config } from "../../config/index.js";
import type { PluginState } from "../../host/index.js";
import { definePlugin, type Plugin } from "../../sdk/plugin.js";
import type { RuntimeOptions } from "../runtime.js";

type Given = RuntimeOptions["tools"];

const PLUGIN = "app_tools";

export function withToolNames(config: Config, given: Given): Config {
  if (!given) return config;
  const only = given.filter((tool) => typeof tool === "string");
  return {
    ...config,
    settings: { ...config.settings, tools: { ...config.settings.tools, only } },
    error: (path, message) =>
      path[0] === "tools" && path[1] === "only" && typeof path[2] === "number"
        ? new ConfigurationError(`createRuntime: tools: ${message}`)
        : config.error(path, message),
  };
}

export function pluginOfTools(given: Given = []): Plugin[] {
  const tools = given.filter((tool) => typeof tool !== "string");
  const listed = tools.flatMap(({ permissions }) =>
    Array.isArray(permissions) ? permissions : [],
  );
  const manifest = {
    name: PLUGIN,
    version: "1.0.0",
    description: "The tools that were given to createRuntime",
    permissions: [...new Set(listed)],
  };
  return tools.length > 0 ? [definePlugin(manifest, () => ({ tools }))] : [];
}

/** An agent goes on without a plugin that fails, but not without the application's own tools. */
export function assertToolsLoaded(states: readonly PluginState[], given: Given = []): void {
  if (given.every((tool) => typeof tool === "string")) return;
  const { error } = states.find(({ candidate }) => candidate.name === PLUGIN) ?? {};
  if (error) throw new ConfigurationError(`createRuntime: tools: ${error}`);
}
