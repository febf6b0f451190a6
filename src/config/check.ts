import { z } from "zod";
import { ConfigurationError } from "../base/errors.js";
import { isRecord } from "../base/json.js";
import { bare, didYouMean, suggest } from "../base/names.js";
import { SELDOM } from "../base/strict.js";
import { invisibleNear } from "../base/syntax/pasted.js";
import { asWritten, type Move, type Path, type Problem, showPath } from "./paths.js";
import { fileSchema } from "./schema/index.js";
import { knowledge } from "./schema/knowledge.js";
import type { Source } from "./source.js";

const MAX_SHOWN = 50;

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list, such as [a, b]",
  object: "a section of keys and values",
  record: "a section of keys and values",
};

/** Checks `value`, which stands at `path`, and adds all that is wrong with it to `problems`. */
export function check<T>(
  schema: z.ZodType<T>,
  value: unknown,
  path: Path,
  problems: Problem[],
): T | undefined {
  const result = schema.safeParse(fit(schema, value, path, problems), {
    ...SELDOM,
    error: explain,
  });
  for (const issue of result.error?.issues ?? []) {
    problems.push({ path: [...path, ...(issue.path as Path)], message: issue.message });
  }
  return result.data;
}

/**
 * Reads a value as the schema wants it: text from a variable may be a number or a boolean, and a
 * key with nothing after it is an empty section, or unset. Unknown keys are reported and dropped.
 */
function fit(wrapped: z.core.$ZodType, value: unknown, path: Path, problems: Problem[]): unknown {
  const schema = unwrap(wrapped);
  if (schema instanceof z.ZodUnknown) return value;
  if (schema instanceof z.ZodUnion && (value === null || isRecord(value))) {
    const section = schema.options.find((option) => option instanceof z.ZodObject);
    if (section) return fit(section, value, path, problems);
  }
  if (schema instanceof z.ZodObject || schema instanceof z.ZodRecord) {
    if (value === null) return {};
    if (!isRecord(value)) return value;
    const entries = Object.entries(value).map(([key, inner]) => {
      const at = [...path, key];
      const isShown = problems.length < MAX_SHOWN;
      const wanted =
        schema instanceof z.ZodRecord ? schema.valueType : child(schema, key, inner, isShown);
      if (typeof wanted !== "string") return [key, fit(wanted, inner, at, problems)];
      problems.push({ path: at, message: `unknown key.${wanted}` });
      return [key, undefined];
    });
    return Object.fromEntries(entries.filter(([, inner]) => inner !== undefined));
  }
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item, index) => fit(schema.element, item, [...path, index], problems));
  }
  if (typeof value !== "string") return value ?? undefined;
  if (schema instanceof z.ZodNumber && /^\s*-?\d+(\.\d+)?\s*$/.test(value)) return Number(value);
  if (schema instanceof z.ZodBoolean) return z.stringbool().safeParse(value.trim()).data ?? value;
  return value;
}

export function unwrap(schema: z.core.$ZodType): z.core.$ZodType {
  const isWrapper =
    schema instanceof z.ZodOptional ||
    schema instanceof z.ZodDefault ||
    schema instanceof z.ZodPrefault;
  return isWrapper ? unwrap(schema.unwrap()) : schema;
}

/** The schema of a key, or else advice on what to write in its place, which is slow to find. */
function child(
  schema: z.ZodObject,
  key: string,
  value: unknown,
  wantsAdvice: boolean,
): z.core.$ZodType | string {
  if (Object.hasOwn(schema.shape, key)) return schema.shape[key];
  if (key.startsWith("plugins.") && schema !== fileSchema) return " Remove its indentation.";
  if (schema === fileSchema && Object.hasOwn(knowledge.shape, key))
    return ' Put it under "knowledge".';
  const known = Object.keys(schema.shape).filter((name) => name !== "$schema");
  const { catchall } = schema.def;
  if (key === "args" && known.includes("command"))
    return " Put them in command, as in [node, server.js].";
  if (!catchall || catchall instanceof z.ZodNever) {
    if (!wantsAdvice) return "";
    const place = placeOf(key);
    return didYouMean(key, known) || (place ? ` Did you mean "${place}"?` : suggest(key, known));
  }
  // An open section takes any key, but `enable: false` must not leave a tool switched on.
  const fitsAnyKey = catchall instanceof z.ZodString ? typeof value === "string" : isRecord(value);
  const isDeliberate = fitsAnyKey || known.some((name) => key.startsWith(`${name}_`));
  return (!isDeliberate && didYouMean(key, known)) || catchall;
}

let places: { name: string; path: string }[] | undefined;

/** The dotted path of the one key of the config that has this name, if just one has. */
function placeOf(key: string): string | undefined {
  places ??= pathsIn(fileSchema).map((path) => ({
    name: bare(path.at(-1) ?? ""),
    path: path.join("."),
  }));
  const wanted = bare(key);
  const [place, other] = places.filter(({ name }) => name === wanted);
  return other ? undefined : place?.path;
}

function pathsIn(wrapped: z.core.$ZodType): string[][] {
  const schema = unwrap(wrapped);
  if (!(schema instanceof z.ZodObject)) return [];
  return Object.entries(schema.shape).flatMap(([key, inner]) => [
    [key],
    ...pathsIn(inner).map((path) => [key, ...path]),
  ]);
}

/** No message holds the value itself, which may be a secret. */
function explain(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type": {
      const kind = KINDS[issue.expected] ?? issue.expected;
      if (issue.input === undefined) return `is missing. It must be ${kind}.`;
      if (issue.expected === "object" && issue.input === false && hasSwitch(issue.inst))
        return `must be ${kind}. To switch it off, write { enabled: false }.`;
      const needsQuotes = issue.expected === "string" && typeof issue.input !== "object";
      return `must be ${kind}.${needsQuotes ? " Put it in quotes." : ""}`;
    }
    case "invalid_value": {
      const values = issue.values.map(String);
      return `must be one of: ${values.join(", ")}.${didYouMean(String(issue.input), values)}`;
    }
    case "too_small":
      if (issue.origin === "string" || issue.origin === "array") return "must not be empty.";
      return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}.`;
    case "too_big":
      return `must be at most ${issue.maximum}.`;
    default:
      return undefined;
  }
}

function hasSwitch(schema: unknown): boolean {
  return schema instanceof z.ZodObject && "enabled" in schema.shape;
}

/** One error for all the problems, a line each, in the order and the spelling of the file. */
export function report(
  source: Source,
  moves: readonly Move[],
  problems: readonly Problem[],
): ConfigurationError {
  const lines = problems
    .slice(0, MAX_SHOWN)
    .map(({ path, message }) => ({ path: asWritten(path, moves), message }))
    .map((problem) => ({ ...problem, line: source.lineOf(problem.path) }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0))
    .flatMap(({ path, message, line }) => {
      const key = path.length ? `${showPath(path)}: ` : "";
      const invisible = invisibleNear(source.text ?? "", line) ?? [];
      return [`${source.label}${line ? `:${line}` : ""}  ${key}${message}`, invisible].flat();
    });
  if (problems.length > MAX_SHOWN) lines.push(`There are ${problems.length - MAX_SHOWN} more.`);
  return new ConfigurationError([...new Set(lines)].join("\n"));
}
