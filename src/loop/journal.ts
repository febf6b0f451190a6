import { setImmediate as nextTurn } from "node:timers/promises";
import { TenonError } from "../base/errors.js";
import { freeze, own } from "../base/json.js";
import type { Secrets } from "../base/secrets.js";
import type { PluginEvent } from "../extensions.js";
import type { Fields } from "../log/event-fields.js";
import { EVENTS } from "../log/event-table.js";
import {
  type Entry,
  isQuiet,
  type LiveEvent,
  type StoredEntry,
  summaryOf,
  toEvent,
} from "../log/events.js";
import type { Tree } from "../log/tree.js";
import type { TenonEvent } from "../sdk/events.js";
import type { AssistantMessage } from "../sdk/messages.js";
import { type FileStore, RunFiles } from "./files.js";

export interface Log {
  /** All that is stored so far. The journal adds to it. */
  tree: Tree;
  append(rows: readonly StoredEntry[]): Promise<void>;
  files?: FileStore;
  /** The default is the system's clock. */
  now?: () => number;
}

/** An event that a plugin declared, or one that is only shown. */
export type OtherEntry = PluginEvent & { threadId: string };

/**
 * The only writer of a log. An entry counts in memory once it is added, and is shown once it is
 * committed. What is added in one turn of the event loop is stored in one transaction.
 */
export class Journal {
  readonly tree: Tree;
  readonly files: RunFiles;
  readonly now: () => number;
  /** Gets each event, in order. */
  publish: (event: TenonEvent) => void = () => {};
  closed = false;
  private readonly failure = new AbortController();
  private unsaved: [StoredEntry, TenonEvent["data"]][] = [];
  private saving: Promise<void> = Promise.resolve();
  private saved: number;

  constructor(
    private readonly log: Log,
    private readonly secrets: Secrets,
  ) {
    this.now = log.now ?? Date.now;
    this.tree = log.tree;
    this.files = new RunFiles(log.files);
    this.saved = log.tree.seq;
  }

  /** Aborts when the log can take no more writes. All work must stop then. */
  get broken(): AbortSignal {
    return this.failure.signal;
  }

  break(reason: unknown): void {
    this.failure.abort(reason);
  }

  add(...entries: (Entry | OtherEntry)[]): void {
    for (const given of entries) {
      // The tree may be the next run's by now.
      if (this.closed) throw new TenonError("cancelled", "The run is over.");
      const [row, entry] = this.toRow(given, this.tree.seq + 1);
      this.tree.add(row, entry.data);
      this.unsaved.push([row, entry.data as TenonEvent["data"]]);
    }
  }

  /** Adds `entries`, and resolves when all that was added so far is safe. */
  commit(...entries: (Entry | OtherEntry)[]): Promise<void> {
    this.add(...entries);
    this.saving = this.saving.then(() => this.save());
    return this.saving;
  }

  /**
   * As `commit`, for a caller that goes on meanwhile. What it adds before it next waits for anything
   * shares the transaction. A failure breaks the journal.
   */
  commitSoon(...entries: Entry[]): void {
    this.commit(...entries).catch(() => {});
  }

  /** Commits only if something waits to be shown. Bookkeeping alone can ride with the next commit. */
  async flushEvents(): Promise<void> {
    if (this.unsaved.some(([row]) => !isQuiet(row.type))) await this.commit();
  }

  show(given: LiveEvent | OtherEntry): void {
    const [row, { data }] = this.toRow(given, this.saved);
    this.publish(toEvent(row, data));
  }

  /** As it would be stored, with secrets masked. */
  toRow<E extends Entry | LiveEvent | OtherEntry>(given: E, seq: number): [StoredEntry, E] {
    let entry = given;
    let data = JSON.stringify(entry.data);
    if (this.secrets.appearInJson(data)) {
      entry = { ...entry, data: masked(entry, this.secrets) };
      data = JSON.stringify(entry.data);
    }
    freeze(entry.data);
    const summary = "summary" in entry ? this.secrets.mask(entry.summary) : summaryOf(entry);
    const { threadId, type } = entry;
    return [{ seq, threadId, type, time: this.now(), summary, data }, entry];
  }

  private async save(): Promise<void> {
    this.broken.throwIfAborted();
    if (this.unsaved.length === 0) return;
    // SQLite, a model and a tool may all answer at once, and timers and signals need a turn too.
    await nextTurn();
    this.broken.throwIfAborted();
    const batch = this.unsaved;
    this.unsaved = [];
    try {
      await this.log.append(batch.map(([row]) => row));
    } catch (error) {
      this.break(error);
      throw error;
    }
    for (const [row, data] of batch) {
      this.saved = row.seq;
      if (!isQuiet(row.type)) this.publish(toEvent(row, data));
    }
  }
}

/** The fields of Tenon's own events that hold only ids, and names from the config and plugins. */
const NAMES =
  /^(plugin|agent|user|model|hook|tool|tools|guards|authors|askers|actingFor|by|hookOrder|inputHash|keeps|keepsSteered|secrets|missingSecrets|id|callId|masked|unoffered|search)$/;

/**
 * A run's caller chooses its secrets, and one such as "private" or a guard's name must not change
 * what the log means. So names, ids and fixed words stay as they are.
 */
function masked({ type, data }: { type: string; data: object }, secrets: Secrets): object {
  const result = secrets.maskJson(data) as Record<string, unknown>;
  const fields: Fields | undefined = own(EVENTS, type)?.data;
  if (!fields) return result;
  for (const [name, value] of Object.entries(data)) {
    const isFixedWord = typeof value === "string" && fields[name]?.fits(result[name]) === false;
    if (isFixedWord || (name in fields && NAMES.test(name))) result[name] = value;
    if (type === "tenon.run.started" && name === "metadata" && value?.user !== undefined)
      result[name] = { ...(result[name] as object), user: value.user };
    if (type === "tenon.model.response" && name === "message")
      result[name] = withCallIds(result[name] as AssistantMessage, value);
  }
  return result;
}

/** It is by its id that a call is known not to run, or to be a confined plugin's. */
function withCallIds(masked: AssistantMessage, given: AssistantMessage): AssistantMessage {
  const content = masked.content.map((part, at) => {
    const was = given.content[at];
    return was?.type === "tool-call" ? { ...part, toolCallId: was.toolCallId } : part;
  });
  return { ...masked, content };
}
