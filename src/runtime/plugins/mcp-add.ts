// What `tenon mcp add` does. It starts and reaches nothing.
import { join } from "node:path";
import { invalidArgument, TenonError } from "../../base/errors.js";
import { own } from "../../base/json.js";
import { addServerIn, grantIn, trustIn } from "../../config/edit/index.js";
import { loadConfig } from "../../config/index.js";
import { installationOf } from "../../formats/mcp/installers.js";
import { legalName } from "../../formats/mcp/server.js";
import { findCandidates } from "../../host/discover/candidates.js";
import { checkGrants } from "../../host/lock/grants.js";
import { writeServer } from "../../host/lock/lock-file.js";
import type { TrustLevel } from "../../sdk/plugin.js";
import { consentOf } from "../consent/record.js";
import { Session } from "../open.js";

export interface NewServer {
  name: string;
  /** An entry of `mcpServers`. */
  entry: Record<string, unknown>;
  trust?: TrustLevel | undefined;
  grants: readonly string[];
}

export interface AddedServer {
  name: string;
  file: string;
  trust: TrustLevel;
  grants: string[];
}

export async function addServer(wanted: NewServer, given?: string): Promise<AddedServer> {
  const { name, entry, trust = "trusted" } = wanted;
  if (legalName(name) !== name)
    throw invalidArgument(`A server's name is a letter, and then letters, digits, "_" or "-".`);
  checkGrants(wanted.grants);
  const config = await loadConfig(given);
  const { folder, settings } = config;
  const alone = await loadConfig({ mcpServers: { [name]: entry } });
  const [server = { name }] = alone.settings.extensions.mcp_servers;
  const others = await findCandidates(await new Session(config, {}).hostOptions(), () => {});
  if (others.some((other) => other.name === name))
    throw invalidArgument(`There is a plugin or a server named "${name}". Choose another name.`);
  // They would be this server's, and nobody has shown them.
  if (own(settings.plugins.trust, name) ?? own(settings.plugins.grants, name))
    throw invalidArgument(`plugins.trust or plugins.grants names "${name}". Take it out first.`);

  const hosts = trust === "trusted" ? [] : (installationOf(server)?.hosts ?? []);
  const grants = [...new Set([...hosts, ...wanted.grants.filter((one) => one !== "needed")])];
  // The lock goes first, so that it also holds for lines that are added by hand.
  writeServer(
    folder,
    name,
    hosts.filter((host) => !wanted.grants.includes(host)),
  );
  const file = config.file ?? join(folder, "tenon.yaml");
  // The server goes last, so that it never runs with more trust than was meant.
  const isWritten =
    (trust === "trusted" || trustIn(file, name, trust)) &&
    grants.every((grant) => grantIn(file, name, grant)) &&
    addServerIn(file, name, entry);
  if (!isWritten) {
    const lines = [
      `mcpServers.${name}: ${JSON.stringify(entry)}`,
      ...(trust === "trusted" ? [] : [`plugins.trust.${name}: ${trust}`]),
      ...(grants.length > 0 ? [`plugins.grants.${name}: ${JSON.stringify(grants)}`] : []),
    ];
    const message = `${file} could not be edited. Add by hand:\n  ${lines.join("\n  ")}`;
    throw new TenonError("plugin_failed", message);
  }
  // Whoever typed a command need not be asked about it.
  const keys = [`MCP server ${name}`, `plugins.grants.${name}`];
  (await consentOf(await loadConfig(file))).accept(({ item }) => keys.includes(item.key));
  return { name, file, trust, grants };
}
