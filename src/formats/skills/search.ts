import { messageOf } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import { searchList } from "../../base/listing.js";
import type { PluginContext, Skill } from "../../sdk/index.js";

const MOST_RESULTS = 8;
const BATCH = 64;
const PREFIX = "vector:";
/** The usual constant of reciprocal rank fusion. */
const RANK_OFFSET = 60;

type Search = (skills: readonly Skill[], query: string, signal: AbortSignal) => Promise<Skill[]>;

/** Ranks by keywords and, given an embedding model, by meaning too. */
export function createSearch(ctx: PluginContext<unknown>, model: string | undefined): Search {
  return async (skills, query, signal) => {
    const rankings = [await searchList(skills, query)];
    try {
      if (model) rankings.push(await byMeaning(skills, query, model, ctx));
    } catch (error) {
      signal.throwIfAborted();
      ctx.logger.warn(`This search used keywords alone: ${messageOf(error)}`);
    }
    const scores = new Map<Skill, number>();
    for (const ranking of rankings) {
      for (const [rank, skill] of ranking.entries())
        scores.set(skill, (scores.get(skill) ?? 0) + 1 / (RANK_OFFSET + rank));
    }
    return best(scores).slice(0, MOST_RESULTS);
  };
}

async function byMeaning(
  skills: readonly Skill[],
  query: string,
  model: string,
  ctx: PluginContext<unknown>,
): Promise<Skill[]> {
  const texts = skills.map(({ name, description }) => `${name}: ${description}`);
  const vectors = await vectorsOf(texts, model, ctx);
  const [wanted = []] = await ctx.services.models.embed({ values: [query] });
  return best(skills.map((skill, at) => [skill, cosine(wanted, vectors[at] ?? [])]));
}

/** Vectors are stored under a hash of their text, so only what is new, changed or failed is sent. */
async function vectorsOf(
  texts: readonly string[],
  model: string,
  { services: { persistence, models } }: PluginContext<unknown>,
): Promise<number[][]> {
  const entries = await Promise.all(
    texts.map(async (text) => {
      const key = PREFIX + sha256(`${model}\n${text}`);
      return { text, key, vector: await persistence.get<number[]>(key) };
    }),
  );
  const missing = entries.filter(({ vector }) => !vector);
  if (missing.length > 0) {
    const used = new Set(entries.map(({ key }) => key));
    for (const key of await persistence.list(PREFIX))
      if (!used.has(key)) await persistence.delete(key);
  }
  for (let from = 0; from < missing.length; from += BATCH) {
    const batch = missing.slice(from, from + BATCH);
    const made = await models.embed({ values: batch.map(({ text }) => text) });
    if (made.length !== batch.length)
      throw new Error(`${model} gave ${made.length} vectors for ${batch.length} texts.`);
    for (const [at, entry] of batch.entries()) {
      // Five digits rank as well as all, in less than half the storage.
      entry.vector = made[at]?.map((value) => Number(value.toPrecision(5)));
      await persistence.set(entry.key, entry.vector);
    }
  }
  return entries.map(({ vector = [] }) => vector);
}

function cosine(a: readonly number[], b: readonly number[]): number {
  const dot = (x: readonly number[], y: readonly number[]): number =>
    x.reduce((sum, value, at) => sum + value * (y[at] ?? 0), 0);
  return dot(a, b) / (Math.sqrt(dot(a, a) * dot(b, b)) || 1);
}

function best(scores: Iterable<[Skill, number]>): Skill[] {
  return [...scores].sort(([, a], [, b]) => b - a).map(([skill]) => skill);
}
