import { isEvent, type StoredEntry, toEvent } from "../../../log/events.js";
import { answerId } from "../../../log/ui-messages.js";
import type { TenonEvent } from "../../../sdk/events.js";

/** A message or an answer that a person sent, and all that came of it. */
export interface Turn {
  /** The `seq` of the run's start. */
  seq: number;
  /** Where to read from: the start of the last run that had a message. */
  readFrom: number;
  /** The client's id for it, and those of its stored messages. */
  messageIds: string[];
  /** False if it was denied, or a command answered it. */
  isStored: boolean;
}

const READ = ["tenon.run.started", "tenon.message.user", "tenon.question.answered"];

export function beginsTurn(threadId: string, event: TenonEvent): boolean {
  if (event.threadId !== threadId || !isEvent(event, "tenon.run.started")) return false;
  return event.data.source !== "resume" || event.data.messageId !== undefined;
}

export function turnsOf(threadId: string, rows: readonly StoredEntry[]): Turn[] {
  const turns: Turn[] = [];
  for (const row of rows) {
    if (!READ.includes(row.type)) continue;
    const event = toEvent(row);
    const last = turns.at(-1);
    if (isEvent(event, "tenon.run.started")) {
      if (!beginsTurn(threadId, event)) continue;
      const { source, messageId } = event.data;
      const readFrom = source === "resume" ? (last?.readFrom ?? 1) : row.seq;
      turns.push({
        seq: row.seq,
        readFrom,
        messageIds: messageId ? [messageId] : [],
        isStored: false,
      });
    } else if (last && !isEvent(event, "tenon.message.user")) {
      last.isStored = true;
      last.messageIds.push(answerId(row.seq));
    } else if (last && isEvent(event, "tenon.message.user") && row.threadId === threadId) {
      last.isStored = true;
      last.messageIds.push(event.data.message.id);
    }
  }
  return turns;
}
