// The shell lines of a bundle's commands and skills. They are its own programs, as its hooks are.
import { commandsIn as partsOf } from "../../policy/shell/command-line.js";
import { canSandbox } from "../../sandbox/index.js";
import type { Call } from "../../sdk/index.js";
import { adviceFor } from "../hooks/advice.js";
import { commandsIn, fillTemplate } from "../markdown/template.js";
import type { SkillFiller } from "../skills/render.js";
import type { Bundle } from "./read.js";
import type { BundleSetup } from "./setup.js";

/** Characters that one command's output, or one path's files, may add to a prompt. */
export const LONGEST_INSERT = 100_000;
const SECONDS = 120;
/** With exit code 1, these say that they found nothing, or a difference. */
const SEARCHES = /^([ef]?grep|rg|find|diff|test|\[\[?|git (diff|grep))( |$)/;

export async function runLine(
  line: string,
  added: Record<string, string>,
  { ctx, adapter, variables }: BundleSetup,
  { signal, rootThreadId }: Call,
): Promise<{ output: string; exitCode: number | null }> {
  const session = { CLAUDE_CODE_SESSION_ID: rootThreadId, GEMINI_SESSION_ID: rootThreadId };
  const env = { ...variables, ...session, ...added };
  const { shell } = adapter.hookServices(ctx.services);
  const { exitCode, stdout, stderr } = await shell.run(line, { env, signal, timeout: SECONDS });
  const output = cut(`${stdout}${stderr}`.trimEnd());
  const complaint = exitCode === 0 ? stderr : output;
  const seen = [ctx.workspace, ctx.dataDir];
  const advice = adviceFor(adapter, { line, env, exitCode, complaint, seen });
  if (advice) ctx.logger.warn(`Its commands are confined, and ${advice}`);
  return { output, exitCode };
}

export function describeExit(exitCode: number | null): string {
  return exitCode === null
    ? `was killed, or took more than ${SECONDS} s`
    : `exited with code ${exitCode}`;
}

/** Gemini CLI runs no line of a skill. Those of a slash command are not listed again. */
export function linesOfSkills(bundle: Bundle): { name: string; line: string }[] {
  if (bundle.manifest.product === "gemini") return [];
  return [...bundle.skills, ...bundle.commandSkills]
    .filter(({ name, folder }) => folder || !bundle.commands.some((one) => one.name === name))
    .flatMap(({ name, instructions }) => commandsIn(instructions).map((line) => ({ name, line })));
}

/** A line that fails ends the use of the skill. Each is a logged step, so none runs twice. */
export function skillFiller(setup: BundleSetup): SkillFiller {
  const { bundle, adapter, texts } = setup;
  return async ({ name, folder }, args, call) => {
    // A skill whose name is taken gets the plugin's in front.
    const skill = [...bundle.skills, ...bundle.commandSkills].find((one) =>
      [one.name, `${adapter.name}_${one.name}`].includes(name),
    );
    if (!skill || bundle.manifest.product === "gemini") return undefined;
    if (adapter.trust !== "trusted" && !(await canSandbox())) return undefined;
    const own = {
      ...(folder && { CLAUDE_SKILL_DIR: folder }),
      CLAUDE_SESSION_ID: call.rootThreadId,
    };
    let count = 0;
    const run = async (line: string, written: string): Promise<string> => {
      const { output, exitCode } = await call.step(`line.${count++}`, () =>
        runLine(line, own, setup, call),
      );
      if (exitCode === 0 || (exitCode === 1 && (await endsInSearch(line)))) return output;
      const failure = `its command ${describeExit(exitCode)}: ${written}`;
      throw new Error(`The skill ${skill.name} is not loaded, since ${failure}\n${output}`.trim());
    };
    const variables = { ...texts, ...own };
    return fillTemplate(skill.instructions, { args, names: skill.arguments, variables, run });
  };
}

async function endsInSearch(line: string): Promise<boolean> {
  // In `test -f a && cat a`, the first of the two gives the exit code.
  const commands = (await partsOf(line)).map((words) => words.join(" "));
  const deciding = line.includes("&&") ? commands : commands.slice(-1);
  return deciding.some((command) => SEARCHES.test(command));
}

export function cut(text: string): string {
  return text.length > LONGEST_INSERT
    ? `${text.slice(0, LONGEST_INSERT)}\n[The rest is cut.]`
    : text;
}
