import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { marked, type Token } from "marked";
import { globSync } from "tinyglobby";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export interface Block {
  page: string;
  /** The line of its opening fence. */
  line: number;
  lang: string;
  text: string;
}

export function parsePage(page: string, source = readFileSync(join(ROOT, page), "utf8")) {
  const tokens: Token[] = [];
  marked.walkTokens(marked.lexer(source), (token) => void tokens.push(token));
  let from = 0;
  const blocks = tokens.flatMap((token): Block[] => {
    if (token.type !== "code") return [];
    from = Math.max(from, source.indexOf(token.raw, from));
    const line = source.slice(0, from).split("\n").length;
    return [{ page, line, lang: token.lang ?? "", text: `${token.text}\n` }];
  });
  return { page, tokens, blocks };
}

const paths = globSync(["README.md", "examples/**/README.md", "docs/**/*.md"], { cwd: ROOT });
export const pages = paths.sort().map((path) => parsePage(path));
export const blocks = pages.flatMap((page) => page.blocks);

/** The first block of a page that holds `words`. */
export function blockOf(page: string, words: string) {
  const block = blocks.find((block) => block.page === page && block.text.includes(words));
  if (!block) throw new Error(`${page} has no block with "${words}".`);
  return block.text;
}
