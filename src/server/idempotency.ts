// The header Idempotency-Key, for the routes that start a run.
import { invalidArgument } from "../base/errors.js";
import { idempotencyKey } from "../runtime/check-arguments.js";
import { type Keyed, startOnce, withInput } from "../runtime/idempotency.js";
import { INTERNALS } from "../runtime/internals.js";
import type { Accepted, Agent } from "./agent.js";
import type { Principal } from "./http/principals.js";
import type { Job } from "./queue/queue.js";
import { resumeCutOff } from "./queue/recover.js";

export const KEY_HEADER = {
  "Idempotency-Key":
    "A request that repeats your key gets the first one's run, and starts none. " +
    "With other input, it gets 409.",
};

interface Given {
  agent: Agent;
  principal: Principal;
  request: Request;
  thread?: { id: string };
  body: Record<string, unknown> & Pick<Job, "secrets">;
}

/** Calls `start`, which must put `keyed` in its job, unless the request's key has a run already. */
export async function onceForKey(
  { agent, principal, request, thread, body: { secrets, ...body } }: Given,
  start: (keyed?: Keyed) => Promise<Accepted>,
): Promise<Accepted> {
  const key = request.headers.get("idempotency-key");
  if (key === null) return start();
  const problem = idempotencyKey.safeParse(key).error?.issues[0]?.message;
  if (problem) throw invalidArgument(`Idempotency-Key ${problem}`);

  const keyed = withInput(
    { agent: agent.name, user: principal.user, key },
    { thread: thread?.id, body },
    agent.runtime[INTERNALS].runs.context.secrets,
    { ...principal.secrets, ...secrets },
  );
  const found = await startOnce(agent.store, keyed, () => start(keyed));
  if ("started" in found) return found.started;
  const { threadId } = found.earlier;
  await resumeCutOff(agent, agent.queue, threadId);
  return { threadId, after: found.startSeq - 1 };
}
