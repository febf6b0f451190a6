import { z } from "zod";
import { codeOf, messageOf, TenonError } from "../../../base/errors.js";
import { assertSchema } from "../../../base/schema.js";
import { parse } from "../../../base/strict.js";
import { parseJsonAnswer } from "../../../base/typed-output.js";
import type { Invocation } from "../../../extensions.js";
import { roleOf } from "../../../formats/subagents.js";
import type { Result } from "./protocol.js";

const MOST_AT_ONCE = 16;
const LONGEST_SCHEMA = 65_536;

/** Tenon sets no effort for one request, so this too says how strong a model is wanted. */
const ROLE_BY_EFFORT = new Map([
  ["low", "fast"],
  ...["high", "xhigh", "max"].map((effort) => [effort, "think"] as const),
]);

const text = z.string().nullish();
const agentCall = z.object({
  prompt: z.string().trim().min(1),
  options: z.object({
    agentType: text,
    label: text,
    phase: text,
    model: text,
    effort: z.unknown().optional(),
    isolation: text,
    schema: z
      .record(z.string(), z.unknown())
      .refine((schema) => JSON.stringify(schema).length <= LONGEST_SCHEMA, "is longer than 64 KB")
      .nullish(),
  }),
});

export interface Reporter {
  /** Shown as it happens. */
  progress(line: string): void;
  /** Added to the workflow's result. */
  problem(line: string): void;
}

/** Gives the function that carries out one run's `agent()` calls. It throws only to end the run. */
export function agentRunner(
  invocation: Invocation,
  report: Reporter,
): (request: unknown) => Promise<Pick<Result, "value" | "error">> {
  const [inTurn, alone] = [atMost(MOST_AT_ONCE), atMost(1)];

  async function run({ prompt, options }: z.output<typeof agentCall>): Promise<unknown> {
    const { agentType, label, phase, model, effort, schema } = options;
    const role = model ? roleOf(model) : ROLE_BY_EFFORT.get(String(effort));
    if (label) report.progress([phase, label].filter(Boolean).join(": "));
    try {
      const asked = { role, output: schema ?? undefined };
      const answer = await invocation.spawn(agentType || "general", prompt, asked);
      return schema ? parseJsonAnswer(answer) : answer;
    } catch (error) {
      if (codeOf(error) !== "subagent_failed") throw error;
      const { llmCalls, limits } = await invocation.call.usage();
      // Scripts try again after a null, and no later agent could do better.
      if (llmCalls >= limits.maxLlmCalls) throw new TenonError("limit_reached", messageOf(error));
      report.problem(messageOf(error));
      return null;
    }
  }

  return async (request) => {
    let call: z.output<typeof agentCall>;
    try {
      call = parse(agentCall, request, "A call of agent() is not valid");
      if (call.options.schema) assertSchema(call.options.schema);
    } catch (error) {
      return { error: messageOf(error) };
    }
    const work = (): Promise<unknown> => inTurn(() => run(call));
    if (call.options.isolation)
      report.problem(
        "Agents that asked for isolation worked in the workspace itself, one at a time.",
      );
    try {
      return { value: await (call.options.isolation ? alone(work) : work()) };
    } catch (error) {
      if (codeOf(error) === "invalid_argument") return { error: messageOf(error) };
      throw error;
    }
  };
}

/** Lets so many pieces of work run at once, and the rest in the order that they came. */
function atMost(most: number): <T>(work: () => Promise<T>) => Promise<T> {
  const queue: (() => void)[] = [];
  let running = 0;
  return async (work) => {
    if (running < most) running++;
    else await new Promise<void>((resolve) => queue.push(resolve));
    try {
      return await work();
    } finally {
      const next = queue.shift();
      if (next) next();
      else running--;
    }
  };
}
