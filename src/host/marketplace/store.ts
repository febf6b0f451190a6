// The marketplaces that a user has added. Each has a folder in TENON_HOME/marketplaces.
import { randomUUID } from "node:crypto";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { attempt, invalidArgument, messageOf, TenonError } from "../../base/errors.js";
import { isFile, writeWhole } from "../../base/files.js";
import { didYouMean } from "../../base/names.js";
import { decode, readJson } from "../../base/syntax/decode.js";
import { parse } from "../../base/syntax/json.js";
import { parsePasted } from "../../base/syntax/pasted.js";
import { Folder } from "../../formats/bundle/folder.js";
import type { Network } from "../gate/network.js";
import { MARKETPLACE_FILES } from "../lock/fetch/copy.js";
import { download } from "../lock/fetch/download.js";
import { checkOut } from "../lock/fetch/git.js";
import { absolute, exactSource, webAddress } from "../lock/source.js";
import { inRepository, type Listing, NAME, type Origin, readListing } from "./listing.js";

export interface Marketplace extends Listing {
  /** What to give `tenon plugin marketplace add` to get it again. */
  source: string;
}

export interface MarketplaceContext {
  /** TENON_HOME. */
  home: string;
  /** A temporary folder. */
  dir: string;
  network?: Network | undefined;
  signal: AbortSignal;
}

/** What is kept of one. A folder on this computer is read anew each time, and has only `source`. */
interface Saved {
  source: string;
  origin?: Origin;
  file?: unknown;
}

const ITS_FOLDER = /\/(\.claude-plugin|\.agents\/plugins)$/;
const LARGEST_MEGABYTES = 16;
const [SAVED, CLONE] = ["saved.json", "clone"];

const folderOf = (home: string, name = ""): string => join(home, "marketplaces", name);

export function marketplaceNames(home: string): string[] {
  const names = existsSync(folderOf(home)) ? readdirSync(folderOf(home)) : [];
  return names.filter((name) => NAME.test(name)).sort();
}

/** As it was last fetched. Reaches no network. */
export function readMarketplace(name: string, home: string): Marketplace {
  const { source, origin, file } = savedOf(name, home);
  try {
    if (!origin) return { ...readLocal(source), name, source };
    const clone = join(folderOf(home, name), CLONE);
    const listing = readListing(file, origin.kind === "git" ? { ...origin, clone } : origin);
    return { ...listing, name, source };
  } catch (cause) {
    throw failure(`The marketplace ${name} cannot be read.`, cause);
  }
}

export async function addMarketplace(
  given: string,
  context: MarketplaceContext,
): Promise<Marketplace> {
  try {
    const { name, ...fetched } = await fetchMarketplace(sourceMeant(given), context);
    const taken = attempt(() => savedOf(name, context.home).source);
    if (taken && taken !== fetched.saved.source) {
      throw new Error(
        `It is named ${name}, as is the one from ${taken}. To replace that, first run: tenon plugin marketplace remove ${name}`,
      );
    }
    return save(name, fetched, context.home);
  } catch (cause) {
    context.signal.throwIfAborted();
    throw failure("The marketplace was not added.", cause);
  }
}

/** It keeps the name that it was added under, and all else too if this fails. */
export async function updateMarketplace(
  name: string,
  context: MarketplaceContext,
): Promise<Marketplace> {
  const { source } = savedOf(name, context.home);
  try {
    return save(name, await fetchMarketplace(source, context), context.home);
  } catch (cause) {
    context.signal.throwIfAborted();
    throw failure(`The marketplace ${name} was not updated.`, cause);
  }
}

export function removeMarketplace(name: string, home: string): void {
  assertAdded(name, home);
  rmSync(folderOf(home, name), { recursive: true, force: true });
}

function assertAdded(name: string, home: string): void {
  const names = marketplaceNames(home);
  if (names.includes(name)) return;
  const hint = didYouMean(name, names) || " To see them, run: tenon plugin marketplace list";
  throw invalidArgument(`No marketplace named "${name}" was added.${hint}`);
}

function savedOf(name: string, home: string): Saved {
  assertAdded(name, home);
  const saved = attempt(() => readJson<Saved>(join(folderOf(home, name), SAVED)));
  if (typeof saved?.source === "string") return saved;
  throw new TenonError("plugin_failed", `The marketplace ${name} is damaged. Add it again.`);
}

function failure(what: string, cause: unknown): TenonError {
  return new TenonError("plugin_failed", `${what} ${messageOf(cause)}`, { cause });
}

/** An absolute path, the URL of a file, or a git URL. */
function sourceMeant(given: string): string {
  const path = absolute(given);
  if (existsSync(path)) return realpathSync(path);
  if (/^[.~/]/.test(given)) throw new Error(`${path} does not exist. Check the path.`);
  if (isUrlOfFile(given)) return webAddress(given);
  if (!/[/:]/.test(given))
    throw new Error("Give owner/repo on GitHub, a git URL, a folder, or the URL of its file.");
  const [, repository = given, ref = ""] = /^([^:@#]+)[@#]([^:]+)$/.exec(given) ?? [];
  const { address: source, wanted, folder } = inRepository(repository, ref, "");
  return exactSource({ source, folder, commit: wanted === "HEAD" && !folder ? "" : wanted });
}

function isUrlOfFile(source: string): boolean {
  return /^https?:\/\/[^?#]+\.json(\?|$)/i.test(source);
}

interface Fetched {
  saved: Saved;
  clone?: string;
}

async function fetchMarketplace(
  source: string,
  context: MarketplaceContext,
): Promise<Fetched & { name: string }> {
  if (source.startsWith("/")) return { name: readLocal(source).name, saved: { source } };
  if (isUrlOfFile(source)) {
    const bytes = await download(source, { ...context, megabytes: LARGEST_MEGABYTES });
    const file = parsePasted(parse, decode(bytes)).value;
    const origin = { kind: "url", address: source } as const;
    return { name: readListing(file, origin).name, saved: { source, origin, file } };
  }
  const repository = inRepository(source, "", "");
  const root = join(context.dir, `marketplace-${randomUUID()}`);
  const { commit, clone } = await checkOut(repository, root, context);
  const file = fileIn(root, MARKETPLACE_FILES);
  const origin = { ...repository, wanted: commit };
  return { name: readListing(file, origin).name, saved: { source, origin, file }, clone };
}

function readLocal(path: string): Listing {
  if (!existsSync(path)) throw new Error(`${path} does not exist.`);
  const address = (isFile(path) ? dirname(path) : path).replace(ITS_FOLDER, "");
  const file = fileIn(address, isFile(path) ? [relative(address, path)] : MARKETPLACE_FILES);
  return readListing(file, { kind: "folder", address });
}

function fileIn(root: string, paths: readonly string[]): unknown {
  const folder = new Folder(realpathSync(root));
  const path = paths.find((path) => folder.has(path));
  if (!path)
    throw new Error(`It has no ${paths.join(" or ")}. To add one plugin, run: tenon plugin add`);
  try {
    return folder.json(path).value;
  } catch (cause) {
    throw new Error(`${folder.placeOf(path, cause)}: ${messageOf(cause)}`, { cause });
  }
}

function save(name: string, { saved, clone }: Fetched, home: string): Marketplace {
  const draft = folderOf(home, `.${randomUUID()}`);
  mkdirSync(draft, { recursive: true, mode: 0o700 });
  try {
    writeWhole(join(draft, SAVED), JSON.stringify(saved));
    if (clone) cpSync(clone, join(draft, CLONE), { recursive: true });
    rmSync(folderOf(home, name), { recursive: true, force: true });
    renameSync(draft, folderOf(home, name));
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return readMarketplace(name, home);
}
