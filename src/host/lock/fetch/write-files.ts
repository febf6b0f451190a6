import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";

export const MOST_MEGABYTES = 200;
const MOST_FILES = 20_000;

export interface PluginFile {
  path: string;
  /** Known before it is read. */
  size: number;
  mode: number;
  /** For a link, `read` gives its target. */
  isLink: boolean;
  read(): Promise<Uint8Array> | Uint8Array;
}

export function tooLarge(): Error {
  return new Error(`Its files take more than ${MOST_MEGABYTES} MiB, which is the limit.`);
}

/** Writes a stranger's files, and nothing outside `root`. The hash checks where their links lead. */
export async function writeFiles(
  files: AsyncIterable<PluginFile> | Iterable<PluginFile>,
  root: string,
): Promise<void> {
  // A later entry of an archive replaces an earlier one.
  const links = new Map<string, string>();
  let [count, size] = [0, 0];
  mkdirSync(root);
  for await (const file of files) {
    size += file.size;
    if (size > MOST_MEGABYTES * 2 ** 20) throw tooLarge();
    if (++count > MOST_FILES)
      throw new Error(`It has more than ${MOST_FILES} files, which is the limit.`);
    if (isAbsolute(file.path) || file.path.split("/").includes(".."))
      throw new Error(`Its file ${file.path} lies outside it. Only its author can mend that.`);
    const path = join(root, file.path);
    mkdirSync(dirname(path), { recursive: true });
    const bytes = await file.read();
    if (file.isLink) links.set(path, Buffer.from(bytes).toString());
    else writeFileSync(path, bytes, { mode: file.mode & 0o100 ? 0o755 : 0o644 });
  }
  // Links come after every file and folder, so that nothing is written through one.
  for (const [path, target] of links) {
    try {
      symlinkSync(target, path);
    } catch (cause) {
      const name = path.slice(root.length + 1);
      throw new Error(`Its link ${name} is not valid, or is also a file or a folder.`, { cause });
    }
  }
}
