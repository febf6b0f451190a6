// What each part of a bundle needs in order to work, from its files alone.
import type { LanguageServer } from "../lsp/definition.js";
import { type Need, needs } from "../needs.js";
import type { DeclaredAgent } from "../subagents.js";
import { toolsMeant } from "../tool-names.js";
import type { Bundle } from "./read.js";
import { addressOf, fetchesItsCode, writtenServers } from "./servers.js";

/**
 * One function for each kind of part. A need is only offered: it is held once it is granted. So a
 * new one, unlike a new permission in the manifest, does not stop a bundle that is already pinned.
 */
const PARTS: ((bundle: Bundle) => Need[] | Promise<Need[]>)[] = [
  ({ agents }) => agents.flatMap(agentNeeds),
  serverNeeds,
  ({ languageServers }) => languageServers.flatMap(languageServerNeeds),
];

export async function bundleNeeds(bundle: Bundle): Promise<Need[]> {
  return (await Promise.all(PARTS.map((part) => part(bundle)))).flat();
}

/** A subagent has only those of its parent's permissions that its plugin has too. */
const BY_TOOL = {
  write_file: ["fs:write", "writes files"],
  edit_file: ["fs:write", "writes files"],
  run_command: ["shell", "runs commands"],
  web_fetch: ["net:*", "uses the web"],
  web_search: ["net:*", "uses the web"],
  task: ["subagent", "starts subagents"],
} as const;

export function agentNeeds({ name, tools, disallowedTools = [] }: DeclaredAgent): Need[] {
  const known = Object.keys(BY_TOOL);
  const meant = (entries: readonly string[]): string[] =>
    entries.flatMap((entry) => toolsMeant(entry, known));
  const [allowed, barred] = [tools ? meant(tools) : known, meant(disallowedTools)];
  const used = Object.entries(BY_TOOL).filter(
    ([tool]) => allowed.includes(tool) && !barred.includes(tool),
  );
  return [["fs:read", "reads files"], ...used.map(([, need]) => need)].map(([permission, act]) => ({
    permission,
    reason: `the agent ${name} ${tools ? act : "has every tool"}`,
  }));
}

function serverNeeds(bundle: Bundle): Need[] {
  return writtenServers(bundle).servers.flatMap((server) => {
    const who = `the MCP server ${server.name}`;
    return [
      ...needs(fetchesItsCode(server) ? ["net:*"] : [], `${who} downloads its code`),
      ...needs(addressOf(server, bundle), `${who} is there`),
    ];
  });
}

function languageServerNeeds({ name, command, args }: LanguageServer): Need[] {
  const fetches = fetchesItsCode({ name, command: [command, ...args] });
  return needs(fetches ? ["net:*"] : [], `the language server ${name} downloads its code`);
}
