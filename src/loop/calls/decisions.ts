import { isDeepStrictEqual } from "node:util";
import { invalidArgument, TenonError } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import type { Args } from "../../log/event-fields.js";
import { type Draft, entry } from "../../log/events.js";
import type { Approval, ApprovalRequest } from "../../log/thread.js";
import type { Tree } from "../../log/tree.js";
import type { Pending } from "../../sdk/outcome.js";
import { toolNamed } from "../budget/find-tools.js";
import { OPERATOR, ownerOf } from "../caller.js";
import { firstTo, runHooks } from "../hooks/run-hooks.js";
import { hideAllSecrets, missingSecrets } from "../run-secrets.js";
import type { Scope } from "../scope.js";
import { reviewCall } from "./review-call.js";
import { scopeOfThread } from "./spawn.js";

export interface ApprovalDecision {
  kind: "approve";
  approved: boolean;
  reason?: string;
  by?: string;
  /** Take the place of all the call's arguments. */
  args?: Args;
  always?: boolean;
}

/** A person's reply. Without an `id`, it is to the only approval or question that waits. */
export type Decision = { id?: string } & (ApprovalDecision | { kind: "answer"; text: string });

export function findPending(tree: Tree, { kind, id }: Decision): Pending {
  const wanted = kind === "approve" ? "approval" : "question";
  const all = tree.pending();
  const [match, ...others] = all.filter((item) => item.kind === wanted && (!id || item.id === id));
  if (match && others.length === 0) return match;

  const describe = (item: Pending): string =>
    `\n  ${item.id}  ${item.kind}: ${item.kind === "question" ? oneLine(item.question) : `${item.tool} ${oneLine(item.args)}`}`;
  const problem = match
    ? `Thread ${tree.root.id} waits for more than one ${wanted}. Name one:`
    : `No ${wanted} ${id ? `${id} is waiting` : `waits in thread ${tree.root.id}`}.${all.length ? " These are:" : ""}`;
  const code = match ? "invalid_argument" : "not_pending";
  throw new TenonError(code, problem + all.map(describe).join(""));
}

/** A reply that was stored while the run lacked its secrets may be sent again, with them. */
export function isRepeated(tree: Tree, decision: Decision): boolean {
  const wanted = decision.kind === "approve" ? "approval" : "question";
  if (!tree.root.outcome?.missingSecrets) return false;
  if (!decision.id && tree.pending().some(({ kind }) => kind === wanted)) return false;
  const fits = (id: string): boolean => id === (decision.id ?? id);
  return [...tree.unfinished].some(({ calls, questions }) =>
    decision.kind === "approve"
      ? [...calls.values()].some(
          ({ approval }) => approval && isSame(approval, decision) && fits(approval.id),
        )
      : [...questions.values()].some(({ id, answer }) => answer === decision.text && fits(id)),
  );
}

function isSame({ approved, by, args, request }: Approval, again: ApprovalDecision): boolean {
  const isSameCall = isDeepStrictEqual(args ?? request.args, again.args ?? request.args);
  return approved === again.approved && by === again.by && isSameCall;
}

/** The entries that record a decision. Every way to decide leads here, and a throw decides nothing. */
export async function draftDecision(
  root: Scope,
  { id, threadId }: Pending,
  decision: Decision,
): Promise<Draft> {
  const thread = root.journal.tree.thread(threadId);
  const draft: Draft = [];
  // What a person types is input, so the guards see it before it is stored.
  const guarded = async (typed: string): Promise<string> => {
    const text = hideAllSecrets(root, typed);
    const site = { key: id, draft, only: "guards" } as const;
    const chain = await runHooks({ ...root, thread }, "beforeInput", { text }, site);
    if (chain.guardFailure) throw new TenonError("guard_failed", chain.guardFailure);
    const deny = firstTo(chain, "deny");
    if (deny) throw new TenonError("input_denied", `Denied by ${deny.plugin}: ${deny.value}`);
    return chain.input.text;
  };

  if (decision.kind === "answer") {
    const answer = await guarded(decision.text);
    return [entry(thread, "tenon.question.answered", { id, answer }), ...draft];
  }
  const { approved, by } = decision;
  const { request } = thread.approval(id) as Approval;
  const args = isDeepStrictEqual(decision.args, request.args) ? undefined : decision.args;
  if (!approved && (decision.args || decision.always))
    throw invalidArgument("A denial takes neither args nor always. Nothing was decided.");
  let always = decision.always && request.allowsAlways;
  // A replay takes a decision as it was made, and shows what today's checks do with the call.
  if (!root.recordedModel) {
    assertMayDecide(root, by);
    const needs = args ? await checkEdit(root, threadId, request, args) : request.permissions;
    always &&= isDeepStrictEqual(needs, request.permissions);
  }
  const reason = decision.reason && (await guarded(decision.reason));
  const decided = { id, approved, reason, by, args, always: always || undefined };
  return [entry(thread, "tenon.approval.decided", decided), ...draft];
}

function assertMayDecide({ settings, journal }: Scope, by: string | undefined): void {
  if (settings.approvers !== "others") return;
  const rule = "Under agent.protocols.policy.approvers: others,";
  if (by === undefined)
    throw new TenonError("forbidden", `${rule} a decision must say who made it. Give "by".`);
  if (by !== ownerOf(journal.tree)) return;
  const whose =
    by === OPERATOR
      ? "the operator's, as is any in a thread with no user. Another person can decide it, as with --by NAME"
      : `${by}'s. Ask an approver`;
  throw new TenonError(
    "forbidden",
    `${rule} nobody decides their own approval, and this one is ${whose}.`,
  );
}

/** Reviews the call as edited, and returns what it then needs. Nothing that the hooks do is kept. */
async function checkEdit(
  root: Scope,
  threadId: string,
  { callId, tool: name, authors = [], actingFor = [] }: ApprovalRequest,
  args: Args,
): Promise<readonly string[] | undefined> {
  const refuse = (why: string): never => {
    const message = `The edit was refused, and the approval still waits. ${why}`;
    throw invalidArgument(hideAllSecrets(root, root.secrets.mask(message)));
  };
  if (root.secrets.appearInJson(JSON.stringify(args)) || root.runMask.areIn(args))
    refuse("It holds a secret, which may not pass through a call.");
  const scope = { ...(await scopeOfThread(root, threadId)), actingFor, mayWait: false };
  // A hook that finds no secret might use the operator's. It has its turn when the run goes on.
  if (missingSecrets(root).length > 0)
    scope.extensions = Object.assign(Object.create(root.extensions), { hooks: () => [] });
  const tool = toolNamed(scope, name) ?? refuse(`There is no tool "${name}" any more.`);
  const call = { id: callId, tool: name, args, authors };
  const review = await tool.hold(() => reviewCall(scope, tool, call, [], args));
  return review.refusal === undefined ? review.permissions : refuse(review.refusal);
}
