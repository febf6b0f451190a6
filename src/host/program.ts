import type { Clock } from "../base/deadline.js";
import type { Checked } from "../base/schema.js";
import type { Caller, ChatModel, CheckedArgs, PluginEvent, VectorModel } from "../extensions.js";
import type { Args } from "../log/event-fields.js";
import type { LogLevel, PluginContext } from "../sdk/context.js";
import type { Call, Health, HookName, Json, Logger, ProviderSettings } from "../sdk/index.js";
import type { Deleted } from "../sdk/plugin.js";
import type { Gate } from "./gate/index.js";
import type { ManifestInfo } from "./manifest.js";
import type { Offer, SubagentOffer, ToolOffer } from "./offer.js";
import type { HostServices } from "./services/table.js";

/** What the host gives a plugin. Its `ctx` is built from this, on the plugin's side. */
export interface HostApi {
  workspace: string;
  dataDir: string;
  approvers: PluginContext["approvers"];
  logger: Logger;
  services: HostServices;
  /** For a confined plugin's `node:http`. It stays in the host. */
  request?: Gate["request"];
  emit(event: PluginEvent): Promise<void>;
  /** These, already checked, take the place of the tools in its offer. */
  offerTools(tools: ToolOffer[]): Promise<void>;
}

/** A tool of the plugin, or one that belongs to one of its subagents. */
export interface ToolAddress {
  name: string;
  subagent?: string;
}

export interface ModelAddress {
  provider: string;
  settings: ProviderSettings;
  id: string;
}

/**
 * An imported plugin, as the host drives it. Every method is async and trades in plain data, so the
 * registry and the loop cannot tell whether the code runs in this process or in another.
 */
export interface Program {
  readonly manifest: ManifestInfo;
  /** Its process is computing for a call, and answers nothing else meanwhile. */
  readonly isBusy?: boolean;
  /** Checks the parameters, and keeps the result for `start`. */
  configure(params: Record<string, unknown>): Promise<Checked<Json>>;
  /** Runs the factory. The offer has been checked. */
  start(api: HostApi): Promise<Offer>;
  /** After `start`, and before anything else. */
  migrate(from: number, signal: AbortSignal): Promise<void>;
  checkTool(
    tool: ToolAddress,
    args: Args,
    signal: AbortSignal,
    caller: Caller,
  ): Promise<CheckedArgs>;
  /** `isIdempotent` says that it may be run again if its process dies. */
  runTool(tool: ToolAddress, args: Args, call: Call, isIdempotent: boolean): Promise<Json>;
  runHook(name: HookName, input: object, call: Call): Promise<unknown>;
  buildSubagent(name: string, role: string, config: Record<string, Json>): Promise<SubagentOffer>;
  runSubagent(name: string, task: string, call: Call): Promise<Json>;
  runCommand(name: string, args: string, call: Call): Promise<unknown>;
  runSchedule(name: string, signal: AbortSignal): Promise<void>;
  languageModel(address: ModelAddress): Promise<ChatModel>;
  embeddingModel(address: ModelAddress): Promise<VectorModel>;
  /** `clock` is that of its deadline, at which `signal` aborts. */
  healthCheck(signal: AbortSignal, clock: Clock): Promise<Health>;
  onDelete(deleted: Deleted, signal: AbortSignal, clock: Clock): Promise<void>;
  /** Runs `onUnload` and the disposers, also after a start that failed or never finished. */
  stop(): Promise<void>;
}

/** A logger whose every level goes to `write`. */
export function loggerOf(write: (level: LogLevel, message: string, data: unknown) => void): Logger {
  const at = (level: LogLevel) => (message: string, data?: unknown) => write(level, message, data);
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}
