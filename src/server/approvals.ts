// Which approvals a principal may see and decide. That nobody decides their own is the loop's check.

import { ownerOf } from "../loop/caller.js";
import { TreeCache } from "../runtime/tree-cache.js";
import type { PendingApproval } from "../sdk/outcome.js";
import type { ThreadInfo } from "../store/store.js";
import type { Agent } from "./agent.js";
import type { Principal } from "./http/principals.js";

/** All that an approver learns of another's thread. Its `threadId` is the root's. */
export type ListedApproval = Pick<
  PendingApproval,
  "id" | "threadId" | "tool" | "args" | "reason" | "allowsAlways"
> & { user: string };

const treesOf = new WeakMap<Agent, TreeCache>();

function isApprover({ settings, needsOthers }: Agent, { user, role }: Principal): boolean {
  return needsOthers && (role !== "user" || settings.server.approvers.includes(user));
}

/** Those that the principal may decide, the longest waiting first. */
export async function listApprovals(
  agent: Agent,
  principal: Principal,
  limit: number,
): Promise<ListedApproval[]> {
  const trees = treesOf.get(agent) ?? new TreeCache(agent.store);
  treesOf.set(agent, trees);
  const listed: ListedApproval[] = [];
  for (const { id: threadId } of (await waitingThreads(agent, principal)).reverse()) {
    if (listed.length >= limit) break;
    const tree = await trees.take(threadId);
    const [user, pending] = [ownerOf(tree), tree.pending()];
    trees.keep(tree);
    if (agent.needsOthers && user === principal.user) continue;
    for (const item of pending) {
      if (item.kind !== "approval") continue;
      const { id, tool, args, reason, allowsAlways } = item;
      listed.push({ id, threadId, user, tool, args, reason, allowsAlways });
    }
  }
  return listed.slice(0, limit);
}

async function waitingThreads(agent: Agent, principal: Principal): Promise<ThreadInfo[]> {
  const status = "suspended";
  if (!agent.needsOthers) return agent.threads(principal, { status });
  if (!isApprover(agent, principal)) return [];
  return (await agent.store.threads.list({ status })).filter((thread) => agent.serves(thread));
}

/** The principal's own thread, or for an approver, any of the agent's. */
export async function threadToDecide(
  agent: Agent,
  principal: Principal,
  id: string,
): Promise<ThreadInfo> {
  const thread = isApprover(agent, principal) ? await agent.store.threads.get(id) : undefined;
  return thread && agent.serves(thread) ? thread : agent.thread(principal, id);
}
