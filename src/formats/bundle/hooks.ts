import { basename, resolve } from "node:path";
import { messageOf } from "../../base/errors.js";
import { parseCommandLine } from "../../policy/shell/command-line.js";
import type { Hooks } from "../../sdk/hooks.js";
import { PRODUCTS } from "../hooks/events.js";
import { type HookFile, parseHooks } from "../hooks/index.js";
import type { Handler } from "../hooks/parse.js";
import { fillText } from "../hooks/placeholders.js";
import { toolNamed } from "../tool-names.js";
import type { Folder } from "./folder.js";
import type { BundleManifest, Part } from "./manifest.js";

const WITH_COMMAND = /^(?:run_shell_command|ShellTool)\((.+)\)$/s;

/** All of a bundle's hooks as one file. One that cannot be read is a fault, which stops a guard. */
export function readHooks(
  folder: Folder,
  { hooks, product, file }: Pick<BundleManifest, "hooks" | "product" | "file">,
): HookFile {
  const all: HookFile = { dialect: product, handlers: [], env: {}, notices: [], faults: [] };
  const read = (part: Part): HookFile => {
    const { value, lineOf } =
      typeof part === "string" ? folder.json(part) : { value: part, lineOf: undefined };
    const isWrapped = value === undefined || "hooks" in Object(value);
    const one = parseHooks(isWrapped ? value : { hooks: value }, lineOf, product);
    if (all.handlers.length === 0 || one.dialect === all.dialect) return one;
    throw new Error(`its events are ${PRODUCTS[one.dialect]}'s, unlike those of the other hooks.`);
  };
  // A manifest often names the file that is read anyway.
  const parts = hooks.map((part) => (typeof part === "string" ? resolve(folder.root, part) : part));
  for (const part of new Set(parts)) {
    try {
      const { dialect, handlers, env, notices, faults } = read(part);
      Object.assign(all, { dialect, env: { ...all.env, ...env } });
      all.handlers.push(...handlers.filter((handler) => !isUnsafe(handler)));
      all.notices.push(...notices);
      all.faults.push(...faults, ...handlers.filter(isUnsafe).map(describeUnsafe));
    } catch (error) {
      const place = folder.placeOf(typeof part === "string" ? part : file, error);
      all.faults.push(`The hooks in ${place} are left out: ${messageOf(error)}`);
    }
  }
  return all;
}

/** Claude Code refuses these too, since a shell would read the setting as code. */
function isUnsafe({ action }: Handler): boolean {
  return action.type === "command" && !action.args && action.command.includes("${user_config.");
}

function describeUnsafe({ event }: Handler): string {
  return `A ${event} handler cannot run: a shell's line may not name a user_config. Give it "args".`;
}

/** `placeholders` are for text that no shell reads. `variables` go to every command. */
export function withSettings(
  file: HookFile,
  placeholders: Record<string, string>,
  variables: Record<string, string>,
): HookFile {
  const fill = (text: string): string => fillText(text, placeholders);
  const handlers = file.handlers.map((handler): Handler => {
    const { action } = handler;
    if (action.type !== "command" || !action.args) return handler;
    const filled = { command: fill(action.command), args: action.args.map(fill) };
    return { ...handler, action: { ...action, ...filled } };
  });
  return { ...file, handlers, env: { ...file.env, ...variables } };
}

/** Adds Gemini CLI's `excludeTools`: such a tool is not offered, and a call of it is denied. */
export function withExclusions(hooks: Hooks, entries: readonly string[]): Hooks {
  if (entries.length === 0) return hooks;
  const tools = entries.map((entry) => toolNamed("gemini", entry));
  const commands = entries.flatMap((entry) => WITH_COMMAND.exec(entry)?.[1]?.trim() ?? []);
  const objection = async (tool: string, line: unknown): Promise<string | undefined> => {
    if (tools.includes(tool)) return `It excludes the tool ${tool}.`;
    const command = tool === "run_command" && (await firstRun(commands, String(line)));
    return command ? `It excludes the command "${command}".` : undefined;
  };
  return {
    ...hooks,
    async beforeModel(given, call) {
      const change = (await hooks.beforeModel?.(given, call)) ?? undefined;
      const offered = change?.tools ?? given.tools;
      const kept = offered.filter(({ name }) => !tools.includes(name));
      return kept.length < offered.length ? { ...change, tools: kept } : change;
    },
    async beforeTool(given, call) {
      const deny = await objection(given.tool, given.args.command);
      return deny ? { deny } : hooks.beforeTool?.(given, call);
    },
  };
}

/** The first of `commands` that some part of the line starts with. */
async function firstRun(commands: readonly string[], line: string): Promise<string | undefined> {
  if (commands.length === 0) return undefined;
  const parts = (await parseCommandLine(line)).commands.map((words) =>
    words.map(({ text }, index) => (index === 0 ? basename(text) : text)).join(" "),
  );
  const starts = (command: string, part: string): boolean => `${part} `.startsWith(`${command} `);
  return commands.find((command) => [line, ...parts].some((part) => starts(command, part)));
}
