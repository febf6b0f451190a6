// What a marketplace's entry says of a plugin is written into the manifest of the fetched copy. So
// the hash covers it, and it is read like any other bundle.
import { mkdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../../base/errors.js";
import { writeWhole } from "../../../base/files.js";
import { isRecord } from "../../../base/json.js";
import { Folder } from "../../../formats/bundle/folder.js";
import { entryIn, MANIFESTS, OTHER_MANIFESTS } from "../../discover/folders.js";
import { readPackage } from "../../discover/modules.js";

type Manifest = Record<string, unknown>;

const FILE = ".claude-plugin/plugin.json";

const ABOUT = ["name", "version", "description", "strict"];
/** Naming any of these in a manifest hides the folder of that name, which an entry only adds to. */
const HIDE_THEIR_FOLDER = ["commands", "agents", "workflows"];
/** These map names to values. Any other part is one item or a list. */
const MAPS = ["userConfig", "settings", "experimental"];
/** The keys of an entry that belong to a manifest. */
export const MANIFEST_KEYS = [
  ...[...ABOUT, ...HIDE_THEIR_FOLDER, ...MAPS, "skills", "hooks", "mcpServers", "lspServers"],
  ...["outputStyles", "monitors", "themes", "channels", "dependencies"],
];

/** False if the plugin is left as it is, since the entry adds nothing to it. */
export function writeEntryManifest(root: string, entry: Manifest): boolean {
  if (entryIn(root) || readPackage(root, []).tenon) return false;
  const folder = new Folder(realpathSync(root));
  const isWhole = entry.strict === false;
  const hasOwn = [...MANIFESTS, ...OTHER_MANIFESTS].some((path) => folder.has(path));
  const parts = Object.keys(entry).filter((key) => !ABOUT.includes(key));
  if (hasOwn && !isWhole && parts.length === 0) return false;

  const manifest = isWhole
    ? { ...entry, isWholeEntry: true }
    : merged(entry, parts, ownManifest(folder), folder);
  mkdirSync(dirname(join(root, FILE)), { recursive: true });
  writeWhole(join(root, FILE), `${JSON.stringify(manifest, null, 2)}\n`);
  return true;
}

function ownManifest(folder: Folder): Manifest {
  try {
    const value = folder.has(FILE) ? folder.json(FILE).value : {};
    if (isRecord(value)) return value;
    throw new Error("it must hold one object.");
  } catch (cause) {
    throw new Error(`${folder.placeOf(FILE, cause)}: ${messageOf(cause)}`, { cause });
  }
}

function merged(entry: Manifest, parts: string[], own: Manifest, folder: Folder): Manifest {
  const manifest = { ...entry, ...own };
  for (const key of parts) {
    const hasFolder = HIDE_THEIR_FOLDER.includes(key) && folder.has(key);
    const mine = own[key] ?? (hasFolder ? `./${key}` : undefined);
    if (mine === undefined) continue;
    manifest[key] = MAPS.includes(key)
      ? { ...Object(entry[key]), ...Object(mine) }
      : [...new Set([mine, entry[key]].flat())];
  }
  return manifest;
}
