import { invalidArgument, TenonError } from "../base/errors.js";
import { toEvent } from "../log/events.js";
import { readTree } from "../log/tree.js";
import { mediaTypeOf } from "../loop/input.js";
import type { Store, ThreadInfo } from "../store/store.js";
import { checkOptions, checkText } from "./check-arguments.js";
import { forkThread } from "./fork.js";
import { withSession } from "./open.js";
import type { RuntimeOptions, Threads } from "./runtime.js";
import { hasNoStore } from "./store.js";
import { TreeCache } from "./tree-cache.js";

const MOST_LISTED = 5;

/** The root thread that `id` names. That may be the id of one of its children, approvals or questions. */
export async function findThread(store: Store, id: string, shortest = 1): Promise<ThreadInfo> {
  const [root = ""] = checkText(id, "id").split("/");
  const isShort = root.length < shortest;
  const thread =
    (await store.threads.get(root)) ?? (isShort ? undefined : await findByPrefix(store, root));
  if (!thread) {
    const hint = `A shortened id needs at least ${shortest} characters.`;
    throw notFound(id, isShort && /^[\da-f]+$/.test(root) ? hint : undefined);
  }
  if (root === id) return thread;
  // Else "acme/orders", which an application may take for an id of its own, would stand for "acme".
  const tree = readTree(thread.id, await store.read(thread.id));
  if (!tree.has(thread.id + id.slice(root.length))) throw notFound(id);
  return thread;
}

/** Only an id that Tenon made may be shortened: "user-7" is not short for "user-77". */
async function findByPrefix({ threads }: Store, idPrefix: string): Promise<ThreadInfo | undefined> {
  const matches = await threads.list({ idPrefix, madeId: true, limit: MOST_LISTED });
  if (matches.length <= 1) return matches[0];
  const ids = matches.map((thread) => thread.id).join(", ");
  throw invalidArgument(`"${idPrefix}" fits several threads, such as ${ids}. Give more of the id.`);
}

export function notFound(
  id: string,
  hint = '"tenon threads list" shows those that there are.',
): TenonError {
  return new TenonError("thread_not_found", `There is no thread "${id}". ${hint}`);
}

/** What needs no plugins. */
type StoredThreads = Omit<Threads, "messages" | "delete">;

export function threadsOf(store: Store): StoredThreads {
  const trees = new TreeCache(store);
  const threads: StoredThreads = {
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
    async file(id, fileId) {
      const thread = await findThread(store, id);
      const isHash = /^[0-9a-f]{64}$/.test(checkText(fileId, "file's id"));
      const data = isHash ? await store.files.get(thread.id, fileId) : undefined;
      if (data) return { mediaType: mediaTypeOf(data), data };
      const hint = "A file's id is the SHA-256 of its bytes, in hex.";
      throw new TenonError("attachment_not_found", `Thread ${thread.id} has no such file. ${hint}`);
    },
    async fork(id, options = {}) {
      checkOptions("threads.fork", options);
      const forkId = await forkThread(store, await findThread(store, id), options.before);
      if (!forkId) throw notFound(id);
      return threads.get(forkId);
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
  return threads;
}

/** The threads of an agent, with none of its plugins loaded. It makes no store where none is. */
export function withThreads<T>(
  config: RuntimeOptions["config"],
  work: (threads: StoredThreads) => Promise<T>,
): Promise<T> {
  return withSession({ config }, async (session) => {
    if (!hasNoStore(session.config)) return work(threadsOf(await session.store()));
    const none = (id: string): Promise<never> => Promise.reject(notFound(id));
    return work({
      list: async () => [],
      get: none,
      events: none,
      file: none,
      fork: none,
      archive: none,
    });
  });
}

/** A thread with none of these kinds of tag was begun on the command line, or in code. */
export const SERVER_TAGS = ["served", "mcp", "schedule"];

/** Such a tag says whose thread it is, so no run takes it off. */
export function isServerTag(tag: string): boolean {
  return SERVER_TAGS.includes(tag.split(":")[0] ?? "");
}
