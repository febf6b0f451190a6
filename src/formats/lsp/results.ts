// What a server answers, as text for the model. No answer is believed to have the right shape.
import { z } from "zod";
import { pathOf, type Source } from "./session.js";
import { mayRead, readSource, shownPath, shownPosition, type Workspace } from "./sources.js";

const MOST_DIAGNOSTICS = 20;
const MOST_PLACES = 100;
/** Each costs a question to the policy. */
const MOST_FILES = 500;
const LONGEST_HOVER = 4000;
const SEVERITIES = ["error", "warning", "note"];
const KINDS = (
  "file module namespace package class method property field constructor enum interface function " +
  "variable constant string number boolean array object key null member struct event operator type"
).split(" ");

const range = z.object({ start: z.object({ line: z.int().min(0), character: z.int().min(0) }) });
const diagnostic = z.object({
  range,
  message: z.string(),
  severity: z.int().min(1).catch(1),
  code: z.union([z.string(), z.number()]).optional().catch(undefined),
});
const place = z.object({ uri: z.string(), range });

/** One line of an answer. */
export type Place = z.infer<typeof place> & { label?: string };

const listOf = (answer: unknown): unknown[] => [answer ?? []].flat();

function clip(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

function inOneLine(text: string, most: number): string {
  const start = text.slice(0, most * 4);
  return clip(start.replace(/[\s\p{Cc}]+/gu, " ").trim(), most);
}

/** Errors first. Hints, which an editor only greys out, are left out. */
export function showDiagnostics(ctx: Workspace, source: Source, answer: unknown): string {
  const lines = source.text.split("\n");
  const all = listOf(answer)
    .flatMap((item) => diagnostic.safeParse(item).data ?? [])
    .filter(({ severity }) => severity <= SEVERITIES.length)
    .sort((a, b) => a.severity - b.severity || a.range.start.line - b.range.start.line);
  const shown = all.slice(0, MOST_DIAGNOSTICS).map(({ range, severity, message, code }) => {
    const at = `${shownPath(ctx, source.path)}:${shownPosition(lines, range.start)}`;
    const rule = code === undefined ? "" : ` [${inOneLine(`${code}`, 60)}]`;
    return `${at}: ${SEVERITIES[severity - 1]}: ${inOneLine(message, 400)}${rule}`;
  });
  const more = all.length - shown.length;
  return [...shown, ...(more > 0 ? [`[${more} more are not shown.]`] : [])].join("\n");
}

export function showHover(answer: unknown): string {
  const parts = listOf(Object(answer).contents).map((part) => Object(part).value ?? part);
  const text = parts.filter((part) => typeof part === "string").join("\n\n");
  return clip(text.trim(), LONGEST_HOVER);
}

/** Reads locations, links, both kinds of symbol, and calls. `uri` is for those that name no file. */
export function placesIn(answer: unknown, uri: string, depth = 0): Place[] {
  return listOf(answer).flatMap((given) => {
    const outer = Object(given);
    const item = Object(outer.from ?? outer.to ?? outer);
    const at = Object(item.location ?? item);
    const { data } = place.safeParse({
      uri: at.targetUri ?? at.uri ?? uri,
      range: at.targetSelectionRange ?? at.selectionRange ?? at.range,
    });
    if (!data) return [];
    if (typeof item.name !== "string") return [data];
    const name = `${KINDS[item.kind - 1] ?? "symbol"} ${inOneLine(item.name, 200)}`;
    // Classes and their members make an outline. What lies deeper is mostly local.
    const members = depth < 2 ? placesIn(item.children, uri, depth + 1) : [];
    return [{ ...data, label: "  ".repeat(depth) + name }, ...members];
  });
}

/** Each with its label, or else its line as Tenon reads it. What may not be read is only counted. */
export async function showPlaces(ctx: Workspace, places: readonly Place[]): Promise<string> {
  const files = new Map<string, string[] | undefined>();
  const shown: string[] = [];
  let barred = 0;
  for (const { uri, range, label } of places) {
    if (shown.length === MOST_PLACES || files.size > MOST_FILES) break;
    const path = pathOf(uri) ?? "";
    if (!files.has(path)) files.set(path, await linesOf(ctx, path));
    const lines = files.get(path);
    const text = label ?? inOneLine(lines?.[range.start.line] ?? "", 200);
    if (lines) shown.push(`${shownPath(ctx, path)}:${shownPosition(lines, range.start)}: ${text}`);
    else barred++;
  }
  const more = places.length - shown.length - barred;
  if (barred > 0) shown.push(`[Left out: ${barred} in files that may not be read.]`);
  if (more > 0) shown.push(`[${more} more are not shown.]`);
  return shown.join("\n");
}

async function linesOf(ctx: Workspace, path: string): Promise<string[] | undefined> {
  if (!path || !(await mayRead(ctx, path))) return undefined;
  return readSource(ctx, path).then(
    ({ text }) => text.split("\n"),
    () => [],
  );
}
