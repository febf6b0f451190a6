// What `tenon plugin marketplace` and `tenon plugin search` do. None of it reads a config.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../base/errors.js";
import { proxyFor } from "../../builtin/providers/proxy.js";
import type { Entry } from "../../host/marketplace/listing.js";
import * as store from "../../host/marketplace/store.js";
import { tenonHome } from "./host-options.js";

export type Marketplace = store.Marketplace;

export interface Outcome {
  marketplaces: Marketplace[];
  /** One for each marketplace that failed, which costs only itself. */
  errors: string[];
}

export function addMarketplace(source: string, signal: AbortSignal): Promise<Marketplace> {
  return withContext(signal, (context) => store.addMarketplace(source, context));
}

export function listMarketplaces(): Promise<Outcome> {
  return forEach((name) => store.readMarketplace(name, tenonHome()));
}

/** All of them, unless one is named. */
export function updateMarketplaces(
  only: string | undefined,
  signal: AbortSignal,
): Promise<Outcome> {
  return withContext(signal, async (context) => {
    if (only) return { marketplaces: [await store.updateMarketplace(only, context)], errors: [] };
    const outcome = await forEach((name) => store.updateMarketplace(name, context));
    signal.throwIfAborted();
    return outcome;
  });
}

export function removeMarketplace(name: string): void {
  store.removeMarketplace(name, tenonHome());
}

/** The entries that have every word of `text`. Those that have them in their name come first. */
export function searchEntries(
  text: string,
  marketplaces: readonly Marketplace[],
): (Entry & { marketplace: string })[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const countIn = (...texts: string[]): number =>
    words.filter((word) => texts.some((text) => text.toLowerCase().includes(word))).length;
  const rank = ({ name }: Entry): number => countIn(name) + Number(name === words.join("-"));
  return marketplaces
    .flatMap(({ name, entries }) => entries.map((entry) => ({ ...entry, marketplace: name })))
    .filter(
      (it) =>
        countIn(`${it.name}@${it.marketplace}`, it.description, ...it.keywords) === words.length,
    )
    .sort((a, b) => rank(b) - rank(a));
}

async function forEach(
  work: (name: string) => Marketplace | Promise<Marketplace>,
): Promise<Outcome> {
  const outcome: Outcome = { marketplaces: [], errors: [] };
  for (const name of store.marketplaceNames(tenonHome())) {
    try {
      outcome.marketplaces.push(await work(name));
    } catch (error) {
      outcome.errors.push(messageOf(error));
    }
  }
  return outcome;
}

async function withContext<T>(
  signal: AbortSignal,
  work: (context: store.MarketplaceContext) => Promise<T>,
): Promise<T> {
  const dir = mkdtempSync(join(tmpdir(), "tenon-"));
  try {
    return await work({ home: tenonHome(), dir, network: { proxyFor }, signal });
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
