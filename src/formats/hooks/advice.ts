// A confined command is not told why it failed: to it, the network is down and the file is missing.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { isWithin, realPath } from "../../policy/index.js";
import { isShownToAll } from "../../sandbox/index.js";
import type { AdapterOptions } from "../adapter.js";

const NO_NETWORK =
  /could(n't| not) (resolve|connect)|failed to connect|network is unreachable|connection refused|name resolution|fetch failed|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED/i;
/** With -s or -q, these fail without a word. */
const FETCHES = /\b(curl|wget)\s/;
const NO_READ = /no such file|not found|cannot find|can't open|cannot open|ENOENT|nonexistent/i;
const NO_WRITE = /read-only file system|EROFS/i;
const PATH = /(?<=['"‘])\/[^'"’]+|(?<=^|\s)\/[^\s:'",]+/g;
/** A shell starts its complaint with its own path, or with that of the script which it has read. */
const SPEAKER = /^(\S*\/(ba|da)?sh: |.*?: (line )?\d+: )+/;
/** Each shell sets the first ones for itself. The others lead to sockets that no sandbox has. */
const OF_NO_USE =
  /^(_|PWD|OLDPWD|SHLVL|HOSTNAME|PATH|(WAYLAND_)?DISPLAY|TMUX\w*|SSH_AUTH_SOCK|DBUS_\w+|XDG_RUNTIME_DIR|CLAUDE_ENV_FILE)$/;
const LONGEST_READ = 20_000;
const MOST_PATHS = 10;

export interface CommandRun {
  line: string;
  /** The variables that it was given. */
  env: Record<string, string>;
  exitCode: number | null;
  /** What it printed as it went wrong. */
  complaint: string;
  /** Folders in which no grant would change anything. */
  seen: readonly string[];
}

/** What a command seems to have lacked, with the grant that gives it. */
export function adviceFor(adapter: AdapterOptions, attempt: CommandRun): string | undefined {
  if (adapter.trust === "trusted") return undefined;
  const complaint = attempt.complaint.slice(-LONGEST_READ);
  const lacking = new Set<string>();
  const isSilent = attempt.exitCode !== 0 && !complaint.trim() && FETCHES.test(attempt.line);
  // With any host granted, the command has a proxy, which itself names the host that it refused.
  if ((isSilent || NO_NETWORK.test(complaint)) && !hasHosts(adapter)) lacking.add("net:*");

  const visible = { ...adapter.variables(), ...attempt.env };
  const named = [...attempt.line.matchAll(/(?<=\$\{?)\w+/g), ...complaint.matchAll(/[A-Z]\w{2,}/g)];
  for (const [name] of named) {
    if (Object.hasOwn(process.env, name) && !(name in visible) && !OF_NO_USE.test(name))
      lacking.add(`env:${name}`);
  }
  const helps = (grant: string): boolean =>
    !adapter.grants.includes(grant) && adapter.wouldHelp(grant);
  const byLine = complaint.split("\n").map((line) => pathGrantsFor(line, attempt, adapter.root));
  // The last grant of each is the one that it is for.
  const paths = byLine
    .filter((grants) => grants.length > 0)
    .slice(-MOST_PATHS)
    .filter((grants) => grants.slice(-1).every(helps));
  const helpful = new Set([...[...lacking].filter(helps), ...paths.flat()]);
  for (const grant of adapter.grants) helpful.delete(grant);
  return helpful.size > 0 ? describeLack(adapter, [...helpful]) : undefined;
}

export function hasHosts({ grants }: AdapterOptions): boolean {
  return grants.some((grant) => grant.startsWith("net:"));
}

/** Says what the `lacking` grants would let the plugin do, and how to give them. */
export function describeLack({ name, grants }: AdapterOptions, lacking: readonly string[]): string {
  const actOf = (grant: string): string => {
    if (grant === "net:*") return "use the network";
    if (grant.startsWith("net:")) return `connect to ${grant.slice(4)}`;
    const target = grant.replace(/^(env|fs:read|fs:write):/, "");
    if (grant.startsWith("env:")) return `read the variable ${target}`;
    return lacking.includes(`fs:write:${target}`) ? `use ${target}` : `read ${target}`;
  };
  const all = JSON.stringify([...grants, ...lacking]).replaceAll('","', '", "');
  return `${name} may not ${[...new Set(lacking.map(actOf))].join(", or ")}. To allow it, add to the config:\n  plugins.grants.${name}: ${all}`;
}

function pathGrantsFor(line: string, { seen, exitCode }: CommandRun, root: string): string[] {
  const isWrite = NO_WRITE.test(line);
  if (!isWrite && !NO_READ.test(line)) return [];
  const path = line.replace(SPEAKER, "").match(PATH)?.at(-1);
  if (!path || seen.some((folder) => isWithin(realPath(folder), realPath(path)))) return [];
  if (existsSync(path) && !isWrite) return [`fs:read:${path}`];
  if (isWithin(root, path)) return [];
  const place = existsSync(path) ? path : dirname(path);
  // A folder that it can see has not caused "no such file".
  if (place === "/" || !existsSync(place) || (!isWrite && isShownToAll(place))) return [];
  // A shell that cannot see a folder says "no such file" when it is to write there.
  const isRedirect =
    exitCode !== 127 && SPEAKER.test(line) && /No such file or directory|nonexistent/.test(line);
  return isWrite || isRedirect ? [`fs:read:${place}`, `fs:write:${place}`] : [];
}
