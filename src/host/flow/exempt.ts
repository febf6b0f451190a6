import { basename } from "node:path";
import { own } from "../../base/json.js";
import { coversEndpoint, type Endpoint, parseEndpoint } from "../../policy/hosts.js";
import type { ProfileSettings } from "../../policy/policy.js";
import type { HostContext } from "../context.js";
import type { Candidate } from "../discover/candidates.js";

/** The `host[:port]` of each `net:` permission. */
export function hostsIn(permissions: readonly string[]): string[] {
  return permissions.flatMap((text) => (text.startsWith("net:") ? text.slice("net:".length) : []));
}

export function isAmong(hosts: readonly string[], host: string): boolean {
  const wanted = parseEndpoint(host);
  const covers = (rule?: Endpoint): boolean => !!rule && !!wanted && coversEndpoint(rule, wanted);
  return hosts.some((rule) => covers(parseEndpoint(rule)));
}

/**
 * The hosts that the operator granted this plugin by name, which the flow rule leaves open.
 * What `tenon plugin add` wrote was the plugin's wish, and an MCP server's address is there to be used.
 */
export function exemptHosts(
  { options }: HostContext,
  { name, source, grants, found }: Candidate,
): string[] {
  const written = source === "config" ? (own(options.plugins.grants, name) ?? []) : grants;
  const chosen = written.filter((grant) => !found?.pin?.granted?.includes(grant));
  const { profile, profiles = {} } = options.policy;
  return hostsIn([...grantsOf(profile, profiles), ...chosen]).filter((rule) => !rule.includes("*"));
}

/** Those of the operator's own profiles. No built-in one names a host. */
function grantsOf(name: string, profiles: Readonly<Record<string, ProfileSettings>>): string[] {
  const { grants = [], extends: parent } = own(profiles, name) ?? {};
  return [...grants, ...(parent ? grantsOf(parent, profiles) : [])];
}

/** The line that would exempt these hosts. */
export function howToExempt(
  context: HostContext,
  { name, found }: Candidate,
  hosts: readonly string[],
): string {
  const list = hosts.map((host) => JSON.stringify(`net:${host}`)).join(", ");
  return found?.pin
    ? `To allow it, add to the grants of your own profile: ${list}`
    : howToAllow(context, `plugins.grants.${name}: [${list}]`);
}

export function howToAllow({ options }: HostContext, line: string): string {
  return `To allow it, add to ${basename(options.policy.configFile ?? "tenon.yaml")}:\n  ${line}`;
}
