import { TenonError } from "../base/errors.js";
import type { StoredEntry } from "../log/events.js";
import type { Persistence, RunStatus, VectorStore } from "../sdk/index.js";
import type { Deletions } from "./deletions.js";
import type { Holder } from "./holder.js";
import type { Files, IdempotencyKeys, Inbox } from "./thread-data.js";

/** The sole right to write to the log of a root thread. It renews itself until it is released. */
export interface Lease {
  /** All or nothing. Throws `lease_lost` if another holder has taken over, else `store_failed`. */
  append(entries: readonly StoredEntry[]): Promise<void>;
  /** Aborts when a renewal finds that another holder has taken over. */
  readonly lost: AbortSignal;
  release(): Promise<void>;
}

export interface ThreadInfo {
  id: string;
  agent: string;
  /** Who owns the thread, if anyone does. */
  user?: string;
  title: string;
  /** `suspended` while it waits for a person. */
  status: "active" | "suspended" | "archived";
  /** `interrupted` is a run that never ended, and whose process is gone. */
  lastRun: RunStatus | "running" | "interrupted";
  tags: string[];
  /** ISO 8601. */
  createdAt: string;
  updatedAt: string;
}

/** What a list can be filtered by: a thread's own statuses, and then those of its last run. */
export const LISTED_STATUSES = [
  ...(["active", "suspended", "archived"] as const),
  ...(["running", "interrupted", "waiting", "done", "failed", "limit", "cancelled"] as const),
] as const;

export interface ThreadFilter {
  /** Only the threads that this user owns. */
  user?: string;
  /** The thread's own, or that of its last run. */
  status?: ThreadInfo["status"] | ThreadInfo["lastRun"];
  tag?: string;
  /** Bounds on `updatedAt`. */
  since?: Date;
  until?: Date;
  idPrefix?: string;
  limit?: number;
}

export interface IndexFilter extends ThreadFilter {
  /** Only threads whose id Tenon made. Format 1 did not say, so there any UUID counts. */
  madeId?: true;
  agent?: string;
  /** Leaves out the threads with one of these tags, be it alone or before a colon. */
  notTagged?: readonly string[];
}

export type ThreadChange = Partial<
  Pick<ThreadInfo, "agent" | "user" | "title" | "status" | "tags">
> & {
  lastRun?: RunStatus | "running";
  /** The caller chose the id. Only the change that creates a thread can say so. */
  isIdChosen?: boolean;
};

/** The index of root threads. */
export interface ThreadIndex {
  /** Creates the thread if it is new; otherwise changes the fields given, and `updatedAt`. */
  save(id: string, change: ThreadChange): Promise<void>;
  /** As `save`, but a thread that has been deleted stays so. */
  update(id: string, change: ThreadChange): Promise<void>;
  get(id: string): Promise<ThreadInfo | undefined>;
  /** The most recently updated first. */
  list(filter?: IndexFilter): Promise<ThreadInfo[]>;
}

export interface Store {
  threads: ThreadIndex;
  files: Files;
  keys: IdempotencyKeys;
  inbox: Inbox;
  deletions: Deletions;
  /** Throws `thread_busy` while a living holder has the lease, unless it is taken by `force`. */
  lease(rootThreadId: string, options?: { force?: boolean }): Promise<Lease>;
  read(rootThreadId: string, afterSeq?: number, limit?: number): Promise<StoredEntry[]>;
  /** A plugin's private key-value store. Keys and values count against `quotaBytes`. */
  persistence(plugin: string, quotaBytes: number): Persistence;
  /** Its private collections. They share the quota with the key-value store. */
  vectorStore(plugin: string, quotaBytes: number): VectorStore;
  /** What the two hold together. */
  pluginBytes(plugin: string): Promise<number>;
  close(): Promise<void>;
}

/** Both `running` and `interrupted` are stored as `running`, and only the lease tells them apart. */
export async function listByStatus(
  filter: IndexFilter,
  list: (filter: IndexFilter) => Promise<ThreadInfo[]>,
): Promise<ThreadInfo[]> {
  const { status, limit } = filter;
  if (status !== "running" && status !== "interrupted") return list(filter);
  const unended = await list({ ...filter, status: "running", limit: undefined });
  return unended.filter(({ lastRun }) => lastRun === status).slice(0, limit);
}

export type VectorMethod = keyof VectorStore;

/** A vector store that hands each request, unchecked, to `handle`. */
export function forwardingVectorStore(
  handle: (method: VectorMethod, request: unknown) => Promise<unknown>,
): VectorStore {
  const forward = (method: VectorMethod) => (request: unknown) => handle(method, request) as never;
  return {
    upsert: forward("upsert"),
    get: forward("get"),
    search: forward("search"),
    list: forward("list"),
    count: forward("count"),
    delete: forward("delete"),
  };
}

export function threadBusy(rootId: string, { pid, host }: Holder, seconds: number): TenonError {
  const message =
    `Thread ${rootId} is in use by process ${pid} on ${host}. Wait for that run, or end it. ` +
    `If the process is gone, the thread is free within ${seconds} s.`;
  return new TenonError("thread_busy", message);
}

export function leaseLost(rootId: string): TenonError {
  const message = `This run no longer holds thread ${rootId}: another may have taken it over, or deleted it.`;
  return new TenonError("lease_lost", message);
}

export function outOfOrder(rootId: string, expected: number, got: number): TenonError {
  const message = `The log of thread ${rootId} needs entry ${expected} next, and got ${got}.`;
  return new TenonError("store_failed", message);
}
