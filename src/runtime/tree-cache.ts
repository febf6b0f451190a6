import { Tree } from "../log/tree.js";
import type { Store } from "../store/store.js";

const MOST_TREES = 100;
/** Of the logs behind the trees, in characters. The last tree stays, however large. */
const MOST_SIZE = 16 * 2 ** 20;

/**
 * The folded logs of the threads that were used last. A log only grows, so whoever has written to it
 * since, its tree needs no more than the new entries.
 */
export class TreeCache {
  private readonly trees = new Map<string, Tree>();

  constructor(private readonly store: Pick<Store, "read">) {}

  /** The log up to the entry `through`, folded. The tree is the caller's alone, until it is kept. */
  async take(rootId: string, through?: number): Promise<Tree> {
    const kept = this.trees.get(rootId);
    this.trees.delete(rootId);
    const isUsable = kept && kept.seq <= (through ?? kept.seq) && (await this.isOfStoredLog(kept));
    const tree = isUsable ? kept : new Tree(rootId);
    await this.catchUp(tree, through);
    return tree;
  }

  async catchUp(tree: Tree, through?: number): Promise<void> {
    const limit = through === undefined ? undefined : through - tree.seq;
    if (limit === 0) return;
    for (const row of await this.store.read(tree.root.id, tree.seq, limit)) tree.add(row);
  }

  /** All that is in `tree` must be stored, and the caller must not touch it again. */
  keep(tree: Tree): void {
    this.trees.delete(tree.root.id);
    this.trees.set(tree.root.id, tree);
    let size = 0;
    for (const kept of this.trees.values()) size += kept.size;
    for (const [rootId, oldest] of this.trees) {
      if (oldest === tree || (size <= MOST_SIZE && this.trees.size <= MOST_TREES)) return;
      this.trees.delete(rootId);
      size -= oldest.size;
    }
  }

  drop(rootId: string): void {
    this.trees.delete(rootId);
  }

  /** It is not, once the thread has been deleted, or the database restored from a backup. */
  private async isOfStoredLog({ root, seq, lastTime }: Tree): Promise<boolean> {
    const [last] = await this.store.read(root.id, seq - 1, 1);
    return last?.seq === seq && last.time === lastTime;
  }
}
