import { setTimeout as sleep } from "node:timers/promises";
import { attempt, TenonError } from "../../base/errors.js";
import { overQuota, type Quota, type Stored } from "../plugin-data.js";
import { fromStored, toStored } from "../stored-text.js";
import { type Connection, explain, type Statement, type Value } from "./driver.js";

/** An open connection with cached statements. Any text survives, and any failure is a TenonError. */
export class Database {
  readonly #statements = new Map<string, Statement>();
  #closed = false;
  #inTransaction = false;

  constructor(
    private readonly connection: Connection,
    private readonly path: string,
    private readonly busyMilliseconds: number,
  ) {}

  all<Row>(sql: string, ...params: Value[]): Row[] {
    const rows = this.#explained(() => this.#prepare(sql).all(params.map(bind)));
    for (const row of rows) {
      for (const [column, value] of Object.entries(row)) {
        if (typeof value === "string") row[column] = fromStored(value);
      }
    }
    return rows as Row[];
  }

  get<Row>(sql: string, ...params: Value[]): Row | undefined {
    return this.all<Row>(sql, ...params)[0];
  }

  /** Returns the number of rows changed. */
  run(sql: string, ...params: Value[]): number {
    // libsql never resets a statement that met a lock, and that blocks every later commit. So only
    // BEGIN, which is not kept, may be the one to wait for the lock.
    if (!this.#inTransaction) return this.transaction(() => this.run(sql, ...params));
    return Number(this.#explained(() => this.#prepare(sql).run(params.map(bind))).changes);
  }

  /** Takes the write lock first, so what `work` reads stays true until it commits. */
  transaction<T>(work: () => T): T {
    this.#explained(() => this.connection.exec("BEGIN IMMEDIATE"));
    this.#inTransaction = true;
    try {
      const result = work();
      this.#explained(() => this.connection.exec("COMMIT"));
      return result;
    } catch (error) {
      this.#tryExec("ROLLBACK");
      throw error;
    } finally {
      this.#inTransaction = false;
    }
  }

  /** All that `work` reads is from one moment, whatever other processes write. */
  snapshot<T>(work: () => T): T {
    this.#explained(() => this.connection.exec("BEGIN"));
    try {
      return work();
    } finally {
      this.#tryExec("ROLLBACK");
    }
  }

  loadExtension(path: string): void {
    this.#explained(() => this.connection.loadExtension(path));
  }

  /** Drops the old versions of pages, unless another process is reading. It does not wait. */
  emptyWal(): boolean {
    this.#tryExec("PRAGMA busy_timeout = 0");
    const result = attempt(() => this.get<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)"));
    this.#tryExec(`PRAGMA busy_timeout = ${this.busyMilliseconds}`);
    return result?.busy === 0;
  }

  /**
   * Leaves nothing that was deleted in the file or the WAL. `secure_delete` alone does not: when SQLite
   * moves a row to another page, the old copy may stay in the unused middle of the first.
   */
  async rewrite(): Promise<void> {
    this.#explained(() => this.connection.exec("VACUUM"));
    // The busy timeout is no help: a checkpoint that meets another process's fails at once.
    for (const end = performance.now() + this.busyMilliseconds; performance.now() < end; ) {
      if (this.emptyWal()) return;
      await sleep(5 + Math.random() * 20);
    }
    const message =
      `Another program goes on reading the store ${this.path}, so deleted text is still in its ` +
      "files. Let that program finish, and try again.";
    throw new TenonError("store_failed", message);
  }

  close(): void {
    if (this.#closed) return;
    // libsql closes the file only once its statements are collected, so empty the WAL here.
    this.emptyWal();
    this.#closed = true;
    this.#statements.clear();
    this.connection.close();
  }

  #prepare(sql: string): Statement {
    const statement = this.#statements.get(sql) ?? this.connection.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #explained<T>(work: () => T): T {
    if (this.#closed) throw new TenonError("store_failed", `The store ${this.path} is closed.`);
    try {
      return work();
    } catch (cause) {
      const message = `The store ${this.path} failed: ${explain(cause)}`;
      throw new TenonError("store_failed", message, { cause });
    }
  }

  /** After a full disk SQLite has rolled back by itself, and a checkpoint can always wait. */
  #tryExec(sql: string): void {
    attempt(() => this.connection.exec(sql));
  }
}

function bind(value: Value): Value {
  if (typeof value === "string") return toStored(value);
  if (typeof value === "number" || value === null || value instanceof Uint8Array) return value;
  throw new TypeError(`expected text, a number or bytes, but got ${typeof value}`);
}

/** Call it inside a transaction, which undoes the write if it is over the quota. */
export function withinQuota(db: Database, quota: Quota, what: Stored, write: () => void): void {
  const sql = "SELECT bytes FROM plugin_usage WHERE plugin = ?";
  const used = (): number => db.get<{ bytes: number }>(sql, quota.plugin)?.bytes ?? 0;
  const before = used();
  write();
  const after = used();
  // A plugin whose quota was lowered may still shrink what it has.
  if (after > quota.bytes && after > before) throw overQuota(quota, after, what);
}
