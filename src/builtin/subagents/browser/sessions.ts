import type { Services } from "../../../sdk/index.js";
import type { Launch } from "./chromium.js";
import { openSession, type Session } from "./session.js";

/** How long a browser stays open while its run waits for a person. */
const PARKED_MILLISECONDS = 30 * 60 * 1000;

interface Entry {
  session: Promise<Session>;
  parked?: NodeJS.Timeout;
}

/** One browser for each thread that has opened a page. */
export class Sessions {
  private readonly entries = new Map<string, Entry>();

  constructor(
    private readonly launch: Launch,
    private readonly services: Services,
  ) {}

  /** The thread's browser, if it is running. */
  async find(threadId: string): Promise<Session | undefined> {
    const entry = this.entries.get(threadId);
    clearTimeout(entry?.parked);
    const session = await entry?.session.catch(() => undefined);
    return session?.isRunning ? session : undefined;
  }

  async findOrStart(threadId: string, signal: AbortSignal): Promise<Session> {
    const running = await this.find(threadId);
    if (running) return running;
    await this.close(threadId);
    signal.throwIfAborted();
    const session = openSession(this.launch, this.services);
    this.entries.set(threadId, { session });
    return session;
  }

  park(threadId: string): void {
    const entry = this.entries.get(threadId);
    if (!entry) return;
    clearTimeout(entry.parked);
    const expire = (): void => void this.close(threadId).catch(() => {});
    entry.parked = setTimeout(expire, PARKED_MILLISECONDS).unref();
  }

  async close(threadId: string): Promise<void> {
    const entry = this.entries.get(threadId);
    this.entries.delete(threadId);
    clearTimeout(entry?.parked);
    const session = await entry?.session.catch(() => undefined);
    await session?.close();
  }

  /** Of the threads whose id starts with `prefix`. */
  async closeAll(prefix = ""): Promise<void> {
    const threadIds = [...this.entries.keys()].filter((threadId) => threadId.startsWith(prefix));
    await Promise.all(threadIds.map((threadId) => this.close(threadId)));
  }
}
