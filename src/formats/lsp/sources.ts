// Files and positions. The protocol counts from 0, in UTF-16 units; a model counts characters from 1.
import { relative } from "node:path";
import { absolutePath, isWithin, realPath } from "../../policy/index.js";
import type { PluginContext } from "../../sdk/index.js";
import { MOST_BYTES, toText } from "../markdown/text.js";
import type { Source } from "./session.js";

export type Workspace = Pick<PluginContext, "services" | "workspace">;

export interface Position {
  line: number;
  character: number;
}

/** Reads as the plugin, in the current call, so the policy and the flow rule apply. */
export async function readSource(ctx: Workspace, path: string): Promise<Source> {
  const info = await ctx.services.fs.stat(path);
  if (info?.type !== "file") throw new Error(`${path} is no file. Find it with glob or list_dir.`);
  if (info.size > MOST_BYTES) throw new Error(`${path} is over 1 MB. Search it with grep.`);
  const text = toText(await ctx.services.fs.readBytes(path));
  return { path: realPath(absolutePath(ctx.workspace, path)), text };
}

export async function mayRead({ services }: Workspace, path: string): Promise<boolean> {
  return (await services.policy.check(`fs:read:${path}`)).decision === "allow";
}

export function shownPath({ workspace }: Workspace, path: string): string {
  const root = realPath(workspace);
  return isWithin(root, path) ? relative(root, path) : path;
}

/** As `line:column`. */
export function shownPosition(lines: readonly string[], { line, character }: Position): string {
  const before = lines[line]?.slice(0, character);
  return `${line + 1}:${(before === undefined ? character : [...before].length) + 1}`;
}

interface Aim {
  symbol?: string | undefined;
  line?: number | undefined;
  column?: number | undefined;
}

/** A model miscounts, so its numbers only choose among the places where `symbol` stands. */
export function positionOf(lines: readonly string[], { symbol, line, column }: Aim): Position {
  const row = (line ?? 1) - 1;
  const text = lines[row] ?? "";
  const offset = [...text].slice(0, (column ?? 1) - 1).join("").length;
  if (!symbol) {
    if (!line) throw new Error("Give the symbol, and the line that it is on.");
    if (row >= lines.length) throw new Error(`The file ends at line ${lines.length}.`);
    return { line: row, character: column ? offset : Math.max(text.search(/\S/), 0) };
  }

  const escaped = symbol.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const word = new RegExp(`(?<![\\p{L}\\p{N}_])${escaped}(?![\\p{L}\\p{N}_])`, "gu");
  // Of `user.name`, the last name is meant.
  const last = Math.max(symbol.search(/(?<=\.|::|->)[\p{L}\p{N}_$]+$/u), 0);
  const [nearest] = lines
    .flatMap((text, line) =>
      [...text.matchAll(word)].map(({ index }) => ({ line, character: index + last })),
    )
    .sort(
      (a, b) =>
        Math.abs(a.line - row) - Math.abs(b.line - row) ||
        Math.abs(a.character - offset) - Math.abs(b.character - offset),
    );
  if (!nearest) throw new Error(`The file has no "${symbol}". Give one name, as it is written.`);
  return nearest;
}
