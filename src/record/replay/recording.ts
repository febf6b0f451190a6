// What a replay takes from a log: what people, models and tools put in, before any hook touched it.

import { appendTo, type Json } from "../../base/json.js";
import type { SpawnOptions } from "../../extensions.js";
import type { Args } from "../../log/event-fields.js";
import type { Entry, EventData } from "../../log/events.js";
import { type Edit, revertPatch } from "../../log/patch.js";
import { type Input, inputOfMessage } from "../../loop/input.js";
import { TENON } from "../../loop/model/mend/compact.js";
import type { Reply } from "../../loop/model/stream.js";
import { HOOK_NAMES, type HookName } from "../../sdk/hooks.js";
import type { Usage } from "../../sdk/messages.js";
import type { ToolResult } from "../../sdk/tool.js";
import type { RecordedEvent } from "../log-reader.js";

/** A value from outside. If a guard has withheld the original, `value` is as the hooks left it. */
export interface Recorded<T> {
  seq: number;
  value: T;
  withheld: boolean;
}

export type RecordedReply = Recorded<
  Reply | { overflow: string } | { failure: string; fallback: string }
> & {
  model: string;
  /** What it took to get it: what was left out, and the replies that were paid for and not used. */
  mending?: Entry[];
  /** Of an overflow: Tenon then shortened the request itself, which version 0.1.0 never did. */
  isShortened?: boolean;
};

/** A steered message, and where it joined: after that many steps, and perhaps as the run ended. */
export type RecordedSteering = Recorded<string> & { id: string; steps: number; late: boolean };

/** Something that a tool or a subagent did through its `call`. */
export type NestedCall = { seq: number; key: string } & (
  | { kind: "tool"; tool: string; args: Args; authors: readonly string[] }
  | { kind: "spawn"; subagent: string; task: string; options: SpawnOptions }
  | { kind: "ask"; question: string }
  | { kind: "generate"; model: string; usage: Usage; plugin?: string }
);

/** What a logged call's key adds to the key of the code that made it. */
const SUFFIX = /\.[0-9a-f]{10}$/;
/** How the keys of a hook or a command begin. The replay repeats nothing in their place. */
const NOT_STUBBED = [...HOOK_NAMES, "command"].map((name) => `${name}.`);

export function idOf(threadId: string, key: string | number): string {
  return `${threadId}\n${key}`;
}

/** Unless it says otherwise, a map is keyed by `idOf` a thread and a call id, a key or a step. */
export class Recording {
  /** An agent's by step, a plugin's by key. Overflows and failures come before the reply that ended them. */
  readonly replies = new Map<string, RecordedReply[]>();
  readonly results = new Map<string, Recorded<ToolResult>>();
  readonly nested = new Map<string, NestedCall[]>();
  readonly steps = new Map<string, Json | undefined>();
  /** By the `seq` of the entry that started the run. */
  readonly inputs = new Map<number, Recorded<string> & Pick<Input, "files">>();
  readonly steering: RecordedSteering[] = [];
  /** Approvals and questions, by their own id alone. */
  readonly asked = new Map<string, RecordedEvent>();
  /** The `seq` of each reply, result and nested call that the replay gives in its recorded order. */
  readonly turns = new Set<number>();
  /** The hooks that the replay gave a stored text, since the one that they saw is gone. */
  readonly inexact = new Set<string>();
  /** What services and the gate told the flow rule, and what a search found. No tool runs in a replay. */
  readonly observed: (Entry & { seq: number })[] = [];
  private readonly askedCalls = new Set<string>();
  private rootSteps = 0;
  private isLate = false;
  private readonly nestedIds = new Set<string>();
  /** By thread, the mending since its last reply. */
  private readonly mendings = new Map<string, Entry[]>();
  private readonly patches = new Map<string, Edit[]>();
  private readonly starts = new Map<
    string,
    RecordedEvent & { data: EventData["tenon.run.started"] }
  >();

  constructor(events: readonly RecordedEvent[]) {
    // A message is stored before the changes that led to it.
    for (const event of events) this.takePatch(event);
    for (const event of events) this.take(event);
    for (const { seq } of this.results.values()) this.turns.add(seq);
  }

  /** False for a model request that such a hook made. */
  isComparable({ type, data, threadId }: RecordedEvent): boolean {
    if (type !== "tenon.model.requested" || data.purpose !== "plugin") return true;
    return !this.inexact.has(idOf(threadId, (data.key ?? "").replace(SUFFIX, "")));
  }

  private takePatch(event: RecordedEvent): void {
    const { type, data, threadId, seq } = event;
    if (type === "tenon.run.started") this.starts.set(threadId, event);
    if (type === "tenon.approval.requested") this.askedCalls.add(idOf(threadId, data.callId));
    if (type === "tenon.hook.changed" && !data.dryRun) {
      const subject =
        data.id ?? (data.hook === "beforeInput" ? this.starts.get(threadId)?.seq : "");
      const id = idOf(threadId, `${data.hook} ${subject}`);
      // Later changes to a call's arguments may be to a person's, which its caller never gave.
      const isLate = this.askedCalls.has(idOf(threadId, subject ?? ""));
      for (const edit of data.patch)
        if (!isLate || edit.path[0] !== "args") appendTo(this.patches, id, edit);
    }
    // The changes to a response are stored together with it.
    if (type === "tenon.model.response") {
      const open = idOf(threadId, "afterModel ");
      this.patches.set(idOf(threadId, `afterModel ${seq}`), this.patches.get(open) ?? []);
      this.patches.delete(open);
    }
  }

  private take(event: RecordedEvent): void {
    const { type, data, threadId, seq } = event;
    this.takeMending(event);
    this.takeSteering(event);
    if (type === "tenon.run.started") this.starts.set(threadId, event);
    else if (type === "tenon.message.user" && !data.steered)
      this.takeInput(event, inputOfMessage(data.message));
    else if (type === "tenon.model.response") this.takeReply(event, data);
    else if (type === "tenon.model.fell_back") {
      const value = { failure: data.reason, fallback: data.fallback };
      this.addReply(event, data.key, { seq, model: data.model, value, withheld: false });
    } else if (type === "tenon.model.overflowed") {
      const reply = { seq, model: data.model, value: { overflow: data.message }, withheld: false };
      this.addReply(event, data.key, reply);
    } else if (type === "tenon.tool.started" || type === "tenon.approval.requested") {
      const key = "callId" in data ? data.callId : data.id;
      const { value: args } = this.original(event, "beforeTool", key, "args", data.args);
      this.addNested(threadId, {
        kind: "tool",
        seq,
        key,
        tool: data.tool,
        args,
        authors: data.authors ?? [],
      });
    } else if (type === "tenon.tool.finished") this.takeResult(event, data);
    else if (type === "tenon.question.asked") {
      this.addNested(threadId, { kind: "ask", seq, key: data.key, question: data.question });
    } else if (type === "tenon.call.logged") this.steps.set(idOf(threadId, data.key), data.value);
    if ((type === "tenon.flow.marked" && data.observed) || type === "tenon.flow.refused")
      this.observed.push(event);
    if (type === "tenon.tools.found") this.observed.push(event);
    if (type === "tenon.approval.requested" || type === "tenon.question.asked")
      this.asked.set(data.id, event);
  }

  private takeSteering(event: RecordedEvent): void {
    const { type, data, threadId } = event;
    if (threadId.includes("/")) return;
    const isResponse = type === "tenon.model.response" && data.purpose === "agent";
    if (isResponse || type === "tenon.tool.requested") this.rootSteps++;
    if (type === "tenon.inbox.taken") this.isLate = data.late === true;
    if (type !== "tenon.message.user" || !data.steered) return;
    const { id } = data.message;
    const text = this.original(event, "beforeInput", id, "text", inputOfMessage(data.message).text);
    this.steering.push({ ...text, id, steps: this.rootSteps, late: this.isLate });
  }

  private takeMending({ type, data, threadId, step }: RecordedEvent): void {
    if (type === "tenon.model.mended" || (type === "tenon.usage.counted" && data.discarded))
      appendTo(this.mendings, threadId, { threadId, type, data } as Entry);
    const isCut = type === "tenon.model.requested" && data.cut;
    const isCompacted = type === "tenon.thread.compacted" && data.plugin === TENON;
    const overflow = this.replies.get(idOf(threadId, step))?.at(-1);
    if (overflow && (isCut || isCompacted)) overflow.isShortened = true;
  }

  private takeInput(event: RecordedEvent, { text, files }: Input): void {
    const start = this.starts.get(event.threadId);
    if (!start) return;
    const input = this.original(event, "beforeInput", start.seq, "text", text);
    this.inputs.set(start.seq, { ...input, files });
    const slash = event.threadId.lastIndexOf("/");
    if (slash < 0) return;
    const key = decodeURIComponent(event.threadId.slice(slash + 1));
    const spawn = {
      kind: "spawn",
      seq: start.seq,
      key,
      subagent: start.data.agent,
      task: input.value,
      options: { role: start.data.role, output: start.data.output },
    } as const;
    this.addNested(event.threadId.slice(0, slash), spawn);
  }

  private takeReply(event: RecordedEvent, data: EventData["tenon.model.response"]): void {
    const { model, usage, finishReason, key, plugin, masked, fault } = data;
    const { value, ...rest } = this.original(
      event,
      "afterModel",
      event.seq,
      "response",
      data.message,
    );
    const reply = {
      ...rest,
      model,
      value: { content: value.content, usage, finishReason, masked, fault },
    };
    this.addReply(event, key, reply);
    if (key)
      this.addNested(event.threadId, {
        kind: "generate",
        seq: event.seq,
        key,
        model,
        usage,
        plugin,
      });
  }

  /** A result that the loop made up, as for a call that was denied or cut off, is made up again. */
  private takeResult(
    event: RecordedEvent,
    { id, result, ms }: EventData["tenon.tool.finished"],
  ): void {
    const before = this.patches.get(idOf(event.threadId, `beforeTool ${id}`)) ?? [];
    const supplied = before.some(({ path }) => path[0] === "result");
    if (ms === undefined && !supplied) return;
    this.results.set(
      idOf(event.threadId, id),
      this.original(event, "afterTool", id, "result", result),
    );
  }

  private addNested(threadId: string, call: NestedCall): void {
    const id = idOf(threadId, call.key);
    // A call that starts over after a pause is logged again.
    if (!SUFFIX.test(call.key) || this.nestedIds.has(id)) return;
    this.nestedIds.add(id);
    appendTo(this.nested, id.replace(SUFFIX, ""), call);
    if (!NOT_STUBBED.some((start) => call.key.startsWith(start))) this.turns.add(call.seq);
  }

  private addReply(event: RecordedEvent, key: string | undefined, reply: RecordedReply): void {
    appendTo(this.replies, idOf(event.threadId, key ?? event.step), reply);
    if (key) return;
    this.turns.add(event.seq);
    reply.mending = this.mendings.get(event.threadId);
    this.mendings.delete(event.threadId);
  }

  private original<T>(
    { threadId, seq }: RecordedEvent,
    hook: HookName,
    subject: string | number,
    field: string,
    value: T,
  ): Recorded<T> {
    const patch = this.patches.get(idOf(threadId, `${hook} ${subject}`)) ?? [];
    const before = revertPatch(
      { [field]: value },
      patch.filter(({ path }) => path[0] === field),
    );
    return { seq, value: before?.[field] ?? value, withheld: !before };
  }
}
