import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../../base/hash.js";
import { type FetchContext, runProgram } from "../run-program.js";
import type { GitSource } from "../source.js";

const GIT_SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.symlinks=true"];
/** Outranks the repository's .gitattributes, which could start a filter or change the bytes. */
const GIT_ATTRIBUTES = "* -filter -text -ident -working-tree-encoding\n";
/** Set when Tenon is run from a git hook, and they point at the user's own repository. */
const OF_ANOTHER_REPOSITORY = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY)$/;

/** Writes one commit, or one folder of it, to `target`, without submodules. Yields its id, and the bare clone. */
export async function checkOut(
  { address, wanted: ref, folder, clone: given }: GitSource,
  target: string,
  { dir, signal }: Pick<FetchContext, "dir" | "signal">,
): Promise<{ commit: string; clone: string }> {
  const inherited = Object.entries(process.env).filter(([key]) => !OF_ANOTHER_REPOSITORY.test(key));
  const env = { ...Object.fromEntries(inherited), GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file" };
  const settings = GIT_SETTINGS.flatMap((setting) => ["-c", setting]);
  const git = (args: string[], more = {}): Promise<string> =>
    runProgram("git", [...settings, ...args], { cwd: dir, env: { ...env, ...more }, signal });

  // One command clones a repository once, however many plugins lie in it.
  const clone = given ?? join(dir, `git-${sha256(address)}`);
  const inClone = `--git-dir=${clone}`;
  const remote = address.replace(/^git\+/, "");
  if (!existsSync(clone)) {
    await git(["clone", "--quiet", "--bare", "--template=", "--", remote, clone]);
    mkdirSync(join(clone, "info"), { recursive: true });
    writeFileSync(join(clone, "info", "attributes"), GIT_ATTRIBUTES);
  }
  const find = (): Promise<string> => git([inClone, "rev-parse", "--verify", `${ref}^{commit}`]);
  const printed = await find()
    .catch(async (error) => {
      if (!/^[0-9a-f]{40,64}$/.test(ref)) throw error;
      // No branch leads to it any more, and a server may still have it.
      await git([inClone, "fetch", "--quiet", "--", remote, ref]);
      return find();
    })
    .catch((cause) => {
      signal.throwIfAborted();
      throw new Error(`The repository has no branch, tag or commit "${ref}".`, { cause });
    });
  const commit = printed.trim();
  const tree = `${commit}:${folder ?? ""}`;
  if ((await git([inClone, "cat-file", "-t", tree]).catch(() => "")).trim() !== "tree") {
    signal.throwIfAborted();
    throw new Error(`The repository has no folder "${folder}" at ${ref}.`);
  }
  mkdirSync(target);
  const whole = ["read-tree", "--reset", "-u", "--no-recurse-submodules", tree];
  const index = { GIT_INDEX_FILE: join(dir, `index-${randomUUID()}`) };
  await git([inClone, `--work-tree=${target}`, ...whole], index);
  return { commit, clone };
}
