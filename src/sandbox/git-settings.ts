// In the sandbox git finds no home, so no author, and it stumbles over each hidden file.
import { execFile } from "node:child_process";
import { existsSync, lstatSync } from "node:fs";
import { mkdtemp, realpath, rm, utimes, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { isWithin } from "../policy/paths.js";
import { CONFIG_NAMES } from "../policy/protection.js";
import type { Moved } from "./bubblewrap.js";
import { findProgram } from "./command-line.js";
import type { Limits } from "./launch.js";

// This git runs unconfined, so it is not taken from PATH, which may lead into the workspace.
const SYSTEM_BINS = ["/usr/bin", "/usr/local/bin", "/run/current-system/sw/bin"];
const LOOK_UP_MILLISECONDS = 5000;

// People commit the agent's config, and `git diff` dies on a tracked file that it cannot open. So it
// gets a placeholder of the same size, and a filter has git take that for the version in its index.
const PLACEHOLDER = "(hidden by Tenon)\n";
const LARGEST_PLACEHOLDER = 1024 * 1024;
const FILTER = [
  '[filter "tenon-hidden"]',
  "clean = git cat-file blob :0:%f",
  "smudge = cat",
  "required = true",
];

const authors = new Map<string, Promise<string[]>>();

export interface GitSettings {
  /** The command must be able to read this, at `shownAt` if that was given. */
  folder: string;
  env: Record<string, string>;
  /** Files to show in the place of configs. There are none without `shownAt`. */
  placeholders: Moved[];
  remove(): Promise<void>;
}

/** Stands in for the user's own git config, which may hold tokens. A repository's config wins. */
export async function gitSettings(
  cwd: string,
  limits: Limits,
  shownAt?: string,
): Promise<GitSettings> {
  const author = await authorIn(cwd);
  const folder = await realpath(await mkdtemp(join(tmpdir(), "tenon-git-")));
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  const inside = (name: string): string => join(shownAt ?? folder, name);
  const files = new Map<string, string[]>();
  const isReadable = (path: string): boolean =>
    limits.read.some((top) => isWithin(top, path)) &&
    !limits.hidden.some((top) => isWithin(top, path));
  const main = [
    ...author,
    ...ownConfigs()
      .filter(isReadable)
      .map((path) => `[include] path = ${quoted(path)}`),
    // The usual template would make `git init` create .git/hooks.
    '[init] templateDir = ""',
    ...FILTER,
  ];
  const placeholders: (Moved & { size: number })[] = [];
  for (const [top, paths] of byRepository(limits)) {
    const [config, ignore] = [`${files.size}`, `${files.size}.ignore`];
    const patterns = paths.map((path) => `/${literal(relative(top, path))}`);
    const attributes = `${config}.attributes`;
    const replaced = shownAt && existsSync(join(top, ".git")) ? paths.flatMap(asConfig) : [];
    const marks = replaced
      .filter(({ to }) => isReadable(dirname(to)))
      .map(({ to, size }) => {
        const from = join(folder, `${placeholders.length}.placeholder`);
        placeholders.push({ from, to, size, access: "read" });
        return `${quoted(`/${literal(relative(top, to))}`)} filter=tenon-hidden`;
      });
    files.set(ignore, patterns).set(attributes, marks);
    files.set(config, [
      `[core] excludesFile = ${quoted(inside(ignore))}`,
      `[core] attributesFile = ${quoted(inside(attributes))}`,
    ]);
    main.push(
      `[includeIf ${quoted(`gitdir:${literal(top)}/.git`)}] path = ${quoted(inside(config))}`,
    );
  }
  try {
    for (const [name, lines] of files.set("config", main))
      await writeFile(join(folder, name), `${lines.join("\n")}\n`);
    for (const { from, size } of placeholders) {
      await writeFile(from, Buffer.alloc(size, PLACEHOLDER));
      // The index may record this time. Were it the real file's, git would miss a change to that.
      await utimes(from, 1, 1);
    }
  } catch (error) {
    await remove();
    throw error;
  }
  return { folder, env: { GIT_CONFIG_GLOBAL: inside("config") }, placeholders, remove };
}

function asConfig(path: string): { to: string; size: number }[] {
  if (!CONFIG_NAMES.includes(basename(path))) return [];
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isFile() && stats.size <= LARGEST_PLACEHOLDER
    ? [{ to: path, size: stats.size }]
    : [];
}

/** The hidden paths that exist, by the repository that holds them or that `git init` would make. */
function byRepository({ hidden, read, write }: Limits): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const path of hidden.filter((path) => existsSync(path))) {
    const root = [...read, ...write].find((folder) => isWithin(folder, dirname(path)));
    if (!root) continue;
    let top = dirname(path);
    while (top !== root && !existsSync(join(top, ".git"))) top = dirname(top);
    groups.set(top, [...(groups.get(top) ?? []), path]);
  }
  return groups;
}

function ownConfigs(): string[] {
  const { GIT_CONFIG_GLOBAL: named, XDG_CONFIG_HOME: base } = process.env;
  const usual = [
    join(base || join(homedir(), ".config"), "git/config"),
    join(homedir(), ".gitconfig"),
  ];
  return (named ? [named] : usual).filter((path) => existsSync(path));
}

/** The user's name and address as lines of a config. They may depend on the folder. */
function authorIn(cwd: string): Promise<string[]> {
  const configs = ownConfigs();
  const key = [cwd, ...configs].join("\0");
  const known =
    authors.get(key) ??
    Promise.all(configs.map((file) => readAuthor(file, cwd))).then((lines) => lines.flat());
  authors.set(key, known);
  return known;
}

async function readAuthor(file: string, cwd: string): Promise<string[]> {
  const git = findProgram("git", SYSTEM_BINS);
  if (!git) return [];
  const args = ["config", "-f", file, "--includes", "-z", "--get-regexp", "^user\\.(name|email)$"];
  const options = { cwd, env: { HOME: homedir() }, timeout: LOOK_UP_MILLISECONDS };
  // It fails when neither is set, and git in the sandbox then says so itself.
  const found = await new Promise<string>((resolve) =>
    execFile(git, args, options, (_error, output) => resolve(output)),
  );
  return [...found.matchAll(/user\.(name|email)\n([^\0]*)/g)].map(
    ([, key, value = ""]) => `[user] ${key} = ${quoted(value)}`,
  );
}

function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/** A pattern for this path. One cannot hold a line break. */
function literal(path: string): string {
  return path.replace(/[*?[\\ ]/g, "\\$&").replace(/[\n\r]/g, "?");
}
