import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.js";
import type { Logger } from "../../sdk/context.js";
import type { Metrics } from "../metrics.js";
import { type Principal, quotaKey } from "./principals.js";

export interface Message {
  id?: number;
  /** One line. */
  data: string;
}

/** `undefined` is sent as a comment, which keeps proxies from closing a silent stream. */
export type Source = (signal: AbortSignal) => AsyncGenerator<Message | undefined>;

interface Reader {
  request: Request;
  principal: Principal;
}

const CLOSE_MILLISECONDS = 1000;
const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store",
  "x-accel-buffering": "no",
};

/** The server-sent event streams that are open. Each reads its source only as fast as its client. */
export class Streams {
  private readonly open = new Set<AbortController>();
  private readonly counts = new Map<string, number>();

  constructor(
    private readonly metrics: Metrics,
    private readonly logger: Logger,
  ) {
    metrics.add("tenon_streams_open", {}, 0);
  }

  countOf(principal: Principal): number {
    return this.counts.get(quotaKey(principal)) ?? 0;
  }

  respond(reader: Reader, source: Source, more?: Record<string, string>): Response {
    const { request, principal } = reader;
    const headers = { ...HEADERS, ...more };
    // Nothing would read such a body, or cancel it.
    if (request.method === "HEAD" || request.signal.aborted) return new Response(null, { headers });

    const stop = new AbortController();
    const messages = source(stop.signal);
    this.open.add(stop);
    this.count(principal, 1);
    const end = async (): Promise<void> => {
      if (!this.open.delete(stop)) return;
      this.count(principal, -1);
      stop.abort();
      await messages.return(undefined);
    };
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => controller.enqueue(frame(undefined)),
      pull: async (controller) => {
        const next = await messages.next().catch((error) => {
          this.logger.error(`An event stream failed: ${messageOf(error)}`);
        });
        if (!this.open.has(stop)) return;
        if (next && !next.done) return controller.enqueue(frame(next.value));
        // A stream that a proxy or a restart cuts short looks complete, but for this.
        const isComplete = next && !stop.signal.aborted && request.method === "GET";
        if (isComplete) controller.enqueue(Buffer.from(":end\n\n"));
        controller.close();
        await end();
      },
      cancel: end,
    });
    request.signal.addEventListener("abort", end);
    return new Response(body, { headers });
  }

  /** Ends each stream, and gives it a moment to send what it has. */
  async close(): Promise<void> {
    for (const stop of this.open) stop.abort();
    const end = performance.now() + CLOSE_MILLISECONDS;
    do await sleep(10);
    while (this.open.size > 0 && performance.now() < end);
  }

  private count(principal: Principal, change: number): void {
    const count = this.countOf(principal) + change;
    if (count > 0) this.counts.set(quotaKey(principal), count);
    else this.counts.delete(quotaKey(principal));
    this.metrics.add("tenon_streams_open", {}, change);
  }
}

function frame(message: Message | undefined): Uint8Array {
  if (!message) return Buffer.from(":\n\n");
  const id = message.id === undefined ? "" : `id: ${message.id}\n`;
  return Buffer.from(`${id}data: ${message.data}\n\n`);
}
