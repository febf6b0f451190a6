import type { Query } from "../database.js";
import type { Share } from "../share.js";
import { fold } from "./lexemes.js";
import { countOf, FEW, run, type Selected } from "./selection.js";

/** Of a word in the text (first) and in the title (last). */
const WEIGHTS = "'{0.5, 0.5, 0.5, 1}'";
const BY_LOG_OF_LENGTH = 1;

/** With a LIMIT the planner hopes to be done early in a scan, which for a rare word reads it all. */
const BY_INDEX = "SET LOCAL enable_seqscan = off";

interface Term {
  /** As a tsquery. */
  lexeme: string;
  /** How many items have it, and how many there are. Both stop just above `FEW`. */
  matches: number;
  items: number;
}

/** The rows that have any of the terms, the best first. A rarer term counts for more. */
export async function rankByWords(
  query: Query,
  selected: Selected,
  terms: readonly Term[],
  depth: number,
): Promise<number[]> {
  if (terms.length === 0) return [];
  await query(BY_INDEX);
  const found = new Set<number>();
  for (const wanted of stages(terms)) {
    const rows = await run<{ item: number }>(query, (bind) => {
      const scores = terms.map(
        (term) =>
          `${bind(rarity(term))}::float8 * ` +
          `ts_rank(${WEIGHTS}, words, ${bind(term.lexeme)}::tsquery, ${BY_LOG_OF_LENGTH})`,
      );
      const inCollection = `${selected.collection} & (${wanted})`;
      return `SELECT item FROM tenon.items
        WHERE words @@ ${bind(inCollection)}::tsquery AND ${selected.within(bind)}
        ORDER BY ${scores.join(" + ")} DESC, item DESC LIMIT ${bind(depth)}`;
    });
    for (const { item } of rows) found.add(item);
    if (found.size >= depth) break;
  }
  return [...found].slice(0, depth);
}

/** Stems the words, and leaves out those that no item has. */
export async function lookUp(
  db: Share,
  selected: Selected,
  words: readonly string[],
): Promise<Term[]> {
  if (words.length === 0) return [];
  const terms = await db.snapshot(async (query) => {
    await query(BY_INDEX);
    return query<Term>(
      `SELECT lexeme::text, ${countOf("words @@ ($1::text::tsquery && lexeme)")} AS matches,
        ${countOf("collection = $1::uuid")} AS items
      FROM (
        SELECT DISTINCT plainto_tsquery('tenon.words', word) AS lexeme FROM unnest($2::text[]) word
      ) AS stems WHERE numnode(lexeme) > 0`,
      selected.collection,
      words.map(fold),
    );
  });
  return terms.filter(({ matches }) => matches > 0);
}

/** BM25's inverse document frequency. */
function rarity({ matches, items }: Term): number {
  return Math.log(1 + (items - matches + 0.5) / (matches + 0.5));
}

/**
 * Scoring takes time for each match, and a common word matches much and says little. So items with
 * a rare word come first, then those with every common word, and the rest only if there is room.
 */
function stages(terms: readonly Term[]): string[] {
  const rare = terms.filter(({ matches }) => matches <= FEW).map(({ lexeme }) => lexeme);
  const common = terms.filter(({ matches }) => matches > FEW).map(({ lexeme }) => lexeme);
  return [...new Set([rare.join(" | "), common.join(" & "), common.join(" | ")])].filter(Boolean);
}
