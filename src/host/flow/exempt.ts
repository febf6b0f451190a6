import { basename } from "node:path";
import { own } from "../../base/json.js";
import { coversEndpoint, type Endpoint, parseEndpoint } from "../../policy/hosts.js";
import type { ProfileSettings } from "../../policy/policy.js";
import type { HostContext } from "../context.js";
import type { Candidate } from "../discover/candidates.js";
import { readServerGrants } from "../lock/lock-file.js";
import type { HostOptions } from "../options.js";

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
 * What `tenon plugin add` or `mcp add` wrote was the plugin's wish, and an MCP server's address is
 * there to be used.
 */
export function exemptHosts({ options }: HostContext, candidate: Candidate): string[] {
  const { name, source, grants } = candidate;
  const written = source === "config" ? (own(options.plugins.grants, name) ?? []) : grants;
  const { profile, profiles = {} } = options.policy;
  const added = addedGrants(candidate, options);
  const chosen = written.filter((grant) => !added.includes(grant));
  return hostsIn([...grantsOf(profile, profiles), ...chosen]).filter((rule) => !rule.includes("*"));
}

function addedGrants({ name, source, found }: Candidate, { policy }: HostOptions): string[] {
  return source === "config" ? readServerGrants(policy.folder, name) : (found?.pin?.granted ?? []);
}

/** Those of the operator's own profiles. No built-in one names a host. */
function grantsOf(name: string, profiles: Readonly<Record<string, ProfileSettings>>): string[] {
  const { grants = [], extends: parent } = own(profiles, name) ?? {};
  return [...grants, ...(parent ? grantsOf(parent, profiles) : [])];
}

/** The line that would exempt these hosts. */
export function howToExempt(
  context: HostContext,
  candidate: Candidate,
  hosts: readonly string[],
): string {
  const list = hosts.map((host) => JSON.stringify(`net:${host}`)).join(", ");
  const { name, found } = candidate;
  const isAdded = (host: string): boolean =>
    isAmong(hostsIn(addedGrants(candidate, context.options)), host);
  return found?.pin || hosts.some(isAdded)
    ? `To allow it, add to the grants of your own profile: ${list}`
    : howToAllow(context, `plugins.grants.${name}: [${list}]`);
}

export function howToAllow({ options }: HostContext, line: string): string {
  return `To allow it, add to ${basename(options.policy.configFile ?? "tenon.yaml")}:\n  ${line}`;
}
