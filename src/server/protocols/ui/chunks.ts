// The AI SDK's UI message stream. Its chunks take a client from the parts that it has to the thread's.
import type { Change } from "../../../log/transcript-items.js";
import { isToolPart, type ToolPart, type UIPart } from "../../../log/ui-messages.js";

export type Chunk = { type: string; [field: string]: unknown };

/** What a client says of a part that it has. It only decides what is sent to that client. */
export interface ClientPart {
  type: string;
  toolCallId?: string;
  state?: string;
  input?: unknown;
  approval?: { id: string };
}

type Kind = "text" | "reasoning";

interface OpenPart {
  id: string;
  text: string;
  /** False once the model is asked anew, until its words have caught up with `text`. */
  inStep: boolean;
}

/** No chunk takes words back, so a page is told to hide them. */
const WITHDRAWN = { tenon: { withdrawn: true } };

export class ChunkWriter {
  private readonly open = new Map<Kind, OpenPart>();
  /** The client has the start of a step whose response is not stored yet. */
  private isStepAhead = false;
  private hasStep = false;

  constructor(private readonly sent: ClientPart[]) {}

  /** Sends what is new in `parts`, which only grow. */
  *sync(parts: readonly UIPart[]): Generator<Chunk> {
    const stepStart = this.sent.findLastIndex(({ type }) => type === "step-start");
    const had = Math.min(this.sent.length, parts.length);
    this.sent.length = had;
    for (const [index, part] of parts.entries()) {
      const before = this.sent[index];
      if (part === before) continue;
      this.sent[index] = part;
      if (!before) yield* this.add(part);
      else if (isToolPart(part) && part.toolCallId === before.toolCallId)
        yield* update(part, before, index > stepStart && !this.isStepAhead);
    }
    if (parts.length > had) yield* this.withdraw();
  }

  /** Sends a piece of the response under way. `whole` is all of that kind so far. */
  *stream(change: Change, whole: string, reasoningId: string): Generator<Chunk> {
    if (change.type === "request") for (const open of this.open.values()) open.inStep = false;
    if (change.type !== "delta") return;
    const { kind, text } = change;
    if (!this.isStepAhead) yield* this.startStep();
    this.isStepAhead = true;
    const open = this.open.get(kind);
    if (open?.inStep) yield extend(kind, open, text);
    else if (!open?.text.startsWith(whole)) yield* this.write(kind, reasoningId, whole);
  }

  *end(): Generator<Chunk> {
    yield* this.withdraw();
    if (this.hasStep) yield { type: "finish-step" };
  }

  private *add(part: UIPart): Generator<Chunk> {
    if (part.type === "step-start") {
      if (!this.isStepAhead) yield* this.startStep();
      this.isStepAhead = false;
    } else if (part.type === "text" || part.type === "reasoning") {
      const { id } = yield* this.write(part.type, "id" in part ? part.id : "", part.text);
      this.open.delete(part.type);
      yield { type: `${part.type}-end`, id };
    } else if (isToolPart(part)) {
      yield inputOf(part);
      // No chunk says that a call was approved, so it is sent as one that never asked.
      if (part.state === "output-denied") yield requestOf(part, part.approval.id);
      yield* stateOf(part);
    }
  }

  private *startStep(): Generator<Chunk> {
    yield* this.end();
    this.hasStep = true;
    yield { type: "start-step" };
  }

  /** Makes the open part of this kind hold `whole`. */
  private *write(kind: Kind, reasoningId: string, whole: string): Generator<Chunk, OpenPart> {
    let open = this.open.get(kind);
    if (!open || !whole.startsWith(open.text)) {
      yield* this.withdraw([kind]);
      open = { id: kind === "text" ? kind : reasoningId, text: "", inStep: true };
      this.open.set(kind, open);
      yield { type: `${kind}-start`, id: open.id };
    }
    open.inStep = true;
    if (whole.length > open.text.length) yield extend(kind, open, whole.slice(open.text.length));
    return open;
  }

  private *withdraw(kinds = [...this.open.keys()]): Generator<Chunk> {
    for (const kind of kinds) {
      const open = this.open.get(kind);
      if (open) yield { type: `${kind}-end`, id: open.id, providerMetadata: WITHDRAWN };
      this.open.delete(kind);
    }
  }
}

function extend(kind: Kind, open: OpenPart, delta: string): Chunk {
  open.text += delta;
  return { type: `${kind}-delta`, id: open.id, delta };
}

/** The client finds a call by its input's chunk only in the last step, and would add a second. */
function* update(part: ToolPart, before: ClientPart, isInLastStep: boolean): Generator<Chunk> {
  const isEdited = JSON.stringify(part.input) !== JSON.stringify(before.input);
  const isMoved =
    part.state !== before.state ||
    (part.state === "approval-requested" && part.approval.id !== before.approval?.id);
  if (!isEdited && !isMoved) return;
  if (isInLastStep && (isEdited || part.state === "input-available")) yield inputOf(part);
  yield* stateOf(part);
}

function inputOf({ type, toolCallId, input, providerExecuted }: ToolPart): Chunk {
  const toolName = type.slice("tool-".length);
  return { type: "tool-input-available", toolCallId, toolName, input, providerExecuted };
}

function requestOf({ toolCallId }: ToolPart, approvalId: string): Chunk {
  return { type: "tool-approval-request", toolCallId, approvalId };
}

function* stateOf(part: ToolPart): Generator<Chunk> {
  const { toolCallId } = part;
  const type = `tool-${part.state}`;
  if (part.state === "approval-requested") yield requestOf(part, part.approval.id);
  else if (part.state === "output-available") yield { type, toolCallId, output: part.output };
  else if (part.state === "output-error") yield { type, toolCallId, errorText: part.errorText };
  else if (part.state === "output-denied") yield { type, toolCallId };
}
