import { basename } from "node:path";
import { parse as parseToml, TomlError } from "smol-toml";
import { SyntaxFault } from "../../base/syntax/parsed.js";
import type { Skill } from "../../sdk/services.js";
import {
  flagField,
  hooksNotice,
  listField,
  splitLeniently,
  textField,
} from "../markdown/front-matter.js";
import { commandsIn } from "../markdown/template.js";
import { firstLineOf } from "../markdown/text.js";
import type { Folder } from "./folder.js";
import { piecesOf } from "./gemini-template.js";
import type { BundleManifest } from "./manifest.js";

export interface CommandFile {
  name: string;
  description: string;
  body: string;
  /** Names for its arguments, in order. */
  arguments?: string[] | undefined;
  /** The shell commands in its body, as they are written. */
  lines: string[];
  /** Its whole description, if the model may invoke it. */
  forModel?: string | undefined;
  /** False leaves it without a slash command. */
  userInvocable?: boolean;
  isMended?: boolean | undefined;
  /** It is made from an output style, or was renamed because a skill has its name. */
  origin?: "style" | "renamed";
}

type Content = Omit<CommandFile, "name"> & { notice?: string | undefined };

const LONGEST_DESCRIPTION = 100;

/** The words of a Markdown command that start with `@`, and so may name a file. */
export function mentionsIn(text: string): string[] {
  return [...new Set(text.match(/(?<=(?:^|\s)@)[^\s`]*[^\s`.,;:!?)]/g))];
}

/** `a/b.md` and `a/b.toml` are both the command `a:b`. */
export function readCommands(folder: Folder, { commands, product }: BundleManifest): CommandFile[] {
  const [ending, parse] = product === "claude" ? [".md", fromMarkdown] : [".toml", fromToml];
  return folder.filesIn(commands, ending).flatMap(({ path, parts }) => {
    const [read] = folder.attempt(path, () => parse(folder.text(path)));
    if (!read) return [];
    const { notice, ...content } = read;
    if (notice) folder.warn(`${path}: ${notice}`);
    const words = (parts.length > 0 ? parts.join(":") : basename(path)).slice(0, -ending.length);
    const description = summaryOf(content.description, content.body);
    return [{ ...content, name: commandName(words), description }];
  });
}

export function commandName(words: string): string {
  return words.replace(/^\W|[^\w:-]/g, "_") || "_";
}

export function summaryOf(description: string, body: string): string {
  return (description || firstLineOf(body))
    .replace(/^#+ |\s+/g, " ")
    .trim()
    .slice(0, LONGEST_DESCRIPTION);
}

/** As in Claude Code, where a command is a skill too. Its slash command stays the bundle's own. */
export function skillOf({ name, forModel, body, arguments: names }: CommandFile): Skill[] {
  if (!forModel) return [];
  return [
    { name, description: forModel, instructions: body, arguments: names, userInvocable: false },
  ];
}

function fromMarkdown(text: string): Content {
  const { fields = {}, body, isMended } = splitLeniently(text);
  if (!body) throw new Error("it has no prompt.");
  const description = textField(fields, "description");
  const isForModel = flagField(fields, "disable-model-invocation") !== true;
  return {
    description,
    forModel: isForModel ? description || firstLineOf(body) : undefined,
    userInvocable: flagField(fields, "user-invocable") !== false,
    isMended,
    body,
    arguments: listField(fields, "arguments"),
    lines: commandsIn(body),
    notice: hooksNotice(fields),
  };
}

function fromToml(text: string): Content {
  const { prompt, description } = tableOf(text);
  if (typeof prompt !== "string" || !prompt.trim()) throw new Error('it has no "prompt".');
  const lines = piecesOf(prompt).flatMap(({ kind, text }) => (kind === "command" ? [text] : []));
  return { description: typeof description === "string" ? description : "", body: prompt, lines };
}

function tableOf(text: string): Record<string, unknown> {
  try {
    return parseToml(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new SyntaxFault(`${error.message.split("\n")[0]}.`, error.line);
  }
}
