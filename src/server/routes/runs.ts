import { z } from "zod";
import { TenonError } from "../../base/errors.js";
import { strict } from "../../base/strict.js";
import type { Agent } from "../agent.js";
import { KEY_HEADER, onceForKey } from "../idempotency.js";
import { runOptions } from "../run-options.js";
import { approvalRoutes } from "./approvals.js";
import { route } from "./route.js";
import {
  accepted,
  MOST_BYTES_WITH_FILES,
  message,
  metadata,
  secrets,
  shown,
  THREAD,
  text,
  threadInFull,
} from "./shapes.js";

const pendingId = z.string().describe("The id of an item in the thread's pending.");

export const runRoutes = [
  route({
    id: "startRun",
    method: "post",
    path: `${THREAD}/runs`,
    summary: "Send a message. With none, go on with a run that did not finish",
    access: "user",
    headers: KEY_HEADER,
    mostBytes: MOST_BYTES_WITH_FILES,
    body: strict({
      message: message.optional(),
      metadata: metadata.optional(),
      secrets,
      ...runOptions,
    }).refine(
      ({ message, secrets: _, ...rest }) => message || Object.keys(rest).length === 0,
      "metadata comes only with a message, and so do a run's options",
    ),
    status: 202,
    reply: accepted,
    handle(given) {
      const { agent, thread, principal, body } = given;
      const { message, secrets } = body;
      return onceForKey(given, (keyed) => {
        if (message) return agent.send(principal, { ...body, message, keyed }, thread);
        const job = { kind: "resume", threadId: thread.id, secrets, keyed } as const;
        return agent.continueRun(principal, thread, job);
      });
    },
  }),
  route({
    id: "steerRun",
    method: "post",
    path: `${THREAD}/steer`,
    summary: "Give a message to the run that is under way or waiting, for its next step",
    access: "user",
    body: strict({ message: text, secrets }),
    status: 202,
    reply: z.object({
      messageId: z.string().describe("The id that it has in its tenon.message.user event."),
    }),
    handle: ({ agent, thread, principal, body }) => agent.steer(principal, thread, body),
  }),
  route({
    id: "cancelRun",
    method: "post",
    path: `${THREAD}/cancel`,
    summary: "End the thread's run, whether it is under way or waiting",
    access: "user",
    reply: threadInFull,
    async handle({ agent, thread: { id } }) {
      await agent.queue.cancel(id);
      return shown(await agent.runtime.threads.get(id));
    },
  }),
  ...approvalRoutes,
  route({
    id: "answerQuestion",
    method: "post",
    path: `${THREAD}/answers`,
    summary: "Answer a waiting question, and go on",
    access: "user",
    body: strict({ id: pendingId, text, secrets }),
    status: 202,
    reply: accepted,
    async handle({ agent, thread, principal, body }) {
      await assertAsked(agent, thread.id, body.id);
      return agent.continueRun(principal, thread, { ...body, kind: "answer", threadId: thread.id });
    },
  }),
];

/** An id names its own thread, which without this check could be another principal's. */
async function assertAsked({ runtime }: Agent, threadId: string, id: string): Promise<void> {
  const { pending, missingSecrets } = await runtime.threads.get(threadId);
  // A reply may be sent again, with the secrets. The loop knows whether it is the same.
  if (missingSecrets && id.startsWith(`${threadId}/`)) return;
  if (pending.some((item) => item.kind === "question" && item.id === id)) return;
  const message = `No question "${id}" waits in this thread. Its "pending" lists what does.`;
  throw new TenonError("not_pending", message);
}
