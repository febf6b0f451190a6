import { type Deletion, type Deletions, toDeletion } from "../deletions.js";
import { leaseLost } from "../store.js";
import type { Part } from "./address.js";
import type { Database } from "./database.js";
import type { Leases } from "./leases.js";

const BEGIN = `INSERT INTO tenon.deletions VALUES ($1, $2, $3, $4)
  ON CONFLICT (root_id, owner) DO UPDATE SET agent = $3, time = $4`;

/** A holder that has been replaced must not take out a later thread of the same id. */
const UNLIST = `WITH gone AS (DELETE FROM tenon.threads WHERE id = $1 AND epoch <= $5) ${BEGIN}`;

const LIST = `SELECT root_id AS "threadId", owner AS user, agent, time FROM tenon.deletions
  WHERE ($1::text IS NULL OR root_id = $1) AND ($2::text IS NULL OR owner = $2)
    AND ($3::text IS NULL OR agent = $3)
  ORDER BY time`;

export function deletions(
  { metadata, checkpoints }: Record<Part, Database>,
  leases: Leases,
): Deletions {
  return {
    async begin({ threadId = "", user = "", agent, time }) {
      await metadata.query(BEGIN, threadId, user, agent, time);
    },
    // No transaction spans two databases. After a crash between them, the record leads to the log.
    async erase({ threadId, user = "", agent, time }) {
      const epoch = leases.epochOf(threadId);
      if (epoch === null) throw leaseLost(threadId);
      await metadata.query(UNLIST, threadId, user, agent, time, epoch);
      const sql = `SELECT tenon.erase($1, $2) AS "wasOurs"`;
      const [row] = await checkpoints.query<{ wasOurs: boolean }>(sql, threadId, epoch);
      if (!row?.wasOurs) throw leaseLost(threadId);
    },
    list: async ({ threadId = null, user = null, agent = null }) =>
      (await metadata.query<Required<Deletion>>(LIST, threadId, user, agent)).map(toDeletion),
    async end({ threadId = "", user = "" }) {
      const sql = "DELETE FROM tenon.deletions WHERE root_id = $1 AND owner = $2";
      await metadata.query(sql, threadId, user);
    },
    async neverStarted(before) {
      const sql = `SELECT root_id AS id FROM tenon.thread_files f GROUP BY root_id
        HAVING max(added_at) < $1 AND NOT EXISTS (SELECT FROM tenon.entries WHERE root_id = f.root_id)`;
      return (await checkpoints.query<{ id: string }>(sql, before)).map(({ id }) => id);
    },
  };
}
