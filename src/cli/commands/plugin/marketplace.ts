import {
  addMarketplace,
  listMarketplaces,
  type Marketplace,
  type Outcome,
  removeMarketplace,
  searchEntries,
  updateMarketplaces,
} from "../../../runtime/plugins/marketplaces.js";
import { oneLine, printJson, printNote, printTable, printText } from "../../display/print.js";
import { Screen } from "../../display/screen.js";
import { EXIT, interruptSignal } from "../../exit.js";
import type { Flags } from "../../flags.js";
import { inline } from "./review.js";

const NONE = "No marketplace has been added. To add one, run: tenon plugin marketplace add SOURCE";

export async function add(flags: Flags, source: string): Promise<void> {
  const marketplace = await fetching(addMarketplace(source, interruptSignal()));
  if (flags.json) return printJson(toRow(marketplace));
  describeFetched("Added", marketplace);
  printText(`To add one of them, run: tenon plugin add NAME@${marketplace.name}`);
}

export async function update(flags: Flags, name?: string): Promise<number> {
  const outcome = await fetching(updateMarketplaces(name, interruptSignal()));
  if (flags.json) printJson(outcome.marketplaces.map(toRow));
  else for (const marketplace of outcome.marketplaces) describeFetched("Updated", marketplace);
  return finish(outcome);
}

export async function list(flags: Flags): Promise<number> {
  const outcome = await listMarketplaces();
  const rows = outcome.marketplaces.map(toRow);
  if (flags.json) printJson(rows);
  else if (rows.length > 0) {
    const body = rows.map(({ name, plugins, source }) => [name, `${plugins}`, inline(source)]);
    printTable(["NAME", "PLUGINS", "SOURCE"], body);
  }
  return finish(outcome);
}

export async function remove(flags: Flags, name: string): Promise<void> {
  removeMarketplace(name);
  if (flags.json) printJson({ name });
  else printText(`Removed the marketplace ${name}. The plugins that you added from it stay.`);
}

export async function search(flags: Flags, ...words: string[]): Promise<number> {
  const outcome = await listMarketplaces();
  const found = searchEntries(words.join(" "), outcome.marketplaces);
  const rows = found.map(({ name, marketplace, description, source, problem }) => {
    return { name, marketplace, description, source: source?.address, problem };
  });
  if (flags.json) printJson(rows);
  else if (rows.length > 0) {
    const body = rows.map(({ name, marketplace, description, problem }) => [
      inline(oneLine(`${name}@${marketplace}`, 130)),
      inline(oneLine(problem ? `Not usable. ${problem}` : description, 100)),
    ]);
    printTable(["PLUGIN", "DESCRIPTION"], body);
  } else if (outcome.marketplaces.length > 0) printNote("No plugin has all of those words.");
  return finish(outcome);
}

function fetching<T>(work: Promise<T>): Promise<T> {
  const screen = new Screen(process.stderr);
  screen.status("Fetching");
  return work.finally(() => screen.clearStatus());
}

interface Row {
  name: string;
  source: string;
  plugins: number;
  leftOut: { name: string; problem: string }[];
}

function toRow({ name, source, entries }: Marketplace): Row {
  const leftOut = entries.flatMap(({ name, problem }) => (problem ? [{ name, problem }] : []));
  return { name, source, plugins: entries.length - leftOut.length, leftOut };
}

function describeFetched(verb: string, marketplace: Marketplace): void {
  const { name, plugins, leftOut } = toRow(marketplace);
  for (const entry of leftOut)
    printNote(inline(`warning: ${entry.name} is left out. ${entry.problem}`));
  const count = `${plugins} ${plugins === 1 ? "plugin" : "plugins"}`;
  printText(`${verb} the marketplace ${name}, with ${count}.`);
}

function finish({ marketplaces, errors }: Outcome): number {
  for (const error of errors) printNote(`error: ${error}`);
  if (marketplaces.length + errors.length === 0) printNote(NONE);
  return errors.length > 0 ? EXIT.failed : EXIT.done;
}
