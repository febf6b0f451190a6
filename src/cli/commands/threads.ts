import { describeFile } from "../../log/files.js";
import { usageInWords } from "../../log/usage.js";
import { exportThread } from "../../runtime/recorded.js";
import { withThreads } from "../../runtime/threads.js";
import type { TenonEvent } from "../../sdk/events.js";
import type { ThreadFilter } from "../../store/store.js";
import { commandLine, showHowToReply, showMissingSecrets, showPending } from "../display/ending.js";
import { localTime, printJson, printNote, printTable, printText } from "../display/print.js";
import { Progress } from "../display/progress.js";
import { Screen } from "../display/screen.js";
import type { Flags } from "../flags.js";

export function list(flags: Flags & ThreadFilter): Promise<void> {
  const { status, user, tag, since, until, limit } = flags;
  return withThreads(flags.config, async (threads) => {
    const all = await threads.list({ status, user, tag, since, until });
    const shown = all
      .filter((thread) => status === "archived" || thread.status !== "archived")
      .slice(0, limit);
    if (flags.json) return printJson(shown);
    if (shown.length === 0) return printNote("No threads.");
    const rows = shown.map((thread) => [
      thread.id,
      thread.status,
      thread.lastRun,
      localTime(thread.updatedAt),
      [...thread.tags.map((name) => `[${name}]`), thread.title].join(" "),
    ]);
    printTable(["ID", "STATUS", "LAST RUN", "UPDATED", "TITLE"], rows);
  });
}

export function show(flags: Flags, id: string): Promise<void> {
  return withThreads(flags.config, async (threads) => {
    const thread = await threads.get(id);
    if (flags.json) return printJson(thread);
    const screen = new Screen(process.stdout);
    showTranscript(screen, flags, await threads.events(thread.id));
    screen.gap();
    const facts = [thread.status, `last run: ${thread.lastRun}`, localTime(thread.updatedAt)];
    screen.line([...facts, ...thread.tags.map((name) => `[${name}]`)].join(" · "), "dim");
    const { usage } = thread;
    if (usage.inputTokens + usage.outputTokens > 0) screen.line(usageInWords(usage), "dim");
    for (const pending of thread.pending) {
      showPending(screen, pending);
      showHowToReply(screen, pending, flags);
    }
    showMissingSecrets(screen, { ...thread, threadId: thread.id }, flags);
    if (thread.lastRun === "interrupted") {
      screen.line(`To go on: ${commandLine(["resume", thread.id], flags)}`);
    }
  });
}

/** The plugins are loaded, since their hooks say what people may see. */
export async function messages(flags: Flags, id: string): Promise<void> {
  const { withRuntime } = await import("../with-runtime.js");
  printJson(await withRuntime(flags, {}, (runtime) => runtime.threads.messages(id)));
}

export function fork(flags: Flags & { before?: string }, id: string): Promise<void> {
  return withThreads(flags.config, async (threads) => {
    const thread = await threads.fork(id, { before: flags.before });
    if (flags.json) printJson(thread);
    else printText(thread.id);
  });
}

export function exportLog(flags: Flags, id: string): Promise<void> {
  return withThreads(flags.config, async (threads) => {
    for await (const line of exportThread(threads, id)) printJson(line);
  });
}

export function archive(flags: Flags, id: string): Promise<void> {
  return withThreads(flags.config, async (threads) => {
    await threads.archive(id);
    const thread = await threads.get(id);
    if (flags.json) printJson(thread);
    else printText(`Archived ${thread.id}.`);
  });
}

function showTranscript(screen: Screen, flags: Flags, events: TenonEvent[]): void {
  const progress = new Progress(screen, flags);
  for (const event of events) {
    const update = progress.read(event);
    const items = update.changes.flatMap((change) => (change.type === "item" ? change.item : []));
    const said = items.find((item) => item.kind === "user" || item.kind === "reply");
    const ending = items.find((item) => item.kind === "ending");
    const text = update.thread.parent ? undefined : said?.text.trim();
    const files = (said?.kind === "user" && said.files) || [];
    if (text || files.length > 0) screen.gap();
    if (text && said?.kind === "user") screen.line(`> ${text}`, "bold");
    else if (text) screen.line(text);
    for (const file of files) screen.line(`> Attached: ${describeFile(file)}`, "dim");
    if (ending && ending.status !== "done") screen.line(`· ${event.summary}`, "yellow");
    else if (ending || text === undefined) progress.draw(update);
  }
  progress.stop();
}
