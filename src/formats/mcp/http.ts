import {
  type FetchLike,
  isJSONRPCRequest,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { withDeadline } from "../../base/deadline.js";
import { credentialsFor, noteChallenge } from "./oauth.js";
import { inStream } from "./questions/askers.js";
import type { McpContext, RemoteServer } from "./server.js";

/** The first of the codes that JSON-RPC leaves to implementations. */
const STREAM_ENDED = -32000;
const NO_ANSWER = "the connection ended before the answer came";
const SECONDS_TO_SIGN_OFF = 1;

export function httpTransport(server: RemoteServer, ctx: McpContext, sse: boolean): Transport {
  const options = { fetch: fetchFor(server, ctx), authProvider: credentialsFor(server, ctx) };
  return new (sse ? SSEClientTransport : HttpTransport)(new URL(server.url), options);
}

/** The configured headers go to the server alone, and not to an authorization server that it names. */
export function fetchFor(server: RemoteServer, ctx: McpContext): FetchLike {
  const { origin } = new URL(server.url);
  return async (url, init) => {
    if (new URL(url).origin !== origin) return ctx.services.fetch(url, init);
    const headers = new Headers(init?.headers);
    for (const [name, value] of Object.entries(server.headers ?? {})) {
      if (value && !headers.has(name)) headers.set(name, value);
    }
    const response = await ctx.services.fetch(url, { ...init, headers });
    await noteChallenge(server, ctx, response);
    return response;
  };
}

class HttpTransport extends StreamableHTTPClientTransport {
  /** The SDK would let a request whose stream is lost wait out its whole deadline. */
  override send(
    ...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>
  ): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    // The client drops this if the answer has come.
    const onRequestStreamEnd = (): void =>
      this.onmessage?.({
        jsonrpc: "2.0",
        id: message.id,
        error: { code: STREAM_ENDED, message: NO_ANSWER },
      });
    return inStream(() => super.send(message, { onRequestStreamEnd, ...options }));
  }

  override async close(): Promise<void> {
    const deadline = { seconds: SECONDS_TO_SIGN_OFF, message: "No answer." };
    await withDeadline(deadline, () => this.terminateSession()).catch(() => {});
    await super.close();
  }
}
