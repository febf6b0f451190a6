import { invalidArgument, TenonError } from "../../../base/errors.js";
import { acceptReviewed } from "../../../runtime/consent/record.js";
import {
  type Added,
  addPlugins,
  type InstallOptions,
  NEEDED,
  type Review,
  removePlugin,
  restorePlugins,
} from "../../../runtime/plugins/install.js";
import { askToAccept } from "../../display/ask.js";
import { clean, printJson, printNote, printText } from "../../display/print.js";
import { Progress } from "../../display/progress.js";
import { Screen } from "../../display/screen.js";
import { EXIT, interruptSignal } from "../../exit.js";
import type { Flags } from "../../flags.js";
import { describeReview, inline } from "./review.js";

export async function add(
  flags: Flags & { yes?: boolean; grant?: string[] },
  source?: string,
): Promise<number> {
  const signal = interruptSignal();
  const options = { config: flags.config, logger: new Progress(undefined, flags).logger, signal };
  if (source === undefined && flags.grant)
    throw invalidArgument("--grant needs a plugin to grant to. Name its source.");
  const screen = new Screen(process.stderr);
  screen.status(source === undefined ? "Restoring" : `Reading ${source}`);
  if (source === undefined) return restore(flags, options, screen);

  const canAsk = process.stdin.isTTY && process.stderr.isTTY;
  const confirm = async (reviews: Review[]): Promise<boolean> => {
    for (const review of reviews) screen.line(`${describeReview(review)}\n`);
    return flags.yes || (Boolean(canAsk) && askToAccept(process.stdin, process.stderr, signal));
  };
  // A person who is asked accepts the grants with the plugin.
  const grant = [...(flags.grant ?? []), ...(canAsk && !flags.yes ? [NEEDED] : [])];
  const added = await addPlugins(source, confirm, { ...options, grant }).finally(() =>
    screen.clearStatus(),
  );
  if (flags.json) printJson(added.map(toRow));
  if (added.some(({ status }) => status === "declined")) {
    if (canAsk) throw new TenonError("plugin_failed", "Not accepted, so nothing was changed.");
    throw invalidArgument(
      "There is no terminal to ask on, so nothing was changed. To accept, run this again with --yes. To grant what it needs too, add --grant needed.",
    );
  }
  // Under --confined, the review does not show the trust and the grants that the config gives.
  const reviewed = flags.confined ? [] : added.filter(({ status }) => status !== "unchanged");
  for (const { review } of reviewed) await acceptReviewed(flags.config, review, !flags.yes);
  if (!flags.json) for (const plugin of added) printText(clean(describeOutcome(plugin)));
  return EXIT.done;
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
      `Updated ${name} to ${version}. For a running agent: tenon plugin reload ${name}`,
    status === "unchanged" && `${name} ${version} is as pinned.`,
    !enabled && `The config was not changed. To use ${name}, enable it there under plugins.`,
    grants.length > 0 &&
      (granted
        ? `Granted in the config: ${inline(grants.join(", "))}`
        : "The grants could not be written into the config."),
    unset.length > 0 && `Before it can start, set in the config: ${inline(unset.join(", "))}`,
    rest.length > 0 &&
      `To give it the rest of what it asks for, add to the config:\n  plugins.grants.${name}: ${inline(JSON.stringify(rest))}`,
  ];
  return lines.filter(Boolean).join("\n");
}
