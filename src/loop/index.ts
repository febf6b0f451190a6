import { isDeepStrictEqual } from "node:util";
import { ConfigurationError, invalidArgument, TenonError } from "../base/errors.js";
import { jsonSchemaOf, type Schema } from "../base/schema.js";
import { outputInstruction, parseOutput } from "../base/typed-output.js";
import { type Entry, type EventPair, entry, type StoredEntry } from "../log/events.js";
import type { LoggedOptions } from "../log/run-options.js";
import type { Tree } from "../log/tree.js";
import type { Json, Outcome, TenonEvent, Usage } from "../sdk/index.js";
import { instructionTexts } from "./budget/offer.js";
import { abandon, closeLooseEnds, WHY } from "./calls/close.js";
import { type Decision, draftDecision, findPending, isRepeated } from "./calls/decisions.js";
import { invoke } from "./calls/invoke.js";
import { type Direct, planDirect, planSchedule, type ScheduleRun } from "./direct.js";
import type { History } from "./history.js";
import { EventHooks, hookEvent } from "./hooks/event-hooks.js";
import type { Input } from "./input.js";
import { Journal, type Log } from "./journal.js";
import { agentLoop } from "./loop.js";
import {
  assertNoSecretIn,
  hideAllSecrets,
  missingSecrets,
  type RunSecrets,
  secretNames,
  secretsOfRun,
  waitForSecrets,
  withSecrets,
} from "./run-secrets.js";
import { failed, type Plan, runThread } from "./run-thread.js";
import { type InboxItem, type LoopContext, narrowed, type RunInbox, type Scope } from "./scope.js";
import { screenSteering, takeSteering } from "./steering.js";
import { startTracing } from "./trace.js";

export type { LoopContext } from "./scope.js";
export { flushSpans } from "./trace.js";

interface MessageAction extends Input {
  kind: "message";
  user?: string;
  metadata?: Record<string, Json>;
  options?: LoggedOptions;
  history?: History;
}

/** `messageId` is a chat client's id for the message or the answer that it sent. */
export type Action = { messageId?: string } & (
  | MessageAction
  | Direct
  | ScheduleRun
  | { kind: "resume" }
  /** Resumes a run that was cut off, and no other. */
  | { kind: "recover" }
  | { kind: "cancel" }
  | Decision
);

export interface Drive {
  log: Log;
  action: Action;
  /** Cancels the run. */
  signal: AbortSignal;
  /** Aborts when the log is no longer this process's to write. */
  lost: AbortSignal;
  output?: Schema;
  dropGuards?: boolean;
  secrets?: RunSecrets;
  inbox?: RunInbox;
  /** Marks the run as the one that claimed an idempotency key. */
  inputHash?: string;
  /** Runs once the action is known to be valid, before anything is written. */
  onStart(needsModel: boolean): Promise<void>;
  onEvent(event: EventPair): void;
}

const NEVER_BEGAN: Outcome = {
  status: "cancelled",
  text: "",
  reason: "It was cut off before its message was stored.",
  pending: [],
};

/** Carries out one action on a root thread, and runs the thread as far as it can go. */
export async function drive(
  context: LoopContext,
  job: Drive,
): Promise<Outcome & { output?: unknown; usage: Usage }> {
  const ofRun = secretsOfRun(context.secrets, job.secrets);
  const { secrets } = ofRun;
  const journal = new Journal(job.log, secrets);
  const stop = new AbortController();
  const cancel = (): void => stop.abort(new TenonError("cancelled", "The run was cancelled."));
  journal.broken.addEventListener("abort", () => stop.abort(journal.broken.reason));
  job.lost.addEventListener("abort", () => journal.break(job.lost.reason));
  job.lost.throwIfAborted();
  job.signal.addEventListener("abort", cancel);
  if (job.signal.aborted) cancel();

  const tracing = context.recordedModel ? undefined : await startTracing();
  const scope = {
    ...rootScope(context, journal, stop.signal),
    ...ofRun,
    tracing,
    inbox: job.inbox,
  };
  const events = new EventHooks(scope, job.onEvent);
  journal.publish = (event) => events.publish(event);
  try {
    let outcome = await withSecrets(scope, async () => {
      const acted = await act(scope, job);
      await events.drain();
      return acted;
    });
    // The last events are shown after the run's end is stored, and a guard can still fail on those.
    if (events.guardFailure && outcome.status === "done") {
      outcome = {
        ...failed("guard_failed", secrets.mask(events.guardFailure)),
        text: "",
        pending: [],
      };
    }
    const schema = job.output ?? journal.tree.output;
    const parsed =
      schema && outcome.status === "done" ? await parseOutput(outcome.text, schema) : undefined;
    const output = parsed && "value" in parsed ? { output: parsed.value } : {};
    return { ...outcome, ...output, usage: { ...journal.tree.runUsage } };
  } finally {
    journal.closed = true;
    job.signal.removeEventListener("abort", cancel);
  }
}

/**
 * A stored event as the `onEvent` hooks want it shown, or nothing if a guard fails on it. They see
 * `tree` as the thread, and nothing that they do is stored.
 */
export async function showAgain(
  context: LoopContext,
  tree: Tree,
  event: TenonEvent,
): Promise<TenonEvent | undefined> {
  const journal = new Journal({ tree, append: async () => {} }, context.secrets);
  journal.closed = true;
  const root = rootScope(context, journal, journal.broken);
  const { input, guardFailure } = await hookEvent(root, { event, repeat: true }, []);
  return guardFailure ? undefined : input.event;
}

/**
 * Runs the hooks on a steered message, beside the thread's run. All that they do is returned and not
 * stored, so `tree` must be a copy that the run does not use.
 */
export async function prepareSteering(
  context: LoopContext,
  { tree, files }: Pick<Log, "tree" | "files">,
  given: { id: string; text: string; secrets: RunSecrets },
): Promise<Pick<InboxItem, "entries"> & { refusal?: TenonError }> {
  const ofRun = secretsOfRun(context.secrets, given.secrets);
  const rows: StoredEntry[] = [];
  const append: Log["append"] = async (added) => void rows.push(...added);
  const journal = new Journal({ tree, files, append }, ofRun.secrets);
  const scope = { ...rootScope(context, journal, journal.broken), ...ofRun };
  assertGuards(scope);
  const missing = missingSecrets(scope).join(", ");
  if (missing) {
    throw invalidArgument(
      `The run has the secrets ${missing}, and this process has not been given them. ` +
        'Give them as "secrets", so that they can be masked in the message.',
    );
  }
  try {
    const { draft, refusal } = await withSecrets(scope, () =>
      screenSteering(scope, given.id, given.text),
    );
    await journal.commit();
    for (const drafted of draft) rows.push(journal.toRow(drafted, 0)[0]);
    const entries = rows.map(({ threadId, type, summary, data }) => {
      return { threadId, type, summary, data: JSON.parse(data) };
    });
    return { entries, refusal };
  } finally {
    journal.closed = true;
  }
}

async function act(scope: Scope, job: Drive): Promise<Outcome> {
  const { thread, journal } = scope;
  const { tree } = journal;
  const { action } = job;
  const unfinished = tree.unfinished.has(thread);
  if (action.kind === "cancel" && unfinished) await endUnfinished(scope, WHY.cancelled, "cancel");
  if (action.kind === "recover" && (thread.outcome || !unfinished))
    return thread.outcome ?? NEVER_BEGAN;
  const goesOn = action.kind === "resume" || action.kind === "recover";
  if (action.kind === "cancel" || (goesOn && thread.idle)) return lastOutcome(scope);

  if (!job.dropGuards) assertGuards(scope);
  if (action.kind === "message") assertNoSecretIn(scope, action.metadata);
  if (action.kind === "schedule") {
    await job.onStart(false);
    return runThread(scope, planSchedule(action, setupOf(scope)));
  }
  if (action.kind === "call" || action.kind === "expand") {
    await job.onStart(false);
    return runThread(scope, planDirect(action, setupOf(scope)));
  }
  const isReply = action.kind === "approve" || action.kind === "answer";
  const decision = isReply && !isRepeated(tree, action) ? action : undefined;
  const decided = decision && (await draftDecision(scope, findPending(tree, decision), decision));
  const output = job.output && jsonSchemaOf(job.output);
  await job.onStart(action.kind === "message" || !thread.step?.direct);

  const message = action.kind === "message" ? action : undefined;
  if (!message && missingSecrets(scope).length > 0)
    return waitForSecrets(scope, { ...setupOf(scope), inputHash: job.inputHash }, decided);
  if (message && unfinished) await endUnfinished(scope, WHY.newMessage, "message");
  const told = !message && JSON.stringify(output) === JSON.stringify(tree.output);
  return runThread(scope, {
    instruction: output && !told ? outputInstruction(output) : undefined,
    text: message && hideAllSecrets(scope, message.text),
    files: message?.files?.map((file) => ({ ...file, part: hideAllSecrets(scope, file.part) })),
    started: {
      ...setupOf(scope),
      user: message?.user,
      metadata: message?.metadata,
      output,
      messageId: action.messageId,
      inputHash: job.inputHash,
    },
    history: message?.history,
    entries: message?.options ? [configured(scope, message.options)] : decided,
    work: (within) => agentLoop(within, job.output ?? tree.output),
  });
}

function configured(scope: Scope, options: LoggedOptions): Entry {
  const system = options.system && hideAllSecrets(scope, options.system);
  return entry(scope.thread, "tenon.run.configured", { ...options, system });
}

/** Ends a run that waits or was cut off. What has steered it stays in the thread. */
async function endUnfinished(scope: Scope, why: string, by: "cancel" | "message"): Promise<void> {
  closeLooseEnds(scope, why);
  await takeSteering(scope, "end");
  abandon(scope, why, by);
}

function setupOf(scope: Scope): NonNullable<Plan["started"]> {
  const { extensions, settings, journal } = scope;
  const order = extensions.hookOrder();
  const hookOrder = isDeepStrictEqual(order, journal.tree.hookOrder) ? undefined : order;
  const secrets = secretNames(scope);
  const budgeted = settings.maxOffered !== undefined || undefined;
  return { guards: extensions.guards, workspace: settings.workspace, hookOrder, secrets, budgeted };
}

function lastOutcome(scope: Scope): Outcome {
  const { thread, journal } = scope;
  if (journal.tree.unfinished.has(thread))
    abandon(scope, "it was cut off before its message was stored");
  if (thread.outcome) return thread.outcome;
  throw invalidArgument(`Thread ${thread.id} has no message yet. Send it one.`);
}

function assertGuards({ journal: { tree }, extensions }: Scope): void {
  const missing = tree.guards.filter((guard) => !extensions.guards.includes(guard));
  if (missing.length === 0) return;
  throw new ConfigurationError(
    `Thread ${tree.root.id} has run under the guard ${missing.join(", ")}, which is not in ` +
      "plugins.guards now. Put it back, or go on without it: --drop-guards (dropGuards in code).",
  );
}

/** Where all work on a root thread begins. */
function rootScope(context: LoopContext, journal: Journal, signal: AbortSignal): Scope {
  const { settings, extensions } = context;
  const agent = {
    name: settings.name,
    role: "default",
    system: () =>
      [
        settings.systemPrompt,
        ...instructionTexts({ ...context, journal }),
        journal.tree.options.system,
      ]
        .filter(Boolean)
        .join("\n\n"),
    tools: () => narrowed(journal, extensions.tools()),
  };
  return {
    ...context,
    journal,
    ...secretsOfRun(context.secrets),
    invoke,
    underWay: { modelCalls: 0 },
    thread: journal.tree.root,
    agent,
    signal,
    actingFor: [],
    inside: [],
    mayWait: true,
    depth: 0,
    nesting: 0,
  };
}
