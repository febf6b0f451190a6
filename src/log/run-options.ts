// What the caller chose for one run. It is logged, so any process that goes on with the run has it.
import type { CallSettings } from "../sdk/provider.js";
import { type DataOf, names, object, optional, text } from "./event-fields.js";

export const runOptionFields = {
  /** In place of `models.default`. */
  model: optional(text),
  /** Follows the agent's system prompt. */
  system: optional(text),
  settings: optional(object<CallSettings>({})),
  /** No other tool is offered or runs, in the thread or in its children. */
  tools: optional(names),
};

export type LoggedOptions = DataOf<typeof runOptionFields>;

/** Such as `model lab:qwen; temperature 0; tools: refund`. */
export function describeOptions({ model, system, settings = {}, tools }: LoggedOptions): string {
  return [
    model && `model ${model}`,
    system && `${system.length} characters added to the system prompt`,
    ...Object.entries(settings).map(([name, value]) => `${name} ${JSON.stringify(value)}`),
    tools && `tools: ${tools.join(", ") || "none"}`,
  ]
    .filter(Boolean)
    .join("; ");
}
