import { randomUUID } from "node:crypto";
import type { StoredEntry } from "../../log/events.js";
import { type Holder, isDead, thisProcess } from "../holder.js";
import { wholeData, withSharedSetups } from "../shared-setup.js";
import { type Lease, leaseLost, outOfOrder, threadBusy } from "../store.js";
import type { Database } from "./database.js";

/** What proves that a lease is ours. `lifetime` is in milliseconds. */
interface Claim {
  rootId: string;
  epoch: number;
  holder: string;
  lifetime: number;
}

const COLUMNS = ["threadId", "type", "time", "summary", "data"] as const;

const DATA = wholeData(
  (key) => `SELECT convert_from(bytes, 'UTF8') FROM tenon.files WHERE hash = ${key}`,
);

export function readEntries(
  db: Database,
  rootId: string,
  after: number,
  limit?: number,
): Promise<StoredEntry[]> {
  const sql = `SELECT seq, thread_id AS "threadId", type, time, summary, ${DATA} AS data
    FROM tenon.entries WHERE root_id = $1 AND seq > $2::bigint ORDER BY seq LIMIT $3`;
  return db.query(sql, rootId, after, limit ?? null);
}

/** For how long the word of an append on the inbox is taken. */
const JUST_MILLISECONDS = 10;

const APPEND = `SELECT tenon.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) AS start,
  NOT EXISTS (SELECT FROM tenon.inbox WHERE root_id = $1) AS "isInboxEmpty"`;

const APPEND_WITH_FILES = `WITH appended AS MATERIALIZED (${APPEND})
  SELECT *, CASE WHEN start = $5 THEN tenon.share_files($1, $11, $12) END FROM appended`;

/** One round trip, which also renews the lease. Nothing when the lease is no longer ours. */
async function appendEntries(
  db: Database,
  { rootId, epoch, holder, lifetime }: Claim,
  given: readonly StoredEntry[],
): Promise<{ isInboxEmpty: boolean } | undefined> {
  const { entries, files } = withSharedSetups(given);
  const first = entries[0]?.seq ?? null;
  for (const [index, { seq }] of entries.entries()) {
    const expected = (first ?? 0) + index;
    if (seq !== expected) throw outOfOrder(rootId, expected, seq);
  }
  const [row] = await db.query<{ start: number | null; isInboxEmpty: boolean }>(
    files.size > 0 ? APPEND_WITH_FILES : APPEND,
    ...[rootId, epoch, holder, lifetime, first],
    ...COLUMNS.map((column) => entries.map((entry) => entry[column])),
    ...(files.size > 0 ? [[...files.keys()], [...files.values()]] : []),
  );
  if (!row?.start) return undefined;
  if (first !== null && row.start !== first) throw outOfOrder(rootId, row.start, first);
  return row;
}

interface HeldLease extends Claim {
  lost: AbortController;
  /** When the last append came back, if it found the inbox empty. */
  inboxEmptyAt?: number;
}

/** Returns the claims that are no longer good. A locked row is being renewed or taken already. */
const RENEW = `
  WITH mine AS (SELECT * FROM unnest($1::text[], $2::text[]) AS mine (root_id, holder)),
  renewed AS (
    UPDATE tenon.leases SET expires_at = tenon.now() + $3 WHERE root_id IN (
      SELECT root_id FROM tenon.leases l JOIN mine USING (root_id, holder)
      FOR UPDATE OF l SKIP LOCKED
    )
  )
  SELECT mine.holder FROM mine LEFT JOIN tenon.leases l USING (root_id)
  WHERE l.holder IS DISTINCT FROM mine.holder`;

/** A thread with no log needs no row, and that of a deleted one must not keep its id. */
const RELEASE = `
  WITH dropped AS (
    DELETE FROM tenon.leases WHERE root_id = $1 AND holder = $2
      AND NOT EXISTS (SELECT FROM tenon.entries WHERE root_id = $1 AND seq = 1) RETURNING root_id
  )
  UPDATE tenon.leases SET holder = NULL, expires_at = 0
  WHERE root_id = $1 AND holder = $2 AND NOT EXISTS (SELECT FROM dropped)`;

/** Expiry goes by the server's clock, so the computers that share it need not agree on the time. */
export class Leases {
  readonly #db: Database;
  readonly #seconds: number;
  readonly #lifetime: number;
  readonly #held = new Map<string, HeldLease>();
  /** The holders of leases that were let go, though the server could not be told so. */
  readonly #unreleased = new Map<string, string>();
  #timer: NodeJS.Timeout | undefined;

  constructor(db: Database, seconds: number) {
    this.#db = db;
    this.#seconds = seconds;
    this.#lifetime = Math.round(seconds * 1000);
  }

  /** Those of the threads whose lease has expired, or whose holder is dead. */
  async unheld(rootIds: string[]): Promise<string[]> {
    if (rootIds.length === 0) return [];
    const rows = await this.#db.query<{ ids: string[]; holder: Holder }>(
      `SELECT array_agg(root_id) AS ids, holder::jsonb - 'token' AS holder FROM tenon.leases
        WHERE root_id = ANY ($1) AND expires_at > tenon.now() GROUP BY 2`,
      rootIds,
    );
    const held = new Set(rows.filter(({ holder }) => !isDead(holder)).flatMap(({ ids }) => ids));
    return rootIds.filter((id) => !held.has(id) && !this.#held.has(id));
  }

  /** Of this process's lease on the thread. */
  epochOf(rootId: string): number | null {
    return this.#held.get(rootId)?.epoch ?? null;
  }

  wasInboxJustEmpty(rootId: string): boolean {
    const at = this.#held.get(rootId)?.inboxEmptyAt;
    return at !== undefined && performance.now() - at < JUST_MILLISECONDS;
  }

  async acquire(rootId: string, force = false): Promise<Lease> {
    const own = this.#held.get(rootId);
    if (own && force) this.#lose(own);
    // Our own lease counts even when a stalled event loop has let it expire.
    if (this.#held.has(rootId)) throw threadBusy(rootId, thisProcess(), this.#seconds);
    // By the token, a request that is sent again knows the lease that its first try took.
    const holder = JSON.stringify({ ...thisProcess(), token: randomUUID() });
    const lifetime = this.#lifetime;
    for (let deadEpoch: number | null = null; ; ) {
      const sql = "SELECT epoch, holder FROM tenon.acquire($1, $2, $3, $4)";
      const rows: { epoch: number; holder: string | null }[] = await this.#db.query(
        sql,
        ...[rootId, holder, lifetime, deadEpoch],
      );
      const [now] = rows;
      if (now?.holder === holder) return this.#hold({ rootId, epoch: now.epoch, holder, lifetime });
      const other: Holder | undefined = now?.holder ? JSON.parse(now.holder) : undefined;
      const wasLetGo = now?.holder === this.#unreleased.get(rootId);
      if (other && !force && !wasLetGo && !isDead(other))
        throw threadBusy(rootId, other, this.#seconds);
      deadEpoch = now?.epoch ?? null;
    }
  }

  async releaseAll(): Promise<void> {
    await Promise.all([...this.#held.values()].map((held) => this.#release(held)));
  }

  #hold(claim: Claim): Lease {
    const held = { ...claim, lost: new AbortController() };
    this.#held.set(held.rootId, held);
    this.#unreleased.delete(held.rootId);
    this.#timer ??= setInterval(() => this.#renew(), this.#lifetime / 3).unref();
    return {
      lost: held.lost.signal,
      append: (entries) => this.#append(held, entries),
      release: () => this.#release(held),
    };
  }

  /**
   * A tool starts on the word of this. So an answer that has waited until the lease could be
   * another's, as in a frozen process, does not count before the lease is confirmed.
   */
  async #append(held: HeldLease, entries: readonly StoredEntry[]): Promise<void> {
    for (let batch = entries; ; batch = []) {
      const sent = performance.now();
      const appended = await appendEntries(this.#db, held, batch);
      if (!appended) throw this.#lose(held);
      held.inboxEmptyAt = appended.isInboxEmpty ? performance.now() : undefined;
      if (performance.now() - sent < held.lifetime) return;
    }
  }

  /** False if it was let go before. */
  #letGo(held: HeldLease): boolean {
    if (this.#held.get(held.rootId) !== held) return false;
    this.#held.delete(held.rootId);
    if (this.#held.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    return true;
  }

  #lose(held: HeldLease): Error {
    const error = leaseLost(held.rootId);
    if (this.#letGo(held)) held.lost.abort(error);
    return error;
  }

  /** All leases in one statement. If it fails, the next one may not. */
  async #renew(): Promise<void> {
    const all = [...this.#held.values()];
    const query = this.#db.with({ retrySeconds: 0, silenceSeconds: this.#seconds });
    const rootIds = all.map(({ rootId }) => rootId);
    const holders = all.map(({ holder }) => holder);
    const rows = await query<{ holder: string }>(RENEW, rootIds, holders, this.#lifetime).catch(
      () => [],
    );
    const taken = new Set(rows.map(({ holder }) => holder));
    for (const held of all) if (taken.has(held.holder)) this.#lose(held);
  }

  /** It is not tried for longer than the lease would last anyway. */
  async #release(held: HeldLease): Promise<void> {
    if (!this.#letGo(held)) return;
    const retrySeconds = Math.min(this.#seconds, this.#db.timeouts.retrySeconds);
    const query = this.#db.with({ retrySeconds, silenceSeconds: this.#seconds });
    await query(RELEASE, held.rootId, held.holder).catch(() =>
      this.#unreleased.set(held.rootId, held.holder),
    );
  }
}
