import { z } from "zod";
import { definePlugin, defineTool, listWithin, searchList } from "../../sdk/index.js";
import { workflowTool } from "./workflow.js";

const DAY = 24 * 60 * 60;
const SEARCH = "search_subagents";
const MOST_FOUND = 8;
const BYTES_FOUND = 8000;

export default definePlugin(
  {
    name: "task",
    version: "1.0.0",
    description: "Hands work to subagents",
    permissions: ["subagent"],
    config: z.strictObject({ max_bytes: z.int().min(100).default(4000) }),
  },
  async (ctx) => {
    const subagents = await ctx.services.catalog.subagents();
    const { text, isWhole } = listWithin(subagents, ctx.config.max_bytes);
    const others = (await ctx.services.catalog.tools()).filter(({ plugin }) => plugin !== "task");
    const searchName = others.some(({ name }) => name === SEARCH) ? `tenon_${SEARCH}` : SEARCH;
    const task = defineTool({
      name: "task",
      description: [
        "Hand a task to a subagent and get its answer. It does not see this conversation.",
        text,
        ...(isWhole ? [] : [`This list is shortened. Learn more with ${searchName}.`]),
      ].join("\n"),
      input: z.strictObject({
        subagent_type: z.string().min(1),
        description: z.string().min(1).describe("The whole task, with all it needs to know"),
      }),
      permissions: ["subagent"],
      timeout: DAY,
      // A call that starts over finds its child thread again.
      idempotent: true,
      // The child's own calls are judged one by one, so tasks may run side by side.
      readOnly: true,
      run: ({ subagent_type, description }, call) => call.spawn(subagent_type, description),
    });
    const search = defineTool({
      name: searchName,
      description: "Find the subagents that fit a job. Start one with task.",
      input: z.strictObject({ query: z.string().min(1).describe("The job, in a few words") }),
      permissions: [],
      idempotent: true,
      readOnly: true,
      async run({ query }) {
        const found = (await searchList(subagents, query)).slice(0, MOST_FOUND);
        return listWithin(found, BYTES_FOUND).text || "No subagent fits. Try other words.";
      },
    });
    const tools = isWhole ? [task] : [task, search];
    const { toolGroups = [], hooks } = await workflowTool(
      ctx.services.catalog,
      ctx.config.max_bytes,
    );
    return {
      toolGroups: [{ name: "task", tools: subagents.length > 0 ? tools : [] }, ...toolGroups],
      hooks,
    };
  },
);
