// A bundle's confined programs work in a copy of its folder, which is mounted in the folder's place.
// So they can set themselves up there, and what Tenon hashes, reads or runs unconfined never changes.
import { constants, existsSync, lstatSync } from "node:fs";
import { cp, mkdir, mkdtemp, rename } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { isFile } from "../../base/files.js";
import { entriesOf, isWithin, realPath } from "../../policy/paths.js";
import { removeWritten } from "../../sandbox/index.js";
import type { Candidate } from "../discover/candidates.js";
import type { HostOptions } from "../options.js";
import { digestOf, keptPath } from "./kept.js";

export interface OwnFolder {
  root: string;
  /** The copy for the code as it is now. It is made at first need, without what is `hidden`. */
  copy(hidden: readonly string[]): Promise<string>;
}

const NOT_COPIED = [".git", ".tenon"];
const DRAFT = "draft-";

const underWay = new Map<string, Promise<void>>();

/** A guard has none: what it was asked to judge must not be able to change how it judges. */
export function ownFolderOf(candidate: Candidate, options: HostOptions): OwnFolder | undefined {
  const { name, storage, found } = candidate;
  if (found?.format !== "bundle" || options.plugins.guards.includes(name)) return undefined;
  const root = realPath(found.root);
  // A lone file of servers has no folder.
  if (isFile(root)) return undefined;
  return {
    root,
    async copy(allHidden) {
      const hidden = allHidden.filter((path) => isWithin(root, path));
      const code = found.pin
        ? [found.pin.hash, stampOf(join(root, "node_modules"))]
        : stampOf(root);
      const path = keptPath(options, "folders", storage, digestOf(JSON.stringify([code, hidden])));
      if (!underWay.has(path) && !existsSync(path))
        underWay.set(
          path,
          makeCopy(root, path, hidden).finally(() => underWay.delete(path)),
        );
      await underWay.get(path);
      return path;
    },
  };
}

/** Changes when a file does. Packages are many, so their folder stands for them. */
function stampOf(path: string): unknown {
  const info = lstatSync(path, { throwIfNoEntry: false });
  if (!info?.isDirectory() || basename(path) === "node_modules") return info?.ctimeMs;
  const entries = entriesOf(path).filter(({ name }) => !NOT_COPIED.includes(name));
  return entries.map(({ name }) => [name, stampOf(join(path, name))]);
}

async function makeCopy(root: string, path: string, hidden: readonly string[]): Promise<void> {
  const parent = dirname(path);
  await mkdir(parent, { recursive: true, mode: 0o700 });
  for (const { name } of entriesOf(parent)) {
    if (!name.startsWith(DRAFT) && name !== basename(path)) await removeWritten(join(parent, name));
  }
  const draft = await mkdtemp(join(parent, DRAFT));
  const filter = (source: string): boolean => {
    const info = lstatSync(source);
    const isPlain = info.isFile() || info.isDirectory() || info.isSymbolicLink();
    return isPlain && !hidden.includes(source) && !NOT_COPIED.includes(basename(source));
  };
  try {
    const mode = constants.COPYFILE_FICLONE;
    await cp(root, draft, { recursive: true, verbatimSymlinks: true, filter, mode });
    await rename(draft, path);
  } catch (error) {
    await removeWritten(draft);
    // Another process may have made it meanwhile.
    if (!existsSync(path)) throw error;
  }
}
