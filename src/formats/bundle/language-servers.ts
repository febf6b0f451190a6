// A bundle's language servers: what they need, and what they add to its plugin.
import { isRecord, own } from "../../base/json.js";
import type { Hook } from "../../sdk/hooks.js";
import type { Contributions } from "../../sdk/plugin.js";
import { adviceFor } from "../hooks/advice.js";
import {
  extensionOf,
  extensionsOf,
  LANGUAGE_TOOL,
  type LanguageServer,
} from "../lsp/definition.js";
import type { LanguageClient, Report } from "../lsp/operations.js";
import { languageTool } from "../lsp/tool.js";
import { installationOf } from "../mcp/installers.js";
import { type McpServer, secretsOf } from "../mcp/server.js";
import { type Need, needs } from "../needs.js";
import { isSet, programNeeds } from "../programs/index.js";
import type { Bundle } from "./read.js";
import type { BundleSetup } from "./setup.js";

const EDITS = ["write_file", "edit_file"];
const PLACEHOLDER = /\$\{([\w.]+)(?::-([^}]*))?\}/g;

export async function languageServerNeeds(bundle: Bundle): Promise<Need[]> {
  const { root, languageServers, manifest } = bundle;
  const settings = manifest.settings.map(({ variable }) => variable);
  const all = languageServers.map(async (server) => {
    const who = `the language server ${server.name}`;
    const program = programOf(server);
    const given = [...settings, ...Object.keys(server.env)];
    const { command } = program;
    const named = [...JSON.stringify(server).matchAll(PLACEHOLDER)].flatMap(([, name = "", or]) =>
      isUsersVariable(name) && (or === undefined || isSet(name)) ? `env:${name}` : [],
    );
    return [
      ...needs(installationOf(program)?.hosts ?? [], `${who} downloads its code from there`),
      ...needs([...new Set(named)], `${who} is given it`),
      ...(await programNeeds({ who, command, places: [root], given, onlyScripts: true })),
    ];
  });
  return (await Promise.all(all)).flat();
}

function isUsersVariable(name: string): boolean {
  return /^[A-Z][A-Z\d_]+$/.test(name) && !/^(CLAUDE_\w+|PLUGIN_\w+|HOME|PATH|USER)$/.test(name);
}

function programOf({
  name,
  command,
  args,
  env,
}: LanguageServer): McpServer & { command: string[] } {
  return { name, command: [command, ...args], env };
}

/** Adds the tool, and diagnostics after each edit, to what the bundle's other parts contribute. */
export function withLanguageServers(others: Contributions, setup: BundleSetup): Contributions {
  const { bundle, adapter } = setup;
  const servers = bundle.languageServers;
  if (servers.length === 0) return others;
  const clients = new Map<LanguageServer, Promise<LanguageClient>>();
  const clientOf = (server: LanguageServer): Promise<LanguageClient> => {
    const client = clients.get(server) ?? connect(server, setup);
    clients.set(server, client);
    return client;
  };
  const serverFor = (path: string): LanguageServer | undefined =>
    servers.find((server) => extensionOf(path, extensionsOf(server)));
  setup.ctx.onDispose(() =>
    Promise.allSettled([...clients.values()].map(async (client) => (await client).close())),
  );

  const tool = languageTool(servers, async (question, signal) => {
    const server = serverFor(question.path);
    if (server) return (await clientOf(server)).answer(question, signal);
    throw new Error(`No language server takes files such as ${question.path}. Use grep.`);
  });

  const afterTool: Hook<"afterTool"> = async (input, call) => {
    const change = (await others.hooks?.afterTool?.(input, call)) || {};
    const { output, isError } = change.result ?? input.result;
    const path = String(input.args.path);
    const isEdit = input.plugin === "file_ops" && EDITS.includes(input.tool) && input.ran;
    // Code that calls the tool expects its plain result.
    if (!isEdit || isError || typeof output !== "string" || input.purpose !== "agent")
      return change;
    const server = serverFor(path);
    if (!server?.diagnostics || !adapter.isFirstFor(path)) return change;

    const { findings, problem } = await call.step<Report>("diagnostics", async () =>
      adapter.isReplay ? {} : (await clientOf(server)).afterEdit(path, call.signal),
    );
    const key = `language server ${server.name}`;
    const isNews = problem !== undefined && problem !== (await call.state.get(key));
    if (isNews) await call.state.set(key, problem);
    const text = isNews ? problem : findings;
    return text ? { ...change, result: { output: `${output}\n\n${text}` } } : change;
  };

  return {
    ...others,
    toolGroups: [...(others.toolGroups ?? []), { name: LANGUAGE_TOOL, tools: [tool] }],
    hooks: { ...others.hooks, afterTool },
  };
}

async function connect(server: LanguageServer, setup: BundleSetup): Promise<LanguageClient> {
  const { bundle, adapter, ctx, placeholders, variables } = setup;
  const { LanguageClient } = await import("../lsp/operations.js");
  const filled = fill(server, { ...adapter.variables(), ...placeholders }) as LanguageServer;
  const program = programOf(filled);
  for (const secret of secretsOf(program)) adapter.keepSecret(secret);
  const registry = adapter.trust === "trusted" ? {} : installationOf(program)?.env;
  const env = { ...registry, ...variables, ...filled.env };
  const seen = [ctx.workspace, ctx.dataDir, bundle.root];
  // A variable that was not filled in is still named here.
  const line = JSON.stringify([filled.command, filled.args, filled.env]);
  const advice = (complaint: string): string | undefined => {
    const lack = adviceFor(adapter, { line, env, exitCode: null, complaint, seen });
    return lack && `It is confined, and ${lack}`;
  };
  return new LanguageClient({ ...filled, env }, { ...ctx, advice });
}

/** Fills in `${NAME}` and `${NAME:-default}` at any depth. Any other stays, for a shell to read. */
function fill(value: unknown, known: Record<string, string>): unknown {
  if (typeof value === "string")
    return value.replace(PLACEHOLDER, (whole, name, or) => own(known, name) ?? or ?? whole);
  if (Array.isArray(value)) return value.map((item) => fill(item, known));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fill(item, known)]));
}
