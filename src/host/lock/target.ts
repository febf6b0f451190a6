// Works out which code is meant: by what a person typed, or as the newest version of a pin.
import { existsSync } from "node:fs";
import { join } from "node:path";
import semver from "semver";
import { invalidArgument } from "../../base/errors.js";
import { own } from "../../base/json.js";
import { didYouMean } from "../../base/names.js";
import { marketplaceNames, readMarketplace } from "../marketplace/store.js";
import type { Lock, Pin } from "./lock-file.js";
import type { FetchContext } from "./run-program.js";
import {
  absolute,
  exactSource,
  parseSource,
  parseTyped,
  portablePath,
  type Source,
} from "./source.js";

export interface Target extends Pick<Pin, "marketplace" | "manifest" | "follows"> {
  /** What the person called it. */
  given: string;
  source: Source;
  /** The name to add a bundle under, in place of the one in its manifest. */
  name?: string | undefined;
  /** Set for an update, which takes only the plugin named `given` from the source. */
  updates?: boolean;
  /** Its marketplace has not been added, so no newer version is known. */
  isUnlisted?: boolean;
  /** How the name was understood, for the review. */
  note?: string | undefined;
}

type Unnamed = Omit<Target, "given">;

/** `NAME@MARKETPLACE` if a marketplace was added under that name, and else what `parseTyped` takes. */
export function targetOf(given: string, lock: Lock, context: FetchContext): Target {
  const [, name = "", tag = ""] = /^([^@/:]+)@([^@/:]+)$/.exec(given) ?? [];
  if (marketplaceNames(context.options.policy.home).includes(tag))
    return { given, ...fromMarketplace(name, tag, lock, context) };

  const source = parseTyped(given, context.folder);
  // Messages tell people to accept a change by adding the exact source again.
  const same = [...lock].filter(([, pin]) => source.kind !== "path" && exactSource(pin) === given);
  const [only] = same;
  if (only && same.length === 1) return { given, ...asPinned(...only, context) };

  // Anyone may have published a package under the name of one of the user's plugins.
  const near = [given, join("plugins", given)].find((path) => existsSync(path));
  const pin = lock.get(given);
  const meant = pin?.marketplace
    ? `${pin.marketplace.entry}@${pin.marketplace.name}`
    : (pin?.source ?? (near && `./${near}`));
  if (source.kind === "npm" && meant && meant !== given) {
    throw invalidArgument(
      `"${given}" could be yours or a package on npm. Write ${meant} or ${given}@latest.`,
    );
  }
  const isTag = source.kind === "npm" && tag && !semver.validRange(tag);
  const note = isTag ? `"${tag}" is npm's tag: no marketplace has that name.` : undefined;
  return { given, source, follows: followed(source), note };
}

/** A branch, tag or range. After an exact version, an update takes the newest. */
function followed(source: Source): string | undefined {
  if (source.kind !== "git" && source.kind !== "npm") return undefined;
  const { kind, wanted } = source;
  const isExact = kind === "git" ? /^[0-9a-f]{7,64}$/.test(wanted) : semver.valid(wanted);
  return isExact || wanted === (kind === "git" ? "HEAD" : "latest") ? undefined : wanted;
}

function fromMarketplace(
  asked: string,
  marketplace: string,
  lock: Lock,
  context: FetchContext,
): Unnamed {
  const listing = readMarketplace(marketplace, context.options.policy.home);
  const { entries, renames } = listing;
  const names = entries.map(({ name }) => name);
  const tried = [asked];
  let name: unknown = asked;
  while (typeof name === "string" && !names.includes(name)) {
    name = own(renames, name);
    if (tried.includes(String(name))) break;
    tried.push(String(name));
  }
  if (name === null) throw invalidArgument(`The marketplace ${marketplace} has removed ${asked}.`);
  const entry = entries.find((entry) => entry.name === name);
  if (!entry) {
    const hint =
      didYouMean(asked, names) ||
      ` If it is new, run: tenon plugin marketplace update ${marketplace}`;
    throw invalidArgument(`The marketplace ${marketplace} lists no plugin "${asked}".${hint}`);
  }
  const { source, problem, manifest } = entry;
  if (!source) throw invalidArgument(`The entry ${name}@${marketplace} is not usable. ${problem}`);
  // One that was renamed keeps its name here, and with it its settings and data.
  const [pinnedAs] =
    [...lock].find(
      ([, pin]) => pin.marketplace?.name === marketplace && tried.includes(pin.marketplace.entry),
    ) ?? [];
  const isCopy = source.kind === "copy";
  return {
    source: isCopy ? parseSource(`copy:${portablePath(source.target, context.folder)}`) : source,
    name: pinnedAs ?? entry.name.replaceAll(".", "-"),
    marketplace: { name: marketplace, entry: entry.name },
    manifest,
    note: name === asked ? undefined : `The marketplace has renamed ${asked} to ${name}.`,
  };
}

/** The very code of a pin, as far as its source can name that. */
function asPinned(name: string, pin: Pin, { folder }: FetchContext): Unnamed {
  const { marketplace, manifest, follows, registry } = pin;
  const source = parseSource(exactSource(pin));
  if (source.kind === "path") source.address = absolute(source.address, folder);
  if (source.kind === "npm") source.registry = registry;
  return { source, name: pin.entry === "." ? name : undefined, marketplace, manifest, follows };
}

/** What `tenon plugin update` would take. The marketplace is read as it was last fetched. */
export function newestOf(name: string, pin: Pin, context: FetchContext): Target {
  const update = { given: name, updates: true };
  const pinned = { ...asPinned(name, pin, context), ...update };
  const { source, marketplace, follows } = pinned;
  if (marketplace && marketplaceNames(context.options.policy.home).includes(marketplace.name))
    return {
      ...fromMarketplace(marketplace.entry, marketplace.name, new Map([[name, pin]]), context),
      ...update,
    };
  if (marketplace) {
    const note = `To look for a newer version, add its marketplace, ${marketplace.name}.`;
    return { ...pinned, note, isUnlisted: true };
  }
  if (source.kind === "git") source.wanted = follows ?? "HEAD";
  if (source.kind === "npm") {
    source.wanted = follows ?? "latest";
    // A prerelease that was added by its version is ahead of `latest`.
    if (!follows) source.atLeast = pin.version;
  }
  return pinned;
}
