// What the host asks of a plugin's process. What the process may ask back is in serve/.

import type { Args } from "../../log/event-fields.js";
import type { Call, HookName, Json } from "../../sdk/index.js";
import type { Deleted } from "../../sdk/plugin.js";
import type { GateResponse } from "../gate/index.js";
import type { HostApi, ModelAddress, ToolAddress } from "../program.js";
import type { MirrorUpdate } from "./delta.js";
import type { Mark } from "./progress.js";

/** The descriptor of the wire in the plugin's process. */
export const WIRE = 5;
/** And that of the file in which it notes its progress. */
export const PROGRESS = 7;

/** Starts the line of standard error in which a dying process says why, with NUL for line ends. */
export const FATAL_PREFIX = "tenon-fatal ";

export const OUT_OF_MEMORY = "it ran out of memory";

/** A run pauses once all that its code has begun is waiting, so none of these may lag behind. */
export const LOGGED_CALLS = new Set(["call.tool", "call.spawn", "call.ask", "call.step"]);

export type CallInfo = { id: number } & Pick<
  Call,
  "threadId" | "rootThreadId" | "agent" | "metadata" | "secrets"
>;

/** A response, and a command, with the numbers of the streams that the host holds. */
export type SentResponse = Pick<Response, "url" | "status" | "statusText" | "ok" | "redirected"> & {
  headers: [string, string][];
  stream?: number;
};
export type SentHttpResponse = Omit<GateResponse, "body"> & { stream: number };
export type SentChild = Record<"child" | "stdin" | "stdout" | "stderr", number>;

export type RunMethod = "runTool" | "runSubagent" | "runCommand";

export interface Requests {
  import: { name?: string; bundle: string; path: string; exportName?: string };
  configure: Record<string, unknown>;
  start: Pick<HostApi, "workspace" | "dataDir" | "approvers">;
  migrate: { from: number };
  /** One of the requests below, which the process notes as begun before it carries it out. */
  call: { mark: Mark; method: keyof Requests; params: unknown };
  checkTool: { tool: ToolAddress; args: Args };
  /** `args` are those that the method of `Program` takes before its call. */
  run: { method: RunMethod; args: [unknown, unknown]; call: CallInfo };
  /** The fields in `lists` are missing from `input`, and come back as deltas if the hook returns them. */
  runHook: { name: HookName; input: object; lists: Record<string, MirrorUpdate>; call: CallInfo };
  buildSubagent: { name: string; role: string; config: Record<string, Json> };
  runSchedule: { name: string };
  /** What the step's code asks of the host, it asks under `id`. */
  runStep: { step: number; id: number };
  languageModel: ModelAddress;
  startStream: ModelAddress & { options: object; stream: number };
  readStream: { stream: number };
  closeStream: { stream: number };
  embeddingModel: ModelAddress;
  embed: ModelAddress & { values: string[] };
  healthCheck: undefined;
  onDelete: Deleted;
  ping: undefined;
  stop: undefined;
}
