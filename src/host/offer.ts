// What a plugin offers, as plain data: all that the host knows of it.
import { z } from "zod";
import { atMost, parse, strict } from "../base/strict.js";
import { HOOK_NAMES } from "../sdk/hooks.js";

// The strictest of the providers' rules for a tool's name.
export const name = z
  .string()
  .regex(/^[A-Za-z_][\w-]{0,63}$/, "use letters, digits, _ and -; start with a letter; at most 64");

export const toolFields = {
  name,
  description: z.string(),
  timeout: z.number().positive().optional(),
  idempotent: z.boolean().optional(),
  readOnly: z.boolean().optional(),
  final: z.boolean().optional(),
  flow: z.array(z.enum(["private", "outside", "sends"])).optional(),
};
export const marks = z.array(z.enum(["private", "outside"]));
export const subagentFields = {
  name,
  description: z.string(),
  aliases: z.array(z.string()).optional(),
  modelRole: z.string().optional(),
  workflow: z
    .string()
    .regex(/^\w[\w:-]*$/, "use letters, digits, _, - and :")
    .optional(),
};
export const commandFields = {
  name: z.string().regex(/^\w[\w:-]*$/, "use letters, digits, _, - and :, with no slash"),
  description: z.string(),
};
export const scheduleFields = {
  name,
  // The library would take a text with a colon for a date.
  cron: z.string().regex(/^[^:]{1,200}$/, 'expected a cron, such as "0 3 * * *"'),
  timezone: z.string().max(100).optional(),
  timeout: z.number().positive().optional(),
};
export const skill = strict({
  name: z
    .string()
    .regex(/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_:-]*$/u, "use letters, digits, _, - and :"),
  description: z.string().min(1),
  instructions: z.string(),
  arguments: z.array(z.string()).optional(),
  folder: z.string().optional(),
  modelInvocable: z.boolean().optional(),
  userInvocable: z.boolean().optional(),
});

const tool = strict({
  ...toolFields,
  inputSchema: z.record(z.string(), z.unknown()),
  group: name.optional(),
});

/** A plugin may set its tools again and again, and the registry is made anew each time. */
const tools = atMost(10_000, z.array(tool));

const offer = strict({
  tools,
  groups: z.array(name),
  subagents: z.array(strict(subagentFields)),
  hooks: z.array(z.enum(HOOK_NAMES)),
  providers: z.array(z.string()),
  events: z.array(z.string()),
  instructions: z.string().optional(),
  commands: z.array(strict(commandFields)),
  skills: z.array(skill),
  schedules: z.array(strict(scheduleFields)).max(100),
  flow: marks.optional(),
  healthCheck: z.boolean(),
  onDelete: z.boolean(),
});

const subagentTools = z.array(z.union([z.string(), tool])).optional();
const subagentOffer = z.union([
  strict({
    prompt: z.string(),
    inheritPrompt: z.boolean().optional(),
    tools: subagentTools,
  }),
  strict({ code: z.literal(true), tools: subagentTools }),
]);

export type ToolOffer = z.infer<typeof tool>;
export type Offer = z.infer<typeof offer>;
export type ScheduleOffer = Offer["schedules"][number];
export type SubagentOffer = z.infer<typeof subagentOffer>;

export function checkOffer(plugin: string, given: unknown): Offer {
  const checked = parse(offer, given, "What it offers is not valid");
  const { tools, subagents, providers, events } = checked;
  for (const kind of ["tools", "subagents", "commands", "skills", "schedules"] as const)
    assertUnique(kind, checked[kind].map(nameOf));
  assertUnique("providers", providers);
  assertUnique("events", events);

  const prefixes = [
    `tenon.plugin.${plugin}.`,
    ...tools.map(({ name }) => `tenon.tool.${name}.`),
    ...subagents.map(({ name }) => `tenon.subagent.${name}.`),
  ];
  for (const type of events) {
    if (/^[\w-]+(\.[\w-]+){3,}$/.test(type) && prefixes.some((prefix) => type.startsWith(prefix)))
      continue;
    throw new Error(`The event type "${type}" must be a name under one of: ${prefixes.join(" ")}`);
  }
  return checked;
}

export function checkToolOffers(given: unknown): ToolOffer[] {
  const checked = parse(tools, given, "Its tools are not valid");
  assertUnique("tools", checked.map(nameOf));
  return checked;
}

export function checkSubagentOffer(given: unknown): SubagentOffer {
  return parse(subagentOffer, given, "What its factory returned is not valid");
}

function nameOf(item: { name: string }): string {
  return item.name;
}

function assertUnique(what: string, names: readonly string[]): void {
  const seen = new Set<string>();
  const twice = names.find((name) => seen.size === seen.add(name).size);
  if (twice !== undefined) throw new Error(`It has two ${what} named "${twice}". Rename one.`);
}
