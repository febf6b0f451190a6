import { setTimeout as sleep } from "node:timers/promises";
import { Pool, type PoolClient, TypeOverrides, types } from "pg";
import { TenonError } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import { fromStored, toStored } from "../stored-text.js";
import type { Address } from "./address.js";
import { explain, isTransient, serverError } from "./faults.js";

const CONNECTIONS = 10;
const CONNECT_SECONDS = 10;

export type Value = string | number | null | Uint8Array | readonly Value[];

export type Query = <Row>(sql: string, ...params: Value[]) => Promise<Row[]>;

export interface Timeouts {
  /** For how long a request is tried again while the server is away. */
  retrySeconds: number;
  /** After how long a silent connection counts as broken. 0 waits for ever. */
  silenceSeconds: number;
}

const numbers = new TypeOverrides();
numbers.setTypeParser(types.builtins.INT8, Number);

/**
 * One database. Any text survives, and any failure is a TenonError.
 *
 * A write is one statement, so no lock is held while this process could freeze. It is sent again
 * when the connection breaks, perhaps after it was committed, so it must be safe to repeat.
 */
export class Database {
  readonly #shared: SharedPool;
  readonly #underWay = new Set<Promise<unknown>>();
  #closed = false;

  constructor(
    readonly address: Address,
    readonly timeouts: Timeouts,
  ) {
    this.#shared = sharePool(address);
  }

  get pool(): Pool {
    return this.#shared.pool;
  }

  readonly query: Query = (sql, ...params) => this.with({})(sql, ...params);

  with(timeouts: Partial<Timeouts>): Query {
    return (sql, ...params) => this.#request(timeouts, (query) => query(sql, ...params));
  }

  /** All that `work` reads is from one moment, and what it sets locally ends with it. */
  snapshot<T>(work: (query: Query) => Promise<T>): Promise<T> {
    return this.#request({}, async (query) => {
      await query(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
        SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL jit = off`);
      try {
        const result = await work(query);
        await query("ROLLBACK");
        return result;
      } catch (error) {
        if (!isTransient(error)) await query("ROLLBACK");
        throw error;
      }
    });
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    // A pool that is ending never serves those who wait for a connection.
    await Promise.allSettled(this.#underWay);
    await this.#shared.leave();
  }

  #request<T>(timeouts: Partial<Timeouts>, work: (query: Query) => Promise<T>): Promise<T> {
    const request = this.#withRetries({ ...this.timeouts, ...timeouts }, work);
    this.#underWay.add(request);
    return request.finally(() => this.#underWay.delete(request));
  }

  async #withRetries<T>(timeouts: Timeouts, work: (query: Query) => Promise<T>): Promise<T> {
    const deadline = performance.now() + timeouts.retrySeconds * 1000;
    for (let pause = 20; !this.#closed; pause = Math.min(2 * pause, 500)) {
      try {
        return await this.#attempt(timeouts, work);
      } catch (cause) {
        if (cause instanceof TenonError) throw cause;
        if (!isTransient(cause) || performance.now() >= deadline) {
          const message = `The database ${this.address.label} failed: ${explain(cause)}`;
          throw new TenonError("store_failed", message, { cause });
        }
      }
      await sleep(pause * (0.5 + Math.random()));
    }
    throw new TenonError("store_failed", `The store in ${this.address.label} is closed.`);
  }

  async #attempt<T>(timeouts: Timeouts, work: (query: Query) => Promise<T>): Promise<T> {
    const client = await this.pool.connect();
    let broken = false;
    try {
      return await work(queryOn(client, timeouts));
    } catch (error) {
      broken = isTransient(error) || serverError(error)?.severity === "FATAL";
      throw error;
    } finally {
      client.release(broken);
    }
  }
}

function queryOn(client: PoolClient, { silenceSeconds }: Timeouts): Query {
  return async <Row>(text: string, ...params: Value[]) => {
    const values = params.map(bind);
    const request = { text, values, types: numbers, query_timeout: silenceSeconds * 1000 };
    // Several statements in one text give a list of results, and no rows.
    const { rows = [] } = await client.query(request);
    for (const row of rows) {
      for (const column in row) row[column] = unbind(row[column]);
    }
    return rows as Row[];
  };
}

function bind(value: Value): Value {
  if (typeof value === "string") return toStored(value);
  if (typeof value === "number" || value === null || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(bind);
  throw new TenonError("store_failed", `The store takes text or a number, not ${typeof value}.`);
}

function unbind(value: unknown): unknown {
  if (typeof value === "string") return fromStored(value);
  return Array.isArray(value) ? value.map(unbind) : value;
}

const pools = new Map<string, { pool: Pool; users: number }>();

interface SharedPool {
  pool: Pool;
  /** Call it once, in place of `pool.end`. The last user's call closes the connections. */
  leave(): Promise<void>;
}

/** The one pool that this process has for a database, however many runtimes use it. */
export function sharePool({ connection }: Address): SharedPool {
  const key = JSON.stringify(connection);
  const shared = pools.get(key) ?? { pool: newPool(connection), users: 0 };
  pools.set(key, shared);
  shared.users++;
  return {
    pool: shared.pool,
    async leave() {
      if (--shared.users > 0) return;
      pools.delete(key);
      await shared.pool.end();
    },
  };
}

function newPool(connection: Address["connection"]): Pool {
  const pool = new Pool({
    fallback_application_name: "tenon",
    ...connection,
    max: CONNECTIONS,
    connectionTimeoutMillis: CONNECT_SECONDS * 1000,
    keepAlive: true,
    allowExitOnIdle: true,
  });
  // Unheard, these would end the process. The pool drops a broken connection, and a query that was
  // using it fails by itself.
  const ignore = (): void => {};
  return pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
}

export type LimitedDatabase = Pick<Database, "query" | "with" | "snapshot">;

/** The database, for a user who may have only `most` of its connections at once. */
export function withConnectionLimit(db: Database, most: number): LimitedDatabase {
  const inTurn = limitConcurrency(most);
  return {
    query: (...request) => inTurn(() => db.query(...request)),
    with:
      (timeouts) =>
      (...request) =>
        inTurn(() => db.with(timeouts)(...request)),
    snapshot: (work) => inTurn(() => db.snapshot(work)),
  };
}

/** Lets `most` go on at once, and the rest wait in the order that they came. */
function limitConcurrency(most: number): <T>(work: () => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let running = 0;
  return async (work) => {
    if (running < most) running++;
    else await new Promise<void>((go) => waiting.push(go));
    try {
      return await work();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else running--;
    }
  };
}

/** 128 bits that stand for the parts, written as PostgreSQL writes a uuid. */
export function digest(...parts: unknown[]): string {
  const hex = sha256(JSON.stringify(parts));
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");
}
