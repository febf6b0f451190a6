import { invalidArgument, TenonError } from "../../../base/errors.js";
import { grantsBeyond } from "../../../host/lock/verify.js";
import { acceptReviewed } from "../../../runtime/consent/record.js";
import {
  type Added,
  addPlugins,
  type Confirm,
  type InstallOptions,
  NEEDED,
  removePlugin,
  restorePlugins,
} from "../../../runtime/plugins/install.js";
import { withPinnedTools } from "../../../runtime/plugins/mcp-changes.js";
import { findOutdated, updatePlugins } from "../../../runtime/plugins/update.js";
import { askToAccept } from "../../display/ask.js";
import { clean, printJson, printNote, printTable, printText } from "../../display/print.js";
import { Progress } from "../../display/progress.js";
import { Screen } from "../../display/screen.js";
import { EXIT, interruptSignal } from "../../exit.js";
import type { Flags } from "../../flags.js";
import { showChanges } from "./changes.js";
import { describeReview, inline } from "./review.js";
import { reviewTools } from "./tool-changes.js";

type AddFlags = Flags & { yes?: boolean; grant?: string[] };

export async function add(flags: AddFlags, source?: string): Promise<number> {
  if (source === undefined && flags.grant)
    throw invalidArgument("--grant needs a plugin to grant to. Name its source.");
  const { screen, options, confirm } = asking(flags);
  screen.status(source === undefined ? "Restoring" : `Reading ${source}`);
  if (source === undefined) return restore(flags, options, screen);

  const added = await addPlugins(source, confirm, options).finally(() => screen.clearStatus());
  if (flags.json) printJson(added.map(toRow));
  if (added.some(({ status }) => status === "declined")) throw declined("nothing was changed");
  await report(flags, added);
  return EXIT.done;
}

export async function update(flags: AddFlags, name?: string): Promise<number> {
  const named = flags.grant?.find((permission) => permission !== NEEDED);
  if (name === undefined && named)
    throw invalidArgument(`--grant ${named} would go to every plugin. Name the one to update.`);
  const { screen, options, confirm, ask } = asking(flags);
  const { isServer } = await withPinnedTools(name, flags.config);
  screen.status("Looking for updates");
  const { added = [], failed = [] } = isServer
    ? {}
    : await updatePlugins(name, confirm, options).finally(() => screen.clearStatus());
  const left = added.filter(({ status }) => status === "declined");
  await report(
    flags,
    added.filter((plugin) => !left.includes(plugin)),
  );
  for (const { error } of failed) printNote(`error: ${error}`);
  const staying = left.map(({ review }) => review.name);
  const tools = await reviewTools(flags, { only: name, except: staying }, screen, ask);
  const withChanges = tools.filter(({ status }) => status !== "unchanged");
  if (flags.json) printJson([...added.map(toRow), ...failed, ...withChanges]);
  if (added.length + failed.length + tools.length === 0) printNote("No plugin is pinned here.");
  staying.push(...tools.filter(({ status }) => status === "declined").map((it) => it.name));
  if (staying.length > 0) throw declined(`the pin of ${staying.join(", ")} stays as it is`);
  return failed.length > 0 ? EXIT.failed : EXIT.done;
}

export async function outdated(flags: Flags): Promise<number> {
  const { screen, options } = asking(flags);
  screen.status("Looking for updates");
  const { rows, failed } = await findOutdated(options).finally(() => screen.clearStatus());
  if (flags.json) printJson([...rows, ...failed]);
  else if (rows.length > 0) {
    const body = rows.map((row) => [row.name, row.pinned, row.newest, inline(row.why)]);
    printTable(["NAME", "PINNED", "NEWEST", "WHY"], body);
    printNote("To review the changes, run: tenon plugin update [NAME]");
  } else if (failed.length === 0) printText("Every pinned plugin is up to date.");
  for (const { error } of failed) printNote(`error: ${error}`);
  return failed.length > 0 ? EXIT.failed : EXIT.done;
}

const canAsk = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

interface Asking {
  screen: Screen;
  options: InstallOptions;
  confirm: Confirm;
  ask(): Promise<boolean>;
}

/** How a command shows a review, and gets its answer. */
function asking(flags: AddFlags): Asking {
  const { config, grant = [] } = flags;
  const signal = interruptSignal();
  const screen = new Screen(process.stderr);
  const ask = async (): Promise<boolean> =>
    flags.yes || (canAsk() && askToAccept(process.stdin, process.stderr, signal));
  const confirm: Confirm = (reviews) => {
    screen.clearStatus();
    for (const review of reviews) {
      showChanges(screen, review, flags.verbose);
      screen.line(`${describeReview(review)}\n`);
    }
    return ask();
  };
  const mayRun = async (command: string, isPinned: boolean): Promise<boolean> => {
    screen.clearStatus();
    screen.line(
      "A command makes this plugin. It runs confined, without the network or your files:",
    );
    screen.line(`  ${inline(command)}\n`);
    // Running a new command is more than accepting code that has been shown.
    return flags.yes ? isPinned || grant.includes(NEEDED) : ask();
  };
  const offersNeeds = canAsk() && !flags.yes;
  const { logger } = new Progress(undefined, flags);
  return { screen, confirm, ask, options: { config, logger, signal, grant, offersNeeds, mayRun } };
}

function declined(result: string): Error {
  if (canAsk()) return new TenonError("plugin_failed", `Not accepted, so ${result}.`);
  return invalidArgument(
    `There is no terminal to ask on, so ${result}. To accept, run this again with --yes. To grant what it needs too, add --grant needed.`,
  );
}

async function report(flags: AddFlags, added: readonly Added[]): Promise<void> {
  // Under --confined, the review does not show the trust and the grants that the config gives.
  const reviewed = flags.confined ? [] : added.filter(({ status }) => status !== "unchanged");
  for (const { review } of reviewed) await acceptReviewed(flags.config, review, !flags.yes);
  if (!flags.json) for (const plugin of added) printText(clean(describeOutcome(plugin)));
}

function toRow({ review, status, enabled, granted }: Added): object {
  const { name, version, trust, pin, lacks, unset, shadows, contents } = review;
  const { source, hash, permissions } = pin;
  const found = { name, version, source, hash, trust, permissions };
  const needsGrant = (granted ? review.stillLacks : lacks).map(({ permission }) => permission);
  const grants = { needs: lacks, granted: granted ? review.grants : [], needsGrant };
  const parts = { runs: contents?.runs, leftOut: contents?.notices };
  return { ...found, status, enabled, ...grants, unset, shadows, ...parts };
}

async function restore(flags: Flags, options: InstallOptions, screen: Screen): Promise<number> {
  const results = await restorePlugins(options).finally(() => screen.clearStatus());
  if (flags.json) printJson(results);
  for (const { name, status, error } of flags.json ? [] : results) {
    if (status === "failed") screen.line(`error: ${name} was not restored. ${error}`);
    else printText(status === "restored" ? `Restored ${name}.` : `${name} is as pinned.`);
  }
  if (results.length === 0)
    screen.line("No plugin is pinned here. To add one, give an npm name, a git URL or a path.");
  return results.some(({ status }) => status === "failed") ? EXIT.failed : EXIT.done;
}

export async function remove(flags: Flags, name: string): Promise<void> {
  const removed = await removePlugin(name, { config: flags.config });
  const { keys, stillLoads } = removed;
  if (flags.json) printJson(removed);
  else printText(`Removed ${name} from ${["tenon.lock", ...keys].join(", ")}. Its data is kept.`);
  if (stillLoads) {
    printNote(
      `warning: A pattern in plugins.enabled still loads ${stillLoads}, which is not pinned. To stop that, delete it or narrow the pattern.`,
    );
  }
}

/** What was done, and what is left for the person to do. */
function describeOutcome({ review, status, enabled, granted }: Added): string {
  const { name, version, grants, stillLacks, unset } = review;
  const rest = [
    ...(granted ? [] : grants),
    ...stillLacks.filter(({ byNameOnly }) => !byNameOnly).map(({ permission }) => permission),
  ];
  const lines = [
    status === "added" && `Added ${name} ${version}. Commit tenon.lock with the config.`,
    status === "updated" &&
      `Updated ${name}${version === "0.0.0" ? "" : ` to ${version}`}. For a running agent: tenon plugin reload ${name}`,
    status === "unchanged" && `${name} ${version} is as pinned.`,
    status === "unchanged" && review.note && inline(review.note),
    !enabled && `The config was not changed. To use ${name}, enable it there under plugins.`,
    grants.length > 0 &&
      (granted
        ? `Granted in the config: ${inline(grants.join(", "))}`
        : "The grants could not be written into the config."),
    unset.length > 0 && `Before it can start, set in the config: ${inline(unset.join(", "))}`,
    rest.length > 0 &&
      // A grant that the pin does not cover would stop the plugin.
      (grantsBeyond(review.pin.permissions, rest).length > 0
        ? "To give it the rest of what it needs, run this again with --grant needed."
        : `To give it the rest of what it asks for, add to the config:\n  plugins.grants.${name}: ${inline(JSON.stringify(rest))}`),
  ];
  return lines.filter(Boolean).join("\n");
}
