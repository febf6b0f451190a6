// A top-level `mcpServers` block, as other products write it, becomes `extensions.mcp_servers`.
import { isRecord } from "../../base/json.js";
import { check } from "../check.js";
import { type Move, type Path, type Problem, put, valueAt } from "../paths.js";
import { pastedServer } from "../schema/mcp-servers.js";

type Section = Record<string, unknown>;

const LIST = ["extensions", "mcp_servers"];
/** Cline counts in seconds, and the others in milliseconds. */
const LEAST_MILLISECONDS = 1000;
const EDITOR_VARIABLES = { workspaceFolder: ".", userHome: `\${HOME}`, pathSeparator: "/" };

/** Before variables are filled in: editors spell them otherwise, and take a whole line as `command`. */
export function withPlainServers(config: Section): Section {
  if (!isRecord(config.mcpServers)) return config;
  const plain = (text: string): string =>
    Object.entries(EDITOR_VARIABLES).reduce(
      (rest, [name, value]) => rest.replaceAll(`\${${name}}`, () => value),
      text.replaceAll("${env:", () => "${"),
    );
  const servers: Section = JSON.parse(JSON.stringify(config.mcpServers), (_, value) =>
    typeof value === "string" ? plain(value) : value,
  );
  for (const server of Object.values(servers).filter(isRecord)) {
    const { command, args } = server;
    if (args || typeof command !== "string" || !/^[\w-]+ [^"']+$/.test(command)) continue;
    const [program, ...rest] = command.trim().split(/ +(?![^${]*\})/);
    Object.assign(server, { command: program, args: rest });
  }
  return { ...config, mcpServers: servers };
}

/** Changes `config`. `warnings` name the keys that have no effect in Tenon. */
export function moveServers(
  config: Section,
  problems: Problem[],
): { moves: Move[]; warnings: Problem[]; skipped: Path[] } {
  const result = { moves: [] as Move[], warnings: [] as Problem[], skipped: [] as Path[] };
  const block = config.mcpServers;
  const list = valueAt(config, LIST) ?? [];
  // The schema reports what is in the way.
  if (!isRecord(block) || !Array.isArray(list) || !put(config, LIST, list)) return result;
  delete config.mcpServers;

  for (const [name, given] of Object.entries(block)) {
    const from = ["mcpServers", name];
    const entries = isRecord(given) ? Object.entries(given) : undefined;
    const isKnown = ([key]: [string, unknown]): boolean => Object.hasOwn(pastedServer.shape, key);
    const known = entries ? Object.fromEntries(entries.filter(isKnown)) : given;
    const server = check(pastedServer, known, from, problems);
    if (!server || server.disabled || server.enabled === false) {
      result.skipped.push(from);
      continue;
    }
    for (const [key, value] of entries?.filter((entry) => !isKnown(entry)) ?? []) {
      if (JSON.stringify(value) !== "[]")
        result.warnings.push({ path: [...from, key], message: "has no effect in Tenon." });
    }

    const { command, args = [], env = {}, headers, oauth, timeout, cwd } = server;
    const url = server.httpUrl ?? server.serverUrl ?? server.url;
    const to = [...LIST, list.length];
    const renamed = (before: Path, after: Path): void =>
      void result.moves.push({ from: [...to, ...before], to: [...to, ...after] });
    result.moves.push({ from, to });
    renamed(["command"], ["command", 0]);
    for (const at of args.keys()) renamed(["args", at], ["command", at + 1]);
    for (const [before, after] of RENAMED) {
      if (valueAt(server, before) !== undefined) renamed(before, after);
    }
    const texts = Object.entries(env).map(([key, value]) => [key, `${value}`]);
    const entry = {
      name,
      url,
      headers,
      cwd,
      command: command && [command, ...args.map(String)],
      env: texts.length > 0 && !url ? Object.fromEntries(texts) : undefined,
      timeout: timeout && (timeout < LEAST_MILLISECONDS ? timeout : timeout / 1000),
      tools: server.includeTools,
      exclude_tools: server.excludeTools ?? server.disabledTools,
      oauth: oauth && {
        grant: "authorization_code",
        client_id: oauth.clientId,
        client_secret: oauth.clientSecret,
        scope: oauth.scopes && [oauth.scopes].flat().join(" "),
        redirect_port: oauth.callbackPort,
      },
    };
    list.push(JSON.parse(JSON.stringify(entry)));
  }
  return result;
}

const RENAMED = Object.entries({
  httpUrl: "url",
  serverUrl: "url",
  includeTools: "tools",
  excludeTools: "exclude_tools",
  disabledTools: "exclude_tools",
  "oauth.clientId": "oauth.client_id",
  "oauth.clientSecret": "oauth.client_secret",
  "oauth.scopes": "oauth.scope",
}).map(([before, after]): [Path, Path] => [before.split("."), after.split(".")]);
