// These load the agent's plugins, which are told what is deleted.
import { INTERNALS } from "../../runtime/internals.js";
import { printJson, printText } from "../display/print.js";
import type { Flags } from "../flags.js";
import { withRuntime } from "../with-runtime.js";

export function deleteThread(flags: Flags, given: string): Promise<void> {
  return withRuntime(flags, {}, async (runtime) => {
    const id = await runtime[INTERNALS].deleter.deleteThread(given);
    if (flags.json) printJson({ deleted: id });
    else printText(`Deleted ${id}.`);
  });
}

export function forget(flags: Flags, user: string): Promise<void> {
  return withRuntime(flags, {}, async (runtime) => {
    const gone = await runtime.forget(user);
    const memories = `${gone.memories} ${gone.memories === 1 ? "memory" : "memories"}`;
    if (flags.json) printJson(gone);
    else printText(`Deleted ${threads(gone.threads)} and ${memories} of ${user}.`);
  });
}

export function prune(flags: Flags): Promise<void> {
  return withRuntime(flags, {}, async ({ [INTERNALS]: { deleter, config } }) => {
    const days = config.settings.persistence.retention_days;
    if (days === undefined)
      throw config.error(["persistence", "retention_days"], "must be set to prune, such as to 90.");
    await deleter.sweep();
    if (flags.json) printJson({ threads: deleter.expired });
    else printText(`Deleted ${threads(deleter.expired)}.`);
  });
}

function threads(count: number): string {
  return `${count} ${count === 1 ? "thread" : "threads"}`;
}
