// What a person sees of a thread. The terminal, the console and the widget all draw from this fold.
// It is part of the widget's script, so it takes events that are checked already.
import { isRecord, type Json } from "../base/json.js";
import { type AssistantMessage, type Message, type ToolMessage, textOf } from "../sdk/messages.js";
import type { Pending } from "../sdk/outcome.js";
import type { Args } from "./event-fields.js";
import { filesOf } from "./files.js";
import type { Goal, ShownEvent } from "./shown-event.js";
import type {
  ApprovalItem,
  CallItem,
  Change,
  Item,
  NoteItem,
  QuestionItem,
  ReplyItem,
  TranscriptThread,
} from "./transcript-items.js";

type EventOf<Type extends ShownEvent["type"]> = Extract<ShownEvent, { type: Type }>;

const EMPTY_DRAFT: ReplyItem = {
  kind: "reply",
  id: "draft",
  text: "",
  reasoning: "",
  fromModel: true,
};

/**
 * Takes the events of a root thread and its subagents, live or from the log, from any point on.
 *
 * @example
 * const transcript = new Transcript();
 * for await (const event of run) transcript.apply(checkShown(event));
 * transcript.root.items;
 */
export class Transcript {
  readonly #root = new ThreadFold();
  readonly #children = new Map<string, ThreadFold>();
  readonly root: TranscriptThread = this.#root;
  /** What the last run left waiting for a person, and nobody has settled since. */
  pending: Pending[] = [];
  /** Set while the run waits to be given these secrets again. */
  missingSecrets: readonly string[] | undefined;
  goals: Goal[] = [];
  /** What was last said of the work under way, until something else happens. */
  activity = "";
  seq = 0;
  /** The `seq` at which the last run failed before its message was stored, as when it is denied. */
  refusedAt = 0;
  #awaitsMessage = false;

  /** Undefined for a subagent's that has had no event yet. */
  thread(id: string): TranscriptThread | undefined {
    return id.includes("/") ? this.#children.get(id) : this.root;
  }

  apply(event: ShownEvent): Change[] {
    const { type, data, summary } = event;
    const thread = this.#foldOf(event.threadId);
    this.seq = Math.max(this.seq, event.seq);
    this.activity = type === "tenon.progress" || type === "tenon.model.retry" ? summary : "";
    if (type === "tenon.approval.decided" || type === "tenon.question.answered") {
      this.pending = this.pending.filter(({ id }) => id !== data.id);
    }
    if (thread !== this.#root) return thread.apply(event);

    if (type === "plan" && data.goals) {
      this.goals = data.goals;
      return [{ type: "plan" }];
    }
    if (type === "tenon.run.started") {
      this.#awaitsMessage = data.source !== "resume";
      this.refusedAt = 0;
      this.missingSecrets = undefined;
    } else if (type === "tenon.message.user") {
      this.#awaitsMessage = false;
      this.pending = [];
    } else if (type === "tenon.run.ended") {
      this.pending = data.pending ?? [];
      this.missingSecrets = data.missingSecrets;
      if (this.#awaitsMessage && data.status === "failed") this.refusedAt = this.seq;
    }
    return thread.apply(event);
  }

  /** A child's id is its parent's, a slash, and a key that has none. */
  #foldOf(id: string): ThreadFold {
    if (!id.includes("/")) return this.#root;
    const known = this.#children.get(id);
    if (known) return known;
    const parent = this.#children.get(id.slice(0, id.lastIndexOf("/"))) ?? this.#root;
    const thread = new ThreadFold(parent);
    this.#children.set(id, thread);
    parent.items.push({ kind: "subagent", id, thread });
    return thread;
  }
}

class ThreadFold implements TranscriptThread {
  readonly depth: number;
  readonly items: Item[] = [];
  agent = "";
  step?: string;
  status?: TranscriptThread["status"];
  runs = 0;
  draft?: ReplyItem;
  lastWords?: ReplyItem;
  /** Where the items are that a later event may replace, by kind and id. */
  readonly #places = new Map<string, number>();
  readonly #openCalls = new Set<string>();

  constructor(readonly parent?: TranscriptThread) {
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** An event that lacks what its item needs becomes a note. */
  apply(event: ShownEvent): Change[] {
    return this.#take(event) ?? this.#note(event, "info");
  }

  #take(event: ShownEvent): Change[] | undefined {
    const { type, data } = event;
    switch (type) {
      case "tenon.run.started":
        return this.#start(event);
      case "tenon.run.ended":
        return this.#end(event);
      case "tenon.run.interrupted":
        this.status = "interrupted";
        return [{ type: "interrupted" }];
      case "tenon.message.user":
        this.draft = undefined;
        this.lastWords = undefined;
        return this.#takeMessage(event.seq, data.message);
      case "tenon.message.imported":
        return this.#takeMessage(event.seq, data.message);
      case "tenon.model.started":
        return data.purpose === "agent" ? this.#request() : [];
      case "tenon.model.retry":
        return this.#request();
      case "tenon.model.fell_back": {
        const withdrawn = data.purpose === "agent" ? this.#request() : [];
        return [...withdrawn, ...this.#note(event, "warning")];
      }
      case "tenon.model.delta":
        return this.#extendDraft(event);
      case "tenon.model.response":
        if (data.purpose === "plugin") return [];
        return data.purpose && this.#takeMessage(event.seq, data.message);
      case "tenon.tool.requested":
        return this.#updateCall(data.id, data, { status: "pending" });
      case "tenon.tool.started":
        return this.#updateCall(data.id, data, { status: "running", started: true });
      case "tenon.tool.suspended":
        return this.#updateCall(data.id, data, { status: "waiting" });
      case "tenon.tool.finished": {
        const { id, tool, result, ms } = data;
        const status = result?.isError ? "failed" : "done";
        return this.#updateCall(id, { tool }, { status, result, ms });
      }
      case "tenon.approval.requested": {
        const { id, callId, reason } = data;
        const call = this.#updateCall(callId, data, { status: "waiting" }) ?? [];
        return id ? [...call, this.#merge({ kind: "approval", id, callId, reason })] : undefined;
      }
      case "tenon.approval.decided": {
        const { id, ...decision } = data;
        return id ? [this.#merge({ kind: "approval", id, decision })] : [];
      }
      case "tenon.question.asked": {
        const { id, question } = data;
        return id ? [this.#merge({ kind: "question", id, question })] : undefined;
      }
      case "tenon.question.answered": {
        const { id, answer, plugin } = data;
        return id ? [this.#merge({ kind: "question", id, answer, plugin })] : undefined;
      }
      case "tenon.message.context":
        return data.cause === "call" ? this.#note(event, "warning") : [];
      case "tenon.thread.compacted":
      case "plan":
      case "plugin":
        return this.#note(event, "info");
      case "tenon.plugin.blamed":
        return data.refusedSeconds ? this.#note(event, "warning") : [];
      case "tenon.model.mended":
      case "tenon.hook.failed":
      case "tenon.plugin.quarantined":
        return this.#note(event, "warning");
      default:
        return [];
    }
  }

  #start({ data }: EventOf<"tenon.run.started">): Change[] {
    this.agent = data.agent || this.agent;
    this.step = data.step;
    this.status = "running";
    this.runs++;
    this.draft = undefined;
    if (data.source !== "resume") this.lastWords = undefined;
    return [{ type: "started" }];
  }

  #end({ seq, data }: EventOf<"tenon.run.ended">): Change[] {
    const { status = "unknown", text = "", reason, error, pending = [] } = data;
    const changes = [...(status === "waiting" ? [] : this.#openCalls)].flatMap(
      (id) => this.#updateCall(id, {}, { status: "unknown" }) ?? [],
    );
    if (status === "done" && text.trim() && text.trim() !== this.lastWords?.text.trim()) {
      const id = `answer-${seq}`;
      changes.push(this.#add({ kind: "reply", id, text, reasoning: "", fromModel: false }));
    }
    this.status = status;
    this.draft = undefined;
    const id = `ending-${seq}`;
    return [...changes, this.#add({ kind: "ending", id, status, text, reason, error, pending })];
  }

  #request(): Change[] {
    this.draft = undefined;
    return [{ type: "request" }];
  }

  #extendDraft({ data: { kind, text } }: EventOf<"tenon.model.delta">): Change[] {
    if (!kind || !text) return [];
    const draft = this.draft ?? EMPTY_DRAFT;
    this.draft = { ...draft, [kind]: draft[kind] + text };
    return [{ type: "delta", kind, text }];
  }

  #takeMessage(seq: number, message: Message | undefined): Change[] | undefined {
    if (!message || message.id === "") return undefined;
    if (message.role === "assistant") return this.#respond(seq, message);
    if (message.role === "tool") return this.#takeResults(message);
    const files = filesOf(message);
    const said = { id: message.id ?? `${seq}`, text: textOf(message) };
    return [this.#add({ kind: "user", ...said, ...(files.length > 0 && { files }) })];
  }

  /** Of an imported message. */
  #takeResults({ content }: ToolMessage): Change[] {
    return content.flatMap((part) => {
      if (part.type !== "tool-result") return [];
      const isError = part.output.type.startsWith("error");
      const { value = "" } = part.output as { value?: Json };
      const result = { output: value, ...(isError && { isError }) };
      const status = isError ? "failed" : "done";
      return this.#updateCall(part.toolCallId, {}, { status, result }) ?? [];
    });
  }

  #respond(seq: number, message: AssistantMessage): Change[] {
    const calls = message.content.filter((part) => part.type === "tool-call");
    const reply: ReplyItem = {
      kind: "reply",
      id: message.id ?? `${seq}`,
      text: textOf(message),
      reasoning: message.content
        .map((part) => (part.type === "reasoning" ? part.text : ""))
        .join(""),
      fromModel: true,
    };
    const changes = [this.#add(reply, this.draft)];
    this.draft = undefined;
    if (reply.text.trim()) this.lastWords = reply;
    for (const { toolCallId, toolName: tool, input = {} } of calls) {
      const args = (isRecord(input) ? input : { input }) as Args;
      changes.push(...(this.#updateCall(toolCallId, { tool, args }, { status: "pending" }) ?? []));
    }
    return changes;
  }

  /** A call that code makes is in no response, so any of its events may be its first. */
  #updateCall(
    id: string | undefined,
    { tool, args }: Partial<Pick<CallItem, "tool" | "args">>,
    change: Pick<CallItem, "status"> & Partial<CallItem>,
  ): Change[] | undefined {
    if (!id) return undefined;
    const known = this.items[this.#places.get(`call ${id}`) ?? -1];
    const before = known?.kind === "call" ? known : undefined;
    const call: CallItem = {
      kind: "call",
      id,
      started: false,
      ...before,
      tool: tool || (before?.tool ?? ""),
      args: args ?? before?.args ?? {},
      ...change,
    };
    if (["pending", "running", "waiting"].includes(call.status)) this.#openCalls.add(id);
    else this.#openCalls.delete(id);
    return [this.#merge(call)];
  }

  #note({ seq, summary }: ShownEvent, level: NoteItem["level"]): Change[] {
    return [this.#add({ kind: "note", id: `note-${seq}`, level, text: summary })];
  }

  #add(item: Item, before?: Item): Change {
    this.items.push(item);
    return { type: "item", item, before };
  }

  /** Adds the item, or adds its fields to the one that has its kind and id. */
  #merge(fields: CallItem | ApprovalItem | QuestionItem): Change {
    const key = `${fields.kind} ${fields.id}`;
    const place = this.#places.get(key) ?? this.items.length;
    const before = this.items[place];
    const item = { ...before, ...fields };
    this.#places.set(key, place);
    this.items[place] = item;
    return { type: "item", item, before };
  }
}
