// A request without the pieces that its model will not take. The text of the current request always stays.
import { type Omission, type Omissions, omissionFor } from "../../../log/omissions.js";
import type { Thread } from "../../../log/thread.js";
import type { Message } from "../../../sdk/index.js";
import type { Request } from "../source.js";
import { messageWithout, type Piece, pieceOfTool, piecesOf, textOfOutput } from "./pieces.js";

/** In characters: about 100,000 tokens. */
export const LONGEST_RESULT = 400_000;

/** The user's current request, and what has steered it. A hook may have put another in its place. */
export function currentOf({ messages, requestId, steeredIds }: Request): Message[] {
  const steered = steeredIds ? messages.filter(({ id }) => steeredIds.includes(id)) : [];
  const first =
    messages.findLast(({ id }) => id === requestId) ??
    messages.findLast(({ role }) => role === "user");
  return first && !steered.includes(first) ? [first, ...steered] : steered;
}

export function omissionOf({ kind, what, digest }: Piece, keep?: number): Omission {
  const canBeCut = kind === "text" || kind === "result" || kind === "arguments";
  return { kind, what, digest, ...(canBeCut && keep && { keep }) };
}

/** What these messages still send, newest first, each piece once and with the size that is sent. */
export function piecesSent(messages: readonly Message[], omissions: Omissions): Piece[] {
  const sent = new Map<string, Piece>();
  for (const piece of messages.flatMap(piecesOf).reverse()) {
    const omission = omissionFor(omissions, piece);
    if (!omission) sent.set(piece.digest, piece);
    else if (omission.keep) sent.set(piece.digest, { ...piece, size: omission.keep });
  }
  return [...sent.values()];
}

/** By thread, its last request, so that a step looks only into the messages that are new. */
const lastMended = new WeakMap<
  Thread,
  { given: Message[]; sent: Message[]; omissions: Omissions; requestId?: string }
>();

export function requestWithout(thread: Thread, request: Request, omissions: Omissions): Request {
  if (omissions.size === 0) return request;
  const { requestId } = request;
  const given = [...request.messages];
  const last = lastMended.get(thread);
  const isAlike = last?.omissions === omissions && last.requestId === requestId;
  const kept = isAlike ? last.sent.slice(0, sharedLength(last.given, given)) : [];
  const current = currentOf({ ...request, messages: given });
  const messages = kept.concat(
    given.slice(kept.length).map((it) => messageWithout(it, omissions, current.includes(it))),
  );
  lastMended.set(thread, { given, sent: messages, omissions, requestId });

  const gone = request.tools.filter((tool) => omissions.has(pieceOfTool(tool).digest));
  if (gone.length === 0) return { ...request, messages };
  const names = gone.map(({ name }) => name).join(", ");
  const note = `These tools are left out, because the model's service would not take them: ${names}.`;
  const tools = request.tools.filter((tool) => !gone.includes(tool));
  return { ...request, messages, tools, system: `${request.system}\n\n${note}`.trim() };
}

const lastMeasured = new WeakMap<Thread, { given: Message[]; long: Message[] }>();

/** Cuts for the results that no model gets whole, if `omissions` does not have them yet. */
export function overlongResults(
  thread: Thread,
  request: Request,
  omissions: Omissions,
): Omission[] {
  // V8 copies a frozen list far faster than it reads the items of one.
  const given = [...request.messages];
  const last = lastMeasured.get(thread);
  const grew = last && sharedLength(last.given, given) === last.given.length;
  const long = grew
    ? last.long.concat(given.slice(last.given.length).filter(hasLongResult))
    : given.filter(hasLongResult);
  lastMeasured.set(thread, { given, long });
  return piecesSent(long, omissions)
    .filter(({ kind, size }) => kind === "result" && size > LONGEST_RESULT)
    .map((piece) => omissionOf(piece, LONGEST_RESULT));
}

const measured = new WeakMap<Message, boolean>();

function hasLongResult(message: Message): boolean {
  if (message.role !== "tool") return false;
  const isLong =
    measured.get(message) ??
    message.content.some(
      (part) => part.type === "tool-result" && textOfOutput(part.output).length > LONGEST_RESULT,
    );
  measured.set(message, isLong);
  return isLong;
}

function sharedLength(a: readonly Message[], b: readonly Message[]): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
