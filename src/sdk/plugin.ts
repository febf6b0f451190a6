import type { Awaitable, Infer, JsonSchema, Schema } from "../base/schema.js";
import type { PluginContext } from "./context.js";
import type { EventDefinition } from "./events.js";
import type { Hooks } from "./hooks.js";
import type { Provider } from "./provider.js";
import type { Skill } from "./services.js";
import type { Subagent } from "./subagent.js";
import type { Call, Mark, Tool, ToolGroup } from "./tool.js";

export type TrustLevel = "built-in" | "trusted" | "standard" | "untrusted";

export interface Manifest<S extends Schema = Schema> {
  name: string;
  /** A semantic version. */
  version: string;
  description?: string;
  author?: string;
  homepage?: string;
  license?: string;
  apiVersion?: 1;
  engines?: { tenon?: string; node?: string };
  /** npm name to version range. Checked, never installed. */
  dependencies?: Record<string, string>;
  /** Dotted paths that must be set in the agent's config. */
  configRequirements?: readonly string[];
  /** The plugin's parameters. A field with `secret: true` in its metadata is masked. */
  config?: S;
  /** The version of the form in which it stores its state, from 1. A higher one runs `migrate`. */
  stateVersion?: number;
  /** May hold `{config.key}`. */
  permissions?: readonly string[];
  /** Can narrow what the operator allows, and never widen it. */
  trustLevel?: TrustLevel;
  /** Seconds. The default is `plugins.hook_timeout`. */
  hookTimeout?: number;
  /** Plugins whose hooks run after this one's. */
  before?: readonly string[];
  /** Plugins whose hooks run before this one's. */
  after?: readonly string[];
}

/** A slash command: `/name some arguments`. */
export interface Command {
  name: string;
  description: string;
  /** `prompt` goes to the agent as the user's message; `reply` is shown, and no model is called. */
  run(args: string, call: Call): Awaitable<{ prompt: string } | { reply: string }>;
}

/** Work that `tenon serve` does at set times. Its model calls get a thread of their own. */
export interface Schedule {
  name: string;
  /** Five fields, as in `0 3 * * *`, or six with the seconds first. */
  cron: string;
  /** Such as `Europe/Oslo`. The default is UTC. */
  timezone?: string;
  /** Seconds. The default is an hour. */
  timeout?: number;
  /** `signal` aborts at the timeout, and when the server stops. */
  run(job: { signal: AbortSignal }): Awaitable<unknown>;
}

export interface Health {
  status: "healthy" | "degraded" | "unhealthy";
  message?: string;
}

export type ReloadResult =
  | { plugin: string; status: "reloaded"; version: string }
  | { plugin: string; status: "failed"; error: string };

/** A root thread that was deleted, or a user who was forgotten. Never both. */
export type Deleted = { threadId: string; user?: never } | { user: string; threadId?: never };

/** What a plugin adds to the agent. */
export interface Contributions {
  tools?: readonly Tool[];
  toolGroups?: readonly ToolGroup[];
  subagents?: readonly Subagent[];
  hooks?: Hooks;
  providers?: readonly Provider[];
  events?: readonly EventDefinition[];
  /** A section of the system prompt. */
  instructions?: string;
  commands?: readonly Command[];
  skills?: readonly Skill[];
  schedules?: readonly Schedule[];
  /** For the flow rule: the marks that come with any text that this plugin gives a thread. */
  flow?: readonly Mark[];
  /** Brings older state up to the manifest's `stateVersion`. `from` is 0 for state that had none. */
  migrate?: (from: number) => Awaitable<unknown>;
  /** Deletes what the plugin keeps of them outside `call.state`. It may be called more than once. */
  onDelete?: (deleted: Deleted) => Awaitable<unknown>;
  onUnload?: () => Awaitable<unknown>;
  healthCheck?: () => Awaitable<Health>;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a factory may have nothing to return
export type FactoryResult = Awaitable<Contributions | void>;

export interface Plugin {
  readonly manifest: Manifest;
  readonly factory: (ctx: PluginContext<never>) => FactoryResult;
}

/** A class marked with `@plugin`. */
export type PluginClass = new () => object;

/**
 * @example
 * export default definePlugin({ name: "polite", version: "1.0.0" }, () => ({
 *   instructions: "Say please.",
 * }));
 */
export function definePlugin<S extends Schema = JsonSchema>(
  manifest: Manifest<S>,
  factory: (ctx: PluginContext<Infer<S>>) => FactoryResult,
): Plugin {
  return { manifest, factory };
}
