// How a plugin's files differ from those that were accepted.

import { lstatSync, mkdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { attempt } from "../../base/errors.js";
import { writeWhole } from "../../base/files.js";
import { sha256 } from "../../base/hash.js";
import { readJson } from "../../base/syntax/decode.js";
import { filesIn } from "./hash.js";
import { installedFolder, isFetched, type Pin } from "./lock-file.js";
import { fetchPinned, isPresent } from "./restore.js";
import type { FetchContext } from "./run-program.js";

/** Each file's text, by its path. A line with its hash stands for one that is not shown. */
export type Texts = ReadonlyMap<string, string>;

export interface FileChange {
  path: string;
  /** Unset for a file that is new, or gone. */
  before?: string | undefined;
  after?: string | undefined;
}

const LARGEST_TEXT = 500_000;
const MOST_TEXT = 50_000_000;
const ACCEPTED = "accepted.json";

export function readTexts(root: string, paths: readonly string[] = [root]): Texts {
  let room = MOST_TEXT;
  const textOf = (file: string): string => {
    if (lstatSync(file).isSymbolicLink()) return `(a link to ${readlinkSync(file)})\n`;
    const bytes = readFileSync(file);
    const fits = bytes.length <= Math.min(LARGEST_TEXT, room);
    if (!fits || bytes.includes(0) || basename(file).startsWith(".env")) {
      const digest = sha256(bytes).slice(0, 16);
      return `(${bytes.length} bytes that are not shown, with the hash ${digest})\n`;
    }
    room -= bytes.length;
    return bytes.toString().replaceAll("\r\n", "\n");
  };
  return new Map(filesIn(paths).map((file) => [relative(root, file), textOf(file)]));
}

/** A plugin that is pinned by path is edited where it lies, so what was accepted is kept apart. */
export function keepAccepted(texts: Texts, pin: Pin, folder: string): void {
  const kept = installedFolder(folder, pin);
  mkdirSync(kept, { recursive: true, mode: 0o700 });
  writeWhole(join(kept, "..", ".gitignore"), "*\n");
  writeWhole(join(kept, ACCEPTED), JSON.stringify([...texts]));
}

/** Undefined if the accepted files can no longer be had. */
export async function changesSince(
  name: string,
  previous: Pin,
  now: Texts,
  context: FetchContext,
): Promise<FileChange[] | undefined> {
  const accepted = await acceptedTexts(name, previous, context);
  if (!accepted) return undefined;
  return [...new Set([...accepted.keys(), ...now.keys()])]
    .sort()
    .map((path) => ({ path, before: accepted.get(path), after: now.get(path) }))
    .filter(({ before, after }) => before !== after);
}

async function acceptedTexts(
  name: string,
  pin: Pin,
  context: FetchContext,
): Promise<Texts | undefined> {
  const installed = installedFolder(context.folder, pin);
  if (!isFetched(pin))
    return attempt(() => new Map(readJson<[string, string][]>(join(installed, ACCEPTED))));
  const dir = (await isPresent(name, pin, context.options))
    ? installed
    : await fetchPinned(pin, { ...context, mayRun: undefined }).catch(() => undefined);
  return dir ? readTexts(join(dir, "package")) : undefined;
}
