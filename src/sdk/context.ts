import type { Awaitable, InferInput, Schema } from "../base/schema.js";
import type { EventDefinition } from "./events.js";
import type { Services } from "./services.js";
import type { Tool } from "./tool.js";

export type LogLevel = "debug" | "info" | "warn" | "error";

export type Logger = Record<LogLevel, (message: string, data?: unknown) => void>;

export interface PluginContext<Config = Record<string, unknown>> {
  /** The plugin's own parameters, checked against the manifest's `config`. */
  readonly config: Config;
  /** The absolute path of the folder that the agent works in. */
  readonly workspace: string;
  /** A folder of the plugin's own, which it may use with `node:fs` even when it is confined. */
  readonly dataDir: string;
  /** Who decides approvals. Under `others`, the answer to a question, which the owner gives, is none. */
  readonly approvers: "owner" | "others";
  readonly logger: Logger;
  readonly services: Services;
  /** Aborts when the plugin unloads, or its load fails. */
  readonly signal: AbortSignal;
  /** Sends an event that the plugin lists in `events`. Any other is an error. */
  emitEvent<S extends Schema>(
    event: EventDefinition<S> | string,
    data: InferInput<S>,
  ): Promise<void>;
  /** Replaces the plugin's `tools`, in every thread, from the next model request on. */
  setTools(tools: readonly Tool[]): Promise<void>;
  /** `fn` runs when the plugin unloads, or its load fails. The last one added runs first. */
  onDispose(fn: () => Awaitable<unknown>): void;
}
