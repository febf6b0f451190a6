// CLAUDE_ENV_FILE, in which a SessionStart hook writes shell code for the thread's later commands.
import { constants } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../../base/errors.js";
import { removeWritten } from "../../../sandbox/index.js";
import { describeLack } from "../advice.js";
import type { HookSetup } from "./actions.js";
import { digestOf } from "./sessions.js";

/** It reaches a command as a variable, and the system limits those. */
const MOST_BYTES = 64 * 1024;

/** Runs a hook with a file to write to, and keeps what it has written. `hook` orders it among others. */
export async function withEnvFile<T>(
  { adapter, ctx, warnOnce }: HookSetup,
  { threadId, hook }: Record<"threadId" | "hook", string>,
  run: (path: string) => Promise<T>,
): Promise<T> {
  // Its programs can write in the data folder, and cannot replace the folder itself.
  const path = join(ctx.dataDir, `env-${digestOf(threadId)}-${hook}.sh`);
  await removeWritten(path);
  await writeFile(path, "", { flag: "wx", mode: 0o600 });
  try {
    const result = await run(path);
    const text = await readWritten(path).catch((error) => {
      warnOnce(`Its CLAUDE_ENV_FILE is not used: ${messageOf(error)}`);
      return "";
    });
    if (!text.trim()) return result;
    if (adapter.trust === "trusted" || adapter.grants.includes("shell"))
      adapter.keepEnvFile(threadId, hook, text);
    else warnOnce(`Its CLAUDE_ENV_FILE is not used: ${describeLack(adapter, ["shell"])}`);
    return result;
  } finally {
    await removeWritten(path);
  }
}

/** The hook may have put a link or a pipe in the file's place. */
async function readWritten(path: string): Promise<string> {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const file = await open(path, flags).catch(() => undefined);
  try {
    if (!file || !(await file.stat()).isFile()) throw new Error("it is no longer a plain file.");
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(MOST_BYTES + 1) });
    if (bytesRead > MOST_BYTES) throw new Error(`it has over ${MOST_BYTES / 1024} KB.`);
    const text = buffer.toString("utf8", 0, bytesRead);
    if (/[\0\ufffd]/.test(text)) throw new Error("it is not text.");
    return text;
  } finally {
    await file?.close();
  }
}
