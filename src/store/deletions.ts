/**
 * A deletion that has begun, and that a crash or a plugin may have kept from ending. Without a
 * `threadId`, it is the user who is being forgotten.
 */
export interface Deletion {
  threadId?: string;
  user?: string;
  /** Whose plugins have to be told. */
  agent: string;
  /** Milliseconds since 1970. */
  time: number;
}

export interface Deletions {
  /** Records it, in place of any other of the same thread and user. */
  begin(deletion: Deletion): Promise<void>;
  /**
   * Records it, and deletes the thread's row in the index, its log, files, keys and inbox. This store
   * must hold the lease, or it throws `lease_lost`.
   */
  erase(deletion: Deletion & { threadId: string }): Promise<void>;
  /** The oldest first. */
  list(filter: Partial<Pick<Deletion, "threadId" | "user" | "agent">>): Promise<Deletion[]>;
  /** Drops the record. For a user, SQLite first rewrites its file, so that no trace stays in it. */
  end(deletion: Deletion): Promise<void>;
  /** The ids of threads that were given a file before that time, and never got a log. */
  neverStarted(before: number): Promise<string[]>;
}

/** A row has '' for what is absent. */
export function toDeletion({ threadId, user, agent, time }: Required<Deletion>): Deletion {
  return { ...(threadId && { threadId }), ...(user && { user }), agent, time };
}
