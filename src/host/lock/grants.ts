// Which grants a plugin lacks in order to work, and which of them `tenon plugin add` writes.
import { homedir } from "node:os";
import { invalidArgument } from "../../base/errors.js";
import { didYouMean } from "../../base/names.js";
import type { Need } from "../../formats/needs.js";
import { type HolderOptions, holderOf } from "../../policy/holder.js";
import { isPrivateHost } from "../../policy/hosts.js";
import { absolutePath, isWithin } from "../../policy/paths.js";
import {
  PLACEHOLDER,
  parsePermission,
  permissionProblem,
  secretsIn,
} from "../../policy/permission.js";
import { looksSecret } from "../../policy/variables.js";
import { secretTest } from "../load/foreign.js";
import type { HostOptions } from "../options.js";
import { grantsBeyond } from "./verify.js";

/** In place of a permission: all that the plugin needs. */
export const NEEDED = "needed";

/** A grant that the plugin needs and does not have. */
export interface Lack {
  permission: string;
  reasons: string[];
  /** Why a person should think twice. */
  warning?: string;
  /** Set if `needed` leaves it out, so that it is granted only by its name. */
  byNameOnly?: boolean;
}

/** Throws unless each is a permission, or `needed`. */
export function checkGrants(wanted: readonly string[]): void {
  for (const grant of wanted.filter((grant) => grant !== NEEDED)) {
    if (grant === "trusted") {
      throw invalidArgument(
        '--grant: "trusted" is a trust level, which only the config gives, under plugins.trust.',
      );
    }
    if (didYouMean(grant, [NEEDED]))
      throw invalidArgument(`--grant: "${grant}" is not a permission. Did you mean "${NEEDED}"?`);
    const problem = permissionProblem(grant);
    if (problem) throw invalidArgument(`--grant: ${problem}`);
    if (!isPlain(grant))
      throw invalidArgument(`--grant: "${grant}" has a placeholder. Write out its value.`);
  }
}

/** The config would fill in a `${NAME}`, and so let a plugin's author name one of the user's secrets. */
function isPlain(permission: string): boolean {
  return !permission.includes("${") && !PLACEHOLDER.test(permission);
}

/** `reported` is what the plugin's parts say that they need, beside what its manifest declares. */
export function lacksOf(
  plugin: HolderOptions,
  reported: readonly Need[],
  options: HostOptions,
): Lack[] {
  const { permissions: held, withheld } = holderOf(plugin);
  const filled = reported.flatMap(({ permission: template, ...need }) =>
    holderOf({ ...plugin, trust: "untrusted", grants: [], declared: [template] }).withheld.map(
      (permission) => ({ ...need, permission }),
    ),
  );
  // Where the parts say what they use a declared permission for, they may need less than all of it.
  const unexplained = withheld
    .filter(
      (declared) =>
        !filled.some(
          ({ permission, isOptional }) => !isOptional && isCovered(permission, [declared]),
        ),
    )
    .map((permission) => ({ permission, reason: "it asks for this" }));
  const lacking: Need[] = [...filled, ...unexplained].filter(
    ({ permission }) =>
      isPlain(permission) && !permissionProblem(permission) && !isCovered(permission, held),
  );
  const required = lacking.filter(({ isOptional }) => !isOptional);
  const wide = required.map(({ permission }) => permission);
  const optional = lacking.filter(({ permission }) => !isCovered(permission, wide));
  return [
    ...merged(required),
    ...merged(optional).map((lack) => ({ ...lack, byNameOnly: true })),
  ].map((lack) => ({ ...lack, ...dangerOf(lack.permission, options) }));
}

/** One for each permission that no other covers, with its own reasons first. */
function merged(needs: readonly Need[]): Lack[] {
  const all = [...new Set(needs.map(({ permission }) => permission))].sort();
  const isWidest = (one: string): boolean =>
    !all.some((other) => other !== one && isCovered(one, [other]));
  return all.filter(isWidest).map((permission) => {
    const served = needs.filter((need) => isCovered(need.permission, [permission]));
    const own = served.filter((need) => need.permission === permission);
    return { permission, reasons: [...new Set([...own, ...served].map(({ reason }) => reason))] };
  });
}

/** `net:*` opens no private address. */
function isCovered(permission: string, by: readonly string[]): boolean {
  const fitting = isPrivate(permission) ? by.filter((wide) => wide !== "net:*") : by;
  return grantsBeyond(fitting, [permission]).length === 0;
}

function isPrivate(permission: string): boolean {
  const parsed = parsePermission(permission);
  return parsed?.kind === "net" && parsed.host !== "*" && isPrivateHost(parsed.host);
}

/** Other products log in with these, under names that Tenon does not read. */
const OF_A_MODEL = /^(ANTHROPIC|CLAUDE_CODE|OPENAI|CODEX|GEMINI)_/;
/** The address at which a cloud gives a machine its credentials lies in one of these ranges. */
const LINK_LOCAL = /^(169\.254\.|\[f[de])/;

function dangerOf(permission: string, options: HostOptions): Pick<Lack, "warning" | "byNameOnly"> {
  const parsed = parsePermission(permission);
  if (parsed && "name" in parsed) {
    const { kind, name } = parsed;
    const value = process.env[name] ?? "";
    // Another plugin's `secret:` grant makes a value known too, and for that it is no key of Tenon's.
    const isShared = secretsIn(Object.values(options.plugins.grants).flat()).some(
      (other) => other.name === name,
    );
    if (secretTest(options)(name, kind === "secret" && isShared ? "" : value))
      return {
        warning: "This is YOUR OWN KEY, which Tenon uses for your models or for itself.",
        byNameOnly: true,
      };
    const isSecret = looksSecret(name, value || "unset");
    if (isSecret && OF_A_MODEL.test(name))
      return { warning: "This is YOUR OWN KEY to a model service.", byNameOnly: true };
    if (isSecret && kind === "env")
      return { warning: "This looks like a secret, and the plugin will see its value." };
  }
  if (parsed && "path" in parsed) {
    const { workspace } = options.policy;
    const top = absolutePath(workspace, parsed.path.replace(/[^/]*[*?[{].*/s, ""));
    if (isWithin(top, homedir()) && !isWithin(workspace, top))
      return { warning: "This reaches ALL YOUR FILES.", byNameOnly: true };
    if (!isWithin(workspace, top)) return { warning: "This is outside the workspace." };
  }
  if (!isPrivate(permission)) return {};
  const byNameOnly = parsed?.kind === "net" && LINK_LOCAL.test(parsed.host);
  return { warning: "This is on your own machine or network.", ...(byNameOnly && { byNameOnly }) };
}

/** Each of these grants as a person reviews it, whether the plugin needs it or not. */
export function explainGrants(
  grants: readonly string[],
  lacks: readonly Lack[],
  options: HostOptions,
): Lack[] {
  return grants.map(
    (permission) =>
      lacks.find((lack) => lack.permission === permission) ?? {
        permission,
        reasons: ["you named it with --grant"],
        ...dangerOf(permission, options),
      },
  );
}

/** What to add to the grants that the config `has`. */
export function grantsToWrite(
  wanted: readonly string[],
  lacks: readonly Lack[],
  has: readonly string[],
): string[] {
  const needed = lacks.filter(({ byNameOnly }) => !byNameOnly).map(({ permission }) => permission);
  const all = wanted.flatMap((grant) => (grant === NEEDED ? needed : [grant]));
  return [...new Set(all)].filter((grant) => !has.includes(grant)).sort();
}

/** Those that are still lacking once the plugin has these grants too. */
export function lacksAfter(lacks: readonly Lack[], grants: readonly string[]): Lack[] {
  return lacks.filter(({ permission }) => !isCovered(permission, grants));
}
