import { distance } from "fastest-levenshtein";
import { namesWithin } from "./listing.js";

const LONGEST_CHOICE = 4000;

/** The same for `mcpServers` and `mcp_servers`. */
export const bare = (word: string): string => word.toLowerCase().replace(/[-_]/g, "");

/** The same for `deny` and `denied`, and for `stop` and `stopping`. */
const stem = (word: string): string =>
  bare(word)
    .replace(/(ie[ds]|ed|ing|[ey])$/, "")
    .replace(/(.)\1$/, "$1");

/** ` Did you mean "x"?` when one of `known` is near `word`; otherwise nothing. */
export function didYouMean(word: string, known: Iterable<string>): string {
  let best: string | undefined;
  let shortest = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const candidate of known) {
    const edits = distance(bare(word), bare(candidate));
    const apart = stem(word) === stem(candidate) ? Math.min(edits, 1) : edits;
    if (apart < shortest) [best, shortest] = [candidate, apart];
  }
  return best === undefined ? "" : ` Did you mean "${best}"?`;
}

/** The nearest of `known`, or else all of them that fit, as a sentence that starts with a space. */
export function suggest(word: string, known: Iterable<string>): string {
  const names = [...known];
  return (
    didYouMean(word, names) ||
    (names.length ? ` Choose from: ${namesWithin(names, LONGEST_CHOICE)}.` : "")
  );
}

/** The item of that name. `commit` also stands for `git:commit`, if no other name ends so. */
export function findNamed<Item extends { name: string }>(
  items: readonly Item[],
  wanted: string,
): Item | undefined {
  const [only, other] = items.filter(({ name }) => name.endsWith(`:${wanted}`));
  return items.find(({ name }) => name === wanted) ?? (other ? undefined : only);
}
