// What a bundle's hooks, shell lines and servers need, read from their commands and scripts.
import { handlerNeeds } from "../hooks/needs.js";
import { placesOf } from "../hooks/placeholders.js";
import { commandsIn } from "../markdown/template.js";
import { parseServerFile } from "../mcp/server-file.js";
import { type Need, needs } from "../needs.js";
import { isSet, programNeeds } from "../programs/index.js";
import type { Bundle } from "./read.js";
import { addressOf, writtenServers } from "./servers.js";

export async function needsOfPrograms(bundle: Bundle): Promise<Need[]> {
  const { root, hooks, commands, skills, manifest } = bundle;
  const given = manifest.settings.map(({ variable }) => variable);
  const places = [root];
  const lines = [
    ...commands.map(({ name, lines }) => ({ who: `/${name}`, lines })),
    ...skills.map(({ name, instructions }) => ({
      who: `the skill ${name}`,
      lines: commandsIn(instructions),
    })),
  ].flatMap(({ who, lines }) =>
    lines.map((command) => programNeeds({ who, command, places, given })),
  );
  const servers = writtenServers(bundle).servers.map(({ name, command = [], env = {} }) =>
    programNeeds({
      who: `the MCP server ${name}`,
      command,
      places,
      given: [...given, ...Object.keys(env)],
      onlyScripts: true,
    }),
  );
  const all = await Promise.all([handlerNeeds(hooks, places, given), ...lines, ...servers]);
  return [
    ...all.flat(),
    ...Object.keys(bundle.servers).flatMap((name) => settingNeeds(name, bundle)),
  ];
}

/** The user's variables in a server's entry, and the host that one of them gives it. */
function settingNeeds(name: string, bundle: Bundle): Need[] {
  const { root, servers, manifest } = bundle;
  const provided = [
    ...Object.keys(placesOf(root, "")),
    ...manifest.settings.map(({ placeholder }) => placeholder),
  ];
  const isUsers = (variable: string): boolean =>
    /^\w+$/.test(variable) && !provided.includes(variable) && !/^(CLAUDE_)?PLUGIN_/.test(variable);
  const named = new Set<string>();
  const parse = (variable: (name: string) => string | undefined) =>
    parseServerFile(
      { mcpServers: { [name]: servers[name] } },
      { dialect: manifest.product, root, variable },
    );
  const required = parse((variable) => void named.add(variable)).refused.flatMap(
    ({ unset }) => unset,
  );
  const used = [...named].filter((one) => isUsers(one) && (required.includes(one) || isSet(one)));
  // No value but an address is put in, since the host is shown and stored.
  const addressIn = (variable: string): string | undefined =>
    used.includes(variable) && /^https?:\/\//.test(process.env[variable] ?? "")
      ? process.env[variable]
      : required.includes(variable)
        ? "$"
        : undefined;
  const hosts = parse(addressIn).servers.flatMap((server) => addressOf(server, bundle));
  const who = `the MCP server ${name}`;
  return [
    ...needs(
      used.filter((one) => !/^(HOME|PATH|USER)$/.test(one)).map((one) => `env:${one}`),
      `${who} is given it`,
    ),
    ...needs(hosts, `${who} is there`),
  ];
}
