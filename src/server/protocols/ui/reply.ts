import { isToolPart, replyId, type UIMessage, UIMessages } from "../../../log/ui-messages.js";
import type { Agent } from "../../agent.js";
import { follow } from "../../follow.js";
import { type Chunk, ChunkWriter, type ClientPart } from "./chunks.js";
import { beginsTurn, type Turn } from "./turns.js";

export interface ReplyOptions {
  threadId: string;
  turn: Pick<Turn, "seq" | "readFrom">;
  /** The `seq` of the assistant's message. The default is the turn's last. */
  since?: number;
  /** What the client has of that message. */
  has?: ClientPart[];
}

/**
 * One message of the assistant's: what is stored of it, and then the rest until no run is under way.
 * `undefined` marks a long silence.
 */
export async function* replyChunks(
  agent: Agent,
  { threadId, turn, since: given, has = [] }: ReplyOptions,
  signal: AbortSignal,
): AsyncGenerator<Chunk | undefined> {
  const fold = new UIMessages();
  const writer = new ChunkWriter(has);
  let after = turn.readFrom - 1;
  let isOver = false;
  async function* changes(until: "now" | "idle") {
    for await (const event of follow(agent, { threadId, after, until, signal })) {
      isOver = !!event && event.logged.seq > turn.seq && beginsTurn(threadId, event.logged);
      if (isOver) return;
      after = event?.logged.seq ?? after;
      yield event && { all: fold.apply(event), isRoot: event.logged.threadId === threadId };
    }
  }
  for await (const _ of changes("now"));

  const since = given ?? fold.replySeq;
  // A stream is one message, so it goes on in the same one after a message that steers the run.
  const replies = (): UIMessage[] =>
    fold.placed.flatMap(({ message, seq }) =>
      seq >= since && message.role === "assistant" ? message : [],
    );
  const sync = (): Iterable<Chunk> => writer.sync(replies().flatMap(({ parts }) => parts));
  let hasStarted = false;
  /** The start waits for the first chunk, when the message's id is certain. */
  function* send(chunks: Iterable<Chunk>): Generator<Chunk> {
    for (const chunk of chunks) {
      if (!hasStarted) {
        const messageId = replies()[0]?.id ?? replyId(fold.replySeq);
        yield { type: "start", messageId, messageMetadata: { status: "running" } };
      }
      hasStarted = true;
      yield chunk;
    }
  }

  yield* send(sync());
  for await (const next of isOver ? [] : changes("idle")) {
    if (!next) yield undefined;
    else if (next.all.some(({ type }) => type === "item")) yield* send(sync());
    for (const change of next?.isRoot ? next.all : []) {
      const whole = change.type === "delta" ? fold.transcript.root.draft?.[change.kind] : "";
      yield* send(writer.stream(change, whole ?? "", fold.reasoningId));
    }
  }
  yield* send(writer.end());
  yield* send(endOf(replies().at(-1), fold.transcript.missingSecrets));
}

function* endOf(reply?: UIMessage, missingSecrets?: readonly string[]): Generator<Chunk> {
  const given = reply?.metadata;
  const metadata = !given || given.status === "running" ? { status: "interrupted" } : given;
  const { status } = metadata;
  const errorText = missingSecrets
    ? `The run waits to be given its secrets again: ${missingSecrets.join(", ")}.`
    : { failed: given?.reason ?? "The run failed.", interrupted: INTERRUPTED }[status];
  if (errorText) {
    // The client reads nothing after an error.
    yield { type: "message-metadata", messageMetadata: metadata };
    yield { type: "error", errorText };
    return;
  }
  const asks = reply?.parts.some((part) => isToolPart(part) && part.state === "approval-requested");
  const finishReason = asks ? "tool-calls" : (FINISH_REASONS[status] ?? "stop");
  yield { type: "finish", finishReason, messageMetadata: metadata };
}

const INTERRUPTED = "The run was interrupted, and can be resumed.";
const FINISH_REASONS: Record<string, string> = { limit: "length", cancelled: "other" };
