import type { Json } from "../base/json.js";
import type { Awaitable } from "../base/schema.js";
import type { TenonEvent } from "./events.js";
import type {
  AssistantMessage,
  AttachedFile,
  Message,
  MessageInput,
  ResponseInput,
  Usage,
} from "./messages.js";
import type { Outcome } from "./outcome.js";
import type { Call, ToolInfo, ToolResult } from "./tool.js";

export interface Stop {
  reason: string;
  status: "done" | "failed" | "limit";
}

/** Replaces the messages up to `through` with `summary`. The first user message stays. */
export interface Compact {
  through: string;
  summary: string;
}

/** `plugin` is a call that a plugin made, and not the agent. The set may grow. */
export type Purpose = "agent" | "plugin";

export interface ToolCallInput {
  tool: string;
  /** The plugin that offers the tool. */
  plugin: string;
  args: Readonly<Record<string, Json>>;
  id: string;
  /** As the tool declares, but never true if its plugin may start subagents: those may write. */
  readOnly: boolean;
  /** `plugin` for a call through `call.tool`, whose result goes to code and not to the model. */
  purpose: Purpose;
  /** If the call succeeds, its result is the agent's answer. */
  final: boolean;
}

/** Every change that some hook may return. */
export interface HookChanges {
  text?: string;
  system?: string;
  messages?: readonly MessageInput[];
  tools?: readonly ToolInfo[];
  response?: ResponseInput;
  args?: Record<string, unknown>;
  result?: { output: unknown; isError?: boolean };
  event?: TenonEvent;
  context?: string;
  compact?: Compact;
  answer?: string;
  continue?: string;
  deny?: string;
  ask?: string;
  stop?: Stop;
}

export interface HookRow {
  /** Only its type counts. */
  gets: object;
  returns: readonly (keyof HookChanges)[];
  /** It can start over after a pause. The others hold something that is not stored yet. */
  mayWait?: true;
  /** It sees a text before that is stored or shown. */
  seesNewText?: true;
  /**
   * A guard that fails here does not stop the run. The code that runs this hook must then check
   * `guardFailure` and refuse the tool call itself, or the call would go ahead unguarded.
   */
  failsCall?: true;
  /** It runs once the tool calls of its step have begun or ended, and is explained after them. */
  afterCalls?: true;
}

function input<Input extends object>(): Input {
  return {} as Input;
}

/** The table of hooks. Their types, the checks of their results and the wire follow from it. */
export const HOOKS = {
  runStart: { gets: input<{ source: "new" | "continue" | "resume" }>(), returns: ["context"] },
  beforeInput: {
    gets: input<{
      text: string;
      /** Set for a text of the run option `messages`: the role of its message. */
      imported?: Message["role"];
      /** Absent if the message has none. `call.file` reads one. */
      files?: readonly AttachedFile[];
    }>(),
    returns: ["text", "context", "deny"],
    seesNewText: true,
  },
  beforeModel: {
    gets: input<{
      system: string;
      messages: readonly Message[];
      tools: readonly ToolInfo[];
      /** `provider:model`. */
      model: string;
      purpose: Purpose;
      /** The provider found the last request too long. */
      overflow: boolean;
      /** The id of the message with the user's current request, which no compaction takes. */
      requestId?: string;
      /** Those of the messages that have steered it since, if any have. They stay as it does. */
      steeredIds?: readonly string[];
    }>(),
    returns: ["system", "messages", "tools", "context", "compact", "response", "stop"],
    mayWait: true,
  },
  afterModel: {
    gets: input<{ response: AssistantMessage; usage: Usage; model: string; purpose: Purpose }>(),
    returns: ["response", "stop"],
    seesNewText: true,
  },
  beforeTool: {
    gets: input<ToolCallInput>(),
    returns: ["args", "deny", "ask", "result", "context", "stop"],
    mayWait: true,
    failsCall: true,
  },
  /** `reason` is what the person would be told. No hook can approve. */
  beforeApproval: {
    gets: input<ToolCallInput & { reason: string }>(),
    returns: ["deny", "stop"],
    failsCall: true,
  },
  /** `ran` is false when the call was refused or invalid, or a hook supplied the result. */
  afterTool: {
    gets: input<ToolCallInput & { result: ToolResult; ran: boolean }>(),
    returns: ["result", "context", "stop"],
    seesNewText: true,
    failsCall: true,
  },
  onQuestion: { gets: input<{ question: string }>(), returns: ["answer"], afterCalls: true },
  stepEnd: {
    gets: input<{ step: number }>(),
    returns: ["context", "compact", "stop"],
    mayWait: true,
    afterCalls: true,
  },
  /** `plugin` is the one whose hook returned this `compact`. */
  beforeCompact: { gets: input<Compact & { plugin: string }>(), returns: ["deny"] },
  beforeFinish: {
    gets: input<{ answer: string }>(),
    returns: ["continue", "stop"],
    mayWait: true,
    afterCalls: true,
  },
  runEnd: { gets: input<{ outcome: Outcome }>(), returns: [], afterCalls: true },
  /** `repeat` is set when the event is from the log, for a client that catches up. */
  onEvent: {
    gets: input<{ event: TenonEvent; repeat?: true }>(),
    returns: ["event"],
    seesNewText: true,
  },
} as const satisfies Record<string, HookRow>;

type Table = typeof HOOKS;

export type HookName = keyof Table;

export const HOOK_NAMES = Object.keys(HOOKS) as HookName[];

export function hookRow(name: HookName): HookRow {
  return HOOKS[name];
}

type Inputs = { [Name in HookName]: Table[Name]["gets"] };
type Results = {
  [Name in HookName]: Table[Name]["returns"] extends readonly []
    ? Record<string, never>
    : Pick<HookChanges, Table[Name]["returns"][number]>;
};

/** What each hook gets. All of it is frozen. */
export interface HookInputs extends Inputs {}

/** The changes that each hook may return. */
export interface HookResults extends Results {}

/** Returns a change, or nothing. A hook that throws or overruns changes nothing. */
export type Hook<Name extends HookName> = (
  input: HookInputs[Name],
  call: Call,
  // biome-ignore lint/suspicious/noConfusingVoidType: a hook that only observes has no return
) => Awaitable<HookResults[Name] | undefined | void>;

export type Hooks = { [Name in HookName]?: Hook<Name> };
