import { toMilliseconds } from "../base/deadline.js";
import type { Logger } from "../sdk/context.js";
import type { Agents } from "./agents.js";
import { Streams } from "./http/streams.js";
import type { Metrics } from "./metrics.js";
import { Widgets } from "./protocols/widget/widget.js";

/** What stands behind the routes, under `tenon serve` and in an application alike. */
export class Service {
  readonly streams: Streams;
  readonly widgets: Widgets;

  constructor(
    readonly agents: Agents,
    readonly metrics: Metrics,
    logger: Logger,
  ) {
    this.streams = new Streams(metrics, logger);
    this.widgets = new Widgets(agents);
  }

  /** Lets the runs under way go on for so long. The next start resumes those that are left. */
  async stop(drainSeconds: number, stopRequests?: () => Promise<unknown>): Promise<void> {
    const giveUp = new AbortController();
    // Unlike the timer of AbortSignal.timeout, this one keeps a process with no socket alive.
    const timer = setTimeout(() => giveUp.abort(), toMilliseconds(drainSeconds));
    await this.agents.drain(giveUp.signal).finally(() => clearTimeout(timer));
    await this.streams.close();
    await stopRequests?.();
    await this.agents.close();
  }
}
