import { replay as play, type ReplayReport } from "../record/replay/index.js";
import type { TenonEvent } from "../sdk/events.js";
import { checkOptions } from "./check-arguments.js";
import { withSession } from "./open.js";
import { recordedEvents, recordedFiles } from "./recorded.js";
import type { RuntimeOptions } from "./runtime.js";

export type { ReplayReport };

type Context = Parameters<typeof play>[0];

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
  const files = recordedFiles(thread, options.config);
  const within = (asFirstRelease: boolean, use: (context: Context) => Promise<ReplayReport>) =>
    withSession({ ...options, temporary: true, isReplay: true, asFirstRelease }, async (session) =>
      use(await session.loopContext()),
    );
  const starts = events.filter(
    ({ type, threadId }) => type === "tenon.run.started" && threadId === events[0]?.threadId,
  );
  const old = starts.filter(({ data }) => !data.budgeted).length;
  if (old === 0 || old === starts.length)
    return within(old > 0, (context) => play(context, events, files));
  // Plugins make their lists as they load, so a thread that both versions ran needs them twice.
  return within(false, (today) => within(true, (released) => play(today, events, files, released)));
}
