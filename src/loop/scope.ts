import type * as OpenTelemetry from "@opentelemetry/api";
import { TenonError } from "../base/errors.js";
import type { Secrets } from "../base/secrets.js";
import type {
  Extensions,
  FlowRule,
  Invocation,
  ModelRoles,
  RegisteredTool,
  ToolFlow,
} from "../extensions.js";
import type { Args } from "../log/event-fields.js";
import type { Draft, Entry, EventData } from "../log/events.js";
import type { Thread } from "../log/thread.js";
import type { Call } from "../sdk/tool.js";
import type { Journal, OtherEntry } from "./journal.js";
import type { ModelCall, Source } from "./model/source.js";
import type { Throttles } from "./model/traffic/throttle.js";

export interface LoopSettings {
  name: string;
  workspace: string;
  systemPrompt: string;
  maxLlmCalls: number;
  maxRetries: number;
  /** Seconds of silence after which a model's stream is given up. */
  modelTimeout: number;
  maxDepth: number;
  /** `tools.max_offered`. Without it, a request has all that plugins offer. */
  maxOffered?: number;
  maxOutputTokens?: number;
  temperature?: number;
  /** With `others`, nobody decides an approval of their own thread. */
  approvers?: "owner" | "others";
}

export interface Instructions {
  plugin: string;
  text: string;
}

/** All that the loop needs from outside, but for the log. */
export interface LoopContext {
  settings: LoopSettings;
  extensions: Extensions;
  /** Those of the plugins' instructions that may wait until the model asks for them. */
  foreignInstructions?(): readonly Instructions[];
  flow: FlowRule;
  models: ModelRoles;
  throttles: Throttles;
  secrets: Secrets;
  /** Tells the user, unless this runtime has said the same before. */
  warnOnce?(message: string): void;
  /** Answers in the models' place, in a replay. */
  recordedModel?: (scope: Scope, call: ModelCall) => Promise<Source>;
  /** In a replay, gives what stands in for a tool that the loop makes itself. */
  recordedTool?: (tool: RegisteredTool) => RegisteredTool;
  /** In the replay of a run of version 0.1.0, whose compactions did not keep the current request. */
  compactsRequest?: boolean;
  /** In the replay of a run of version 0.1.0, where a tool call did not start their count again. */
  countsAllContinuations?: boolean;
}

/** Who a thread's model is told to be. */
export interface Agent {
  name: string;
  role: string;
  system(): string;
  tools(): readonly RegisteredTool[];
}

/** A piece of a plugin's code that is about to run: a tool, hook, subagent or command. */
export interface Code {
  plugin: string;
  /** The same each time this code starts over. Its logged calls are keyed under it. */
  key: string;
  /** Takes its state changes, if it succeeds. */
  draft: Draft;
  timeout: number;
  /** The message when it overruns. */
  overrun: string;
  approved?: Invocation["approved"];
  /** Set for a tool: the call, as the flow rule sees it. */
  tool?: { name: string; args: Args; flow: ToolFlow; cleared?: readonly string[] };
  /** It watches events, so it may start nothing that would make more of them. */
  observing?: boolean;
  /** A hook that fails changes nothing, so not even its logged steps commit state. */
  isHook?: boolean;
  /** It is on trial, so it may not act on the thread. */
  dryRun?: boolean;
}

/** Where a run looks for steered messages: before a step, after an answer, or as it ends. */
export type SteeringPoint = "step" | "answer" | "end";

/** What has been sent to a root thread's run, as entries that are ready for its log. */
export interface RunInbox {
  /** The oldest first. Except before a step, to find none closes the inbox to this run. */
  read(scope: Scope, point: SteeringPoint): Promise<InboxItem[]>;
  clear(ids: readonly string[]): Promise<void>;
}

export interface InboxItem {
  id: string;
  entries: (Entry | OtherEntry)[];
}

export interface Tracing {
  api: typeof OpenTelemetry;
  /** Holds the span that new ones are children of. */
  context: OpenTelemetry.Context;
}

/** Where a piece of work stands: in which thread, for whom, and under what signal. */
export interface Scope extends LoopContext {
  journal: Journal;
  inbox?: RunInbox;
  /** The real values of the run option `secrets`. */
  runSecrets: Call["secrets"];
  /** Masks those alone. */
  runMask: Secrets;
  /**
   * Runs plugin code. That code may call tools and start subagents, which run hooks and so more
   * plugin code. This is the one place where the loop calls back into itself.
   */
  invoke<T>(scope: Scope, code: Code, run: (invocation: Invocation) => Promise<T>): Promise<T>;
  /** Shared by the whole tree, so that children side by side cannot overshoot the limit. */
  underWay: { modelCalls: number };
  thread: Thread;
  agent: Agent;
  signal: AbortSignal;
  /** The plugins whose permissions bound every tool call made here. */
  actingFor: readonly string[];
  /** The plugins whose hooks led here, and so do not run again. */
  inside: readonly string[];
  /** False where the work could not start over after a pause, as in `afterTool`. */
  mayWait: boolean;
  /** Set while OpenTelemetry is on. */
  tracing?: Tracing;
  /** Subagents above this thread. */
  depth: number;
  /** Plugin code above this work. */
  nesting: number;
}

/** Unwinds the run when a person is needed. What it waits for is in the log. */
export class Suspension extends TenonError {
  constructor() {
    super("suspended", "The run waits for a person. This code starts over when it goes on.");
  }
}

/** Why a hook wants this thread to end, if one does. A stop on the root ends its children too. */
export function stopOf({ journal, thread }: Scope): EventData["tenon.run.stopping"] | undefined {
  return journal.tree.root.stop ?? thread.stop;
}

/** Those that the run option `tools` leaves. */
export function narrowed(
  { tree }: Journal,
  tools: readonly RegisteredTool[],
): readonly RegisteredTool[] {
  const names = tree.options.tools;
  return names ? tools.filter(({ info }) => names.includes(info.name)) : tools;
}

/** The messages that a compaction keeps. */
export function keptOf({
  thread: { requestId, steeredIds },
  compactsRequest,
}: Scope): Pick<EventData["tenon.thread.compacted"], "keeps" | "keepsSteered"> {
  if (compactsRequest) return {};
  return { keeps: requestId, ...(steeredIds.length > 0 && { keepsSteered: steeredIds }) };
}

export function throwIfStopped(scope: Scope): void {
  const stop = stopOf(scope);
  if (stop) throw new TenonError("stopped", `${stop.plugin} stopped the run: ${stop.reason}`);
}

/** `plugins`, with `plugin` added if the calls that it makes need its own permissions. */
export function withAuthor(
  context: LoopContext,
  plugins: readonly string[],
  plugin: string,
): readonly string[] {
  return context.extensions.isConfined(plugin) && !plugins.includes(plugin)
    ? [...plugins, plugin]
    : plugins;
}
