// Messages for a run that has begun. Whoever sends one runs the hooks on it, and puts what they let
// through in the thread's inbox. The run moves it from there to the log.
import { TenonError } from "../base/errors.js";
import { type Draft, entry } from "../log/events.js";
import { userMessage } from "../log/messages.js";
import type { Thread } from "../log/thread.js";
import { firstTo, runHooks } from "./hooks/run-hooks.js";
import { hideAllSecrets } from "./run-secrets.js";
import type { Scope, SteeringPoint } from "./scope.js";

/** Says whether the thread's run, if it has one, is of the kind that answers a message. */
export function takesSteering({ idle, step }: Thread): boolean {
  return !idle && !step?.direct;
}

/** How the keys of the hooks that see a steered message end. */
export function steeringKey(id: string): string {
  return `steer.${id}`;
}

/** The entries for one message. With a `refusal`, they tell only what the hooks did. */
export async function screenSteering(
  scope: Scope,
  id: string,
  typed: string,
): Promise<{ draft: Draft; refusal?: TenonError }> {
  const draft: Draft = [];
  const text = hideAllSecrets(scope, typed);
  const site = { key: steeringKey(id), callId: id, draft };
  const chain = await runHooks(scope, "beforeInput", { text }, site);
  const deny = firstTo(chain, "deny");
  const refusal = chain.guardFailure
    ? new TenonError("guard_failed", chain.guardFailure)
    : deny && new TenonError("input_denied", `Denied by ${deny.plugin}: ${deny.value}`);
  if (refusal) {
    // The run goes on as if the message had not been sent.
    const effects = ["tenon.message.context", "tenon.run.stopping", "tenon.state.set"];
    return { draft: draft.filter(({ type }) => !effects.includes(type)), refusal };
  }
  const message = { ...userMessage(chain.input.text), id };
  return {
    draft: [entry(scope.thread, "tenon.message.user", { message, steered: true }), ...draft],
  };
}

/**
 * Logs what waits for a root thread that has no open call. After an `answer`, it closes the inbox
 * unless a message has joined, and says which. At the `end`, it always closes it.
 */
export async function takeSteering(scope: Scope, point: SteeringPoint): Promise<boolean> {
  const { inbox, thread, journal } = scope;
  if (!inbox || thread !== journal.tree.root || !takesSteering(thread)) return false;
  const before = thread.steeredIds.length;
  const late = point === "end" || undefined;
  for (;;) {
    const waiting = await inbox.read(scope, point);
    if (waiting.length === 0) return thread.steeredIds.length > before;
    // A crash may have come between the commit and the clearing.
    for (const { id, entries } of waiting.filter(({ id }) => !thread.takenIds.has(id)))
      journal.add(entry(thread, "tenon.inbox.taken", { id, late }), ...entries);
    await journal.commit();
    await inbox.clear(waiting.map(({ id }) => id));
    const hasJoined = thread.steeredIds.length > before;
    if (point === "step" || (point === "answer" && hasJoined)) return hasJoined;
  }
}
