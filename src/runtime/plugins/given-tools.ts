// The option `tools` of `createRuntime`: its names become `tools.only`, and its tools one plugin.
import { ConfigurationError } from "../../base/errors.js";
import type { Config } from "../../config/index.js";
import { definePlugin, type Plugin } from "../../sdk/plugin.js";
import type { RuntimeOptions } from "../runtime.js";

type Given = RuntimeOptions["tools"];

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
    name: "app_tools",
    version: "1.0.0",
    description: "The tools that were given to createRuntime",
    permissions: [...new Set(listed)],
  };
  return tools.length > 0 ? [definePlugin(manifest, () => ({ tools }))] : [];
}
