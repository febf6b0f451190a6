// The two ends of a thread's inbox: that of a sender, who needs no lease, and that of the run.
import { TenonError } from "../base/errors.js";
import { newMessageId } from "../log/messages.js";
import type { Tree } from "../log/tree.js";
import { type LoopContext, prepareSteering } from "../loop/index.js";
import type { RunSecrets } from "../loop/run-secrets.js";
import type { RunInbox } from "../loop/scope.js";
import { takesSteering } from "../loop/steering.js";
import type { Store, ThreadInfo } from "../store/store.js";
import { filesOfThread, type Inbox } from "../store/thread-data.js";
import type { TreeCache } from "./tree-cache.js";

interface LocalRuns {
  trees: TreeCache;
  /** Waits for a run that is starting here. */
  find(id: string): Promise<ThreadInfo>;
  secretsOf(tree: Tree, thread: ThreadInfo): RunSecrets;
}

export class Steering {
  /** By thread, the last message on its way. Hooks take their time, and the order must hold. */
  private readonly sending = new Map<string, Promise<unknown>>();

  constructor(
    private readonly context: LoopContext,
    private readonly store: Store,
    private readonly runs: LocalRuns,
  ) {}

  /** Returns the id that the message has in the thread. */
  send(threadId: string, text: string, secrets?: RunSecrets): Promise<string> {
    const before = this.sending.get(threadId) ?? Promise.resolve();
    const sent = before.then(async () => this.add(await this.runs.find(threadId), text, secrets));
    const forget = (): unknown =>
      this.sending.get(threadId) === over && this.sending.delete(threadId);
    const over: Promise<unknown> = sent.then(forget, forget);
    this.sending.set(threadId, over);
    return sent;
  }

  private async add(thread: ThreadInfo, text: string, given?: RunSecrets): Promise<string> {
    const { context, store, runs } = this;
    const rootId = thread.id;
    const tree = await runs.trees.take(rootId);
    const { root, seq } = tree;
    if (!tree.unfinished.has(root) || !takesSteering(root)) throw nothingToSteer(rootId);
    const held = runs.secretsOf(tree, thread);
    const secrets = given ? Object.freeze({ ...given, ...held }) : held;
    const id = newMessageId();
    const log = { tree, files: filesOfThread(store.files, rootId) };
    const { entries, refusal } = await prepareSteering(context, log, { id, text, secrets });
    const added = store.inbox.add(rootId, { id, data: JSON.stringify(entries) }, root.starts);
    // Otherwise a hook has added to it what the log does not have.
    if (tree.seq === seq) runs.trees.keep(tree);
    if (refusal) {
      await added.catch(() => {});
      throw refusal;
    }
    if (!(await added)) throw nothingToSteer(rootId);
    return id;
  }
}

function nothingToSteer(threadId: string): TenonError {
  const message = `Thread ${threadId} has no run to steer. Send the text as a new message.`;
  return new TenonError("nothing_to_steer", message);
}

export function inboxOfRun(inbox: Inbox, rootId: string): RunInbox {
  let closed: number | undefined;
  return {
    async read({ thread: { starts } }, point) {
      if (closed === starts) return [];
      const waiting = await (point === "step"
        ? inbox.read(rootId)
        : inbox.readOrClose(rootId, starts));
      if (point !== "step" && waiting.length === 0) closed = starts;
      return waiting.map(({ id, data }) => ({ id, entries: JSON.parse(data) }));
    },
    clear: (ids) => inbox.clear(rootId, ids),
  };
}
