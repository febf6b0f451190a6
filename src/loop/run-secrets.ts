// The secrets that a caller gives to one run. The log has their names, and never their values.
//
// The caller may be a stranger, who can call any word a secret in order to have it blanked. So a
// value is masked only where it can have come from the option. And what a guard, an approver or a
// plugin relies on is refused, never altered.
import { AsyncLocalStorage } from "node:async_hooks";
import { invalidArgument } from "../base/errors.js";
import { freeze, type Json } from "../base/json.js";
import { MASK, Secrets, SHORTEST_SECRET } from "../base/secrets.js";
import type { RegisteredHook } from "../extensions.js";
import { type Draft, type EventData, entry } from "../log/events.js";
import type { Call, Outcome, ToolResult } from "../sdk/index.js";
import type { Scope } from "./scope.js";

export type RunSecrets = Call["secrets"];

export const NO_SECRETS: RunSecrets = Object.freeze({});

/** What a run's `Scope` needs. `secrets` takes in `runMask` when a trusted plugin gets the values. */
export function secretsOfRun(
  agents: Secrets,
  runSecrets: RunSecrets = NO_SECRETS,
): Pick<Scope, "secrets" | "runSecrets" | "runMask"> {
  const runMask = new Secrets();
  const values = Object.values(runSecrets);
  for (const value of values) runMask.add(value, SHORTEST_SECRET);
  return {
    secrets: values.length > 0 ? new Secrets().include(agents) : agents,
    runSecrets,
    runMask,
  };
}

/** `call.secrets`. The host gives a confined plugin stand-ins for them. */
export function readSecrets(scope: Scope, plugin: string): RunSecrets {
  if (scope.journal.closed) return NO_SECRETS;
  if (secretNames(scope) && !scope.extensions.isConfined(plugin))
    scope.secrets.include(scope.runMask);
  return scope.runSecrets;
}

const running = new AsyncLocalStorage<{ secrets?: Secrets }>();

/** Lets `currentSecrets` find the run's during `work`, and no longer. */
export async function withSecrets<T>(scope: Scope, work: () => Promise<T>): Promise<T> {
  if (!secretNames(scope)) return work();
  const current: { secrets?: Secrets } = { secrets: scope.secrets };
  try {
    return await running.run(current, work);
  } finally {
    // A process or a timer that the run started keeps this context.
    delete current.secrets;
  }
}

/** The agent's secrets with those of the run that led here, for what has no `Scope`. */
export function currentSecrets(agents: Secrets): Secrets {
  const ofRun = running.getStore()?.secrets;
  return ofRun ? new Secrets().include(agents).include(ofRun) : agents;
}

/**
 * Masks a JSON value before it travels on. The log would mask it too, but only after plugins had
 * seen it, and perhaps kept it or cut it in two.
 */
export function hideSecrets<T>(scope: Scope, value: T): T {
  return secretNames(scope) ? freeze(scope.secrets.maskIfNeeded(value)) : value;
}

/** As `hideSecrets`, for what may hold a secret that no plugin has read, such as a person's text. */
export function hideAllSecrets<T>(scope: Scope, value: T): T {
  if (!secretNames(scope)) return value;
  return freeze(new Secrets().include(scope.secrets).include(scope.runMask).maskIfNeeded(value));
}

/** As `hideSecrets`, but a trusted plugin gets the value as it is. */
export function hideFromConfined<T>(scope: Scope, plugin: string, value: T): T {
  return secretNames(scope) && scope.extensions.isConfined(plugin)
    ? hideSecrets(scope, value)
    : value;
}

/** Whether the log would store `value` with one of the run's secrets masked. */
export function isAlteredInLog({ secrets, runMask }: Scope, value: unknown): boolean {
  return secrets.includes(runMask) && runMask.areIn(value);
}

/** Guards decide by metadata, so it cannot be masked. */
export function assertNoSecretIn(scope: Scope, metadata: Record<string, Json> = {}): void {
  if (!scope.runMask.areIn({ ...metadata, user: null })) return;
  throw invalidArgument(
    "metadata holds one of the run's secrets, and is stored. Give that value in only one of the two.",
  );
}

/** A tool may have found a secret anywhere. With a word blanked, the rest might pass a guard. */
export function screenResult(
  scope: Scope,
  { result, ran }: { result: ToolResult; ran: boolean },
  purpose: string,
): ToolResult {
  const mayAlter = purpose === "agent" && scope.extensions.guards.length === 0;
  if (mayAlter || !scope.runMask.areIn(result)) return hideAllSecrets(scope, result);
  const output = `The call ${ran ? "was" : "was not"} made. Its result is withheld, since it holds a ${MASK} of this run.`;
  return { output, isError: true };
}

/** These come from the config and from plugins, whatever the secrets are. An event is masked already. */
const NOT_MASKED =
  /^(tool|tools|system|plugin|purpose|model|source|id|requestId|steeredIds|event)$/;

/** What a hook may see of its input. Throws for a guard that would not see it as it is. */
export function hookInputFor(
  scope: Scope,
  { plugin, guard }: RegisteredHook,
  input: object,
): object {
  if (!secretNames(scope) || !scope.extensions.isConfined(plugin)) return input;
  const fields = Object.entries(input).filter(([field]) => !NOT_MASKED.test(field));
  const text = Object.fromEntries(fields);
  if (guard && isAlteredInLog(scope, text))
    throw new Error("It is confined, and cannot check what holds one of the run's secrets.");
  return { ...input, ...hideSecrets(scope, text) };
}

/** What a hook returned, as it may be used. Throws for a guard whose word would be altered. */
export function hookChangeOf<Change extends object>(
  scope: Scope,
  { guard }: RegisteredHook,
  input: object,
  change: Change,
): Change {
  if (!secretNames(scope)) return change;
  // A hook may hand a secret to a trusted tool. And it has not leaked what the prompt held already.
  const isKept = (field: string): boolean =>
    field === "args" ||
    (NOT_MASKED.test(field) && isAlteredInLog(scope, Reflect.get(input, field)));
  const text = Object.fromEntries(Object.entries(change).filter(([field]) => !isKept(field)));
  if (guard && isAlteredInLog(scope, text))
    throw new Error("What it returned holds one of the run's secrets.");
  return { ...change, ...hideSecrets(scope, text) };
}

/** For the run's first entry. */
export function secretNames({ runSecrets }: Scope): string[] | undefined {
  const names = Object.keys(runSecrets);
  return names.length > 0 ? names : undefined;
}

/** Those that the thread's last run had, and that this process has not been given. */
export function missingSecrets({ journal, runSecrets }: Scope): string[] {
  return journal.tree.secrets.names.filter((name) => !Object.hasOwn(runSecrets, name));
}

/**
 * Stores a person's decision, and leaves the run waiting. No tool or hook of the run starts, since
 * one that finds no secret might use the operator's.
 */
export async function waitForSecrets(
  scope: Scope,
  started: Partial<EventData["tenon.run.started"]>,
  decided: Draft = [],
): Promise<Outcome> {
  const { thread, journal, agent } = scope;
  const missing = missingSecrets(scope);
  journal.add(
    entry(thread, "tenon.run.started", { source: "resume", agent: agent.name, ...started }),
    ...decided,
  );
  const outcome: Outcome = {
    status: "waiting",
    text: thread.lastWords,
    reason: `The run needs ${missing.join(", ")} again, since secrets are never stored. Resume it with "secrets".`,
    pending: journal.tree.pending(),
    missingSecrets: missing,
  };
  await journal.commit(
    entry(thread, "tenon.run.ended", { ...outcome, usage: journal.tree.runUsage }),
  );
  return outcome;
}
