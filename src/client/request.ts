/** A refusal of the server's, or with `status` 0, a server that could not be reached. */
export class RequestError extends Error {
  override readonly name = "RequestError";

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly retryAfterSeconds = 0,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  /** Whether the same request may work later. */
  get isTransient(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export type Fetch = (request: Request) => Promise<Response>;

/** As `fetch`, but what is not a success is thrown as a `RequestError`. */
export async function request(
  url: string,
  init: RequestInit = {},
  send: Fetch = fetch,
): Promise<Response> {
  const response = await send(new Request(url, init)).catch(unreachable(init.signal));
  if (response.ok) return response;
  const { status, headers } = response;
  // A proxy's error page is not JSON.
  const body = (await response.json().catch(() => null)) as {
    error?: { code?: string; message?: string };
  } | null;
  const { code = "unknown", message = `The server answered ${status}.` } = body?.error ?? {};
  throw new RequestError(status, code, message, Number(headers.get("retry-after")) || 0);
}

export function unreachable(signal?: AbortSignal | null): (cause?: unknown) => never {
  return (cause) => {
    signal?.throwIfAborted();
    throw new RequestError(0, "unreachable", "The server cannot be reached.", 0, { cause });
  };
}

/** A success of another type is not Tenon's: it is a sign-in page, say, or a site's catch-all. */
export function assertType({ headers, status }: Response, expected: string): void {
  const type = headers.get("content-type");
  if (type?.startsWith(expected)) return;
  const message = `The server answered with ${type ?? "no type"}, and not ${expected}. Check the client's url.`;
  throw new RequestError(status, "unknown", message);
}
