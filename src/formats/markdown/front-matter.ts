import { parseDocument } from "yaml";
import { isRecord } from "../../base/json.js";
import { asSeen } from "../../base/syntax/pasted.js";
import { tooDeepAt } from "../../base/syntax/yaml-depth.js";

export type Fields = Readonly<Record<string, unknown>>;

const MOST_CHARACTERS = 32_000;
const FENCE = /^---[ \t]*$/;
const PLAIN_ENTRY = /^([\w-]+):[ \t]+([^\s|>].*)$/;
/** The keys that take something away count however they are indented. */
const ENTRY_START = /^(?:([\w-]+)|\s+(tools|disallowedTools|disable-model-invocation))\s*:(.*)/;

export interface Split {
  fields?: Fields;
  body: string;
  /** Its front matter is broken, and was read entry by entry. */
  isMended?: boolean;
}

/** Splits a Markdown file. `fields` is undefined where it has no front matter. Throws if broken. */
export function splitFrontMatter(text: string): Split {
  const lines = text.trimStart().split("\n");
  if (!FENCE.test(lines[0] ?? "")) return { body: text.trim() };
  const end = lines.findIndex((line, index) => index > 0 && FENCE.test(line));
  if (end < 0) throw new Error('its front matter does not end. Close it with a line "---".');
  const head = lines.slice(1, end);
  if (head.join("\n").length > MOST_CHARACTERS)
    throw new Error(`its front matter has over ${MOST_CHARACTERS} characters. Shorten it.`);
  const body = lines.slice(end + 1).join("\n");
  return { fields: parseFields(head.map(withPlainKey)), body: body.trim() };
}

/** For a bundle's files, which the user cannot correct, and their own product loads as they are. */
export function splitLeniently(text: string): Split {
  try {
    return splitFrontMatter(text);
  } catch (error) {
    const [, ...lines] = text.trimStart().split("\n");
    const fence = lines.findIndex((line) => FENCE.test(line));
    const end = fence < 0 ? lines.findIndex((line) => !line.trim()) : fence;
    const head = lines.slice(0, end);
    if (end < 0 || head.join("\n").length > MOST_CHARACTERS) throw error;
    const body = lines.slice(end + 1).join("\n");
    return { fields: entriesOf(head.map(withPlainKey)), body: body.trim(), isMended: true };
  }
}

/** Each entry by itself, so that a broken description does not cost the list of tools. */
function entriesOf(lines: readonly string[]): Fields {
  const entries: { key: string; rest: string[] }[] = [];
  for (const line of lines) {
    const [, plain, indented, value = ""] = ENTRY_START.exec(line) ?? [];
    const key = plain ?? indented;
    if (key) entries.push({ key, rest: [value.trim()] });
    else entries.at(-1)?.rest.push(line);
  }
  // The first of a name counts: a later one is most often a line of an example.
  const values = entries.reverse().map(({ key, rest }) => {
    const text = rest.join("\n");
    const { value } = parseYaml([`value: ${text}`]);
    const plain = text.replace(/^\s*- |["[\]]/gm, "");
    return [key, isRecord(value) ? value.value : plain];
  });
  return Object.fromEntries(values);
}

/** A field that is not known is passed over, so `tools` must count however it was pasted. */
function withPlainKey(line: string): string {
  return line.replace(/^[^:]*:\P{ASCII}?/u, (start) =>
    /^ *[\w-]+ *: ?$/.test(asSeen(start)) ? asSeen(start) : start,
  );
}

function parseFields(lines: readonly string[]): Fields {
  // Other products accept a value with a colon, brackets or a star in it, where YAML wants quotes.
  const quoted = (line: string): string => {
    const [, key, value = ""] = PLAIN_ENTRY.exec(line) ?? [];
    return key && parseYaml([line]).fault ? `${key}: ${JSON.stringify(value.trim())}` : line;
  };
  const exact = parseYaml(lines);
  const { value, fault } = exact.fault ? parseYaml(lines.map(quoted)) : exact;
  if (fault) throw new Error(`its front matter is not valid YAML${exact.fault}.`);
  if (!isRecord(value)) throw new Error('its front matter must be lines of "key: value".');
  return value;
}

function parseYaml(lines: readonly string[]): { value?: unknown; fault?: string } {
  const text = lines.join("\n");
  if (tooDeepAt(text)) throw new Error("its front matter is nested too deeply.");
  // Every value stays text, so that a name such as 007 is kept as written.
  const document = parseDocument(text, {
    schema: "failsafe",
    uniqueKeys: false,
    logLevel: "error",
  });
  const [error] = document.errors;
  if (error) {
    const [cause] = error.message.split(" at line ");
    return { fault: `, at line ${(error.linePos?.[0].line ?? 0) + 1}: ${cause}` };
  }
  try {
    return { value: document.toJS() || {} };
  } catch {
    return { fault: ': a value that starts with "*" needs quotes' };
  }
}

/** Empty where the field is missing, or is not text. */
export function textField(fields: Fields, key: string): string {
  const value = fields[key];
  return typeof value === "string" ? value.trim() : "";
}

export function flagField(fields: Fields, key: string): boolean | undefined {
  const value = textField(fields, key);
  if (/^(true|yes|on|1)$/i.test(value)) return true;
  return /^(false|no|off|0)$/i.test(value) ? false : undefined;
}

/** What to tell the user if the file declares hooks, which may be there to keep them safe, or servers. */
export function hooksNotice({ hooks, mcpServers }: Fields): string | undefined {
  const events = isRecord(hooks) ? Object.keys(hooks).join(", ") : "";
  const notices = [
    events && `the hooks in its front matter (${events}) never run. Put them in a hook file.`,
    // A name alone refers to a server that is started elsewhere.
    [mcpServers].flat().some(isRecord) && "the MCP servers in its front matter never start.",
  ];
  return notices.filter(Boolean).join(" Also, ") || undefined;
}

/** A list, or text parted by commas or spaces. `Bash(git add:*)` stays one item. */
export function listField(fields: Fields, key: string): string[] | undefined {
  const value = fields[key];
  if (Array.isArray(value))
    return value.filter((item) => typeof item === "string").map((item) => item.trim());
  return textField(fields, key).match(/[^\s,(]+(\([^()]*\))?/g) ?? undefined;
}
