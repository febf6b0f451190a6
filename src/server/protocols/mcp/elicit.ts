// An approval or a question as an MCP form, and the filled form as a decision.
import {
  type ClientCapabilities,
  type InputRequest,
  type InputResponseView,
  inputRequired,
} from "@modelcontextprotocol/server";
import { reveal } from "../../../base/text.js";
import type { ResumeOptions, Run, Runtime } from "../../../runtime/runtime.js";
import type { Pending, PendingApproval } from "../../../sdk/outcome.js";

/** A client that names no mode can show forms. */
export function showsForms({ elicitation }: ClientCapabilities = {}): boolean {
  return !!elicitation && (!!elicitation.form || !elicitation.url);
}

export function formFor(pending: Pending): InputRequest {
  if (pending.kind === "question") {
    return inputRequired.elicit({
      message: pending.question,
      requestedSchema: {
        type: "object",
        properties: { answer: { type: "string", title: "Answer" } },
        required: ["answer"],
      },
    });
  }
  const { tool, reason, args } = pending;
  return inputRequired.elicit({
    message: reveal(`${tool} needs approval: ${reason}\n${JSON.stringify(args, null, 2)}`),
    // With no field to fill in, a client may accept a form without showing it.
    requestedSchema: {
      type: "object",
      properties: { approve: { type: "boolean", title: "Allow this call" } },
      required: ["approve"],
    },
  });
}

/** Goes on with the thread as the person said. Nothing, if they said nothing. */
export function decide(
  runtime: Runtime,
  { kind, id }: Pending,
  reply: InputResponseView,
  options: ResumeOptions,
): Run | undefined {
  if (reply.kind !== "elicit" || reply.action === "cancel") return undefined;
  const { approve, answer } = (reply.action === "accept" && reply.content) || {};
  if (kind === "approval") return runtime.approve(id, { ...options, deny: approve !== true });
  if (typeof answer !== "string" || !answer.trim()) return undefined;
  return runtime.answer(id, answer, options);
}

export function cannotAsk(pending: Pending): string {
  const lack = "this MCP client cannot ask a person (it lacks form elicitation)";
  if (pending.kind === "question")
    return `The call was stopped: it has a question, and ${lack}. The question: ${pending.question}`;
  return (
    `${pending.tool} was not run: it needs approval, and ${lack}. Use a client that can, or ` +
    `change the policy or hook that asks. ${pending.reason}`
  );
}

export function mayNotDecide({ tool, reason }: PendingApproval): string {
  return (
    `${tool} was not run: it needs approval, and under agent.protocols.policy.approvers: others ` +
    `a client may not approve its own call. ${reason}`
  );
}

export function unanswered(pending: Pending): string {
  return pending.kind === "question"
    ? `The call was stopped: its question got no answer. The question: ${pending.question}`
    : `${pending.tool} was not run: it needs approval, and none was given.`;
}
