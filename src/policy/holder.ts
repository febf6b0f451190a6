import { isAbsolute, normalize } from "node:path";
import { isRecord } from "../base/json.js";
import type { TrustLevel } from "../sdk/plugin.js";
import { isPrivateHost } from "./hosts.js";
import { isQuickGlob, isWithin, realPath } from "./paths.js";
import {
  hostOfUrl,
  type Permission,
  PLACEHOLDER,
  parsePermission,
  permissionProblem,
} from "./permission.js";

/** A plugin as the policy sees it. */
export interface Holder {
  name: string;
  /** As the operator gave it. */
  trust: TrustLevel;
  /** All that it holds. */
  permissions: readonly string[];
  /** Those of `permissions` that reach beyond the profile, and to private addresses. */
  vouched: readonly string[];
  /** Declared, and neither given by the trust level nor granted. */
  withheld: readonly string[];
}

export interface HolderOptions {
  name: string;
  trust: TrustLevel;
  manifestTrust?: TrustLevel | undefined;
  declared?: readonly string[] | undefined;
  grants?: readonly string[] | undefined;
  /** The plugin's parameters, for `{config.key}`. */
  config?: unknown;
  /** Lets a standard plugin declare an absolute path that lies in the workspace. */
  workspace?: string | undefined;
}

const RANK: Record<TrustLevel, number> = { untrusted: 0, standard: 1, trusted: 2, "built-in": 3 };

/** What a plugin really gets: what its level gives of what it declares, and the operator's grants. */
export function holderOf(options: HolderOptions): Holder {
  const { name, trust, manifestTrust = trust, grants = [] } = options;
  const level = RANK[manifestTrust] < RANK[trust] ? manifestTrust : trust;
  const permissions = new Set(level === "untrusted" ? grants : ["hooks", ...grants]);
  const vouched = new Set(grants);
  const withheld = new Set<string>();
  for (const template of options.declared ?? []) {
    for (const text of fill(template, options.config)) {
      const permission = permissionProblem(text) ? undefined : parsePermission(text);
      // A value that makes no permission may be a secret, so the template is what is shown.
      if (!permission) withheld.add(template);
      else if (gives(level, permission, options.workspace)) {
        permissions.add(text);
        if (vouchesFor(level, permission)) vouched.add(text);
      } else if (!permissions.has(text) && !isGrantedCommand(text, grants)) withheld.add(text);
    }
  }
  return {
    name,
    trust,
    permissions: [...permissions].sort(),
    vouched: [...vouched],
    withheld: [...withheld],
  };
}

/** `shell` and `shell:git` each give `shell:git diff`. */
function isGrantedCommand(text: string, grants: readonly string[]): boolean {
  const gives = (grant: string): boolean => grant === "shell" || text.startsWith(`${grant} `);
  return text.startsWith("shell:") && grants.some(gives);
}

/** Whether the holder's code runs with the host's own rights. */
export function isTrusted(holder: Holder): boolean {
  return RANK[holder.trust] >= RANK.trusted;
}

/** A list makes one permission for each item, and an unset key makes none. */
function fill(template: string, config: unknown): string[] {
  const match = PLACEHOLDER.exec(template);
  if (!match) return [template];
  const keys = (match[1] ?? "").split(".");
  const value = keys.reduce((at, key) => (isRecord(at) ? at[key] : undefined), config);
  const head = template.slice(0, match.index);
  const tails = fill(template.slice(match.index + match[0].length), config);
  return [value]
    .flat()
    .filter((item) => typeof item === "number" || (typeof item === "string" && item !== ""))
    .map((item) => (/^(net:|secret:\w+@)$/.test(head) && hostOfUrl(String(item))) || String(item))
    .flatMap((item) => tails.map((tail) => head + item + tail));
}

function gives(level: TrustLevel, permission: Permission, workspace?: string): boolean {
  if (level !== "standard") return level !== "untrusted";
  switch (permission.kind) {
    case "fs:read":
    case "fs:write": {
      const { path } = permission;
      if (!isAbsolute(path)) return !/^~|(^|\/)\.\.(\/|$)/.test(path) && isQuickGlob(path);
      if (workspace === undefined || path.includes("..")) return false;
      const root = [workspace, realPath(workspace)].find((it) => isWithin(it, normalize(path)));
      return root !== undefined && isQuickGlob(normalize(path).slice(root.length));
    }
    case "net":
      return !/^\*(\.[^.]+)?$/.test(permission.host) && !isPrivateHost(permission.host);
    case "shell":
    case "env":
    case "secret":
      return false;
    default:
      return true;
  }
}

/** Naming a thing vouches for it. Asking for everything leaves the choice to the profile. */
function vouchesFor(level: TrustLevel, permission: Permission): boolean {
  if (RANK[level] < RANK.trusted) return false;
  if (permission.kind === "net") return permission.host !== "*";
  if (level === "built-in") return false;
  if (permission.kind === "shell") return permission.line !== undefined;
  return "path" in permission && !/^(\.$|\/?\*|\/$)/.test(permission.path);
}
