// A folder that stands in for a program's home or /tmp, and lasts.
//
// The workspace, a plugin or a toolchain may have to be mounted inside it, and bubblewrap follows
// links on the way to a mount point. So the host makes that way itself, and every program that gets
// the folder finds each part of the way mounted, and cannot replace it. A program that is running
// already lacks the mounts of a new way. The contents then move to a fresh folder, out of its reach.
import { execFile } from "node:child_process";
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { attempt } from "../base/errors.js";
import { writeWhole } from "../base/files.js";
import { entriesOf, isLink } from "../policy/paths.js";

/** What the host puts in the folder, by relative path: a folder, a file, or a link to an absolute path. */
export type Fixtures = ReadonlyMap<string, "folder" | "file" | `/${string}`>;

interface PrivateFolder {
  path: string;
  /** Those that were asked for, and those that other programs of the folder need. */
  fixtures: Fixtures;
}

/** The folder that is kept in `base`, with at least these fixtures. No program may reach `base` itself. */
export function privateFolder(base: string, wanted: Fixtures): PrivateFolder {
  if (isLink(base)) throw new Error(`${base} is a link, where Tenon keeps a folder. Remove it.`);
  const record = join(base, "current.json");
  const [number, listed] = attempt(() => readRecord(record)) ?? [0, new Map()];
  const old: PrivateFolder = { path: join(base, `${number}`), fixtures: listed };
  const needed = withParents(wanted);
  if ([...needed].every(([name, kind]) => old.fixtures.get(name) === kind) && isIntact(old))
    return old;

  const fixtures = inOrder(new Map([...old.fixtures, ...needed]));
  mkdirSync(base, { recursive: true, mode: 0o700 });
  let next = number + 1;
  while (existsSync(join(base, `${next}`))) next++;
  const path = join(base, `${next}`);
  mkdirSync(path, 0o700);
  for (const [name, kind] of fixtures) {
    if (kind === "folder") mkdirSync(join(path, name), { recursive: true });
    else if (kind === "file") writeFileSync(join(path, name), "");
    else symlinkSync(kind, join(path, name));
  }
  moveContents(old.path, "", { path, fixtures });
  writeWhole(record, JSON.stringify([next, [...fixtures]]));
  return { path, fixtures };
}

/** A cloned repository can bring a record of its own making. */
function readRecord(file: string): [number, Fixtures] {
  const [number, fixtures] = JSON.parse(readFileSync(file, "utf8"));
  return [Number(number) >>> 0, inOrder(new Map(fixtures))];
}

/** Outermost first, and only those that lie in the folder, with nothing but folders on the way. */
function inOrder(all: Fixtures): Fixtures {
  const hasPlace = (name: string): boolean =>
    !/(^|\/)\.{0,2}(\/|$)/.test(name) && parentsOf(name).every((up) => all.get(up) === "folder");
  const placed = [...all].filter(
    ([name, kind]) => hasPlace(name) && /^(folder$|file$|\/)/.test(kind),
  );
  return new Map(placed.sort(([a], [b]) => a.length - b.length));
}

function parentsOf(name: string): string[] {
  const parent = dirname(name);
  return parent === dirname(parent) ? [] : [...parentsOf(parent), parent];
}

function withParents(fixtures: Fixtures): Fixtures {
  const parents = [...fixtures.keys()].flatMap(parentsOf);
  return new Map([...fixtures, ...parents.map((name) => [name, "folder"] as const)]);
}

/** A link is never mounted on, so a program may do with one as it likes. */
function isIntact({ path, fixtures }: PrivateFolder): boolean {
  return [["", "folder"] as const, ...fixtures].every(([name, kind]) => {
    const entry = attempt(() => lstatSync(join(path, name)));
    return kind === "folder" ? entry?.isDirectory() : kind !== "file" || entry?.isFile();
  });
}

/** A folder is taken out of a program's reach before it is entered, so it cannot turn into a link. */
function moveContents(from: string, inner: string, to: PrivateFolder): void {
  if (!attempt(() => lstatSync(from).isDirectory())) return;
  chmodSync(from, 0o700);
  for (const entry of entriesOf(from)) {
    const name = join(inner, entry.name);
    const kind = to.fixtures.get(name);
    if (kind && kind !== "folder") continue;
    const aside = kind && mkdtempSync(`${to.path}.moving-`);
    const place = aside ? join(aside, "entry") : join(to.path, name);
    attempt(() => renameSync(join(from, entry.name), place));
    if (!aside) continue;
    moveContents(place, name, to);
    for (const empty of [place, aside]) attempt(() => rmdirSync(empty));
  }
}

// Unlike Node's own, `rm` cannot be led astray by a folder that becomes a link while it works.
const REMOVE = 'rm -rf -- "$1" 2>/dev/null || { chmod -R u+rwX -- "$1"; rm -rf -- "$1"; }';

/** Deletes a folder in which confined programs have written, whatever modes and links they left. */
export async function removeWritten(folder: string): Promise<void> {
  if (!attempt(() => lstatSync(folder).isDirectory())) return rmSync(folder, { force: true });
  const env = { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" };
  await promisify(execFile)("/bin/sh", ["-c", REMOVE, "tenon", folder], { env });
}
