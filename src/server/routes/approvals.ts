import { z } from "zod";
import { codeOf, TenonError } from "../../base/errors.js";
import type { Json } from "../../base/json.js";
import { strict } from "../../base/strict.js";
import { listApprovals } from "../approvals.js";
import { route } from "./route.js";
import { accepted, approvalFields, secrets, THREAD } from "./shapes.js";

export const approvalRoutes = [
  route({
    id: "listApprovals",
    method: "get",
    path: "/v1/agents/{agent}/approvals",
    summary: "The approvals that you may decide, the longest waiting first",
    access: "user",
    query: strict({ limit: z.coerce.number().int().min(1).max(1000).default(100) }),
    reply: z.object({
      approvals: z.array(
        z.object({
          id: z.string(),
          threadId: z.string().describe("The thread to which the decision is sent."),
          user: z.string().describe("Whose thread it is."),
          ...approvalFields,
        }),
      ),
    }),
    handle: async ({ agent, principal, query }) => ({
      approvals: await listApprovals(agent, principal, query.limit),
    }),
  }),
  route({
    id: "decideApproval",
    method: "post",
    path: `${THREAD}/approvals`,
    summary: "Allow or deny a waiting tool call, and go on",
    access: "user",
    admitsApprovers: true,
    body: strict({
      id: z.string().describe("The id of an approval that waits in the thread."),
      approved: z.boolean(),
      reason: z.string().optional().describe("Told to the model with a denial."),
      args: z
        .record(z.string(), z.unknown() as z.ZodType<Json>)
        .optional()
        .describe(
          "Replace all the call's arguments. If they are refused, the approval still waits.",
        ),
      always: z
        .boolean()
        .optional()
        .describe("Allow this tool with these permissions for the rest of the thread."),
      secrets,
    }),
    status: 202,
    reply: accepted,
    async handle({ agent, thread, principal, body }) {
      const message = `No approval "${body.id}" waits in this thread. It may have been decided.`;
      const notPending = new TenonError("not_pending", message);
      if (!body.id.startsWith(`${thread.id}/`)) throw notPending;
      const job = { ...body, kind: "approve", threadId: thread.id } as const;
      // The loop's own message lists the thread's questions, which are not for an approver.
      return agent.continueRun(principal, thread, job).catch((error) => {
        throw codeOf(error) === "not_pending" ? notPending : error;
      });
    },
  }),
];
