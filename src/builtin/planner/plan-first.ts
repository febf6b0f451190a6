// The routing `always_planner`: the planner's model answers each new message with a plan.
import { randomUUID } from "node:crypto";
import { z } from "zod";
import { type Call, type Hooks, type Message, textOf } from "../../sdk/index.js";
import { consult } from "./consult.js";
import { graphProblem } from "./graph.js";
import type { Context } from "./manifest.js";
import { type Draft, draftGoal, loadPlan, MOST_GOALS, savePlan, TOOL } from "./plan.js";
import { listGoals } from "./texts.js";

const UNPLANNED = "unplanned";
const CONVERSATION_SHOWN = 12_000;

const PLANNER = `Split the user's latest request into as few goals as it needs. Each goes to a subagent that sees only
the request, the goal's description and the results of the goals in its depends_on, so make each description complete.
Goals that do not depend on each other run at the same time, higher priority first, and must not change the same files.
An agent writes the final answer from the results: make no goal of that. For small talk, give no goals.`;

export function planFirst(ctx: Context): Hooks {
  return {
    async beforeInput(_, call) {
      if (call.threadId !== call.rootThreadId) return;
      // Not the text itself: it still holds what the guards will take out.
      await call.state.set(UNPLANNED, true);
      // A new request may well ask for the same thing again.
      const { goals } = await loadPlan(call);
      if (goals.every(({ state }) => state === "done"))
        await savePlan(call, { objective: "", goals: [] });
    },

    async beforeModel({ purpose, system, messages, tools, overflow }, call) {
      if (purpose !== "agent" || overflow || !(await call.state.get(UNPLANNED))) return;
      if (!tools.some(({ name }) => name === TOOL)) return;
      const start = messages.findLastIndex(({ role }) => role !== "user") + 1;
      const objective = messages.slice(start).map(textOf).join("\n\n");
      const { goals, toolCallId } = await call.step("plan", async () => ({
        goals: await draftPlan(ctx, call, system, messages.slice(0, start), objective),
        toolCallId: `plan_${randomUUID().slice(0, 8)}`,
      }));
      if (goals.length === 0) return;
      const input = { objective, goals };
      const content = [{ type: "tool-call", toolCallId, toolName: TOOL, input } as const];
      return { response: { role: "assistant", content } };
    },

    // Stored together with the response, so no crash can lose the plan or make a second one.
    async afterModel({ purpose }, call) {
      if (purpose === "agent" && (await call.state.get(UNPLANNED)))
        await call.state.set(UNPLANNED, undefined);
    },
  };
}

async function draftPlan(
  ctx: Context,
  call: Call,
  system: string,
  messages: readonly Message[],
  objective: string,
): Promise<Draft[]> {
  const subagents = await ctx.services.catalog.subagents();
  const names = subagents.map(({ name }) => name);
  const output = z.object({ goals: z.array(draftGoal).max(MOST_GOALS) }).check((context) => {
    const message = graphProblem(context.value.goals, names);
    if (message) context.issues.push({ code: "custom", message, input: context.value });
  });
  const { goals } = await loadPlan(call);
  const said = messages.flatMap((each) => (textOf(each) ? `${each.role}: ${textOf(each)}` : []));
  const prompt = [
    system && `The agent's instructions:\n${system}`,
    `The subagents:\n${subagents.map((each) => `- ${each.name}: ${each.description}`).join("\n")}`,
    goals.length > 0 && `The last plan, which was not finished:\n${listGoals(goals)}`,
    said.length > 0 &&
      `The conversation before it:\n${said.join("\n\n").slice(-CONVERSATION_SHOWN)}`,
    `The latest request:\n${objective}`,
  ];
  const request = { system: PLANNER, prompt: prompt.filter(Boolean).join("\n\n"), output };
  return (await consult(ctx, call, request, "Going on without a plan"))?.goals ?? [];
}
