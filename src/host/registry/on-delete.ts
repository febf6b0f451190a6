import { withDeadline } from "../../base/deadline.js";
import { messageOf } from "../../base/errors.js";
import type { Deleted } from "../../sdk/plugin.js";
import { during } from "../services/current-call.js";
import { holding } from "./holds.js";
import type { PluginManager } from "./plugin-manager.js";

/** Runs every plugin's `onDelete`, and returns a sentence for each that failed. */
export async function runOnDelete(manager: PluginManager, deleted: Deleted): Promise<string[]> {
  const { options, closing } = manager.context;
  const failures = manager.enabled.map(async ({ loaded, status }) => {
    if (!loaded?.offer.onDelete) return [];
    const { name, program } = loaded;
    if (status !== "loaded") return [`${name} is out of service.`];
    const seconds = program.manifest.hookTimeout ?? options.plugins.hook_timeout;
    const deadline = { seconds, message: `It took more than ${seconds} s.`, signal: closing };
    try {
      await holding(loaded, () =>
        withDeadline(deadline, (signal, clock) =>
          during(name, undefined, () => program.onDelete({ ...deleted }, signal, clock)),
        ),
      );
      return [];
    } catch (error) {
      return [`${name} failed in onDelete: ${options.secrets.mask(messageOf(error))}`];
    }
  });
  return (await Promise.all(failures)).flat();
}
