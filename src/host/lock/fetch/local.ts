// Plugins that are made on this computer: the copy of a folder, and the folder that a command makes.
import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
} from "node:fs";
import { join } from "node:path";
import { isFolder } from "../../../base/files.js";
import { isWithin, realPath } from "../../../policy/index.js";
import { capture, confine, startProcess } from "../../../sandbox/index.js";
import type { FetchContext } from "../run-program.js";
import { type PluginFile, writeFiles } from "./write-files.js";

const NOT_COPIED = [".git", ".tenon", "node_modules"];
const COMMAND_SECONDS = 60;
const MOST_SHOWN = 2000;

/** The copy is made inside the sandbox, so the command cannot name a folder that it may not read. */
const RUN_AND_COPY = `
printed=$(/bin/sh -c "$1") || exit
made=$(printf '%s\\n' "$printed" | tail -n 1)
[ -d "$made" ] || { echo "It must print a folder's path, and printed: $made" >&2; exit 1; }
cp -RP -- "$made/." "$2"`;

export async function copyFolder(from: string, root: string, context: FetchContext): Promise<void> {
  if (!isFolder(from)) throw new Error(`The folder ${from} does not exist.`);
  const { folder, workspace, home } = context.options.policy;
  const held = [folder, workspace, home].find((it) => isWithin(realpathSync(from), realPath(it)));
  if (held) throw new Error(`Its folder holds ${held}. Give the plugin a folder of its own.`);
  await writeFiles(filesIn(from, ""), root);
}

async function* filesIn(root: string, folder: string): AsyncIterable<PluginFile> {
  for (const name of readdirSync(join(root, folder))) {
    if (NOT_COPIED.includes(name)) continue;
    const path = join(folder, name);
    const file = join(root, path);
    const stats = lstatSync(file);
    const isLink = stats.isSymbolicLink();
    const read = (): Buffer => (isLink ? readlinkSync(file, "buffer") : readFileSync(file));
    if (stats.isDirectory()) yield* filesIn(root, path);
    else if (isLink || stats.isFile())
      yield { path, size: stats.size, mode: stats.mode, isLink, read };
  }
}

/** Once a person accepts, runs it in an empty folder, with installed programs and no network. */
export async function runCommand(line: string, root: string, context: FetchContext): Promise<void> {
  if (!(await context.mayRun?.(line)))
    throw new Error("A command makes it, and that was not accepted. To accept, add --yes.");
  const own = realpathSync(mkdtempSync(join(context.dir, "command-")));
  const [cwd, made] = [join(own, "work"), join(own, "made")];
  mkdirSync(cwd);
  const launch = {
    argv: ["/bin/sh", "-c", RUN_AND_COPY, "tenon", line, made],
    cwd,
    env: { PATH: process.env.PATH ?? "", HOME: own, TMPDIR: own },
    hasNoInput: true,
  };
  const hidden = [context.options.policy.home];
  const limits = { read: [], write: [own], hidden, readOnly: [], network: false };
  const deadline = AbortSignal.timeout(COMMAND_SECONDS * 1000);
  const child = await startProcess(
    await confine(launch, limits, { sees: "toolchains" }),
    AbortSignal.any([context.signal, deadline]),
  );
  const [exitCode, said] = await Promise.all([child.exited, capture(child.stderr, MOST_SHOWN)]);
  context.signal.throwIfAborted();
  if (deadline.aborted) throw new Error(`Its command took more than ${COMMAND_SECONDS} s.`);
  if (exitCode !== 0 || !lstatSync(made).isDirectory()) {
    throw new Error(
      `Its command failed. It runs confined, without the network or your files. ${said.trim()}`,
    );
  }
  await writeFiles(filesIn(made, ""), root);
}
