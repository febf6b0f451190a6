// The parser does not say where a value stands. So each place that looks right is a guess, and the
// caller keeps the one that means what it should.
import { stringify } from "smol-toml";
import { isRecord } from "../../base/json.js";
import type { Path } from "../paths.js";

export { parse } from "../syntax/toml.js";

const TEXT = String.raw`"[^"\n]*"|'[^'\n]*'`;
const LIST = new RegExp(String.raw`=\s*\[(?:(?:[\s,]|#.*\n)*(${TEXT}))*`, "g");
const HEADER = /^[ \t]*\[.*/gm;
const INLINE_TABLE = /=\s*\{[ \t]*(\}?)/g;

/** A name with the comma after it, or the one before. */
const ITEMS = [
  String.raw`^[ \t]*(${TEXT}),?[ \t]*\n`,
  String.raw`(${TEXT})\s*,[ \t]*`,
  String.raw`,?[ \t]*(${TEXT})`,
];
/** A key with a value of one line, a key with a list, and a table without and with comments. */
const ENTRIES = [
  String.raw`^[ \t]*[^\s#[].*\n?`,
  String.raw`^[ \t]*[^\s#[].*=\s*\[[^\]]*\].*\n?`,
  String.raw`^[ \t]*\[.*(\n+[ \t]*[^\s#[].*)*\n?`,
  String.raw`^[ \t]*\[.*((\n+[ \t]*#.*)*\n+[ \t]*[^\s#[].*)*\n?`,
];

/** Adds text to the end of a list, a table to a list of tables, or a key to a table. */
export function insert(text: string, path: Path, value: unknown): string[] {
  if (typeof value === "string")
    return replacing(
      text,
      LIST,
      ([list, last]) => list + (last ? ", " : "") + JSON.stringify(value),
    );
  const whole = path.reduceRight<unknown>(
    (inner, step) => (typeof step === "number" ? [inner] : { [step]: inner }),
    value,
  );
  const appended = `${text.trimEnd()}\n\n${stringify(whole).trim()}\n`.trimStart();
  if (path.length === 1 || typeof path.at(-1) === "number") return [appended];
  // The table that it goes in has taken some of the path's first steps.
  const lines = path.map((_, taken) => entry(path.slice(taken), value)).reverse();
  const under = (line: string): string[] =>
    replacing(text, HEADER, ([header]) => `${header}\n${line}`);
  const within = (line: string): string[] =>
    replacing(text, INLINE_TABLE, ([open, end]) => (end ? `= { ${line} }` : `${open}${line}, `));
  return [...lines.flatMap(under), appended, `${lines.at(-1)}\n${text}`, ...lines.flatMap(within)];
}

/** `a.b = [...]`, for a value that is a list, or tables of one key around a list. */
function entry(path: Path, value: unknown): string {
  const [inner] = isRecord(value) ? Object.entries(value) : [];
  if (inner) return entry([...path, inner[0]], inner[1]);
  const keys = path.map((key) => (/^[\w-]+$/.test(`${key}`) ? key : JSON.stringify(key)));
  return `${keys.join(".")} = ${JSON.stringify(value)}`;
}

export function remove(text: string): string[] {
  return [...ITEMS, ...ENTRIES].flatMap((pattern) =>
    replacing(text, new RegExp(pattern, "gm"), () => ""),
  );
}

/** One text for each match. */
function replacing(text: string, pattern: RegExp, by: (match: string[]) => string): string[] {
  return [...text.matchAll(pattern)].map(
    (match) => text.slice(0, match.index) + by(match) + text.slice(match.index + match[0].length),
  );
}
