// A fork's log is the start of another's, under a new id, with nothing left open.
import { invalidArgument } from "../base/errors.js";
import { Secrets } from "../base/secrets.js";
import {
  type Entry,
  entry,
  type StoredEntry,
  summaryOf,
  toEvent,
  unchanged,
} from "../log/events.js";
import { readTree, type Tree } from "../log/tree.js";
import { UIMessages } from "../log/ui-messages.js";
import { abandon, WHY } from "../loop/calls/close.js";
import { Journal } from "../loop/journal.js";
import { isOfRequest } from "./replay/truncation.js";

/** Their `id` begins with the root's. */
const OF_PENDING = /^tenon\.(approval|question)\./;
/** What is stored together with a person's message, and after it. */
const WITH_A_MESSAGE = /^tenon\.(hook\.|message\.context|state\.set|call\.logged|flow\.marked)/;

/** `before` is the id of a UI message. Without it, the fork has the whole log. */
export async function forkLog(
  original: readonly StoredEntry[],
  ids: { from: string; to: string },
  before?: string,
): Promise<{ rows: StoredEntry[]; tree: Tree }> {
  const kept = before === undefined ? original : original.slice(0, cutOf(original, before));
  const rows = kept.map((row) => moved(row, ids));
  const tree = readTree(ids.to, rows);
  const append = async (added: readonly StoredEntry[]): Promise<void> => void rows.push(...added);
  const journal = new Journal({ tree, append }, new Secrets());
  // Each open call gets a result here, so no call of the original's can run in the fork.
  if (tree.unfinished.has(tree.root))
    abandon({ journal, thread: tree.root }, WHY.cancelled, "cancel");
  const { user, guards, marks } = readTree(ids.from, original);
  const forked = { from: ids.from, user, guards, marks };
  await journal.commit(entry(tree.root, "tenon.thread.forked", forked));
  return { rows, tree };
}

/** How many rows come before the message. */
function cutOf(rows: readonly StoredEntry[], messageId: string): number {
  const fold = new UIMessages();
  for (const row of rows) fold.apply(unchanged(toEvent(row)));
  const found = fold.placed.find(({ message }) => message.id === messageId);
  if (!found) {
    const cure = 'Give an id from "threads.messages".';
    throw invalidArgument(`The thread has no message ${JSON.stringify(messageId)}. ${cure}`);
  }
  if (found === fold.placed[0]) return 0;
  const { message, seq } = found;
  if (message.role === "user" || rows[seq - 1]?.type === "tenon.run.started") return seq - 1;
  const next = rows.slice(seq).find((row) => !WITH_A_MESSAGE.test(row.type) || isOfRequest(row));
  return next ? next.seq - 1 : rows.length;
}

function moved(row: StoredEntry, { from, to }: { from: string; to: string }): StoredEntry {
  const rename = (id: string): string => to + id.slice(from.length);
  const threadId = rename(row.threadId);
  const isEnd = row.type === "tenon.run.ended";
  if (!isEnd && !OF_PENDING.test(row.type)) return { ...row, threadId };

  const data = JSON.parse(row.data);
  for (const item of isEnd ? data.pending : [data]) {
    item.id = rename(item.id);
    if (isEnd) item.threadId = rename(item.threadId);
  }
  const summary = summaryOf({ threadId, type: row.type, data } as Entry);
  return { ...row, threadId, summary, data: JSON.stringify(data) };
}
