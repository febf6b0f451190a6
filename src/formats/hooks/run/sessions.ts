import { randomUUID } from "node:crypto";
import { mkdirSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../../../base/errors.js";
import { writeWhole } from "../../../base/files.js";
import { sha256 } from "../../../base/hash.js";
import type { Call, Message } from "../../../sdk/index.js";
import { outputText } from "../../../sdk/tool.js";
import { toForeign } from "../tool-calls.js";
import type { HookSetup } from "./actions.js";

/** A server meets threads without end, so the one that has been idle longest makes room. */
const MOST_OPEN = 100;

type Part = Message["content"][number];
type ResultPart = Extract<Part, { type: "tool-result" }>;

interface Session {
  metadata: Call["metadata"];
  /** For each of its threads, the last message in the transcript. */
  written: Map<string, string>;
}

export function digestOf(text: string): string {
  return sha256(text).slice(0, 16);
}

/** A session is a root thread, for as long as this version of the plugin knows it. */
export class Sessions {
  private readonly open = new Map<string, Session>();
  /** So that another version or process, as it ends a session, leaves this one's files alone. */
  private readonly instance = randomUUID();

  constructor(
    private readonly setup: HookSetup,
    private readonly onEnd: (id: string, metadata: Call["metadata"]) => Promise<unknown>,
  ) {}

  /** Says whether the session is new. */
  enter({ rootThreadId: id, metadata }: Call): boolean {
    const known = this.open.get(id);
    this.open.delete(id);
    this.open.set(id, known ?? { metadata, written: new Map() });
    const [oldest] = this.open.keys();
    if (oldest !== undefined && this.open.size > MOST_OPEN) void this.end(oldest);
    return !known;
  }

  has(id: string): boolean {
    return this.open.has(id);
  }

  transcriptPath(rootThreadId: string, threadId = rootThreadId): string {
    return join(this.folderOf(rootThreadId), this.instance, `${digestOf(threadId)}.jsonl`);
  }

  async writeTranscript(call: Call): Promise<void> {
    const { rootThreadId, threadId } = call;
    const messages = await call.history();
    this.enter(call);
    const written = this.open.get(rootThreadId)?.written;
    const mark = `${messages.length} ${messages.at(-1)?.id}`;
    if (written?.get(threadId) === mark) return;
    const path = this.transcriptPath(rootThreadId, threadId);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const lines = messages.map((message) => transcriptLine(message, rootThreadId, this.setup));
    writeWhole(path, lines.join(""));
    written?.set(threadId, mark);
  }

  async endAll(): Promise<void> {
    await Promise.all([...this.open.keys()].map((id) => this.end(id)));
  }

  /** With the transcripts that other processes wrote, or left behind in a crash. */
  async delete(id: string): Promise<void> {
    if (this.open.has(id)) await this.end(id);
    rmSync(this.folderOf(id), { recursive: true, force: true });
  }

  private folderOf(rootThreadId: string): string {
    return join(this.setup.adapter.readOnlyDir, digestOf(rootThreadId));
  }

  private async end(id: string): Promise<void> {
    const { metadata = {} } = this.open.get(id) ?? {};
    this.open.delete(id);
    await this.onEnd(id, metadata).catch(() => {});
    if (this.open.has(id)) return;
    rmSync(dirname(this.transcriptPath(id)), { recursive: true, force: true });
    // It stays if another process has transcripts in it.
    attempt(() => rmdirSync(this.folderOf(id)));
  }
}

/** One line of a transcript, as Claude Code writes it. */
function transcriptLine(
  { id, role, content }: Message,
  sessionId: string,
  setup: HookSetup,
): string {
  const { dialect } = setup.file;
  const cwd = setup.ctx.workspace;
  const blocks = content.flatMap((part: Part): object[] => {
    if (part.type === "text") return [{ type: "text", text: part.text }];
    if (part.type === "tool-call") {
      const { name, input } = toForeign(dialect, { tool: part.toolName, args: part.input }, cwd);
      return [{ type: "tool_use", id: part.toolCallId, name, input }];
    }
    if (part.type !== "tool-result") return [];
    const result = { content: resultText(part), is_error: part.output.type.startsWith("error") };
    return [{ type: "tool_result", tool_use_id: part.toolCallId, ...result }];
  });
  const type = role === "assistant" ? role : "user";
  const [only, ...others] = content;
  const isPlain = role === "user" && only?.type === "text" && others.length === 0;
  const message = { role: type, content: isPlain ? only.text : blocks };
  return `${JSON.stringify({ type, uuid: id, sessionId, cwd, message })}\n`;
}

export function resultText({ output }: ResultPart): string {
  if (output.type !== "content") return "value" in output ? outputText(output.value) : "";
  return output.value.map((part) => (part.type === "text" ? part.text : "[image]")).join("\n");
}
