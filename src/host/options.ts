import type { ConfigurationError } from "../base/errors.js";
import type { Secrets } from "../base/secrets.js";
import type { Path } from "../base/syntax/parsed.js";
import type { PluginEvent } from "../extensions.js";
import type { Policy, PolicyOptions } from "../policy/index.js";
import type { Json, Logger, Plugin, Services, TrustLevel } from "../sdk/index.js";
import type { FlowLabel } from "../sdk/tool.js";
import type { Network } from "./gate/network.js";
import type { ManifestInfo } from "./manifest.js";
import type { Offer } from "./offer.js";

/** The ways in which the host treats a plugin unlike others. */
export interface Traits {
  /**
   * Set when Tenon's own code stands in for the plugin in process, and the plugin's code is the
   * programs which that starts through `services.shell`. They may read these paths.
   */
  ownCode?: readonly string[];
  /** Added to `plugins.load_timeout` for a factory that waits for a server. */
  extraStartSeconds?: number;
  /** A load that failed is tried again every `plugins.health_interval`: its server may come back. */
  isRetried?: boolean;
  /** It offers a subagent of its own name, which gives way to any other of that name. */
  isBuiltInSubagent?: boolean;
  /** Paths that its programs run, and that no tool may write. */
  protectedCode?: readonly string[];
  /** The command that starts it, in `cwd`. */
  command?: readonly string[] | undefined;
  cwd?: string;
  /** Its programs only list and run tools, so starting them is what an import is for others. */
  startsInReplay?: boolean;
  /** Its subagents are the operator's own, and so have all the permissions of their parent. */
  inheritsPermissions?: boolean;
  /** The type of the built-in provider that it offers. */
  providerType?: string;
  /** Of a remote MCP server: the `net:` permission for the one address that its tools reach. */
  serverPermission?: string;
}

export interface BuiltIn extends Traits {
  name: string;
  /** `config` is a server or module that `extensions` names. */
  source: "core" | "bundled" | "config";
  /** What the config grants by naming it, such as a server's address. */
  grants?: readonly string[];
  /** `last` is for one that reads the catalog as it loads; `lazily` for a provider. */
  load: "first" | "last" | "lazily" | "if enabled";
  import(options: HostOptions): Promise<Plugin>;
  /** Its part of the config, and where that stands. The default is `plugins.params.<name>`. */
  params?: { path: Path; values: Record<string, unknown> };
}

/** The config's `plugins` section. */
export interface PluginSettings {
  enabled: readonly string[];
  guards: readonly string[];
  dry_run: readonly string[];
  params: Readonly<Record<string, Record<string, unknown>>>;
  trust: Readonly<Record<string, TrustLevel>>;
  grants: Readonly<Record<string, readonly string[]>>;
  modules: Readonly<Record<string, string>>;
  extra_plugin_dirs: readonly string[];
  hook_timeout: number;
  load_timeout: number;
  health_interval: number;
  memory_mb: number;
  sandbox: "preferred" | "required";
}

interface SubagentSettings {
  enabled: boolean;
  model_role?: string;
  timeout: number;
}

export interface HostOptions {
  plugins: PluginSettings;
  tools: {
    timeout: number;
    groups: Readonly<Record<string, { enabled: boolean }>>;
    flow: Readonly<Record<string, readonly FlowLabel[]>>;
    only?: readonly string[];
  };
  /** The sections that the config has. */
  subagents: Readonly<Record<string, SubagentSettings>>;
  /** One of those, or the defaults. */
  subagent(name: string): SubagentSettings & Record<string, Json | undefined>;
  policy: Omit<PolicyOptions, "pluginCode" | "canSandbox">;
  /** Real paths of folders that hold skills, which the agent may read. */
  skillDirs?: readonly string[];
  /** Where bundles are kept. */
  cacheDir: string;
  builtIns: readonly BuiltIn[];
  /** Reload a plugin when its files change. */
  watch?: boolean;
  /** If set, the plugins' services read the workspace, and change nothing anywhere. */
  isReplay?: boolean;
  /** In the replay of a thread of version 0.1.0: bundles have only the parts that ran then. */
  asFirstRelease?: boolean | undefined;
  /** Plugins passed in code. */
  given: readonly unknown[];
  config: {
    error(path: Path, message: string): ConfigurationError;
    need(path: readonly string[]): void;
    isSet(dotted: string): boolean;
  };
  /** A built-in has no quota. */
  storage(name: string, trust: TrustLevel): Pick<Services, "persistence" | "vectorStore">;
  /** For the versions of the plugins' state. A plugin that is only looked at has none. */
  store?: StateStore | undefined;
  dataDir(storage: string): string;
  approvers: "owner" | "others";
  /** `.tenon` is a link, and the operator has accepted where it leads. */
  isStateLinkAccepted?: boolean;
  network?: Network | undefined;
  secrets: Secrets;
  /** Variables that no command may see, whatever they hold. */
  secretVariables: readonly string[];
  logger: Logger;
  /** Takes an event that belongs to no thread. */
  publish(event: PluginEvent): void;
  observer?: Observer | undefined;
}

export interface StateStore {
  persistence(plugin: string, quotaBytes: number): Services["persistence"];
  pluginBytes(plugin: string): Promise<number>;
  /** Throws `thread_busy` while another holds it. */
  lease(id: string): Promise<{ lost: AbortSignal; release(): Promise<void> }>;
}

/** How the testing kit sees what the plugins of a host do. */
export interface Observer {
  /** Gives the policy that the host asks in place of its own. */
  policy(policy: Policy): Policy;
  /** A plugin's parameters have passed, and its factory is about to run. */
  configured(manifest: ManifestInfo, config: Json): void;
  started(plugin: string, offer: Offer): void;
  /** `frames` are the lines of the stack that lie in the plugin's code. */
  threw(thrown: {
    plugin: string;
    place: string;
    isHook: boolean;
    message: string;
    frames: string[];
  }): void;
}
