import { type Deletion, type Deletions, toDeletion } from "../deletions.js";
import { leaseLost } from "../store.js";
import type { Database } from "./database.js";
import type { Leases } from "./leases.js";
import { dropFiles } from "./thread-data.js";

const TABLES = ["entries", "idempotency_keys", "inbox", "closed_inboxes"];

const LIST = `SELECT root_id AS threadId, owner AS user, agent, time FROM deletions
  WHERE root_id = coalesce(?, root_id) AND owner = coalesce(?, owner) AND agent = coalesce(?, agent)
  ORDER BY time`;

export function deletions(db: Database, leases: Leases): Deletions {
  function begin({ threadId = "", user = "", agent, time }: Deletion): void {
    db.run("REPLACE INTO deletions VALUES (?, ?, ?, ?)", threadId, user, agent, time);
  }

  return {
    begin: async (deletion) => begin(deletion),
    erase: async (deletion) =>
      db.transaction(() => {
        const { threadId } = deletion;
        if (leases.isStillOurs(threadId) !== true) throw leaseLost(threadId);
        begin(deletion);
        db.run("DELETE FROM threads WHERE id = ?", threadId);
        for (const table of TABLES) db.run(`DELETE FROM ${table} WHERE root_id = ?`, threadId);
        dropFiles(db, threadId);
      }),
    list: async ({ threadId = null, user = null, agent = null }) =>
      db.all<Required<Deletion>>(LIST, threadId, user, agent).map(toDeletion),
    async end({ threadId = "", user = "" }) {
      if (!threadId) await db.rewrite();
      db.run("DELETE FROM deletions WHERE root_id = ? AND owner = ?", threadId, user);
      db.emptyWal();
    },
    async neverStarted(before) {
      const sql = `SELECT root_id AS id FROM thread_files GROUP BY root_id HAVING max(added_at) < ?
        AND NOT EXISTS (SELECT 1 FROM entries WHERE entries.root_id = thread_files.root_id)`;
      return db.all<{ id: string }>(sql, before).map(({ id }) => id);
    },
  };
}
