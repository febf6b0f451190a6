// What SessionStart hooks have written to CLAUDE_ENV_FILE: shell code for a thread's later commands.
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeWhole } from "../../base/files.js";
import { isTrusted } from "../../policy/index.js";
import { entriesOf } from "../../policy/paths.js";
import type { HostContext } from "../context.js";
import type { HostOptions } from "../options.js";
import { threadFolderOf } from "./kept.js";

/** `text` takes the place of what the same `hook` wrote for this thread before. */
export function keepEnvFile(
  options: HostOptions,
  { plugin, threadId, hook }: Record<"plugin" | "threadId" | "hook", string>,
  text: string,
): void {
  const folder = join(threadFolderOf(threadId, options), plugin);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeWhole(join(folder, `${hook}.sh`), text);
}

/** Those of the plugins that still run, and may still run any command. */
export async function envFilesOf(threadId: string, host: HostContext): Promise<string[]> {
  const { options, policy, holdersOf } = host;
  const top = threadFolderOf(threadId, options);
  const texts: string[] = [];
  for (const holder of holdersOf(namesIn(top))) {
    if (!isTrusted(holder) && (await policy.holds(holder, "shell")).decision !== "allow") continue;
    const folder = join(top, holder.name);
    const files = namesIn(folder).filter((name) => name.endsWith(".sh"));
    texts.push(...files.map((name) => readFileSync(join(folder, name), "utf8")));
  }
  return texts;
}

function namesIn(folder: string): string[] {
  const entries = entriesOf(folder).filter((entry) => !entry.isSymbolicLink());
  return entries.map(({ name }) => name).sort();
}
