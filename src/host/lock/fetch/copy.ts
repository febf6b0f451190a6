import {
  existsSync,
  lstatSync,
  mkdtempSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
} from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { isFolder } from "../../../base/files.js";
import { isWithin, realPath } from "../../../policy/index.js";
import { foldersUp } from "../../load/import/resolve-package.js";
import { filesIn } from "../hash.js";
import type { FetchContext } from "../run-program.js";
import { type PluginFile, writeFiles } from "./write-files.js";

/** Where a marketplace has its file: as Claude Code names it, and as Codex does. */
export const MARKETPLACE_FILES = [
  ".claude-plugin/marketplace.json",
  ".agents/plugins/marketplace.json",
];

/** Copies a plugin out of a marketplace that is a folder on this computer. */
export async function copyFolder(from: string, root: string, context: FetchContext): Promise<void> {
  if (!isFolder(from)) throw new Error(`The folder ${from} does not exist.`);
  const { folder, workspace, home } = context.options.policy;
  const heldBy = (place: string): string | undefined =>
    [folder, workspace, home].find((own) => isWithin(realpathSync(place), realPath(own)));
  const held = heldBy(from);
  if (held) throw new Error(`Its folder holds ${held}. Give the plugin a folder of its own.`);
  await writeFiles(filesAt(realpathSync(from)), root);

  const marketplace = foldersUp(from).find((above) =>
    MARKETPLACE_FILES.some((file) => existsSync(join(above, file))),
  );
  if (marketplace && !heldBy(marketplace)) await copyLinked(root, from, marketplace, context);
}

/** The files in `place`, with their paths from there, below `under`. */
export function* filesAt(place: string, under = ""): Iterable<PluginFile> {
  for (const file of filesIn([place])) {
    const stats = lstatSync(file);
    const { size, mode } = stats;
    const isLink = stats.isSymbolicLink();
    const read = (): Buffer => (isLink ? readlinkSync(file, "buffer") : readFileSync(file));
    const path = join(under, relative(place, file));
    if (isLink || stats.isFile()) yield { path, size, mode, isLink, read };
  }
}

/** The links in `root` that name something outside it, by their paths from there. */
export function linksOut(root: string): string[] {
  return filesIn([root])
    .filter((file) => lstatSync(file).isSymbolicLink())
    .filter((link) => !isWithin(root, resolve(dirname(link), readlinkSync(link))))
    .map((link) => relative(root, link));
}

/**
 * Plugins of one repository share files by links. In `root`, a copy of `original`, each link to a
 * visible part of the `repository` becomes a copy of that. The hash refuses any other that leads out.
 */
export async function copyLinked(
  root: string,
  original: string,
  repository: string,
  { dir }: FetchContext,
): Promise<void> {
  const top = realpathSync(repository);
  const shared = linksOut(root)
    .filter((link) => existsSync(join(original, link)))
    .map((link) => ({ link, target: realpathSync.native(join(original, link)) }))
    .filter(
      ({ target }) => isWithin(top, target) && !/(^|\/)\.(git|env)/.test(relative(top, target)),
    );
  function* files(): Iterable<PluginFile> {
    for (const { link, target } of shared) yield* filesAt(target, link);
  }
  // They are written together, so that the limits hold for their sum.
  const copies = join(mkdtempSync(join(dir, "linked-")), "files");
  await writeFiles(files(), copies);
  for (const { link } of shared) {
    rmSync(join(root, link));
    if (existsSync(join(copies, link))) renameSync(join(copies, link), join(root, link));
  }
}
