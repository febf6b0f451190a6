// What a confined program needs, read from its command and its scripts. It is a guess that a person
// reviews: whatever it misses is refused when the program runs, with the grant that would allow it.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, normalize } from "node:path";
import { isFolder } from "../../base/files.js";
import { isWithin } from "../../policy/index.js";
import { type Need, needs } from "../needs.js";
import { connectionsOf } from "./network.js";
import { type Script, scriptsRunBy } from "./scripts.js";

export interface Program {
  /** The subject of a reason: "a Stop hook". */
  who: string;
  /** A shell's line, or a program and its arguments. */
  command: string | readonly string[];
  /** The real paths of the plugin's own code. */
  places: readonly string[];
  /** The variables that the plugin's files give it. */
  given?: readonly string[];
  /** Set if the caller knows what the command itself needs. */
  onlyScripts?: boolean;
  /** Set if it is given `CLAUDE_ENV_FILE`. */
  hasEnvFile?: boolean;
}

/** The shell, the sandbox or the adapter sets these, or the user's value would lead out of the sandbox. */
const PROVIDED =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TMP(DIR)?|TEMP|TERM|TZ|LANG(UAGE)?|(OLD)?PWD|SHLVL|HOSTNAME|IFS|RANDOM|SECONDS|LINENO|REPLY|OPT(ARG|IND)|OSTYPE|PPID|E?UID|FUNCNAME|PIPESTATUS|ARGUMENTS|DISPLAY|TMUX\w*|SSH_\w+|CLAUDECODE|PYTHON\w+|NODE_\w+|(BASH|ZSH|EPOCH|LC_|XDG_|DBUS_)\w*|\w+_PROXY|(CLAUDE_)?PLUGIN_\w+|CLAUDE_(PROJECT_DIR|ENV_FILE|SKILL_DIR|CONFIG_DIR|(CODE_)?SESSION_ID)|GEMINI_(PROJECT_DIR|CWD|SESSION_ID))$/;

/** The second group is there if the script has a value of its own to fall back on. */
const SHELL_USE = /(?<!\\)\$\{?([A-Z][A-Z\d_]+)\b(:?[-=+](?=[^}]))?/g;
const CODE_USE =
  /(?:\benv\.|\b(?:env|environ|ENV)\[["']|\b(?:getenv|environ\.get|env\.get)\(\s*["'])([A-Z][A-Z\d_]+)\b["']?\]?(\)? ?(?:,|\|\||\?\?|or\b|[!=]==?) ?(?!["']{2}))?/g;
const SHELL_SETS =
  /\b([A-Z][A-Z\d_]+)\+?=(?!"?\$\{?\1\b)|\b(?:read|for|local|declare|mapfile|readarray|printf -v)\b([^\n;<=$]*)/g;
const LIKE_A_KEY = /(KEY|TOKEN|SECRET|PASSWORD)$/;

/** Every program sees these, or has its own. */
const OF_THE_SYSTEM = /^\/(usr|s?bin|lib\w*|etc|opt|nix|dev|proc|sys|run|System|Library)(\/|$)/;
const READS = /^(cat|source|\.|head|tail|grep|jq|ls|find|(ba|z)?sh|node|python[\d.]*)$/;

export async function programNeeds({
  who,
  command,
  places,
  given = [],
  onlyScripts,
  hasEnvFile,
}: Program): Promise<Need[]> {
  const quote = (word: string): string => `"${word.replace(/["\\`]/g, "\\$&")}"`;
  const line = typeof command === "string" ? command : command.map(quote).join(" ");
  const scripts = (await scriptsRunBy(line, places)).slice(onlyScripts ? 1 : 0);
  const connections = scripts.flatMap((script) => connectionsOf(script, scripts));
  const logins = connections.some(({ program }) => program === "gh")
    ? ["GH_TOKEN", "GITHUB_TOKEN"].filter(isSet).slice(0, 1)
    : [];
  const setsUp = hasEnvFile && scripts.some(({ text }) => text.includes("CLAUDE_ENV_FILE"));
  return [
    ...needs(setsUp ? ["shell"] : [], `${who} writes code that runs before the agent's commands`),
    ...connections.map(({ program, ...need }) => ({
      ...need,
      reason: `${who} ${program ? `runs ${program}` : "makes web requests"}`,
    })),
    ...logins.map((name) => ({ permission: `env:${name}`, reason: `${who} runs gh` })),
    ...variablesOf(scripts)
      .filter((name) => !given.includes(name))
      .map((name) => ({ permission: `env:${name}`, reason: `${who} reads it` })),
    ...scripts.flatMap((script) => fileNeeds(script, who, places)),
  ];
}

export function isSet(name: string): boolean {
  return Object.hasOwn(process.env, name);
}

/** Scripts have many switches that nobody sets. So one counts if it is set now, or if it is a key. */
function variablesOf(scripts: readonly Script[]): string[] {
  const assigned = new Set(
    scripts
      .filter(({ shell }) => shell)
      .flatMap(({ text }) => [...text.matchAll(SHELL_SETS)])
      .flatMap(([, name, names = ""]) => name ?? names.split(/\s+/)),
  );
  return scripts
    .flatMap(({ text, shell }) => [...text.matchAll(shell ? SHELL_USE : CODE_USE)])
    .flatMap(([, name = "", fallback]) =>
      isSet(name) || (!fallback && LIKE_A_KEY.test(name)) ? [name] : [],
    )
    .filter(
      (name) =>
        (!assigned.has(name) || (isSet(name) && LIKE_A_KEY.test(name))) && !PROVIDED.test(name),
    );
}

/** The files outside the workspace that a shell's script names in full. */
function fileNeeds({ shell }: Script, who: string, places: readonly string[]): Need[] {
  if (!shell) return [];
  const home = homedir();
  const pathsIn = (words: readonly string[]): string[] =>
    words
      .map((word) => word.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => home))
      .filter((word) => isAbsolute(word) && !/[$*?[{\0]/.test(word))
      .map((word) => normalize(word))
      .filter((path) => !OF_THE_SYSTEM.test(path) && !places.some((own) => isWithin(own, path)));
  // It has a home and a /tmp of its own, so it works without the user's.
  const isOwn = (path: string): boolean => [home, "/tmp"].some((top) => isWithin(top, path));
  const isNarrow = (path: string): boolean => !isWithin(path, home) && dirname(path) !== "/";

  const named = shell.commands.flatMap(([program, ...args]) =>
    [program, ...(READS.test(basename(program?.text ?? "")) ? args : [])].flatMap(
      (word) => word?.text ?? [],
    ),
  );
  const read = pathsIn(named).filter((path) => existsSync(path) && isNarrow(path));
  const written = pathsIn(shell.outputs)
    .filter((path) => !isOwn(path))
    .map((path) => (existsSync(path) ? path : dirname(path)))
    .filter((path) => existsSync(path) && isNarrow(path));
  return [
    ...read.map((path) => ({
      permission: `fs:read:${path}`,
      reason: `${who} reads ${isFolder(path) ? "there" : "it"}`,
      isOptional: isOwn(path),
    })),
    ...written.flatMap((path) =>
      ["fs:read", "fs:write"].map((kind) => ({
        permission: `${kind}:${path}`,
        reason: `${who} writes there`,
      })),
    ),
  ];
}
