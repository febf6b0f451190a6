import { basename } from "node:path";
import { absolutePath } from "../../policy/index.js";
import { commandsIn } from "../../policy/shell/command-line.js";
import { describeSandbox } from "../../sandbox/index.js";
import type { HookName, Hooks, PluginContext } from "../../sdk/index.js";
import { type Contributions, definePlugin, type Manifest, type Plugin } from "../../sdk/plugin.js";
import { type AdapterOptions, once } from "../adapter.js";
import { claudeHooks } from "./dialects/claude.js";
import { geminiHooks } from "./dialects/gemini.js";
import { opensageHooks } from "./dialects/opensage.js";
import { PRODUCTS } from "./events.js";
import { type HookFile, readHookFile } from "./parse.js";
import { fillText, placesOf } from "./placeholders.js";
import { isAsync, Runner } from "./run/runner.js";

export { type HookFile, parseHooks, readHookFile } from "./parse.js";

const TRANSLATORS = { claude: claudeHooks, gemini: geminiHooks, opensage: opensageHooks };

/** The events that need each hook. A hook that a file has no use for is left out: each has a cost. */
const NEEDED_BY: { [Name in HookName]?: RegExp } = {
  runStart: /^(Session|Subagent)|^(Stop|AfterAgent)$/,
  beforeInput: /^(UserPromptSubmit|BeforeAgent)$/,
  beforeModel: /^(BeforeModel|BeforeToolSelection|PostCompact|SessionStart)$/,
  afterModel: /^AfterModel$/,
  beforeTool: /^(PreToolUse|BeforeTool)$/,
  beforeApproval: /^PermissionRequest$/,
  afterTool: /^(PostToolUse|AfterTool)/,
  stepEnd: /^PostToolBatch$/,
  beforeCompact: /Compact$|^(PreCompress|SessionStart)$/,
  beforeFinish: /Stop$|^AfterAgent$/,
  runEnd: /^(Notification|StopFailure|SessionEnd)$/,
};

/** Seconds for what a hook does besides running its handlers. */
const MARGIN = 30;

const INTERPRETER = /^((ba|z|da)?sh|source|\.|node|bun|deno|tsx|python[\d.]*|uv|ruby|perl)$/;

/** Reads the file, and runs none of its commands. */
export function hookFilePlugin(path: string, adapter: AdapterOptions): Plugin {
  const file = readHookFile(path);
  const description = file.description ?? `${PRODUCTS[file.dialect]} hooks`;
  const manifest = { name: adapter.name, version: "0.0.0", description, ...hookNeeds(file) };
  return definePlugin(manifest, (ctx) => hookContributions(file, adapter, ctx));
}

/** What the manifest of a plugin with these hooks must say. */
export function hookNeeds({
  dialect,
  handlers,
}: HookFile): Required<Pick<Manifest, "permissions" | "hookTimeout">> {
  const permissions = handlers.flatMap(({ action }) => {
    if (action.type === "agent") return ["subagent", "fs:read"];
    if (action.type === "prompt") return dialect === "claude" ? ["model"] : [];
    if (action.type !== "http") return ["fs:read", "fs:write"];
    const isFixed = !action.url.includes("$") && URL.canParse(action.url);
    return isFixed && new URL(action.url).host ? [`net:${new URL(action.url).host}`] : [];
  });
  // Each handler has its own deadline, so this one need only never come first.
  const hookTimeout = handlers.reduce((sum, { seconds }) => sum + seconds, MARGIN);
  return { permissions: [...new Set(permissions)], hookTimeout };
}

/** Throws if the hooks cannot run here. */
export async function hookContributions(
  file: HookFile,
  adapter: AdapterOptions,
  ctx: PluginContext<unknown>,
): Promise<Pick<Contributions, "hooks" | "events" | "subagents" | "onDelete" | "onUnload">> {
  await assertUsable(file, adapter);
  const warnOnce = once(ctx.logger.warn);
  for (const notice of [...file.notices, ...file.faults]) warnOnce(notice);

  const { dialect, handlers } = file;
  const runner = new Runner({ file, adapter, ctx, warnOnce });
  const isNeeded = (name: HookName): boolean =>
    handlers.some(
      (handler) =>
        NEEDED_BY[name]?.test(handler.event) || (name === "beforeModel" && isAsync(handler)),
    );
  const hooks = Object.entries(TRANSLATORS[dialect](runner));
  return {
    hooks: Object.fromEntries(hooks.filter(([name]) => isNeeded(name as HookName))) as Hooks,
    events: [runner.message],
    subagents: handlers.some(({ action }) => action.type === "agent")
      ? [runner.judges.subagent]
      : [],
    onDelete: ({ threadId }) => threadId && runner.sessions.delete(threadId),
    onUnload: () => runner.close(),
  };
}

async function assertUsable(
  { dialect, handlers, faults }: HookFile,
  adapter: AdapterOptions,
): Promise<void> {
  const { guard } = adapter;
  if (guard && dialect === "opensage") {
    throw new Error(
      'It is read as an OpenSage file, whose hooks cannot block, so it guards nothing. For Claude Code or Gemini CLI, put its events under "hooks".',
    );
  }
  if (guard && faults[0]) throw new Error(faults[0]);
  if (handlers.some(({ action }) => action.type === "command")) await assertConfinable(adapter);
}

export async function assertConfinable({ name, trust }: AdapterOptions): Promise<void> {
  const problem = trust !== "trusted" && (await describeSandbox()).problem;
  if (!problem) return;
  throw new Error(
    `Its commands need an OS sandbox. ${problem} To run them with all your rights, add to the config:\n  plugins.trust.${name}: trusted`,
  );
}

/** What each handler starts or reaches, for a person to review. */
export function describeHooks({ handlers }: HookFile): string[] {
  return handlers.flatMap(({ event, action }) => {
    if (action.type === "http") return [`${event} hook: POST ${action.url}`];
    if (action.type === "mcp_tool") return [`${event} hook: the tool ${action.tool}`];
    if (action.type !== "command") return [];
    return [`${event} hook: ${[action.command, ...(action.args ?? [])].join(" ")}`];
  });
}

/** For each handler, the commands in its line, with the places filled in. */
export async function commandsOf(
  file: HookFile,
  root: string,
  workspace: string,
): Promise<string[][][]> {
  const places = placesOf(root, workspace);
  const fill = (word: string): string => fillText(word.replace(/\$(\w+)/g, "$${$1}"), places);
  const lines: string[][][] = [];
  for (const { action } of file.handlers) {
    if (action.type !== "command") continue;
    lines.push(action.args ? [[action.command, ...action.args]] : await commandsIn(action.command));
  }
  return lines.map((commands) => commands.map((words) => words.map(fill)));
}

/** The scripts that a pin covers. Were this to find more, the hashes in a lock would not fit. */
export async function scriptsOf(
  file: HookFile,
  root: string,
  workspace: string,
): Promise<string[]> {
  const commands = (await commandsOf(file, root, workspace)).flat();
  const named = commands.flatMap(([program = "", ...args]) => {
    if (!INTERPRETER.test(basename(program))) return program.includes("/") ? [program] : [];
    return args.find((word) => !word.startsWith("-") && word !== "run") ?? [];
  });
  return named.map((word) => absolutePath(workspace, word));
}
