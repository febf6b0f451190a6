// What `explain` finds in a thread's log, and how the terminal and the console word it.
import { appendTo, type Json } from "../base/json.js";
import { type HookName, hookRow } from "../sdk/hooks.js";
import type { Usage } from "../sdk/messages.js";
import type { Outcome } from "../sdk/outcome.js";
import type { Mark } from "../sdk/tool.js";
import type { HookPlace } from "./event-fields.js";
import type { Edit } from "./patch.js";

export interface ExplainedChange {
  plugin: string;
  hook: HookName;
  /** For a tool's hooks. */
  callId?: string;
  patch: Edit[];
  ms?: number;
  /** What the hook's own model calls spent. */
  usage?: Usage;
  dryRun?: true;
  /** Set when the hook failed, and so changed nothing. */
  error?: string;
}

export interface ExplainedCall {
  id: string;
  tool: string;
  /** `asked` is a call that still waits for a person. */
  verdict: "ran" | "asked" | "not run";
  /** A sentence for each decision on it: who made it, and with what arguments if they were edited. */
  decisions?: string[];
  /** The summary of its result. */
  result?: string;
  isError?: true;
  ms?: number;
}

export interface CacheBreak {
  /** The first part of the request that is not as it was. */
  at: "model" | "tools" | "system" | "messages";
  /** The index of the first message that differs. */
  message?: number;
  /** Whose change it was. Empty when the config or the set of plugins changed. */
  plugins: string[];
}

export interface ExplainedStep {
  threadId: string;
  step: number;
  model?: string;
  ms?: number;
  usage?: Usage;
  cacheBreak?: CacheBreak;
  /** A sentence for each model that failed and was replaced by a fallback. */
  fallbacks?: string[];
  /** The options of a run that starts here, and what Tenon did to get the request accepted. */
  notes?: string[];
  calls: ExplainedCall[];
  changes: ExplainedChange[];
}

/** How a run of the thread or of a subagent ended, if it was not `done`. */
export interface ExplainedEnding extends Pick<Outcome, "status" | "reason" | "error"> {
  threadId: string;
  seq: number;
  /** How many of the explanation's steps come before it. */
  afterSteps: number;
}

/** Where one of the flow rule's marks first came from. */
export interface ExplainedMark {
  mark: Mark;
  source: string;
  threadId: string;
  step: number;
}

export interface Explanation {
  threadId: string;
  /** In the order in which they came. */
  marks: ExplainedMark[];
  /** One for each time that the order changed. */
  hookOrders: { seq: number; order: readonly HookPlace[] }[];
  steps: ExplainedStep[];
  plugins: { plugin: string; changes: number; failures: number; ms: number; usage: Usage }[];
  endings: ExplainedEnding[];
  /** Of every model call, also those that belong to no step or plugin, such as a compaction's. */
  usage: Usage;
}

const CHARACTERS_A_TOKEN = 4;
/** The fields whose text reaches the model. */
const SENT = new Set<unknown>([
  "text",
  "system",
  "messages",
  "tools",
  "context",
  "continue",
  "response",
  "result",
]);

export function stepsAndEndings({
  steps,
  endings,
}: Explanation): (ExplainedStep | ExplainedEnding)[] {
  const after = new Map<number, ExplainedEnding[]>();
  for (const ending of endings) appendTo(after, ending.afterSteps, ending);
  const rest = steps.flatMap((step, index) => [step, ...(after.get(index + 1) ?? [])]);
  return [...(after.get(0) ?? []), ...rest];
}

export function whereFrom({ source, threadId, step }: ExplainedMark, root: string): string {
  const child = threadId === root ? "" : ` of ${threadId.slice(root.length + 1)}`;
  return `from ${source}, ${step > 0 ? "in step" : "before step"} ${step || 1}${child}`;
}

export function howItEnded({ status, reason, error }: ExplainedEnding): string {
  return `${status}${error ? ` (${error.code})` : ""}${reason ? `. ${reason}` : ""}`;
}

/** A step's changes, by where they are shown: before its calls, under one of them, or after them. */
export function placeChanges({ calls, changes }: ExplainedStep): {
  before: ExplainedChange[];
  byCall: Map<string | undefined, ExplainedChange[]>;
  after: ExplainedChange[];
} {
  const byCall = new Map<string | undefined, ExplainedChange[]>(calls.map(({ id }) => [id, []]));
  const before: ExplainedChange[] = [];
  const after: ExplainedChange[] = [];
  for (const change of changes)
    (byCall.get(change.callId) ?? (comesLast(change) ? after : before)).push(change);
  return { before, byCall, after };
}

/** Whether it follows the calls of its step. */
function comesLast({ hook }: ExplainedChange): boolean {
  return hookRow(hook)?.afterCalls === true;
}

export function headingOf({ path, at, removed, old, new: added, withheld }: Edit): string {
  const place = `${path.join(".")}${at === undefined ? "" : `, from ${at}`}`;
  if (withheld) return `${place} (what a guard may have removed is not on record)`;
  if (old === undefined && removed) return `${place}: ${removed} removed`;
  return old === undefined && added === undefined ? `${place}: supplied` : place;
}

/** A rough count, where both sides of every edit are on record. */
export function growthOf(patch: readonly Edit[]): number {
  const sent = patch.filter(({ path }) => SENT.has(path[0]));
  if (sent.some(({ withheld, old, removed }) => withheld || (removed && old === undefined)))
    return 0;
  const size = (value: unknown): number =>
    (typeof value === "string" ? value : (JSON.stringify(value) ?? "")).length;
  return Math.round(
    sent.reduce((sum, edit) => sum + size(edit.new) - size(edit.old), 0) / CHARACTERS_A_TOKEN,
  );
}

export function whereAndWhy({ at, message = 0, plugins }: CacheBreak): string {
  if (at === "model") return "because the model changed";
  const place = {
    tools: "the tools",
    system: "the system prompt",
    messages: `message ${message + 1}`,
  }[at];
  return `at ${place}, by ${plugins.length > 0 ? plugins.join(" and ") : "a change of config or plugins"}`;
}

/** Text inside JSON is broken at its own line ends, so that a diff of it can be read. */
export function asText(value: Json | undefined): string {
  if (value === undefined || value === "") return "";
  if (typeof value === "string") return `${value.replace(/^\n+|\n+$/g, "")}\n`;
  const short = JSON.stringify(value);
  return `${short.length < 60 ? short : JSON.stringify(value, null, 1).replaceAll("\\n", "\n")}\n`;
}
