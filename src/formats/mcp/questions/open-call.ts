import type { ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/client";
import { untilAborted } from "../../../base/deadline.js";
import { codeOf } from "../../../base/errors.js";
import type { Asker, Outcome } from "./askers.js";

/** How long a request stays open for a person. */
const MILLISECONDS_TO_WAIT = 3600_000;

interface Waiting {
  question: ElicitRequestParams;
  answer(result: ElicitResult): void;
}

/** A request to a server. It outlasts the code that made it, which ends when its run waits. */
export class OpenCall {
  readonly outcome: Promise<Outcome>;
  /** It failed, or was given up, and so takes no answer. */
  hasFailed = false;
  private readonly controller = new AbortController();
  private readonly questions: Waiting[] = [];
  private wake = (): void => {};
  private timer: NodeJS.Timeout | undefined;
  private unfollow = (): void => {};

  constructor(
    tool: string,
    send: (signal: AbortSignal, asker: Asker) => Promise<Outcome>,
    private readonly onGivenUp: () => void,
  ) {
    const ask: Asker["ask"] = (question) =>
      new Promise((answer) => {
        this.questions.push({ question, answer });
        this.wake();
      });
    this.outcome = send(this.controller.signal, { tool, ask });
    const end = (hasFailed: boolean): void => {
      this.hasFailed ||= hasFailed;
      this.questions.length = 0;
    };
    this.outcome.then(
      (outcome) => end("result" in outcome && outcome.result.isError === true),
      () => end(true),
    );
  }

  /** From now on it ends with this signal, unless that only says that the run waits. */
  follow(signal: AbortSignal): void {
    this.release();
    const onAbort = (): void => {
      if (codeOf(signal.reason) !== "suspended") this.giveUp(signal.reason);
      else this.timer = setTimeout(() => this.giveUp(), MILLISECONDS_TO_WAIT).unref();
    };
    if (signal.aborted) onAbort();
    signal.addEventListener("abort", onAbort, { once: true });
    this.unfollow = () => signal.removeEventListener("abort", onAbort);
  }

  release(): void {
    clearTimeout(this.timer);
    this.unfollow();
  }

  /** The server's next question, or nothing once the call has its result. */
  async next(signal: AbortSignal): Promise<ElicitRequestParams | undefined> {
    const asked = new Promise<void>((wake) => {
      this.wake = wake;
    });
    if (this.questions.length === 0)
      await untilAborted(Promise.race([asked, this.outcome]), signal);
    return this.questions[0]?.question;
  }

  answer(result: ElicitResult): void {
    this.questions.shift()?.answer(result);
  }

  giveUp(reason?: unknown): void {
    this.hasFailed = true;
    for (const { answer } of this.questions.splice(0)) answer({ action: "cancel" });
    this.controller.abort(reason);
    this.onGivenUp();
  }
}
