// The hosts that a command or a script connects to, as far as its text tells.
import { basename } from "node:path";
import { permissionProblem } from "../../policy/index.js";
import type { Script } from "./scripts.js";

export interface Connection {
  permission: string;
  /** The program that makes it, if it is no call in the script's own code. */
  program?: string;
  isOptional?: boolean;
}

const NPM = ["registry.npmjs.org"];
const PYPI = ["pypi.org", "files.pythonhosted.org"];

/** Commands that connect, and where to. With no hosts, the command's own words say where. */
const COMMANDS: [RegExp, string[]?][] = [
  [/^(curl|wget) (?!--version)/],
  [/^git (-[Cc] \S+ )*(clone|fetch|pull|push|ls-remote)( |$)/],
  [/^gh( (?!--version)|$)/, ["api.github.com"]],
  [
    /^(npx|bunx|pnpx) (?!--no)|^(npm|pnpm|yarn|bun) (install|i|ci|add|dlx|view|outdated|audit)( |$)/,
    NPM,
  ],
  [/^(uvx|pipx) |^uv (run|sync|tool|pip) |^(python[\d.]* -m )?pip3? install /, PYPI],
];

const CALLS =
  /(?<![\w.])fetch\(|\burlopen\(|\b(requests|httpx|axios)\.(get|post|put|request|\w*Client|Session)\(|\bhttps?\.(get|request)\(/;
const ADDRESS = /\bhttps?:\/\/([\w.-]+|\[[\da-f:]+\])(:\d+)?(?![\w.$:{@-])/gi;
const QUOTED_ADDRESS = new RegExp(`(?<=["'\`=]|:-)${ADDRESS.source}`, "gi");
/** These name a format. */
const NO_SERVICE = /(^|\.)(w3\.org|json-schema\.org)$/;

export function connectionsOf(script: Script, all: readonly Script[]): Connection[] {
  // An address is often kept in a variable, or in another file.
  const nearby = (): string[] =>
    [[script], all]
      .map((some) => some.flatMap(({ text }) => hostsIn(text, QUOTED_ADDRESS)))
      .find((hosts) => hosts.length > 0) ?? ["*"];
  if (script.shell) {
    const commands = script.shell.commands.map((words) => words.map(({ text }) => text));
    let known: string[] | undefined;
    return commands.flatMap((words) => connectionsOfCommand(words, () => (known ??= nearby())));
  }
  return CALLS.test(script.text) ? nearby().map((host) => ({ permission: `net:${host}` })) : [];
}

/** `nearby` gives the hosts for a download whose own words name none. */
export function connectionsOfCommand(
  [path = "", ...args]: readonly string[],
  nearby = (): string[] => ["*"],
): Connection[] {
  const program = basename(path);
  const line = [program, ...args].join(" ");
  const [matched, fixed] = COMMANDS.find(([pattern]) => pattern.test(`${line} `)) ?? [];
  if (!matched) return [];
  const named = args.flatMap((word) => (/^https?:/i.test(word) ? hostsIn(word, ADDRESS) : []));
  // All hosts are too much to ask for the sake of one remote, which the user can name.
  if (program === "git" && named.length === 0)
    return [
      {
        permission: "net:*",
        program: "git with a remote, whose host alone would do",
        isOptional: true,
      },
    ];
  const hosts = fixed ?? (named.length > 0 ? named : nearby());
  return hosts.map((host) => ({ permission: `net:${host}`, program }));
}

function hostsIn(text: string, pattern: RegExp): string[] {
  const hosts = [...text.matchAll(pattern)].map(([, name = "", port = ""]) => name + port);
  return [...new Set(hosts.map((host) => host.toLowerCase()))].filter(
    (host) => !NO_SERVICE.test(host) && !permissionProblem(`net:${host}`),
  );
}
