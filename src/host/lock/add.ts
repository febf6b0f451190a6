import { existsSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { withDeadline } from "../../base/deadline.js";
import { invalidArgument, messageOf, TenonError } from "../../base/errors.js";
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
import { type Fetched, fetchCode } from "./fetch.js";
import { checkGrants, grantsToWrite, type Lack, lacksAfter, lacksOf } from "./grants.js";
import { bundleAndHash } from "./hash.js";
import { install, type Pin, prune, readLock, writeLock } from "./lock-file.js";
import { isPresent } from "./restore.js";
import type { FetchContext } from "./run-program.js";
import { parseSource, rebase, type Source } from "./source.js";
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
  /** What the config grants it, and it does not ask for. */
  unasked: string[];
  /** Asked for, and given neither by its trust level nor by a grant. */
  withheld: readonly string[];
  /** What it needs in order to work, and does not hold now. */
  lacks: Lack[];
  /** What accepting it adds to its grants in the config. */
  grants: string[];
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

/** Fetches what `given` names, and works out what accepting it with the `wanted` grants would mean. */
export async function propose(
  given: string,
  context: FetchContext,
  wanted: readonly string[] = [],
): Promise<Proposal> {
  checkGrants(wanted);
  const source = parseSource(given);
  const { options, folder } = context;
  // A lock that cannot be read stops the command before anything is fetched.
  const lock = readLock(folder);
  // Anyone may have published a package under the name of one of the user's plugins.
  const near = [given, join("plugins", given)].find((path) => existsSync(path));
  const meant = lock.get(given)?.source ?? (near && `./${near}`);
  if (source.kind === "npm" && meant && meant !== given) {
    throw invalidArgument(
      `"${given}" could be yours or a package on npm. Write ${meant} or ${given}@latest.`,
    );
  }
  let fetched: Fetched | undefined;
  let reviews: Review[];
  try {
    if (source.kind !== "path") fetched = await fetchCode(source, context);
    reviews = await reviewAll(source, fetched, context, wanted);
  } catch (cause) {
    context.signal.throwIfAborted();
    const why = messageOf(cause).replaceAll(join(fetched?.dir ?? context.dir, "package/"), "");
    throw new TenonError("plugin_failed", `${given} was not added. ${why}`, { cause });
  }

  const accept = async (): Promise<void> => {
    for (const { name, pin } of reviews) {
      if (fetched && !(await isPresent(name, pin, options))) install(fetched.dir, pin, folder);
    }
    // Read again, since a person may have taken minutes to answer.
    const before = readLock(folder);
    const after = new Map([...before, ...reviews.map(({ name, pin }) => [name, pin] as const)]);
    writeLock(folder, after);
    // The version that is replaced stays for now, since an agent may be running it.
    prune([...before.values(), ...after.values()], folder);
  };
  return { reviews, accept };
}

async function reviewAll(
  { address }: Source,
  fetched: Fetched | undefined,
  context: FetchContext,
  wanted: readonly string[],
): Promise<Review[]> {
  const { options, folder } = context;
  const source = fetched ? address : rebase(address, process.cwd(), folder);
  const place = fetched ? join(fetched.dir, "package") : resolve(folder, source);
  const candidates = await findCandidates(options, () => {});

  const reviews: Review[] = [];
  for (const { name: listedAs, entry } of pluginsAt(place)) {
    const found = foundAt(listedAs ?? parse(fetched?.facts.folder ?? source).name, place, entry);
    if (found.problem) throw new Error(found.problem);
    if (found.format === "bundle" && !listedAs) found.name = await bundleName(found, options);
    // The hash comes first, so that an edit made meanwhile is not accepted unseen.
    const facts = fetched?.facts ?? { hash: (await bundleAndHash(found, options)).hash };
    const manifest = await readManifest(found, listedAs, context);
    const named = candidates.filter(({ name }) => name === manifest.name);
    if (named.some((candidate) => candidate.source === "core")) {
      throw new Error(
        `It is named "${manifest.name}", as a core plugin is. Those are never replaced.`,
      );
    }
    const previous = named.find((other) => other.found?.pin)?.found?.pin;
    const shadowed = named.filter((other) => !other.found?.pin && other.found?.path !== found.path);
    const known = { previous, shadowed, contents: await contentsOf(found), wanted };
    reviews.push(reviewOf(manifest, { source, entry, ...facts }, known, options));
  }
  return reviews;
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
    isChanged: added.length > 0 || !isDeepStrictEqual(pin, previous),
    unasked,
    withheld: holderOf(holder).withheld,
    lacks,
    grants: added,
    stillLacks: lacksAfter(lacks, added),
    contents,
    unset: [
      ...required.filter((key) => !(key in params)).map((key) => `plugins.params.${name}.${key}`),
      ...(manifest.configRequirements ?? []).filter((path) => !config.isSet(path)),
    ],
    shadows: shadowed.map(({ found, source }) => found?.path ?? `the ${source} plugin`),
  };
}
