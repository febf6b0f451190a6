// A run's options over HTTP. Those that choose what the agent is, or what it costs, are the operator's.
import { z } from "zod";
import { TenonError } from "../base/errors.js";
import type { Settings } from "../config/index.js";
import type { LoggedOptions } from "../log/run-options.js";
import { type History, toHistory } from "../loop/history.js";
import { LOGGED_OPTIONS, loggedOptions } from "../runtime/run-options.js";
import type { Principal } from "./http/principals.js";

export interface RunOptions extends LoggedOptions {
  messages?: unknown[];
}

const { model, system, settings, tools } = LOGGED_OPTIONS;

export const runOptions = {
  model: model.optional().describe("provider:model, for this run. Only for the operator."),
  system: system.optional().describe("Added to the system prompt. Only for the operator."),
  settings: settings.optional().describe("The AI SDK's call settings, for this run."),
  tools: tools.optional().describe("The only tools that this run has."),
  messages: z
    .array(z.unknown())
    .optional()
    .describe("A new thread's history, as the AI SDK's model messages. Only for the operator."),
};

/** What goes in the job. Throws `forbidden` if the principal may not ask for it. */
export function optionsOfJob(
  { role }: Principal,
  given: RunOptions,
  config: Settings,
): { options?: LoggedOptions; history?: History } {
  const refused = role === "operator" ? undefined : operatorsPart(given, config);
  if (refused) throw new TenonError("forbidden", `Only the operator may ${refused}.`);
  return { options: loggedOptions(given), history: given.messages && toHistory(given.messages) };
}

function operatorsPart(given: RunOptions, { agent }: Settings): string | undefined {
  const key = (["model", "system", "messages"] as const).find((key) => given[key] !== undefined);
  if (key) return `set ${key}`;
  const { maxOutputTokens = 0, maxRetries = 0 } = given.settings ?? {};
  if (maxOutputTokens > (agent.max_output_tokens ?? Infinity))
    return `raise maxOutputTokens above ${agent.max_output_tokens}`;
  return maxRetries > agent.max_retries ? `raise maxRetries above ${agent.max_retries}` : undefined;
}
