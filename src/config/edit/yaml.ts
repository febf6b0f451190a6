import {
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  type Node,
  parseDocument,
  stringify,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import { isRecord } from "../../base/json.js";
import type { Path } from "../paths.js";

export { parse } from "../syntax/yaml.js";

// The library finds the places and the text is spliced, since printing the document again would
// change the layout of lines that have nothing to do with the edit.

const INLINE = { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0 } as const;

/** Adds a key to a section, or an item to the end of a list. */
export function insert(text: string, path: Path, value: unknown): string {
  const key = path.at(-1);
  const document = parseDocument(text);
  const parent = document.getIn(path.slice(0, -1), true);
  const written = stringify(value, INLINE).trimEnd();
  const block = (): string =>
    Object.entries(Object(value))
      .map(([inner, item]) => `\n  ${inner}: ${stringify(item, INLINE).trimEnd()}`)
      .join("");
  // The key may be there already, with nothing after it.
  const blank = document.getIn(path, true);
  if (isScalar(blank) && blank.range) {
    const colon = text.lastIndexOf(":", blank.range[0]) + 1;
    if (path.length > 1) return splice(text, colon, colon, ` ${written}`);
    return splice(text, lineEnd(text, colon), lineEnd(text, colon), block());
  }
  if (!isCollection(parent) || (path.length === 1 && !parent.flow)) {
    return `${text}${/(^|\n)$/.test(text) ? "" : "\n"}${key}:${block()}\n`;
  }
  const item = isMap(parent) ? `${key}: ${written}` : written;
  const start = parent.range?.[0] ?? 0;
  const last = spansOf(parent).at(-1);
  if (!last) return splice(text, start + 1, start + 1, item);
  if (parent.flow) return splice(text, last.end, last.end, `, ${item}`);
  const indent = " ".repeat(start - lineStart(text, start));
  const end = lineEnd(text, last.end);
  // A section gets a line for each entry, since more will follow.
  const line =
    isMap(parent) && isRecord(value) ? `${key}:${block().replaceAll("\n", `\n${indent}`)}` : item;
  return splice(text, end, end, `\n${indent}${isMap(parent) ? "" : "- "}${line}`);
}

export function remove(text: string, path: Path): string {
  const parent = parseDocument(text).getIn(path.slice(0, -1), true);
  if (!isCollection(parent)) return text;
  const step = path.at(-1);
  const index = isMap(parent)
    ? parent.items.findIndex(({ key }) => isScalar(key) && String(key.value) === step)
    : Number(step);
  const spans = spansOf(parent);
  const [before, span, after] = [spans[index - 1], spans[index], spans[index + 1]];
  if (!span) return text;
  if (parent.flow) {
    const comma = /^\s*,[ \t]*/.exec(text.slice(span.end))?.[0];
    if (comma) return splice(text, span.start, span.end + comma.length, "");
    return splice(text, before?.end ?? span.start, span.end, "");
  }
  const rest = splice(text, lineStart(text, span.start), lineEnd(text, span.end) + 1, "");
  if (before || after || path.length === 1) return rest;
  // A key with nothing under it would mean null.
  const keyLine = /:(?=[ \t]*(#.*)?(\n[ \t]*(#.*)?)*$)/.exec(text.slice(0, parent.range?.[0]));
  const at = (keyLine?.index ?? 0) + 1;
  return splice(rest, at, at, isMap(parent) ? " {}" : " []");
}

function spansOf(collection: YAMLMap | YAMLSeq): { start: number; end: number }[] {
  return collection.items.map((item) => {
    const nodes: Node[] = (isPair(item) ? [item.key, item.value] : [item]).filter(isNode);
    return { start: nodes[0]?.range?.[0] ?? 0, end: nodes.at(-1)?.range?.[1] ?? 0 };
  });
}

function lineStart(text: string, offset: number): number {
  return text.slice(0, offset).lastIndexOf("\n") + 1;
}

/** A block ends just after its last line break, and anything else ends before it. */
function lineEnd(text: string, offset: number): number {
  const end = text.indexOf("\n", offset - 1);
  return end < 0 ? text.length : end;
}

function splice(text: string, start: number, end: number, inserted: string): string {
  return text.slice(0, start) + inserted + text.slice(end);
}
