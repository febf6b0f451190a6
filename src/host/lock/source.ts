import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { invalidArgument } from "../../base/errors.js";
import { isFile, isFolder } from "../../base/files.js";
import { isWithin } from "../../policy/index.js";
import { foldersUp } from "../load/import/resolve-package.js";

/** Where a plugin comes from. `wanted` is a version, range or tag for npm, and a ref for git. */
export type Source =
  | NpmSource
  | GitSource
  | { kind: "path"; address: string }
  | { kind: "archive"; address: string; target: string; sha256?: string | undefined }
  | { kind: "copy" | "command"; address: string; target: string };

interface NpmSource {
  kind: "npm";
  address: string;
  wanted: string;
  registry?: string | undefined;
  /** The version to take if `wanted` means an older one. */
  atLeast?: string | undefined;
}

export interface GitSource {
  kind: "git";
  address: string;
  wanted: string;
  folder?: string | undefined;
  /** A bare clone that is already on this computer. */
  clone?: string | undefined;
}

export const PACKAGE = String.raw`(?:@\w[\w.-]*/)?\w[\w.-]*`;

const NPM = new RegExp(String.raw`^(${PACKAGE})(?:@([\w^~<>=*][\w^~<>=*.+| -]*))?$`);
const PATH = /^(\.\.?(\/|$)|~?\/)/;
/** In the lock these have their kind in front. Their paths start at the agent folder. */
const PREFIXED = /^(archive|copy|command):(.+)$/s;
const ARCHIVE = /\.(tgz|tar\.gz|zip)$/i;
const GIT_URL = /^(git\+)?(https?|ssh|git|file):\/\/[^\s-]\S*$/;
const GIT_SHORT = /^\w[\w.-]*@\w[\w.-]*:[\w~/][\w~./-]*$/;
const GIT_REF = /^\w[\w./+@-]*$/;
/** Names with a `/` between them, none of which is `.` or `..`. */
export const GIT_FOLDER = /^(?!(.*\/)?\.{0,2}(\/|$))[\p{L}\p{M}\p{N}_ .@+&()/-]+$/u;
/** A folder's address, as a browser shows it. */
const GITHUB_FOLDER = /^(https:\/\/github\.com\/[^/]+\/[^/]+)\/tree\/([^/#]+)\/([^#]+)$/;

/** Only what fits one of these forms is ever handed to npm or git, so none of it can be an option. */
export function parseSource(text: string): Source {
  if (PATH.test(text)) return { kind: "path", address: text };
  const [, kind, target = ""] = PREFIXED.exec(text) ?? [];
  if (kind === "command") return { kind, address: text, target };
  if ((kind === "archive" || kind === "copy") && PATH.test(target))
    return { kind, address: text, target };
  if (kind === "archive") return { kind, address: text, target: webAddress(target) };
  const [, name, range = "latest"] = NPM.exec(text) ?? [];
  // npm would take a name or a version with such an ending for a file.
  if (name && !/\.(tgz|tar|tar\.gz)(@|$)/i.test(text)) {
    return { kind: "npm", address: name, wanted: range };
  }
  const written = text.replace(GITHUB_FOLDER, "$1#$2:$3");
  const [, address = "", ref, path] = /^([^#]*)(?:#([^:]*)(?::(.*))?)?$/s.exec(written) ?? [];
  const wanted = path === undefined ? (ref ?? "HEAD") : ref || "HEAD";
  const folder = path?.replace(/^\.\/|\/$/g, "");
  if (/^(git\+)?https?:\/\/[^/]*@|:\/\/[^/]*:[^/]*@|:\/\/.*\?/.test(address)) {
    throw invalidArgument(
      "That URL may hold a credential, which must not go into tenon.lock. Give it without a user, password or query, and let git's credential helper sign in.",
    );
  }
  const isPlace = GIT_REF.test(wanted) && (folder === undefined || GIT_FOLDER.test(folder));
  if ((GIT_URL.test(address) || GIT_SHORT.test(address)) && isPlace) {
    return { kind: "git", address, wanted, ...(folder && { folder }) };
  }
  throw invalidArgument(
    `${JSON.stringify(text)} is not a source. Give an npm name (name@version), an https, ssh or file URL of a git repository (url#ref, or url#ref:folder), the URL of a .tgz file, or a path that starts with "./".`,
  );
}

/** What a person typed in the current folder, where an archive is known by its ending. */
export function parseTyped(text: string, agentFolder: string): Source {
  if (!ARCHIVE.test(text) || PREFIXED.test(text)) return parseSource(text);
  if (/^https?:\/\/[^?#]*$/.test(text)) return parseSource(`archive:${text}`);
  const file = text.startsWith("file://") ? fileURLToPath(text) : absolute(text);
  if (isFolder(file) || (!isFile(file) && text.includes(":"))) return parseSource(text);
  return parseSource(`archive:${portablePath(file, agentFolder)}`);
}

/** An http or https URL that may be written into the lock. */
export function webAddress(text: string): string {
  const url = /^https?:\/\/\S+$/.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url) throw invalidArgument(`${JSON.stringify(text)} is not an https URL.`);
  if (!url.username && !url.password) return text;
  throw invalidArgument("That URL holds a credential, which must not go into tenon.lock.");
}

/** Relative if it lies in the agent's repository, and so moves with a clone of that. */
export function portablePath(path: string, agentFolder: string): string {
  const top = foldersUp(agentFolder).find((folder) => existsSync(join(folder, ".git")));
  return isWithin(top ?? agentFolder, path) ? rebase(path, agentFolder, agentFolder) : path;
}

export function absolute(path: string, from = process.cwd()): string {
  const expanded = path.replace(/^~(?=\/)/, () => homedir());
  return resolve(from, expanded);
}

/** The source of just what was pinned. A path has no version, and stays as it is. */
export function exactSource(
  pin: { source: string } & Partial<Record<"version" | "commit" | "folder", string>>,
): string {
  const { source, version, commit, folder } = pin;
  if (commit) return `${source}#${commit}${folder ? `:${folder}` : ""}`;
  return version ? `${source}@${version}` : source;
}

/** A path that was given in the folder `from`, as it is written in the folder `to`. */
export function rebase(path: string, from: string, to: string): string {
  const near = relative(to, absolute(path, from));
  return /^\.\.(\/|$)/.test(near) ? near : `./${near}`;
}
