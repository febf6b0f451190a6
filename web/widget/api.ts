import { readMessages } from "../../src/client/events.js";
import { request } from "../../src/client/request.js";
import type { Routes } from "../../src/client/routes.js";
import type { VisitorEvent } from "../../src/log/visitor-events.js";
import type { BrowserStorage } from "./storage.js";

export type Settings = Routes["getWidget"]["reply"];

/** The visitor's routes. */
export class Api {
  constructor(
    private readonly base: string,
    private readonly storage: BrowserStorage,
  ) {}

  /** Resolves to the thread's id. */
  async send(message: string, threadId: string | undefined, sharesPage: boolean): Promise<string> {
    const page = { url: location.href.slice(0, 2000), title: document.title.slice(0, 200) };
    const body = JSON.stringify({ message, threadId, metadata: sharesPage ? { page } : {} });
    const response = await this.request("messages", { method: "POST", body });
    return ((await response.json()) as { threadId: string }).threadId;
  }

  async cancel(threadId: string): Promise<void> {
    await this.request(`threads/${threadId}/cancel`, { method: "POST" });
  }

  async *events(
    threadId: string,
    after: string,
    signal: AbortSignal,
  ): AsyncGenerator<[id: string, event: VisitorEvent]> {
    const response = await this.request(`threads/${threadId}/events?after=${after}`, { signal });
    for await (const { id = after, data } of readMessages(response)) {
      signal.throwIfAborted();
      yield [id, JSON.parse(data) as VisitorEvent];
    }
  }

  private request(path: string, init: RequestInit): Promise<Response> {
    const secret = this.storage.get("secret") ?? newSecret();
    this.storage.set("secret", secret);
    const headers = { authorization: `Bearer ${secret}`, "content-type": "application/json" };
    // The referrer could name a page that the visitor has not shared.
    const quiet = { credentials: "omit", referrerPolicy: "strict-origin" } as const;
    return request(`${this.base}/${path}`, { ...init, ...quiet, headers });
  }
}

function newSecret(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
