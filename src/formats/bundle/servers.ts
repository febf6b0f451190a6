// A bundle's MCP servers: what they are, what they need, and which of them can start.

import { basename } from "node:path";
import { own } from "../../base/json.js";
import type { AdapterOptions } from "../adapter.js";
import { describeLack, hasHosts } from "../hooks/advice.js";
import { installationOf } from "../mcp/installers.js";
import { type McpServer, permissionFor, secretsOf } from "../mcp/server.js";
import { parseServerFile, type ServerFile } from "../mcp/server-file.js";
import type { Bundle } from "./read.js";
import type { Values } from "./setup.js";

const ALWAYS_FETCHES = /^(npx|bunx|pnpx|uvx|(pnpm|yarn) dlx|pipx run|npm exec)( |$)/;
const CONTAINER = /^(docker|podman)( |$)/;

/** The servers as they are written: a variable is left in place, unless the file gives a default. */
export function writtenServers({ servers, manifest, root }: Bundle): ServerFile {
  return parseServerFile({ mcpServers: servers }, { dialect: manifest.product, root });
}

/** For a review, which must say what the only cure would cost. */
export function containerNotice({ name, command }: McpServer): string[] {
  if (!CONTAINER.test(lineOf(command))) return [];
  return [
    `WARNING: MCP server ${name} runs a container. It starts only if the config marks the plugin trusted, which gives it ALL YOUR RIGHTS.`,
  ];
}

function lineOf([program = "", ...args]: readonly string[] = []): string {
  return [basename(program), ...args].join(" ");
}

/** The permission for a server's address, if the bundle's files and settings tell it. */
export function addressOf({ url = "" }: McpServer, { manifest }: Bundle): string[] {
  const setting = manifest.settings.find(({ placeholder }) => url.startsWith(`\${${placeholder}}`));
  if (setting) return [`net:{config.${setting.key}}`];
  const [origin = ""] = /^https?:\/\/[^/?#$]+(?=[/?#]|$)/.exec(url) ?? [];
  return URL.canParse(origin) ? [permissionFor(origin)] : [];
}

/** The servers that can start, with their variables filled in. `warn` is told of the others. */
export function usableServers(
  bundle: Bundle,
  adapter: AdapterOptions,
  { placeholders, variables }: Values,
  warn: (message: string) => void,
): McpServer[] {
  const { settings, product, excludeTools } = bundle.manifest;
  const known = { ...adapter.variables(), ...placeholders, "/": "/" };
  const variable = (name: string): string | undefined => {
    const setting = settings.find(({ placeholder }) => placeholder === name);
    const value = own(known, name);
    if (value !== undefined || !setting) return value;
    warn(
      `Its MCP servers get no ${name}. To give one, set plugins.params.${adapter.name}.${setting.key}.`,
    );
    return "";
  };
  const options = { dialect: product, root: bundle.root, variable };
  const { servers, refused } = parseServerFile({ mcpServers: bundle.servers }, options);
  for (const { cause, unset } of refused) warn([cause, ...cureFor(unset, adapter)].join(" "));

  return servers.flatMap((server): McpServer[] => {
    for (const secret of secretsOf(server)) adapter.keepSecret(secret);
    const obstacle = obstacleTo(server, adapter);
    if (obstacle) warn(`MCP server ${server.name} is not started: ${obstacle}`);
    const env = { ...variables, ...server.env };
    const ready = {
      ...server,
      ...(server.command && { env }),
      exclude_tools: [...(server.exclude_tools ?? []), ...excludeTools],
      isConfined: adapter.trust !== "trusted",
      discovery_timeout: adapter.startSeconds,
      timeoutKey: "plugins.load_timeout",
    };
    return obstacle ? [] : [ready];
  });
}

function cureFor(unset: readonly string[], adapter: AdapterOptions): string[] {
  const variables = unset.filter((name) => /^\w+$/.test(name)).map((name) => `env:${name}`);
  const lacking = variables.filter((grant) => !adapter.grants.includes(grant));
  if (lacking.length > 0) return [describeLack(adapter, lacking)];
  return unset.length > 0 ? ["Set it, and start again."] : [];
}

/** Confined, these would only fail after a long wait, and not say why. */
function obstacleTo(server: McpServer, adapter: AdapterOptions): string | undefined {
  const { name, trust } = adapter;
  if (trust === "trusted") return undefined;
  if (CONTAINER.test(lineOf(server.command))) {
    return `it runs a container, which a confined program cannot. To give the plugin all your rights, add to the config:\n  plugins.trust.${name}: trusted`;
  }
  const { hosts = [] } = installationOf(server) ?? {};
  if (!ALWAYS_FETCHES.test(lineOf(server.command)) || hasHosts(adapter)) return undefined;
  return `it downloads its code, and ${describeLack(adapter, hosts)}`;
}
