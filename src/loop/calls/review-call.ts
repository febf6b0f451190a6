import { isDeepStrictEqual } from "node:util";
import { withDeadline } from "../../base/deadline.js";
import { codeOf, messageOf } from "../../base/errors.js";
import { describeIssues } from "../../base/schema.js";
import type { RegisteredTool, ToolFlow } from "../../extensions.js";
import type { Args, Asker } from "../../log/event-fields.js";
import type { Draft } from "../../log/events.js";
import type { ToolCall } from "../../log/thread.js";
import type { HookInputs, ToolResult } from "../../sdk/index.js";
import { callerOf } from "../caller.js";
import { type Chain, firstTo, runHooks } from "../hooks/run-hooks.js";
import { hideFromConfined } from "../run-secrets.js";
import { type Scope, withAuthor } from "../scope.js";
import { bothSources, digestOf, judgeFlow } from "./flow.js";

/** What the hooks, guards and policy made of a call. */
export interface Review {
  args: Args;
  /** A person's arguments, from which the hooks began in place of the caller's. */
  edit?: Args;
  authors: readonly string[];
  refusal?: string;
  /** Who wants a person to approve it, and why. */
  asks: Map<Asker, string>;
  /** Only the policy would ask, and a person has answered that with `always`. */
  isAlwaysAllowed?: boolean;
  supplied?: ToolResult;
  permissions?: readonly string[];
  needsApproval?: boolean;
  flow?: ToolFlow;
  /** The hosts that an approval would let it send to. */
  sends?: readonly string[];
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

/**
 * Hooks, then the schema, guards, the policy and the flow rule. Only the hooks can change the
 * arguments. `edit` is what a person has just put in their place.
 */
export async function reviewCall(
  scope: Scope,
  tool: RegisteredTool,
  call: ToolCall,
  draft: Draft,
  edit?: Args,
): Promise<Review> {
  const { id } = call;
  const earlier = scope.thread.calls.get(id)?.final;
  const edited = edit ?? earlier?.edit;
  const args = edited ?? (call.args as Args);
  const review: Review = { args, edit: edited, authors: call.authors, asks: new Map() };
  // What a hook logged about other arguments is no verdict on these.
  const key = edited ? `${id}.edit-${digestOf(call.tool, edited)}` : id;
  const consult = async (only: "others" | "guards"): Promise<void> => {
    const site = { key, draft, callId: id, only };
    applyChain(
      scope,
      review,
      await runHooks(scope, "beforeTool", hookInput(scope, tool, id, review.args), site),
    );
  };

  // A call that goes on after a pause or a crash keeps the arguments that were approved or begun.
  if (earlier && !earlier.partial && !edit)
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

  const { asks } = review;
  if (review.needsApproval) asks.set("tool", `${tool.info.name} needs a person's approval.`);
  const byPolicy = await tool.decide(review.permissions, [...scope.actingFor, ...review.authors]);
  const isAnswered = byPolicy.decision === "ask" && isAlwaysAllowed(scope, tool, review);
  const isAsked = asks.size > 0 || (byPolicy.decision === "ask" && !isAnswered);
  const byFlow = judgeFlow(scope, tool.info.name, review.args, flow, isAsked);
  for (const [asker, verdict] of [
    ["policy", byPolicy],
    ["flow", byFlow],
  ] as const) {
    if (verdict.decision === "deny") review.refusal ??= `Denied: ${verdict.reason}`;
    if (verdict.decision === "ask") asks.set(asker, verdict.reason);
  }
  return { ...review, sends: byFlow.sends, isAlwaysAllowed: isAnswered && asks.size === 1 };
}

/** An `always` is not lent to a confined plugin that had no part in the call that it was given for. */
function isAlwaysAllowed(scope: Scope, tool: RegisteredTool, review: Review): boolean {
  const { permissions } = review;
  const confined = [...scope.actingFor, ...review.authors].filter((plugin) =>
    scope.extensions.isConfined(plugin),
  );
  return scope.journal.tree.always.some(
    (given) =>
      given.tool === tool.info.name &&
      given.plugin === tool.plugin &&
      (permissions?.every((it) => given.permissions?.includes(it)) ?? !given.permissions) &&
      confined.every((it) => given.actingFor?.includes(it) || given.authors?.includes(it)),
  );
}

function applyChain(scope: Scope, review: Review, chain: Chain<"beforeTool">): void {
  review.args = chain.input.args;
  for (const { plugin, change, input } of chain.changes) {
    if (change.ask !== undefined) review.asks.set(`hook:${plugin}`, `${plugin}: ${change.ask}`);
    if (change.args && !isDeepStrictEqual(change.args, input.args)) {
      review.authors = withAuthor(scope, review.authors, plugin);
    }
  }
  review.refusal = refusalIn(chain) ?? review.refusal;
  review.supplied = firstTo(chain, "result")?.value ?? review.supplied;
}

export function refusalIn(chain: Chain<"beforeTool" | "beforeApproval">): string | undefined {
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
