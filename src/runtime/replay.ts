import { replay as play, type ReplayReport } from "../record/replay/index.js";
import type { TenonEvent } from "../sdk/events.js";
import { checkOptions } from "./check-arguments.js";
import { withSession } from "./open.js";
import { recordedEvents, recordedFiles } from "./recorded.js";
import type { RuntimeOptions } from "./runtime.js";

export type { ReplayReport };

/**
 * Runs a recorded thread against today's plugins and config. No model is called and no tool runs.
 * `thread` is an id, a file that `tenon threads export` wrote, or what `threads.events` gave.
 *
 * @example
 * const { difference } = await replay("test/refund.jsonl", { config: "tenon.yaml" });
 * assert.equal(difference, undefined);
 */
export async function replay(
  thread: string | readonly TenonEvent[],
  options: Pick<RuntimeOptions, "config" | "plugins" | "tools" | "logger"> = {},
): Promise<ReplayReport> {
  checkOptions("replay", options);
  const events = await recordedEvents(thread, options.config);
  const isUnbudgeted = !events.find(({ type }) => type === "tenon.run.started")?.data.budgeted;
  return withSession(
    { ...options, temporary: true, isReplay: true, isUnbudgeted },
    async (session) => {
      return play(await session.loopContext(), events, recordedFiles(thread, options.config));
    },
  );
}
