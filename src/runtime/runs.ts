import { untilAborted } from "../base/deadline.js";
import { invalidArgument, TenonError } from "../base/errors.js";
import { type EventPair, isQuiet, type StoredEntry, toEvent, unchanged } from "../log/events.js";
import { type Tree, titleOf } from "../log/tree.js";
import { type Action, drive, type LoopContext, showAgain } from "../loop/index.js";
import { NO_SECRETS, type RunSecrets } from "../loop/run-secrets.js";
import type { Schema, TenonEvent } from "../sdk/index.js";
import type { Store, ThreadChange, ThreadInfo } from "../store/store.js";
import { filesOfThread, type KeyedRun } from "../store/thread-data.js";
import { HeldSecrets } from "./held-secrets.js";
import { claimKey, type Keyed } from "./idempotency.js";
import { assertMessage, senderOf } from "./run-options.js";
import type { RunOptions, RunResult } from "./runtime.js";
import { inboxOfRun } from "./steering.js";
import { isServerTag, notFound } from "./threads.js";
import { TreeCache } from "./tree-cache.js";

export type StartOptions = RunOptions<Schema | undefined> &
  Pick<ThreadChange, "title" | "isIdChosen"> & { keyed?: Keyed };
type DriveOptions = StartOptions & { signal: AbortSignal; cutOff: AbortController };

/** The kinds of action that need a thread to act on. */
const CONTINUES: readonly Action["kind"][] = ["resume", "recover", "approve", "answer", "cancel"];

interface ActiveRun {
  cancel(): void;
  /** Stops it with nothing more written. */
  cutOff: AbortController;
  emit: Emit;
  /** Its input is stored, and so its thread is in the index, or it is over. */
  begun: Promise<void>;
  over: Promise<RunResult<unknown> | undefined>;
}

export type Emit = (event: EventPair) => void;

/** Hears every run of a runtime, whoever started it. */
export interface RunWatcher {
  onEvent(rootId: string, event: EventPair): void;
  /** The thread is free, and the index is current. */
  onEnd(rootId: string, failure?: unknown): void;
}

/** For one reader of a log, who takes its rows in order. */
export interface EventReader {
  /** The `onEvent` hooks see the thread as it stood at that row. */
  show(row: StoredEntry): Promise<EventPair>;
  close(): void;
}

/** The runs under way in one runtime. Each holds its thread's lease, and keeps the index current. */
export class Runs {
  readonly secrets = new HeldSecrets();
  /** A schedule's thread is nobody's to follow, so it is not heard. */
  watcher?: RunWatcher;
  /** Called with the lease held, before a thread is made. */
  beforeNewThread?: (threadId: string) => Promise<void>;
  private readonly active = new Map<string, ActiveRun>();
  private readonly activeSecrets = new Map<string, RunSecrets>();
  private readonly trees: TreeCache;
  /** Kept apart, since a reader is at an earlier place in the log than the next run. */
  readonly readersTrees: TreeCache;
  closed = false;

  constructor(
    readonly context: LoopContext,
    private readonly store: Store,
  ) {
    this.trees = new TreeCache(store);
    this.readersTrees = new TreeCache(store);
  }

  assertOpen(): void {
    if (this.closed) throw invalidArgument("The runtime is closed.");
  }

  async start(
    threadId: string,
    action: Action,
    options: StartOptions,
    emit: Emit,
  ): Promise<RunResult<unknown>> {
    // A person may reply as soon as they are asked, while the run still settles its other calls.
    const isReply = action.kind === "approve" || action.kind === "answer";
    while (isReply && this.active.has(threadId)) await this.active.get(threadId)?.over;
    this.assertOpen();
    if (this.active.has(threadId)) throw threadRunning(threadId);

    const controller = new AbortController();
    const cancel = (): void => controller.abort();
    if (options.signal?.aborted) cancel();
    options.signal?.addEventListener("abort", cancel);
    const cutOff = new AbortController();
    const stoppable = { ...options, signal: controller.signal, cutOff };
    const watcher = () => (action.kind === "schedule" ? undefined : this.watcher);
    let onBegun = (): void => {};
    const begun = new Promise<void>((resolve) => {
      onBegun = resolve;
    });
    let failure: unknown;
    const result = this.drive(threadId, action, stoppable, (event) => {
      emit(event);
      watcher()?.onEvent(threadId, event);
      const { type, data } = event.logged;
      if (action.kind !== "message" || (type === "tenon.message.user" && !data.steered)) onBegun();
    })
      .catch((error) => {
        failure = error;
        throw error;
      })
      .finally(() => {
        options.signal?.removeEventListener("abort", cancel);
        this.active.delete(threadId);
        watcher()?.onEnd(threadId, failure);
        onBegun();
      });
    this.active.set(threadId, { cancel, cutOff, emit, begun, over: result.catch(() => undefined) });
    return result;
  }

  /** Resolves once the log has the input of the thread's run, if one is starting here. */
  async begun(threadId: string): Promise<void> {
    await this.active.get(threadId)?.begun;
  }

  /** Those of the thread's run, if it is under way here or waits here. */
  secretsOf(tree: Tree, { createdAt }: ThreadInfo): RunSecrets {
    return this.activeSecrets.get(tree.root.id) ?? this.secrets.of(tree, createdAt);
  }

  isRunning(threadId: string): boolean {
    return this.active.has(threadId);
  }

  /** Cancels the thread's run if it is under way here, and says whether that ended it. */
  async cancel(threadId: string): Promise<boolean> {
    const run = this.active.get(threadId);
    run?.cancel();
    // A run that was already pausing for a person is left waiting.
    return run !== undefined && (await run.over)?.status !== "waiting";
  }

  /** Ends the thread's run, also if it is waiting or cut off. */
  async end(threadId: string, emit: Emit): Promise<void> {
    if (!(await this.cancel(threadId))) await this.start(threadId, { kind: "cancel" }, {}, emit);
  }

  /** Stops these runs with nothing more written, as a crash would, so that each can be resumed. */
  async interrupt(threadIds: string[]): Promise<void> {
    const runs = threadIds.flatMap((threadId) => this.active.get(threadId) ?? []);
    const reason = new TenonError("interrupted", "The run was interrupted, and can be resumed.");
    for (const { cutOff } of runs) cutOff.abort(reason);
    await Promise.all(runs.map(({ over }) => over));
  }

  reader(threadId: string): EventReader {
    const { context, readersTrees } = this;
    let tree: Tree | undefined;
    return {
      async show(row) {
        const logged = toEvent(row);
        if (isQuiet(row.type) || context.extensions.hooks("onEvent").length === 0)
          return unchanged(logged);
        if (tree) await readersTrees.catchUp(tree, row.seq - 1);
        else tree = await readersTrees.take(threadId, row.seq - 1);
        tree.add(row, logged.data);
        return { logged, shown: await showAgain(context, tree, logged) };
      },
      close: () => tree && readersTrees.keep(tree),
    };
  }

  /** Lets go of what is kept in memory of a deleted thread. */
  drop(threadId: string): void {
    for (const kept of [this.secrets, this.trees, this.readersTrees]) kept.drop(threadId);
  }

  threads(): string[] {
    return [...this.active.keys()];
  }

  /** Shows an event that belongs to no thread to whoever reads a run that is under way. */
  broadcast(event: TenonEvent): void {
    for (const run of this.active.values()) run.emit(unchanged(event));
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all(this.threads().map((threadId) => this.cancel(threadId)));
    this.secrets.clear();
  }

  private async drive(
    threadId: string,
    action: Action,
    {
      signal,
      cutOff,
      output,
      dropGuards,
      tags,
      title: given,
      secrets: added,
      isIdChosen,
      keyed,
    }: DriveOptions,
    emit: Emit,
  ): Promise<RunResult<unknown>> {
    const { context, store } = this;
    const lease = await store.lease(threadId);
    lease.lost.addEventListener("abort", () => cutOff.abort(lease.lost.reason));
    /** Until the run has stored something. */
    let unused: KeyedRun | undefined;
    try {
      const known = await store.threads.get(threadId);
      if (!known && CONTINUES.includes(action.kind)) throw notFound(threadId);
      if (!known) await this.beforeNewThread?.(threadId);
      let isListed = known !== undefined;
      const save = async (change: ThreadChange): Promise<void> => {
        lease.lost.throwIfAborted();
        // The thread may have been deleted a moment ago, and must not come back.
        await store.threads[isListed ? "update" : "save"](threadId, { ...change, isIdChosen });
        isListed = true;
      };
      const tree = await this.trees.take(threadId);
      const message = action.kind === "message" ? action : undefined;
      if (message) await assertMessage(message, tree, known, context.extensions);
      const append = (rows: readonly StoredEntry[]): Promise<void> => {
        unused = undefined;
        return lease.append(rows);
      };
      const log = { tree, files: filesOfThread(store.files, threadId), append };
      const held = action.kind === "message" ? NO_SECRETS : this.secrets.of(tree, known?.createdAt);
      // A confined plugin's stand-ins belong to this object, so a wait keeps the same one.
      const secrets = added ? Object.freeze({ ...held, ...added }) : held;
      this.activeSecrets.set(threadId, secrets);
      const { seq } = tree;
      unused = keyed && (await claimKey(store, keyed, threadId, seq));
      // A crash may have come between the opening and its title.
      let title = (known?.title ?? given) || tree.title;
      let titled: Promise<unknown> | undefined;
      let started = false;
      const onStart = async (needsModel: boolean): Promise<void> => {
        // A missing key or model is the config's fault, and should leave no failed run behind.
        if (needsModel) {
          const { model } = message?.options ?? tree.optionsOf(message ? "new" : "resume");
          await untilAborted(context.models.language("default", model), signal).catch((error) => {
            if (!signal.aborted) throw error;
          });
        }
        const change: ThreadChange = {
          agent: context.settings.name,
          user: known?.user ?? (message && senderOf(message)),
          status: "active",
          lastRun: "running",
        };
        const kept = known?.tags.filter(isServerTag) ?? [];
        await save({ ...change, ...(tags && { tags: [...new Set([...tags, ...kept])] }) });
        started = true;
      };
      const onEvent: Emit = (event) => {
        // A title is shown too, so it is the message as the hooks left it. Saved again at the end.
        if (!title && event.shown) {
          title = titleOf(event.logged.type, event.shown.summary) ?? title;
          if (title) titled = save({ title }).catch(() => {});
        }
        emit(event);
      };

      const job = {
        log,
        action,
        signal,
        lost: cutOff.signal,
        output,
        dropGuards,
        onStart,
        onEvent,
        secrets,
        inbox: inboxOfRun(store.inbox, threadId),
        inputHash: keyed?.inputHash,
      };
      const outcome = await drive(context, job);
      if (tree.seq > seq) {
        const isHeld = tree.unfinished.has(tree.root) && Object.keys(secrets).length > 0;
        const thread = known ?? (isHeld ? await store.threads.get(threadId) : undefined);
        this.secrets.keep(tree, secrets, thread?.createdAt);
      }
      this.trees.keep(tree);
      await titled;
      if (started || known?.lastRun !== outcome.status) {
        const status = outcome.status === "waiting" ? "suspended" : "active";
        await save({ title, status, lastRun: outcome.status });
      }
      return { ...outcome, threadId };
    } finally {
      this.activeSecrets.delete(threadId);
      // If this fails, the next caller with the key frees it.
      if (keyed && unused && !lease.lost.aborted)
        await store.keys.release(keyed, unused).catch(() => {});
      await lease.release();
    }
  }
}

export function threadRunning(threadId: string): TenonError {
  const message = `Thread ${threadId} is running. Wait for that run, or cancel it.`;
  return new TenonError("thread_busy", message);
}
