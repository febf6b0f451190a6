import { isLive, isQuiet } from "../log/events.js";
import { INTERNALS } from "../runtime/internals.js";
import type { TenonEvent } from "../sdk/events.js";
import type { ThreadInfo } from "../store/store.js";
import type { Agent } from "./agent.js";
import { endsRun } from "./queue/broadcast.js";
import type { PublishedEvent } from "./queue/queue.js";

/** Of events that wait for one reader, in characters. The rest it reads from the log later. */
const MOST_WAITING = 256 * 1024;
const PAGE = 64;
const SILENCE_MILLISECONDS = 15_000;
const PEEK_MILLISECONDS = 3000;
/** For a live event to arrive, once the log has it. */
const DELAY_MILLISECONDS = 200;

interface FollowOptions {
  threadId: string;
  after: number;
  /** `now` is the end of the log, and `idle` the end of the run under way. */
  until?: "now" | "idle";
  /** Ends it, once what has happened so far is read. */
  signal: AbortSignal;
}

/**
 * A thread's events at the reader's pace: the stored ones, each once and in order, and the others
 * while it keeps up. `undefined` marks a long silence. It ends if the thread is deleted.
 */
export async function* follow(
  { queue, store, runtime }: Agent,
  { threadId, after, until, signal }: FollowOptions,
): AsyncGenerator<PublishedEvent | undefined> {
  const { runs } = runtime[INTERNALS];
  if (until === "idle") await runs.begun(threadId);
  const reader = runs.reader(threadId);
  let seq = after;
  const createdAt = (await store.threads.get(threadId))?.createdAt;
  let isDeleted = false;
  /** Nothing once it is deleted: a later thread of the same id may be another user's. */
  async function current(): Promise<ThreadInfo | undefined> {
    const thread = await store.threads.get(threadId);
    isDeleted ||= !thread || thread.createdAt !== createdAt;
    return isDeleted ? undefined : thread;
  }

  async function* stored(through = Infinity): AsyncGenerator<PublishedEvent> {
    while (seq < through) {
      const rows = await store.read(threadId, seq, Math.min(PAGE, through - seq));
      if (rows.length > 0 && !(await current())) return;
      for (const row of rows) {
        seq = row.seq;
        if (isQuiet(row.type)) continue;
        const { logged, shown } = await reader.show(row);
        if (shown) yield { logged, shown };
      }
      if (rows.length < PAGE) return;
    }
  }

  /** Nothing after a silence, or when the log has an event that was not heard. */
  async function next(inbox: Inbox): Promise<PublishedEvent | undefined> {
    if (!queue.isShared) return inbox.take(signal, SILENCE_MILLISECONDS);
    for (let waited = 0; waited < SILENCE_MILLISECONDS; waited += PEEK_MILLISECONDS) {
      const event = await inbox.take(signal, PEEK_MILLISECONDS);
      if (event || inbox.overflowed || signal.aborted) return event;
      const rows = await store.read(threadId, seq, PAGE);
      if (rows.some(({ type }) => !isQuiet(type))) return inbox.take(signal, DELAY_MILLISECONDS);
    }
    return undefined;
  }

  /** Where the log stood when the run was last seen cut off. */
  let cutOffAt: number | undefined;
  /** A run that another daemon may take over counts as under way, until a silence has passed. */
  function isOver(lastRun: string | undefined): boolean {
    if (lastRun !== "interrupted" || !queue.isShared) return lastRun !== "running";
    const before = cutOffAt;
    cutOffAt = seq;
    return before === seq;
  }

  async function* storedAndLive(): AsyncGenerator<PublishedEvent | undefined> {
    while (!signal.aborted) {
      // Listening comes before reading, so that nothing falls between the two.
      const inbox = new Inbox();
      const stop = await queue.listen(threadId, (event) => inbox.add(event));
      try {
        do {
          const lastRun = (await current())?.lastRun;
          yield* stored();
          if (isDeleted || (until === "idle" && isOver(lastRun))) return;
          for (let event = await next(inbox); event; event = await next(inbox)) {
            const { logged } = event;
            if (queue.isShared) yield* stored(logged.seq - (isLive(logged.type) ? 0 : 1));
            if (logged.type === "tenon.run.started") await current();
            if (isDeleted) return;
            if (logged.seq > seq || isStillNews(logged, seq)) yield event;
            seq = Math.max(seq, logged.seq);
            if (until === "idle" && endsRun(threadId, logged)) return;
          }
          // The log is read again after a silence too, since another process may be writing it.
          if (!inbox.overflowed) yield undefined;
        } while (!inbox.overflowed && !signal.aborted);
      } finally {
        stop();
      }
    }
  }

  try {
    yield* until === "now" ? stored() : storedAndLive();
  } finally {
    reader.close();
  }
}

function isStillNews({ type, seq }: TenonEvent, last: number): boolean {
  return isLive(type) && (seq === last || type === "tenon.run.interrupted");
}

/** Live events that wait for their reader. Once it is full, it takes no more. */
class Inbox {
  overflowed = false;
  private readonly events: [PublishedEvent, number][] = [];
  private size = 0;
  private wake = (): void => {};

  add(event: PublishedEvent): void {
    this.overflowed ||= this.size > MOST_WAITING;
    if (this.overflowed) return;
    const size = JSON.stringify(event.shown).length;
    this.events.push([event, size]);
    this.size += size;
    this.wake();
  }

  /** Nothing when it has run dry after an overflow, a silence, or `signal`. */
  async take(signal: AbortSignal, milliseconds: number): Promise<PublishedEvent | undefined> {
    if (this.events.length === 0 && !this.overflowed && !signal.aborted) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        timer = setTimeout(resolve, milliseconds);
        signal.addEventListener("abort", this.wake);
      });
      clearTimeout(timer);
      signal.removeEventListener("abort", this.wake);
    }
    const [event, size = 0] = this.events.shift() ?? [];
    this.size -= size;
    return event;
  }
}
