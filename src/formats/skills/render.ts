import type { Call, PluginContext, Skill } from "../../sdk/index.js";
import { fillTemplate, shown } from "../markdown/template.js";

/** `plugin` is unset for a skill from one of the agent's own folders. */
export type OfferedSkill = Skill & { plugin?: string };

/** Gives a bundle's skill with its shell lines run, or nothing if they are not to run. */
export type SkillFiller = (
  skill: OfferedSkill,
  args: string,
  call: Call,
) => Promise<string | undefined>;

/** The context of the plugin that offers skills. */
export type SkillContext = PluginContext<unknown> & { fillInBundle?: SkillFiller };

const MOST_FILES = 100;
const NOT_LISTED = ["SKILL.md", "**/.*", "**/.*/**", "**/node_modules/**", "**/__pycache__/**"];

/** A skill as the model gets it. Without a `call`, its commands are left for the model to run. */
export async function renderSkill(
  skill: OfferedSkill,
  args: string,
  ctx: SkillContext,
  call?: Call,
): Promise<string> {
  const { name, folder, plugin } = skill;
  const filled = call && plugin ? await ctx.fillInBundle?.(skill, args.trim(), call) : undefined;
  const body =
    filled ??
    (await fillTemplate(skill.instructions, {
      args: args.trim(),
      names: skill.arguments,
      variables: {
        CLAUDE_PROJECT_DIR: ctx.workspace,
        ...(call && { CLAUDE_SESSION_ID: call.rootThreadId }),
        ...(folder && { CLAUDE_SKILL_DIR: folder }),
      },
      // A plugin must not get a shell by putting a command in a skill.
      run: async (line) => (call && !plugin ? outputOf(line, call) : shown(line)),
    }));
  const files = folder ? await filesNote(folder, ctx) : "";
  return `<skill name="${name}">\n${body}\n${files}</skill>`;
}

async function outputOf(command: string, call: Call): Promise<string> {
  const { output, isError } = await call.tool("run_command", { command });
  const text = typeof output === "string" ? output.trimEnd() : JSON.stringify(output);
  return isError ? `[This command failed: ${command}\n${text}]` : text;
}

async function filesNote(folder: string, { services }: PluginContext<unknown>): Promise<string> {
  // A caller that may not read the folder still gets the instructions.
  const files = await services.fs.glob("**", { cwd: folder, ignore: NOT_LISTED }).catch(() => []);
  const start = `This skill's paths start at ${folder}.`;
  // Its text may still name a file elsewhere in its plugin, as `../../scripts/check.sh`.
  if (files.length === 0) return `\n${start}\n`;
  const depth = (path: string): number => path.split("/").length;
  const shown = files.toSorted((a, b) => depth(a) - depth(b)).slice(0, MOST_FILES);
  const more = files.length > shown.length ? `\n… and ${files.length - shown.length} more` : "";
  const lead = `${start} Read or run its files there, when you need them:`;
  return `\n${lead}\n${shown.join("\n")}${more}\n`;
}
