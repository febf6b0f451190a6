import { lstatSync, mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { capture, confine, startProcess } from "../../../sandbox/index.js";
import type { FetchContext } from "../run-program.js";
import { filesAt } from "./copy.js";
import { writeFiles } from "./write-files.js";

const COMMAND_SECONDS = 60;
const MOST_SHOWN = 2000;

/** The copy is made inside the sandbox, so the command cannot name a folder that it may not read. */
const RUN_AND_COPY = `
printed=$(/bin/sh -c "$1") || exit
made=$(printf '%s\\n' "$printed" | tail -n 1)
[ -d "$made" ] || { echo "It must print a folder's path, and printed: $made" >&2; exit 1; }
cp -RP -- "$made/." "$2"`;

/** Once a person accepts, runs it in an empty folder, with installed programs and no network. */
export async function runCommand(line: string, root: string, context: FetchContext): Promise<void> {
  const isPinned = [...context.pinned.values()].some(({ source }) => source === `command:${line}`);
  if (!(await context.mayRun?.(line, isPinned))) {
    const flags = isPinned ? "--yes" : "--yes --grant needed";
    throw new Error(`A command makes it, and that was not accepted. To accept, add ${flags}.`);
  }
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
  await writeFiles(filesAt(made), root);
}
