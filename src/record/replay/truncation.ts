import { appendTo } from "../../base/json.js";
import type { StoredEntry } from "../../log/events.js";
import type { RecordedEvent } from "../log-reader.js";

/** The entries that decide where a thread stands. The others go with the next of these. */
const STATE_CHANGE =
  /^tenon\.(tool\.(started|suspended|finished)|approval\.requested|question\.asked|model\.(requested|response)|step\.ended|run\.(started|ended))$/;

/**
 * Cuts a replayed run where the recorded one was cut off, so that the next run finds the same calls
 * open. Work that ran side by side gets there in any order, so it is cut entry by entry.
 */
export class Truncation {
  /** How often each of those entries is still to come. */
  private readonly remaining = new Map<string, number>();

  /** A fork ends before what the hooks did to the next request. A crash may come after it. */
  private readonly endsInFork: boolean;

  constructor(recorded: readonly RecordedEvent[]) {
    this.endsInFork = recorded.some(({ type }) => type === "tenon.thread.forked");
    for (const event of recorded) {
      // A tool's own model calls are not made again.
      if (!STATE_CHANGE.test(event.type) || Reflect.get(event.data, "purpose") === "plugin")
        continue;
      const name = nameOf(event, event.data);
      this.remaining.set(name, (this.remaining.get(name) ?? 0) + 1);
    }
  }

  get isReached(): boolean {
    return this.remaining.size === 0;
  }

  /** Those of one commit's rows that the recorded run got as far as. */
  keep(rows: readonly StoredEntry[]): StoredEntry[] {
    const dropped = new Set<StoredEntry>();
    const groups = new Map<string, StoredEntry[]>();
    for (const row of rows) {
      appendTo(groups, row.threadId, row);
      const data = STATE_CHANGE.test(row.type) && JSON.parse(row.data);
      if (!data || data.purpose === "plugin") continue;
      const group = groups.get(row.threadId)?.splice(0) ?? [];
      if (!this.take(nameOf(row, data))) for (const member of group) dropped.add(member);
    }
    const kept = rows.filter((row) => !dropped.has(row));
    if (!this.endsInFork) return kept;
    const asksAgain = [...this.remaining.keys()].some((name) => name.startsWith('["tenon.model.'));
    const end = asksAgain ? -1 : kept.findIndex(isOfRequest);
    return end < 0 ? kept : kept.slice(0, end);
  }

  private take(name: string): boolean {
    const count = this.remaining.get(name) ?? 0;
    if (count > 1) this.remaining.set(name, count - 1);
    else this.remaining.delete(name);
    return count > 0;
  }
}

export function isOfRequest({ type, data }: StoredEntry): boolean {
  return type.startsWith("tenon.hook.") && JSON.parse(data).hook === "beforeModel";
}

/** An approval's or a question's own id depends on the order in which they came. */
function nameOf({ type, threadId }: StoredEntry | RecordedEvent, data: object): string {
  const subject = ["callId", "key", "id"].map((field) => Reflect.get(data, field)).find(Boolean);
  return JSON.stringify([type, threadId, subject]);
}
