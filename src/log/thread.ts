import { freeze, type Json } from "../base/json.js";
import { type Message, textOf, toolCallsOf } from "../sdk/messages.js";
import type { Outcome, Pending } from "../sdk/outcome.js";
import type { ToolInfo, ToolResult } from "../sdk/tool.js";
import type { ReplyFault, ToolSearch } from "./event-table.js";
import type { Entry, EventData, FinalCall } from "./events.js";
import { compacted, legalName, sendable, toModelOutput } from "./messages.js";
import { NO_OMISSIONS, type Omissions, withOmissions, withoutUnsure } from "./omissions.js";
import { applyPatch } from "./patch.js";

export interface Setup {
  system: string;
  tools: readonly ToolInfo[];
}

export interface ToolCall {
  id: string;
  tool: string;
  /** As the caller gave them: they may be anything. */
  args: unknown;
  authors: readonly string[];
  /** A secret in `args` has become the mask, so the call must not run. */
  masked?: boolean;
  /** The request did not offer its tool, so the call must not run. */
  unoffered?: true;
  /** The finish reason of a response that was cut off, whose calls must not run. */
  cutOffBy?: string;
}

/** A model response, and what has come of it so far. */
export interface Step {
  calls: ToolCall[];
  /** Set when the response, or the result of a final tool, is an answer. */
  answer?: string;
  finishReason: string;
  fault?: ReplyFault;
  search?: ToolSearch;
  ended: boolean;
  /** Its one call came from outside, and no model waits for the result. */
  direct?: true;
}

export interface CallRecord {
  tool: string;
  phase: "asked" | "started" | "suspended" | "finished";
  final?: FinalCall;
  approval?: Approval;
  result?: ToolResult;
}

export type ApprovalRequest = EventData["tenon.approval.requested"];

/** What a person was asked, and their decision once there is one. */
export interface Approval extends Partial<EventData["tenon.approval.decided"]> {
  id: string;
  request: ApprovalRequest;
}

/** What the log of one thread adds up to. It changes only by `apply`, one entry at a time. */
export class Thread {
  agent = "";
  /** The model's view. */
  messages: Message[] = [];
  /** The id of the last message that began a run. */
  requestId: string | undefined;
  /** The ids of the messages that have steered it since, and so are part of that request. */
  steeredIds: readonly string[] = [];
  /** Of all that has come from the inbox. */
  readonly takenIds = new Set<string>();
  /** By model, what its requests go without. */
  readonly omissions = new Map<string, Omissions>();
  /** The system prompt and tools of the last request. */
  setup: Setup = { system: "", tools: [] };
  /** The tools that it has found or called unoffered, in order. The later the need, the higher the number. */
  readonly found = new Map<string, number>();
  step: Step | undefined;
  steps = 0;
  /** Runs begun, resumed ones included. */
  starts = 0;
  /** Runs that are over for good, as a waiting one is not. */
  ends = 0;
  /** How the last run ended; undefined while one is under way, or was cut off. */
  outcome: Outcome | undefined;
  /** The last user message has had its answer, so there is nothing to resume. */
  idle = true;
  stop: EventData["tenon.run.stopping"] | undefined;
  lastWords = "";
  sentBack = { continue: 0, output: 0 };
  /** Answers that hooks have sent back since the model last had a tool's result to work on. */
  continuationsInARow = 0;
  faultsInARow = 0;
  private finds = 0;
  /** The run works on a user message, as one that a command replies to does not. */
  private answering = false;
  readonly usedCallIds = new Set<string>();
  readonly calls = new Map<string, CallRecord>();
  readonly questions = new Map<string, { id: string; answer?: string }>();
  readonly pending = new Map<string, Pending>();
  readonly logged = new Map<string, Json | undefined>();
  readonly state = new Map<string, Map<string, Json | undefined>>();
  /** By id, the calls of the last response that have no result yet. */
  private open = new Map<string, ToolCall>();
  /** Context that must wait until the open calls have their results. */
  private held: Message[] = [];

  constructor(readonly id: string) {}

  openCalls(): ToolCall[] {
    return [...this.open.values()];
  }

  approval(id: string): Approval | undefined {
    return [...this.calls.values()].find(({ approval }) => approval?.id === id)?.approval;
  }

  apply({ type, data }: Entry): void {
    switch (type) {
      case "tenon.run.started":
        this.agent = data.agent;
        this.starts++;
        this.answering = data.source === "resume";
        this.outcome = undefined;
        break;
      case "tenon.run.stopping":
        this.stop ??= data;
        break;
      case "tenon.run.ended":
        this.endRun(data);
        break;
      case "tenon.inbox.taken":
        this.takenIds.add(data.id);
        break;
      case "tenon.message.user":
        this.messages.push(data.message);
        if (data.steered) {
          this.steeredIds = [...this.steeredIds, data.message.id];
          // Not `startStep`: a hook that waited before this step must find its logged calls again.
          this.step = undefined;
          break;
        }
        this.steeredIds = [];
        this.requestId = data.message.id;
        for (const [model, known] of this.omissions)
          this.omissions.set(model, withoutUnsure(known));
        this.idle = false;
        this.answering = true;
        this.lastWords = "";
        this.startStep(undefined);
        break;
      case "tenon.message.imported":
        this.messages.push(data.message);
        for (const { toolCallId } of toolCallsOf(data.message)) this.usedCallIds.add(toolCallId);
        break;
      case "tenon.message.context":
        (this.open.size > 0 ? this.held : this.messages).push(data.message);
        if (data.cause) this.sendBack(data.cause);
        break;
      case "tenon.thread.compacted":
        this.messages = [...compacted(this.messages, data)];
        break;
      case "tenon.model.mended": {
        const known = this.omissions.get(data.model) ?? NO_OMISSIONS;
        this.omissions.set(data.model, withOmissions(known, data.leftOut));
        break;
      }
      case "tenon.model.requested":
        if (data.purpose === "agent") this.setup = applyPatch(this.setup, data.setup ?? []);
        break;
      case "tenon.model.response":
        if (data.purpose === "agent") this.takeResponse(data);
        break;
      case "tenon.tool.requested":
        this.takeRequest(data);
        break;
      case "tenon.tool.started":
        this.updateCall(data.id, { tool: data.tool, phase: "started", final: data });
        break;
      case "tenon.tool.suspended":
        this.updateCall(data.id, { tool: data.tool, phase: "suspended" });
        break;
      case "tenon.tool.finished":
        this.takeResult(data);
        break;
      case "tenon.tools.found":
        for (const tool of data.tools.toReversed()) this.found.set(tool, ++this.finds);
        break;
      case "tenon.step.ended":
        if (this.step) this.step.ended = true;
        break;
      case "tenon.approval.requested":
        this.requestApproval(data);
        break;
      case "tenon.approval.decided":
        this.decide(data);
        break;
      case "tenon.question.asked":
        this.questions.set(data.key, { id: data.id });
        this.pending.set(data.id, {
          kind: "question",
          id: data.id,
          threadId: this.id,
          question: data.question,
        });
        break;
      case "tenon.question.answered":
        this.pending.delete(data.id);
        for (const question of this.questions.values()) {
          if (question.id === data.id) question.answer = data.answer;
        }
        break;
      case "tenon.state.set":
        this.state.set(
          data.plugin,
          (this.state.get(data.plugin) ?? new Map()).set(data.key, data.value),
        );
        break;
      case "tenon.call.logged":
        this.logged.set(data.key, data.value);
        break;
    }
  }

  private endRun({ endedBy: _, usage: _usage, ...outcome }: EventData["tenon.run.ended"]): void {
    this.outcome = outcome;
    if (outcome.status === "waiting") return;
    this.ends++;
    this.idle ||= this.step?.direct ?? (this.answering && outcome.status === "done");
    this.stop = undefined;
    this.sentBack = { continue: 0, output: 0 };
    this.continuationsInARow = 0;
    this.faultsInARow = 0;
    this.startStep(undefined);
  }

  private sendBack(cause: "continue" | "output" | "call"): void {
    if (cause !== "call") this.sentBack[cause]++;
    if (cause === "continue") this.continuationsInARow++;
    this.startStep(undefined);
  }

  /** What was kept for resuming the last step is of no more use. */
  private startStep(step: Step | undefined): void {
    this.step = step;
    this.open = new Map(step?.calls.map((call) => [call.id, call]));
    for (const kept of [this.calls, this.questions, this.pending, this.logged]) kept.clear();
  }

  private takeResponse({
    message,
    finishReason,
    authors,
    masked,
    unoffered,
    search,
    fault: found,
  }: EventData["tenon.model.response"]): void {
    const isCutOff = found?.kind === "cut-off-call";
    const calls = toolCallsOf(message).map(({ toolCallId: id, toolName, input }) => ({
      id,
      tool: toolName,
      args: input,
      authors: authors && Object.hasOwn(authors, id) ? (authors[id] ?? []) : [],
      masked: masked?.includes(id),
      ...(unoffered?.includes(id) && { unoffered: true as const }),
      ...(isCutOff && { cutOffBy: finishReason }),
    }));
    // A hook may have made real calls of what the model wrote.
    const fault = isCutOff || calls.length === 0 ? found : undefined;
    this.faultsInARow = fault ? this.faultsInARow + 1 : 0;
    for (const call of calls) this.usedCallIds.add(call.id);
    for (const { tool } of calls.filter((call) => !call.unoffered)) {
      if (this.found.has(tool) || !this.setup.tools.some(({ name }) => name === tool))
        this.found.set(tool, ++this.finds);
    }
    const text = textOf(message);
    // Providers refuse a message that says nothing.
    if (text || calls.length) this.messages.push(sendable(message));
    this.steps++;
    if (!fault) this.lastWords = text || this.lastWords;
    const answer = calls.length ? undefined : text;
    this.startStep({ calls, answer, finishReason, fault, search, ended: false });
  }

  private takeRequest(call: EventData["tenon.tool.requested"]): void {
    this.usedCallIds.add(call.id);
    this.steps++;
    this.idle = false;
    const calls = [{ ...call, authors: [] }];
    this.startStep({ calls, finishReason: "tool-calls", ended: false, direct: true });
  }

  private takeResult({ id, tool, result, final }: EventData["tenon.tool.finished"]): void {
    this.updateCall(id, { tool, phase: "finished", result });
    const { step } = this;
    if (!step || !this.open.delete(id)) return;
    const { output } = result;
    if (final) step.answer = typeof output === "string" ? output : JSON.stringify(output);
    else this.continuationsInARow = 0;
    if (step.direct) {
      // The caller gets the context, with the result.
      this.held = [];
      return;
    }
    if (this.open.size > 0) return;
    const content = step.calls.map((call) => ({
      type: "tool-result" as const,
      toolCallId: call.id,
      toolName: legalName(call.tool),
      output: toModelOutput(this.calls.get(call.id)?.result ?? result),
    }));
    this.messages.push(
      freeze({ id: `results-${this.steps}`, role: "tool", content }),
      ...this.held,
    );
    this.held = [];
  }

  private requestApproval(request: ApprovalRequest): void {
    const { id, callId, tool, args, reason, allowsAlways } = request;
    this.updateCall(callId, { tool, phase: "asked", final: request, approval: { id, request } });
    const pending = {
      kind: "approval",
      id,
      threadId: this.id,
      callId,
      tool,
      args,
      reason,
    } as const;
    this.pending.set(id, allowsAlways === undefined ? pending : { ...pending, allowsAlways });
  }

  private decide(decision: EventData["tenon.approval.decided"]): void {
    this.pending.delete(decision.id);
    Object.assign(this.approval(decision.id) ?? {}, decision);
  }

  private updateCall(id: string, change: CallRecord): void {
    this.calls.set(id, { ...this.calls.get(id), ...change });
  }
}
