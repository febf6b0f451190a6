// MCP servers as other products write them, put into the shape that Claude Code has for them.
import { posix } from "node:path";
import { z } from "zod";
import { messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/json.js";
import { parse } from "../../base/strict.js";
import type { Folder } from "./folder.js";

type Server = Record<string, unknown>;

const placeholder = (name: string): string => `\${${name}}`;
const ROOT = placeholder("CLAUDE_PLUGIN_ROOT");
const PLACES = { PLUGIN_ROOT: ROOT, PLUGIN_DATA: placeholder("CLAUDE_PLUGIN_DATA") };
const PLACE = /\$\{(PLUGIN_(?:ROOT|DATA))\}/g;
/** No variable is named ".", so this is filled in as a plain "$", which is not read again. */
const DOLLAR = placeholder(".:-$");

const texts = z.record(z.string(), z.string()).optional();
const names = z.array(z.string()).optional();

const codexServer = z.looseObject({
  command: z.string().optional(),
  cwd: z.string().optional(),
  env_vars: names,
  bearer_token_env_var: z.string().optional(),
  http_headers: texts,
  env_http_headers: texts,
  tool_timeout_sec: z.number().optional(),
  enabled_tools: names,
  disabled_tools: names,
});

const portableServer = z.object({
  type: z.string().optional(),
  command: z.string().optional(),
  args: names,
  env: texts,
  cwd: z.string().optional(),
  url: z.string().optional(),
  headers: texts,
});

export function fromCodex(given: unknown, folder: Folder): Server {
  const written = mapTexts(given, (text) => text.replace(PLACE, claudePlace));
  const server = parse(codexServer, written, "it is not valid");
  const { command, cwd, env_vars = [], bearer_token_env_var: token, tool_timeout_sec } = server;
  const headers = {
    ...Object(server.headers),
    ...server.http_headers,
    ...Object(mapTexts(server.env_http_headers, (name) => placeholder(`${name}:-`))),
    ...(token && { Authorization: `Bearer ${placeholder(token)}` }),
  };
  const passedOn = Object.fromEntries(env_vars.map((name) => [name, placeholder(`${name}:-`)]));
  const isOwn = command?.startsWith("./") && !cwd && folder.has(command);
  return {
    ...server,
    ...(command && { env: { ...passedOn, ...Object(server.env), ...PLACES } }),
    ...(isOwn && { command: `${ROOT}/${command}` }),
    ...(cwd && !/^[/$]/.test(cwd) && { cwd: `${ROOT}/${cwd}` }),
    ...(Object.keys(headers).length > 0 && { headers }),
    ...(tool_timeout_sec && { timeout: tool_timeout_sec * 1000 }),
    ...(server.enabled_tools && { includeTools: server.enabled_tools }),
    ...(server.disabled_tools && { excludeTools: server.disabled_tools }),
  };
}

/** Agent Plugins fill in two places and no variable, and let no path lead out of the plugin. */
export function fromAgentPlugin(given: unknown, folder: Folder): Server {
  const server = parse(portableServer, given, "it is not valid");
  const { type, command, args, env, cwd = "./", url, headers } = server;
  if (url !== undefined && type !== "stdio") {
    assertAddress(url);
    return Object(mapTexts({ type, url, headers }, literal));
  }
  if (!command) throw new Error("it has neither a command nor a url.");
  const isOwn = command.startsWith("./");
  if (isOwn) assertInside("command", command, folder);
  else if (/[\s/]/.test(command))
    throw new Error('its command must be the name of a program, or a path that starts with "./".');
  const [, start, rest = ""] = /^(\.|\$\{PLUGIN_(?:ROOT|DATA)\})(\/.*)?$/s.exec(cwd) ?? [];
  const isData = start === placeholder("PLUGIN_DATA");
  if (!start || (isData && /^\.\.(\/|$)/.test(posix.normalize(`.${rest}`))))
    throw new Error("its cwd must lie in the plugin's folder, or in PLUGIN_DATA.");
  if (!isData) assertInside("cwd", `.${rest}`, folder);
  return {
    type,
    command: isOwn ? ROOT + literal(command.slice(1)) : literal(command),
    args: args?.map(withPlaces),
    env: { ...Object(mapTexts(env, withPlaces)), ...PLACES },
    cwd: (isData ? PLACES.PLUGIN_DATA : ROOT) + withPlaces(rest),
  };
}

/** Gemini CLI also fills in a variable that has no braces. */
export function fromGemini(given: unknown): Server {
  return Object(
    mapTexts(given, (text) => text.replace(/\$([A-Z_][A-Z\d_]*)\b/g, placeholder("$1"))),
  );
}

function assertInside(key: string, path: string, folder: Folder): void {
  try {
    folder.locate(path);
  } catch (cause) {
    throw new Error(`its ${key} is ${path}, and ${messageOf(cause)}`, { cause });
  }
}

function assertAddress(url: string): void {
  if (!URL.canParse(url)) throw new Error("its url is not valid.");
  const { protocol, hostname, username, password } = new URL(url);
  if (username || password) throw new Error("its url may not hold a user or a password.");
  if (protocol !== "https:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname))
    throw new Error("its url must start with https://, unless it is on this machine.");
}

const claudePlace = (_: string, name: string): string => placeholder(`CLAUDE_${name}`);
const literal = (text: string): string => text.replaceAll("$", () => DOLLAR);

function withPlaces(text: string): string {
  const parts = text.split(PLACE);
  return parts.map((part, index) => (index % 2 ? claudePlace("", part) : literal(part))).join("");
}

/** A server has texts down to its `args` and `env`, and none that matter below those. */
function mapTexts(value: unknown, change: (text: string) => string, depth = 2): unknown {
  if (typeof value === "string") return change(value);
  const within = (item: unknown): unknown => mapTexts(item, change, depth - 1);
  if (depth === 0) return value;
  if (Array.isArray(value)) return value.map(within);
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, within(item)]));
}
