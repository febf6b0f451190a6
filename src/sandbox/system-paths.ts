import { existsSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isWithin, realPath } from "../policy/paths.js";
import { pathFolders } from "./command-line.js";

const COMMON = ["/usr", "/bin", "/sbin", "/etc", "/opt", "/nix/store"];
// resolv.conf is named because it is often a link into /run.
const LINUX = ["/lib", "/lib32", "/lib64", "/libx32", "/sys", "/etc/resolv.conf"];
const MACOS = [
  "/System/Library",
  "/System/Cryptexes",
  "/System/Volumes/Preboot/Cryptexes",
  "/Library",
  "/Applications/Xcode.app",
  "/var/db/dyld",
  "/var/db/timezone",
  "/var/select",
  "/var/run/resolv.conf",
];

/** Secrets among the system's folders, which a host that runs as root could read. */
export const SYSTEM_SECRETS = [
  "/etc/shadow",
  "/etc/shadow-",
  "/etc/gshadow",
  "/etc/gshadow-",
  "/etc/ssh",
  "/etc/ssl/private",
  "/Library/Keychains",
];

/** Folders in home that hold launchers, and where the programs behind them are. */
const INSTALLED_BESIDE: Record<string, readonly string[]> = {
  ".cargo/bin": [".rustup", ".cargo/registry", ".cargo/git"],
  ".local/bin": [".local/lib", ".local/pipx", ".local/share/pipx", ".local/share/uv"],
  ".volta/bin": [".volta"],
  ".bun/bin": [".bun/install/global"],
};

/** Node and its libraries. Not all of /usr or /opt, where an agent and its database often live. */
export function nodeFiles(): string[] {
  const libraries = [
    ...["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"],
    ...["/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo", "/usr/share/icu"],
    // Debian keeps some of Node's own modules here.
    "/usr/share/nodejs",
    join(dirname(process.execPath), "../lib"),
  ];
  const homebrew = ["/opt/homebrew", "/usr/local/opt", "/usr/local/Cellar", "/usr/local/etc"];
  const apple = process.platform === "darwin" ? [...MACOS, ...homebrew] : [];
  return [process.execPath, ...libraries, ...apple].filter(existsSync);
}

export function systemFolders(): string[] {
  return [...COMMON, ...(process.platform === "darwin" ? MACOS : LINUX)].filter(existsSync);
}

/** Whether every command sees something at this path without a grant: the system's own, or its own. */
export function isShownToAll(path: string): boolean {
  const real = realPath(path);
  const shown = [...systemFolders(), ...toolchains([]), "/dev", "/proc"].map(realPath);
  const own = [homedir(), "/tmp"].map(realPath);
  return shown.some((top) => isWithin(top, real)) || own.some((top) => isWithin(real, top));
}

/**
 * The folders on the host's PATH and of its Node, and the installations that they belong to. One that lies in
 * `writable` is left out: a command could make it a link to any place.
 */
export function toolchains(writable: readonly string[]): string[] {
  const home = homedir();
  const personal = [home, join(home, ".local"), tmpdir(), "/tmp"].map(realPath);
  const writableRoots = [...writable, ...writable.map(realPath)];
  const isSafe = (path: string): boolean =>
    existsSync(path) &&
    !personal.some((folder) => isWithin(realPath(path), folder)) &&
    !writableRoots.some((folder) => isWithin(folder, path));

  const found = [...pathFolders(process.env.PATH), dirname(process.execPath)]
    .map((folder) => resolve(folder))
    .filter(isSafe)
    .flatMap((folder) => [
      folder,
      ...installationOf(realPath(folder)),
      ...(INSTALLED_BESIDE[relative(home, folder)] ?? []).map((path) => join(home, path)),
    ]);
  return [...new Set(found)].filter(isSafe);
}

/** The folder above `bin`, when that is an installation and not somebody's project. */
function installationOf(bin: string): string[] {
  const parent = dirname(bin);
  const has = (name: string): boolean => existsSync(join(parent, name));
  const isPrefix = basename(bin) === "bin" && ["lib", "libexec", "pkg"].some(has) && !has(".git");
  return isPrefix || basename(bin) === "shims" || basename(parent) === "node_modules"
    ? [parent]
    : [];
}
