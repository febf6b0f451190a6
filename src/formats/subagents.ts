// Subagents that are data: those of the config, and agent files.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../base/errors.js";
import { didYouMean, suggest } from "../base/names.js";
import type { Logger } from "../sdk/context.js";
import { definePlugin, type Plugin, type PluginContext, type Subagent } from "../sdk/index.js";
import {
  type Fields,
  hooksNotice,
  listField,
  splitFrontMatter,
  splitLeniently,
  textField,
} from "./markdown/front-matter.js";
import { firstLineOf, readText } from "./markdown/text.js";
import { renderSkill } from "./skills/render.js";
import { toolsMeant } from "./tool-names.js";

const SETTINGS = ["enabled", "model_role", "timeout"];
const NAME = /^[A-Za-z_][\w-]{0,63}$/;
const DECLARATION = ["description", "prompt", "tools"];

/** A subagent that is data. Its tools may go by Claude Code's or Gemini CLI's names. */
export interface DeclaredAgent {
  name: string;
  description: string;
  prompt: string;
  /** The default is all that its parent has. */
  tools?: readonly string[] | undefined;
  disallowedTools?: readonly string[] | undefined;
  /** Skills whose instructions are added to its prompt. */
  skills?: readonly string[] | undefined;
  modelRole?: string | undefined;
  aliases?: readonly string[] | undefined;
  /** Its file is a bundle's, and breaks the rules for a user's own. */
  isMended?: boolean;
}

/** The subagents of the config, and then those in `dir`, if there is one, that have other names. */
export function subagentsPlugin(
  configured: readonly DeclaredAgent[],
  dir: { path: string; boundary?: string | undefined } | undefined,
): Plugin {
  const manifest = {
    name: "subagents",
    version: "1.0.0",
    description: "The subagents of the config and the agents folder",
    permissions: ["fs:read:/**"],
  };
  return definePlugin(manifest, (ctx) => {
    const filed = dir ? findAgents(dir.path, dir.boundary, ctx.logger) : [];
    const others = filed.filter(({ name }) => !configured.some((agent) => agent.name === name));
    return { subagents: [...configured, ...others].map((agent) => subagentOf(agent, ctx)) };
  });
}

/** The subagents in the Markdown files of a folder. With a `boundary`, no link may lead out of that. */
function findAgents(
  dir: string,
  boundary: string | undefined,
  logger: Pick<Logger, "warn">,
): DeclaredAgent[] {
  const agents = new Map<string, DeclaredAgent>();
  const files = readdirSync(dir).filter((name) => /^[^._].*\.md$/i.test(name));
  for (const file of files.sort()) {
    const path = join(dir, file);
    try {
      const agent = parseAgent(readText(path, boundary), file, logger.warn);
      if (!agent) continue;
      if (agents.has(agent.name)) throw new Error(`another file has the name "${agent.name}".`);
      agents.set(agent.name, agent);
    } catch (error) {
      logger.warn(`${path} is left out: ${messageOf(error)}`);
    }
  }
  return [...agents.values()];
}

/**
 * Reads an agent file of Tenon, Claude Code or Gemini CLI, and throws if it cannot be used. A file
 * without front matter, such as a README, declares none.
 */
export function parseAgent(
  text: string,
  file: string,
  warn: (message: string) => void,
): DeclaredAgent | undefined {
  const { fields, body } = splitFrontMatter(text);
  return fields && agentOf(fields, body, file, warn);
}

/** As Claude Code reads a plugin's agent: what is missing or broken gets a default. */
export function mendAgent(
  text: string,
  file: string,
  warn: (message: string) => void,
): DeclaredAgent {
  const { fields = {}, body } = splitLeniently(text);
  const written = textField(fields, "name");
  const stem = basename(file, ".md").replace(/[^\w-]+/g, "-");
  const name = [written.replace(/\s+/g, "-"), stem].find((name) => NAME.test(name));
  const described = ["description", "when_to_use", "whenToUse"].map((key) =>
    textField(fields, key),
  );
  const description = described.find(Boolean) ?? firstLineOf(body);
  const mended = { ...fields, name: name ?? `_${stem.slice(0, 63)}`, description };
  const agent = agentOf(mended, body || description, file, warn);
  return { ...agent, aliases: [written || stem], isMended: true };
}

function agentOf(
  fields: Fields,
  body: string,
  file: string,
  warn: (message: string) => void,
): DeclaredAgent {
  if (textField(fields, "kind") === "remote")
    throw new Error("it is a remote agent, which Tenon cannot reach.");
  const written = textField(fields, "name") || basename(file, ".md");
  const name = written.replace(/\s+/g, "-");
  if (!NAME.test(name))
    throw new Error(`"${name}" is no name. Use up to 64 letters, digits, _ and -, a letter first.`);
  const description = textField(fields, "description").replace(/\s+/g, " ");
  if (!description) throw new Error('it has no description. Add "description: …" at its top.');
  if (!body) throw new Error("it has no prompt. Write one below its front matter.");
  const notice = hooksNotice(fields);
  if (notice) warn(`${file}: ${notice}`);
  return {
    name,
    description,
    aliases: written === name ? undefined : [written],
    prompt: body,
    tools: listField(fields, "tools"),
    disallowedTools: listField(fields, "disallowedTools"),
    skills: listField(fields, "skills"),
    modelRole: textField(fields, "model_role") || roleOf(textField(fields, "model")),
  };
}

/** Another product's model says no more here than how strong a one is wanted. */
export function roleOf(model: string): string | undefined {
  if (/\b(fast|haiku|flash)\b/i.test(model)) return "fast";
  return /\b(think|opus|pro)\b/i.test(model) ? "think" : undefined;
}

export function subagentOf(agent: DeclaredAgent, ctx: PluginContext<unknown>): Subagent {
  const { name, description, aliases, modelRole } = agent;
  const factory: Subagent["factory"] = async (_model, section) => {
    const known = section.prompt === agent.prompt ? [...SETTINGS, ...DECLARATION] : SETTINGS;
    for (const key of Object.keys(section).filter((key) => !known.includes(key)))
      ctx.logger.warn(
        `subagents.${name}.${key} in the config has no effect.${suggest(key, known)}`,
      );
    return {
      prompt: [agent.prompt, ...(await skillsOf(agent, ctx))].join("\n\n"),
      tools: await toolsOf(agent, ctx),
    };
  };
  return { name, description, aliases, modelRole, factory };
}

async function toolsOf(
  { name, tools, disallowedTools }: DeclaredAgent,
  { services, logger }: PluginContext<unknown>,
): Promise<string[] | undefined> {
  if (!tools && !disallowedTools) return undefined;
  const known = (await services.catalog.tools()).map((tool) => tool.name);
  const meant = (entry: string): string[] => {
    const found = toolsMeant(entry, known);
    if (found.length === 0)
      logger.warn(
        `${name} names the tool "${entry}", which is not here.${didYouMean(entry, known)}`,
      );
    return found;
  };
  for (const entry of tools?.filter((entry) => entry.includes("(")) ?? [])
    logger.warn(`${name} gets the whole tool for "${entry}". Narrow it with a policy profile.`);
  const barred = disallowedTools?.flatMap(meant) ?? [];
  return [...new Set(tools?.flatMap(meant) ?? known)].filter((tool) => !barred.includes(tool));
}

async function skillsOf(agent: DeclaredAgent, ctx: PluginContext<unknown>): Promise<string[]> {
  const texts: string[] = [];
  for (const name of agent.skills ?? []) {
    const skill = await ctx.services.catalog.readSkill(name);
    if (skill) texts.push(await renderSkill(skill, "", ctx));
    else ctx.logger.warn(`${agent.name} names the skill "${name}", which is not here.`);
  }
  return texts;
}
