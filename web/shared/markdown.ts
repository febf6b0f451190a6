// Markdown becomes DOM nodes, and no string is ever parsed as HTML: so HTML in the text stays text.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";

/** Parsing can take quadratic time, so more than this is shown as it is. */
const MOST_CHARACTERS = 100_000;
const PROTOCOLS = new Set(["http:", "https:", "mailto:"]);
const ENTITIES = new Map(
  Object.entries({
    amp: "&",
    lt: "<",
    gt: ">",
    quot: '"',
    apos: "'",
    nbsp: "\u00a0",
    ndash: "–",
    mdash: "—",
    hellip: "…",
    times: "×",
    rarr: "→",
    copy: "©",
  }),
);

type Child = Node | string;

/**
 * Shows `text` in `container`. Call it again as the text grows: the blocks that are unchanged stay,
 * and with them the reader's selection. Links need a web or mail address, and images become links.
 */
export function renderMarkdown(container: Element, text: string): void {
  const blocks = blocksOf(text);
  const shown = [...container.childNodes];
  const differs = blocks.findIndex((block, index) => !block.isEqualNode(shown[index] ?? null));
  const kept = differs < 0 ? blocks.length : differs;
  for (const node of shown.slice(kept)) node.remove();
  container.append(...blocks.slice(kept));
}

function blocksOf(text: string): Node[] {
  if (text.length > MOST_CHARACTERS) return [verbatim(text)];
  try {
    return [...element("div", nodesOf(Lexer.lex(text, { gfm: true, breaks: true }))).childNodes];
  } catch {
    // It is nested too deeply for the stack.
    return [verbatim(text)];
  }
}

function nodesOf(tokens: Token[]): Child[] {
  return (tokens as MarkedToken[]).flatMap(nodeOf);
}

function nodeOf(token: MarkedToken): Child | Child[] {
  switch (token.type) {
    case "space":
    case "def":
      return [];
    case "text":
      return token.tokens ? nodesOf(token.tokens) : decoded(token.text);
    case "escape":
      return token.text;
    case "html":
      if (/^<br ?\/?>$/i.test(token.raw)) return element("br");
      return token.block ? verbatim(token.raw.trimEnd()) : token.raw;
    case "paragraph":
      return element("p", nodesOf(token.tokens));
    case "heading":
      // The page has the first two levels.
      return element(`h${Math.min(token.depth + 2, 6)}` as "h3", nodesOf(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return element(token.type, nodesOf(token.tokens));
    case "br":
    case "hr":
      return element(token.type);
    case "codespan":
      return element("code", [token.text]);
    case "code":
      return element("pre", [element("code", [token.text])]);
    case "list": {
      const items = nodesOf(token.items);
      return token.ordered ? element("ol", items, { start: +token.start }) : element("ul", items);
    }
    case "list_item":
      return element("li", nodesOf(token.tokens));
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "link":
      return link(token.href, nodesOf(token.tokens));
    case "image":
      return link(token.href, [token.text ? `[image: ${decoded(token.text)}]` : "[image]"]);
    case "table":
      return element("table", [
        element("thead", [row("th", token.header)]),
        element(
          "tbody",
          token.rows.map((cells) => row("td", cells)),
        ),
      ]);
  }
}

function link(address: string, label: Child[]): Child | Child[] {
  const href = safeAddress(decoded(address));
  if (!href) return label;
  // The label may claim another address, so the tooltip has the true one.
  return element("a", label, { href, title: href, target: "_blank", rel: "noopener noreferrer" });
}

/** The address, if it is absolute and opening it runs no script. */
function safeAddress(address: string): string | undefined {
  try {
    const { protocol, href } = new URL(address);
    return PROTOCOLS.has(protocol) ? href : undefined;
  } catch {
    return undefined;
  }
}

function row(tag: "th" | "td", cells: Tokens.TableCell[]): Node {
  const nodes = cells.map(({ tokens, align }) => {
    const cell = element(tag, nodesOf(tokens));
    if (align) cell.style.textAlign = align;
    return cell;
  });
  return element("tr", nodes);
}

function verbatim(text: string): Node {
  const paragraph = element("p", [text]);
  paragraph.style.whiteSpace = "pre-wrap";
  return paragraph;
}

/** The lexer has decoded the numeric references. */
function decoded(text: string): string {
  return text.replace(/&(\w+);/g, (whole, name: string) => ENTITIES.get(name) ?? whole);
}

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  children: Child[] = [],
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) node.append(child);
  return node;
}
