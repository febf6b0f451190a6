// The transcript in the shape of the AI SDK's `UIMessage`. A message's id comes from the log, and a
// part is replaced, never changed.
import type { Json } from "../base/json.js";
import type { Pending } from "../sdk/outcome.js";
import { outputText } from "../sdk/tool.js";
import type { Args } from "./event-fields.js";
import type { EventPair } from "./events.js";
import { checkShown } from "./shown-event.js";
import { Transcript } from "./transcript.js";
import type { ApprovalItem, CallItem, Change, EndingItem, Item } from "./transcript-items.js";

type Decided<Approved> = { id: string; approved: Approved; reason?: string };

export type ToolPart = {
  type: `tool-${string}`;
  toolCallId: string;
  input: Args;
  /** Tells the AI SDK's client that the call is not its to run. */
  providerExecuted: true;
} & (
  | { state: "input-available" }
  | { state: "approval-requested"; approval: { id: string } }
  | { state: "output-available"; output: Json; approval?: Decided<true> }
  | { state: "output-error"; errorText: string; approval?: Decided<true> }
  | { state: "output-denied"; approval: Decided<false> }
);

export type UIPart =
  | { type: "step-start" }
  | { type: "text"; text: string; state?: "done" }
  | { type: "reasoning"; id: string; text: string; state: "done" }
  | { type: "file"; mediaType: string; filename?: string; url: string }
  | ToolPart;

/** Assignable to `UIMessage` of the AI SDK, version 6. */
export interface UIMessage {
  id: string;
  role: "user" | "assistant";
  /** Of an assistant's message: how its run stands, and why if it did not finish. */
  metadata?: { status: EndingItem["status"] | "running" | "interrupted"; reason?: string };
  parts: UIPart[];
}

export interface PlacedMessage {
  message: UIMessage;
  /** The `seq` of the event that began it: the start of a run, or what a person said. */
  seq: number;
}

interface Call {
  item: CallItem;
  approval?: ApprovalItem;
  place?: { parts: UIPart[]; index: number };
}

export function isToolPart(part: UIPart): part is ToolPart {
  return "toolCallId" in part;
}

/** The question that a person's next message answers. None is put while an approval waits. */
export function openQuestion(pending: readonly Pending[]) {
  const questions = pending.filter((item) => item.kind === "question");
  return questions.length === pending.length ? questions[0] : undefined;
}

/** Takes a thread's events from the start of any run that had a message. */
export class UIMessages {
  readonly transcript = new Transcript();
  readonly placed: PlacedMessage[] = [];
  /** The `seq` of the assistant's message that is under way, or is to come. */
  replySeq = 0;
  /** Names the reasoning of the next response, which is streamed before it has an id of its own. */
  reasoningId = "";
  #reply: UIMessage | undefined;
  /** What the run's start said of the message that follows it. */
  #opening: { seq: number; id?: string } | undefined;
  #asked: string | undefined;
  readonly #calls = new Map<string, Call>();

  /** A file's `url` is its id, for the caller to replace. */
  apply({ logged, shown }: EventPair): Change[] {
    const { seq, threadId, type } = logged;
    // Where a message begins is the log's to say. What it holds is what the hooks let through.
    const said = type === "tenon.run.started" ? logged : shown;
    const data = said?.type === type ? said.data : {};
    const event = checkShown({ ...logged, data, summary: "" });
    const isRoot = !threadId.includes("/");
    if (isRoot && event.type === "tenon.run.started") {
      this.#opening = { seq, id: event.data.messageId };
      if (event.data.source !== "resume") this.#endReply(seq);
      else if (this.#reply) this.#reply.metadata = { status: "running" };
    }
    const changes = this.transcript.apply(event);
    // Such a message does not begin with the run: it follows imported ones, or steers the run.
    if (type === "tenon.message.imported" || (type === "tenon.message.user" && this.#reply))
      this.#opening = undefined;
    for (const change of changes) {
      if (change.type !== "item") continue;
      if (isRoot) this.#takeOfRoot(change.item, seq);
      this.#takeOfAny(change.item, seq, isRoot ? "" : `${threadId}/`);
    }
    return changes;
  }

  #takeOfRoot(item: Item, seq: number): void {
    if (item.kind === "user") {
      const { id, text, files = [] } = item;
      const parts = files.map(
        ({ id: url, size: _, ...file }): UIPart => ({ type: "file", ...file, url }),
      );
      if (text || parts.length === 0) parts.push({ type: "text", text });
      // A message that steers a run ends the reply before it.
      if (this.#reply) this.#reply.metadata = { status: "done" };
      this.#addUser(id, seq, parts);
    } else if (item.kind === "reply") {
      const { text, reasoning } = item;
      const { parts } = this.#openReply();
      parts.push({ type: "step-start" });
      if (reasoning)
        parts.push({ type: "reasoning", id: this.reasoningId, text: reasoning, state: "done" });
      if (text) parts.push({ type: "text", text, state: "done" });
      this.reasoningId = `reasoning-${seq}`;
      this.#opening = undefined;
    } else if (item.kind === "ending") {
      const { status, reason, pending } = item;
      const reply = this.#openReply();
      const isCutShort = reason && status !== "done" && status !== "waiting";
      reply.metadata = { status, ...(isCutShort && { reason }) };
      const question = openQuestion(pending);
      if (!question || question.id === this.#asked) return;
      this.#asked = question.id;
      reply.parts.push({ type: "text", text: question.question, state: "done" });
    }
  }

  /** Of a subagent, only what needs a person is shown. `prefix` keeps its calls' ids apart. */
  #takeOfAny(item: Item, seq: number, prefix: string): void {
    if (item.kind === "question" && item.answer !== undefined && !item.plugin) {
      if (this.#reply) this.#reply.metadata = { status: "waiting" };
      this.#addUser(answerId(seq), seq, [{ type: "text", text: item.answer }]);
    } else if (item.kind === "call") {
      const id = prefix + item.id;
      const call = { ...this.#calls.get(id), item };
      this.#calls.set(id, call);
      // The client sends its decisions only when no call of the step is open, so one that is queued
      // or is about to ask for approval is not shown yet. A question is shown as text.
      const hasBegun = item.status !== "pending" && item.status !== "waiting";
      if (call.place || (hasBegun && !prefix && item.tool !== "ask_user")) this.#show(id, call);
    } else if (item.kind === "approval") {
      const id = prefix + item.callId;
      const call = this.#calls.get(id);
      if (call) this.#show(id, Object.assign(call, { approval: item }));
    }
  }

  #show(id: string, call: Call): void {
    const part = toolPart(id, call);
    if (!call.place) {
      const { parts } = this.#openReply();
      // A call that waits for this one must not be in its step, for the same reason.
      if (call.approval && hasOpenCall(parts)) parts.push({ type: "step-start" });
      call.place = { parts, index: parts.length };
    }
    call.place.parts[call.place.index] = part;
  }

  #addUser(id: string, seq: number, parts: UIPart[]): void {
    const message: UIMessage = { id: this.#opening?.id ?? id, role: "user", parts };
    this.placed.push({ message, seq: this.#opening?.seq ?? seq });
    this.#opening = undefined;
    this.#endReply(seq);
  }

  #endReply(seq: number): void {
    this.#reply = undefined;
    this.replySeq = seq;
    this.reasoningId = `reasoning-${seq}`;
  }

  #openReply(): UIMessage {
    if (this.#reply) return this.#reply;
    const seq = this.replySeq;
    const metadata = { status: "running" } as const;
    this.#reply = { id: replyId(seq), role: "assistant", metadata, parts: [] };
    this.placed.push({ message: this.#reply, seq });
    return this.#reply;
  }
}

export function replyId(seq: number): string {
  return `reply-${seq}`;
}

export function answerId(seq: number): string {
  return `answer-${seq}`;
}

function hasOpenCall(parts: readonly UIPart[]): boolean {
  const step = parts.slice(parts.findLastIndex(({ type }) => type === "step-start") + 1);
  return step.some((part) => isToolPart(part) && part.state === "input-available");
}

function toolPart(toolCallId: string, { item, approval }: Call): ToolPart {
  const { tool, args: input, status, result } = item;
  const call = { type: `tool-${tool}`, toolCallId, input, providerExecuted: true } as const;
  const isOver = status === "done" || status === "failed" || status === "unknown";
  if (approval && !approval.decision && !isOver)
    return { ...call, state: "approval-requested", approval: { id: approval.id } };

  const { approved, reason } = approval?.decision ?? {};
  const decided = approval && { id: approval.id, ...(reason && { reason }) };
  if (decided && approved === false)
    return { ...call, state: "output-denied", approval: { ...decided, approved } };
  if (!isOver) return { ...call, state: "input-available" };

  const over = { ...call, ...(decided && approved && { approval: { ...decided, approved } }) };
  if (status === "done")
    return { ...over, state: "output-available", output: (result?.output ?? null) as Json };
  const errorText = result ? outputText(result.output) : "Its result is not shown.";
  return { ...over, state: "output-error", errorText };
}
