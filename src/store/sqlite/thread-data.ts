import { sha256 } from "../../base/hash.js";
import {
  type Files,
  type IdempotencyKey,
  type IdempotencyKeys,
  INBOX_SIZE,
  type Inbox,
  type InboxMessage,
  inboxFull,
  type KeyedRun,
  keyDigest,
} from "../thread-data.js";
import type { Database } from "./database.js";

export function files(db: Database): Files {
  return {
    async put(rootId, bytes) {
      const hash = sha256(bytes);
      db.transaction(() => putFile(db, rootId, hash, bytes));
      return hash;
    },
    async get(rootId, hash) {
      const sql =
        "SELECT bytes FROM thread_files JOIN files USING (hash) WHERE root_id = ? AND hash = ?";
      // One driver gives an ArrayBuffer.
      const row = db.get<{ bytes: Uint8Array | ArrayBuffer }>(sql, rootId, hash);
      return row && new Uint8Array(row.bytes);
    },
    async copy(fromId, toId, hashes) {
      const sql = `REPLACE INTO thread_files SELECT ?, hash, ? FROM thread_files
        WHERE root_id = ? AND hash IN (SELECT value FROM json_each(?))`;
      db.run(sql, toId, Date.now(), fromId, JSON.stringify(hashes));
    },
  };
}

/** Call it inside a transaction. */
export function putFile(db: Database, rootId: string, hash: string, bytes: Uint8Array): void {
  db.run("INSERT OR IGNORE INTO files VALUES (?, ?)", hash, bytes);
  db.run("REPLACE INTO thread_files VALUES (?, ?, ?)", rootId, hash, Date.now());
}

/** Call it inside a transaction. */
export function dropFiles(db: Database, rootId: string): void {
  const sql = `DELETE FROM files WHERE hash IN (SELECT hash FROM thread_files WHERE root_id = ?)
    AND NOT EXISTS (SELECT 1 FROM thread_files WHERE hash = files.hash AND root_id <> ?)`;
  db.run(sql, rootId, rootId);
  db.run("DELETE FROM thread_files WHERE root_id = ?", rootId);
}

export function idempotencyKeys(db: Database): IdempotencyKeys {
  function find(key: IdempotencyKey): KeyedRun | undefined {
    const sql = `SELECT input_hash AS inputHash, root_id AS threadId, after_seq AS after
      FROM idempotency_keys WHERE digest = ?`;
    const row = db.get<KeyedRun>(sql, keyDigest(key));
    return row && { ...row };
  }

  return {
    async claim(key, { inputHash, threadId, after }) {
      const sql = "INSERT OR IGNORE INTO idempotency_keys VALUES (?, ?, ?, ?)";
      return db.transaction(() =>
        db.run(sql, keyDigest(key), inputHash, threadId, after) > 0 ? undefined : find(key),
      );
    },
    get: async (key) => find(key),
    async release(key, { threadId, after }) {
      const sql = "DELETE FROM idempotency_keys WHERE digest = ? AND root_id = ? AND after_seq = ?";
      db.run(sql, keyDigest(key), threadId, after);
    },
  };
}

const IS_OPEN = `SELECT 1 FROM entries WHERE root_id = ? AND seq = 1
  AND NOT EXISTS (SELECT 1 FROM closed_inboxes WHERE root_id = entries.root_id AND run >= ?)`;

const CLOSE = `INSERT INTO closed_inboxes VALUES (?, ?)
  ON CONFLICT (root_id) DO UPDATE SET run = max(run, excluded.run)`;

export function inbox(db: Database): Inbox {
  function read(rootId: string): InboxMessage[] {
    const sql = "SELECT id, data FROM inbox WHERE root_id = ? ORDER BY serial";
    return db.all<InboxMessage>(sql, rootId).map((row) => ({ ...row }));
  }

  return {
    add: async (rootId, { id, data }, run) =>
      db.transaction(() => {
        if (!db.get(IS_OPEN, rootId, run)) return false;
        db.run(
          "INSERT OR IGNORE INTO inbox (root_id, id, data) VALUES (?, ?, ?)",
          rootId,
          id,
          data,
        );
        const beyond = "SELECT 1 FROM inbox WHERE root_id = ? LIMIT 1 OFFSET ?";
        if (db.get(beyond, rootId, INBOX_SIZE)) throw inboxFull(rootId);
        return true;
      }),
    read: async (rootId) => read(rootId),
    readOrClose: async (rootId, run) =>
      db.transaction(() => {
        const waiting = read(rootId);
        if (waiting.length === 0) db.run(CLOSE, rootId, run);
        return waiting;
      }),
    clear: async (rootId, ids) =>
      db.transaction(() => {
        for (const id of ids) db.run("DELETE FROM inbox WHERE root_id = ? AND id = ?", rootId, id);
      }),
  };
}
