import { randomInt } from "node:crypto";
import { attempt, type TenonError } from "../../base/errors.js";
import type { StoredEntry } from "../../log/events.js";
import { type Holder, isDead, thisProcess } from "../holder.js";
import { type Lease, leaseLost, threadBusy } from "../store.js";
import type { Database } from "./database.js";
import { insertEntries } from "./log.js";

const STILL_MINE = "root_id = ? AND epoch = ? AND holder IS NOT NULL";

/** A thread with no log needs no row, and that of a deleted one must not keep its id. */
const DROP_IF_EMPTY = `DELETE FROM leases WHERE ${STILL_MINE}
  AND NOT EXISTS (SELECT 1 FROM entries WHERE root_id = leases.root_id)`;

interface HeldLease extends Lease {
  epoch: number;
  lose(): TenonError;
}

export class Leases {
  readonly #db: Database;
  readonly #milliseconds: number;
  readonly #held = new Map<string, HeldLease>();
  /** The epochs of leases that were let go, though the file could not be told so. */
  readonly #unreleased = new Map<string, number>();

  constructor(db: Database, seconds: number) {
    this.#db = db;
    this.#milliseconds = Math.round(seconds * 1000);
  }

  /** Who holds the lease, unless it has expired or they are dead. */
  livingHolder(rootId: string): Holder | undefined {
    // Our own lease counts even when a stalled event loop has let it expire.
    if (this.#held.has(rootId)) return thisProcess();
    const sql = "SELECT holder FROM leases WHERE root_id = ? AND expires_at > ? AND epoch IS NOT ?";
    const letGo = this.#unreleased.get(rootId) ?? null;
    const stored = this.#db.get<{ holder: string | null }>(sql, rootId, Date.now(), letGo)?.holder;
    const holder: Holder | undefined = stored ? JSON.parse(stored) : undefined;
    return holder && !isDead(holder) ? holder : undefined;
  }

  /** Nothing if this store took no lease on the thread. */
  isStillOurs(rootId: string): boolean | undefined {
    const held = this.#held.get(rootId);
    const sql = `SELECT 1 FROM leases WHERE ${STILL_MINE}`;
    return held && this.#db.get(sql, rootId, held.epoch) !== undefined;
  }

  acquire(rootId: string, force = false): Lease {
    const epoch = this.#db.transaction(() => {
      const holder = this.livingHolder(rootId);
      if (holder && !force) throw threadBusy(rootId, holder, this.#milliseconds / 1000);
      const sql = "SELECT epoch FROM leases WHERE root_id = ?";
      // A holder of an earlier thread of this id may still be running, so the first is not 1.
      const next = (this.#db.get<{ epoch: number }>(sql, rootId)?.epoch ?? randomInt(2 ** 47)) + 1;
      this.#db.run(
        "REPLACE INTO leases (root_id, epoch, holder, expires_at) VALUES (?, ?, ?, ?)",
        rootId,
        next,
        JSON.stringify(thisProcess()),
        Date.now() + this.#milliseconds,
      );
      return next;
    });
    this.#held.get(rootId)?.lose();
    this.#unreleased.delete(rootId);
    return this.#hold(rootId, epoch);
  }

  async releaseAll(): Promise<void> {
    await Promise.all([...this.#held.values()].map((lease) => lease.release()));
  }

  #hold(rootId: string, epoch: number): Lease {
    const lost = new AbortController();
    const letGo = (): boolean => {
      clearInterval(timer);
      return this.#held.get(rootId) === lease && this.#held.delete(rootId);
    };
    const lose = (): TenonError => {
      const error = leaseLost(rootId);
      if (letGo()) lost.abort(error);
      return error;
    };
    const renew = (): void => {
      const expiresAt = Date.now() + this.#milliseconds;
      // If a renewal or a release fails, the lease at worst expires.
      const sql = `UPDATE leases SET expires_at = ? WHERE ${STILL_MINE}`;
      if (attempt(() => this.#db.run(sql, expiresAt, rootId, epoch)) === 0) lose();
    };
    const timer = setInterval(renew, this.#milliseconds / 3).unref();
    const lease: HeldLease = {
      epoch,
      lose,
      lost: lost.signal,
      append: async (entries) => {
        if (!this.#append(rootId, epoch, entries)) throw lose();
      },
      release: async () => {
        if (!letGo()) return;
        if (attempt(() => this.#release(rootId, epoch)) === undefined)
          this.#unreleased.set(rootId, epoch);
      },
    };
    this.#held.set(rootId, lease);
    return lease;
  }

  /** False when the lease is no longer at this epoch. */
  #append(rootId: string, epoch: number, entries: readonly StoredEntry[]): boolean {
    const sql = `SELECT (SELECT max(seq) FROM entries WHERE root_id = leases.root_id) AS lastSeq
      FROM leases WHERE ${STILL_MINE}`;
    return this.#db.transaction(() => {
      const mine = this.#db.get<{ lastSeq: number | null }>(sql, rootId, epoch);
      if (mine) insertEntries(this.#db, rootId, mine.lastSeq ?? 0, entries);
      return mine !== undefined;
    });
  }

  #release(rootId: string, epoch: number): number {
    const sql = `UPDATE leases SET holder = NULL, expires_at = 0 WHERE ${STILL_MINE}`;
    return this.#db.transaction(
      () => this.#db.run(DROP_IF_EMPTY, rootId, epoch) || this.#db.run(sql, rootId, epoch),
    );
  }
}
