import type { Review } from "../../../runtime/plugins/install.js";
import { showDiff, unified } from "../../chat/diff.js";
import type { Screen } from "../../display/screen.js";
import { inline } from "./review.js";

const MOST_OF_A_FILE = 40;
const MOST_LINES = 400;
const WIDEST = 1000;
/** The model is told these, so they are shown however long the diff is. */
const DESCRIPTION = /^[+-].*\bdescription["']?\s*[:=]/;

/** How the code differs from the pinned one. Every file is named, and long diffs are cut unless `whole`. */
export function showChanges(screen: Screen, review: Review, whole = false): void {
  const { name, pin, previous, changes } = review;
  if (!previous || previous.hash === pin.hash) return;
  screen.line(`Changes in ${name}:`);
  if (!changes)
    screen.line("  The files that you accepted are not here, so they cannot be compared.");

  let room = MOST_LINES;
  let isCut = false;
  for (const { path, before, after } of changes ?? []) {
    const kind = before === undefined ? "added" : after === undefined ? "removed" : "changed";
    screen.line(`  ${kind} ${inline(path)}`);
    const lines = after === undefined ? [] : unified(before ?? "", after);
    const most = whole ? Infinity : Math.min(MOST_OF_A_FILE, room);
    const shown = lines
      .filter((line, index) => index < most || DESCRIPTION.test(line))
      .map((line) => (whole || line.length <= WIDEST ? line : `${line.slice(0, WIDEST)}…`));
    showDiff(screen, shown);
    if (shown.length < lines.length)
      screen.line(`    … ${lines.length - shown.length} more lines`, "dim");
    room -= shown.length;
    isCut ||= shown.join().length < lines.join().length;
  }

  const [had, has] = [previous.dependencies ?? {}, pin.dependencies ?? {}];
  const packages = Object.keys({ ...had, ...has }).filter((key) => had[key] !== has[key]);
  for (const key of packages)
    screen.line(`  package ${key}: ${had[key] ?? "none"} -> ${has[key] ?? "none"}`);
  if (changes?.length === 0 && packages.length === 0)
    screen.line("  Its own files are the same. A package that it imports has changed.");
  if (isCut) screen.line("  To see every line, add --verbose.");
  screen.line("");
}
