// Which plugins are in one file or folder that the operator names.
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, posix, relative, resolve } from "node:path";
import { isRecord } from "../../base/json.js";
import { isWithin } from "../../policy/index.js";
import { installedFolder, isFetched, type Pin } from "../lock/lock-file.js";
import { describeMarketplace, entryIn, isBundle } from "./folders.js";
import type { Found } from "./found.js";
import { checkEntry, FORM, readPackage, splitExport } from "./modules.js";

/** One that its package.json does not list has the name in its manifest. A lone file has no `entry`. */
export function pluginsAt(place: string): { name?: string; entry?: string }[] {
  if (!existsSync(place)) throw new Error(`${place} does not exist. Check the path.`);
  if (!statSync(place).isDirectory()) return [{}];
  const problems: string[] = [];
  const { tenon } = readPackage(place, problems);
  if (problems.length > 0) throw new Error(problems.join("\n"));
  const listed = isRecord(tenon) && isRecord(tenon.plugins) ? Object.entries(tenon.plugins) : [];
  if (listed.length > 0) {
    return listed.map(([name, entry]) => {
      if (typeof entry === "string" && !posix.isAbsolute(entry)) return { name, entry };
      throw new Error(`Its package.json must give each plugin a relative path, as in ${FORM}.`);
    });
  }
  const file = entryIn(place);
  if (file) return [{ entry: `./${relative(place, file)}` }];
  if (isBundle(place)) return [{ entry: "." }];
  const lack = `is no Tenon plugin: it has no plugin.ts, and no ${FORM} in a package.json. Nor is it a Claude Code plugin, a Codex plugin, an Agent Plugin or a Gemini CLI extension.`;
  throw new Error(`It ${describeMarketplace(place) ?? lack}`);
}

/** One of those that `pluginsAt` lists. */
export function foundAt(name: string, place: string, entry: string | undefined): Found {
  const common = { name, priority: 50 } as const;
  if (entry === undefined) {
    const file = checkEntry(place);
    return { ...common, source: "file", ...file, root: file.root ?? dirname(file.path) };
  }
  const root = realpathSync(place);
  const { target, ...named } = splitExport(entry);
  const file = checkEntry(resolve(root, target));
  const found = { ...common, source: "package", root, ...named, ...file } as const;
  if (isWithin(root, file.path) && !file.problem) return found;
  const problem = `Its entry "${entry}" must be a TypeScript, JavaScript or hook file inside its own folder. Tenon runs no build.`;
  return { ...found, path: root, problem };
}

/** A plugin that `tenon.lock` pins, whether its code is there or not. */
export function fromPin(name: string, pin: Pin, folder: string): Found {
  const fetched = isFetched(pin);
  const path = fetched
    ? join(installedFolder(folder, pin), "package")
    : resolve(folder, pin.source);
  const absent = { name, source: "package", priority: 50, path, root: path } as const;
  const found = existsSync(path) ? foundAt(name, path, pin.entry) : undefined;
  if (found && !(fetched && found.problem)) return { ...found, pin };
  const problem = fetched
    ? 'It is pinned in tenon.lock, but not installed. Run "tenon plugin add" to restore it.'
    : `It is pinned in tenon.lock, but ${path} does not exist. Put it back, or run "tenon plugin remove ${name}".`;
  return { ...absent, pin, problem };
}
