import { readFile, stat } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { invalidArgument, messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/json.js";
import type { Args } from "../../log/event-fields.js";
import { isEvent } from "../../log/events.js";
import { OPERATOR } from "../../loop/caller.js";
import { assertWithinLimits, toInput } from "../../loop/input.js";
import type { ResumeOptions, Run, RunOptions, Runtime } from "../../runtime/runtime.js";
import type { TenonEvent } from "../../sdk/events.js";
import { type Prompt, type PromptPart, toolCallsOf } from "../../sdk/messages.js";
import { exitCodeOf, showEnding, showNextSteps } from "../display/ending.js";
import { printJson, printText } from "../display/print.js";
import { Progress } from "../display/progress.js";
import { Screen } from "../display/screen.js";
import { interruptSignal } from "../exit.js";
import type { RunFlags } from "../flags.js";
import { withRuntime } from "../with-runtime.js";

export async function run(
  flags: RunFlags &
    Pick<RunOptions, "user" | "system" | "tools"> & {
      thread?: string;
      tag?: string[];
      file?: string[];
    },
  argument?: string,
): Promise<number> {
  const files = await readFiles(flags.file ?? []);
  const words = argument ?? (process.stdin.isTTY ? "" : (await text(process.stdin)).trimEnd());
  const prompt: Prompt = files.length > 0 ? [{ type: "text", text: words }, ...files] : words;
  if (!words.trim() && files.length === 0) {
    const cure = 'Give one, as in tenon run "List the files", or pipe it in, or use tenon chat.';
    throw invalidArgument(`There is no prompt. ${cure}`);
  }
  const { thread: threadId, tag: tags, user, system, tools } = flags;
  return followRun(flags, (runtime, options) =>
    runtime.run(prompt, { ...options, threadId, tags, user, system, tools }),
  );
}

/** Nothing is read if the files are too many or too large, and no plugin starts if one is unfit. */
async function readFiles(paths: readonly string[]): Promise<PromptPart[]> {
  const orRefuse = <T>(path: string, work: Promise<T>): Promise<T> =>
    work.catch((error) => {
      throw invalidArgument(`--file ${path} cannot be read: ${messageOf(error)}`);
    });
  const sizes: number[] = [];
  for (const path of paths) {
    const found = await orRefuse(path, stat(path));
    if (!found.isFile()) throw invalidArgument(`--file ${path} is not a regular file.`);
    sizes.push(found.size);
  }
  assertWithinLimits(sizes);
  const files: PromptPart[] = [];
  for (const path of paths)
    files.push({ type: "file", filename: path, data: await orRefuse(path, readFile(path)) });
  if (files.length > 0) toInput(files);
  return files;
}

export function resume(flags: RunFlags, id: string): Promise<number> {
  return followRun(flags, (runtime, options) => runtime.resume(id, options));
}

export function approve(
  flags: RunFlags & {
    deny?: boolean;
    reason?: string;
    args?: string;
    always?: boolean;
    by?: string;
  },
  id: string,
): Promise<number> {
  const { deny, reason, always, by = OPERATOR } = flags;
  // Someone who gives a reason and forgets --deny did not mean to allow the call.
  if (reason !== undefined && !deny) {
    throw invalidArgument("--reason goes with --deny. Nothing was decided.");
  }
  const args = flags.args === undefined ? undefined : parseArgs(flags.args);
  const decision = { deny, reason, args, always, by };
  return followRun(flags, (runtime, options) => runtime.approve(id, { ...options, ...decision }));
}

function parseArgs(text: string): Args {
  try {
    const args = JSON.parse(text);
    if (isRecord(args)) return args as Args;
  } catch {
    // The example below is of more use than the parser's position.
  }
  throw invalidArgument(
    `--args takes a JSON object, as in --args '{"amount": 20}'. Nothing was decided.`,
  );
}

export function answer(flags: RunFlags, id: string, text: string): Promise<number> {
  return followRun(flags, (runtime, options) => runtime.answer(id, text, options));
}

/** Starts a run and shows it to its end. Returns the exit code. */
function followRun(
  flags: RunFlags,
  start: (runtime: Runtime, options: ResumeOptions) => Run,
): Promise<number> {
  const signal = interruptSignal();
  const screen = new Screen(process.stderr);
  const progress = new Progress(screen, flags);
  const onEvent = (event: TenonEvent): void =>
    flags.json ? printJson(event) : progress.show(event);

  return withRuntime(flags, { progress, onEvent, signal }, async (runtime) => {
    const run = start(runtime, { signal, dropGuards: flags.dropGuards, secrets: flags.secret });
    // An event of no thread has come through `onEvent` already.
    for await (const event of run) if (event.threadId) onEvent(event);
    const result = await run.result;
    progress.stop();
    // At other limits, the run's text is a remark on the way, not the start of an answer.
    const isCutOff =
      result.status === "limit" && (await endsAtOutputLimit(runtime, result.threadId));
    const answered = result.status === "done" || isCutOff;
    if (!flags.json && answered && result.text) printText(result.text);
    showEnding(screen, result);
    showNextSteps(screen, result, flags);
    return exitCodeOf(result);
  });
}

async function endsAtOutputLimit({ threads }: Runtime, threadId: string): Promise<boolean> {
  const last = (await threads.events(threadId))
    .filter((event) => isEvent(event, "tenon.model.response"))
    .findLast((event) => event.threadId === threadId && event.data.purpose === "agent");
  return last?.data.finishReason === "length" && toolCallsOf(last.data.message).length === 0;
}
