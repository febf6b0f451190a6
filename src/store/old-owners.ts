// Format 1 has no owner in the index. A process that opened the store before it was migrated goes
// on writing such rows, so their owners are found whenever they are needed, and not only once.

export const RUN_STARTED = "tenon.run.started";

/**
 * The user in the server's tag, else the first in a run's metadata, else ''. `starts` has the data of
 * the root thread's `RUN_STARTED` entries.
 */
export function ownerInFormat1(tags: readonly string[], starts: readonly string[]): string {
  for (const tag of tags) {
    const user = /^served:[^/]*\/(.+)$/s.exec(tag)?.[1];
    if (user) return user;
  }
  for (const data of starts) {
    const user: unknown = JSON.parse(data).metadata?.user ?? "";
    if (user !== "") return typeof user === "string" ? user : JSON.stringify(user);
  }
  return "";
}
