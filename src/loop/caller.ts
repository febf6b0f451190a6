import type { Clock } from "../base/deadline.js";
import type { Caller } from "../extensions.js";
import { entry } from "../log/events.js";
import type { Tree } from "../log/tree.js";
import type { Scope } from "./scope.js";

/** The key of a run's metadata under which the server gives the hash of a visitor's address. */
export const VISITOR_ADDRESS = "tenon.address";

/** The name of whoever runs Tenon: on the command line, or with `TENON_TOKEN`. */
export const OPERATOR = "operator";

/** Whose approvals a tree's are. An application may know its users by number. */
export function ownerOf({ metadata: { user } }: Tree): string {
  return typeof user === "string" || typeof user === "number" ? String(user) : OPERATOR;
}

/** How a visitor's name begins. */
export const VISITOR = "visitor:";

/** Who answers for what a tree's runs make a plugin do. */
export function userOf({ metadata, root }: Tree): string {
  const { user, mcpSession, [VISITOR_ADDRESS]: addressHash } = metadata;
  if (typeof user === "string") {
    // A visitor can take a new name at will. No one who signs in has a name of that form.
    const isVisitor = user.startsWith(VISITOR) && typeof addressHash === "string";
    return isVisitor ? `address:${addressHash}` : user;
  }
  // Each call of an MCP client is a thread.
  return typeof mcpSession === "string" ? `session:${mcpSession}` : `thread:${root.id}`;
}

/** What plugins get. They have no need to know which visitors share an address. */
export function metadataOf({ metadata }: Tree): Tree["metadata"] {
  if (!(VISITOR_ADDRESS in metadata)) return metadata;
  const { [VISITOR_ADDRESS]: _, ...rest } = metadata;
  return Object.freeze(rest);
}

/** Without a `clock`, the call's deadline runs on while it waits for a process. */
export function callerOf(
  { journal, thread }: Scope,
  timeout: number,
  clock?: Pick<Clock, "restartAfter" | "extendIf">,
): Caller {
  return {
    user: userOf(journal.tree),
    timeout,
    startOver: clock?.restartAfter ?? ((ready) => ready),
    extendIf: clock?.extendIf,
    record(blamed) {
      if (!journal.closed) journal.commitSoon(entry(thread, "tenon.plugin.blamed", blamed));
      return !journal.closed;
    },
  };
}
