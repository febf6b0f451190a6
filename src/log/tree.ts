import { freeze, type Json, own } from "../base/json.js";
import type { JsonSchema } from "../base/schema.js";
import type { Usage } from "../sdk/messages.js";
import type { Pending } from "../sdk/outcome.js";
import type { Mark } from "../sdk/tool.js";
import type { HookPlace } from "./event-fields.js";
import { OPENING_LABELS } from "./event-table.js";
import type { Entry, EventData, StoredEntry } from "./events.js";
import type { LoggedOptions } from "./run-options.js";
import { type ApprovalRequest, Thread } from "./thread.js";
import { addUsage, noUsage } from "./usage.js";

/** What a log adds up to: a root thread, its children, and what they share. */
export class Tree {
  readonly root: Thread;
  /** Threads whose run is under way, waiting, or cut off. */
  readonly unfinished = new Set<Thread>();
  guards: readonly string[] = [];
  hookOrder: readonly HookPlace[] = [];
  /** Who owns the thread. It is `metadata.user` in every run. */
  user: string | undefined;
  /** Those of the current run. */
  options: LoggedOptions = {};
  metadata: Readonly<Record<string, Json>> = Object.freeze({});
  /** What the last run was given, and the `seq` of the last entry that says so. */
  secrets: { names: readonly string[]; since: number } = { names: [], since: 0 };
  output: JsonSchema | undefined;
  /** For the flow rule: where each mark first came from. */
  readonly marks: Partial<Record<Mark, string>> = {};
  /** The last call that the flow rule stopped at the gate, until a person is asked anything. */
  refused: EventData["tenon.flow.refused"] | undefined;
  /** The requests that a person answered with `always`. */
  readonly always: ApprovalRequest[] = [];
  usage = noUsage();
  usageByModel: Record<string, Usage> = {};
  /** These two count the current run alone, across its waits and crashes. */
  runUsage = noUsage();
  llmCalls = 0;
  /** Time spent running, up to `lastTime`. */
  milliseconds = 0;
  lastTime = 0;
  /** Of the last row that was added. */
  seq = 0;
  /** The length of those rows' data. */
  size = 0;
  /** From the first message or call. */
  title: string | undefined;
  private asked = 0;
  /** What a resume goes on with. A later run's message may have been denied, or been a command. */
  private optionsOfMessage: LoggedOptions = {};
  private readonly threads = new Map<string, Thread>();

  constructor(rootId: string) {
    this.root = this.thread(rootId);
  }

  thread(id: string): Thread {
    const thread = this.threads.get(id) ?? new Thread(id);
    this.threads.set(id, thread);
    return thread;
  }

  /** Whether a thread, an approval or a question of this tree has that id. */
  has(id: string): boolean {
    const number = Number(id.slice(this.root.id.length + 1));
    const wasAsked = Number.isInteger(number) && number >= 1 && number <= this.asked;
    return this.threads.has(id) || (wasAsked && id === `${this.root.id}/${number}`);
  }

  /** The id of the next approval or question. Its entry must be added before anything is awaited. */
  nextPendingId(): string {
    return `${this.root.id}/${this.asked + 1}`;
  }

  pending(): Pending[] {
    return [...this.unfinished].flatMap((thread) => [...thread.pending.values()]);
  }

  add(row: StoredEntry, data: unknown = freeze(JSON.parse(row.data))): void {
    const { threadId, type } = row;
    this.seq = row.seq;
    this.size += row.data.length;
    this.title ??= titleOf(type, row.summary);
    this.apply({ threadId, type, data } as Entry, row.time);
  }

  apply(entry: Entry, time: number): void {
    const thread = this.thread(entry.threadId);
    const { type, data } = entry;
    if (type === "tenon.run.started" && thread === this.root) this.startRun(data);
    else if (this.unfinished.has(this.root)) this.milliseconds += Math.max(0, time - this.lastTime);
    this.lastTime = time;

    if (type === "tenon.run.started") this.unfinished.add(thread);
    if (type === "tenon.run.ended" && data.status !== "waiting") this.unfinished.delete(thread);
    if (type === "tenon.approval.requested" || type === "tenon.question.asked") this.asked++;
    if (type === "tenon.run.configured") this.options = data;
    if (type === "tenon.message.user" && thread === this.root) this.optionsOfMessage = this.options;
    if (type === "tenon.usage.counted") this.count(data);
    if (type === "tenon.flow.marked") this.marks[data.mark] ??= data.source;
    if (type === "tenon.flow.refused") this.refused = data;
    if (type === "tenon.approval.requested") this.refused = undefined;
    const lasting = type === "tenon.approval.decided" && data.always && thread.approval(data.id);
    if (lasting) this.always.push(lasting.request);
    if (type === "tenon.thread.forked") this.fork(data);
    thread.apply(entry);
  }

  /** What people allowed and what was spent stay with the original. */
  private fork({ user, guards, marks }: EventData["tenon.thread.forked"]): void {
    this.user = user;
    this.guards = guards;
    Object.assign(this.marks, marks);
    this.always.length = 0;
    this.usage = noUsage();
    this.usageByModel = {};
  }

  /** The options that a run which starts now would begin with. */
  optionsOf(source: EventData["tenon.run.started"]["source"]): LoggedOptions {
    return source === "resume" ? this.optionsOfMessage : {};
  }

  private startRun({
    source,
    guards,
    user,
    metadata,
    secrets,
    output,
    hookOrder,
  }: EventData["tenon.run.started"]): void {
    this.guards = guards ?? [];
    this.hookOrder = hookOrder ?? this.hookOrder;
    this.metadata = metadata ?? this.metadata;
    this.user ??= user;
    if (this.user) this.metadata = freeze({ ...this.metadata, user: this.user });
    this.options = this.optionsOf(source);
    if (secrets || source !== "resume") {
      const earlier = source === "resume" ? this.secrets.names : [];
      this.secrets = { names: [...new Set([...earlier, ...(secrets ?? [])])], since: this.seq };
    }
    this.output = source === "resume" ? (output ?? this.output) : output;
    if (source === "resume" && this.unfinished.has(this.root)) return;
    this.runUsage = noUsage();
    this.llmCalls = 0;
  }

  private count({ model, usage, embedding }: EventData["tenon.usage.counted"]): void {
    this.usage = addUsage(this.usage, usage);
    this.runUsage = addUsage(this.runUsage, usage);
    this.usageByModel = {
      ...this.usageByModel,
      [model]: addUsage(this.usageByModel[model] ?? noUsage(), usage),
    };
    if (!embedding) this.llmCalls++;
  }
}

/** Nothing for an event that cannot open a thread. A hook may have written the summary anew. */
export function titleOf(type: string, summary: string): string | undefined {
  const label = own(OPENING_LABELS, type);
  return label && (summary.startsWith(label) ? summary.slice(label.length) : summary);
}

export function readTree(rootId: string, rows: readonly StoredEntry[]): Tree {
  const tree = new Tree(rootId);
  for (const row of rows) tree.add(row);
  return tree;
}
