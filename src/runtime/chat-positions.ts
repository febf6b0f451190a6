import type { Persistence } from "../sdk/services.js";
import type { Store } from "../store/store.js";

const REMEMBERED_SECONDS = 30 * 24 * 3600;

/** Where a thread stood when it had given a conversation's last answer. */
export type Position = { threadId: string; seq: number; question?: string };

/** Leads from the hash of a chat client's conversation to its thread. A thread has one position. */
export class ChatPositions {
  private readonly values: Persistence;

  constructor(store: Store) {
    // No plugin's name has a space.
    this.values = store.persistence("served chats", Infinity);
  }

  get(hash: string): Promise<Position | undefined> {
    return this.values.get<Position>(hash);
  }

  async set(hash: string, position: Position): Promise<void> {
    const options = { ttl: REMEMBERED_SECONDS };
    await this.delete(position.threadId);
    await this.values.set(`thread:${position.threadId}`, hash, options);
    await this.values.set(hash, position, options);
  }

  async delete(threadId: string): Promise<void> {
    const hash = await this.values.get<string>(`thread:${threadId}`);
    if (hash === undefined) return;
    // Another thread may have had the same conversation since.
    if ((await this.get(hash))?.threadId === threadId) await this.values.delete(hash);
    await this.values.delete(`thread:${threadId}`);
  }
}
