import { z } from "zod";
import { messageOf } from "../../../base/errors.js";
import { isRecord } from "../../../base/json.js";
import { jsonSchemaOf } from "../../../base/schema.js";
import { parse, strict } from "../../../base/strict.js";
import { HOOK_NAMES } from "../../../sdk/hooks.js";
import type { CodeAgent, Contributions, PromptAgent, Tool } from "../../../sdk/index.js";
import {
  commandFields,
  marks,
  name,
  type Offer,
  scheduleFields,
  skill,
  subagentFields,
  type ToolOffer,
  toolFields,
} from "../../offer.js";

const fn = z.custom((value) => typeof value === "function", "expected a function");
const schema = z.custom((value) => Object(value) === value, "expected a schema");

const tool = strict({
  ...toolFields,
  input: schema.optional(),
  permissions: z.union([z.array(z.string()), fn]).optional(),
  needsApproval: z.union([z.boolean(), fn], "expected true, false or a function").optional(),
  run: fn,
});

const contributions = strict({
  tools: z.array(tool),
  toolGroups: z.array(strict({ name, description: z.string().optional(), tools: z.array(tool) })),
  subagents: z.array(strict({ ...subagentFields, factory: fn })),
  hooks: strict(Object.fromEntries(HOOK_NAMES.map((hook) => [hook, fn]))).partial(),
  providers: z.array(strict({ name: z.string().optional(), create: fn })),
  events: z.array(strict({ type: z.string(), schema, summary: z.string() })),
  instructions: z.string(),
  commands: z.array(strict({ ...commandFields, run: fn })),
  skills: z.array(skill),
  schedules: z.array(strict({ ...scheduleFields, run: fn })),
  flow: marks,
  migrate: fn,
  onDelete: fn,
  onUnload: fn,
  healthCheck: fn,
}).partial();

const promptAgent = strict({
  prompt: z.string(),
  inheritPrompt: z.boolean().optional(),
  tools: z.array(z.unknown()).optional(),
});
const codeAgent = strict({ run: fn, tools: z.array(z.unknown()).optional() });

/** Returns the plugin's own objects, not copies, so that their methods keep their `this`. */
export function checkContributions(returned: unknown): Contributions {
  const given = returned ?? {};
  parse(contributions, given, "What its factory returned is not valid");
  return given as Contributions;
}

export function checkTools(given: unknown): readonly Tool[] {
  parse(z.array(tool), given, "Its tools are not valid");
  return [...(given as Tool[])];
}

export function checkAgent(returned: unknown): PromptAgent | CodeAgent {
  const what = "Its factory must return { prompt, tools }, { run } or a compiled graph";
  const { tools = [] } =
    isRecord(returned) && "run" in returned
      ? parse(codeAgent, returned, what)
      : parse(promptAgent, returned, what);
  for (const own of tools) if (typeof own !== "string") parse(tool, own, "A tool is not valid");
  return returned as PromptAgent | CodeAgent;
}

export function toolsOf({ tools = [], toolGroups = [] }: Contributions): [Tool, string?][] {
  return [
    ...tools.map((tool): [Tool] => [tool]),
    ...toolGroups.flatMap((group) => group.tools.map((tool): [Tool, string] => [tool, group.name])),
  ];
}

export function offerOf(plugin: string, given: Contributions): Offer {
  const { toolGroups = [], hooks = {}, providers = [], events = [] } = given;
  return {
    tools: offerOfTools(given),
    groups: toolGroups.map((group) => group.name),
    subagents: dataOf(subagentFields, given.subagents),
    hooks: HOOK_NAMES.filter((hook) => hooks[hook]),
    providers: providers.map((provider) => provider.name ?? plugin),
    events: events.map((event) => event.type),
    instructions: given.instructions,
    commands: dataOf(commandFields, given.commands),
    skills: given.skills?.map((given) => skill.parse(given)) ?? [],
    schedules: dataOf(scheduleFields, given.schedules),
    flow: given.flow && [...given.flow],
    healthCheck: given.healthCheck !== undefined,
    onDelete: given.onDelete !== undefined,
  };
}

/** Copies of the items with these fields alone, and so without their functions. */
function dataOf<Fields extends z.ZodRawShape>(fields: Fields, items: readonly object[] = []) {
  return items.map((item) => {
    const entries = Object.keys(fields).map((key) => [key, Reflect.get(item, key)]);
    return Object.fromEntries(entries) as z.output<z.ZodObject<Fields>>;
  });
}

export function offerOfTools(given: Contributions): ToolOffer[] {
  return toolsOf(given).map(([tool, group]) => ({ ...offerOfTool(tool), group }));
}

export function offerOfTool(tool: Tool): ToolOffer {
  const { name, description, timeout, idempotent, readOnly, final, input } = tool;
  const flow = tool.flow && [...tool.flow];
  try {
    const inputSchema = { type: "object", properties: {}, ...(input && jsonSchemaOf(input)) };
    if (inputSchema.type !== "object") throw new Error("It must describe an object.");
    return { name, description, timeout, idempotent, readOnly, final, flow, inputSchema };
  } catch (error) {
    throw new Error(`The input of its tool ${name} cannot be used: ${messageOf(error)}`);
  }
}
