// Which grants a plugin lacks in order to work, and which of them `tenon plugin add` writes.
import { invalidArgument } from "../../base/errors.js";
import { didYouMean } from "../../base/names.js";
import type { Need } from "../../formats/needs.js";
import { type HolderOptions, holderOf } from "../../policy/holder.js";
import { isPrivateHost } from "../../policy/hosts.js";
import { PLACEHOLDER, parsePermission, permissionProblem } from "../../policy/permission.js";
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
  const filled = reported.flatMap(({ permission: template, reason }) =>
    holderOf({ ...plugin, trust: "untrusted", grants: [], declared: [template] }).withheld.map(
      (permission) => ({ permission, reason }),
    ),
  );
  // Where the parts say what they use a declared permission for, they may need less than all of it.
  const unexplained = withheld
    .filter((declared) => !filled.some(({ permission }) => isCovered(permission, [declared])))
    .map((permission) => ({ permission, reason: "it asks for this" }));
  const lacking = [...filled, ...unexplained].filter(
    ({ permission }) =>
      isPlain(permission) && !permissionProblem(permission) && !isCovered(permission, held),
  );
  const all = [...new Set(lacking.map(({ permission }) => permission))].sort();
  const widest = all.filter(
    (one) =>
      !isCovered(
        one,
        all.filter((other) => other !== one),
      ),
  );
  return widest.map((permission) => {
    const served = lacking.filter((need) => isCovered(need.permission, [permission]));
    const own = served.filter((need) => need.permission === permission);
    const reasons = [...new Set([...own, ...served].map(({ reason }) => reason))];
    return { permission, reasons, ...dangerOf(permission, options) };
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

export function dangerOf(
  permission: string,
  options: HostOptions,
): Pick<Lack, "warning" | "byNameOnly"> {
  const parsed = parsePermission(permission);
  if (parsed && "name" in parsed) {
    const value = parsed.kind === "env" ? (process.env[parsed.name] ?? "") : "";
    if (secretTest(options)(parsed.name, value))
      return { warning: "this is a key to YOUR OWN models or to Tenon itself", byNameOnly: true };
  }
  if (isPrivate(permission)) return { warning: "this is on your own machine or network" };
  return {};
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
