import { z } from "zod";
import { listWithin, shortened } from "../../base/listing.js";
import { didYouMean, findNamed } from "../../base/names.js";
import {
  type Command,
  type Contributions,
  defineTool,
  type PluginContext,
  type Skill,
  type Tool,
} from "../../sdk/index.js";
import { once } from "../adapter.js";
import { findSkills, type SkillDir } from "./find-skills.js";
import { type OfferedSkill, renderSkill } from "./render.js";
import { createSearch } from "./search.js";

export interface SkillOptions {
  dirs: readonly SkillDir[];
  /** `models.embedding`, if the config sets it. */
  embeddingModel: string | undefined;
  /** False if `tools.only` leaves out `invoke_skill`. The model is then told of no skill. */
  isListed: boolean;
  /** `skills.max_bytes`. Unset in the replay of a thread from before there was one. */
  maxBytes: number | undefined;
}

const LONGEST_DESCRIPTION = 1536;
const COMMAND_NAME = /^\w[\w:-]*$/;

/** `offered` are the other plugins' skills. */
export function contributionsOf(
  { dirs, embeddingModel, isListed, maxBytes }: SkillOptions,
  offered: readonly OfferedSkill[],
  ctx: PluginContext<unknown>,
): Contributions {
  const logger = { warn: once(ctx.logger.warn), debug: once(ctx.logger.debug) };
  // Read again at each use, so that a skill which was just written or changed counts.
  const current = (): OfferedSkill[] => joined(findSkills(dirs, logger), offered);

  const atStart = current();
  const forModel = atStart.filter(isForModel);
  const commands = atStart
    .filter(({ name, userInvocable }) => userInvocable !== false && COMMAND_NAME.test(name))
    .map(
      ({ name, description }): Command => ({
        name,
        description: shortened(description, 100),
        run: async (args, call) => ({
          prompt: await renderSkill(named(current(), name), args, ctx, call),
        }),
      }),
    );
  return {
    skills: atStart.filter(({ plugin }) => plugin === undefined),
    commands,
    ...(forModel.length > 0 && {
      instructions: isListed ? instructionsFor(forModel, maxBytes) : undefined,
      tools: toolsOf(() => current().filter(isForModel), embeddingModel, ctx),
    }),
  };
}

function toolsOf(
  current: () => OfferedSkill[],
  embeddingModel: string | undefined,
  ctx: PluginContext<unknown>,
): Tool[] {
  const search = createSearch(ctx, embeddingModel);
  const searchSkills = defineTool({
    name: "search_skills",
    description: "Find the skills that fit a task. Load one with invoke_skill.",
    input: z.strictObject({ query: z.string().min(1).describe("The task, in a few words") }),
    permissions: [],
    idempotent: true,
    readOnly: true,
    async run({ query }, call) {
      const found = await search(current(), query, call.signal);
      return found.map(entryOf).join("\n") || "No skill fits. Try other words, or do without.";
    },
  });
  const invokeSkill = defineTool({
    name: "invoke_skill",
    description: "Load a skill's instructions, and then follow them.",
    input: z.strictObject({
      name: z.string().min(1),
      args: z.string().optional().describe("Its arguments, if it takes any"),
    }),
    permissions: ["fs:read"],
    // A skill's commands are calls of their own, logged and judged one by one.
    idempotent: true,
    run: ({ name, args = "" }, call) => renderSkill(named(current(), name), args, ctx, call),
  });
  return [searchSkills, invokeSkill];
}

/** A plugin's skill gives way to one in a folder, and gets the prefix that the catalog gives it. */
function joined(own: readonly Skill[], offered: readonly OfferedSkill[]): OfferedSkill[] {
  const taken = new Set(own.map(({ name }) => name));
  const renamed = offered.map((skill) =>
    taken.has(skill.name) ? { ...skill, name: `${skill.plugin}_${skill.name}` } : skill,
  );
  return [...own, ...renamed.filter(({ name }) => !taken.has(name))];
}

function isForModel({ modelInvocable }: Skill): boolean {
  return modelInvocable !== false;
}

function named(skills: readonly OfferedSkill[], wanted: string): OfferedSkill {
  const skill = findNamed(skills, wanted);
  if (skill) return skill;
  const names = skills.map(({ name }) => name);
  const hint = didYouMean(wanted, names) || " Look for one with search_skills.";
  throw new Error(`There is no skill "${wanted}".${hint}`);
}

function instructionsFor(skills: readonly Skill[], maxBytes: number | undefined): string {
  const lead =
    "Skills are instructions for particular tasks. When one fits the task, load it with invoke_skill before you begin.";
  if (maxBytes === undefined) return `${lead}\n${releasedList(skills)}`;
  const entries = skills.map(({ name, description }) => ({
    name,
    description: shortened(description, LONGEST_DESCRIPTION),
  }));
  const { text, isWhole } = listWithin(entries, maxBytes);
  const note = `This list of ${skills.length} skills is shortened. Learn more with search_skills.`;
  return [lead, text, ...(isWhole ? [] : [note])].join("\n");
}

/** As version 0.1.0 listed them, for the replay of its threads. */
function releasedList(skills: readonly Skill[]): string {
  const search = "Learn what they are for with search_skills.";
  const lists = [
    skills.map(entryOf).join("\n"),
    `The skills are: ${skills.map(({ name }) => name).join(", ")}. ${search}`,
  ];
  const list = lists.find(({ length }) => length <= 16_000);
  return list ?? `There are ${skills.length} skills. ${search}`;
}

function entryOf({ name, description }: Skill): string {
  return `- ${name}: ${shortened(description, LONGEST_DESCRIPTION)}`;
}
