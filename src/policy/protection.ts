import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { below, entriesOf, fold, isWithin, linksOnTheWay, realEntry, realPath } from "./paths.js";
import type { Access } from "./permission.js";
import type { PolicyOptions } from "./policy.js";
import type { PathRequest } from "./rule.js";

const SECRET = "a secret file";
const STATE = "Tenon's own data";
const GIT = "a file from which git runs commands";
const ON_THE_WAY = "on the way to a protected file";

const KEPT_MS = 1000;

export const CONFIG_NAMES = ["tenon.yaml", "tenon.yml", "tenon.toml", "tenon.json"];
const HOME_SECRETS = [
  ...[".ssh", ".aws", ".gnupg", ".azure", ".kube", ".docker/config.json", ".password-store"],
  ...[".config/gcloud", ".config/gh", ".cargo/credentials.toml", ".cache/huggingface/token"],
  ...[".npmrc", ".pypirc", ".netrc", ".pgpass", ".git-credentials", "Library/Keychains"],
];

// These are tested against folded paths.
const STATE_NAME = /(^|\/)\.tenon(\/|$)/;
const SECRET_FOLDER = /(^|\/)\.(ssh|aws|gnupg)(\/|$)/;
const SECRET_NAME =
  /^(\.env(rc)?([._-].*)?|.*\.(env|pem|key|p12|pfx|jks|keystore|ppk)|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|\.(netrc|pgpass|pypirc|git-credentials))$/;
const HARMLESS_NAME =
  /[._-](example|sample|template|dist)(\.env)?$|^(example|sample)\.env$|^cacert\.pem$/;
const PROCESS = /^\/proc\/(\d+|self|thread-self)(\/|$)/;
const GIT_CONTROL =
  /(^|\/)\.git(\/((modules|worktrees)\/.+\/)?(hooks(\/.*)?|config(\.worktree)?|commondir))$/;
const GIT_ITSELF = /(^|\/)\.git$/;

interface ProtectedPath {
  path: string;
  what: string;
  /** Whether reading is refused as well as writing. */
  hidden: boolean;
}

export interface Protection {
  /** The protected paths that are known without a search. They need not exist. */
  places: readonly ProtectedPath[];
  /** The links that lead to those. Whoever replaces one puts other files in their place. */
  links: readonly string[];
  /** The folders of skills, which may be read without a grant. */
  skills: readonly string[];
  /** What the path is, if it is protected against this access. */
  refuses(request: PathRequest): string | undefined;
}

/** Resolving the protected places costs far more than a verdict, so the result is kept for a moment. */
export function currentProtection(options: PolicyOptions, workspace: string): () => Protection {
  let kept: { key: string; until: number; protection: Protection } | undefined;
  return () => {
    const key = [...options.pluginCode(), ...(options.skillFolders?.() ?? [])].join("\0");
    if (kept?.key !== key || kept.until < performance.now()) {
      kept = {
        key,
        until: performance.now() + KEPT_MS,
        protection: protectionOf(options, workspace),
      };
    }
    return kept.protection;
  };
}

function protectionOf(options: PolicyOptions, workspace: string): Protection {
  const named = placesOf(options);
  const places = named.flatMap((place) =>
    [...new Set([realEntry(place.path), realPath(place.path)])].map((path) => ({ ...place, path })),
  );
  const links = linksOnTheWay(named.map(({ path }) => path));
  const onTheWay = [...links, ...places.map(({ path }) => path)].map(fold);
  const root = fold(workspace);
  const folded = places.map((place) => ({ ...place, path: fold(place.path) }));
  const near = folded
    .filter(({ path }) => isWithin(root, path) || isWithin(path, root))
    .filter((place) => !holdsWorkspace(place, root));
  const skills = options.skillFolders?.() ?? [];
  const foldedSkills = skills.map(fold);

  function protectedAs(kind: Access, path: string): string | undefined {
    const inWorkspace = below(root, path);
    const skill = kind === "fs:read" ? foldedSkills.find((at) => isWithin(at, path)) : undefined;
    for (const place of inWorkspace === undefined ? folded : near) {
      // Skills may be kept among Tenon's own data, as in `TENON_HOME/skills`.
      if (skill && place.what === STATE && below(place.path, skill)) continue;
      if ((place.hidden || kind === "fs:write") && isWithin(place.path, path)) return place.what;
    }
    // The names of the folders above the workspace, or a skill, say nothing about what is in it.
    const inner = skill ? below(skill, path) : inWorkspace;
    return PROCESS.test(path) ? SECRET : protectedByName(kind, inner ?? path);
  }

  const leadsOn = (path: string): boolean => onTheWay.some((place) => isWithin(path, place));

  return {
    places: places.filter((place) => !holdsWorkspace(place, workspace)),
    links,
    skills,
    refuses: ({ kind, path, written, entry }) =>
      protectedAs(kind, fold(path)) ??
      (written === path ? undefined : protectedAs(kind, fold(written))) ??
      (entry && kind === "fs:write" && leadsOn(fold(path)) ? ON_THE_WAY : undefined),
  };
}

/** An operator may keep a workspace inside `TENON_HOME`. */
function holdsWorkspace(place: ProtectedPath, workspace: string): boolean {
  return place.what === STATE && Boolean(below(place.path, workspace));
}

/** Git must write inside `.git`, but whoever replaces the entry itself brings their own hooks. */
export function isGitEntry(path: string): boolean {
  return GIT_ITSELF.test(fold(path));
}

/** False for a file, by its folded name, that no name rule protects unless its folder is protected too. */
export function mayBeProtected(name: string): boolean {
  return name.startsWith(".") || SECRET_NAME.test(name) || GIT_CONTROL.test(`.git/${name}`);
}

function protectedByName(kind: Access, path: string): string | undefined {
  const name = path.slice(path.lastIndexOf("/") + 1);
  if (STATE_NAME.test(path)) return STATE;
  if (SECRET_FOLDER.test(path)) return SECRET;
  if (SECRET_NAME.test(name) && !HARMLESS_NAME.test(name)) return SECRET;
  if (kind === "fs:write" && (GIT_CONTROL.test(path) || GIT_ITSELF.test(path))) return GIT;
  return undefined;
}

function placesOf(options: PolicyOptions): ProtectedPath[] {
  const { workspace, folder, home, configFile, storeFile, siblings } = options;
  const places = (what: string, hidden: boolean, paths: readonly string[]): ProtectedPath[] =>
    paths.map((path) => ({ path: resolve(folder, path), what, hidden }));
  const store = storeFile ? ["", "-wal", "-shm", "-journal"].map((end) => storeFile + end) : [];
  // Where there is no repository yet, `git init` must be able to make its config.
  const gitConfig = existsSync(join(workspace, ".git")) ? ["config"] : [];
  const git = ["hooks", "commondir", ...gitConfig].map((name) => join(workspace, ".git", name));
  const secrets = HOME_SECRETS.map((name) => join(homedir(), name));
  return [
    ...places(STATE, true, [".tenon", home, ...store, ...linkedState(options)]),
    ...places("the agent's config", true, [...CONFIG_NAMES, ...(configFile ? [configFile] : [])]),
    ...places("another agent's config", true, siblings?.configs ?? []),
    ...places("in the folder of agents", false, wouldAddAgents(options)),
    ...places(SECRET, true, secrets),
    ...places("the lock file", false, ["tenon.lock"]),
    ...places("an enabled plugin's code", false, options.pluginCode()),
    ...places(GIT, false, git),
  ];
}

/** Tenon's own data is protected also where a link has put it elsewhere. */
function linkedState({ folder, home, workspace }: PolicyOptions): string[] {
  const folders = [".tenon", ".tenon/data"].map((name) => join(folder, name));
  const links = folders.flatMap((at) =>
    entriesOf(at).flatMap((entry) => (entry.isSymbolicLink() ? [join(at, entry.name)] : [])),
  );
  const own = links.filter((link) => dirname(link) !== resolve(home));
  return [...own, join(home, "cache")].filter(
    (path) => !isWithin(realPath(path), realPath(workspace)),
  );
}

/** Where a file that is written from the workspace could become an agent, or an agent's plugin. */
function wouldAddAgents({ siblings, folder, workspace }: PolicyOptions): string[] {
  if (!siblings) return [];
  const [agents, root] = [realPath(siblings.folder), realPath(workspace)];
  if (isWithin(root, agents)) return [agents];
  if (dirname(root) !== agents || root === realPath(folder)) return [];
  return [...CONFIG_NAMES, "config.yaml"].map((name) => join(root, name));
}
