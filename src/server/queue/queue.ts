import type { EventPair } from "../../log/events.js";
import type { ApprovalDecision } from "../../loop/calls/decisions.js";
import type { Action } from "../../loop/index.js";
import type { Keyed } from "../../runtime/idempotency.js";
import type { TenonEvent } from "../../sdk/index.js";

/** One run of a thread, as plain data. One with `secrets` or files never leaves the process that got it. */
export type Job = {
  threadId: string;
  secrets?: Record<string, string>;
  messageId?: string;
  keyed?: Keyed;
} & (
  | (Extract<Action, { kind: "message" }> & { tags: string[]; isIdChosen?: boolean })
  | { kind: "resume" }
  | { kind: "recover" }
  | (ApprovalDecision & { id: string })
  | { kind: "answer"; id: string; text: string }
);

/** One that no guard has withheld. */
export type PublishedEvent = EventPair & { shown: TenonEvent };

/** Does not throw. */
export type Listener = (event: PublishedEvent) => void;

/** How an agent's runs are started, stopped and heard. The routes know no other way. */
export interface RunQueue {
  /** Other daemons run its threads too, and take over those cut off. `listen` may then miss events. */
  readonly isShared: boolean;
  /**
   * Resolves once the run has stored the job's input, with the `seq` that its events come after.
   * Rejects if it cannot start, as with `thread_busy`.
   */
  submit(job: Job): Promise<number>;
  /** Resolves when the thread's run is over, whether it was under way, waiting or cut off. */
  cancel(threadId: string): Promise<void>;
  /**
   * Gives the thread's events from now on, after the deltas of any response under way. A run's end
   * comes once the index shows it. Resolves to a function that stops it.
   */
  listen(threadId: string, listener: Listener): Promise<() => void>;
  /** Takes no more jobs, and resolves when no run is left. Those left at `giveUp` are interrupted. */
  drain(giveUp: AbortSignal): Promise<void>;
}
