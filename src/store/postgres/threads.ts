import { ownerInFormat1, RUN_STARTED } from "../old-owners.js";
import {
  type IndexFilter,
  listByStatus,
  type ThreadChange,
  type ThreadIndex,
  type ThreadInfo,
} from "../store.js";
import type { Part } from "./address.js";
import type { Database } from "./database.js";
import type { Leases } from "./leases.js";

interface Row extends Omit<ThreadInfo, "user" | "createdAt" | "updatedAt"> {
  owner: string | null;
  createdAt: number;
  updatedAt: number;
  revision: number;
}

const SELECT = `SELECT id, agent, owner, title, status, last_run AS "lastRun", tags,
  created_at AS "createdAt", updated_at AS "updatedAt", revision FROM tenon.threads`;

const LIST = `${SELECT}
  WHERE ($1::text IS NULL OR $1 IN (status, last_run)) AND ($2::text IS NULL OR $2 = ANY (tags))
    AND ($3::bigint IS NULL OR updated_at >= $3) AND ($4::bigint IS NULL OR updated_at <= $4)
    AND ($5::text IS NULL OR starts_with(id, $5)) AND ($7::text IS NULL OR agent = $7)
    AND ($8::text[] IS NULL OR NOT EXISTS (SELECT FROM unnest(tags) tag, unnest($8) unwanted
      WHERE starts_with(tag || ':', unwanted || ':')))
    AND ($9::text IS NULL OR owner = nullif($9, ''))
    AND ($10::boolean IS NULL
      OR NOT is_id_chosen AND id ~ '^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$')
  ORDER BY revision DESC LIMIT $6`;

/** A holder that has been replaced, and does not know it yet, changes nothing. */
const IF_NOT_REPLACED = "($8::bigint IS NULL OR t.epoch <= $8)";

const CHANGE = `agent = coalesce($2, t.agent), title = coalesce($3, t.title),
  status = coalesce($4, t.status), last_run = coalesce($5, t.last_run), tags = coalesce($6, t.tags),
  updated_at = $7, revision = DEFAULT, epoch = coalesce($8, t.epoch), owner = coalesce($9, t.owner)`;

const SAVE = `INSERT INTO tenon.threads AS t
  VALUES ($1, coalesce($2, ''), coalesce($3, ''), coalesce($4, 'active'), coalesce($5, 'running'),
    coalesce($6::text[], '{}'), $7, $7, DEFAULT, coalesce($8::bigint, 0), coalesce($9, ''), $10)
  ON CONFLICT (id) DO UPDATE SET ${CHANGE} WHERE ${IF_NOT_REPLACED}`;

const UPDATE = `UPDATE tenon.threads t SET ${CHANGE} WHERE id = $1 AND ${IF_NOT_REPLACED}`;

const OWNERS_AT_ONCE = 200;

/** The ids of the threads with the tag whose run is cut off. Each may have ended a moment ago. */
export async function interrupted(db: Database, leases: Leases, tag: string): Promise<string[]> {
  const sql = `SELECT id FROM tenon.threads
    WHERE last_run = 'running' AND status = 'active' AND $1 = ANY (tags)`;
  const running = await db.query<{ id: string }>(sql, tag);
  return leases.unheld(running.map(({ id }) => id));
}

export function threadIndex(databases: Record<Part, Database>, leases: Leases): ThreadIndex {
  const db = databases.metadata;
  const find = (ids: string[]): Promise<Row[]> => db.query(`${SELECT} WHERE id = ANY ($1)`, ids);

  async function describe(rows: Row[]): Promise<ThreadInfo[]> {
    const running = rows.filter((row) => row.lastRun === "running").map((row) => row.id);
    const unheld = await leases.unheld(running);
    // A run may have ended properly since its row was read.
    const reread = unheld.length > 0 ? await find(unheld) : [];
    const again = new Map(reread.map((row) => [row.id, row]));
    return rows.map((row) => {
      const now = again.get(row.id);
      const isInterrupted = now?.revision === row.revision;
      return toInfo(isInterrupted ? { ...row, lastRun: "interrupted" } : (now ?? row));
    });
  }

  async function write(sql: string, id: string, change: ThreadChange, ...more: number[]) {
    const { agent, user, title, status, lastRun, tags } = change;
    const given = [agent, title, status, lastRun, tags].map((value) => value ?? null);
    await db.query(sql, id, ...given, Date.now(), leases.epochOf(id), user ?? null, ...more);
  }

  return {
    save: (id, change) => write(SAVE, id, change, change.isIdChosen ? 1 : 0),
    update: (id, change) => write(UPDATE, id, change),
    async get(id) {
      const rows = await find([id]);
      if (rows[0]?.owner !== null) return (await describe(rows))[0];
      await findOldOwners(databases, rows);
      return (await describe(await find([id])))[0];
    },
    async list(filter = {}) {
      const unknown = await db.query<Row>("SELECT id, tags FROM tenon.threads WHERE owner IS NULL");
      for (let from = 0; from < unknown.length; from += OWNERS_AT_ONCE)
        await findOldOwners(databases, unknown.slice(from, from + OWNERS_AT_ONCE));
      return listByStatus(filter, async (stored) => describe(await select(db, stored)));
    },
  };
}

/** A thread with no log is passed over, since its first run may be about to name a user. */
async function findOldOwners(
  { metadata, checkpoints }: Record<Part, Database>,
  threads: Pick<Row, "id" | "tags">[],
): Promise<void> {
  const rows = await checkpoints.query<{ id: string; starts: string[] }>(
    `SELECT root_id AS id, array_agg(data ORDER BY seq) AS starts FROM tenon.entries
      WHERE root_id = ANY ($1) AND thread_id = root_id AND type = $2 GROUP BY root_id`,
    threads.map(({ id }) => id),
    RUN_STARTED,
  );
  const logged = new Map(rows.map(({ id, starts }) => [id, starts]));
  const found = threads
    .map(({ id, tags }) => ({ id, owner: ownerInFormat1(tags, logged.get(id) ?? []) }))
    .filter(({ id, owner }) => owner || logged.has(id));
  await metadata.query(
    `UPDATE tenon.threads t SET owner = found.owner
      FROM unnest($1::text[], $2::text[]) AS found (id, owner)
      WHERE t.id = found.id AND t.owner IS NULL`,
    found.map(({ id }) => id),
    found.map(({ owner }) => owner),
  );
}

function select(db: Database, filter: IndexFilter): Promise<Row[]> {
  const { status, tag, since, until, idPrefix, limit, agent, notTagged, user, madeId } = filter;
  const times = [since?.getTime(), until?.getTime()];
  const given = [status, tag, ...times, idPrefix, limit, agent, notTagged, user, madeId && 1];
  return db.query(LIST, ...given.map((value) => value ?? null));
}

function toInfo({ revision: _, owner, createdAt, updatedAt, ...row }: Row): ThreadInfo {
  return {
    ...row,
    ...(owner && { user: owner }),
    createdAt: new Date(createdAt).toISOString(),
    updatedAt: new Date(updatedAt).toISOString(),
  };
}
