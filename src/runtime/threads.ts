import { invalidArgument, TenonError } from "../base/errors.js";
import { toEvent } from "../log/events.js";
import type { Store, ThreadInfo } from "../store/store.js";
import { checkOptions, checkText } from "./check-arguments.js";
import { withSession } from "./open.js";
import type { RuntimeOptions, Threads } from "./runtime.js";
import { hasNoStore } from "./store.js";
import { TreeCache } from "./tree-cache.js";

const MOST_LISTED = 5;

/** An exact id, or a prefix that fits one thread. A child's or an approval's id names its root. */
export async function findThread({ threads }: Store, id: string): Promise<ThreadInfo> {
  const [idPrefix = ""] = checkText(id, "id").split("/");
  const exact = await threads.get(idPrefix);
  const [match, ...others] = exact ? [exact] : await threads.list({ idPrefix, limit: MOST_LISTED });
  if (!match || !idPrefix) throw notFound(id);
  if (others.length === 0) return match;
  const ids = [match, ...others].map((thread) => thread.id).join(", ");
  throw invalidArgument(`"${id}" fits several threads, such as ${ids}. Give more of the id.`);
}

export function notFound(id: string): TenonError {
  return new TenonError(
    "thread_not_found",
    `There is no thread "${id}". "tenon threads list" shows those that there are.`,
  );
}

export function threadsOf(store: Store): Threads {
  const trees = new TreeCache(store);
  return {
    async list(filter = {}) {
      checkOptions("threads.list", filter);
      return store.threads.list(filter);
    },
    async get(id) {
      const info = await findThread(store, id);
      const tree = await trees.take(info.id);
      const pending = structuredClone(tree.pending());
      const usage = { ...tree.usage };
      const missingSecrets = tree.root.outcome?.missingSecrets;
      trees.keep(tree);
      return { ...info, usage, pending, ...(missingSecrets && { missingSecrets }) };
    },
    async events(id) {
      const rows = await store.read((await findThread(store, id)).id);
      return rows.map((row) => toEvent(row));
    },
    async archive(given) {
      const { id } = await findThread(store, given);
      // Held so that a run under way cannot make the thread active again behind our back.
      const lease = await store.lease(id);
      try {
        await store.threads.update(id, { status: "archived" });
      } finally {
        await lease.release();
      }
    },
  };
}

/** The threads of an agent, with none of its plugins loaded. It makes no store where none is. */
export function withThreads<T>(
  config: RuntimeOptions["config"],
  work: (threads: Threads) => Promise<T>,
): Promise<T> {
  return withSession({ config }, async (session) => {
    if (!hasNoStore(session.config)) return work(threadsOf(await session.store()));
    const none = (id: string): Promise<never> => Promise.reject(notFound(id));
    return work({ list: async () => [], get: none, events: none, archive: none });
  });
}

/** A thread with none of these kinds of tag was begun on the command line, or in code. */
export const SERVER_TAGS = ["served", "mcp", "schedule"];

/** Such a tag says whose thread it is, so no run takes it off. */
export function isServerTag(tag: string): boolean {
  return SERVER_TAGS.includes(tag.split(":")[0] ?? "");
}
