// `.mcp.json`, and `mcpServers` in the manifests of Claude Code plugins and Gemini CLI extensions.
import { resolve } from "node:path";
import { z } from "zod";
import { messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/json.js";
import { parse } from "../../base/strict.js";
import type { McpServer } from "./server.js";

export interface ServerFileOptions {
  dialect: "claude" | "gemini";
  /** Where a relative `cwd` starts. */
  root: string;
  /**
   * The value of a variable that the plugin may see, the product's own included, such as
   * `CLAUDE_PLUGIN_ROOT`, `extensionPath`, `/` and `user_config.key`. Without this, each
   * that has no default stays as it is written.
   */
  variable?: (name: string) => string | undefined;
}

export interface ServerFile {
  servers: McpServer[];
  /** `unset` names the variables whose absence is the cause. */
  refused: { name: string; cause: string; unset: string[] }[];
}

const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const texts = z.record(z.string(), text).optional();
const names = z.array(z.string()).optional();

// Both products ignore keys that they do not know.
const entry = z.object({
  type: z.string().optional(),
  command: z.string().min(1).optional(),
  args: z.array(text).default([]),
  env: texts,
  cwd: z.string().optional(),
  url: z.string().optional(),
  httpUrl: z.string().optional(),
  headers: texts,
  headersHelper: z.string().optional(),
  timeout: z.number().positive().optional(),
  includeTools: names,
  excludeTools: names,
  oauth: z
    .object({
      clientId: z.string().optional(),
      clientSecret: z.string().optional(),
      scopes: z.union([z.string(), z.array(z.string())]).optional(),
      callbackPort: z.int().min(1).max(65535).optional(),
    })
    .optional(),
});

type Entry = z.infer<typeof entry>;
type Fill = (text: string) => string;

// Editors write `${env:NAME}`.
const BRACED = /\$\{(?:env:(?!-))?([\w./]{1,200})(?::-([^}]{0,2000}))?\}/g;
const BRACED_OR_BARE = new RegExp(`${BRACED.source}|\\$([A-Za-z_]\\w*)`, "g");
const TYPES = ["stdio", "http", "streamable-http", "sse"];

/** Takes the file's JSON, with or without the `mcpServers` wrapper. A bad entry costs only itself. */
export function parseServerFile(json: unknown, options: ServerFileOptions): ServerFile {
  const entries = isRecord(json) && "mcpServers" in json ? json.mcpServers : json;
  if (!isRecord(entries)) throw new Error("It must be an object that maps names to MCP servers.");
  const file: ServerFile = { servers: [], refused: [] };
  for (const [name, given] of Object.entries(entries)) {
    if (name === "$schema") continue;
    const unset = new Set<string>();
    try {
      const written = parse(entry, given, "it is not valid");
      const server = serverOf(written, filler(options, unset), options);
      if (unset.size > 0) throw new Error(`it needs a value for ${[...unset].join(" and ")}`);
      const { url } = server;
      const isKnown = url !== undefined && (options.variable || !url.includes("$"));
      if (isKnown && !(/^https?:\/\//i.test(url) && URL.canParse(url)))
        throw new Error("its url must start with http:// or https://");
      file.servers.push({ name, ...server });
    } catch (error) {
      const cause = `MCP server ${name}: ${messageOf(error)}.`;
      file.refused.push({ name, cause, unset: [...unset] });
    }
  }
  return file;
}

function filler({ dialect, variable }: ServerFileOptions, unset: Set<string>): Fill {
  return (text) =>
    text.replace(BRACED_OR_BARE, (whole, braced?: string, fallback?: string, bare?: string) => {
      if (bare && dialect === "claude") return whole;
      const name = braced ?? bare ?? "";
      const value = variable?.(name);
      if (fallback !== undefined) return value || fallback;
      if (!variable) return whole;
      // `$1` or `$x` may well be meant for the program, so only a name in capitals is missed.
      if (value === undefined && (braced || name === name.toUpperCase())) unset.add(name);
      return value ?? whole;
    });
}

function serverOf(given: Entry, fill: Fill, { root }: ServerFileOptions): Omit<McpServer, "name"> {
  const { type, command, args, env, cwd, headers, timeout, oauth } = given;
  if (type !== undefined && !TYPES.includes(type))
    throw new Error(`its type is "${type}", and Tenon has ${TYPES.join(", ")}`);
  const fillAll = (values: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, fill(value)]));
  const common = {
    timeout: timeout && timeout / 1000,
    // Gemini CLI lets a name be followed by arguments in brackets, and ignores them.
    tools: given.includeTools?.map((name) => name.split("(")[0] ?? name),
    exclude_tools: given.excludeTools,
  };

  const url = given.httpUrl ?? given.url;
  if (url === undefined || type === "stdio") {
    if (command === undefined) throw new Error("it has neither a command nor a url");
    const folder = cwd && resolve(root, fill(cwd));
    return { ...common, command: [command, ...args].map(fill), env: fillAll(env), cwd: folder };
  }
  if (given.headersHelper) throw new Error("it needs headersHelper, which Tenon does not run");
  return {
    ...common,
    url: fill(url),
    sse: type === "sse" && given.httpUrl === undefined,
    headers: fillAll(headers),
    oauth: oauth && {
      grant: "authorization_code",
      client_id: oauth.clientId && fill(oauth.clientId),
      client_secret: oauth.clientSecret && fill(oauth.clientSecret),
      scope: oauth.scopes && [oauth.scopes].flat().join(" "),
      redirect_port: oauth.callbackPort,
    },
  };
}
