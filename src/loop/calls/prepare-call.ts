import { isDeepStrictEqual } from "node:util";
import { withDeadline } from "../../base/deadline.js";
import { codeOf, messageOf } from "../../base/errors.js";
import { describeIssues } from "../../base/schema.js";
import type { Invocation, RegisteredTool, ToolFlow } from "../../extensions.js";
import type { Args } from "../../log/event-fields.js";
import { type Draft, entry, type FinalCall } from "../../log/events.js";
import type { Subject, ToolCall } from "../../log/thread.js";
import type { HookInputs, ToolResult } from "../../sdk/index.js";
import { callerOf } from "../caller.js";
import { type Chain, firstTo, runHooks } from "../hooks/run-hooks.js";
import { hideFromConfined, isAlteredInLog } from "../run-secrets.js";
import { type Scope, Suspension, withAuthor } from "../scope.js";
import { addMarks, bothSources, judgeFlow } from "./flow.js";
import { CUT_OFF, failure } from "./tool-output.js";

const UNSEEN =
  "Denied: it needs approval, and holds one of the run's secrets, which nobody may be shown. A tool can read those from call.secrets.";

/** A call that is cleared to run, or that has its `result` without running. */
export interface Prepared {
  args: Args;
  result?: ToolResult;
  ran: boolean;
  actingFor: readonly string[];
  approved?: Invocation["approved"];
  /** Set if its result may hold what the tool reads. */
  flow?: ToolFlow;
  /** The hosts that a person has let it send to. */
  cleared?: readonly string[];
}

/** What the hooks, guards and policy made of a call. */
interface Review {
  args: Args;
  authors: readonly string[];
  refusal?: string;
  /** Why a person must approve it. */
  ask?: string;
  supplied?: ToolResult;
  permissions?: readonly string[];
  needsApproval?: boolean;
  flow?: ToolFlow;
  /** The hosts that an approval would let it send to. */
  sends?: readonly string[];
  /** The flow rule is among those that ask. */
  flowAsks?: boolean;
}

export function hookInput(
  { thread }: Scope,
  { info, plugin, readOnly, final }: RegisteredTool,
  id: string,
  args: Args,
): HookInputs["beforeTool"] {
  const purpose = thread.step?.calls.some((call) => call.id === id) ? "agent" : "plugin";
  return { tool: info.name, plugin, args, id, readOnly, purpose, final };
}

/** Decides whether a call runs, and commits that it does before it starts. */
export async function prepare(
  scope: Scope,
  tool: RegisteredTool,
  call: ToolCall,
): Promise<Prepared> {
  const { thread, journal } = scope;
  const record = thread.calls.get(call.id);
  const approval = record?.approval;
  const answered = (args: Args, result: ToolResult, ran = false): Prepared => ({
    args,
    result,
    ran,
    actingFor: [],
  });

  if (record?.final && record.phase === "started" && !tool.idempotent) {
    return answered(record.final.args, failure(CUT_OFF), true);
  }
  if (approval && approval.approved === undefined) throw new Suspension();
  if (approval?.approved === false) {
    const why = approval.reason ? `: ${approval.reason}` : ".";
    return answered(approval.subject.args, failure(`A person denied this call${why}`));
  }

  const draft: Draft = [];
  const review = await reviewCall(scope, tool, call, draft);
  const { args, supplied, permissions, flow, sends } = review;
  journal.add(...draft);
  if (review.refusal !== undefined && flow?.isForeign) addMarks(scope, ["outside"], flow.source);
  if (review.refusal !== undefined) return answered(args, failure(review.refusal));

  const final = finalCall(scope, tool, review);
  // While a call waits, its tool may come to need more, or its name pass to another plugin.
  const subject: Subject = { plugin: tool.plugin, args, ...(permissions && { permissions }) };
  const approved =
    approval &&
    isDeepStrictEqual(approval.subject, scope.secrets.maskJson(subject)) &&
    (!review.flowAsks || approval.sends !== undefined);
  if (review.ask !== undefined && !approved) {
    if (isAlteredInLog(scope, [subject, review.ask])) return answered(args, failure(UNSEEN));
    if (!scope.mayWait) {
      return answered(
        args,
        failure(`Denied: it needs approval, and the run cannot wait here. ${review.ask}`),
      );
    }
    const refusal = await screenApproval(scope, hookInput(scope, tool, call.id, args), review.ask);
    if (refusal !== undefined) return answered(args, failure(refusal));
    const request = {
      ...final,
      ...subject,
      id: journal.tree.nextPendingId(),
      callId: call.id,
      sends,
      reason: review.ask,
    };
    await journal.commit(entry(thread, "tenon.approval.requested", request));
    throw new Suspension();
  }
  if (supplied) return { ...answered(args, supplied), flow };

  // `outside` waits until the call hands text on, or it would close the network to itself.
  if (flow?.marks.includes("private")) addMarks(scope, ["private"], flow.source);
  await journal.commit(entry(thread, "tenon.tool.started", { id: call.id, ...final }));
  const actingFor = [...scope.actingFor, ...review.authors];
  const prepared = { args, ran: true, actingFor, flow };
  if (!approved) return prepared;
  return { ...prepared, approved: permissions ?? "all", cleared: approval.sends };
}

/** Hooks, then the schema, guards, the policy and the flow rule. Only the hooks can change the arguments. */
async function reviewCall(
  scope: Scope,
  tool: RegisteredTool,
  call: ToolCall,
  draft: Draft,
): Promise<Review> {
  const { id } = call;
  const review: Review = { args: call.args as Args, authors: call.authors };
  const consult = async (only: "others" | "guards"): Promise<void> => {
    const site = { key: id, draft, callId: id, only };
    applyChain(
      scope,
      review,
      await runHooks(scope, "beforeTool", hookInput(scope, tool, id, review.args), site),
    );
  };

  // A call that goes on after a pause or a crash keeps the arguments that were approved or begun.
  const earlier = scope.thread.calls.get(id)?.final;
  if (earlier && !earlier.partial)
    Object.assign(review, { args: earlier.args, authors: earlier.authors ?? [] });
  else await consult("others");

  if (review.refusal !== undefined) return review;
  review.args = hideFromConfined(scope, tool.plugin, review.args);
  await checkArguments(scope, tool, review);
  const flow = await tool.flow(review.permissions);
  review.flow = flow;
  if (review.refusal === undefined) await consult("guards");
  // After the hooks, since the one that hid the tool may have a better reason to give.
  if (call.unoffered) review.refusal ??= `There is no tool "${call.tool}" among those offered.`;
  if (review.refusal !== undefined) return review;

  if (review.needsApproval) addAsk(review, `${tool.info.name} needs a person's approval.`);
  const byPolicy = await tool.decide(review.permissions, [...scope.actingFor, ...review.authors]);
  const isAsked = review.ask !== undefined || byPolicy.decision === "ask";
  const byFlow = judgeFlow(scope, tool.info.name, review.args, flow, isAsked);
  for (const verdict of [byPolicy, byFlow]) {
    if (verdict.decision === "deny") review.refusal ??= `Denied: ${verdict.reason}`;
    if (verdict.decision === "ask") addAsk(review, verdict.reason);
  }
  return { ...review, sends: byFlow.sends, flowAsks: byFlow.decision === "ask" };
}

function addAsk(review: Review, reason: string): void {
  review.ask = [review.ask, reason].filter(Boolean).join("\n");
}

function applyChain(scope: Scope, review: Review, chain: Chain<"beforeTool">): void {
  review.args = chain.input.args;
  for (const { plugin, change, input } of chain.changes) {
    if (change.args && !isDeepStrictEqual(change.args, input.args)) {
      review.authors = withAuthor(scope, review.authors, plugin);
    }
  }
  review.refusal = refusalIn(chain) ?? review.refusal;
  const ask = firstTo(chain, "ask");
  if (ask) review.ask ??= `${ask.plugin}: ${ask.value}`;
  review.supplied = firstTo(chain, "result")?.value ?? review.supplied;
}

/** Why the call is refused before a person is asked, if it is. */
async function screenApproval(
  scope: Scope,
  input: HookInputs["beforeTool"],
  reason: string,
): Promise<string | undefined> {
  const draft: Draft = [];
  const site = { key: input.id, draft, callId: input.id };
  const chain = await runHooks(scope, "beforeApproval", { ...input, reason }, site);
  scope.journal.add(...draft);
  return refusalIn(chain);
}

function refusalIn(chain: Chain<"beforeTool" | "beforeApproval">): string | undefined {
  if (chain.guardFailure) return `Denied. ${chain.guardFailure}`;
  const [deny, stop] = [firstTo(chain, "deny"), firstTo(chain, "stop")];
  if (deny) return `Denied by ${deny.plugin}: ${deny.value}`;
  return stop && `Not run, since ${stop.plugin} stopped the run: ${stop.value.reason}`;
}

async function checkArguments(scope: Scope, tool: RegisteredTool, review: Review): Promise<void> {
  const { signal } = scope;
  const { name } = tool.info;
  try {
    const deadline = { seconds: tool.timeout, message: "It took too long.", signal };
    const checked = await withDeadline(deadline, (within, clock) =>
      tool.check(review.args, within, callerOf(scope, tool.timeout, clock), !!bothSources(scope)),
    );
    if (checked.issues) {
      review.refusal = `Invalid arguments for ${name}: ${describeIssues(checked.issues)}. Correct them and call it again.`;
      return;
    }
    review.permissions = checked.permissions;
    review.needsApproval = checked.needsApproval;
  } catch (error) {
    signal.throwIfAborted();
    review.refusal =
      codeOf(error) === "plugin_refused"
        ? messageOf(error)
        : `${name} (plugin ${tool.plugin}) could not check its arguments: ${messageOf(error)}`;
  }
}

function finalCall(
  { secrets }: Scope,
  tool: RegisteredTool,
  { args, authors, supplied }: Review,
): FinalCall {
  return {
    tool: tool.info.name,
    plugin: tool.plugin,
    args,
    ...(authors.length > 0 && { authors: [...authors] }),
    ...((supplied || secrets.appearInJson(JSON.stringify(args))) && { partial: true as const }),
  };
}
