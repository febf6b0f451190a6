import { inspect } from "node:util";
import { own } from "../../base/json.js";
import type { EventData } from "../../log/events.js";
import { checkShown, type ShownEvent } from "../../log/shown-event.js";
import { Transcript } from "../../log/transcript.js";
import {
  type CallItem,
  type Change,
  describeArgs,
  type Item,
  type TranscriptThread,
} from "../../log/transcript-items.js";
import type { Logger, TenonEvent } from "../../sdk/index.js";
import { outputText } from "../../sdk/tool.js";
import { Checklist } from "./checklist.js";
import { ChildLabels } from "./child-labels.js";
import { oneLine } from "./print.js";
import { Screen, type Style } from "./screen.js";

const BAR_WIDTH = 24;
const PLAIN_INTERVAL_MILLISECONDS = 5000;

/** Events that a terminal shows by their summary, though they may be no part of a transcript. */
const NOTABLE: Record<string, Style> = {
  "tenon.model.found": "dim",
  "tenon.model.defaulted": "dim",
  "tenon.plugin.planning.fell_back": "yellow",
  "tenon.model.retry": "yellow",
  "tenon.model.fell_back": "yellow",
  "tenon.plugin.health": "yellow",
  "tenon.plugin.reloaded": "green",
};

/** These are drawn in a way of their own, so `verbose` does not add their summary. */
const DRAWN = new Set<ShownEvent["type"]>([
  "tenon.run.started",
  "tenon.model.delta",
  "tenon.tool.requested",
  "tenon.tool.started",
  "tenon.tool.finished",
  "tenon.progress",
  "plan",
]);

/** An event, and what it did to the transcript. */
export interface Update {
  event: TenonEvent;
  shown: ShownEvent;
  thread: TranscriptThread;
  changes: Change[];
}

/**
 * Shows what a run is doing, short of its answer.
 *
 * @example
 * const progress = new Progress();
 * const runtime = await createRuntime({ logger: progress.logger, onEvent: (e) => progress.show(e) });
 * for await (const event of runtime.run(prompt)) progress.show(event);
 * progress.stop();
 */
export class Progress {
  readonly logger: Logger;
  private readonly checklist: Checklist;
  private readonly labels = new ChildLabels();
  private readonly verbose: boolean;
  /** The tools that the spinner names, by call. */
  private readonly running = new Map<Item, string>();
  private readonly lastPlain = new Map<string | undefined, { time: number; tenth: number }>();
  private transcript = new Transcript();
  private rootId = "";
  /** The call whose line was the last to be shown. */
  private lastStarted: CallItem | undefined;

  constructor(
    private readonly screen = new Screen(process.stderr),
    options: { verbose?: boolean } = {},
  ) {
    this.checklist = new Checklist(screen);
    this.verbose = options.verbose ?? false;
    const detail = (message: string, data?: unknown): void => {
      if (this.verbose) this.log(message, data, "dim");
    };
    this.logger = {
      debug: detail,
      info: detail,
      warn: (message, data) => this.log(`warning: ${message}`, data, "yellow"),
      error: (message, data) => this.log(`error: ${message}`, data, "red"),
    };
  }

  /** The thread of the last run. */
  get rootThread(): TranscriptThread {
    return this.transcript.root;
  }

  show(event: TenonEvent): void {
    this.draw(this.read(event));
  }

  /** The first half of `show`, for a caller that shows part of the transcript itself. */
  read(event: TenonEvent): Update {
    const { type, threadId } = event;
    if (type === "tenon.run.started" && !threadId.includes("/") && threadId !== this.rootId) {
      this.rootId = threadId;
      this.transcript = new Transcript();
    }
    // An event of no thread is shown and not kept: a server has them without end.
    const transcript = threadId ? this.transcript : new Transcript();
    const shown = checkShown(event);
    const changes = transcript.apply(shown);
    return { event, shown, thread: transcript.thread(threadId) ?? transcript.root, changes };
  }

  draw(update: Update): void {
    const { shown, thread, changes } = update;
    for (const change of changes) {
      if (change.type === "started") this.runStarted(thread);
      else if (change.type === "plan") this.checklist.show(shown.summary, this.transcript.goals);
      else if (change.type === "item" && change.item.kind === "call")
        this.call(thread, change.item, change.before);
    }
    const style = this.styleOf(update);
    if (style) {
      this.line(thread, `· ${shown.summary}`, style, "", 3);
      this.showRunning();
    }
    if (shown.type === "tenon.model.started") this.screen.status("thinking");
    else if (shown.type === "tenon.progress") this.amount(shown.data);
  }

  /** Takes the spinner or the bar off the screen. */
  stop(): void {
    this.running.clear();
    this.checklist.end();
    this.screen.clearStatus();
  }

  /** Undefined if the event's summary is not shown. */
  private styleOf({ event, shown: { type, data }, changes }: Update): Style | undefined {
    // One that belongs to no thread follows a crash, and the log has told of it.
    const isRepeat =
      (type === "tenon.plugin.quarantined" || type === "tenon.plugin.blamed") && !event.threadId;
    const refuses =
      type === "tenon.hook.changed" &&
      data.patch?.some(({ path }) => ["deny", "stop"].includes(path.join()));
    const isEdit = type === "tenon.approval.decided" && data.args !== undefined;
    const notable = refuses || isEdit ? "yellow" : own(NOTABLE, event.type);
    if (notable) return notable;
    const [change] = changes;
    if (change?.type === "item" && change.item.kind === "note" && !isRepeat)
      return change.item.level === "warning" ? "yellow" : "dim";
    return this.verbose && !DRAWN.has(type) ? "dim" : undefined;
  }

  private runStarted(thread: TranscriptThread): void {
    if (thread.parent) {
      this.labels.started(thread);
      this.line(thread, `${thread.agent}:`, "dim");
    } else if (thread.runs === 1) this.screen.line(`thread ${this.rootId}`, "dim");
  }

  private call(thread: TranscriptThread, call: CallItem, before?: Item): void {
    const isAlone = call.started && before === this.lastStarted && this.running.size === 1;
    if (before) this.running.delete(before);
    if (call.status === "running") {
      this.running.set(call, call.tool);
      const isResumed = before?.kind === "call" && before.started;
      if (!isResumed) {
        this.lastStarted = call;
        this.line(thread, `→ ${call.tool} ${describeArgs(call)}`, "cyan");
      }
    } else if (call.status === "done" || call.status === "failed") {
      if (call.tool === "update_plan" && !thread.parent) this.checklist.end();
      this.result(thread, call, isAlone);
    } else return;
    this.showRunning();
  }

  /** It names its call, unless that is the only one under way and has the last line. */
  private result(thread: TranscriptThread, call: CallItem, isAlone: boolean): void {
    const { width } = this.screen;
    // A call that never started, as when it is refused, has had no line with its arguments.
    const title = call.started ? call.tool : `${call.tool} ${describeArgs(call)}`;
    const name = isAlone ? "" : `${oneLine(title, width)}: `;
    const margin = call.started ? "  " : "";
    const text = outputText(call.result ? call.result.output : "");
    if (call.status === "failed") {
      this.line(thread, `✗ ${name}${text}`, "red", margin, 3);
      return;
    }
    const lines = text.trim().split("\n");
    const more = lines.length > 1 ? ` (+${lines.length - 1} more)` : "";
    const first = oneLine(lines[0] || "done", Math.max(20, width - 40));
    this.line(thread, `✓ ${name}${first}${more}`, "dim", margin);
  }

  private showRunning(): void {
    if (this.running.size) this.screen.status([...this.running.values()].join(", "));
  }

  private amount({ plugin, message, done, total }: Partial<EventData["tenon.progress"]>): void {
    if (!message) return;
    const known = done !== undefined && total !== undefined && total > 0;
    const share = known ? Math.min(1, Math.max(0, done / total)) : 0;
    const percent = `${Math.floor(share * 100)}%`;
    if (this.screen.live) {
      const bar = "█".repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
      this.screen.status(known ? `${bar} ${percent} ${message}` : message);
      return;
    }
    // A log gets a line for each tenth of the work, and otherwise one now and then.
    const now = { time: Date.now(), tenth: known ? Math.floor(share * 10) : -1 };
    const last = this.lastPlain.get(plugin);
    if (last?.tenth === now.tenth && now.time - last.time < PLAIN_INTERVAL_MILLISECONDS) return;
    this.lastPlain.set(plugin, now);
    this.screen.line(known ? `${message} ${percent}` : message);
  }

  private line(thread: TranscriptThread, text: string, style: Style, margin = "", rows = 1): void {
    const start = "    ".repeat(thread.depth) + this.labels.of(thread) + margin;
    this.screen.line(start + oneLine(text, this.screen.width * rows - start.length), style);
  }

  private log(message: string, data: unknown, style: Style): void {
    const more = this.verbose && data !== undefined ? ` ${inspect(data)}` : "";
    this.screen.line(message + more, style);
  }
}
