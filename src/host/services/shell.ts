import { mkdir, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { toMilliseconds } from "../../base/deadline.js";
import { invalidArgument } from "../../base/errors.js";
import { absolutePath, type Bounds, isTrusted, isWithin, realPath } from "../../policy/index.js";
import {
  argvOf,
  CODE_RANGE_MB,
  canSandbox,
  capMemory,
  capture,
  confine,
  describeSandbox,
  environmentFor,
  type Launch,
  lineOf,
  onFailure,
  startProcess,
} from "../../sandbox/index.js";
import type { Shell, SpawnOptions } from "../../sdk/services.js";
import { CommandProxy } from "../gate/proxy.js";
import type { ServiceContext } from "./context.js";
import { during } from "./current-call.js";
import { type CommandEnvironment, commandEnvironment, withAdvice } from "./withheld.js";

type Command = string | readonly string[];
type Prepared = Launch & Pick<CommandEnvironment, "advice">;
/** A trusted MCP server or Python bridge is the plugin's own code, and sees what such code sees. */
type Kind = "command" | "server";

/** With this exit code, a hook's command gives its verdict, and standard error is the reason. */
const HOOK_BLOCKS = 2;

/** Bytes that `run` keeps of each stream. */
const OUTPUT_LIMIT = 1024 * 1024;
/** `plugins.memory_mb` is for a heap alone, and a program may be a compiler or load large libraries. */
const PROGRAM_SHARE = 4;
/** It may be any Node with a loader, such as tsx, which has a thread of its own. */
const PROGRAM_THREADS = 2;

export function createShell(context: ServiceContext): Shell {
  return {
    async run(command, options = {}) {
      const { input, timeout } = options;
      if (timeout !== undefined && !(timeout > 0)) {
        throw invalidArgument("timeout must be a number of seconds above 0.");
      }
      const signal = anyOf(context.signal(), context.unloaded, options.signal);
      const { advice, failures, ...launch } = await prepare(context, command, options);
      // They go last, since the middle of long output is cut.
      let failed = "";
      onFailure(failures, (line) => {
        failed += `${line}\n`;
      });
      const started = await startProcess({ ...launch, hasNoInput: input === undefined }, signal);
      const isFine = (code: number | null): boolean =>
        code === 0 || (code === HOOK_BLOCKS && context.own !== undefined);
      const child = withAdvice(started, advice, (code) => !isFine(code));

      let timedOut = false;
      const expire = (): void => {
        timedOut = true;
        void child.kill();
      };
      const timer = timeout === undefined ? undefined : setTimeout(expire, toMilliseconds(timeout));
      child.stdin.end(input);
      const [exitCode, stdout, stderr] = await Promise.all([
        child.exited.finally(() => clearTimeout(timer)),
        capture(child.stdout, OUTPUT_LIMIT),
        capture(child.stderr, OUTPUT_LIMIT),
      ]);
      signal.throwIfAborted();
      const gap = failed && /[^\n]$/.test(stderr) ? "\n" : "";
      return {
        exitCode,
        stdout,
        stderr: stderr + gap + failed,
        timedOut: timedOut && exitCode === null,
      };
    },

    async spawn(command, options = {}) {
      // A server or a bridge works for every thread, and not for the call that happens to start it.
      const { advice, ...launch } = await (context.own
        ? during(context.holder.name, undefined, () => prepare(context, command, options, "server"))
        : prepare(context, command, options));
      const child = await startProcess(launch, anyOf(context.unloaded, options.signal));
      return withAdvice(child, advice, (code) => code !== 0 && code !== null);
    },
  };
}

async function prepare(
  context: ServiceContext,
  command: Command,
  options: SpawnOptions,
  kind: Kind = "command",
): Promise<Prepared> {
  const words = checkedCopy(command);
  if (context.own) return prepareOwn(context, context.own, words, options, kind);
  const line = lineOf(words);
  await context.require(`shell:${line}`);
  const who = context.who();
  const { env, advice } = commandEnvironment(context, [who.owner, ...who.actingFor], options.env);
  const cwd = await workingFolder(context, options.cwd ?? ".");
  const launch = { argv: argvOf(words, cwd, env.PATH), cwd, env: { ...env, PWD: cwd } };

  const bounds = await context.policy.bounds(who, line);
  // Where no sandbox works, the policy has allowed the command knowing that.
  if (!bounds.confined || !(await canSandbox())) return { ...launch, advice };
  const texts = typeof words === "string" ? ((await context.envFiles?.()) ?? []) : [];
  return { ...(await within(bounds, afterEnvFiles(launch, texts), context)), advice };
}

/** Each is read by itself, so that a fault in one costs neither the others nor the command. */
function afterEnvFiles(launch: Launch, texts: readonly string[]): Launch {
  const given = texts.map((text, index) => [`TENON_ENV_${index}`, text] as const);
  const first = given.map(([name]) => `eval "$${name}"; unset ${name}; `).join("");
  const argv = launch.argv.with(-1, first + launch.argv.at(-1));
  return { ...launch, argv, env: { ...launch.env, ...Object.fromEntries(given) } };
}

/** The plugin's trust level decides where its own programs run, as it does for any plugin's code. */
async function prepareOwn(
  context: ServiceContext,
  { read, dataDir, memoryMb, folder }: NonNullable<ServiceContext["own"]>,
  words: Command,
  options: SpawnOptions,
  kind: Kind,
): Promise<Prepared> {
  const { holder, isSecret, policy, workspace } = context;
  const anyCommand = { ...holder, permissions: [...holder.permissions, "shell"] };
  const { env, advice }: CommandEnvironment =
    kind === "server"
      ? { env: environmentFor([anyCommand], isSecret, options.env) }
      : commandEnvironment(context, [anyCommand], options.env);
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  const cwd = realPath(absolutePath(workspace, options.cwd ?? "."));
  const canCopy = !isTrusted(holder) && (await describeSandbox()).kind === "bubblewrap";
  const copied = canCopy ? folder : undefined;
  // It may be only in the copy, where the host does not look.
  const isCopied = (path: string): boolean => Boolean(copied && isWithin(copied.root, path));
  if (!isCopied(cwd)) await checkedFolder(cwd);
  const [program = "", ...args] = typeof words === "string" ? [] : words;
  const path = resolve(cwd, program);
  const isOwn = program.includes("/") && isCopied(path);
  const argv = isOwn ? [path, ...args] : argvOf(words, cwd, env.PATH);
  const launch = { argv, cwd, env: { ...env, PWD: cwd } };
  if (isTrusted(holder)) return { ...launch, advice };
  const own = { read, write: [dataDir] };
  const bounds = { ...(await policy.ownBounds(holder)), own };
  const copy = copied && { from: await copied.copy(bounds.hidden), to: copied.root };
  const confined = await within(bounds, launch, context, copy);
  return capMemory(confined, memoryMb * PROGRAM_SHARE + PROGRAM_THREADS * CODE_RANGE_MB);
}

function within(
  bounds: Bounds,
  launch: Launch,
  context: ServiceContext,
  copy?: { from: string; to: string },
): Promise<Launch> {
  const keptIn = context.keptIn?.(context.own ? [] : context.who().actingFor);
  const proxy = bounds.proxy && new CommandProxy(context, bounds.proxy);
  return confine(launch, bounds, { sees: "toolchains", proxy, keptIn, copy });
}

/** A copy, so that the words which run are the ones that the policy saw. */
function checkedCopy(command: Command): Command {
  const words: unknown[] = Array.isArray(command) ? [...command] : [command];
  const isText = (word: unknown): word is string =>
    typeof word === "string" && !word.includes("\0");
  if (words.every(isText) && words[0]?.trim()) return typeof command === "string" ? command : words;
  throw invalidArgument(
    "A command is a line of text, or a list of a program and its arguments. It cannot be empty or hold NUL.",
  );
}

async function workingFolder(context: ServiceContext, path: string): Promise<string> {
  const folder = realPath(absolutePath(context.workspace, path));
  if (!isWithin(realPath(context.workspace), folder)) await context.require(`fs:read:${folder}`);
  return checkedFolder(folder);
}

async function checkedFolder(folder: string): Promise<string> {
  const info = await stat(folder).catch(() => undefined);
  if (info?.isDirectory()) return folder;
  throw invalidArgument(`Cannot run a command in ${folder}: it is no folder.`);
}

function anyOf(...signals: (AbortSignal | undefined)[]): AbortSignal {
  return AbortSignal.any(signals.filter((signal) => signal !== undefined));
}
