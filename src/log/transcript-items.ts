// What a transcript is made of. An item is replaced, never changed, so one that is the same object
// need not be drawn again. Its id comes from the log, and is the same whenever the thread is read.

import type { Pending, RunStatus } from "../sdk/outcome.js";
import type { ToolResult } from "../sdk/tool.js";
import type { Args } from "./event-fields.js";
import type { FileSummary } from "./files.js";

interface UserItem {
  kind: "user";
  id: string;
  text: string;
  /** Absent if it has none. */
  files?: FileSummary[];
}

/** Each response of the model is one, even if it only makes calls or was sent back. */
export interface ReplyItem {
  kind: "reply";
  id: string;
  text: string;
  reasoning: string;
  /** False for the answer of a command, a final tool, or a subagent that is code. */
  fromModel: boolean;
}

/** One item, however often the call waits and is resumed. */
export interface CallItem {
  kind: "call";
  id: string;
  tool: string;
  args: Args;
  /** `unknown` if the run ended and a hook had hidden the call's end. */
  status: "pending" | "running" | "waiting" | "done" | "failed" | "unknown";
  /** Its tool was seen to start. That of a refused call never is. */
  started: boolean;
  result?: ToolResult;
  ms?: number;
}

export interface ApprovalItem {
  kind: "approval";
  id: string;
  callId?: string;
  /** Why approval is needed. */
  reason?: string;
  /** `args` are those that the person put in place of the call's. */
  decision?: { approved?: boolean; reason?: string; by?: string; args?: Args; always?: true };
}

export interface QuestionItem {
  kind: "question";
  id: string;
  question?: string;
  answer?: string;
  /** The plugin that answered in a person's place. */
  plugin?: string;
}

interface SubagentItem {
  kind: "subagent";
  id: string;
  thread: TranscriptThread;
}

/** An event that is shown by its summary. */
export interface NoteItem {
  kind: "note";
  id: string;
  level: "info" | "warning";
  text: string;
}

/** How a run ended, or that it paused. */
export interface EndingItem {
  kind: "ending";
  id: string;
  /** `unknown` if a hook has hidden it. */
  status: RunStatus | "unknown";
  text: string;
  reason?: string;
  error?: { code: string; message: string };
  pending: Pending[];
}

export type Item =
  | UserItem
  | ReplyItem
  | CallItem
  | ApprovalItem
  | QuestionItem
  | SubagentItem
  | NoteItem
  | EndingItem;

/** The root thread, or a subagent's. */
export interface TranscriptThread {
  readonly parent?: TranscriptThread;
  readonly depth: number;
  readonly items: Item[];
  agent: string;
  /** Of a child: the key of the `call.step` in which it was started. */
  step?: string;
  /** That of its last run. Undefined before the first. */
  status?: EndingItem["status"] | "running" | "interrupted";
  runs: number;
  /** The response that is on its way. It is in no log, so it becomes an item only when whole. */
  draft?: ReplyItem;
  /** The model's last words in answer to the last message. */
  lastWords?: ReplyItem;
}

/** What an event did to its thread, for a reader that draws as it goes. */
export type Change =
  /** `before` is the item, or the draft, that it replaces. */
  | { type: "item"; item: Item; before?: Item }
  | { type: "delta"; kind: "text" | "reasoning"; text: string }
  /** The model is asked, perhaps again, so the deltas so far are void. */
  | { type: "request" }
  | { type: "started" }
  | { type: "interrupted" }
  | { type: "plan" };

/** The argument that says most about a call of a core tool. */
const SUBJECTS = new Map([
  ["run_command", "command"],
  ["read_file", "path"],
  ["write_file", "path"],
  ["edit_file", "path"],
  ["list_dir", "path"],
  ["glob", "pattern"],
  ["grep", "pattern"],
  ["web_fetch", "url"],
  ["web_search", "query"],
  ["ask_user", "question"],
  ["update_plan", "objective"],
]);

/** Such as `notes.txt` or `city="Oslo"`. */
export function describeArgs({ tool, args }: CallItem): string {
  const subject = args[SUBJECTS.get(tool) ?? ""];
  if (typeof subject === "string") return subject;
  return Object.entries(args)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(" ");
}
