// What a root thread has beside its log. All of it is deleted with the thread.

import { TenonError } from "../base/errors.js";
import { sha256 } from "../base/hash.js";

/** A file is stored once, however many threads refer to it, and goes with its last reference. */
export interface Files {
  /** Stores the bytes and makes the thread refer to them. Returns their SHA-256, in hex. */
  put(rootId: string, bytes: Uint8Array): Promise<string>;
  /** Nothing unless this thread refers to the file. */
  get(rootId: string, hash: string): Promise<Uint8Array | undefined>;
  /** Makes `toId` refer to those of the files that `fromId` refers to. */
  copy(fromId: string, toId: string, hashes: readonly string[]): Promise<void>;
}

export function filesOfThread(files: Files, rootId: string) {
  return {
    get: (hash: string) => files.get(rootId, hash),
    put: (bytes: Uint8Array) => files.put(rootId, bytes),
  };
}

export interface IdempotencyKey {
  agent: string;
  user?: string;
  key: string;
}

/** The run that a key stands for. Its events are those of the thread after the `seq` `after`. */
export interface KeyedRun {
  inputHash: string;
  threadId: string;
  after: number;
}

export interface IdempotencyKeys {
  /** Gives the key to `run` and returns nothing, or returns the run that has it already. Atomic. */
  claim(key: IdempotencyKey, run: KeyedRun): Promise<KeyedRun | undefined>;
  get(key: IdempotencyKey): Promise<KeyedRun | undefined>;
  /** Frees the key of a run that never started, if that run still has it. */
  release(key: IdempotencyKey, run: KeyedRun): Promise<void>;
}

export interface InboxMessage {
  /** Unique in the thread. By it, a holder that crashed before `clear` knows what it has logged. */
  id: string;
  data: string;
}

/** Messages for a thread's run. Any process may add one, and the lease's holder takes them. */
export interface Inbox {
  /**
   * `run` counts the thread's runs up to the one that it is for. False if that run or a later one has
   * closed the inbox, or the thread has no log. An id that waits already is ignored.
   */
  add(rootId: string, message: InboxMessage, run: number): Promise<boolean>;
  /** The oldest first. */
  read(rootId: string): Promise<InboxMessage[]>;
  /** As `read`. If none waits, the inbox is closed to the runs up to `run` in the same transaction. */
  readOrClose(rootId: string, run: number): Promise<InboxMessage[]>;
  clear(rootId: string, ids: readonly string[]): Promise<void>;
}

export const INBOX_SIZE = 100;

export function inboxFull(rootId: string): TenonError {
  const message = `${INBOX_SIZE} messages wait for thread ${rootId}. Let its run take them first.`;
  return new TenonError("thread_busy", message);
}

/** What is stored of a key. This is part of the stored format. */
export function keyDigest({ agent, user, key }: IdempotencyKey): string {
  return sha256(JSON.stringify([agent, user ?? null, key]));
}
