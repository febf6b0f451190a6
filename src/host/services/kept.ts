// Where the files that confined programs keep are stored: apart for each user, and for each plugin.
import { AsyncLocalStorage } from "node:async_hooks";
import { createHash } from "node:crypto";
import { dirname, join } from "node:path";
import { type Holder, isTrusted } from "../../policy/index.js";
import { isLink } from "../../policy/paths.js";
import { removeWritten } from "../../sandbox/index.js";
import type { Call } from "../../sdk/index.js";
import type { Deleted } from "../../sdk/plugin.js";
import type { Candidate } from "../discover/candidates.js";
import type { HostOptions } from "../options.js";
import { currentCall } from "./current-call.js";

type Metadata = Call["metadata"];

/** No plugin's name starts with a dot, so this is no plugin's own data folder. */
const KEPT = ".private";
/** For programs that serve every user. */
const SHARED = "shared";

const chosenUser = new AsyncLocalStorage<Metadata>();

/** The programs that `work` starts get the folders of this thread's user, in whatever call it runs. */
export function forUserOf<T>(metadata: Metadata, work: () => T): T {
  return chosenUser.run(metadata, work);
}

/**
 * For a program that a plugin starts now. One that a confined plugin has another start, as its
 * subagent does with `run_command`, must not leave files for that plugin's own commands to trust.
 */
export function keptFolderOf(
  { name, storage }: Candidate,
  actingFor: readonly Holder[],
  options: HostOptions,
): string {
  const metadata = chosenUser.getStore() ?? currentCall(name)?.call.metadata;
  const others = actingFor.filter((holder) => !isTrusted(holder)).map(({ name }) => name);
  const plugins = [...new Set([storage, ...others.sort()])].join("+");
  return keptPath(options, metadata ? folderOfUser(metadata.user) : SHARED, plugins);
}

export function threadFolderOf(threadId: string, options: HostOptions): string {
  return keptPath(options, "threads", digestOf(threadId));
}

export async function deleteKept({ user, threadId }: Deleted, options: HostOptions): Promise<void> {
  await removeWritten(
    user === undefined ? threadFolderOf(threadId, options) : keptPath(options, folderOfUser(user)),
  );
}

function folderOfUser(user: Metadata[string] | undefined): string {
  if (user === undefined || user === null || user === "operator") return "operator";
  return `user-${digestOf(typeof user === "string" ? user : JSON.stringify(user))}`;
}

export function digestOf(text: string): string {
  return createHash("sha256").update(text, "utf16le").digest("hex").slice(0, 32);
}

/** A cloned repository can bring a link in `.tenon`, and it can lead anywhere. */
export function keptPath(options: HostOptions, ...names: string[]): string {
  const top = options.dataDir(KEPT);
  const path = join(top, ...names);
  for (let up = path; up !== dirname(top); up = dirname(up)) {
    if (isLink(up)) throw new Error(`${up} is a link, where Tenon keeps a folder. Remove it.`);
  }
  return path;
}
