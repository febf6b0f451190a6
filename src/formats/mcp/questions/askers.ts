// Before the revision of 2026, a server asks by a request of its own, which names no call.
import { AsyncLocalStorage } from "node:async_hooks";
import type {
  CallToolResult,
  ElicitRequestParams,
  ElicitResult,
} from "@modelcontextprotocol/client";

/** What a server wants to know. It is logged, since the code starts over with each answer. */
export interface Round {
  questions: Record<string, ElicitRequestParams>;
  /** Set if the server keeps the request open meanwhile. Otherwise it expects another request. */
  openAs?: string;
  /** The server's own note, which goes back to it with the answers. */
  requestState?: string | undefined;
  /** It refused the call until a person has been at an address, and takes no answers. */
  isRefusal?: boolean;
}

export type Outcome = Round | { result: CallToolResult };

/** A tool's call, as one that can put a question to its thread. */
export interface Asker {
  tool: string;
  ask(question: ElicitRequestParams): Promise<ElicitResult>;
}

interface Sent {
  /** Unset for a request that cannot ask, such as the reading of a resource. */
  asker: Asker | undefined;
  /** Told of each question that may be this request's. */
  onAsk(): void;
  signal: AbortSignal;
}

const sending = new AsyncLocalStorage<Sent>();
const stream = new AsyncLocalStorage<Sent | undefined>();

/** For a transport in which each request has a stream of its own: what comes there is that one's. */
export function inStream<T>(send: () => T): T {
  return stream.run(sending.getStore(), send);
}

/** The requests on one connection that a question may belong to. It never guesses between them. */
export class Askers {
  private readonly open = new Set<Sent>();
  /** A server may go on with a request that was cancelled, and nothing says when it has stopped. */
  private hasCancelled = false;
  private hasStreams = false;

  get isTaken(): boolean {
    return !this.hasStreams && (this.open.size > 0 || this.hasCancelled);
  }

  async during<T>(sent: Sent, send: () => Promise<T>): Promise<T> {
    this.open.add(sent);
    try {
      return await sending.run(sent, send);
    } finally {
      this.open.delete(sent);
      this.hasCancelled ||= sent.signal.aborted;
    }
  }

  async ask(question: ElicitRequestParams): Promise<ElicitResult> {
    const known = stream.getStore();
    this.hasStreams = known !== undefined;
    const possible = [...this.open].filter((sent) => sent === (known ?? sent));
    for (const sent of possible) sent.onAsk();
    if (!known && possible.length + Number(this.hasCancelled) > 1) {
      throw new Error(
        "Tenon cannot tell which call this question belongs to, so it asked nobody. Make the call again.",
      );
    }
    return possible[0]?.asker?.ask(question) ?? { action: "cancel" };
  }
}
