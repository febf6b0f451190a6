import { resolve } from "node:path";
import { Evaluator } from "./evaluator.js";
import { type HolderOptions, holderOf } from "./holder.js";
import { absolutePath, realPath } from "./paths.js";
import { parsePermission } from "./permission.js";
import type { PolicyOptions } from "./policy.js";
import { loadProfile } from "./profile.js";
import { currentProtection } from "./protection.js";
import { pathRequest } from "./rule.js";

/**
 * Whether one more grant, of a path or a host, would give a plugin's programs what they lack. It
 * would not if they have that already, or if the profile or a protected path stands in the way.
 */
export function wouldGive(options: PolicyOptions, plugin: HolderOptions, grant: string): boolean {
  const permission = parsePermission(grant);
  if (!permission || permission.kind === "shell") return false;
  const workspace = realPath(resolve(options.workspace));
  const profile = loadProfile(options.profile, options.profiles ?? {}, workspace);
  const evaluator = new Evaluator(profile, workspace);
  const protection = currentProtection(options, workspace)();
  const request =
    "path" in permission
      ? pathRequest(permission.kind, realPath(absolutePath(workspace, permission.path)))
      : permission;
  const allows = (...added: string[]): boolean => {
    const owner = holderOf({ ...plugin, grants: [...(plugin.grants ?? []), ...added] });
    return evaluator.rule(request, { owner }, protection).decision === "allow";
  };
  return !allows() && allows(grant);
}
