// What each part of a bundle needs in order to work, from its files alone.
import { installationOf } from "../mcp/installers.js";
import { type Need, needs } from "../needs.js";
import { agentNeeds, workflowNeeds } from "./agent-needs.js";
import { languageServerNeeds } from "./language-servers.js";
import { needsOfPrograms } from "./program-needs.js";
import type { Bundle } from "./read.js";
import { addressOf, writtenServers } from "./servers.js";

/**
 * One function for each kind of part. A need is only offered: it is held once it is granted. So a
 * new one, unlike a new permission in the manifest, does not stop a bundle that is already pinned.
 */
const PARTS: ((bundle: Bundle) => Need[] | Promise<Need[]>)[] = [
  ({ agents }) => agents.flatMap(agentNeeds),
  ({ workflows }) => workflows.flatMap(workflowNeeds),
  serverNeeds,
  ({ hasBin }) =>
    needs(hasBin ? ["shell"] : [], "its bin/ goes on the path of the agent's commands"),
  needsOfPrograms,
  languageServerNeeds,
];

export async function bundleNeeds(bundle: Bundle): Promise<Need[]> {
  return (await Promise.all(PARTS.map((part) => part(bundle)))).flat();
}

function serverNeeds(bundle: Bundle): Need[] {
  return writtenServers(bundle).servers.flatMap((server) => {
    const who = `the MCP server ${server.name}`;
    return [
      ...needs(installationOf(server)?.hosts ?? [], `${who} downloads its code from there`),
      ...needs(addressOf(server, bundle), `${who} is there`),
    ];
  });
}
