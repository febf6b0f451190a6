import { ownerInFormat1, RUN_STARTED } from "../old-owners.js";
import {
  type IndexFilter,
  listByStatus,
  type ThreadChange,
  type ThreadIndex,
  type ThreadInfo,
} from "../store.js";
import { fromStored, toStored } from "../stored-text.js";
import type { Database } from "./database.js";
import type { Value } from "./driver.js";
import type { Leases } from "./leases.js";

interface Row extends Omit<ThreadInfo, "user" | "tags" | "createdAt" | "updatedAt"> {
  owner: string | null;
  tags: string;
  createdAt: number;
  updatedAt: number;
}

const SELECT = `SELECT id, agent, owner, title, status, last_run AS lastRun, tags,
  created_at AS createdAt, updated_at AS updatedAt FROM threads`;

const SAVE = `REPLACE INTO threads
  (id, agent, owner, title, status, last_run, tags, created_at, updated_at, revision, is_id_chosen)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT coalesce(max(revision), 0) + 1 FROM threads),
    coalesce((SELECT is_id_chosen FROM threads WHERE id = ?), ?))`;

const UUID = "xxxxxxxx-xxxx-4xxx-xxxx-xxxxxxxxxxxx".replaceAll("x", "[0-9a-f]");

export function threadIndex(db: Database, leases: Leases): ThreadIndex {
  const find = (id: string): Row | undefined => db.get<Row>(`${SELECT} WHERE id = ?`, id);

  function describe(row: Row): ThreadInfo {
    if (row.lastRun !== "running" || leases.livingHolder(row.id)) return toInfo(row);
    // The run may have ended properly since the row was read.
    const info = toInfo(find(row.id) ?? row);
    return info.lastRun === "running" ? { ...info, lastRun: "interrupted" } : info;
  }

  function save(id: string, change: ThreadChange, mayCreate: boolean): void {
    const old = find(id);
    // A holder that has been replaced, and does not know it yet, changes nothing.
    if ((!old && !mayCreate) || leases.isStillOurs(id) === false) return;
    const now = Date.now();
    db.run(
      SAVE,
      id,
      change.agent ?? old?.agent ?? "",
      change.user ?? (old ? old.owner : ""),
      change.title ?? old?.title ?? "",
      change.status ?? old?.status ?? "active",
      change.lastRun ?? old?.lastRun ?? "running",
      // Each tag is in its stored form, so that json_each can compare it with a parameter.
      change.tags ? JSON.stringify(change.tags.map(toStored)) : (old?.tags ?? "[]"),
      old?.createdAt ?? now,
      now,
      id,
      change.isIdChosen ? 1 : 0,
    );
  }

  return {
    save: async (id, change) => db.transaction(() => save(id, change, true)),
    update: async (id, change) => db.transaction(() => save(id, change, false)),
    async get(id) {
      let row = find(id);
      if (row?.owner === null) {
        findOldOwners(db, id);
        row = find(id);
      }
      return row && describe(row);
    },
    async list(filter = {}) {
      findOldOwners(db);
      return listByStatus(filter, async (stored) => select(db, stored).map(describe));
    },
  };
}

/** A thread with no log is passed over, since its first run may be about to name a user. */
function findOldOwners(db: Database, only: string | null = null): void {
  const unknown = `SELECT id, tags FROM threads WHERE owner IS NULL AND id = coalesce(?, id)`;
  const starts = `SELECT data FROM entries WHERE root_id = ? AND thread_id = root_id AND type = ?
    ORDER BY seq`;
  const owners = db.all<Pick<Row, "id" | "tags">>(unknown, only).flatMap(({ id, tags }) => {
    const logged = db.all<{ data: string }>(starts, id, RUN_STARTED).map(({ data }) => data);
    const owner = ownerInFormat1(tagsOf(tags), logged);
    return owner || logged.length > 0 ? [[owner, id]] : [];
  });
  if (owners.length === 0) return;
  const sql = "UPDATE threads SET owner = ? WHERE id = ? AND owner IS NULL";
  db.transaction(() => {
    for (const params of owners) db.run(sql, ...params);
  });
}

function tagsOf(stored: string): string[] {
  return (JSON.parse(stored) as string[]).map(fromStored);
}

function select(db: Database, filter: IndexFilter): Row[] {
  const conditions = ["1"];
  const params: Value[] = [];
  const where = (condition: string, value: Value | undefined): void => {
    if (value === undefined) return;
    conditions.push(condition);
    params.push(value);
  };
  where("? IN (status, last_run)", filter.status);
  where("EXISTS (SELECT 1 FROM json_each(tags) WHERE value = ?)", filter.tag);
  for (const tag of filter.notTagged ?? [])
    where("NOT EXISTS (SELECT 1 FROM json_each(tags) WHERE instr(value || ':', ?) = 1)", `${tag}:`);
  where("owner = nullif(?, '')", filter.user);
  where("agent = ?", filter.agent);
  where("updated_at >= ?", filter.since?.getTime());
  where("updated_at <= ?", filter.until?.getTime());
  where("instr(id, ?) = 1", filter.idPrefix);
  where("NOT is_id_chosen AND id GLOB ?", filter.madeId && UUID);
  const sql = `${SELECT} WHERE ${conditions.join(" AND ")} ORDER BY revision DESC LIMIT ?`;
  return db.all<Row>(sql, ...params, filter.limit ?? -1);
}

function toInfo({ owner, ...row }: Row): ThreadInfo {
  return {
    ...row,
    ...(owner && { user: owner }),
    tags: tagsOf(row.tags),
    createdAt: new Date(row.createdAt).toISOString(),
    updatedAt: new Date(row.updatedAt).toISOString(),
  };
}
