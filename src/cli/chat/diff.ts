import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { structuredPatch } from "diff";
import { attempt } from "../../base/errors.js";
import { reveal } from "../../base/text.js";
import type { Args } from "../../log/event-fields.js";
import type { Screen, Style } from "../display/screen.js";

const LARGEST_FILE = 1_000_000;
const MOST_EDITS = 2000;
const STYLES: Record<string, Style> = { "+": "green", "-": "red" };

/**
 * The lines of a unified diff of what an `edit_file` or `write_file` call will do, so call it
 * before the tool has run. Nothing for any other call.
 */
export function diffOf(tool: string, args: Args, workspace: string): string[] | undefined {
  const { path, content, old_string: from, new_string: to } = args;
  if (typeof path !== "string") return undefined;
  if (tool === "write_file" && typeof content === "string") {
    return unified(currentText(resolve(workspace, path)), content);
  }
  if (tool !== "edit_file" || typeof from !== "string" || typeof to !== "string") return undefined;
  const before = currentText(resolve(workspace, path));
  if (!from || !before.includes(from)) return unified(`${from}\n`, `${to}\n`);
  const after = args.replace_all ? before.split(from).join(to) : before.replace(from, () => to);
  return unified(before, after);
}

export function showDiff(screen: Screen, lines: readonly string[], most = Infinity): void {
  for (const line of lines.slice(0, most)) {
    screen.line(`    ${reveal(line.replace(/\r$/, ""))}`, STYLES[line.charAt(0)] ?? "dim");
  }
  if (lines.length > most) screen.line(`    … ${lines.length - most} more lines`, "dim");
}

export function unified(before: string, after: string): string[] {
  const options = { context: 2, maxEditLength: MOST_EDITS };
  const patch = structuredPatch("", "", before, after, undefined, undefined, options);
  if (!patch) return ["@@ the whole file", ...after.split("\n").map((line) => `+${line}`)];
  return patch.hunks.flatMap((hunk) => [
    ...(before ? [`@@ line ${hunk.oldStart}`] : []),
    ...hunk.lines.filter((line) => !line.startsWith("\\")),
  ]);
}

/** Empty when there is no ordinary file to compare with. */
function currentText(path: string): string {
  const file = attempt(() => statSync(path));
  if (!file?.isFile() || file.size > LARGEST_FILE) return "";
  return attempt(() => readFileSync(path, "utf8")) ?? "";
}
