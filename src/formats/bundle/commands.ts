import { isUtf8 } from "node:buffer";
import { join } from "node:path";
import { messageOf } from "../../base/errors.js";
import type { Command, Services } from "../../sdk/index.js";
import { fillTemplate } from "../markdown/template.js";
import { type CommandFile, mentionsIn } from "./command-files.js";
import { fillPrompt } from "./gemini-template.js";
import type { BundleSetup } from "./setup.js";
import { cut, describeExit, LONGEST_INSERT, runLine } from "./shell-lines.js";

const NOT_INSERTED = ["**/.*/**", "**/node_modules/**"];

export function commandOf(file: CommandFile, setup: BundleSetup): Command {
  const { name, description, body } = file;
  return {
    name,
    description,
    async run(args, call) {
      const { texts } = setup;
      const run = async (line: string, env = {}): Promise<string> => {
        const { output, exitCode } = await runLine(line, env, setup, call);
        return exitCode === 0 ? output : `${output}\n[The command ${describeExit(exitCode)}.]`;
      };
      if (setup.bundle.manifest.product === "gemini") {
        const read = (path: string): Promise<string> => contentOf(path, setup);
        return { prompt: await fillPrompt(body, { name, args, variables: texts, run, read }) };
      }
      const variables = { ...texts, CLAUDE_SESSION_ID: call.rootThreadId };
      const values = { args, names: file.arguments, variables };
      const prompt = await fillTemplate(body, { ...values, run: (line) => run(line) });
      if (mentionsIn(body).length === 0) return { prompt };
      // What a command prints names no file.
      const written = await fillTemplate(body, { ...values, run: async () => "" });
      return { prompt: prompt + (await filesNamed(mentionsIn(written), setup)) };
    },
  };
}

/** A file, or the files in a folder. The policy decides, so a secret file is never among them. */
async function contentOf(path: string, { ctx }: BundleSetup): Promise<string> {
  const { fs } = ctx.services;
  try {
    if ((await fs.stat(path))?.type !== "directory") return cut(await textOf(path, fs));
    let all = "";
    for (const name of await fs.glob("**", { cwd: path, ignore: NOT_INSERTED })) {
      if (all.length > LONGEST_INSERT) break;
      all += `--- ${join(path, name)} ---\n${await textOf(join(path, name), fs)}\n`;
    }
    return cut(all);
  } catch (error) {
    ctx.logger.warn(`@{${path}} is not filled in: ${messageOf(error)}`);
    return `@{${path}}`;
  }
}

/** The files among these paths, to follow a prompt. A word that names none is only a word. */
async function filesNamed(paths: readonly string[], { ctx }: BundleSetup): Promise<string> {
  const { fs } = ctx.services;
  let all = "";
  for (const path of paths) {
    if (all.length > LONGEST_INSERT) break;
    try {
      if ((await fs.stat(path))?.type === "file")
        all += `\n\n--- ${path} ---\n${await textOf(path, fs)}`;
    } catch (error) {
      ctx.logger.warn(`@${path} is not filled in: ${messageOf(error)}`);
    }
  }
  return cut(all);
}

async function textOf(path: string, fs: Services["fs"]): Promise<string> {
  const bytes = await fs.readBytes(path);
  const isText = isUtf8(bytes) && !bytes.includes(0);
  return isText ? new TextDecoder().decode(bytes) : `[${path} is not text.]`;
}
