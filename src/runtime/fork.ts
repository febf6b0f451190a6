import { randomUUID } from "node:crypto";
import { codeOf } from "../base/errors.js";
import { forkLog } from "../record/fork.js";
import type { Deletion } from "../store/deletions.js";
import type { Store, ThreadInfo } from "../store/store.js";

const FILE_REFERENCE = /"data":"sha256:([0-9a-f]{64})"/g;

/** Returns the new id, or nothing if the original is gone. Its run may be under way. */
export async function forkThread(
  store: Store,
  { id: from, agent, user, title, tags, createdAt }: ThreadInfo,
  before?: string,
): Promise<string | undefined> {
  const to = randomUUID();
  const { rows, tree } = await forkLog(await store.read(from), { from, to }, before);
  const files = rows.flatMap(({ data }) =>
    [...data.matchAll(FILE_REFERENCE)].flatMap(([, hash]) => hash ?? []),
  );
  const lease = await store.lease(to);
  try {
    // The index comes first, so that a crash leaves nothing of a user's that cannot be found.
    await store.threads.save(to, { agent, user, tags, title: tree.title ? title : "" });
    await store.files.copy(from, to, [...new Set(files)]);
    await lease.append(rows);
    await store.threads.update(to, { lastRun: tree.root.outcome?.status ?? "done" });
    // A later thread of the same id may be another user's.
    if ((await store.threads.get(from))?.createdAt === createdAt) return to;
  } catch (error) {
    if (codeOf(error) !== "lease_lost") throw error;
  } finally {
    await lease.release();
  }
  // The original or the fork was deleted meanwhile, perhaps with all that is their owner's.
  await discard(store, { threadId: to, user, agent, time: Date.now() });
  return undefined;
}

/** No plugin has seen the fork, so none is told. */
async function discard(store: Store, deletion: Deletion & { threadId: string }): Promise<void> {
  const lease = await store.lease(deletion.threadId, { force: true });
  try {
    await store.deletions.erase(deletion);
    await store.deletions.end(deletion);
  } finally {
    await lease.release();
  }
}
