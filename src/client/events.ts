// Server-sent events by `fetch`, since `EventSource` can send neither a token nor a body.
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { assertType, RequestError, unreachable } from "./request.js";

/** The server sends a comment every 15 s, so a longer silence is a dead connection. */
const SILENCE_MILLISECONDS = 45_000;
const FIRST_WAIT_MILLISECONDS = 250;
const LONGEST_WAIT_MILLISECONDS = 8000;
const RETRY_SECONDS = 60;

/** A response's messages, until it ends or falls silent. It throws if the connection breaks. */
export async function* readMessages(
  { body }: Response,
  onComment?: (comment: string) => void,
): AsyncGenerator<EventSourceMessage> {
  if (!body) return;
  const messages: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => messages.push(message), onComment });
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const hangUp = (): Promise<void> => reader.cancel().catch(() => {});
  try {
    for (;;) {
      const timer = setTimeout(hangUp, SILENCE_MILLISECONDS);
      const { done, value } = await reader
        .read()
        .catch(unreachable())
        .finally(() => clearTimeout(timer));
      if (done) return;
      parser.feed(value);
      yield* messages.splice(0);
    }
  } finally {
    await hangUp();
  }
}

export interface StreamOptions {
  /** Ends the stream, with no error. */
  signal?: AbortSignal;
  /** For how long a lost connection is tried again. The default is 60. */
  retrySeconds?: number;
  onConnection?(isOpen: boolean): void;
}

/**
 * A stream's events, until the server says that it is complete. Whenever it ends otherwise, it is
 * opened again after the last one. It throws a refusal that will not pass, such as that of a token.
 */
export async function* followEvents(
  open: (after: string | undefined) => Promise<Response>,
  { signal, retrySeconds = RETRY_SECONDS, onConnection }: StreamOptions,
): AsyncGenerator<unknown> {
  let after: string | undefined;
  let wait = FIRST_WAIT_MILLISECONDS;
  let lostAt = Date.now();
  while (!signal?.aborted) {
    let [wasOpen, isComplete, isRestarting] = [false, false, false];
    let failure: RequestError | undefined;
    try {
      const response = await open(after);
      assertType(response, "text/event-stream");
      wasOpen = true;
      onConnection?.(true);
      const onComment = (comment: string): void => {
        isComplete ||= comment === "end";
      };
      for await (const { id, data } of readMessages(response, onComment)) {
        if (signal?.aborted) return;
        after = id || after;
        wait = FIRST_WAIT_MILLISECONDS;
        const event = JSON.parse(data);
        // A server that stops cuts its runs off, and goes on with them when it is back.
        isRestarting =
          event.type === "tenon.run.interrupted" && event.data?.error?.code === "interrupted";
        yield event;
      }
    } catch (error) {
      if (signal?.aborted) return;
      if (!(error instanceof RequestError && error.isTransient)) throw error;
      failure = error;
    }
    if (signal?.aborted || (isComplete && !isRestarting)) return;
    onConnection?.(false);
    if (wasOpen) lostAt = Date.now();
    if (failure && Date.now() - lostAt >= retrySeconds * 1000) throw failure;
    await sleep(Math.max(wait, (failure?.retryAfterSeconds ?? 0) * 1000), signal);
    wait = Math.min(wait * 2, LONGEST_WAIT_MILLISECONDS);
  }
}

function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
  });
}
