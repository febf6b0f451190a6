// Runs before every command: asks about a stranger's config, or with --confined, cuts it down.
import { openSync } from "node:fs";
import { isatty, ReadStream } from "node:tty";
import type { Command } from "commander";
import { attempt, invalidArgument, TenonError } from "../base/errors.js";
import { type Config, type Given, loadConfig, setConfigReader } from "../config/index.js";
import type { Item } from "../runtime/consent/index.js";
import type { Consent } from "../runtime/consent/record.js";
import { isSecondProcess } from "./commands/mcp.js";
import { describeItems, describeLeftOut, nameOf } from "./display/consent.js";
import { commandLine } from "./display/ending.js";
import { printNote } from "./display/print.js";
import type { Flags } from "./flags.js";

/** These run nothing of the config, and contact none of its addresses. */
const HARMLESS = ["init", "trust", "plugin new", "plugin remove", "plugin search", "mcp add"];
/** These fetch from the addresses in the lock, unless they are given a source. */
const INSTALLING = ["plugin add", "plugin update", "plugin outdated"];

export async function checkConsent(command: Command): Promise<void> {
  const flags = command.optsWithGlobals<Flags>();
  const name = [command.parent?.parent && command.parent.name(), command.name()]
    .filter(Boolean)
    .join(" ");
  if (HARMLESS.includes(name) || name.startsWith("marketplace ")) return;
  if (flags.confined) confine(name);
  if (INSTALLING.includes(name))
    return checkInstall(name === "plugin add" ? command.args[0] : undefined, flags);
  await checkConfigs(name, command.args, flags);
}

/** Comes before anything of a config is started. */
export async function checkConfigs(name: string, args: string[], flags: Flags): Promise<void> {
  if (flags.confined || !isOnTerminal()) return;

  // The command gets the very config that was checked, whatever the file holds by then.
  const read = readingOnce(loadConfig);
  setConfigReader(read);
  const { consentOf } = await import("../runtime/consent/record.js");
  for (const given of await configsOf(name, args, flags)) {
    // The command reports one that cannot be read.
    const config = await read(given).catch(() => undefined);
    if (config) await ask(await consentOf(config), ({ usedBy }) => !usedBy, { config: given });
  }
}

/** It has a review of its own and imports a plugin only confined, so only its addresses count. */
async function checkInstall(source: string | undefined, flags: Flags): Promise<void> {
  if (!flags.confined && !isOnTerminal()) return;
  const { parseTyped } = await import("../host/lock/source.js");
  if (source !== undefined && attempt(() => parseTyped(source, "."))?.kind === "path") return;
  const isUsed = ({ usedBy }: Item): boolean =>
    usedBy === "install" || (usedBy === "restore" && source === undefined);
  const { consentOf } = await import("../runtime/consent/record.js");
  const consent = await consentOf(await loadConfig(flags.config));
  if (!flags.confined) return ask(consent, isUsed, flags);
  const used = consent.items.filter(({ item }) => isUsed(item));
  if (used.length === 0) return;
  throw invalidArgument(
    `--confined contacts none of the folder's addresses, so nothing was installed. To use these, leave it out:\n${describeItems(used, consent.config)}`,
  );
}

function confine(name: string): void {
  if (name === "plugin test")
    throw invalidArgument(
      "A plugin's tests cannot be confined. Read them, and leave out --confined.",
    );
  setConfigReader(
    readingOnce(async (given) => {
      const { readConfined } = await import("../runtime/consent/index.js");
      const { config, leftOut } = await readConfined(given);
      if (leftOut.length > 0)
        printNote(
          `--confined leaves this out of ${nameOf(config)}:\n${describeLeftOut(leftOut)}\n`,
        );
      return config;
    }),
  );
}

function readingOnce(read: (given: Given) => Promise<Config>): (given: Given) => Promise<Config> {
  const configs = new Map<Given, Promise<Config>>();
  return (given) => {
    const config = configs.get(given) ?? read(given);
    configs.set(given, config);
    return config;
  };
}

async function configsOf(
  name: string,
  args: string[],
  flags: Flags,
): Promise<(string | undefined)[]> {
  if (name !== "serve" && name !== "sync") return [flags.config];
  const folder = name === "sync" ? (await import("./commands/sync.js")).folderAmong(args) : args[0];
  const { agentSources } = await import("../server/find-agents.js");
  return agentSources(folder, flags.config).map(({ config }) => config);
}

/** A person may redirect one stream. A program that starts Tenon often leaves it just one. */
function isOnTerminal(): boolean {
  return !isSecondProcess() && [0, 1, 2].filter((fd) => isatty(fd)).length >= 2;
}

async function ask(consent: Consent, isUsed: (item: Item) => boolean, flags: Flags): Promise<void> {
  const { config, items, isKnown } = consent;
  const open = items.filter(({ item, status }) => status !== "accepted" && isUsed(item));
  const accept = (): void => consent.accept(({ item }) => isUsed(item));
  // This only tidies the record, and must not stop a command.
  if (open.length === 0) return attempt(accept);

  const output = process.stderr.isTTY ? process.stderr : process.stdout;
  const title = isKnown
    ? "is not as you accepted it. This is new or has changed"
    : "needs your consent for this";
  const runsCode = open.some(({ item }) => item.kind === "code");
  const advice = `Accept only if you trust its author${runsCode ? ": its code can do all that you can" : ""}.`;
  output.write(`${nameOf(config)} ${title}:\n${describeItems(open, config)}\n\n${advice}\n`);

  const { askToAccept } = await import("./display/ask.js");
  // Standard input may be a pipe that holds the task.
  const input = isatty(0)
    ? process.stdin
    : attempt(() => new ReadStream(openSync("/dev/tty", "r")));
  const isAccepted = input !== undefined && (await askToAccept(input, output));
  if (input !== process.stdin) input?.destroy();
  if (isAccepted) return accept();
  throw new TenonError(
    "permission_denied",
    `Not accepted, so nothing was run. To go on without all that, add --confined. To accept it, run: ${commandLine(["trust"], flags)}`,
  );
}
