import type { EventData } from "../../log/events.js";
import type { Message } from "../../sdk/messages.js";
import type { Outcome } from "../../sdk/outcome.js";
import type { RecordedEvent } from "../log-reader.js";

/** One run of the root thread, as a range of its log. */
export interface RecordedRun {
  from: number;
  /** The `seq` of its last entry. */
  to: number;
  events: RecordedEvent[];
  started: EventData["tenon.run.started"];
  options?: EventData["tenon.run.configured"];
  imported?: Message[];
  /** What a person replied, if that is what made the thread go on. */
  decision?: RecordedEvent & { type: "tenon.approval.decided" | "tenon.question.answered" };
  /** The call from outside that the run was for. */
  call?: EventData["tenon.tool.requested"];
  /** Missing if it was cut off. */
  outcome?: Outcome;
  /** How each subagent's thread first ended in it. */
  childOutcomes: Map<string, Outcome>;
  /** It was cancelled later, while it was waiting or cut off. */
  cancelledAfter?: boolean;
}

/** What version 0.1.0 stored in place of `endedBy`. These are stored data, and never change. */
const ENDED_BY_IN_OLD_LOGS = new Map([
  ["Ended, because the run was cancelled.", "cancel"],
  ["Ended, because a new message came.", "message"],
]);

/** Version 0.1.0 counted every answer that was sent back, and its stored reason shows that. */
export function hitOldContinuationLimit({ outcome, childOutcomes }: RecordedRun): boolean {
  return [outcome, ...childOutcomes.values()].some(
    (ended) =>
      ended?.status === "limit" && ended.reason?.includes(" back 8 times, and still objects: "),
  );
}

export function runsOf(events: readonly RecordedEvent[]): RecordedRun[] {
  const runs: RecordedRun[] = [];
  for (const event of events) {
    const { seq, type, data, threadId } = event;
    const isRoot = threadId === events[0]?.threadId;
    if (isRoot && type === "tenon.run.started")
      runs.push({ from: seq, to: seq, events: [], started: data, childOutcomes: new Map() });
    const run = runs.at(-1);
    if (!run) continue;
    run.to = seq;
    run.events.push(event);
    if (type === "tenon.run.configured") run.options = data;
    if (type === "tenon.message.imported") run.imported = [...(run.imported ?? []), data.message];
    if (type === "tenon.tool.requested") run.call = data;
    const isReply = type === "tenon.approval.decided" || type === "tenon.question.answered";
    if (isReply && seq === run.from + 1 && run.started.source === "resume") run.decision = event;
    if (type !== "tenon.run.ended") continue;
    if (isRoot) {
      const endedBy = data.endedBy ?? ENDED_BY_IN_OLD_LOGS.get(data.reason ?? "");
      if (endedBy === "cancel") run.cancelledAfter = true;
      if (!endedBy) run.outcome = data;
    } else if (!run.childOutcomes.has(threadId)) run.childOutcomes.set(threadId, data);
  }
  return runs;
}
