// One run for each idempotency key. A key is claimed and freed only under its thread's lease, and a
// claim counts only once the log has the run's input. So a crash at any point leaves no key stuck.
import { createHmac, type Hmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, TenonError } from "../base/errors.js";
import { Secrets, SHORTEST_SECRET } from "../base/secrets.js";
import type { EventData } from "../log/events.js";
import type { RunSecrets } from "../loop/run-secrets.js";
import type { Store } from "../store/store.js";
import type { IdempotencyKey, KeyedRun } from "../store/thread-data.js";

export const POLL_MILLISECONDS = 100;
/** A holder claims its key as soon as it has read the log. */
const CLAIM_MILLISECONDS = 500;
const PAGE = 16;

/** A key, and what was asked under it. */
export interface Keyed extends IdempotencyKey {
  inputHash: string;
}

/** Secrets are masked first. And with the key, which is not stored, nobody can try out guesses. */
export function withInput(
  key: IdempotencyKey,
  input: unknown,
  agents: Secrets,
  ofRun: RunSecrets = {},
): Keyed {
  const secrets = new Secrets().include(agents);
  for (const value of Object.values(ofRun)) secrets.add(value, SHORTEST_SECRET);
  const hash = createHmac("sha256", JSON.stringify([key.agent, key.user, key.key]));
  addTo(hash, input, secrets);
  return { ...key, inputHash: hash.digest("base64url") };
}

/** The order of an object's keys makes no difference, and nor does a key that is `undefined`. */
function addTo(hash: Hmac, value: unknown, secrets: Secrets): void {
  if (value instanceof Uint8Array || value instanceof ArrayBuffer) {
    hash.update(`<${value.byteLength}>`).update(new Uint8Array(value));
  } else if (typeof value === "object" && value !== null && !("toJSON" in value)) {
    hash.update(Array.isArray(value) ? "[" : "{");
    for (const [name, item] of Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      if (item !== undefined) for (const part of [name, item]) addTo(hash, part, secrets);
    hash.update("}");
  } else {
    hash.update(`${JSON.stringify(typeof value === "string" ? secrets.mask(value) : value)},`);
  }
}

/** Under the thread's lease, before the run writes anything. `after` is where the log ends. */
export async function claimKey(
  { keys }: Store,
  keyed: Keyed,
  threadId: string,
  after: number,
): Promise<KeyedRun> {
  const run = { inputHash: keyed.inputHash, threadId, after };
  if (await keys.claim(keyed, run)) throw conflict();
  return run;
}

/**
 * Calls `start`, whose run must claim the key, unless an earlier run has it. Throws
 * `idempotency_conflict` if that one had other input. If the same request was cut off before its input
 * was stored, `start` is told the thread that it left.
 */
export async function startOnce<T>(
  store: Store,
  keyed: Keyed,
  start: (leftThreadId?: string) => Promise<T>,
): Promise<{ started: T } | { earlier: KeyedRun; startSeq: number }> {
  const claimedBy = performance.now() + CLAIM_MILLISECONDS;
  let leftThreadId: string | undefined;
  for (;;) {
    const claim = await store.keys.get(keyed);
    const state = claim && (await stateOf(store, claim));
    if (claim && typeof state === "number") {
      if (claim.inputHash !== keyed.inputHash) throw conflict();
      return { earlier: claim, startSeq: state };
    }
    try {
      if (!claim) return { started: await start(leftThreadId) };
      await freeUnused(store, keyed, claim.threadId);
      if (state === "starting" && claim.inputHash === keyed.inputHash)
        leftThreadId = claim.threadId;
    } catch (error) {
      // Another caller claimed it first.
      if (codeOf(error) === "idempotency_conflict") continue;
      if (codeOf(error) !== "thread_busy" || state === "unused") throw error;
      // A queue may have tried for a long time, so the key is looked up anew before giving up.
      const isLate = !claim && performance.now() > claimedBy;
      if (isLate && !(await store.keys.get(keyed))) throw error;
      await sleep(POLL_MILLISECONDS);
    }
  }
}

/** Throws `thread_busy` while the run that claimed it may yet begin. */
async function freeUnused(store: Store, key: IdempotencyKey, threadId: string): Promise<void> {
  const lease = await store.lease(threadId);
  try {
    const claim = await store.keys.get(key);
    if (claim?.threadId === threadId && typeof (await stateOf(store, claim)) !== "number")
      await store.keys.release(key, claim);
  } finally {
    await lease.release();
  }
}

/** The `seq` of the run's start, once its input is stored, denied, or answered by a command. */
async function stateOf(
  store: Store,
  { threadId, after, inputHash }: KeyedRun,
): Promise<number | "starting" | "unused"> {
  let start: number | undefined;
  for (let read = after; ; read += PAGE) {
    const rows = await store.read(threadId, read, PAGE);
    for (const { seq, type, data } of rows.filter((row) => row.threadId === threadId)) {
      if (type === "tenon.run.started") {
        const started: EventData[typeof type] = JSON.parse(data);
        if (start || started.inputHash !== inputHash) return "unused";
        if (started.source === "resume") return seq;
        start = seq;
      } else if (start && type === "tenon.message.user") {
        return start;
      } else if (start && type === "tenon.run.ended") {
        const ended: EventData[typeof type] = JSON.parse(data);
        return ended.status === "cancelled" ? "unused" : start;
      }
    }
    if (rows.length < PAGE) return "starting";
  }
}

function conflict(): TenonError {
  return new TenonError(
    "idempotency_conflict",
    "This idempotency key was used for another request. Repeat that one exactly, or use a new key.",
  );
}
