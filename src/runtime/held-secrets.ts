import type { Tree } from "../log/tree.js";
import { NO_SECRETS, type RunSecrets } from "../loop/run-secrets.js";

/** Another process may end the run, and this one would never hear of it. */
const HELD_MILLISECONDS = 24 * 3600 * 1000;

interface Held {
  values: RunSecrets;
  /** The `seq` of the entry that names them. */
  since: number;
  /** Of the thread. Another process may delete it, and begin another with its id. */
  createdAt: string | undefined;
  expiry: NodeJS.Timeout;
}

/** The secrets of the runs that wait for a person, in this process's memory alone. */
export class HeldSecrets {
  private readonly held = new Map<string, Held>();

  has(threadId: string): boolean {
    return this.held.has(threadId);
  }

  /** None if the thread has been given others since, by another process. */
  of({ root, secrets, unfinished }: Tree, createdAt: string | undefined): RunSecrets {
    const held = this.held.get(root.id);
    const isTheirs = held?.since === secrets.since && held.createdAt === createdAt;
    return isTheirs && unfinished.has(root) ? held.values : NO_SECRETS;
  }

  /** Takes the values that `tree` has just run with, and keeps them if that run is not over. */
  keep(
    { root, secrets, unfinished }: Tree,
    values: RunSecrets,
    createdAt: string | undefined,
  ): void {
    this.drop(root.id);
    if (!unfinished.has(root) || Object.keys(values).length === 0) return;
    const expiry = setTimeout(() => this.drop(root.id), HELD_MILLISECONDS).unref();
    this.held.set(root.id, { values, since: secrets.since, createdAt, expiry });
  }

  clear(): void {
    for (const threadId of this.held.keys()) this.drop(threadId);
  }

  drop(threadId: string): void {
    clearTimeout(this.held.get(threadId)?.expiry);
    this.held.delete(threadId);
  }
}
