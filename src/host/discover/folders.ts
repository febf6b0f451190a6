import { type Dirent, existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, extname, join, parse } from "node:path";
import { messageOf } from "../../base/errors.js";
import { readJson } from "../../base/syntax/decode.js";
import { isWithin } from "../../policy/index.js";
import type { Discovered, Found } from "./found.js";

/** In order of preference, since a `.js` beside a `.ts` is most often its compiled copy. */
const EXTENSIONS = [".ts", ".js", ".mjs"];

/** Each path at which a plugin of this name would be found in the plugins folder `dir`. */
export function placesOfPlugin(name: string, dir: string): string[] {
  return ["", ...EXTENSIONS, ".json"].map((ending) => join(dir, name + ending));
}

/** A file such as `gate.txt`, which is listed under a name only to say why it cannot be loaded. */
export function isStray({ name, source, path, problem }: Found): boolean {
  return source === "file" && !!problem && !placesOfPlugin(name, dirname(path)).includes(path);
}

const NOT_PLUGINS = [
  /^[._]|~$/,
  /^(readme|licen[cs]e)(\.(md|txt|rst))?$|\.(md|map)$/i,
  /\.(test|spec|d)\.[cm]?[jt]s$/,
  /^(node_modules|package(-lock)?\.json|[jt]sconfig(\..+)?\.json|yarn\.lock|pnpm-lock\.yaml)$/,
];

const HIDE = 'If it is no plugin, start its name with "_".';

export const MANIFESTS = [".claude-plugin/plugin.json", "gemini-extension.json"];
/** Codex's, and that of Agent Plugins. */
export const OTHER_MANIFESTS = [".codex-plugin/plugin.json", "plugin.json"];
/** Claude Code needs no manifest. */
const PARTS = ["hooks/hooks.json", ".mcp.json", ".lsp.json", "commands", "agents", "skills"];
const MARKETPLACE = ".claude-plugin/marketplace.json";
const MOST_LISTED = 60;

/** The plugins in these folders. Those of an earlier folder come first. */
export function fromFolders(folders: readonly { dir: string; required: boolean }[]): Discovered {
  const found: Found[] = [];
  const problems: string[] = [];
  const seen = new Set<string>();
  let unreadable: string | undefined;
  for (const { dir, required } of folders) {
    try {
      const real = realpathSync(dir);
      if (!seen.has(real)) found.push(...fromFolder(real));
      seen.add(real);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      const problem = `The plugin folder ${dir} cannot be read: ${messageOf(error)}`;
      const isAbsent = code === "ENOENT" || code === "ENOTDIR";
      if (!isAbsent) unreadable = problem;
      const cure = "Create it, or take it out of plugins.extra_plugin_dirs.";
      if (!isAbsent || existsSync(dir)) problems.push(problem);
      else if (required) problems.push(`The plugin folder ${dir} does not exist. ${cure}`);
    }
  }
  return { found, problems, unreadable };
}

function fromFolder(dir: string): Found[] {
  const rank = ({ problem, format, path }: Found): number => {
    if (problem) return EXTENSIONS.length + 1;
    return format ? EXTENSIONS.length : EXTENSIONS.indexOf(extname(path));
  };
  return readdirSync(dir, { withFileTypes: true })
    .filter(({ name }) => !NOT_PLUGINS.some((pattern) => pattern.test(name)))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((entry): Found => ({ source: "file", priority: 10, ...inspect(dir, entry) }))
    .sort((a, b) => (a.name === b.name ? rank(a) - rank(b) : a.name < b.name ? -1 : 1));
}

type Inspected = Omit<Found, "source" | "priority">;

/** `dir` is a real path, so only a link needs another look at the disk. */
function inspect(dir: string, entry: Dirent): Inspected {
  const path = join(dir, entry.name);
  const { name, base, ext } = parse(path);
  const refuse = (why: string): Inspected => ({ name, path, root: dir, problem: `${path} ${why}` });
  const isLink = entry.isSymbolicLink();
  if (isLink && !existsSync(path)) {
    return refuse("is a broken link, or cannot be read. Repair or remove it.");
  }
  const real = isLink ? realpathSync(path) : path;
  const stats = isLink ? statSync(real) : entry;
  if (stats.isDirectory()) return inspectFolder(base, real);
  if (stats.isFile() && EXTENSIONS.includes(ext)) return { name, path: real, root: dirname(real) };
  if (stats.isFile() && ext === ".json") {
    return { name, path: real, root: dirname(real), format: "hooks" };
  }
  return refuse(`cannot be loaded: a plugin file ends in .ts, .js, .mjs or .json. ${HIDE}`);
}

/** The entry file of a plugin that is a folder. */
export function entryIn(root: string): string | undefined {
  return EXTENSIONS.map((ext) => join(root, `plugin${ext}`)).find(existsSync);
}

function inspectFolder(name: string, root: string): Inspected {
  const path = entryIn(root);
  if (path) return { name, path, root };
  if (isBundle(root)) return { name, ...bundleAt(root) };
  const lack = `holds no plugin.ts, plugin.js or plugin.mjs, and is no Claude Code plugin, Codex plugin, Agent Plugin or Gemini CLI extension. ${HIDE}`;
  const problem = `${root} ${describeMarketplace(root) ?? lack}`;
  return { name, path: root, root, problem };
}

/** Tells another product's plugin or extension by its files. */
export function isBundle(folder: string): boolean {
  const has = (path: string): boolean => existsSync(join(folder, path));
  return (
    MANIFESTS.some(has) ||
    ([...OTHER_MANIFESTS, ...PARTS].some(has) && listedIn(folder).length === 0)
  );
}

export function bundleAt(root: string): Pick<Found, "path" | "root" | "format"> {
  return { path: root, root, format: "bundle" };
}

/** What to say of a folder that lists plugins, and is none itself. */
export function describeMarketplace(folder: string): string | undefined {
  const paths = listedIn(folder);
  if (paths.length === 0) return undefined;
  const shown = [...paths.slice(0, MOST_LISTED), ...(paths.length > MOST_LISTED ? ["…"] : [])];
  return `is a marketplace. Add it with "tenon plugin marketplace add", or name the folder of one plugin (after a git URL, as in "#:${paths[0]}"):\n  ${shown.join("\n  ")}`;
}

/** The plugins of a marketplace that lie in its subfolders. */
function listedIn(folder: string): string[] {
  try {
    const file = realpathSync(join(folder, MARKETPLACE));
    if (!isWithin(realpathSync(folder), file) || !statSync(file).isFile()) return [];
    const { plugins } = readJson<{ plugins: { source: unknown }[] }>(file);
    const paths = plugins.map(({ source }) => /^\.\/([\w./-]+)$/.exec(String(source))?.[1]);
    return [...new Set(paths.filter((path) => path !== undefined))];
  } catch {
    return [];
  }
}
