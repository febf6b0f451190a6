import type { Pool } from "pg";
import { forwardingVectorStore, type Store } from "../store.js";
import type { Addresses, Part } from "./address.js";
import { Database, type LimitedDatabase, type Timeouts, withConnectionLimit } from "./database.js";
import { deletions } from "./deletions.js";
import { Leases, readEntries } from "./leases.js";
import { prepareDatabases } from "./open.js";
import { pluginPersistence } from "./persistence.js";
import { files, idempotencyKeys, inbox } from "./thread-data.js";
import { interrupted, threadIndex } from "./threads.js";

/** So that a plugin cannot fill the pool, and hold up appends and the renewal of leases. */
const CONNECTIONS_PER_PLUGIN = 3;

export interface PostgresTimings extends Partial<Timeouts> {
  /** How long a lease lasts without renewal. */
  leaseSeconds?: number;
}

export interface PostgresStore extends Store {
  /** This process's shared pools, which are one if the databases are. Never end them. */
  pools: Record<Part, Pool>;
  /** The ids of the threads with the tag whose run is cut off. */
  interrupted(tag: string): Promise<string[]>;
}

/** Makes the tables if they are missing, but no database. Throws a `ConfigurationError`. */
export async function openPostgresStore(
  addresses: Addresses,
  { leaseSeconds = 6, retrySeconds = 60, silenceSeconds = 30 }: PostgresTimings = {},
): Promise<PostgresStore> {
  const metadata = new Database(addresses.metadata, { retrySeconds, silenceSeconds });
  const checkpoints = new Database(addresses.checkpoints, { retrySeconds, silenceSeconds });
  const leases = new Leases(checkpoints, leaseSeconds);
  const limited = new Map<string, LimitedDatabase>();
  function databaseFor(plugin: string): LimitedDatabase {
    const db = limited.get(plugin) ?? withConnectionLimit(metadata, CONNECTIONS_PER_PLUGIN);
    limited.set(plugin, db);
    return db;
  }
  async function close(): Promise<void> {
    await leases.releaseAll();
    await Promise.all([metadata.close(), checkpoints.close()]);
  }

  try {
    await prepareDatabases({ metadata, checkpoints });
  } catch (error) {
    await close();
    throw error;
  }
  return {
    pools: { metadata: metadata.pool, checkpoints: checkpoints.pool },
    threads: threadIndex({ metadata, checkpoints }, leases),
    deletions: deletions({ metadata, checkpoints }, leases),
    interrupted: (tag) => interrupted(metadata, leases, tag),
    files: files(checkpoints.query),
    keys: idempotencyKeys(checkpoints.query),
    inbox: inbox(checkpoints.query, (rootId) => leases.wasInboxJustEmpty(rootId)),
    lease: (rootThreadId, options) => leases.acquire(rootThreadId, options?.force),
    read: (rootThreadId, afterSeq = 0, limit) =>
      readEntries(checkpoints, rootThreadId, afterSeq, limit),
    persistence: (plugin, bytes) => pluginPersistence(databaseFor(plugin).query, { plugin, bytes }),
    vectorStore: (plugin, bytes) =>
      forwardingVectorStore(async (method, request) => {
        const { handleRequest } = await import("./vectors/index.js");
        return handleRequest(databaseFor(plugin), { plugin, bytes }, method, request);
      }),
    async pluginBytes(plugin) {
      const sql = "SELECT bytes FROM tenon.plugin_usage WHERE plugin = $1";
      const [row] = await metadata.query<{ bytes: number }>(sql, plugin);
      return Number(row?.bytes ?? 0);
    },
    close,
  };
}
