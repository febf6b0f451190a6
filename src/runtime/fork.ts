import { randomUUID } from "node:crypto";
import { forkLog } from "../record/fork.js";
import type { Store } from "../store/store.js";
import { checkOptions } from "./check-arguments.js";
import { findThread, notFound } from "./threads.js";

const FILE_REFERENCE = /"data":"sha256:([0-9a-f]{64})"/g;

/** It takes no lease on the original, whose run may be under way. Returns the new id. */
export async function forkThread(
  store: Store,
  id: string,
  options: { before?: string },
): Promise<string> {
  checkOptions("threads.fork", options);
  const { id: from, agent, user, title, tags } = await findThread(store, id);
  const to = randomUUID();
  const { rows, tree } = await forkLog(await store.read(from), { from, to }, options.before);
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
    if (await store.threads.get(from)) return to;
    // It was deleted meanwhile, perhaps with all that is its owner's.
    const deletion = { threadId: to, user, agent, time: Date.now() };
    await store.deletions.erase(deletion);
    await store.deletions.end(deletion);
    throw notFound(from);
  } finally {
    await lease.release();
  }
}
