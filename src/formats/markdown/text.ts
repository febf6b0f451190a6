import { readFileSync, statSync } from "node:fs";
import { toProse } from "../../base/syntax/decode.js";
import { isWithin, realPath } from "../../policy/index.js";

export const MOST_BYTES = 1024 * 1024;

/** Reads a small text file. With a `boundary`, links must lead to a Markdown file in that real folder. */
export function readText(path: string, boundary?: string): string {
  const real = realPath(path);
  if (boundary && !(isWithin(boundary, real) && /\.md$/i.test(real)))
    throw new Error(`it leads to ${real}, which is no Markdown file in ${boundary}.`);
  const info = statSync(real, { throwIfNoEntry: false });
  if (!info?.isFile()) throw new Error("it is a broken link, or not a file.");
  if (info.size > MOST_BYTES) throw new Error("it is larger than 1 MB. Shorten it.");
  return toText(readFileSync(real));
}

/** Text as any editor saves it, with plain line ends and no byte order mark. */
export function toText(bytes: Uint8Array): string {
  return toProse(bytes)
    .replace(/^\uFEFF+/, "")
    .replace(/\r\r\n|\r\n?/g, "\n");
}

/** What stands in for the description of a file that has none. */
export function firstLineOf(body: string): string {
  return (body.trim().split("\n")[0] ?? "").replace(/^#+ /, "").trim().slice(0, 200);
}
