import type { IndexFilter, ThreadChange, ThreadIndex, ThreadInfo } from "../store.js";
import { fromStored, toStored } from "../stored-text.js";
import type { Database } from "./database.js";
import type { Value } from "./driver.js";

interface Row extends Omit<ThreadInfo, "user" | "tags" | "createdAt" | "updatedAt"> {
  owner: string | null;
  tags: string;
  createdAt: number;
  updatedAt: number;
}

const SELECT = `SELECT id, agent, owner, title, status, last_run AS lastRun, tags,
  created_at AS createdAt, updated_at AS updatedAt FROM threads`;

const SAVE = `REPLACE INTO threads
  (id, agent, owner, title, status, last_run, tags, created_at, updated_at, revision)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT coalesce(max(revision), 0) + 1 FROM threads))`;

export function threadIndex(db: Database, isHeld: (id: string) => boolean): ThreadIndex {
  const find = (id: string): Row | undefined => db.get<Row>(`${SELECT} WHERE id = ?`, id);

  function describe(row: Row): ThreadInfo {
    if (row.lastRun !== "running" || isHeld(row.id)) return toInfo(row);
    // The run may have ended properly since the row was read.
    const info = toInfo(find(row.id) ?? row);
    return info.lastRun === "running" ? { ...info, lastRun: "interrupted" } : info;
  }

  function save(id: string, change: ThreadChange): void {
    const old = find(id);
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
    );
  }

  return {
    save: async (id, change) => db.transaction(() => save(id, change)),
    async get(id) {
      const row = find(id);
      return row && describe(row);
    },
    list: async (filter = {}) => select(db, filter).map(describe),
  };
}

function select(db: Database, filter: IndexFilter): Row[] {
  const conditions = ["1"];
  const params: Value[] = [];
  const where = (condition: string, value: Value | undefined): void => {
    if (value === undefined) return;
    conditions.push(condition);
    params.push(value);
  };
  where("status = ?", filter.status);
  where("EXISTS (SELECT 1 FROM json_each(tags) WHERE value = ?)", filter.tag);
  for (const tag of filter.notTagged ?? [])
    where("NOT EXISTS (SELECT 1 FROM json_each(tags) WHERE instr(value || ':', ?) = 1)", `${tag}:`);
  where("owner = nullif(?, '')", filter.user);
  where("agent = ?", filter.agent);
  where("updated_at >= ?", filter.since?.getTime());
  where("updated_at <= ?", filter.until?.getTime());
  where("instr(id, ?) = 1", filter.idPrefix);
  const sql = `${SELECT} WHERE ${conditions.join(" AND ")} ORDER BY revision DESC LIMIT ?`;
  return db.all<Row>(sql, ...params, filter.limit ?? -1);
}

function toInfo({ owner, ...row }: Row): ThreadInfo {
  return {
    ...row,
    ...(owner && { user: owner }),
    tags: (JSON.parse(row.tags) as string[]).map(fromStored),
    createdAt: new Date(row.createdAt).toISOString(),
    updatedAt: new Date(row.updatedAt).toISOString(),
  };
}
