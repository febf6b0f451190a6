// What `runtime.run` does with an idempotency key: it starts the run, or follows the one that has it.
import { setTimeout as sleep } from "node:timers/promises";
import { untilAborted } from "../base/deadline.js";
import { codeOf } from "../base/errors.js";
import { jsonSchemaOf } from "../base/schema.js";
import { parseOutput } from "../base/typed-output.js";
import { type EventData, type EventPair, isQuiet } from "../log/events.js";
import { noUsage } from "../log/usage.js";
import type { Action } from "../loop/index.js";
import { failed } from "../loop/run-thread.js";
import type { Store } from "../store/store.js";
import type { KeyedRun } from "../store/thread-data.js";
import { type Keyed, POLL_MILLISECONDS, startOnce, withInput } from "./idempotency.js";
import { senderOf } from "./run-options.js";
import type { Emit, Runs, StartOptions } from "./runs.js";
import type { RunResult } from "./runtime.js";

type Message = Extract<Action, { kind: "message" }>;
type Result = RunResult<unknown>;

/** One request, and all in this process who wait for it. */
interface Shared {
  threadId: string;
  events: EventPair[];
  listeners: Set<Emit>;
  /** Resolves at the first event, when `threadId` is certain, or at the end. */
  begun: Promise<unknown>;
  result: Promise<Result>;
}

export class KeyedRuns {
  /** By the hash of the input, which differs from key to key. */
  private readonly shared = new Map<string, Shared>();

  constructor(
    private readonly runs: Runs,
    private readonly store: Store,
  ) {}

  /** `signal` ends this caller's wait alone. Another may be waiting, or about to ask again. */
  async start(
    threadId: string,
    action: Message,
    { signal = new AbortController().signal, ...given }: StartOptions,
    emit: Emit,
  ): Promise<Result> {
    this.runs.assertOpen();
    if (signal.aborted) return givenUp(threadId, "The signal was aborted, so nothing was started.");
    const options = { ...given, keyed: this.keyedOf(action, given) };
    const run = this.shared.get(options.keyed.inputHash) ?? this.share(threadId, action, options);
    for (const event of run.events) emit(event);
    run.listeners.add(emit);
    try {
      return { ...(await untilAborted(run.result, signal)) };
    } catch (error) {
      if (!signal.aborted) throw error;
      run.listeners.delete(emit);
      await run.begun;
      return givenUp(
        run.threadId,
        "The wait was aborted. The run goes on, and its key leads to it.",
      );
    }
  }

  has(threadId: string): boolean {
    return [...this.shared.values()].some((run) => run.threadId === threadId);
  }

  /** A run with a key takes a moment longer to begin than one without. */
  async begun(threadId: string): Promise<void> {
    for (const run of [...this.shared.values()]) if (run.threadId === threadId) await run.begun;
  }

  /** All counts as input that says what to do, and not how to get on with it. */
  private keyedOf(action: Message, given: StartOptions): Keyed {
    const { idempotencyKey: key = "", secrets, dropGuards: _, output, ...rest } = given;
    const { context } = this.runs;
    const { text, metadata, options } = action;
    const history = action.history?.messages.map(({ role, content }) => ({ role, content }));
    const files = action.files?.map(({ part }) => part);
    const asked = { text, files, metadata, options, history };
    const input = { ...rest, ...asked, output: output && jsonSchemaOf(output) };
    const user = senderOf(action);
    return withInput({ agent: context.settings.name, user, key }, input, context.secrets, secrets);
  }

  private share(
    threadId: string,
    action: Message,
    options: StartOptions & { keyed: Keyed },
  ): Shared {
    const { runs, store } = this;
    const { keyed, ...others } = options;
    let onBegun: (value: unknown) => void = () => {};
    const begun = new Promise((resolve) => {
      onBegun = resolve;
    });
    const emit: Emit = (event) => {
      run.events.push(event);
      for (const listener of run.listeners) listener(event);
      if (event.logged.threadId !== "") onBegun(undefined);
    };
    const start = (leftThreadId?: string): Promise<Result> => {
      run.threadId = leftThreadId ?? threadId;
      return runs.start(run.threadId, action, options, emit);
    };
    const result = startOnce(store, keyed, start)
      .then((found) => {
        if ("started" in found) return found.started;
        run.threadId = found.earlier.threadId;
        return this.follow(found.earlier, others, emit);
      })
      .finally(() => this.shared.delete(keyed.inputHash));
    result.then(onBegun, onBegun);
    const run: Shared = { threadId, events: [], listeners: new Set(), begun, result };
    this.shared.set(keyed.inputHash, run);
    return run;
  }

  /** Reads a run from the log until it is over or waits. If it was cut off, goes on with it. */
  private async follow(
    { threadId, after }: KeyedRun,
    { output, secrets, dropGuards }: StartOptions,
    emit: Emit,
  ): Promise<Result> {
    const { runs, store } = this;
    const reader = runs.reader(threadId);
    let [read, emitted] = [after, after];
    let hasStarted = false;
    let isWithheld = false;
    let ended: EventData["tenon.run.ended"] | undefined;
    let usage = noUsage();

    const catchUp = async (): Promise<void> => {
      for (const row of await store.read(threadId, read)) {
        read = row.seq;
        const isRoot = row.threadId === threadId;
        // Before its start comes the end of the run that it replaced.
        hasStarted ||= isRoot && row.type === "tenon.run.started";
        if (isQuiet(row.type)) continue;
        if (row.seq > emitted) {
          const event = await reader.show(row);
          isWithheld ||= !event.shown;
          emit(event);
        }
        if (!hasStarted || !isRoot || !row.type.startsWith("tenon.run.")) continue;
        ended = row.type === "tenon.run.ended" ? JSON.parse(row.data) : undefined;
        usage = ended?.usage ?? usage;
        if (ended && ended.status !== "waiting") return;
      }
    };
    const recover = (): Promise<unknown> => {
      // If another process has written since, the log is read again instead.
      let isNext: boolean | undefined;
      return runs.start(threadId, { kind: "recover" }, { output, secrets, dropGuards }, (event) => {
        isNext ??= event.logged.seq === read + 1;
        if (!isNext) return;
        emitted = Math.max(emitted, event.logged.seq);
        emit(event);
      });
    };

    try {
      for (await catchUp(); !ended; await catchUp()) {
        const isHeld = (await store.threads.get(threadId))?.lastRun === "running";
        if (!isHeld) await recover().catch(unlessBusy);
        if (isHeld || emitted <= read) await sleep(POLL_MILLISECONDS);
        runs.assertOpen();
      }
    } finally {
      reader.close();
    }

    const { endedBy: _, ...outcome } = ended as EventData["tenon.run.ended"];
    const result = { ...outcome, usage, threadId };
    if (outcome.status !== "done") return result;
    if (isWithheld)
      return { ...result, ...failed("guard_failed", "A guard failed on an event."), text: "" };
    const parsed = output && (await parseOutput(outcome.text, output));
    return parsed && "value" in parsed ? { ...result, output: parsed.value } : result;
  }
}

function unlessBusy(error: unknown): void {
  if (codeOf(error) !== "thread_busy") throw error;
}

function givenUp(threadId: string, reason: string): Result {
  return { threadId, status: "cancelled", text: "", reason, pending: [], usage: noUsage() };
}
