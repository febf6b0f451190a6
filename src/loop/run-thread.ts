import { type Deadline, withDeadline } from "../base/deadline.js";
import { codeOf, type ErrorCode, messageOf, TenonError } from "../base/errors.js";
import { findNamed } from "../base/names.js";
import { type Draft, type EventData, entry } from "../log/events.js";
import { userMessage } from "../log/messages.js";
import type { HookInputs, Outcome } from "../sdk/index.js";
import { closeLooseEnds, WHY } from "./calls/close.js";
import { markJobs, markPlugin } from "./calls/flow.js";
import type { History } from "./history.js";
import { firstTo, runHooks } from "./hooks/run-hooks.js";
import { importHistory, keepHistory } from "./import-history.js";
import { type Input, messageOfInput } from "./input.js";
import { type Scope, Suspension, stopOf } from "./scope.js";
import { runSpan } from "./spans.js";
import { takeSteering } from "./steering.js";
import { traced } from "./trace.js";

export type Ending = Pick<Outcome, "status" | "reason" | "error"> & { text?: string };

export interface Plan {
  /** The user's message. Without one, the thread goes on from where it stands. */
  text?: string;
  files?: Input["files"];
  /** Stored before the message, and only with it. */
  history?: History;
  /** Told to the model after the message. */
  instruction?: string;
  /** What the first entry records besides. */
  started?: Partial<EventData["tenon.run.started"]>;
  /** Stored with that first entry. */
  entries?: Draft;
  deadline?: Deadline;
  work(scope: Scope): Promise<Ending>;
}

export function failed(code: ErrorCode, message: string): Ending {
  return { status: "failed", reason: message, error: { code, message } };
}

/** One run of one thread, root or child, from its first entry to its last. */
export function runThread(scope: Scope, plan: Plan): Promise<Outcome> {
  return traced(scope, runSpan(scope), (within) => run(within, plan));
}

async function run(scope: Scope, plan: Plan): Promise<Outcome> {
  const { thread, journal } = scope;
  const { text, deadline } = plan;
  const source =
    plan.started?.source ??
    (text === undefined ? "resume" : thread.messages.length ? "continue" : "new");
  journal.add(
    entry(thread, "tenon.run.started", { source, agent: scope.agent.name, ...plan.started }),
    ...(plan.entries ?? []),
  );
  for (const plugin of scope.flow.inPrompt()) markPlugin(scope, plugin);

  let running: Promise<Ending> | undefined;
  const work = (signal: AbortSignal): Promise<Ending> => {
    const within = { ...scope, signal };
    running = takeInput(within, source, plan).then((ending) => ending ?? plan.work(within));
    return running;
  };
  let ending: Ending;
  try {
    ending = await (deadline
      ? withDeadline({ ...deadline, signal: scope.signal }, work)
      : work(scope.signal));
  } catch (error) {
    // Work that was given up on unwinds at once, and must do so before the log is closed.
    await running?.catch(() => {});
    journal.broken.throwIfAborted();
    ending = endingFor(scope, error);
  }
  return end({ ...scope, signal: journal.broken }, ending);
}

function endingFor(scope: Scope, error: unknown): Ending {
  if (scope.signal.aborted) return { status: "cancelled", reason: "The run was cancelled." };
  const stopped = stopEnding(scope);
  if (stopped) return stopped;
  if (error instanceof Suspension) return { status: "waiting" };
  if (error instanceof TenonError && error.code === "limit_reached") {
    return { status: "limit", reason: error.message };
  }
  return failed(codeOf(error), messageOf(error));
}

function stopEnding(scope: Scope): Ending | undefined {
  const stop = stopOf(scope);
  if (!stop) return undefined;
  const { status, reason, code = "stopped" } = stop;
  return status === "failed" ? failed(code, reason) : { status, reason };
}

async function end(scope: Scope, ending: Ending): Promise<Outcome> {
  const { thread, journal } = scope;
  const close = (how: Ending): Outcome => {
    const waiting = how.status === "waiting";
    if (!waiting)
      closeLooseEnds(scope, how.status === "cancelled" ? WHY.cancelled : "the run ended");
    const within = (id: string): boolean => `${id}/`.startsWith(`${thread.id}/`);
    const pending = waiting
      ? journal.tree.pending().filter(({ threadId }) => within(threadId))
      : [];
    return scope.secrets.maskJson({ ...how, text: how.text ?? thread.lastWords, pending });
  };

  let outcome = close(ending);
  if (ending.status !== "waiting") await takeSteering(scope, "end");
  const draft: Draft = [];
  const chain = await runHooks(scope, "runEnd", { outcome }, { key: `${thread.starts}`, draft });
  if (chain.guardFailure) outcome = close(failed("guard_failed", chain.guardFailure));
  const isRoot = thread === journal.tree.root;
  if (isRoot) markJobs(scope);
  const usage = isRoot ? journal.tree.runUsage : undefined;
  await journal.commit(...draft, entry(thread, "tenon.run.ended", { ...outcome, usage }));
  return outcome;
}

/** Opens a run: its hooks, and the user's message if it has one. Returns an ending if that is all. */
async function takeInput(
  scope: Scope,
  source: HookInputs["runStart"]["source"],
  { text: given, files, history, instruction }: Plan,
): Promise<Ending | undefined> {
  const { thread, journal } = scope;
  const draft: Draft = [];
  const site = { key: `${thread.starts}`, draft };
  const refuse = (ending: Ending): Ending => {
    // Context comes with a message, and there is to be none.
    journal.add(...draft.filter(({ type }) => type !== "tenon.message.context"));
    return { text: "", ...ending };
  };

  const told = instruction
    ? [entry(thread, "tenon.message.context", { message: userMessage(instruction) })]
    : [];

  const start = await runHooks(scope, "runStart", { source }, site);
  if (start.guardFailure) return refuse(failed("guard_failed", start.guardFailure));
  if (given === undefined) {
    await journal.commit(...draft, ...told);
    return undefined;
  }

  const expanded = scope.depth === 0 ? await expandCommand(scope, given, draft) : given;
  if (typeof expanded !== "string") return refuse(expanded);
  const imported = history ? await importHistory(scope, history, draft) : [];
  if (imported instanceof TenonError) return refuse(failed(imported.code, imported.message));
  const attached = files && { files: files.map(({ part }) => part) };
  const input = await journal.files.offer(files, () =>
    runHooks(scope, "beforeInput", { text: expanded, ...attached }, site),
  );
  if (input.guardFailure) return refuse(failed("guard_failed", input.guardFailure));
  const deny = firstTo(input, "deny");
  if (deny) return refuse(failed("input_denied", `Denied by ${deny.plugin}: ${deny.value}`));

  if (files) await journal.files.save(files);
  if (history) await keepHistory(scope, history, imported);
  const message = messageOfInput({ text: given, files }, input.input.text);
  await journal.commit(entry(thread, "tenon.message.user", { message }), ...draft, ...told);
  return undefined;
}

/** Text that names no command is an ordinary message: a path may start with a slash too. */
async function expandCommand(scope: Scope, text: string, draft: Draft): Promise<string | Ending> {
  const name = /^\/(\S+)/.exec(text)?.[1] ?? "";
  const command = findNamed(scope.extensions.commands(), name);
  if (!command) return text;
  const { plugin, timeout } = command;
  const args = text.slice(name.length + 1).trim();
  markPlugin(scope, plugin);
  const code = {
    plugin,
    key: `command.${scope.thread.starts}`,
    draft,
    timeout,
    overrun: `It took more than ${timeout} s.`,
  };
  try {
    const result = await command.hold(() =>
      scope.invoke({ ...scope, mayWait: false }, code, (invocation) =>
        command.run(args, invocation),
      ),
    );
    return "prompt" in result ? result.prompt : { status: "done", text: result.reply };
  } catch (error) {
    scope.signal.throwIfAborted();
    return failed("plugin_failed", `/${name} (plugin ${plugin}) failed: ${messageOf(error)}`);
  }
}
