import { z } from "zod";
import { messageOf } from "../../base/errors.js";
import { suggest } from "../../base/names.js";
import { describeSandbox } from "../../sandbox/index.js";
import type { PluginContext, Tool } from "../../sdk/index.js";
import { type Contributions, definePlugin, type Health, type Plugin } from "../../sdk/plugin.js";
import { ManagedServer } from "./managed-server.js";
import type { CheckPins } from "./pins.js";
import { promptCommands, promptTools } from "./prompts.js";
import {
  isRemote,
  legalName,
  type McpServer,
  permissionFor,
  permissionsOf,
  withUniqueNames,
} from "./server.js";
import { resourceTools, toolsOf } from "./tools.js";

const LONGEST_INSTRUCTIONS = 4000;

export interface McpOptions {
  /** Ask the servers, even if their listings are cached. */
  fresh?: boolean;
  /** A server that is down fails the load. Otherwise it is logged, and each health check tries it. */
  required?: boolean;
  checkPins?: CheckPins;
  /** What to add to the cause that is logged. */
  advice?: (server: McpServer, cause: string) => string | undefined;
}

/**
 * What these servers add to a plugin. Call it from the factory. It takes over the plugin's `tools`,
 * which it replaces when a server's list changes.
 */
export async function mcpContributions(
  servers: readonly McpServer[],
  ctx: PluginContext<unknown>,
  { fresh = false, required = false, checkPins, advice }: McpOptions = {},
): Promise<Pick<Contributions, "tools" | "commands" | "instructions" | "flow" | "healthCheck">> {
  const managedServers = servers.map((server) => new ManagedServer(server, ctx, checkPins));
  await Promise.all(
    managedServers.map((managed) =>
      managed.discover({ fresh }).catch((error) => {
        if (required) throw error;
        const cause = messageOf(error);
        ctx.logger.warn([cause, advice?.(managed.server, cause)].filter(Boolean).join("\n"));
      }),
    ),
  );
  for (const managed of managedServers) warnOfMissingTools(managed);

  const mayRead = (await ctx.services.policy.check("fs:read")).decision !== "deny";
  const readPermissions = ({ server }: ManagedServer): string[] => {
    if (isRemote(server)) return [permissionFor(server.url)];
    return mayRead ? ["fs:read"] : [];
  };
  const tools = (): Tool[] =>
    withUniqueNames(
      managedServers.flatMap((managed) => [
        ...toolsOf(managed, readPermissions(managed)),
        ...addedTools(managed, readPermissions(managed)),
      ]),
    );
  for (const managed of managedServers) managed.onChange = () => ctx.setTools(tools());

  const commands = new Map(
    managedServers.flatMap(promptCommands).map((command) => [command.name, command]),
  );
  return {
    tools: tools(),
    commands: [...commands.values()],
    instructions: managedServers.flatMap(instructionsOf).join("\n\n"),
    flow: ["outside"],
    healthCheck: () => checkHealth(managedServers),
  };
}

/** Tenon's own tools for resources and prompts. The server's `tools` list covers them too. */
function addedTools(managed: ManagedServer, permissions: string[]): Tool[] {
  const { name: server, tools: only, timeout } = managed.server;
  const traits = { readOnly: true, idempotent: true, permissions, timeout };
  return [...resourceTools(managed), ...promptTools(managed)]
    .filter(({ name }) => only?.includes(name) ?? true)
    .map((tool) => ({ ...tool, ...traits, name: `${server}_${tool.name}` }));
}

function warnOfMissingTools(managed: ManagedServer): void {
  const { server, listing, ctx } = managed;
  if (!listing || !server.tools) return;
  const names = [...listing.tools, ...resourceTools(managed), ...promptTools(managed)].map(
    ({ name }) => name,
  );
  for (const name of server.tools.filter((name) => !names.includes(name)))
    ctx.logger.warn(`MCP server ${server.name} has no tool "${name}".${suggest(name, names)}`);
}

function instructionsOf({ server, listing }: ManagedServer): string[] {
  const text = listing?.instructions?.trim().slice(0, LONGEST_INSTRUCTIONS);
  if (!text) return [];
  return [
    `The MCP server whose tools start with ${legalName(server.name)}_ says of them:\n${text}`,
  ];
}

async function checkHealth(managedServers: readonly ManagedServer[]): Promise<Health> {
  const results = await Promise.allSettled(managedServers.map((managed) => managed.refresh()));
  const causes = results.flatMap((result) =>
    result.status === "rejected" ? [messageOf(result.reason)] : [],
  );
  if (causes.length === 0) return { status: "healthy" };
  const status = causes.length < managedServers.length ? "degraded" : "unhealthy";
  return { status, message: causes.join("\n") };
}

/** A server that the config names, as a plugin. Its one parameter tells the host what to mask. */
export function mcpPlugin(
  server: McpServer,
  { name, isTrusted, ...options }: { name: string; isTrusted: boolean } & McpOptions,
): Plugin {
  const manifest = {
    name,
    version: "1.0.0",
    description: `The MCP server ${server.name}`,
    permissions: permissionsOf(server, isTrusted),
    config: z.object({ secrets: z.array(z.string()).meta({ secret: true }) }),
  };
  return definePlugin(manifest, async (ctx) => {
    const problem = server.command && !isTrusted && (await describeSandbox()).problem;
    if (problem) {
      throw new Error(
        `It needs an OS sandbox. ${problem}\nOr, to run it with your own rights, set:\n  plugins.trust.${name}: trusted`,
      );
    }
    return mcpContributions([{ ...server, isConfined: !isTrusted }], ctx, {
      ...options,
      required: true,
    });
  });
}
