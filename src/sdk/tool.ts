import type { Json } from "../base/json.js";
import type { Awaitable, Infer, JsonSchema, Schema } from "../base/schema.js";
import type { AttachedFile, Message, Usage } from "./messages.js";

/** What a thread has read: text that a stranger may have written, or data that must not get out. */
export type Mark = "outside" | "private";

/** The marks that a tool leaves on a thread, and whether it can send data out. */
export type FlowLabel = Mark | "sends";

export interface Tool<Args = never> {
  /** Letters, digits, `_` and `-`; at most 64. */
  name: string;
  description: string;
  /** An object schema. Without one, the tool takes no arguments. */
  input?: Schema;
  /** What a call needs, such as `fs:read:notes.txt`. A tool that does not say counts as writing. */
  permissions?: readonly string[] | ((args: Args) => readonly string[]);
  /** A person must approve each call, under every profile. A function may excuse one with `false`. */
  needsApproval?: boolean | ((args: Args) => Awaitable<boolean>);
  /** Labels for the flow rule, besides those that follow from `permissions`. */
  flow?: readonly FlowLabel[];
  /** Seconds. The default is `tools.timeout`. */
  timeout?: number;
  /** Safe to run again when a crash has cut it off. */
  idempotent?: boolean;
  /** May run beside other read-only calls. Relaxes no permission. */
  readOnly?: boolean;
  /** When a call succeeds, its result is the agent's answer. */
  final?: boolean;
  /** Returns text, anything JSON, or `content([...])`. A throw becomes an error result. */
  run: (args: Args, call: Call) => unknown;
}

/** Tools that `tools.<name>.enabled` switches together. */
export interface ToolGroup {
  name: string;
  description?: string;
  tools: readonly Tool[];
}

/** A tool as the model sees it. */
export interface ToolInfo {
  name: string;
  description: string;
  inputSchema: JsonSchema;
}

export type ContentPart =
  | { type: "text"; text: string }
  | { type: "image"; mediaType: string /** Base64. */; data: string };

export type Content = { type: "tenon.content"; parts: ContentPart[] };

/**
 * @example
 * defineTool({
 *   name: "add",
 *   description: "Add two numbers",
 *   input: z.object({ a: z.number(), b: z.number() }),
 *   run: ({ a, b }) => a + b,
 * });
 */
export function defineTool<S extends Schema = JsonSchema>(
  tool: Omit<Tool<Infer<S>>, "input"> & { input?: S },
): Tool<Infer<S>> {
  return tool;
}

type PartInput = string | ContentPart | { type: "image"; mediaType: string; data: Uint8Array };

/**
 * A tool result with images.
 *
 * @example
 * content(["The chart:", { type: "image", mediaType: "image/png", data: bytes }]);
 */
export function content(parts: readonly PartInput[]): Content {
  return { type: "tenon.content", parts: parts.map(toPart) };
}

export function isContent(output: unknown): output is Content {
  const candidate = output as Partial<Content> | null | undefined;
  return candidate?.type === "tenon.content" && Array.isArray(candidate.parts);
}

/** A tool's output, for a reader that takes only text. */
export function outputText(output: unknown): string {
  if (typeof output === "string") return output;
  if (!isContent(output)) return JSON.stringify(output);
  return output.parts.map((part) => (part.type === "text" ? part.text : "[image]")).join("\n");
}

function toPart(part: PartInput): ContentPart {
  if (typeof part === "string") return { type: "text", text: part };
  if (part.type === "text") return part;
  const data =
    typeof part.data === "string" ? part.data : Buffer.from(part.data).toString("base64");
  return { ...part, data };
}

export interface ToolResult {
  output: Json;
  isError?: boolean;
  /** An MCP tool's `structuredContent`. It is gone once a hook has changed the result. */
  structured?: Json;
}

export const STRUCTURED = "tenon.structured";

/** What a tool returns to give its result a `structured`. */
export function withStructured(output: unknown, structured: unknown): Json {
  return (structured === undefined ? output : { type: STRUCTURED, output, structured }) as Json;
}

/** What a thread and all its subagents have spent, over every run. */
export interface TreeUsage extends Usage {
  /** Keyed by `provider:model`. */
  byModel: Record<string, Usage>;
  /** Time spent running; waiting for a person does not count. */
  seconds: number;
  /** Model calls in the current run only, as counted against `limits.maxLlmCalls`. */
  llmCalls: number;
  limits: { maxLlmCalls: number };
}

/** One plugin's JSON state in one thread. It outlives compaction and restarts. */
export interface ThreadState {
  get<T = Json>(key: string): Promise<T | undefined>;
  /**
   * Committed with the step, and dropped if the code fails. Outside hooks, what is set within a
   * `call.step` is committed as soon as that ends. `undefined` deletes the key.
   */
  set(key: string, value: unknown): Promise<void>;
}

/**
 * The second argument of every tool, hook, subagent and command.
 *
 * `tool`, `spawn`, `ask` and `step` are logged: when a run resumes and the code starts over, those
 * that finished return their logged results.
 */
export interface Call {
  /** Aborts on cancellation, at the deadline, and when the run pauses for a person. */
  readonly signal: AbortSignal;
  readonly threadId: string;
  readonly rootThreadId: string;
  /** The agent's name, or the subagent's in a child thread. */
  readonly agent: string;
  /** Set by the application, and inherited by child threads. Every plugin can read it. */
  readonly metadata: Readonly<Record<string, Json>>;
  /** The run option `secrets`, until the run ends. Only a trusted plugin gets the real values. */
  readonly secrets: Readonly<Record<string, string>>;
  readonly state: ThreadState;
  /** The thread as the model sees it. */
  history(): Promise<readonly Message[]>;
  /** The bytes of a message's file, from `history` or a hook's input. Nothing if it is another thread's. */
  file(file: AttachedFile): Promise<Uint8Array | undefined>;
  usage(): Promise<TreeUsage>;
  /** Calls a tool through the hooks, guards and policy. A failure is a result, not a throw. */
  tool(name: string, args?: Record<string, unknown>): Promise<ToolResult>;
  /** Runs a subagent in a child thread and returns its answer. Needs the `subagent` permission. */
  spawn(subagent: string, task: string): Promise<string>;
  /** Asks a person. The run may end here, and the code start over when the answer comes. */
  ask(question: string): Promise<string>;
  /** Runs `fn` and logs its JSON result under `key`. */
  step<T>(key: string, fn: () => Awaitable<T>): Promise<T>;
}
