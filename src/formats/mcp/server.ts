import { sha256 } from "../../base/hash.js";
import { portOf } from "../../policy/hosts.js";
import type { PluginContext } from "../../sdk/context.js";

export const DISCOVERY_SECONDS = 20;

export interface OAuthSettings {
  grant?: "authorization_code" | "client_credentials";
  client_id?: string;
  client_secret?: string;
  private_key?: string;
  algorithm?: string;
  scope?: string;
  issuer?: string;
  redirect_port?: number;
}

/** One MCP server, from the config or from another product's file. It has `url` or `command`. */
export interface McpServer {
  name: string;
  url?: string;
  /** It is known to speak the HTTP+SSE transport of 2024. */
  sse?: boolean;
  headers?: Record<string, string>;
  oauth?: OAuthSettings;
  command?: readonly string[];
  env?: Record<string, string>;
  cwd?: string;
  /** Seconds for a call. */
  timeout?: number;
  discovery_timeout?: number;
  /** What the user raises to get a longer one, if not that key. */
  timeoutKey?: string;
  /** Seconds to start while it may be installing itself, if not the default. */
  install_timeout?: number | undefined;
  isConfined?: boolean;
  /** By the server's own names. */
  tools?: readonly string[];
  exclude_tools?: readonly string[];
}

export type RemoteServer = McpServer & { url: string };

/** What a connection needs of a plugin's `ctx`. */
export interface McpContext {
  logger: PluginContext["logger"];
  services: Pick<PluginContext["services"], "fetch" | "shell" | "persistence">;
}

const SECRET_NAME = /auth(?!or(?!iz))|(^|[_-]|api)key$|token$|secret|passw|cookie|(^|_)pat$/i;
const SHORTEST_SECRET = 8;

const LONGEST = 64;

export function isRemote(server: McpServer): server is RemoteServer {
  return server.url !== undefined;
}

/** The permission to reach one address, port and all. */
export function permissionFor(url: string): string {
  const address = new URL(url);
  return `net:${address.hostname}:${portOf(address)}`;
}

/** The values to mask. Not all of `env`: a path or a word such as "production" must stay usable. */
export function secretsOf({ url = "", headers, env, oauth }: McpServer): string[] {
  const query = URL.canParse(url) ? [...new URL(url).searchParams] : [];
  const named = [...Object.entries({ ...headers, ...env }), ...query]
    .filter(([name]) => SECRET_NAME.test(name))
    .map(([, value]) => value.replace(/^(Bearer|Basic|Token) /i, ""));
  return [...named, oauth?.client_secret ?? "", oauth?.private_key ?? ""].filter(
    (value) => value.length >= SHORTEST_SECRET,
  );
}

/**
 * What a server's plugin declares, besides the server's address. A confined plugin must hold all of
 * it to call a tool that writes, so a program that runs unconfined declares all that it could do.
 */
export function permissionsOf(server: McpServer, isTrusted: boolean): string[] {
  // An authorization server is known only once the server names it.
  const anyHost = isTrusted ? ["net:*"] : [];
  if (isRemote(server)) return anyHost;
  return ["fs:read", "fs:write", ...anyHost, ...(isTrusted ? ["shell"] : [])];
}

/** The addresses that the settings name, as permissions. */
export function addressesOf({ url, oauth }: McpServer): string[] {
  return [url ?? "", oauth?.issuer ?? ""]
    .filter((text) => !text.includes("${") && URL.canParse(text))
    .map(permissionFor);
}

/** A name that every provider takes for a tool, and that is fit for a plugin too. */
export function legalName(name: string): string {
  return name.replace(/[^\w-]/g, "_").replace(/^(?![A-Za-z])/, "mcp_");
}

/**
 * Makes names legal, and unique among themselves. One that is legal as it stands is kept, and a
 * suffix follows from the name, so neither depends on the order of a server's list.
 */
export function withUniqueNames<Item extends { name: string }>(items: readonly Item[]): Item[] {
  const wanted = new Set(items.map(({ name }) => name));
  const taken = new Set<string>();
  return items.map((item) => {
    const legal = legalName(item.name);
    const isFree = (name: string): boolean =>
      name.length <= LONGEST && !taken.has(name) && (name === item.name || !wanted.has(name));
    let name = legal;
    for (let attempt = taken.has(item.name) ? taken.size : 0; !isFree(name); attempt++) {
      const hash = sha256(`${attempt} ${item.name}`);
      name = `${legal.slice(0, LONGEST - 7)}_${hash.slice(0, 6)}`;
    }
    taken.add(name);
    return { ...item, name };
  });
}

export function hashOf(value: unknown): string {
  return sha256(JSON.stringify(value));
}
