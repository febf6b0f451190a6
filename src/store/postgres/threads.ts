import type { IndexFilter, ThreadIndex, ThreadInfo } from "../store.js";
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
  WHERE ($1::text IS NULL OR status = $1) AND ($2::text IS NULL OR $2 = ANY (tags))
    AND ($3::bigint IS NULL OR updated_at >= $3) AND ($4::bigint IS NULL OR updated_at <= $4)
    AND ($5::text IS NULL OR starts_with(id, $5)) AND ($7::text IS NULL OR agent = $7)
    AND ($8::text[] IS NULL OR NOT EXISTS (SELECT FROM unnest(tags) tag, unnest($8) unwanted
      WHERE starts_with(tag || ':', unwanted || ':')))
    AND ($9::text IS NULL OR owner = nullif($9, ''))
  ORDER BY revision DESC LIMIT $6`;

/** A holder that has been replaced, and does not know it yet, changes nothing. */
const SAVE = `INSERT INTO tenon.threads AS t
  VALUES ($1, coalesce($2, ''), coalesce($3, ''), coalesce($4, 'active'), coalesce($5, 'running'),
    coalesce($6::text[], '{}'), $7, $7, DEFAULT, coalesce($8::bigint, 0), coalesce($9, ''))
  ON CONFLICT (id) DO UPDATE SET agent = coalesce($2, t.agent), title = coalesce($3, t.title),
    status = coalesce($4, t.status), last_run = coalesce($5, t.last_run),
    tags = coalesce($6, t.tags), updated_at = $7, revision = excluded.revision,
    epoch = coalesce($8, t.epoch), owner = coalesce($9, t.owner)
  WHERE $8 IS NULL OR t.epoch <= $8`;

/** The ids of the threads with the tag whose run is cut off. Each may have ended a moment ago. */
export async function interrupted(db: Database, leases: Leases, tag: string): Promise<string[]> {
  const sql = `SELECT id FROM tenon.threads
    WHERE last_run = 'running' AND status = 'active' AND $1 = ANY (tags)`;
  const running = await db.query<{ id: string }>(sql, tag);
  return leases.unheld(running.map(({ id }) => id));
}

export function threadIndex(db: Database, leases: Leases): ThreadIndex {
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

  return {
    async save(id, { agent, user, title, status, lastRun, tags }) {
      const given = [agent, title, status, lastRun, tags].map((value) => value ?? null);
      await db.query(SAVE, id, ...given, Date.now(), leases.epochOf(id), user ?? null);
    },
    get: async (id) => (await describe(await find([id])))[0],
    list: async (filter = {}) => describe(await select(db, filter)),
  };
}

function select(db: Database, filter: IndexFilter): Promise<Row[]> {
  const { status, tag, since, until, idPrefix, limit, agent, notTagged, user } = filter;
  const times = [since?.getTime(), until?.getTime()];
  const given = [status, tag, ...times, idPrefix, limit, agent, notTagged, user];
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
