// What the plugin host offers and the loop uses. Neither imports the other; both import this.

import type {
  EmbeddingModelV3,
  EmbeddingModelV3CallOptions,
  EmbeddingModelV3Result,
  LanguageModelV3,
} from "@ai-sdk/provider";
import type { Json } from "./base/json.js";
import type { Issue, JsonSchema } from "./base/schema.js";
import type { Args, HookPlace } from "./log/event-fields.js";
import type { EventData } from "./log/events.js";
import type { HookName } from "./sdk/hooks.js";
import type { AssistantMessage, MessageInput, Usage } from "./sdk/messages.js";
import type { ProviderSettings } from "./sdk/provider.js";
import type { Verdict } from "./sdk/services.js";
import type { Call, Mark, ToolInfo } from "./sdk/tool.js";

export interface PluginEvent {
  type: string;
  data: Record<string, Json>;
  summary: string;
}

export interface ModelRequest {
  role: string;
  system: string;
  messages: readonly MessageInput[];
  jsonSchema?: JsonSchema;
  maxOutputTokens?: number;
  tools?: readonly ToolInfo[];
}

/** What one tool call means to the flow rule. Hosts are `host[:port]`, or `*`, and none is exempt. */
export interface ToolFlow {
  /** The call, in a few words. */
  source: string;
  marks: readonly Mark[];
  /** Even a refusal may quote its plugin, whose text is `outside`. */
  isForeign?: boolean;
  /** `tools.flow` gave its labels. */
  isOverridden?: boolean;
  /** Those lack `sends`, so the gate does not stop it. */
  isExcused?: boolean;
  sendsTo: readonly string[];
  /** Set if it runs a command that a person could approve: the hosts that the command line names. */
  commandHosts?: readonly string[];
  /** The line that would allow `sendsTo`. */
  cure?: string;
}

/** The flow rule, for the services that one run of a plugin's code uses. */
export interface CallFlow {
  /** The hosts that this call may send to whatever the marks are, as after an approval. */
  readonly cleared: readonly string[];
  mark(mark: Mark, what: string): void;
  /** Marks what the code may have read, before it passes text on to a tool, a subagent or a person. */
  handOver(): void;
  /** Marks the thread `outside` at the end of the run, unless the command has `ended` by then. */
  mayConnectLater(line: string, ended: Promise<unknown>): void;
  /** Why no data may leave the thread, if none may. */
  whyClosed(byCommand?: boolean): string | undefined;
  /** Notes that the gate has refused `host`. True if a repeat of the call will ask a person. */
  refuse(host: string): boolean;
}

export interface FlowRule {
  /** For data on its way out of a thread that has both marks. */
  readonly verdict: Verdict["decision"];
  /** The marks that come with a plugin's text. */
  marksOf(plugin: string): readonly Mark[];
  /** The plugins whose text is in the system prompt. */
  inPrompt(): readonly string[];
}

export type Blamed = EventData["tenon.plugin.blamed"];

/** For whom a plugin's code is called, and what the host needs in order to call it a second time. */
export interface Caller {
  readonly user: string;
  /** Seconds. */
  readonly timeout: number;
  /** Readies the call to be made from its start. The wait for `ready` is not taken from its time. */
  startOver(ready: Promise<void>): Promise<void>;
  /** When its time is up and `isDue` says yes, it gets that time once more. */
  extendIf?(isDue: () => boolean): void;
  /** Stores blame in the call's thread. False when the run is over, and it could not. */
  record(blamed: Blamed): boolean;
}

/** The key of the `Caller` among the options of a request to a model. */
export const CALLER = Symbol("caller");

/** What a workflow may ask of one of its agents. */
export interface SpawnOptions {
  /** In place of the subagent's own, unless the config gives it one. */
  role?: string | undefined;
  /** The answer must be JSON that fits. */
  output?: JsonSchema | undefined;
}

/** One run of a plugin's code in a thread: its `call`, and what its services need of the loop. */
export interface Invocation {
  readonly call: Call;
  readonly caller: Caller;
  /** False once the code has returned or been given up on. */
  readonly active: boolean;
  /** Other plugins whose permissions bound this code too. */
  readonly actingFor: readonly string[];
  /** What a person approved for this tool call. */
  readonly approved: readonly string[] | "all";
  readonly flow: CallFlow;
  /** As `call.spawn`. Once the whole run is stopped, it fails with `stopped`. */
  spawn(subagent: string, task: string, options: SpawnOptions): Promise<string>;
  generate(
    request: ModelRequest,
  ): Promise<{ text: string; message: AssistantMessage; usage: Usage }>;
  embed(role: string, values: readonly string[]): Promise<number[][]>;
  /** Stores and shows an event. False when the run is over, and it could not. */
  emit(event: PluginEvent): Promise<boolean>;
  /** Shows an event without storing it. */
  show(event: PluginEvent): void;
}

/** `permissions` is undefined for a tool that does not say what it needs. */
export type CheckedArgs =
  { issues: Issue[] } | { issues?: undefined; permissions?: string[]; needsApproval?: boolean };

/** Something that one version of a plugin offers. */
export interface Versioned {
  /** Keeps that version loaded during `work`. Call it in the turn in which this was looked up. */
  hold<T>(work: () => Promise<T>): Promise<T>;
}

export interface RegisteredTool extends Versioned {
  info: ToolInfo;
  plugin: string;
  /** Its plugin is one of Tenon's own. */
  isCore: boolean;
  /** It changes nothing, and nor does anything that it starts. */
  readOnly: boolean;
  /** It may run beside other such calls. */
  parallel: boolean;
  idempotent: boolean;
  final: boolean;
  /** Seconds. */
  timeout: number;
  /** `isClosed` says that no data may leave the thread that `args` come from. */
  check(args: Args, signal: AbortSignal, caller: Caller, isClosed: boolean): Promise<CheckedArgs>;
  decide(
    permissions: readonly string[] | undefined,
    actingFor: readonly string[],
  ): Promise<Verdict>;
  flow(permissions: readonly string[] | undefined): Promise<ToolFlow>;
  run(args: Args, invocation: Invocation): Promise<Json>;
}

export interface RegisteredHook extends Versioned {
  plugin: string;
  guard: boolean;
  /** What it returns is recorded, and has no effect. */
  dryRun: boolean;
  /** Its plugin holds the permission `model`. */
  mayCallModel: boolean;
  timeout: number;
  run(input: object, invocation: Invocation): Promise<unknown>;
  succeeded(user: string): void;
  /**
   * Says whether this failure led to a refusal of the user, or put the plugin in quarantine.
   * `message` is for the operator, and `shown` for the user.
   */
  failed(
    user: string,
    message: string,
    shown: string,
  ): { refusal?: Blamed; isQuarantined?: boolean };
}

export type BuiltSubagent = { tools?: (string | RegisteredTool)[] } & (
  | { prompt: string; inheritPrompt?: boolean }
  | { run(task: string, invocation: Invocation): Promise<Json> }
);

export interface RegisteredSubagent extends Versioned {
  name: string;
  /** `plugin:name`, where `name` is as its plugin gave it. A clash does not change this. */
  fullName: string;
  aliases: readonly string[];
  /** False for one that only answers to its name, and that the model is not told of. */
  isListed: boolean;
  /** Its name as a workflow, if it is one. */
  workflow?: string | undefined;
  description: string;
  plugin: string;
  role: string;
  isRoleConfigured: boolean;
  timeout: number;
  build(): Promise<BuiltSubagent>;
}

export interface RegisteredCommand extends Versioned {
  name: string;
  description: string;
  plugin: string;
  timeout: number;
  run(args: string, invocation: Invocation): Promise<{ prompt: string } | { reply: string }>;
}

/** The lists are frozen, and the same ones until a plugin comes or goes. */
export interface Extensions {
  readonly guards: readonly string[];
  /** A plugin is out of service, so its tools are missing. */
  readonly isDegraded?: boolean;
  tools(): readonly RegisteredTool[];
  /** In running order, guards last. */
  hooks(name: HookName): readonly RegisteredHook[];
  hookOrder(): readonly HookPlace[];
  subagents(): readonly RegisteredSubagent[];
  commands(): readonly RegisteredCommand[];
  instructions(): readonly string[];
  /** The calls that a confined plugin starts or rewrites need its permissions too. */
  isConfined(plugin: string): boolean;
  /** Throws `permission_denied` unless the plugin and those it acts for hold the permission. */
  require(permission: string, plugin: string, actingFor: readonly string[]): Promise<void>;
}

export type ChatModel = Pick<LanguageModelV3, "doStream">;

/** `cost` is in US dollars. */
export type Embedded = EmbeddingModelV3Result & { cost?: number };

export interface VectorModel extends Pick<EmbeddingModelV3, "maxEmbeddingsPerCall"> {
  doEmbed(options: EmbeddingModelV3CallOptions): PromiseLike<Embedded>;
}

/** Where a model is reached. That decides what a request to it may hold. */
export interface Service {
  /** The model's id, without the provider's name. */
  model: string;
  /** The type of a built-in provider. A plugin's has none, whatever it is called. */
  type?: string;
  /** The host and port of `base_url`, if that is set. */
  host?: string;
  /** A built-in provider's `options`. */
  options?: ProviderSettings["options"];
}

export interface NamedChatModel {
  /** `provider:model`. */
  name: string;
  model: ChatModel;
  service?: Service;
  /** Of a role's model: those to try in its place, in order. */
  fallbacks?: readonly { name: string; make(): Promise<NamedChatModel> }[];
}

/** `name` is `provider:model`. */
export interface ModelRoles {
  /** `chosen` is a run's own model, which takes the place of `models.default`. */
  language(role: string, chosen?: string): Promise<NamedChatModel>;
  embedding(role: string): Promise<{ name: string; model: VectorModel }>;
}
