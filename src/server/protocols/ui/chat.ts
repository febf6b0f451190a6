import { codeOf, invalidArgument, type TenonError } from "../../../base/errors.js";
import { type StoredEntry, toEvent } from "../../../log/events.js";
import { openQuestion } from "../../../log/ui-messages.js";
import { toInput } from "../../../loop/input.js";
import { type Keyed, startOnce, withInput } from "../../../runtime/idempotency.js";
import { INTERNALS } from "../../../runtime/internals.js";
import type { ThreadInfo } from "../../../store/store.js";
import type { Accepted, Agent } from "../../agent.js";
import type { Principal } from "../../http/principals.js";
import type { ReplyOptions } from "./reply.js";
import {
  type ChatRequest,
  type ClientMessage,
  keptParts,
  lastMessage,
  promptOf,
} from "./request.js";
import { type Turn, turnsOf } from "./turns.js";

const UNFINISHED = ["failed", "cancelled", "limit", "interrupted"];

/** Does what one post of a chat client asks for, and says what to send back. */
export async function takePost(
  agent: Agent,
  principal: Principal,
  body: ChatRequest,
): Promise<ReplyOptions> {
  const message = lastMessage(body);
  const isNew = message.role === "user" && !(await agent.store.threads.get(body.id));
  const thread = isNew ? undefined : await agent.thread(principal, body.id);
  const rows = thread ? await agent.store.read(thread.id) : [];
  const post = { agent, principal, body, message, rows, turns: turnsOf(body.id, rows) };
  if (!thread) return sendOnce(post);
  if (message.role === "assistant") return takeDecisions(post, thread);
  const turn = post.turns.findLast(({ messageIds }) => messageIds.includes(message.id));
  return turn ? repeat(post, thread, turn) : sendOnce(post, thread);
}

interface Post {
  agent: Agent;
  principal: Principal;
  body: ChatRequest;
  message: ClientMessage;
  /** The log before the post. */
  rows: StoredEntry[];
  turns: Turn[];
}

/** A message's id is its idempotency key, so two posts of it at once start one run. */
function keyOf({ agent, principal, body, message }: Post): Keyed {
  return withInput(
    { agent: agent.name, user: principal.user, key: `ui/${body.id}/${message.id}` },
    promptOf(message),
    agent.runtime[INTERNALS].runs.context.secrets,
    { ...principal.secrets, ...body.secrets },
  );
}

async function sendOnce(post: Post, thread?: ThreadInfo): Promise<ReplyOptions> {
  const keyed = keyOf(post);
  const found = await startOnce(post.agent.store, keyed, () => send(post, thread, keyed));
  return replyTo(post, "started" in found ? found.started.after + 1 : found.startSeq);
}

async function send(post: Post, thread?: ThreadInfo, keyed?: Keyed): Promise<Accepted> {
  const { agent, principal, body, message } = post;
  const { id: threadId, metadata, secrets } = body;
  const prompt = promptOf(message);
  const waits = thread?.status === "suspended";
  const question = waits && openQuestion((await agent.runtime.threads.get(threadId)).pending);
  const job = { threadId, secrets, keyed, messageId: message.id };
  if (!question) return agent.send(principal, { ...job, message: prompt, metadata }, thread);

  const { text, files } = toInput(prompt, "message");
  if (files) throw invalidArgument("A question waits, and an answer cannot have files.");
  return agent.continueRun(principal, thread, { ...job, kind: "answer", id: question.id, text });
}

/** To the run that starts at `seq`. It may go on with the turn before, as an answer's does. */
function replyTo({ body, turns }: Post, seq: number): ReplyOptions {
  return { threadId: body.id, turn: { seq, readFrom: turns.at(-1)?.readFrom ?? 1 }, since: seq };
}

/** The thread has this message: the post is sent again, or asks to regenerate, or is an edit. */
async function repeat(post: Post, thread: ThreadInfo, turn: Turn): Promise<ReplyOptions> {
  const { agent, principal, body, message } = post;
  const { id: threadId, lastRun } = thread;
  const isLast = turn === post.turns.at(-1);
  const regenerates = body.trigger === "regenerate-message";
  const mayBeEdit = body.messageId === message.id;
  if (!turn.isStored && lastRun !== "running" && (regenerates || mayBeEdit))
    return replyTo(post, (await send(post, thread)).after + 1);

  if (!regenerates) {
    const keyed = keyOf(post);
    const first = await agent.store.keys.get(keyed);
    const isEdit = first ? first.inputHash !== keyed.inputHash : mayBeEdit;
    if (isEdit || (mayBeEdit && !isLast)) throw onlyGrows("edited", message.id);
  } else if (!isLast || lastRun !== "running") {
    const { missingSecrets } = await agent.runtime.threads.get(threadId);
    const isUnfinished = missingSecrets || UNFINISHED.includes(lastRun);
    if (!isLast || !isUnfinished) throw onlyGrows("answered anew", message.id);
    await agent.continueRun(principal, thread, { kind: "resume", threadId, secrets: body.secrets });
  }
  return { threadId, turn, since: turn.seq };
}

function onlyGrows(what: string, messageId: string): TenonError {
  return invalidArgument(
    `A stored message cannot be ${what}, since a thread only grows and its tools have run. ` +
      `Fork the thread with { "before": ${JSON.stringify(messageId)} }, and send it to the fork.`,
  );
}

async function takeDecisions(post: Post, thread: ThreadInfo): Promise<ReplyOptions> {
  const { agent, principal, body, message, turns } = post;
  const { id: threadId } = thread;
  for (const { state, approval } of message.parts) {
    if (state !== "approval-responded" || approval?.approved === undefined) continue;
    const { id, approved, reason } = approval;
    // The post may be sent again, or someone else was first. The reply shows what came of it.
    if (thread.status !== "suspended" && isDecided(post.rows, id)) continue;
    const job = { kind: "approve", threadId, id, approved, reason, secrets: body.secrets } as const;
    await agent.continueRun(principal, thread, job).catch(async (error) => {
      const isLate = codeOf(error) === "not_pending";
      if (!isLate || !isDecided(await agent.store.read(threadId), id)) throw error;
    });
  }
  const since = Number(/^reply-(\d+)$/.exec(message.id)?.[1]) || undefined;
  const turn = turns.findLast(({ seq }) => seq <= (since ?? Infinity));
  if (!turn) throw invalidArgument("The last message must be the user's, or a stored reply.");
  return { threadId, turn, since, has: keptParts(message) };
}

function isDecided(rows: readonly StoredEntry[], id: string): boolean {
  return rows.some((row) => row.type === "tenon.approval.decided" && toEvent(row).data.id === id);
}
