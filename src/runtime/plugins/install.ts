// What `tenon plugin add` and `remove` do. Neither opens the store, nor starts a plugin.
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import picomatch from "picomatch";
import { invalidArgument, TenonError } from "../../base/errors.js";
import { didYouMean } from "../../base/names.js";
import { enableIn, forgetIn, grantIn } from "../../config/edit/index.js";
import { type Config, readConfig } from "../../config/index.js";
import { LISTS, SECTIONS } from "../../config/normalise/plugin-forms.js";
import { discoverPlugins } from "../../host/discover/index.js";
import type { HostOptions } from "../../host/index.js";
import { propose, type Review } from "../../host/lock/add.js";
import { prune, readLock, writeLock } from "../../host/lock/lock-file.js";
import { type Restored, restore } from "../../host/lock/restore.js";
import type { FetchContext } from "../../host/lock/run-program.js";
import { type Target, targetOf } from "../../host/lock/target.js";
import type { Logger } from "../../sdk/context.js";
import { withSession } from "../open.js";
import { tenonHome } from "./host-options.js";

export { type Lack, NEEDED } from "../../host/lock/grants.js";
export { exactSource } from "../../host/lock/source.js";
export type { Restored, Review };

export type Confirm = (reviews: Review[]) => Promise<boolean>;

export interface InstallOptions {
  config?: string;
  logger?: Logger;
  signal?: AbortSignal;
  /** Permissions to write into the config for a plugin that is accepted, or `needed`. */
  grant?: readonly string[];
  offersNeeds?: FetchContext["offersNeeds"];
  /** Asks before a command that makes a plugin is run. Without it, none is. */
  mayRun?: FetchContext["mayRun"];
}

export interface Added {
  review: Review;
  status: "added" | "updated" | "unchanged" | "declined";
  /** False too when the config could not be edited. */
  enabled: boolean;
  /** Whether the config now has the grants of the review. */
  granted: boolean;
}

export interface Removed {
  name: string;
  /** The config keys that it was taken out of. */
  keys: string[];
  /** A plugin of that name which a pattern in `plugins.enabled` still loads. */
  stillLoads?: string;
}

/** Adds each plugin in `source`. `confirm` is asked unless the lock already says all the same. */
export function addPlugins(
  source: string,
  confirm: Confirm,
  given: InstallOptions,
): Promise<Added[]> {
  return inTemporaryFolder(given, (context, config) => {
    const target = targetOf(source, context.pinned, context);
    return offer(target, { confirm, grant: given.grant }, context, config);
  });
}

/** Fetches a plugin, asks, and pins it if it is accepted. */
export async function offer(
  target: Target,
  { confirm, grant }: { confirm: Confirm; grant: InstallOptions["grant"] },
  context: FetchContext,
  config: Config,
): Promise<Added[]> {
  const { reviews, accept } = await propose(target, context, grant);
  const accepted = reviews.every(({ isChanged }) => !isChanged) || (await confirm(reviews));
  context.signal.throwIfAborted();
  if (accepted) await accept();
  const file = config.file ?? join(config.folder, "tenon.yaml");
  return reviews.map((review): Added => {
    const { name, previous, isChanged, grants } = review;
    const enabled =
      isEnabled(name, config) || (accepted && !target.updates && enableIn(file, name));
    const granted = accepted && grants.every((grant) => grantIn(file, name, grant));
    if (!accepted) return { review, status: "declined", enabled, granted };
    if (!isChanged) return { review, status: "unchanged", enabled, granted };
    return { review, status: previous ? "updated" : "added", enabled, granted };
  });
}

export function restorePlugins(given: InstallOptions): Promise<Restored[]> {
  return inTemporaryFolder(given, restore);
}

export async function removePlugin(name: string, given: InstallOptions): Promise<Removed> {
  const config = await readConfig(given.config);
  const { folder, file, settings } = config;
  const lock = readLock(folder);
  if (!lock.has(name)) {
    const hint =
      didYouMean(name, [...lock.keys()]) ||
      " To stop using one that was not added, take it out of plugins.enabled.";
    throw invalidArgument(`tenon.lock pins no plugin named "${name}".${hint}`);
  }
  const keys = [
    ...LISTS.filter((key) => settings.plugins[key].includes(name)),
    ...SECTIONS.filter((key) => Object.hasOwn(settings.plugins[key], name)),
  ].map((key) => `plugins.${key}`);
  // The config goes first, or else the name's trust and grants could pass to code that is not pinned.
  if (file && keys.length > 0 && !forgetIn(file, name)) {
    throw new TenonError(
      "plugin_failed",
      `${name} was not removed, since ${file} could not be edited. Take it out of ${keys.join(", ")} by hand, and run this again.`,
    );
  }
  lock.delete(name);
  writeLock(folder, lock);
  prune([...lock.values()], folder);
  return { name, keys, stillLoads: await stillLoaded(name, await readConfig(given.config)) };
}

async function stillLoaded(name: string, config: Config): Promise<string | undefined> {
  if (!isEnabled(name, config)) return undefined;
  const { folder, settings } = config;
  const { modules, extra_plugin_dirs: extraDirs } = settings.plugins;
  const { found } = await discoverPlugins({ folder, home: tenonHome(), modules, extraDirs });
  return found.find((plugin) => plugin.name === name)?.path;
}

function isEnabled(name: string, { settings }: Config): boolean {
  const { enabled, guards, modules } = settings.plugins;
  return picomatch([...enabled])(name) || guards.includes(name) || Object.hasOwn(modules, name);
}

/** All that is fetched, compiled or run on the way lies in one temporary folder. */
export function inTemporaryFolder<T>(
  {
    signal = new AbortController().signal,
    grant: _,
    mayRun,
    offersNeeds,
    ...given
  }: InstallOptions,
  work: (context: FetchContext, config: Config) => Promise<T>,
): Promise<T> {
  return withSession(given, async (session) => {
    const { config } = session;
    const dir = session.temporaryFolder();
    const options: HostOptions = {
      ...(await session.hostOptions()),
      cacheDir: join(dir, "cache"),
      dataDir: () => mkdtempSync(join(dir, "data-")),
    };
    const { folder } = config;
    // A lock that cannot be read stops the command before anything is fetched.
    const pinned = readLock(folder);
    return work({ options, dir, folder, pinned, signal, mayRun, offersNeeds }, config);
  });
}
