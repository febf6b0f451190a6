import type { Json } from "../base/json.js";
import type { Infer, Schema } from "../base/schema.js";
import type { UIMessage } from "../log/ui-messages.js";
import type { Logger } from "../sdk/context.js";
import type { TenonEvent } from "../sdk/events.js";
import type { Prompt, Usage } from "../sdk/messages.js";
import type { Outcome } from "../sdk/outcome.js";
import type { Health, Plugin, PluginClass, ReloadResult, TrustLevel } from "../sdk/plugin.js";
import type { CallSettings, LanguageModel } from "../sdk/provider.js";
import type { Tool, ToolInfo } from "../sdk/tool.js";
import type { ThreadFilter, ThreadInfo } from "../store/store.js";

export interface RuntimeOptions {
  /** A path, or the config itself. The default is the `tenon.*` file in the current folder. */
  config?: string | Record<string, unknown>;
  /** Enabled and `trusted`. */
  plugins?: readonly (Plugin | PluginClass)[];
  /**
   * Tools of your own, and the names of built-in ones. The agent has these and its plugins' tools, and
   * no other. The names replace `tools.only`.
   */
  tools?: readonly (Tool | string)[];
  /** Replaces `models.default`: `provider:model`, or a model. */
  model?: string | LanguageModel;
  /** The default writes warnings and errors to standard error. */
  logger?: Logger;
  /** A person is there to answer questions, so `veritas` does not answer for them. */
  attended?: boolean;
  /** Reloads a plugin when its files change. */
  watch?: boolean;
  /** Gets the events that belong to no thread. Their `threadId` is empty. */
  onEvent?: (event: TenonEvent) => void;
}

export interface ResumeOptions<S extends Schema | undefined = undefined> {
  signal?: AbortSignal;
  /** The answer must be JSON that passes this schema. It is asked for again if it does not. */
  output?: S;
  /** Go on although a guard that the thread has had is no longer in `plugins.guards`. */
  dropGuards?: boolean;
  /**
   * Reaches plugins as `call.secrets`, and ends with the run. The values are masked and never stored,
   * so in another process the run waits until they are given again.
   */
  secrets?: Readonly<Record<string, string>>;
}

export interface RunOptions<S extends Schema | undefined = undefined> extends ResumeOptions<S> {
  /** An exact id: a new thread, or one to go on with. */
  threadId?: string;
  /**
   * Owns a new thread, is `call.metadata.user` in all its runs, and has a memory apart. A run as
   * another user is refused.
   */
  user?: string;
  /** `provider:model`, in place of `models.default`. This and the next three last for this run. */
  model?: string;
  /** Added to the agent's system prompt. */
  system?: string;
  settings?: CallSettings;
  /** The names of the only tools that this run and its subagents have. */
  tools?: readonly string[];
  /** The history of a new thread, as the AI SDK's `ModelMessage`s. */
  messages?: readonly { role: string; content: string | readonly object[] }[];
  /**
   * Stored, and read by every plugin as `call.metadata`, `untrusted` ones too: put a key in `secrets`.
   * The thread keeps it until a later run replaces it.
   */
  metadata?: Record<string, Json>;
  /** Replaces the thread's tags, but for those by which Tenon's servers know whose it is. */
  tags?: readonly string[];
  /**
   * The same key gives the same run, and not a second one. It belongs to this agent and the run's
   * user. With a key, `signal` ends only this caller's wait: `cancel` ends the run.
   */
  idempotencyKey?: string;
}

export interface ApproveOptions<S extends Schema | undefined = undefined> extends ResumeOptions<S> {
  deny?: boolean;
  /** Told to the model with a denial. */
  reason?: string;
  /** Who decides. It is logged, and under `approvers: others` it may not be the thread's user. */
  by?: string;
  /** Replace all the call's arguments. If they are refused, the approval goes on waiting. */
  args?: Record<string, Json>;
  /** Also allows this tool with these permissions for the rest of the thread, if `allowsAlways`. */
  always?: boolean;
}

export interface SteerOptions {
  /** The run's own, where this runtime does not have them. They are masked in the message. */
  secrets?: Readonly<Record<string, string>>;
}

export interface RunResult<Output = Json> extends Outcome {
  threadId: string;
  /** Set when the run had an `output` schema and its status is `done`. */
  output?: Output;
  /** What this run spent, subagents and plugins included. */
  usage: Usage;
}

/**
 * A run starts at once, whether or not its events are read. `result` rejects, and the iterator
 * throws, only when the run could not start or could not be stored; else see `status`.
 */
export interface Run<Output = Json> extends AsyncIterable<TenonEvent> {
  result: Promise<RunResult<Output>>;
}

type RunOf<S> = Run<Infer<S, Json>>;

/**
 * An id that you chose is matched whole. One that Tenon made may be shortened to a prefix that fits
 * one thread. For `delete`, that needs at least 8 characters.
 */
export interface Threads {
  list(filter?: ThreadFilter): Promise<ThreadInfo[]>;
  /** `usage` is what all its runs have spent, subagents and plugins included. */
  get(
    id: string,
  ): Promise<ThreadInfo & Pick<Outcome, "pending" | "missingSecrets"> & { usage: Usage }>;
  /** The whole log of the thread and its subagents. */
  events(id: string): Promise<TenonEvent[]>;
  /** A file of one of its messages. `fileId` is the SHA-256 of the bytes, in hex. */
  file(id: string, fileId: string): Promise<{ mediaType: string; data: Uint8Array }>;
  archive(id: string): Promise<void>;
  /** The conversation as the AI SDK's UI messages, without what the `onEvent` hooks hide. */
  messages(id: string): Promise<UIMessage[]>;
  /** Copies a thread to a new one: all of it, or what comes before one of its `messages`. */
  fork(id: string, options?: { before?: string }): ReturnType<Threads["get"]>;
  /** For good, with its subagents, its files and its plugins' state. It ends a run under way. */
  delete(id: string): Promise<void>;
}

export interface PluginListing {
  name: string;
  status: "available" | "loaded" | "failed" | "quarantined" | "shadowed";
  source: "core" | "code" | "package" | "module" | "config" | "file" | "bundled";
  trust: TrustLevel;
  path?: string;
  version?: string;
  description?: string;
  /** What it holds, once it is loaded. */
  permissions?: string[];
  /** What it declares, and was not given. */
  withheld?: string[];
  /** The types of provider that it offers, if it is loaded and has any. */
  providers?: string[];
  error?: string;
  /** The plugin of the same name that is used instead. */
  shadowedBy?: Pick<PluginListing, "source" | "path">;
  /** Milliseconds from its import to the end of its factory, or to its failure. */
  loadMs?: number;
}

export interface Runtime {
  run<S extends Schema | undefined = undefined>(prompt: Prompt, options?: RunOptions<S>): RunOf<S>;
  /** Goes on with a thread whose run was cut off, failed, was cancelled or reached a limit. */
  resume<S extends Schema | undefined = undefined>(
    id: string,
    options?: ResumeOptions<S>,
  ): RunOf<S>;
  /** Decides, and goes on. `id` is the approval's, or that of a thread with just one waiting. */
  approve<S extends Schema | undefined = undefined>(
    id: string,
    options?: ApproveOptions<S>,
  ): RunOf<S>;
  /** Answers, and goes on. `id` is the question's, or that of a thread with just one waiting. */
  answer<S extends Schema | undefined = undefined>(
    id: string,
    text: string,
    options?: ResumeOptions<S>,
  ): RunOf<S>;
  /**
   * Gives a message to the thread's run, which takes it at its next step. Resolves once the hooks have
   * let it through and it is stored. Rejects with `nothing_to_steer` if there is no run to take it.
   */
  steer(id: string, text: string, options?: SteerOptions): Promise<{ messageId: string }>;
  /** Ends the thread's run, whether it is under way in this runtime, waiting, or cut off. */
  cancel(id: string): Promise<void>;
  readonly threads: Threads;
  /** Deletes the user's threads, files and memory, and says how many threads and facts went. */
  forget(user: string): Promise<{ threads: number; memories: number }>;
  tools(): (ToolInfo & { plugin: string })[];
  commands(): { name: string; description: string; plugin: string }[];
  plugins(): PluginListing[];
  /**
   * Loads a plugin anew, or all that come from files or are out of service. One that fails keeps its
   * old version, and is a result, not a rejection.
   */
  reload(name?: string): Promise<ReloadResult[]>;
  /** Runs the plugins' health checks. A plugin that failed or is in quarantine is `unhealthy`. */
  health(): Promise<(Health & { plugin: string })[]>;
  /** Cancels the runs under way, unloads the plugins and closes the store. */
  close(): Promise<void>;
}
