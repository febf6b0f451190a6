import { relative } from "node:path";
import { messageOf } from "../../base/errors.js";
import type { Found } from "../discover/found.js";
import type { ManifestInfo } from "../manifest.js";
import type { HostOptions } from "../options.js";
import { bundleAndHash, type Hashed } from "./hash.js";
import { installedFolder, isFetched, type Pin } from "./lock-file.js";
import { exactSource, rebase } from "./source.js";

/** The bundle of a pinned plugin. Throws unless it is made of the accepted code. Runs none of it. */
export async function verifyCode(found: Found, pin: Pin, options: HostOptions): Promise<Hashed> {
  if (found.problem) throw new Error(found.problem);
  const installed = isFetched(pin) ? installedFolder(options.policy.folder, pin) : undefined;
  const cure = installed
    ? `To restore what was accepted, run: ${addCommand(options)}`
    : toAccept(pin, options);
  const code = await bundleAndHash(found, options, installed).catch((cause) => {
    const problem = `Its code cannot be checked against tenon.lock. ${messageOf(cause)}`;
    throw new Error(`${problem}\n${cure}`, { cause });
  });
  if (code.hash === pin.hash) return code;
  throw new Error(`Its code has changed since it was pinned in tenon.lock. ${cure}`);
}

export function verifyGrants(grants: readonly string[], pin: Pin, options: HostOptions): void {
  refuseWider("The config grants it", grantsBeyond(pin.permissions, grants), pin, options);
}

/** Unchanged code can still work out another manifest each time that it runs. */
export function verifyManifest(manifest: ManifestInfo, pin: Pin, options: HostOptions): void {
  const isBundle = pin.entry === ".";
  const wider = askedBy(manifest).filter(
    // Of a bundle's agent, a pin may have all of `shell`, where it now asks for a part.
    (permission) =>
      !pin.permissions.includes(permission) &&
      !(isBundle && permission.startsWith("shell:") && pin.permissions.includes("shell")),
  );
  refuseWider("It asks for", wider, pin, options);
}

function refuseWider(who: string, wider: readonly string[], pin: Pin, options: HostOptions): void {
  if (wider.length === 0) return;
  throw new Error(
    `${who} ${wider.join(", ")}, which was not accepted in tenon.lock. ${toAccept(pin, options)}`,
  );
}

function toAccept(pin: Pin, options: HostOptions): string {
  const given = isFetched(pin)
    ? exactSource(pin)
    : rebase(pin.source, options.policy.folder, process.cwd());
  return `To review and accept the change, run: ${addCommand(options, given)}`;
}

/** A command that works as it is pasted, in the folder that Tenon was started in. */
export function addCommand({ policy }: HostOptions, ...words: string[]): string {
  const config = policy.configFile ? relative(process.cwd(), policy.configFile) : "tenon.yaml";
  const flag = /^tenon\.\w+$/.test(config) ? [] : ["--config", config];
  const quoted = [...words, ...flag].map((word) =>
    /^[\w@#+:./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`,
  );
  return ["tenon plugin add", ...quoted].join(" ");
}

/** A plugin may have hooks without declaring them, so it asks for them unless it calls itself untrusted. */
export function askedBy({ permissions = [], trustLevel }: ManifestInfo): string[] {
  return [...new Set([...permissions, ...(trustLevel === "untrusted" ? [] : ["hooks"])])].sort();
}

/** Those of the config's grants that go beyond what was accepted. */
export function grantsBeyond(accepted: readonly string[], grants: readonly string[]): string[] {
  return grants.filter((grant) => !accepted.some((permission) => covers(permission, grant)));
}

function covers(accepted: string, grant: string): boolean {
  if (accepted === grant) return true;
  // What fills a placeholder is the operator's choice, as the grant is.
  const placeholder = accepted.indexOf("{config.");
  if (placeholder > 0) return grant.startsWith(accepted.slice(0, placeholder));
  if (accepted === "net:*") return grant.startsWith("net:");
  if (accepted.startsWith("shell:")) return grant.startsWith(`${accepted} `);
  return /^(shell$|net:|secret:)/.test(accepted) && grant.startsWith(`${accepted}:`);
}
