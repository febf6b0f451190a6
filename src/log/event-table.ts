// Every event of Tenon's own: with its data and its summary. The stored ones are the format of a
// thread's log, and stored logs must keep opening: add to it, and change nothing.
import { oneLine } from "../base/text.js";
import { textOf, toolCallsOf } from "../sdk/messages.js";
import { type Mark, outputText } from "../sdk/tool.js";
import * as field from "./event-fields.js";
import { flag, internal, listOf, number, oneOf, optional, text } from "./event-fields.js";
import { textOrFiles } from "./files.js";
import { describeOmissions, omissionList } from "./omissions.js";
import { describeOptions, runOptionFields } from "./run-options.js";

/**
 * `stored` events are in the log and in a run's stream, `quiet` ones in the log alone, and `live`
 * ones in the stream alone. A `runtime` event belongs to no thread.
 */
export type EventKind = "stored" | "quiet" | "live" | "runtime";

export interface EventRow<Kind extends EventKind, Shape extends field.Fields> {
  kind: Kind;
  data: Shape;
  /** The sender of a `runtime` event writes its summary. */
  summary?(data: field.DataOf<Shape>): string;
}

type RowMaker<Kind extends EventKind> = <Shape extends field.Fields>(
  data: Shape,
  summary?: (data: field.DataOf<Shape>) => string,
) => EventRow<Kind, Shape>;

const stored: RowMaker<"stored"> = (data, summary) => ({ kind: "stored", data, summary });
const quiet: RowMaker<"quiet"> = (data, summary) => ({ kind: "quiet", data, summary });
const live: RowMaker<"live"> = (data, summary) => ({ kind: "live", data, summary });
const runtime: RowMaker<"runtime"> = (data) => ({ kind: "runtime", data });

export interface ToolSearch {
  tool: string;
  hidden: readonly string[];
}

const faultFields = {
  kind: oneOf("written-call", "unreadable-call", "cut-off-call"),
  /** What the service said. */
  detail: optional(text),
};
export type ReplyFault = field.DataOf<typeof faultFields>;

/** The events that can open a thread, each with what its summary has before the thread's title. */
export const OPENING_LABELS = { "tenon.message.user": "User: ", "tenon.tool.requested": "Call: " };

export const EVENTS = {
  "tenon.run.started": stored(
    {
      source: oneOf("new", "continue", "resume"),
      agent: text,
      /** Of a child: the key of the `call.step` in which it was started. */
      step: optional(text),
      /** Of a child: the model role that its workflow asked for. */
      role: optional(text),
      guards: optional(field.names),
      /** The run option: who owns the thread. */
      user: optional(text),
      metadata: optional(field.record),
      /** A chat client's id for the message or the answer that it sent. */
      messageId: optional(text),
      /** The names of the secrets that it was given. */
      secrets: optional(field.names),
      output: optional(field.jsonSchema),
      workspace: internal(text),
      /** Of a run with an idempotency key: that of the key's claim. */
      inputHash: internal(text),
      /** Present when it is not that of the run before. */
      hookOrder: internal(field.hookOrder),
      /** Its requests are held to `tools.max_offered`, as those of version 0.1.0 were not. */
      budgeted: internal(flag),
      /** The agent is not asked: the run turns a slash command into its text, or serves a schedule. */
      expandOnly: internal(flag),
    },
    ({ agent, source }) => `${agent} ${source === "resume" ? "resumed" : "started"}`,
  ),
  /** Quiet, since `system` is not for whoever follows the thread. */
  "tenon.run.configured": quiet(runOptionFields, (data) => `Options: ${describeOptions(data)}`),
  "tenon.run.stopping": stored(
    {
      plugin: text,
      reason: text,
      status: oneOf("done", "failed", "limit"),
      code: internal(field.errorCode),
    },
    ({ plugin, reason }) => `${plugin} stops the run: ${oneLine(reason)}`,
  ),
  "tenon.run.ended": stored(
    {
      status: oneOf("done", "failed", "waiting", "limit", "cancelled"),
      text,
      reason: optional(text),
      error: optional(field.error),
      pending: field.pending,
      missingSecrets: optional(field.names),
      /** What the run has spent, subagents and plugins included. A subagent's end has none. */
      usage: optional(field.usage),
      /** The action that ended the run from outside, while it was waiting or cut off. */
      endedBy: internal(oneOf("cancel", "message")),
    },
    ({ status, reason }) => `Run ended: ${status}${reason ? `. ${oneLine(reason)}` : ""}`,
  ),
  /** Comes before the entries that one item of the inbox held. `late`: the run was ending. */
  "tenon.inbox.taken": quiet({ id: text, late: internal(flag) }, () => "Took a steered message"),
  "tenon.message.user": stored(
    { message: field.userMessage, steered: optional(flag) },
    ({ message }) => OPENING_LABELS["tenon.message.user"] + oneLine(textOrFiles(message)),
  ),
  "tenon.message.imported": stored(
    { message: field.message },
    ({ message }) => `Imported (${message.role}): ${oneLine(textOrFiles(message))}`,
  ),
  /** With a `cause`, the answer was sent back: by a hook, as empty or unfit, or for a faulty call. */
  "tenon.message.context": stored(
    {
      message: field.userMessage,
      plugin: optional(text),
      cause: optional(oneOf("continue", "output", "call")),
    },
    ({ message, plugin }) => `${plugin ?? "Tenon"} told the model: ${oneLine(textOf(message))}`,
  ),
  "tenon.thread.compacted": stored(
    {
      through: text,
      message: field.userMessage,
      plugin: text,
      /** The id of the user's current request, which stays. */
      keeps: internal(text),
      /** So do the messages that steered it. */
      keepsSteered: internal(field.names),
    },
    ({ plugin }) => `${plugin} compacted the history`,
  ),
  /** What comes before it was copied from another thread, whose owner, guards and marks it names. */
  "tenon.thread.forked": quiet(
    {
      from: text,
      user: optional(text),
      guards: field.names,
      marks: field.object<Partial<Record<Mark, string>>>({
        outside: optional(text),
        private: optional(text),
      }),
    },
    ({ from }) => `Forked from ${from}`,
  ),
  "tenon.model.requested": quiet(
    {
      model: text,
      purpose: field.purpose,
      /** The agent's system prompt and tools are those of its last request, with this applied. */
      setup: internal(field.patch),
      /** The agent's messages are the model's view, with this applied. */
      patch: internal(field.patch),
      /** Tenon has cut its longest pieces, after an overflow. */
      cut: internal(flag),
      /** Of a plugin's request, only these three are kept. */
      plugin: internal(text),
      key: internal(text),
      digest: internal(text),
    },
    ({ model }) => `Asked ${model}`,
  ),
  "tenon.model.started": live(
    { model: text, purpose: field.purpose },
    ({ model }) => `Asking ${model}`,
  ),
  "tenon.model.delta": live({ kind: oneOf("text", "reasoning"), text }, ({ text }) => text),
  "tenon.model.overflowed": stored(
    { model: text, message: text, key: internal(text) },
    ({ model }) => `The request was too long for ${model}`,
  ),
  "tenon.model.mended": stored(
    { model: text, leftOut: omissionList, reason: text },
    ({ model, leftOut, reason }) =>
      `${model} goes without ${describeOmissions(leftOut)}. ${oneLine(reason.replace(`${model}: `, ""))}`,
  ),
  "tenon.model.retry": stored(
    { model: text, attempt: number, seconds: number, reason: text },
    ({ model, seconds, reason }) =>
      `${model} failed; trying again in ${seconds} s: ${oneLine(reason)}`,
  ),
  "tenon.model.fell_back": stored(
    { model: text, fallback: text, purpose: field.purpose, reason: text, key: internal(text) },
    ({ fallback, reason }) => `Asking the fallback ${fallback}, after ${oneLine(reason)}`,
  ),
  "tenon.model.response": stored(
    {
      message: field.assistantMessage,
      usage: field.usage,
      model: text,
      purpose: field.purpose,
      finishReason: text,
      ms: number,
      plugin: optional(text),
      /** The model tried to call a tool, and no call came of it that may run. */
      fault: optional(field.object<ReplyFault>(faultFields)),
      /** The ids of the calls whose arguments held a secret, and so are not as they were given. */
      masked: optional(listOf(text)),
      /** The ids of the calls whose tool was not in the request. They do not run. */
      unoffered: optional(listOf(text)),
      /** Set if it calls `find_tools`: the name that this went by, and the tools that hooks hid. */
      search: internal(field.object<ToolSearch>({ tool: text, hidden: field.names })),
      /** Names a plugin's request. */
      key: internal(text),
      suppliedBy: internal(text),
      /** By call id, the confined plugins that put a call in the response. */
      authors: internal(field.recordOf(listOf(text))),
    },
    ({ message, model, plugin }) => {
      const calls = toolCallsOf(message).map((call) => call.toolName);
      const said = calls.length
        ? `calls ${oneLine(calls.join(", "))}`
        : `says: ${oneLine(textOf(message))}`;
      return `${model}${plugin ? `, asked by ${plugin},` : ""} ${said}`;
    },
  ),
  "tenon.usage.counted": quiet(
    {
      model: text,
      usage: field.usage,
      plugin: optional(text),
      embedding: optional(flag),
      /** Of a reply that only showed what the model accepts. */
      discarded: internal(flag),
    },
    ({ usage }) => `${usage.inputTokens} tokens in, ${usage.outputTokens} out`,
  ),
  /** A call from outside, as from an MCP client. It is a step of its own, and the whole run. */
  "tenon.tool.requested": stored(
    { id: text, tool: text, args: field.record, masked: optional(flag) },
    ({ tool, args }) =>
      `${OPENING_LABELS["tenon.tool.requested"]}${oneLine(tool)} ${oneLine(args)}`,
  ),
  "tenon.tool.started": stored(
    { id: text, ...field.finalCall },
    ({ tool, args }) => `${tool} ${oneLine(args)}`,
  ),
  "tenon.tool.suspended": stored(
    { id: text, tool: text },
    ({ tool }) => `${tool} waits for a person`,
  ),
  "tenon.tool.finished": stored(
    {
      id: text,
      tool: text,
      result: field.result,
      ran: field.boolean,
      ms: optional(number),
      final: optional(flag),
    },
    ({ tool, result }) =>
      `${tool} ${result.isError ? "failed" : "returned"}: ${oneLine(outputText(result.output))}`,
  ),
  /** `find_tools` found them, the best first. The thread's later requests offer them. */
  "tenon.tools.found": quiet(
    { tools: field.names },
    ({ tools }) => `Found ${oneLine(tools.join(", "))}`,
  ),
  "tenon.progress": live(
    { plugin: text, message: text, done: optional(number), total: optional(number) },
    ({ message }) => message,
  ),
  "tenon.step.ended": quiet({ step: number }, ({ step }) => `Step ${step} ended`),
  "tenon.approval.requested": stored(
    {
      id: text,
      callId: text,
      ...field.finalCall,
      permissions: optional(field.names),
      /** Under `flow: ask`, the hosts that an approval lets it send to. */
      sends: internal(field.names),
      askers: internal(field.names as field.Field<readonly field.Asker[]>),
      /** The plugins whose permissions bound the calls of its thread. */
      actingFor: internal(field.names),
      reason: text,
      allowsAlways: optional(field.boolean),
    },
    ({ tool, args }) => `Approval needed: ${tool} ${oneLine(args)}`,
  ),
  "tenon.approval.decided": stored(
    {
      id: text,
      approved: field.boolean,
      reason: optional(text),
      by: optional(text),
      args: optional(field.record),
      always: optional(field.flag),
    },
    ({ id, approved, by, args, always }) =>
      [
        `${id} ${approved ? "approved" : "denied"}`,
        by && `by ${oneLine(by)}`,
        args && `with ${oneLine(args)}`,
        always && "for the rest of the thread",
      ]
        .filter(Boolean)
        .join(" "),
  ),
  "tenon.question.asked": stored(
    { id: text, key: text, question: text },
    ({ question }) => `Question: ${oneLine(question)}`,
  ),
  "tenon.question.answered": stored(
    { id: text, answer: text, plugin: optional(text) },
    ({ answer, plugin }) => `${plugin ?? "A person"} answered: ${oneLine(answer)}`,
  ),
  "tenon.hook.changed": stored(
    {
      plugin: text,
      hook: field.hookName,
      patch: field.patch,
      ms: number,
      id: optional(text),
      dryRun: optional(flag),
    },
    ({ plugin, hook, patch, dryRun }) => {
      const fields = [...new Set(patch.map((edit) => edit.path[0]))].join(", ");
      return `${plugin} (${hook}) ${dryRun ? "would have returned" : "returned"} ${fields}`;
    },
  ),
  "tenon.hook.failed": stored(
    { plugin: text, hook: field.hookName, message: text, id: optional(text) },
    ({ plugin, hook, message }) => `${plugin} (${hook}) failed: ${oneLine(message)}`,
  ),
  "tenon.plugin.blamed": stored(
    { plugin: text, user: text, count: number, refusedSeconds: optional(number) },
    ({ plugin, count, refusedSeconds }) =>
      refusedSeconds
        ? `${plugin} has failed ${count} times for this user, and is not called for them for ${refusedSeconds} s`
        : `${plugin} crashed or stalled on this user's call`,
  ),
  "tenon.plugin.quarantined": stored(
    { plugin: text, message: text },
    ({ plugin, message }) => `${plugin} is quarantined: ${oneLine(message)}`,
  ),
  "tenon.flow.marked": quiet(
    {
      mark: oneOf("outside", "private"),
      source: text,
      /** A service saw it happen. It does not follow from a tool's labels. */
      observed: internal(flag),
    },
    ({ mark, source }) => `Marked ${mark} by ${source}`,
  ),
  "tenon.flow.refused": quiet(
    {
      host: text,
      /** A digest of the tool's name and arguments. */
      call: internal(text),
    },
    ({ host }) => `The flow rule kept a call from ${host}`,
  ),
  "tenon.network.refused": stored({ plugin: text, host: text, reason: text }, ({ reason }) =>
    oneLine(reason),
  ),
  "tenon.state.set": quiet(
    { plugin: text, key: text, value: optional(field.json) },
    ({ plugin, key }) => `${plugin} set ${oneLine(key)}`,
  ),
  "tenon.call.logged": quiet({ key: text, value: optional(field.json) }, () => "A step was logged"),
  /** The server's word for a run whose end was not stored, or was withheld. */
  "tenon.run.interrupted": live({ error: field.error }, ({ error }) => error.message),
  "tenon.model.found": runtime({ model: text, because: text }),
  "tenon.model.defaulted": runtime({ role: text, model: text }),
  "tenon.plugin.failed": runtime({ plugin: text, message: text }),
  "tenon.plugin.reloaded": runtime({ plugin: text, version: text }),
  "tenon.plugin.crashed": runtime({ plugin: text, message: text, count: number }),
  "tenon.plugin.health": runtime({ plugin: text, status: text, message: optional(text) }),
};
