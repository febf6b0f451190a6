// Chooses how to shorten a request that is too long: by compacting the history, or by cutting.
import type { Omission, Omissions } from "../../../log/omissions.js";
import type { Thread } from "../../../log/thread.js";
import type { Message } from "../../../sdk/index.js";
import type { Request } from "../source.js";
import { currentOf, LONGEST_RESULT, omissionOf, piecesSent } from "./leave-out.js";
import { messageWithout, type Piece, piecesOf } from "./pieces.js";

// In characters.
const SHORTEST_CUT = 500;
const LEAST_TO_COMPACT = 1000;
/** The ids and markup that go with each message. */
const MESSAGE_SIZE = 50;

export interface Choices {
  /** The oldest messages, as they were sent, if a summary of them would be worth its cost. */
  old?: Message[];
  /** Halves the longest pieces. Empty when all are short. */
  cuts: Omission[];
  /** Most of the length is in what no compaction takes: the first message, and the latest step. */
  prefersCuts: boolean;
  /** The user's message has had no reply, and is longer than all the others together. */
  mayBeHopeless: boolean;
}

/** `share` is how much of the history a compaction should take. */
export function waysToShorten(
  thread: Thread,
  request: Request,
  omissions: Omissions,
  share: number,
): Choices {
  const { messages } = request;
  const current = currentOf(request);
  const others = messages.filter((message) => !current.includes(message));
  const sizeOf = (message: Message): number =>
    current.includes(message) ? 0 : MESSAGE_SIZE + sum(piecesSent([message], omissions));
  const sizeOfAll = (list: readonly Message[]): number =>
    list.reduce((size, message) => size + sizeOf(message), 0);
  const total = sizeOfAll(others);

  // The model has not yet seen the latest results, so those stay, with their calls.
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  const end = messages[lastReply + 1]?.role === "tool" ? lastReply : lastReply + 1;
  const stored = new Set(thread.messages.map(({ id }) => id));
  let [size, oldSize, through] = [0, 0, 0];
  for (const [index, message] of messages.slice(0, end).entries()) {
    if (index === 0 || oldSize >= total * share) continue;
    size += sizeOf(message);
    if (messages[index + 1]?.role !== "tool" && stored.has(message.id))
      [oldSize, through] = [size, index];
  }
  const old = messages.slice(1, through + 1).map((message) => messageWithout(message, omissions));

  const pieces = piecesSent(others, omissions);
  const longest = pieces.reduce((most, piece) => Math.max(most, piece.size), 0);
  const keep = Math.min(Math.floor(longest / 2), LONGEST_RESULT);
  const long = keep < SHORTEST_CUT ? [] : pieces.filter((piece) => piece.size > keep);

  const isNew = current.some((message) => messages.indexOf(message) > lastReply);
  return {
    old: oldSize >= LEAST_TO_COMPACT ? old : undefined,
    cuts: long.map((piece) => omissionOf(piece, keep)),
    prefersCuts: long.length > 0 && oldSize < total / 3,
    mayBeHopeless: isNew && sum(current.flatMap(piecesOf)) > total,
  };
}

function sum(pieces: readonly Piece[]): number {
  return pieces.reduce((total, { size }) => total + size, 0);
}
