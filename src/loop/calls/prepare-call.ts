import { isDeepStrictEqual } from "node:util";
import type { Invocation, RegisteredTool, ToolFlow } from "../../extensions.js";
import type { Args } from "../../log/event-fields.js";
import { type Draft, entry, type FinalCall } from "../../log/events.js";
import { userMessage } from "../../log/messages.js";
import type { Approval, ApprovalRequest, ToolCall } from "../../log/thread.js";
import type { HookInputs, ToolResult } from "../../sdk/index.js";
import { runHooks } from "../hooks/run-hooks.js";
import { isAlteredInLog } from "../run-secrets.js";
import { type Scope, Suspension } from "../scope.js";
import { addMarks } from "./flow.js";
import { hookInput, type Review, refusalIn, reviewCall } from "./review-call.js";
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
    return answered(approval.request.args, failure(`A person denied this call${why}`));
  }

  const draft: Draft = [];
  const isWaiting = record?.phase === "asked";
  const edit = isWaiting ? approval?.args : undefined;
  const review = await reviewCall(scope, tool, call, draft, edit);
  const { args, supplied, permissions, flow, sends, asks, refusal } = review;
  journal.add(...draft);
  if (refusal !== undefined && flow?.isForeign) addMarks(scope, ["outside"], flow.source);
  // The edit was checked before it was stored, but a guard may have changed its mind, or not have run.
  if (refusal !== undefined && approval && edit) {
    const reason = `The edit was refused. ${refusal}\n${approval.request.reason}`;
    return requestApproval(scope, { ...approval.request, reason });
  }
  if (refusal !== undefined) return answered(args, failure(refusal));

  const final = finalCall(scope, tool, review);
  const isApproved = !!approval && (await covers(scope, approval, tool, review));
  if (asks.size > 0 && !isApproved && !review.isAlwaysAllowed) {
    const reason = [...asks.values()].join("\n");
    if (isAlteredInLog(scope, [tool.plugin, args, permissions, reason]))
      return answered(args, failure(UNSEEN));
    if (!scope.mayWait) {
      return answered(
        args,
        failure(`Denied: it needs approval, and the run cannot wait here. ${reason}`),
      );
    }
    const denial = await screenApproval(scope, hookInput(scope, tool, call.id, args), reason);
    if (denial !== undefined) return answered(args, failure(denial));
    return requestApproval(scope, {
      ...final,
      callId: call.id,
      permissions,
      sends,
      reason,
      askers: [...asks.keys()],
      actingFor: scope.actingFor,
      allowsAlways: asks.size === 1 && asks.has("policy"),
    });
  }
  if (review.edit && isWaiting) tellOfEdit(scope, call, args);
  if (supplied) return { ...answered(args, supplied), flow };

  // `outside` waits until the call hands text on, or it would close the network to itself.
  if (flow?.marks.includes("private")) addMarks(scope, ["private"], flow.source);
  await journal.commit(entry(thread, "tenon.tool.started", { id: call.id, ...final }));
  const actingFor = [...scope.actingFor, ...review.authors];
  const prepared = { args, ran: true, actingFor, flow };
  if (!isApproved && !review.isAlwaysAllowed) return prepared;
  const cleared = isApproved ? approval.request.sends : undefined;
  return { ...prepared, approved: permissions ?? "all", cleared };
}

async function requestApproval(
  { thread, journal }: Scope,
  request: Omit<ApprovalRequest, "id">,
): Promise<never> {
  const id = journal.tree.nextPendingId();
  await journal.commit(entry(thread, "tenon.approval.requested", { ...request, id }));
  throw new Suspension();
}

/** While a call waits, its tool may come to need more, or its name pass to another plugin. */
async function covers(
  scope: Scope,
  { request: seen, args: edit }: Approval,
  tool: RegisteredTool,
  { args, permissions, asks, sends = [], authors }: Review,
): Promise<boolean> {
  const isSame = (logged: unknown, now: unknown): boolean =>
    isDeepStrictEqual(logged, now && scope.secrets.maskJson(now));
  if (seen.plugin !== tool.plugin || !isSame(edit ?? seen.args, args)) return false;
  if (asks.has("flow") && !seen.sends) return false;
  if (!edit) return isSame(seen.permissions, permissions);

  // An edit is approved as far as it needs nothing that the person was not asked about.
  if ([...asks.keys()].some((asker) => !seen.askers?.includes(asker))) return false;
  const isOpen = (host: string): boolean => [host, "*"].some((it) => seen.sends?.includes(it));
  if (asks.has("flow") && !sends.every(isOpen)) return false;
  if (!permissions) return !seen.permissions;
  const unseen = permissions.filter((permission) => !seen.permissions?.includes(permission));
  return (await tool.decide(unseen, [...scope.actingFor, ...authors])).decision === "allow";
}

/** The model's own message stays as it wrote it, since a provider may have signed it. */
function tellOfEdit({ thread, journal, secrets }: Scope, { tool, id }: ToolCall, args: Args): void {
  const shown = JSON.stringify(secrets.maskJson(args));
  const message = userMessage(
    `A person edited the call of ${tool} (${id}). It was made with ${shown}.`,
  );
  journal.add(entry(thread, "tenon.message.context", { message }));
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

function finalCall(
  { secrets }: Scope,
  tool: RegisteredTool,
  { args, edit, authors, supplied }: Review,
): FinalCall {
  return {
    tool: tool.info.name,
    plugin: tool.plugin,
    args,
    ...(edit && { edit }),
    ...(authors.length > 0 && { authors: [...authors] }),
    ...((supplied || secrets.appearInJson(JSON.stringify(args))) && { partial: true as const }),
  };
}
