import { resolve } from "node:path";
import { IN_MEMORY } from "../../base/files.js";
import { forwardingVectorStore, type Store } from "../store.js";
import { deletions } from "./deletions.js";
import { Leases } from "./leases.js";
import { readEntries } from "./log.js";
import { openDatabase } from "./open.js";
import { pluginPersistence } from "./persistence.js";
import { files, idempotencyKeys, inbox } from "./thread-data.js";
import { threadIndex } from "./threads.js";

export interface SqliteTimings {
  /** How long a lease lasts without renewal. */
  leaseSeconds?: number;
  /** How long a write waits for another process's. */
  busySeconds?: number;
}

/** Makes the file and its folder if they are missing. Throws a `ConfigurationError` if it cannot. */
export async function openSqliteStore(
  path: string,
  { leaseSeconds = 30, busySeconds = 10 }: SqliteTimings = {},
): Promise<Store> {
  const db = await openDatabase(path === IN_MEMORY ? path : resolve(path), busySeconds);
  const leases = new Leases(db, leaseSeconds);
  return {
    threads: threadIndex(db, leases),
    deletions: deletions(db, leases),
    files: files(db),
    keys: idempotencyKeys(db),
    inbox: inbox(db),
    lease: async (rootThreadId, options) => leases.acquire(rootThreadId, options?.force),
    read: async (rootThreadId, afterSeq = 0, limit) =>
      readEntries(db, rootThreadId, afterSeq, limit),
    persistence: (plugin, bytes) => pluginPersistence(db, { plugin, bytes }),
    vectorStore: (plugin, bytes) =>
      forwardingVectorStore(async (method, request) => {
        const { handleRequest } = await import("./vectors/index.js");
        return handleRequest(db, { plugin, bytes }, method, request);
      }),
    async pluginBytes(plugin) {
      const sql = "SELECT bytes FROM plugin_usage WHERE plugin = ?";
      return db.get<{ bytes: number }>(sql, plugin)?.bytes ?? 0;
    },
    async close() {
      await leases.releaseAll();
      db.close();
    },
  };
}
