import type { StoredEntry } from "../../log/events.js";
import { wholeData, withSharedSetups } from "../shared-setup.js";
import { outOfOrder } from "../store.js";
import type { Database } from "./database.js";
import { putFile } from "./thread-data.js";

const DATA = wholeData((key) => `SELECT CAST(bytes AS TEXT) FROM files WHERE hash = ${key}`);

export function readEntries(
  db: Database,
  rootId: string,
  afterSeq: number,
  limit = -1,
): StoredEntry[] {
  const sql = `SELECT seq, thread_id AS threadId, type, time, summary, ${DATA} AS data
    FROM entries WHERE root_id = ? AND seq > ? ORDER BY seq LIMIT ?`;
  return db.all<StoredEntry>(sql, rootId, afterSeq, limit).map((row) => ({ ...row }));
}

/** Call it inside a transaction. `lastSeq` is where the log ends. */
export function insertEntries(
  db: Database,
  rootId: string,
  lastSeq: number,
  given: readonly StoredEntry[],
): void {
  const { entries, files } = withSharedSetups(given);
  for (const [key, bytes] of files) putFile(db, rootId, key, bytes);
  const sql = `INSERT INTO entries (root_id, seq, thread_id, type, time, summary, data)
    VALUES (?, ?, ?, ?, ?, ?, ?)`;
  for (const [index, { seq, threadId, type, time, summary, data }] of entries.entries()) {
    const expected = lastSeq + index + 1;
    if (seq !== expected) throw outOfOrder(rootId, expected, seq);
    db.run(sql, rootId, seq, threadId, type, time, summary, data);
  }
}
