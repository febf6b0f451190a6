// Programs such as npx and uvx, which fetch a server's code from a registry and then run it.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { attempt } from "../../base/errors.js";
import { type McpServer, permissionFor } from "./server.js";

export const INSTALL_SECONDS = 300;

type Variables = Record<string, string>;

interface Installer {
  /** Matches its command line. */
  starts: RegExp;
  /** The flags that name a registry. */
  flags: RegExp;
  /** The variables that name the registry. A confined server is given all of them. */
  variables: readonly string[];
  /** The registry in the user's own files, which a confined server cannot read. */
  inFiles(words: readonly string[]): string | undefined;
  /** The default registry, and then the other addresses that it sends a client to. */
  defaults: readonly [string, ...string[]];
  always?: Variables;
  /** Keeps it from asking the registry for what it has. */
  fromCache?: Variables;
}

/** A program may be given by its path, or stand behind `env` or `sh -c`. */
const running = (programs: string): RegExp => new RegExp(`(^|[\\s/;&])(${programs})( |$)`);

const INSTALLERS: readonly Installer[] = [
  {
    starts: running("npx|bunx|pnpx|(pnpm|yarn) dlx|npm (exec|x)|bun (x|run|install)"),
    flags: /^--registry$/,
    variables: ["npm_config_registry", "BUN_CONFIG_REGISTRY", "YARN_NPM_REGISTRY_SERVER"],
    inFiles(words) {
      const file = variable(process.env, "npm_config_userconfig") ?? join(homedir(), ".npmrc");
      const scope = words.map((word) => /^(@[\w-]+)\//.exec(word)?.[1]).find(Boolean);
      return (scope && setting(file, `${scope}:registry`)) || setting(file, "registry");
    },
    defaults: ["https://registry.npmjs.org/"],
    // By default, npm takes over a minute to give up on a registry.
    always: {
      npm_config_update_notifier: "false",
      npm_config_audit: "false",
      npm_config_fetch_retries: "1",
      npm_config_fetch_retry_mintimeout: "500",
    },
    fromCache: { npm_config_prefer_offline: "true" },
  },
  {
    starts: running("uvx|uv( --?[\\w-]+([ =]\\S+)?){0,4} (tool run|run)|pipx run"),
    flags: /^(-i|--(default-index|index|index-url|extra-index-url))$/,
    variables: ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"],
    inFiles() {
      const own = process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
      const files = ["uv/uv.toml", "pip/pip.conf"].map((file) => join(own, file));
      return [...files, join(homedir(), ".pip/pip.conf"), "/etc/uv/uv.toml", "/etc/pip.conf"]
        .map((file) => setting(file, "index[-_]url") ?? defaultIndex(file))
        .find(Boolean);
    },
    defaults: ["https://pypi.org/simple", "https://files.pythonhosted.org"],
    fromCache: { UV_OFFLINE: "1" },
  },
  {
    starts: running("go run \\S+@\\S+"),
    flags: /^$/,
    variables: ["GOPROXY"],
    inFiles: () => undefined,
    defaults: ["https://proxy.golang.org", "https://sum.golang.org"],
  },
];

export interface Installation {
  /** The permissions to reach the registry, and any repository that the command names. */
  hosts: string[];
  /** What a confined server is given, unless it sets them itself. */
  env: Variables;
  fromCache: Variables;
}

/** Set if the server's command fetches its code. */
export function installationOf({ command = [], env = {} }: McpServer): Installation | undefined {
  const line = command.join(" ");
  const installer = INSTALLERS.find(({ starts }) => starts.test(line));
  if (!installer) return undefined;
  const { flags, variables, defaults, always, fromCache = {} } = installer;
  const words = line.split(/[\s=]+/);
  const first = (from: NodeJS.ProcessEnv): string | undefined =>
    variables.map((name) => addressIn(variable(from, name))).find(Boolean);
  const flagged = words.flatMap((word, at) =>
    flags.test(words[at - 1] ?? "-") ? [{ flag: words[at - 1], url: addressIn(word) }] : [],
  );
  const registry =
    flagged.find(({ flag, url }) => url && !/^--(extra-index-url|index)$/.test(`${flag}`))?.url ??
    first(env) ??
    first(process.env) ??
    addressIn(installer.inFiles(words)) ??
    defaults[0];
  const isDefault = new URL(registry).host === new URL(defaults[0]).host;
  const repositories = words.map((word) => addressIn(/git\+(https?:.*)/.exec(word)?.[1]));
  const addresses = [
    ...(isDefault ? defaults : [registry]),
    ...flagged.map(({ url }) => url),
    ...repositories,
  ].filter((url) => url !== undefined);
  const named = first(env) || isDefault ? [] : variables.map((name) => [name, registry]);
  return {
    hosts: [...new Set(addresses.map(permissionFor))],
    env: { ...always, ...Object.fromEntries(named) },
    fromCache,
  };
}

/** Without its user and password, which are not for a stranger's program. */
function addressIn(text: string | undefined): string | undefined {
  const [first = ""] = text?.split(/[,|]/) ?? [];
  if (!/^https?:\/\/[^$]+$/.test(first) || !URL.canParse(first)) return undefined;
  return Object.assign(new URL(first), { username: "", password: "" }).href;
}

/** npm takes its variables in any letter case. */
function variable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const key = Object.keys(env).find((other) => other.toLowerCase() === name.toLowerCase());
  return env[name] || (key && env[key]) || undefined;
}

function textOf(file: string): string {
  return attempt(() => readFileSync(file, "utf8")) ?? "";
}

/** The last `key = value` in an INI or TOML file. */
function setting(file: string, key: string): string | undefined {
  return lastValue(textOf(file), key);
}

function lastValue(text: string, key: string): string | undefined {
  const line = new RegExp(`^[ \\t\\uFEFF]*${key}[ \\t]*[=:][ \\t]*["']?([^\\s"']+)`, "gim");
  return [...text.matchAll(line)].at(-1)?.[1];
}

/** The `[[index]]` of a uv.toml that takes the place of PyPI. */
function defaultIndex(file: string): string | undefined {
  const tables = textOf(file).split(/^[ \t]*\[/m);
  return lastValue(tables.find((table) => lastValue(table, "default") === "true") ?? "", "url");
}
