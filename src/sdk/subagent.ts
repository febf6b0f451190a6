import type { Json } from "../base/json.js";
import type { Awaitable, Schema } from "../base/schema.js";
import type { PluginContext } from "./context.js";
import type { Generated, GenerateRequest } from "./services.js";
import type { Call, Tool } from "./tool.js";

/** `services.models`, bound to the subagent's role. */
export interface SubagentModel {
  readonly role: string;
  generate<S extends Schema | undefined = undefined>(
    request: Omit<GenerateRequest<S>, "role">,
  ): Promise<Generated<S>>;
}

/** A subagent that Tenon's own loop runs. */
export interface PromptAgent {
  prompt: string;
  /** Puts its parent's system prompt before its own. */
  inheritPrompt?: boolean;
  /** Names of the agent's tools, and tools of its own. The default is all that its parent has. */
  tools?: readonly (string | Tool)[];
}

/** A subagent that is code. It starts over on resume, so side effects belong in logged steps. */
export interface CodeAgent {
  run(task: string, call: Call): unknown;
  /** What `call.tool` can call, given as for a `PromptAgent`. */
  tools?: readonly (string | Tool)[];
}

/** A compiled LangGraph.js graph with `messages` in its state. */
export interface Graph {
  invoke(input: never, config: never): Promise<unknown>;
}

/** Runs once, on first use. `config` is the section `subagents.<name>`. */
export type SubagentFactory = (
  model: SubagentModel,
  config: Record<string, Json>,
  ctx: PluginContext<unknown>,
) => Awaitable<PromptAgent | CodeAgent | Graph>;

export interface Subagent {
  name: string;
  /** Tells the model when to hand a task to it. */
  description: string;
  /** Other names that a task may give for it. No alias takes another subagent's own name. */
  aliases?: readonly string[];
  /** Used unless `subagents.<name>.model_role` is set. */
  modelRole?: string;
  /** The model runs it by this name with the tool `workflow`, and its task is `{ args }` as JSON. */
  workflow?: string;
  factory: SubagentFactory;
}

/**
 * @example
 * defineSubagent({
 *   name: "reviewer",
 *   description: "Reviews a file for mistakes",
 *   factory: () => ({ prompt: "You review code.", tools: ["read_file", "grep"] }),
 * });
 */
export function defineSubagent(subagent: Subagent): Subagent {
  return subagent;
}
