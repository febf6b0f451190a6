// The store records the `stateVersion` that each plugin's state has. No record stands for 0.
import { existsSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf } from "../../base/errors.js";
import type { HostContext } from "../context.js";
import type { Candidate } from "../discover/candidates.js";
import type { StateStore } from "../options.js";

/** No plugin's name has a space. */
const RECORDS = "state versions";
const POLL_MILLISECONDS = 100;
/** By then, the lease of a process that died on another computer has run out. */
const LEASE_SECONDS = 35;

/** The sole right, among all the processes on a store, to raise the version of a plugin's state. */
export interface StateChange {
  /** Runs `migrate` if that is still needed, and then records the version. */
  finish(migrate: (from: number) => Promise<void>): Promise<void>;
  release(): Promise<void>;
}

/** Gives nothing if the state has the `wanted` version, and throws if it has a later one. */
export async function beginStateChange(
  { storage, trust, found }: Candidate,
  wanted: number,
  { options, closing }: HostContext,
): Promise<StateChange | undefined> {
  const { store } = options;
  if (!store || trust === "built-in" || found?.format) return undefined;
  const records = store.persistence(RECORDS, Number.POSITIVE_INFINITY);
  const recorded = async (): Promise<number> => {
    const version = (await records.get<number>(storage)) ?? 0;
    if (version <= wanted) return version;
    const has = wanted ? `stateVersion ${wanted}` : "no stateVersion";
    throw new Error(
      `Its stored state has version ${version}, and this code is older: it has ${has}. ` +
        `Use a version of the plugin with stateVersion ${version} or higher.`,
    );
  };
  if ((await recorded()) === wanted) return undefined;

  // The other process may need its time for the factory, and again for `migrate`.
  const seconds = 2 * options.plugins.load_timeout + LEASE_SECONDS;
  const lease = await leaseOn(storage, store, seconds, closing);
  try {
    const from = await recorded();
    const folder = options.dataDir(storage);
    const hasFiles = existsSync(folder) && readdirSync(folder).length > 0;
    const isNew = from === 0 && !hasFiles && (await store.pluginBytes(storage)) === 0;
    // At once, or what the factory stores before a crash would pass for old state.
    if (isNew) await records.set(storage, wanted);
    if (!isNew && from < wanted) {
      const finish: StateChange["finish"] = async (migrate) => {
        await migrate(from).catch((cause) => {
          const problem = `Its state was not brought from version ${from} to ${wanted}, which the next load tries again.`;
          throw new Error(`${problem} ${messageOf(cause)}`, { cause });
        });
        if (lease.lost.aborted) throw new Error("Another process has taken the migration over.");
        await records.set(storage, wanted);
      };
      return { finish, release: lease.release };
    }
  } catch (error) {
    await lease.release();
    throw error;
  }
  await lease.release();
  return undefined;
}

async function leaseOn(
  storage: string,
  store: StateStore,
  seconds: number,
  signal: AbortSignal,
): ReturnType<StateStore["lease"]> {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
    try {
      // No root thread's id has a slash.
      return await store.lease(`${RECORDS}/${storage}`);
    } catch (error) {
      if (codeOf(error) !== "thread_busy") throw error;
    }
    await sleep(POLL_MILLISECONDS, undefined, { signal });
  }
  throw new Error(
    `Another process has been migrating its state for ${seconds} s. Load it again when that is done.`,
  );
}
