// What `tenon plugin update` and `outdated` do. A plugin that fails costs only itself.
import { invalidArgument, messageOf } from "../../base/errors.js";
import { didYouMean } from "../../base/names.js";
import { propose, type Review } from "../../host/lock/add.js";
import { checkGrants } from "../../host/lock/grants.js";
import { isFetched, type Pin, readToolPins } from "../../host/lock/lock-file.js";
import type { FetchContext } from "../../host/lock/run-program.js";
import { newestOf, type Target } from "../../host/lock/target.js";
import { toolChanges } from "../../host/lock/tool-pins.js";
import { marketplaceNames, updateMarketplace } from "../../host/marketplace/store.js";
import {
  type Added,
  type Confirm,
  type InstallOptions,
  inTemporaryFolder,
  offer,
} from "./install.js";

export interface Failed {
  name: string;
  status: "failed";
  error: string;
}

export interface Outdated {
  name: string;
  /** A version, or the start of a commit's id or of a hash. */
  pinned: string;
  newest: string;
  why: string;
}

/** All that are pinned, unless one is named. `confirm` is asked about each that has changed. */
export function updatePlugins(
  only: string | undefined,
  confirm: Confirm,
  given: InstallOptions,
): Promise<{ added: Added[]; failed: Failed[] }> {
  const { grant = [] } = given;
  checkGrants(grant);
  return inTemporaryFolder(given, async (context, config) => {
    const added: Added[] = [];
    const failed = await forEachPin(only, context, async (target) => {
      added.push(...(await offer(target, { confirm, grant }, context, config)));
    });
    return { added, failed };
  });
}

/** Changes nothing in the agent folder, and runs no command. */
export function findOutdated(
  given: InstallOptions,
): Promise<{ rows: Outdated[]; failed: Failed[] }> {
  return inTemporaryFolder({ ...given, mayRun: undefined }, async (context) => {
    const rows: Outdated[] = [];
    const failed = await forEachPin(undefined, context, async (target, pin) => {
      const row = { name: target.given, pinned: versionOf(pin), newest: "unknown" };
      if (target.source.kind === "command")
        return void rows.push({ ...row, why: "Only an update runs the command that makes it." });
      if (target.isUnlisted) return void rows.push({ ...row, why: target.note ?? "" });
      const [review] = (await propose(target, context)).reviews;
      if (review?.isChanged)
        rows.push({ ...row, newest: versionOf(review.pin, review), why: whyOf(review, pin) });
    });
    for (const name of Object.keys(readToolPins(context.folder))) {
      const isListed = rows.some((row) => row.name === name);
      if (isListed || toolChanges(name, context.folder).length === 0) continue;
      const pin = context.pinned.get(name);
      const version = pin ? versionOf(pin) : "-";
      const why = "An MCP server has changed its tools, which are held back.";
      rows.push({ name, pinned: version, newest: version, why });
    }
    return { rows, failed };
  });
}

function versionOf({ version, commit, hash }: Pin, review?: Review): string {
  const id = (commit ?? hash.replace("sha256-", "")).slice(0, 7);
  return version ?? (review && review.version !== "0.0.0" ? `${id} (${review.version})` : id);
}

function whyOf({ pin, note }: Review, previous: Pin): string {
  if (note) return note;
  if (pin.hash === previous.hash)
    return "Its code is the same, and something of it waits for a review.";
  return isFetched(pin) ? "Its source has other code." : "Its files have been edited.";
}

async function forEachPin(
  only: string | undefined,
  context: FetchContext,
  work: (target: Target, pin: Pin) => Promise<void>,
): Promise<Failed[]> {
  const lock = context.pinned;
  if (only !== undefined && !lock.has(only)) {
    const hint = didYouMean(only, [...lock.keys()]);
    throw invalidArgument(`tenon.lock pins no plugin named "${only}".${hint}`);
  }
  const { policy, network } = context.options;
  const added = marketplaceNames(policy.home);
  const fetches = new Map<string, Promise<unknown>>();
  const failed: Failed[] = [];
  for (const [name, pin] of lock) {
    if (only !== undefined && name !== only) continue;
    const from = pin.marketplace?.name ?? "";
    if (added.includes(from) && !fetches.has(from))
      fetches.set(from, updateMarketplace(from, { ...context, home: policy.home, network }));
    try {
      await fetches.get(from);
      await work(newestOf(name, pin, context), pin);
    } catch (error) {
      context.signal.throwIfAborted();
      const why = messageOf(error);
      const message = why.startsWith(`${name} `) ? why : `${name} stays as it is pinned. ${why}`;
      failed.push({ name, status: "failed", error: message });
    }
  }
  return failed;
}
