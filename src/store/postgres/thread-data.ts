import { randomUUID } from "node:crypto";
import { sha256 } from "../../base/hash.js";
import {
  type Files,
  type IdempotencyKeys,
  INBOX_SIZE,
  type Inbox,
  inboxFull,
  type KeyedRun,
  keyDigest,
} from "../thread-data.js";
import type { Query } from "./database.js";

/** The update locks a file that is there, so that it cannot go before the reference is made. */
const PUT_FILE = `
  WITH file AS (
    INSERT INTO tenon.files VALUES ($2, $3) ON CONFLICT (hash) DO UPDATE SET hash = $2 RETURNING hash
  )
  INSERT INTO tenon.thread_files SELECT $1, hash, $4 FROM file
    ON CONFLICT (root_id, hash) DO UPDATE SET added_at = $4`;

export function files(query: Query): Files {
  return {
    async put(rootId, bytes) {
      const hash = sha256(bytes);
      await query(PUT_FILE, rootId, hash, bytes, Date.now());
      return hash;
    },
    async get(rootId, hash) {
      const sql = `SELECT bytes FROM tenon.thread_files JOIN tenon.files USING (hash)
        WHERE root_id = $1 AND hash = $2`;
      const [row] = await query<{ bytes: Buffer }>(sql, rootId, hash);
      return row && new Uint8Array(row.bytes);
    },
    async copy(fromId, toId, hashes) {
      const sql = `INSERT INTO tenon.thread_files SELECT $2, hash, $4 FROM tenon.thread_files
        WHERE root_id = $1 AND hash = ANY ($3) ON CONFLICT DO NOTHING`;
      await query(sql, fromId, toId, hashes, Date.now());
    },
  };
}

const RUN = `input_hash AS "inputHash", root_id AS "threadId", after_seq AS after`;

export function idempotencyKeys(query: Query): IdempotencyKeys {
  return {
    async claim(key, { inputHash, threadId, after }) {
      // By the token, a request that is sent again knows the claim that its first try made.
      const sql = `INSERT INTO tenon.idempotency_keys VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (digest) DO UPDATE SET digest = $1 RETURNING token = $5 AS mine, ${RUN}`;
      const given = [keyDigest(key), inputHash, threadId, after, randomUUID()];
      const rows = await query<KeyedRun & { mine: boolean }>(sql, ...given);
      return rows.flatMap(({ mine, ...run }) => (mine ? [] : [run]))[0];
    },
    async get(key) {
      const sql = `SELECT ${RUN} FROM tenon.idempotency_keys WHERE digest = $1`;
      return (await query<KeyedRun>(sql, keyDigest(key)))[0];
    },
    async release(key, { threadId, after }) {
      const sql = `DELETE FROM tenon.idempotency_keys
        WHERE digest = $1 AND root_id = $2 AND after_seq = $3`;
      await query(sql, keyDigest(key), threadId, after);
    },
  };
}

/** `wasJustEmpty` saves each step of a run a round trip. */
export function inbox(query: Query, wasJustEmpty: (rootId: string) => boolean): Inbox {
  return {
    async add(rootId, { id, data }, run) {
      const sql = "SELECT tenon.add_to_inbox($1, $2, $3, $4, $5) AS result";
      const [row] = await query<{ result: string }>(sql, rootId, id, data, run, INBOX_SIZE);
      if (row?.result === "full") throw inboxFull(rootId);
      return row?.result === "added";
    },
    async read(rootId) {
      const sql = "SELECT id, data FROM tenon.inbox WHERE root_id = $1 ORDER BY serial";
      return wasJustEmpty(rootId) ? [] : query(sql, rootId);
    },
    readOrClose: (rootId, run) =>
      query("SELECT id, data FROM tenon.read_or_close_inbox($1, $2) ORDER BY serial", rootId, run),
    async clear(rootId, ids) {
      await query("DELETE FROM tenon.inbox WHERE root_id = $1 AND id = ANY ($2)", rootId, ids);
    },
  };
}
