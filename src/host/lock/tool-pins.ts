// What a plugin's MCP servers say of their tools is pinned when they first answer. A change waits
// beside the installed code until `tenon plugin update` shows it.
import { mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { attempt, messageOf } from "../../base/errors.js";
import { writeWhole } from "../../base/files.js";
import { own } from "../../base/json.js";
import { readJson } from "../../base/syntax/decode.js";
import { oneLine } from "../../base/text.js";
import { once } from "../../formats/adapter.js";
import type { CheckPins, Described, Descriptions } from "../../formats/mcp/pins.js";
import type { HostOptions } from "../options.js";
import { readToolPins, writeToolPins } from "./lock-file.js";

const MOST_NAMED = 5;

type ByServer = Record<string, Descriptions>;

export interface ToolChange {
  server: string;
  /** `tool NAME`, `prompt NAME` or `instructions`. */
  what: string;
  /** Unset for one that is new. */
  before?: Described | undefined;
  after: Described;
}

/** From now on, the plugin's servers are pinned as they first answer. */
export function startPinning(plugin: string, folder: string): void {
  if (!own(readToolPins(folder), plugin)) writeToolPins(folder, plugin, {});
}

export function checkPinsOf(plugin: string, options: HostOptions): CheckPins {
  const { policy, secrets, logger, isReplay } = options;
  const { folder } = policy;
  const warn = once((message) => logger.warn(message));
  /** What could not be written still holds for this process. */
  const unwritten = new Map<string, Descriptions>();
  const save = (write: () => void): void => {
    try {
      if (!isReplay) write();
    } catch (error) {
      warn(`What the MCP servers of ${plugin} offer could not be recorded: ${messageOf(error)}`);
    }
  };

  return (server, given) => {
    const pins = own(readToolPins(folder), plugin);
    if (!pins) return given;
    const seen = secrets.maskJson(given);
    const pinned = own(pins, server) ?? unwritten.get(server);
    if (!pinned) {
      unwritten.set(server, seen);
      save(() => writeToolPins(folder, plugin, { ...pins, [server]: seen }));
      return given;
    }
    const differs = ([what, { hash }]: [string, Described]): boolean =>
      own(pinned, what)?.hash !== hash;
    const changed = Object.entries(seen).filter(differs);
    // A tool that a server offers only after some call stays, for an update that makes no call.
    const before = readWaiting(plugin, folder);
    const waiting = Object.entries({ ...own(before, server), ...seen }).filter(differs);
    const after = { ...before, [server]: Object.fromEntries(waiting) };
    if (!isDeepStrictEqual(own(before, server) ?? {}, after[server]))
      save(() => writeWaiting(plugin, folder, after));
    if (changed.length > 0) {
      const names = changed.slice(0, MOST_NAMED).map(([what]) => oneLine(what));
      const more = changed.length > MOST_NAMED ? ` and ${changed.length - MOST_NAMED} more` : "";
      warn(
        `MCP server ${server} is not as tenon.lock pins it, so this is held back: ${names.join(", ")}${more}. To review and accept the change, run: tenon plugin update ${plugin}`,
      );
    }
    return pinned;
  };
}

/** What the plugin's servers were last seen to say, where that is not what is pinned. */
export function toolChanges(plugin: string, folder: string): ToolChange[] {
  const pins = own(readToolPins(folder), plugin) ?? {};
  return Object.entries(readWaiting(plugin, folder)).flatMap(([server, waiting]) =>
    Object.entries(waiting)
      .map(([what, after]) => ({ server, what, before: own(own(pins, server) ?? {}, what), after }))
      .filter(({ before, after }) => own(pins, server) && before?.hash !== after.hash),
  );
}

/** Pins just these, whatever a server has said since they were shown. */
export function acceptToolChanges(plugin: string, folder: string, changes: ToolChange[]): void {
  const pins = { ...own(readToolPins(folder), plugin) };
  for (const { server, what, after } of changes) pins[server] = { ...pins[server], [what]: after };
  writeToolPins(folder, plugin, pins);
  rmSync(waitingFile(plugin, folder), { force: true });
}

function waitingFile(plugin: string, folder: string): string {
  return join(folder, ".tenon", "changed-tools", `${plugin}.json`);
}

function readWaiting(plugin: string, folder: string): ByServer {
  return attempt(() => readJson<ByServer>(waitingFile(plugin, folder))) ?? {};
}

function writeWaiting(plugin: string, folder: string, waiting: ByServer): void {
  const file = waitingFile(plugin, folder);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeWhole(file, JSON.stringify(waiting));
}
