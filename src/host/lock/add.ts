import { dirname, join, parse, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { withDeadline } from "../../base/deadline.js";
import { messageOf, TenonError } from "../../base/errors.js";
import { isFile } from "../../base/files.js";
import { own } from "../../base/json.js";
import { holderOf } from "../../policy/index.js";
import type { TrustLevel } from "../../sdk/plugin.js";
import { type Candidate, findCandidates } from "../discover/candidates.js";
import type { Found } from "../discover/found.js";
import { foundAt, pluginsAt } from "../discover/place.js";
import { admit } from "../load/admit.js";
import { bundleName, type Contents, contentsOf } from "../load/foreign.js";
import { openPlugin } from "../load/open.js";
import type { ManifestInfo } from "../manifest.js";
import type { HostOptions } from "../options.js";
import { changesSince, type FileChange, keepAccepted, readTexts, type Texts } from "./changes.js";
import { type Fetched, fetchCode } from "./fetch/index.js";
import {
  checkGrants,
  explainGrants,
  grantsToWrite,
  type Lack,
  lacksAfter,
  lacksOf,
  NEEDED,
} from "./grants.js";
import { bundleAndHash } from "./hash.js";
import { install, type Pin, prune, readLock, writeLock } from "./lock-file.js";
import { isPresent } from "./restore.js";
import type { FetchContext } from "./run-program.js";
import { rebase } from "./source.js";
import type { Target } from "./target.js";
import { startPinning } from "./tool-pins.js";
import { askedBy, grantsBeyond } from "./verify.js";

/** What a person needs to know before accepting a plugin. */
export interface Review {
  name: string;
  version: string;
  description?: string;
  trust: TrustLevel;
  /** What goes into the lock, and what is there now. */
  pin: Pin;
  previous?: Pin;
  isChanged: boolean;
  /** How its files differ from those of `previous`. Unset if those can no longer be had. */
  changes?: FileChange[] | undefined;
  /** How the name that was given was understood. */
  note?: string | undefined;
  /** What the config grants it, and it does not ask for. */
  unasked: string[];
  /** Asked for, and given neither by its trust level nor by a grant. */
  withheld: readonly string[];
  /** What it needs in order to work, and does not hold now. */
  lacks: Lack[];
  /** What accepting it adds to its grants in the config. */
  grants: string[];
  /** The same, each with its reasons. */
  gets: Lack[];
  /** What it lacks even then. */
  stillLacks: Lack[];
  /** Config keys that it cannot start without, and that are unset. */
  unset: string[];
  /** The other plugins of that name, which it takes the place of. */
  shadows: string[];
  /** Set for a hook file or a bundle, whose files say what it will do. */
  contents?: Contents | undefined;
}

export interface Proposal {
  reviews: Review[];
  /** Installs and pins. Until it is called, nothing outside the temporary folder has been written. */
  accept(): Promise<void>;
}

/** Fetches the `target`, and works out what accepting it with the `wanted` grants would mean. */
export async function propose(
  target: Target,
  context: FetchContext,
  wanted: readonly string[] = [],
): Promise<Proposal> {
  checkGrants(wanted);
  const { source, manifest, note } = target;
  const { options, folder } = context;
  let fetched: Fetched | undefined;
  let reviewed: Reviewed[];
  try {
    if (source.kind !== "path") fetched = await fetchCode(source, context, { manifest });
    reviewed = await reviewAll(target, fetched, context, wanted);
  } catch (cause) {
    context.signal.throwIfAborted();
    const why = messageOf(cause).replaceAll(join(fetched?.dir ?? context.dir, "package/"), "");
    const what = `${target.given} was not ${target.updates ? "updated" : "added"}.`;
    const message = [`${what} ${why}`, note].filter(Boolean).join("\n");
    throw new TenonError("plugin_failed", message, { cause });
  }
  const reviews = reviewed.map(({ review }) => review);

  const accept = async (): Promise<void> => {
    for (const { review, texts } of reviewed) {
      const { name, pin } = review;
      if (!fetched) keepAccepted(texts(), pin, folder);
      else if (!(await isPresent(name, pin, options))) install(fetched.dir, pin, folder);
    }
    // Read again, since a person may have taken minutes to answer.
    const before = readLock(folder);
    const after = new Map([...before, ...reviews.map(({ name, pin }) => [name, pin] as const)]);
    writeLock(folder, after);
    for (const { name, contents } of reviews) if (contents?.hasServers) startPinning(name, folder);
    // The versions that this command replaces stay for now, since an agent may be running them.
    if (reviews.some(({ isChanged }) => isChanged))
      prune([...context.pinned.values(), ...before.values(), ...after.values()], folder);
  };
  return { reviews, accept };
}

interface Reviewed {
  review: Review;
  texts(): Texts;
}

async function reviewAll(
  { given, source: { address }, name: bundleAs, marketplace, follows, updates, note }: Target,
  fetched: Fetched | undefined,
  context: FetchContext,
  wanted: readonly string[],
): Promise<Reviewed[]> {
  const { options, folder } = context;
  const source = fetched ? address : rebase(address, process.cwd(), folder);
  const place = fetched ? join(fetched.dir, "package") : resolve(folder, source);
  const candidates = await findCandidates(options, () => {});

  const reviews: Reviewed[] = [];
  for (const { name: listedAs, entry } of pluginsAt(place)) {
    if (updates && listedAs && listedAs !== given) continue;
    const fileName = parse(fetched?.facts.folder ?? source).name.replace(/^\./, "");
    const found = foundAt(listedAs ?? fileName, place, entry);
    if (found.problem) throw new Error(found.problem);
    if (found.format === "bundle" && !listedAs) {
      const own = await bundleName(found, options);
      found.name = bundleAs ?? own;
    }
    // A hook file has no name of its own.
    if (found.format === "hooks" && updates) found.name = given;
    // The hash comes first, so that an edit made meanwhile is not accepted unseen.
    const code = fetched ?? (await inPlace(found, options));
    const texts = (): Texts => ("texts" in code ? code.texts : readTexts(place));
    const manifest = await readManifest(found, listedAs, context);
    if (updates && manifest.name !== given) continue;
    const named = candidates.filter(({ name }) => name === manifest.name);
    if (named.some((candidate) => candidate.source === "core")) {
      throw new Error(
        `It is named "${manifest.name}", as a core plugin is. Those are never replaced.`,
      );
    }
    const previous = named.find((other) => other.found?.pin)?.found?.pin;
    const shadowed = named.filter((other) => !other.found?.pin && other.found?.path !== found.path);
    const known = { previous, shadowed, contents: await contentsOf(found, options), wanted };
    const facts = { source, entry, marketplace, follows, ...code.facts };
    const isSame = previous?.hash === facts.hash;
    // A commit to another folder of its repository is no update.
    if (updates && isSame && previous.source === source && previous.folder === facts.folder)
      facts.commit = previous.commit;
    const plain = reviewOf(manifest, facts, known, options);
    // A grant that a person left out or took back is no reason for an update.
    const review =
      context.offersNeeds && (plain.isChanged || !updates)
        ? reviewOf(manifest, facts, { ...known, wanted: [...wanted, NEEDED] }, options)
        : plain;
    review.note = note;
    if (previous && !isSame)
      review.changes = await changesSince(manifest.name, previous, texts(), context);
    reviews.push({ review, texts });
  }
  if (reviews.length > 0) return reviews;
  throw new Error("Its source no longer has a plugin of that name. Add that source anew.");
}

async function inPlace(
  found: Found,
  options: HostOptions,
): Promise<Pick<Fetched, "facts"> & { texts: Texts }> {
  const { hash, scope } = await bundleAndHash(found, options);
  return {
    facts: { hash },
    texts: readTexts(isFile(found.root) ? dirname(found.root) : found.root, scope.own),
  };
}

/**
 * Imports a plugin confined, whatever its trust level, with no grants and no services. Its factory
 * does not run. Throws unless it could be admitted.
 */
async function readManifest(
  found: Found,
  listedAs: string | undefined,
  { options, signal }: FetchContext,
): Promise<ManifestInfo> {
  const { name, source, priority } = found;
  const { trust, load_timeout: seconds } = options.plugins;
  const candidate: Candidate = {
    name,
    source,
    priority,
    found,
    storage: "inspected",
    trust: own(trust, name) === "untrusted" ? "untrusted" : "standard",
    grants: [],
    params: { path: [], values: {} },
    load: "if enabled",
  };
  const done = new AbortController();
  const lifetime = { signal: done.signal, onCrash: () => false };
  const message = `Importing it took more than ${seconds} s.`;
  try {
    const { manifest } = await withDeadline({ seconds, message, signal }, () =>
      openPlugin(candidate, options, lifetime),
    );
    // The settings that it requires are written once it has been added.
    const known = { ...manifest, configRequirements: [] };
    await admit({ ...candidate, name: listedAs ?? manifest.name }, known, options);
    return manifest;
  } finally {
    done.abort();
  }
}

interface Known extends Pick<Review, "previous" | "contents"> {
  shadowed: readonly Candidate[];
  wanted: readonly string[];
}

function reviewOf(
  manifest: ManifestInfo,
  code: Omit<Pin, "permissions">,
  { previous, shadowed, contents, wanted }: Known,
  options: HostOptions,
): Review {
  const { plugins, policy, config } = options;
  const { name, version, description, trustLevel: manifestTrust } = manifest;
  const trust = own(plugins.trust, name) ?? "standard";
  const grants = own(plugins.grants, name) ?? [];
  const params = own(plugins.params, name) ?? {};
  const declared = askedBy(manifest);
  const unasked = [...new Set(grantsBeyond(declared, grants))];
  const { workspace } = policy;
  const holder = { name, trust, manifestTrust, declared, grants, config: params, workspace };
  const lacks = lacksOf(holder, contents?.needs ?? [], options);
  const added = grantsToWrite(wanted, lacks, grants);
  const listed = (items: readonly string[] = []): string[] | undefined =>
    items.length > 0 ? [...new Set(items)].sort() : undefined;
  const pin: Pin = JSON.parse(
    JSON.stringify({
      ...code,
      permissions: listed([...declared, ...unasked, ...grantsBeyond(declared, added)]) ?? [],
      granted: listed([...(previous?.granted ?? []), ...added]),
      parts: listed(contents?.parts),
    }),
  );
  const required = [manifest.config?.required ?? []].flat().map(String);
  return {
    name,
    version,
    description,
    trust,
    pin,
    previous,
    isChanged: added.length > 0 || !isDeepStrictEqual(accepted(pin), accepted(previous)),
    unasked,
    withheld: holderOf(holder).withheld,
    lacks,
    grants: added,
    gets: explainGrants(added, lacks, options),
    stillLacks: lacksAfter(lacks, added),
    contents,
    unset: [
      ...required.filter((key) => !(key in params)).map((key) => `plugins.params.${name}.${key}`),
      ...(manifest.configRequirements ?? []).filter((path) => !config.isSet(path)),
    ],
    shadows: shadowed.map(({ found, source }) => found?.path ?? `the ${source} plugin`),
  };
}

/** Where to look for updates needs nobody's consent, and a lock of format 1 does not say. */
function accepted(pin: Pin | undefined): Pin | undefined {
  return pin && { ...pin, follows: undefined };
}
