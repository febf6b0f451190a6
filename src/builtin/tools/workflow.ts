import { z } from "zod";
import {
  type Catalog,
  type Contributions,
  defineTool,
  type Hooks,
  type Json,
  listWithin,
  searchList,
  textOf,
} from "../../sdk/index.js";

type Workflows = Awaited<ReturnType<Catalog["workflows"]>>;

const DAY = 24 * 60 * 60;
const MOST_FOUND = 5;
const BYTES_FOUND = 8000;
const TYPED = "typed workflow";

/** The one tool for all workflows, whose list takes at most `bytes`. Nothing if there is none. */
export async function workflowTool(catalog: Catalog, bytes: number): Promise<Contributions> {
  const workflows = await catalog.workflows();
  if (workflows.length === 0) return {};
  const isTaken = (await catalog.tools()).some(
    ({ name, plugin }) => name === "workflow" && plugin !== "task",
  );
  const { text, isWhole } = listWithin(workflows, bytes);
  const tool = defineTool({
    name: isTaken ? "tenon_workflow" : "workflow",
    description: [
      "Run a workflow, which is a script that directs subagents, and get its result.",
      text,
      ...(isWhole ? [] : ["This list is shortened. To search it, give only a query."]),
    ].join("\n"),
    input: z.strictObject({
      name: z.string().optional(),
      args: z.unknown().optional().describe("Its input as a JSON value, if it takes any"),
      ...(!isWhole && { query: z.string().optional().describe("A job, in a few words") }),
    }),
    permissions: ["subagent"],
    timeout: DAY,
    // A call that starts over finds its child thread again.
    idempotent: true,
    async run({ name, args, query }, call) {
      if (!name && query) return (await search(workflows, String(query))) || "No workflow fits.";
      const workflow = named(workflows, name ?? "");
      if (workflow) return call.spawn(workflow.subagent, JSON.stringify({ args }));
      const nearest = await search(workflows, name ?? "");
      throw new Error(`There is no workflow "${name ?? ""}". Give one of:\n${nearest || text}`);
    },
  });
  return {
    toolGroups: [{ name: "workflow", tools: [tool] }],
    hooks: whenTyped(workflows, tool.name),
  };
}

/** Prompts also leave out the plugin's name. */
function named(workflows: Workflows, wanted: string): Workflows[number] | undefined {
  const short = workflows.filter(({ name }) => name.endsWith(`:${wanted}`));
  return workflows.find(({ name }) => name === wanted) ?? (short[1] ? undefined : short[0]);
}

async function search(workflows: Workflows, query: string): Promise<string> {
  return listWithin((await searchList(workflows, query)).slice(0, MOST_FOUND), BYTES_FOUND).text;
}

/**
 * Turns `/name args` into a call of the tool, in the model's place. A slash command could not run
 * the workflow itself: it can neither wait for a person nor be resumed.
 */
function whenTyped(workflows: Workflows, toolName: string): Hooks {
  const parse = (text: string): { name: string; args?: Json } | undefined => {
    const [start = "", name = ""] = /^\/(\S+)/.exec(text) ?? [];
    if (!workflows.some((workflow) => workflow.name === name)) return undefined;
    const rest = text.slice(start.length).trim();
    return rest ? { name, args: jsonOrText(rest) } : { name };
  };
  return {
    async beforeInput({ text, imported }, call) {
      if (imported || call.threadId !== call.rootThreadId) return;
      // Not the text itself: it still holds what the guards will take out.
      const isTyped = parse(text) !== undefined || undefined;
      if (isTyped !== (await call.state.get(TYPED))) await call.state.set(TYPED, isTyped);
    },
    async beforeModel({ purpose, messages }, call) {
      if (purpose !== "agent" || !(await call.state.get(TYPED))) return;
      await call.state.set(TYPED, undefined);
      const start = messages.findLastIndex(({ role }) => role !== "user") + 1;
      const input = messages.slice(start).map(textOf).map(parse).findLast(Boolean);
      if (!input) return;
      const toolCallId = `workflow_${messages.length}`;
      const content = [{ type: "tool-call", toolCallId, toolName, input } as const];
      return { response: { role: "assistant", content } };
    },
  };
}

function jsonOrText(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
