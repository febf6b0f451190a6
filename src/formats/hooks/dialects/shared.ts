// What Claude Code's and Gemini CLI's events have in common.
import type { Call, HookInputs, Stop } from "../../../sdk/index.js";
import { joined, type Reply } from "../run/replies.js";
import type { Runner } from "../run/runner.js";

export function isRoot({ threadId, rootThreadId }: Call): boolean {
  return threadId === rootThreadId;
}

export function stopFor(reason: string | undefined): Stop | undefined {
  return reason === undefined ? undefined : { reason, status: "done" };
}

/** Fires `SessionStart` if this run opens a session. Returns the context for the model. */
export async function openSession(
  runner: Runner,
  { source }: HookInputs["runStart"],
  call: Call,
): Promise<string | undefined> {
  if (!isRoot(call) || !runner.has("SessionStart", "SessionEnd")) return undefined;
  // Logged, since a replay cannot tell where one process ended and the next began.
  const isNew = await call.step("session", () => runner.sessions.enter(call));
  return isNew ? startSession(runner, source === "new" ? "startup" : "resume", call) : undefined;
}

export async function startSession(
  runner: Runner,
  source: string,
  call: Call,
): Promise<string | undefined> {
  const fired = { event: "SessionStart", subject: source, fields: { source } };
  const replies = await runner.fire(fired, call);
  await runner.tell(joined(replies, "block"));
  return joined(replies, "context");
}

/** `SessionEnd` comes outside any run, when the history is out of reach. */
export async function prepareForEnd(runner: Runner, call: Call): Promise<void> {
  if (isRoot(call) && runner.has("SessionEnd") && runner.sessions.has(call.rootThreadId))
    await runner.sessions.writeTranscript(call);
}

/** Keeps `stop_hook_active`: whether these hooks have sent an answer back since the last message. */
export async function beforeAnswer(
  runner: Runner,
  call: Call,
  fire: (active: boolean) => Promise<Reply[]>,
  ...objections: ("block" | "context")[]
): Promise<{ continue?: string }> {
  const active = (await call.state.get("sentBack")) === true;
  const replies = await fire(active);
  const halt = joined(replies, "halt");
  await runner.tell(halt);
  const objection = halt ? undefined : joined(replies, ...objections);
  if (objection && !active) await call.state.set("sentBack", true);
  return { continue: objection };
}

export async function newTurn(call: Call): Promise<void> {
  if (await call.state.get("sentBack")) await call.state.set("sentBack", undefined);
}

export function inputVerdict(replies: readonly Reply[]): { deny?: string; context?: string } {
  const deny = joined(replies, "block", "halt");
  return deny ? { deny } : { context: joined(replies, "context") };
}
