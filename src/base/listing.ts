// Lists for a model, such as of skills or subagents: as much as fits, and a search for the rest.
import { appendTo } from "./json.js";

export interface ListEntry {
  name: string;
  description: string;
}

/** A description that is cut shorter than this says too little. */
const SHORTEST = 60;
const LONGEST_QUERY = 500;
const LONGEST_SEARCHED = 8000;
const FILLERS = new Set(
  "a an and can do don for how i in is it my of on or s t that the this to what why with".split(
    " ",
  ),
);

export function bytesOf(text: string): number {
  return new TextEncoder().encode(text).length;
}

/** On one line, and cut to `most` characters. */
export function shortened(text: string, most: number): string {
  const characters = [...text.replace(/\s+/g, " ").slice(0, 2 * most + 1)];
  return characters.slice(0, most).join("") + (characters.length > most ? "…" : "");
}

/**
 * The entries as lines of text, within `bytes`. The longest descriptions are cut first. Then the
 * last entries keep only their names, and in the end only their prefix, such as `git:*`.
 *
 * @example
 * const { text, isWhole } = listWithin(await ctx.services.catalog.subagents(), 4000);
 */
export function listWithin(
  entries: readonly ListEntry[],
  bytes: number,
): { text: string; isWhole: boolean } {
  const whole = entries.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  if (bytesOf(whole) <= bytes) return { text: whole, isWhole: true };

  const cut = (count: number, most: number): string => {
    let text = "";
    for (const { name, description } of entries.slice(0, count)) {
      // It does not fit, and the rest would only cost time.
      if (text.length > bytes) break;
      text += `${text && "\n"}- ${name}: ${shortened(description, most)}`;
    }
    return text;
  };
  const most = largest(bytes, (length) => bytesOf(cut(entries.length, length)) <= bytes);
  if (most >= SHORTEST) return { text: cut(entries.length, most), isWhole: false };

  const names = entries.map(({ name }) => name);
  const withNames = (count: number, others: string): string =>
    `${cut(count, SHORTEST)}\nOthers: ${others}`.trimStart();
  for (const abridge of [(all: string[]) => all, grouped, byPrefix]) {
    const text = (count: number): string =>
      withNames(count, abridge(names.slice(count)).join(", "));
    const described = largest(names.length - 1, (count) => bytesOf(text(count)) <= bytes);
    if (described >= 0) return { text: text(described), isWhole: false };
  }

  const first = largest(names.length - 1, (count) => bytesOf(cut(count, SHORTEST)) <= bytes / 4);
  const room = bytes - bytesOf(withNames(first, ""));
  return {
    text: withNames(first, namesWithin(byPrefix(names.slice(first)), room)),
    isWhole: false,
  };
}

/** As many as fit in `bytes`, and the number of the others. */
export function namesWithin(names: readonly string[], bytes: number): string {
  const joined = (count: number): string => {
    const more = count < names.length ? [`${names.length - count} more`] : [];
    return [...names.slice(0, count), ...more].join(", ");
  };
  return joined(
    Math.max(
      0,
      largest(names.length, (count) => bytesOf(joined(count)) <= bytes),
    ),
  );
}

/** `git:{commit, push}` for `git:commit` and `git:push`. */
function grouped(names: readonly string[]): string[] {
  const groups = new Map<string, string[]>();
  for (const name of names) {
    const at = name.indexOf(":") + 1;
    appendTo(groups, name.slice(0, at), name.slice(at));
  }
  return [...groups].flatMap(([prefix, ends]) =>
    prefix && ends.length > 1 ? `${prefix}{${ends.join(", ")}}` : ends.map((end) => prefix + end),
  );
}

function byPrefix(names: readonly string[]): string[] {
  return [...new Set(names.map((name) => name.replace(/:.*/, ":*")))];
}

/** The largest number from 0 to `most` that fits, or -1. */
function largest(most: number, fits: (n: number) => boolean): number {
  let [low, high] = [-1, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/**
 * The entries that have some of the query's words, the best first. One that the query names leads.
 *
 * @example
 * const [best] = await searchList(await ctx.services.catalog.subagents(), "review a migration");
 */
export async function searchList<Entry extends ListEntry>(
  entries: readonly Entry[],
  query: string,
): Promise<Entry[]> {
  const { default: MiniSearch } = await import("minisearch");
  const segmenter = new Intl.Segmenter("en", { granularity: "word" });
  // The segmenter finds the words of scripts that have no spaces, but is slow, above all on long runs.
  const split = (run: string): string[] =>
    /^\w+$/.test(run) ? [run] : [...segmenter.segment(run)].map(({ segment }) => segment);
  const index = new MiniSearch({
    fields: ["name", "description"],
    tokenize: (text) => (text.match(/[\p{L}\p{M}\p{N}]{1,100}/gu) ?? []).flatMap(split),
    processTerm: (term) => (FILLERS.has(term.toLowerCase()) ? null : term.toLowerCase()),
  });
  // In chunks, so that a plugin's long list holds up no other run.
  await index.addAllAsync(
    entries.map(({ name, description }, id) => ({
      id,
      name: `${name} ${name.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ")}`,
      description: description.slice(0, LONGEST_SEARCHED),
    })),
  );
  const hits = index.search(query.slice(0, LONGEST_QUERY), {
    boost: { name: 2 },
    prefix: (term) => term.length > 2,
    fuzzy: (term) => term.length > 3 && 0.2,
  });
  const named = entries.filter(({ name }) => name === query.trim());
  return [...new Set([...named, ...hits.flatMap(({ id }) => entries[id] ?? [])])];
}
