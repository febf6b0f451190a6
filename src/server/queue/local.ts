import { untilAborted } from "../../base/deadline.js";
import { codeOf, messageOf, TenonError } from "../../base/errors.js";
import { type EventPair, unchanged } from "../../log/events.js";
import { type Runs, threadRunning } from "../../runtime/runs.js";
import type { TenonEvent } from "../../sdk/events.js";
import { Broadcast, endsRun } from "./broadcast.js";
import type { Job, Listener, RunQueue } from "./queue.js";

/** What has been heard of a run that is under way. */
interface Heard {
  seq: number;
  hasStarted: boolean;
  /** Its end and what follows, kept back until the thread is free. */
  last: EventPair[];
}

/** Runs each job at once, in this process. Its listeners also hear the runs that code starts. */
export class LocalQueue implements RunQueue {
  readonly isShared = false;
  readonly broadcast = new Broadcast();
  /** By thread. Each resolves when its run is over. */
  private readonly jobs = new Map<string, Promise<void>>();
  private readonly heard = new Map<string, Heard>();
  private draining = false;

  /** `onEvent` gets the events of every run. */
  constructor(
    private readonly runs: Runs,
    private readonly onEvent: (rootId: string, event: EventPair) => void,
  ) {
    runs.watcher = {
      onEvent: (rootId, event) => this.hear(rootId, event),
      onEnd: (rootId, failure) => this.hearEnd(rootId, failure),
    };
  }

  async submit(job: Job): Promise<number> {
    const { threadId } = job;
    const isReply = job.kind === "approve" || job.kind === "answer";
    for (let other = this.jobs.get(threadId); other; other = this.jobs.get(threadId)) {
      // Once a run's end is in the log, a client may have seen it.
      const isEnding = !this.runs.isRunning(threadId) || this.heard.get(threadId)?.last.length;
      if (!isReply && !isEnding) throw threadRunning(threadId);
      await other;
    }
    if (this.draining) throw new TenonError("unavailable", "The server is stopping. Try again.");
    return new Promise((accept, reject) => {
      this.jobs.set(threadId, this.carryOut(job, accept).catch(reject));
    });
  }

  isRunning(threadId: string): boolean {
    return this.runs.isRunning(threadId);
  }

  /** The job brings secrets or files, or goes on with a run whose secrets are here. */
  mustRun(job: Job): boolean {
    const { threadId, kind, secrets = {} } = job;
    if (job.kind === "message" && (job.files || job.history?.files?.length)) return true;
    return (
      Object.keys(secrets).length > 0 || (kind !== "message" && this.runs.secrets.has(threadId))
    );
  }

  async cancel(threadId: string): Promise<void> {
    const job = this.jobs.get(threadId);
    await this.runs.end(threadId, () => {});
    await job;
  }

  async listen(threadId: string, listener: Listener): Promise<() => void> {
    return this.broadcast.listen(threadId, listener);
  }

  async drain(giveUp: AbortSignal): Promise<void> {
    this.draining = true;
    const over = Promise.all(this.jobs.values());
    await untilAborted(over, giveUp).catch(() => this.runs.interrupt([...this.jobs.keys()]));
    await over;
  }

  /** Rejects only if the job was not accepted. */
  private async carryOut(job: Job, accept: (seq: number) => void): Promise<void> {
    const { threadId } = job;
    const stored = job.kind === "message" ? "tenon.message.user" : "tenon.run.started";
    let before: number | undefined;
    let hasEnded = false;
    const onEvent = ({ logged }: EventPair): void => {
      if (logged.type === "tenon.run.started") before ??= logged.seq - 1;
      if (before === undefined) return;
      if (logged.type === stored) accept(before);
      hasEnded ||= endsRun(threadId, logged);
    };
    try {
      const { secrets, keyed, ...action } = job;
      const { tags, isIdChosen } = job.kind === "message" ? job : {};
      await this.runs.start(threadId, action, { tags, isIdChosen, secrets, keyed }, onEvent);
    } catch (error) {
      // The store's message names the host and the process, which are not for a client.
      if (!hasEnded) throw codeOf(error) === "thread_busy" ? threadRunning(threadId) : error;
    } finally {
      this.jobs.delete(threadId);
    }
    if (before === undefined) throw nothingToResume(threadId);
    // A message that a command answers, or a hook denies, is never stored.
    accept(before);
  }

  private hear(rootId: string, event: EventPair): void {
    const { logged } = event;
    const run = this.heard.get(rootId) ?? { seq: 0, hasStarted: false, last: [] };
    this.heard.set(rootId, run);
    run.seq = logged.seq;
    if (logged.type === "tenon.run.started" && logged.threadId === rootId) {
      // What ended before it was the run that it replaces.
      for (const earlier of run.last.splice(0)) this.publish(rootId, earlier);
      run.hasStarted = true;
    }
    if (run.last.length > 0 || endsRun(rootId, logged)) run.last.push(event);
    else this.publish(rootId, event);
  }

  private hearEnd(rootId: string, failure: unknown): void {
    const run = this.heard.get(rootId);
    if (!run) return;
    this.heard.delete(rootId);
    const { seq, hasStarted, last } = run;
    if (hasStarted && !last[0]?.shown) last.push(unchanged(interruption(rootId, seq, failure)));
    for (const event of last) this.publish(rootId, event);
  }

  private publish(rootId: string, event: EventPair): void {
    this.onEvent(rootId, event);
    if (event.shown) this.broadcast.publish(rootId, { ...event, shown: event.shown });
  }
}

function nothingToResume(threadId: string): TenonError {
  const message = `Thread ${threadId} has no run to go on with. Send it a message.`;
  return new TenonError("nothing_to_resume", message);
}

/** Tells listeners of a run whose end was not stored, or was withheld. */
function interruption(threadId: string, seq: number, failure: unknown): TenonEvent {
  const cause = failure ?? new TenonError("guard_failed", "A guard failed on the run's end.");
  const error = { code: codeOf(cause), message: messageOf(cause) };
  const time = new Date().toISOString();
  const type = "tenon.run.interrupted";
  return { seq, type, threadId, time, data: { error }, summary: error.message };
}
