// The part of `tenon plugin update` that is about what MCP servers say of their tools.
import { own } from "../../base/json.js";
import { readLock, readToolPins } from "../../host/lock/lock-file.js";
import {
  acceptToolChanges,
  startPinning,
  type ToolChange,
  toolChanges,
} from "../../host/lock/tool-pins.js";
import { withSession } from "../open.js";

export type { ToolChange };

export interface ToolUpdate {
  name: string;
  changes: ToolChange[];
  /** What servers said that had never answered before. It is pinned as it is. */
  first: ToolChange[];
  status: "updated" | "unchanged" | "declined";
  /** Why a server could not be asked. What it was last seen to say is shown all the same. */
  problem?: string | undefined;
}

/**
 * The plugins whose servers' tools an update looks at. `isServer` says that `only` names a server
 * of the config, which has no code to update, and whose tools are pinned from now on.
 */
export function withPinnedTools(
  only: string | undefined,
  config: string | undefined,
): Promise<{ names: string[]; isServer: boolean }> {
  return withSession({ config }, async (session) => {
    const { folder } = session.config;
    const { builtIns } = await session.hostOptions();
    const isServer =
      only !== undefined &&
      !readLock(folder).has(only) &&
      builtIns.some(({ name, params }) => name === only && params?.path[1] === "mcp_servers");
    if (isServer) startPinning(only, folder);
    const names = Object.keys(readToolPins(folder)).filter((name) => name === (only ?? name));
    return { names, isServer };
  });
}

/** Starts the agent's plugins, which are accepted code, and has their servers list their tools. */
export async function updateTools(
  names: readonly string[],
  confirm: (name: string, changes: ToolChange[]) => Promise<boolean>,
  config: string | undefined,
): Promise<ToolUpdate[]> {
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const { folder, before, reports } = await withSession({ config, logger }, async (session) => ({
    folder: session.config.folder,
    before: readToolPins(session.config.folder),
    reports: await (await session.host()).health(),
  }));
  const updates: ToolUpdate[] = [];
  for (const name of names) {
    const problem = reports.find(({ plugin }) => plugin === name)?.message;
    const first = Object.entries(own(readToolPins(folder), name) ?? {})
      .filter(([server]) => !own(own(before, name) ?? {}, server))
      .flatMap(([server, pins]) =>
        Object.entries(pins).map(([what, after]) => ({ server, what, after })),
      );
    const changes = toolChanges(name, folder);
    const isAccepted = changes.length > 0 && (await confirm(name, changes));
    if (isAccepted) acceptToolChanges(name, folder, changes);
    const status = changes.length === 0 ? "unchanged" : isAccepted ? "updated" : "declined";
    updates.push({ name, changes, first, status, problem });
  }
  return updates;
}
