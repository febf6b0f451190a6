import { RequestError } from "../../src/client/request.js";
import { Transcript } from "../../src/log/transcript.js";
import type { VisitorEvent } from "../../src/log/visitor-events.js";
import type { Api } from "./api.js";
import { fromVisitor } from "./events.js";
import { ENDINGS, failureNotice, LOST } from "./notices.js";
import type { Panel } from "./panel.js";
import type { BrowserStorage } from "./storage.js";

/** Between attempts to read an answer whose stream broke, as while the server restarts. */
const WAIT_MILLISECONDS = [250, 1000, 2000, 4000, 8000];

/** One conversation. The server has its history, and what is shown is only ever read from there. */
export class Chat {
  private threadId?: string;
  private transcript = new Transcript();
  private after = "0";
  private isRunning = false;
  private lastSent = "";
  private session = new AbortController();

  constructor(
    private readonly api: Api,
    private readonly storage: BrowserStorage,
    private readonly panel: Panel,
  ) {}

  load(): void {
    if (this.threadId || this.panel.isBusy) return;
    this.threadId = this.storage.get("thread");
    if (this.threadId) void this.read(this.threadId);
  }

  async send(text: string): Promise<void> {
    const { panel } = this;
    const { signal } = this.session;
    panel.messages.notify();
    panel.isBusy = true;
    try {
      const threadId = await this.api.send(text, this.threadId, panel.sharesPage);
      if (signal.aborted) return;
      this.threadId = threadId;
    } catch (error) {
      if (signal.aborted) return;
      panel.isBusy = false;
      return panel.messages.notify(failureNotice(error));
    }
    this.storage.set("thread", this.threadId);
    this.lastSent = text;
    this.isRunning = true;
    panel.forgetTyped(text);
    await this.read(this.threadId);
  }

  stop(): void {
    if (!this.threadId) return;
    this.api
      .cancel(this.threadId)
      .catch((error) => this.panel.messages.notify(failureNotice(error)));
  }

  clear(): void {
    // Nobody would read the rest of the answer.
    if (this.threadId && this.isRunning) this.api.cancel(this.threadId).catch(() => {});
    this.session.abort();
    this.session = new AbortController();
    this.threadId = undefined;
    this.transcript = new Transcript();
    this.after = "0";
    this.isRunning = false;
    this.storage.set("thread", undefined);
    this.panel.messages.clear();
    this.panel.isBusy = false;
  }

  private async read(threadId: string): Promise<void> {
    const { signal } = this.session;
    const { messages } = this.panel;
    messages.notify();
    this.panel.isBusy = true;
    for (let failures = 0; ; failures++) {
      let failure: unknown;
      try {
        for await (const [id, event] of this.api.events(threadId, this.after, signal)) {
          if (id !== this.after) failures = 0;
          this.after = id;
          this.show(event);
        }
      } catch (error) {
        failure = error;
      }
      if (signal.aborted) return;
      if (!failure && !this.isRunning) break;
      const refusal = failure instanceof RequestError ? failure : undefined;
      if (refusal?.code === "thread_not_found") return this.clear();
      const wait = WAIT_MILLISECONDS[failures];
      if (wait === undefined || refusal?.isTransient === false) {
        messages.notify(refusal ? failureNotice(refusal) : LOST, () => this.read(threadId));
        break;
      }
      messages.wait("Reconnecting");
      await new Promise((resolve) => setTimeout(resolve, wait));
      if (signal.aborted) return;
    }
    messages.wait();
    this.panel.isBusy = false;
  }

  private show(event: VisitorEvent): void {
    for (const change of this.transcript.apply(fromVisitor(event, Number(this.after)))) {
      this.panel.messages.show(change, this.transcript.root.draft);
    }
    // A run that was interrupted may go on in the next server.
    this.isRunning = event.type !== "end" || event.status === "interrupted";
    if (event.type === "user") this.lastSent = event.text;
    else if (event.type === "end" && !this.isRunning && event.text === undefined)
      this.sayWhyNoAnswer(event.status);
  }

  private sayWhyNoAnswer(status: string): void {
    const { messages } = this.panel;
    if (status === "unknown") return;
    if (status === "denied") this.panel.offerAgain(this.lastSent);
    const notice = ENDINGS[status];
    if (notice) messages.notify(notice);
    else messages.notify("The assistant could not answer.", () => this.send(this.lastSent));
  }
}
