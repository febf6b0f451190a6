import { randomUUID } from "node:crypto";
import { renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { attempt } from "./errors.js";

/** Like `isFolder`, it follows links, and is false of a path that is too long or forbidden. */
export function isFile(path: string): boolean {
  return attempt(() => statSync(path).isFile()) ?? false;
}

export function isFolder(path: string): boolean {
  return attempt(() => statSync(path).isDirectory()) ?? false;
}

/** Another process sees the old file or the new one, never a part. The file keeps its mode. */
export function writeWhole(file: string, text: string): void {
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    writeFileSync(draft, text, { mode: statSync(file, { throwIfNoEntry: false })?.mode });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** In the place of a path, SQLite's name for a database that has no file. */
export const IN_MEMORY = ":memory:";
