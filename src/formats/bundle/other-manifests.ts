// The manifests of Codex and of Agent Plugins, and Gemini CLI's where it is not the folder's main one.
import { readdirSync } from "node:fs";
import { z } from "zod";
import { messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/json.js";
import { parse } from "../../base/strict.js";
import type { Folder } from "./folder.js";
import { about, type BundleManifest, type Part, parts, paths } from "./manifest.js";
import { fromAgentPlugin, fromCodex, fromGemini } from "./other-servers.js";

export interface OtherManifest {
  file: string;
  /** The product or format that it is for. */
  title: string;
  name?: string | undefined;
  version?: string | undefined;
  description?: string | undefined;
  skills?: string[] | undefined;
  /** Unset if it leaves them to `hooks/hooks.json`. */
  hooks?: Part[] | undefined;
  /** In Claude Code's shape. */
  servers: [name: string, server: Record<string, unknown>][];
  /** What Tenon does not run. */
  unused: string[];
}

type Fields = Record<string, unknown>;
type Reader = (value: Fields, folder: Folder, file: string) => Omit<OtherManifest, "file">;

const SCHEMA = /^https:\/\/agent-plugins\.org\/schemas\/([^/]+)\//;
const VERSION = "1.0.0";
const PORTABLE_KEYS = [
  ...["$schema", "name", "version", "description", "author", "homepage", "repository"],
  ...["license", "keywords", "extensions"],
];
const REVERSE_DOMAIN = /^(com|org|net|io|dev|ai|app|sh)(\.[a-z\d-]+)+$/;

const codexShape = z.object({ ...about, skills: paths, hooks: parts, mcpServers: parts });

const READERS: Record<string, Reader> = {
  ".codex-plugin/plugin.json": codex,
  "plugin.json": agentPlugin,
  "gemini-extension.json": gemini,
};

/** One that is broken costs only itself, unless the folder has nothing else to offer. */
export function readOtherManifests(
  folder: Folder,
  own: BundleManifest,
  hasParts: boolean,
): OtherManifest[] {
  if (own.isWholeEntry) return [];
  const others = Object.entries(READERS).filter(([file]) => file !== own.file && folder.has(file));
  const read = others.flatMap(([file, reader]) =>
    folder.attempt(file, () => {
      const { value } = folder.json(file);
      if (!isRecord(value)) throw new Error('it must hold one object, with a "name".');
      return { file, ...reader(value, folder, file) };
    }),
  );
  if (others.length > 0 && read.length === 0 && !hasParts) throw new Error(folder.notices.at(-1));
  return read;
}

function codex(value: Fields, folder: Folder, file: string): ReturnType<Reader> {
  const { mcpServers, ...given } = parse(codexShape, value, "it is not valid");
  const servers = mcpServers ?? (folder.has(".mcp.json") ? [".mcp.json"] : []);
  const isStray = folder.has("hooks.json") && !given.hooks;
  return {
    ...given,
    title: "Codex",
    servers: servers.flatMap((part) => serversIn(part, folder, file, fromCodex)),
    unused: [
      ...(value.apps || folder.has(".app.json") ? ["apps (connectors that OpenAI hosts)"] : []),
      ...(isStray ? ["hooks.json (which no manifest names)"] : []),
    ],
  };
}

function agentPlugin(value: Fields, folder: Folder, file: string): ReturnType<Reader> {
  const title = "Agent Plugins";
  const portable = (convert: typeof fromCodex): OtherManifest["servers"] =>
    folder.has("mcp.json") ? serversIn("mcp.json", folder, file, convert) : [];
  // Many are older than the specification, and have the keys that Codex has.
  if (!assertVersion(value)) {
    const given = codex(value, folder, file);
    return { ...given, title, servers: [...given.servers, ...portable(fromCodex)] };
  }
  const given = parse(z.object(about), value, "it is not valid");
  const unused = [
    ...Object.keys(value).filter((key) => !PORTABLE_KEYS.includes(key)),
    ...Object.keys(Object(value.extensions)).map((key) => `extensions.${key}`),
    ...readdirSync(folder.root).flatMap((name) => (REVERSE_DOMAIN.test(name) ? `${name}/` : [])),
  ];
  return { ...given, title, servers: portable(fromAgentPlugin), unused };
}

/** False if the file does not say that it follows the Agent Plugins specification. */
function assertVersion({ $schema }: Fields): boolean {
  const [, version] = SCHEMA.exec(String($schema)) ?? [];
  if (version && version !== VERSION)
    throw new Error(`it is for Agent Plugins ${version}, and Tenon reads ${VERSION}.`);
  return version !== undefined;
}

/** Its context and commands say in Gemini CLI's terms what the main manifest's parts say. */
function gemini(value: Fields, folder: Folder, file: string): ReturnType<Reader> {
  const { mcpServers = {}, contextFileName = "GEMINI.md" } = value;
  const context = [contextFileName].flat().filter((path) => folder.has(String(path)));
  const commands = folder.has("commands") ? folder.files("commands", ".toml") : [];
  const unused = [
    ...context.map(String),
    ...commands.map(({ path }) => path).filter((path) => !folder.has(`${path.slice(0, -4)}md`)),
    ...["excludeTools", "settings"].filter((key) => Object(value[key]).length > 0),
    ...(folder.has("policies") ? ["policies/"] : []),
  ];
  return {
    title: "Gemini CLI",
    servers: serversIn({ mcpServers }, folder, file, fromGemini),
    unused: unused.map((what) => `${what} (for Gemini CLI)`),
  };
}

function serversIn(
  part: Part,
  folder: Folder,
  file: string,
  convert: typeof fromCodex,
): OtherManifest["servers"] {
  const entries = folder.attempt(typeof part === "string" ? part : file, () => {
    const value = typeof part === "string" ? folder.json(part).value : part;
    const named = isRecord(value) && (value.mcpServers ?? value.mcp_servers ?? value);
    if (!isRecord(named)) throw new Error("it must map names to MCP servers.");
    assertVersion(Object(value));
    return Object.entries(named).filter(([name]) => name !== "$schema");
  });
  return entries.flat().flatMap(([name, given]): OtherManifest["servers"] => {
    try {
      return Object(given).enabled === false ? [] : [[name, convert(given, folder)]];
    } catch (error) {
      folder.warn(`MCP server ${name} is left out: ${messageOf(error)}`);
      return [];
    }
  });
}
