// Deletes threads and users. Each deletion is recorded in the store before anything goes, and the
// record goes last, so whatever a crash cuts short is finished later.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { repeat, untilAborted } from "../base/deadline.js";
import { codeOf, invalidArgument, messageOf, TenonError } from "../base/errors.js";
import type { Host } from "../host/index.js";
import type { Deletion } from "../store/deletions.js";
import type { Store, ThreadInfo } from "../store/store.js";
import { ChatPositions } from "./chat-positions.js";
import { checkText } from "./check-arguments.js";
import type { Session } from "./open.js";
import type { Runs } from "./runs.js";
import { findThread } from "./threads.js";

/** An application's id such as "7" begins some UUID by chance, and a deletion cannot be undone. */
const SHORTEST_PREFIX = 8;
const HOUR = 3600;
const DAY_MILLISECONDS = 86_400_000;
const BRIEF_MILLISECONDS = 2000;
const POLL_MILLISECONDS = 50;

type ThreadDeletion = Deletion & { threadId: string };

/** What plugins failed to delete, in sentences. */
type Failures = string[];

export class Deleter {
  private readonly closing = new AbortController();
  private readonly underWay = new Set<Promise<unknown>>();
  private readonly agent: string;
  private sweeping: Promise<void> | undefined;
  /** How many idle threads this runtime has deleted. */
  expired = 0;

  constructor(
    private readonly session: Session,
    private readonly store: Store,
    private readonly host: Host,
    private readonly runs: Runs,
  ) {
    this.agent = session.config.settings.name;
    runs.beforeNewThread = (threadId) => this.makeWayFor(threadId);
    session.onClose(() => this.close());
  }

  /** Sweeps now and every hour, until it is closed. */
  async start(): Promise<void> {
    const sweep = (): Promise<unknown> =>
      this.sweep().catch((error) => {
        if (this.closing.signal.aborted) return;
        this.session.logger.warn(`A deletion is tried again in an hour: ${messageOf(error)}`);
      });
    repeat(HOUR, this.closing.signal, sweep);
    await briefly(sweep());
  }

  /** Waits for the threads that are being deleted. The rest of a sweep is left for the next. */
  private async close(): Promise<void> {
    this.closing.abort(invalidArgument("The runtime is closed."));
    await Promise.allSettled(this.underWay);
  }

  /** Returns the thread's whole id. */
  deleteThread(id: string): Promise<string> {
    return this.track(async () => {
      if (checkText(id, "id").includes("/")) {
        const root = id.split("/")[0];
        throw invalidArgument(
          `"${id}" is a part of a thread. To delete all of it, give "${root}".`,
        );
      }
      await this.runs.begun(id);
      const begun = await this.recorded(id);
      const thread = begun ? undefined : await findThread(this.store, id, SHORTEST_PREFIX);
      const threadId = thread?.id ?? id;
      assertNone(await this.remove(threadId, thread), `Thread ${threadId} is deleted`);
      return threadId;
    });
  }

  /** Returns how many threads and facts went. */
  forget(user: string): Promise<{ threads: number; memories: number }> {
    return this.track(async () => {
      const deletion = { user: checkText(user, "user"), agent: this.agent, time: Date.now() };
      if (!user) throw invalidArgument("The user to forget must have a name.");
      await this.store.deletions.begin(deletion);
      const { failures, ...counts } = await this.removeUser(deletion, Infinity);
      assertNone(failures, "The user's threads and memory are deleted");
      return counts;
    });
  }

  /** Finishes this agent's deletions that were cut short, and deletes its idle threads. */
  sweep(): Promise<void> {
    this.sweeping ??= this.track(() => this.sweepOnce()).finally(() => {
      this.sweeping = undefined;
    });
    return this.sweeping;
  }

  /**
   * For a run that holds the lease of an id which is not in the index. A plugin that still fails is
   * not asked again, since it would then delete what it keeps of the new thread.
   */
  private async makeWayFor(threadId: string): Promise<void> {
    const begun = await this.recorded(threadId);
    if (!begun) return;
    const failures = await this.finish(begun);
    for (const failure of failures) this.session.logger.warn(`Thread ${threadId}: ${failure}`);
    await this.store.deletions.end(begun);
  }

  private async sweepOnce(): Promise<void> {
    const { store, agent } = this;
    const failures: Failures = [];
    for (const { threadId, user = "", time } of await store.deletions.list({ agent })) {
      this.closing.signal.throwIfAborted();
      // What the user has begun since then is not part of it.
      if (threadId === undefined)
        failures.push(...(await this.removeUser({ user, agent, time }, time)).failures);
      else failures.push(...(await this.removeIfFree(threadId, async () => undefined)));
    }
    for (const id of await store.deletions.neverStarted(Date.now() - HOUR * 1000)) {
      const isStillEmpty = async () => ((await this.hasLog(id)) ? undefined : {});
      failures.push(...(await this.removeIfFree(id, isStillEmpty)));
    }
    assertNone([...failures, ...(await this.removeIdle())], "Threads were deleted");
  }

  private async removeIdle(): Promise<Failures> {
    const days = this.session.config.settings.persistence.retention_days;
    if (days === undefined) return [];
    const { threads } = this.store;
    const until = new Date(Math.max(0, Date.now() - days * DAY_MILLISECONDS));
    const failures: Failures = [];
    for (const { id } of (await threads.list({ agent: this.agent, until })).reverse()) {
      const ifStillIdle = async (): Promise<ThreadInfo | undefined> => {
        const thread = await threads.get(id);
        if (!thread || new Date(thread.updatedAt) > until) return undefined;
        this.expired++;
        return thread;
      };
      failures.push(...(await this.removeIfFree(id, ifStillIdle)));
    }
    return failures;
  }

  private async removeUser(deletion: Deletion & { user: string }, createdUntil: number) {
    const { store } = this;
    const { user } = deletion;
    const failures: Failures = [];
    // A run that has only just begun is not in the index yet.
    await briefly(Promise.all(this.runs.threads().map((id) => this.runs.begun(id))));
    for (const { threadId } of await store.deletions.list({ user }))
      if (threadId) failures.push(...(await this.remove(threadId)));
    const left = async (): Promise<ThreadInfo[]> => {
      const all = await store.threads.list({ user });
      return all.filter(({ createdAt }) => Date.parse(createdAt) <= createdUntil);
    };
    let threads = 0;
    // They are listed again, since one may have been forked before its turn came.
    for (let found = await left(); found.length > 0; found = await left()) {
      threads += found.length;
      for (const thread of found) failures.push(...(await this.remove(thread.id, thread)));
    }
    // After the threads, so that none of their runs can add a fact.
    const { forgetFacts } = await import("./memory.js");
    const memories = await forgetFacts(this.session, user);
    failures.push(...(await this.host.onDelete({ user })));
    await store.deletions.end(deletion);
    return { threads, memories, failures };
  }

  /** Takes `thread` from whoever runs it. If another process is deleting it, this waits for that. */
  private async remove(id: string, thread?: ThreadInfo): Promise<Failures> {
    const ifSame = async (): Promise<ThreadInfo | undefined> => {
      const now = thread && (await this.store.threads.get(id));
      return now?.createdAt === thread?.createdAt ? now : undefined;
    };
    await nextTurn();
    if (await ifSame()) await this.runs.cancel(id);
    for (;;) {
      const force = (await ifSame()) !== undefined;
      if (!force && !(await this.recorded(id))) return [];
      const failures = await this.underLease(id, force, ifSame);
      if (failures) return failures;
      await sleep(POLL_MILLISECONDS * (1 + Math.random()));
      this.closing.signal.throwIfAborted();
    }
  }

  private async removeIfFree(id: string, doomed: Doomed): Promise<Failures> {
    await nextTurn();
    this.closing.signal.throwIfAborted();
    return (await this.underLease(id, false, doomed)) ?? [];
  }

  /** Nothing if another holder has the lease, or takes it meanwhile. */
  private async underLease(
    id: string,
    force: boolean,
    doomed: Doomed,
  ): Promise<Failures | undefined> {
    const { store, agent } = this;
    try {
      const lease = await store.lease(id, { force });
      try {
        const thread = await doomed();
        const fresh = thread && { threadId: id, user: thread.user, agent, time: Date.now() };
        if (fresh) await store.deletions.erase(fresh);
        const deletion = fresh ?? (await this.recorded(id));
        if (!deletion) return [];
        const failures = await this.finish(deletion);
        if (failures.length === 0) await store.deletions.end(deletion);
        return failures;
      } finally {
        await lease.release();
      }
    } catch (error) {
      if (["thread_busy", "lease_lost"].includes(codeOf(error))) return undefined;
      throw error;
    }
  }

  /** The caller holds the lease. */
  private async finish(deletion: ThreadDeletion): Promise<Failures> {
    const { threadId } = deletion;
    if (await this.hasLog(threadId)) await this.store.deletions.erase(deletion);
    this.runs.drop(threadId);
    await new ChatPositions(this.store).delete(threadId);
    return this.host.onDelete({ threadId });
  }

  private async recorded(threadId: string): Promise<ThreadDeletion | undefined> {
    const [deletion] = threadId ? await this.store.deletions.list({ threadId }) : [];
    return deletion && { ...deletion, threadId };
  }

  private async hasLog(threadId: string): Promise<boolean> {
    return (await this.store.read(threadId, 0, 1)).length > 0;
  }

  private async track<T>(work: () => Promise<T>): Promise<T> {
    this.closing.signal.throwIfAborted();
    const working = work();
    this.underWay.add(working);
    return working.finally(() => this.underWay.delete(working));
  }
}

/** Asked once the lease is held: the thread, if it is still to be deleted. */
type Doomed = () => Promise<Pick<ThreadInfo, "user"> | undefined>;

/** Waits for `work`, but not for long. It goes on afterwards. */
async function briefly(work: Promise<unknown>): Promise<void> {
  await untilAborted(work, AbortSignal.timeout(BRIEF_MILLISECONDS)).catch(() => {});
}

function assertNone(failures: Failures, done: string): void {
  if (failures.length === 0) return;
  const lines = [`${done}, but a plugin may still keep something. Repair it, and delete again.`];
  throw new TenonError("plugin_failed", [...lines, ...new Set(failures)].join("\n"));
}
