import { homedir } from "node:os";
import { resolve } from "node:path";
import { IN_MEMORY } from "../base/files.js";
import type { Json } from "../base/json.js";
import type { FlowLabel } from "../sdk/tool.js";
import { type FileSettings, MAX_OFFERED } from "./schema/index.js";

type ProviderEntry = FileSettings["providers"][string] & { type: string };

/** The config with every default filled in and every path absolute. */
export interface Settings
  extends Omit<FileSettings, "$schema" | "mcpServers" | "providers" | "models" | "tools"> {
  /** By role. */
  models: Record<string, string>;
  fallbacks: Record<string, string[]>;
  providers: Record<string, ProviderEntry>;
  tools: {
    timeout: number;
    max_offered: number;
    groups: Record<string, { enabled: boolean; [key: string]: Json }>;
    flow: Record<string, FlowLabel[]>;
    /** If set, no core tool is offered but these. */
    only?: readonly string[];
  };
  /** It has a widget or is a community's: it has no core tool or subagent that is not asked for. */
  servesVisitors: boolean;
  /** For the replay of a thread of version 0.1.0: lists and bundles are as they were then. */
  asFirstRelease?: boolean;
}

export function absolute(folder: string, path: string): string {
  return resolve(
    folder,
    path.replace(/^~(?=\/|$)/, () => homedir()),
  );
}

export function toSettings(
  file: FileSettings,
  folder: string,
  workspace: string,
): Omit<Settings, "servesVisitors"> {
  const { $schema: _, providers, models, tools, persistence, plugins, ...rest } = file;
  const { timeout, flow: flowSection, only, max_offered: most, ...groups } = tools;
  if (typeof most === "object") groups.max_offered = most;
  const max_offered = typeof most === "object" ? MAX_OFFERED : most;
  if (only && !Array.isArray(only)) groups.only = only;
  const { enabled, ...flow } = flowSection ?? {};
  if (enabled !== undefined) groups.flow = { enabled };
  const { fallbacks = {}, ...roles } = models;
  const storePath = persistence.sqlite_path;
  return {
    ...rest,
    models: typeof fallbacks === "string" ? { ...roles, fallbacks } : roles,
    fallbacks: typeof fallbacks === "string" ? {} : fallbacks,
    workspace,
    providers: mapValues(providers, (entry, name) => ({ ...entry, type: entry.type ?? name })),
    tools: { timeout, max_offered, groups, flow, ...(Array.isArray(only) && { only }) },
    persistence: {
      ...persistence,
      default_backend: file.agent.protocols.durability.backend ?? persistence.default_backend,
      sqlite_path: storePath === IN_MEMORY ? storePath : absolute(folder, storePath),
    },
    plugins: {
      ...plugins,
      modules: mapValues(plugins.modules, (module) =>
        /^(\.\.?|~)\//.test(module) ? absolute(folder, module) : module,
      ),
      extra_plugin_dirs: plugins.extra_plugin_dirs.map((dir) => absolute(folder, dir)),
    },
  };
}

function mapValues<T, U>(
  record: Record<string, T>,
  change: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, v]) => [key, change(v, key)]));
}
