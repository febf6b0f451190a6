import { withDeadline } from "../../base/deadline.js";
import { messageOf } from "../../base/errors.js";
import type { Deleted } from "../../sdk/plugin.js";
import { during } from "../services/current-call.js";
import { deleteKept } from "../services/kept.js";
import { holding } from "./holds.js";
import type { PluginManager } from "./plugin-manager.js";

/** Runs every plugin's `onDelete`, and deletes what programs kept. Returns a sentence for each failure. */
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
  const failed = (await Promise.all(failures)).flat();
  // Last, since a plugin may end its programs, or run one more, in its `onDelete`.
  await deleteKept(deleted, options).catch((error) =>
    failed.push(`The files of confined programs were not deleted: ${messageOf(error)}`),
  );
  return failed;
}
