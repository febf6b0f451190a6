// The only way in to the MCP SDK, which loads when a server is first reached.

import {
  Client,
  type InputRequiredResult,
  InsufficientScopeError,
  isInputRequiredResult,
  isSpecType,
  OAuthError,
  type Prompt,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
  type Tool,
  type Transport,
  UnauthorizedError,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import { toMilliseconds, untilAborted } from "../../base/deadline.js";
import { messageOf } from "../../base/errors.js";
import { manifest } from "../../base/package.js";
import { onFailure } from "../../sandbox/index.js";
import { httpTransport } from "./http.js";
import { needsNoPerson } from "./oauth.js";
import { Askers, type Outcome, type Round } from "./questions/askers.js";
import { isRemote, type McpContext, type McpServer } from "./server.js";
import { CommandTransport } from "./stdio.js";

const MOST_PAGES = 1000;

/** What a server offers. */
export interface Listing {
  tools: Tool[];
  prompts: Prompt[];
  hasResources: boolean;
  instructions?: string;
}

export interface RequestOptions {
  signal: AbortSignal;
  timeout: number;
}

interface Options {
  signal: AbortSignal;
  /** The server says that its tools, prompts or resources have changed. */
  onChange(): void;
}

/** `auto` asks for the newest revision of the protocol first; the others begin with `initialize`. */
type Handshake = "auto" | "legacy" | "sse";

const LONGEST = 1500;

/** One session with a server. */
export class Connection {
  readonly client: Client;
  /** No request can be made on it any more. */
  isClosed = false;
  /** It has stopped hearing of changes, and a new one would. */
  missesChanges = false;
  readonly askers = new Askers();
  private readonly transport: Transport;

  /** Throws an error whose message is the cause. */
  static async open(server: McpServer, ctx: McpContext, options: Options): Promise<Connection> {
    let first: Error | undefined;
    for (const handshake of handshakesFor(server)) {
      const connection = new Connection(server, ctx, handshake, options);
      try {
        await connection.connect(options.signal);
        return connection;
      } catch (cause) {
        const error = new Error(connection.explain(cause), { cause });
        await connection.close();
        // That it does not speak the oldest transport either is not the news.
        first = handshake === "sse" ? (first ?? error) : error;
        if (options.signal.aborted || !isWorthAnotherHandshake(handshake, cause, server)) break;
      }
    }
    throw first;
  }

  private constructor(
    private readonly server: McpServer,
    ctx: McpContext,
    handshake: Handshake,
    { onChange }: Options,
  ) {
    const debug = (text: unknown): void => ctx.logger.debug(messageOf(text));
    const onListChange = { autoRefresh: false, debounceMs: 0, onChanged: onChange };
    this.transport = isRemote(server)
      ? httpTransport(server, ctx, handshake === "sse")
      : new CommandTransport(server, ctx);
    this.client = new Client(
      { name: "tenon", version: manifest.version },
      {
        capabilities: { elicitation: { form: {}, url: {} } },
        // A question in a result is put to a person only for a tool's call, which takes it itself.
        inputRequired: { autoFulfill: false },
        versionNegotiation: { mode: handshake === "auto" ? "auto" : "legacy" },
        listChanged: { tools: onListChange, prompts: onListChange, resources: onListChange },
        listMaxPages: MOST_PAGES,
        logger: { debug, warn: debug },
      },
    );
    this.client.setRequestHandler("elicitation/create", ({ params }) => this.askers.ask(params));
    this.client.onclose = () => {
      this.isClosed = true;
    };
    this.client.onerror = (error) => {
      // That transport would come back by itself, to a session that was never initialized.
      if (error instanceof SseError) void this.close();
      if (!error.message.includes("unknown message ID")) debug(error);
    };
  }

  /** The signal alone sets the deadline. The SDK would give up on a request after a minute. */
  until(signal: AbortSignal): RequestOptions {
    return { signal, timeout: toMilliseconds(Number.POSITIVE_INFINITY) };
  }

  async list(signal: AbortSignal): Promise<Listing> {
    const { client } = this;
    const options = { ...this.until(signal), cacheMode: "bypass" } as const;
    const offers = client.getServerCapabilities() ?? {};
    // Many servers claim prompts and resources, and have none or cannot list them.
    const none = (): undefined => undefined;
    const [tools, prompts, resources, templates] = await Promise.all([
      offers.tools && client.listTools(undefined, options),
      offers.prompts && client.listPrompts(undefined, options).catch(none),
      offers.resources && client.request({ method: "resources/list" }, options).catch(none),
      offers.resources && client.listResourceTemplates(undefined, options).catch(none),
    ]);
    return {
      tools: tools?.tools ?? [],
      prompts: prompts?.prompts ?? [],
      hasResources: Boolean(resources?.resources.length || templates?.resourceTemplates.length),
      instructions: client.getInstructions(),
    };
  }

  /** A call that fails also names the hosts that the server could not reach meanwhile. */
  async callTool(...args: Parameters<Client["callTool"]>): Promise<Outcome> {
    const lines: string[] = [];
    const failures =
      this.transport instanceof CommandTransport ? this.transport.failures : undefined;
    const stop = onFailure(failures, (line) => lines.push(line));
    try {
      const result = await this.client.callTool(...args);
      if (isInputRequiredResult(result)) return roundOf(result);
      if (!result.isError) return { result };
      const added = lines.map((text) => ({ type: "text" as const, text }));
      return { result: { ...result, content: [...(result.content ?? []), ...added] } };
    } catch (cause) {
      if (cause instanceof UrlElicitationRequiredError && cause.elicitations.length > 0)
        return { questions: questionsOf(Object.entries(cause.elicitations)), isRefusal: true };
      throw lines.length ? new Error([messageOf(cause), ...lines].join("\n"), { cause }) : cause;
    } finally {
      stop();
    }
  }

  /** The server has forgotten the session, and so did not act on the request. */
  isSessionLost(error: unknown): boolean {
    const status = statusOf(error);
    if (!this.transport.sessionId) return false;
    // The protocol says 404. Servers that copy the SDK's example say 400.
    return status === 404 || (status === 400 && /session/i.test(messageOf(error)));
  }

  explain(error: unknown): string {
    const ending = this.transport instanceof CommandTransport ? this.transport.ending : undefined;
    return ending ?? causeOf(error, this.server);
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    await this.transport.close().catch(() => {});
  }

  private async connect(signal: AbortSignal): Promise<void> {
    await untilAborted(this.client.connect(this.transport, this.until(signal)), signal);
    void this.client.autoOpenedSubscription?.closed.then(() => {
      this.missesChanges = true;
    });
  }
}

function roundOf({ inputRequests = {}, requestState }: InputRequiredResult): Round {
  const entries = Object.entries(inputRequests).map(([name, { method, params }]) => {
    if (method !== "elicitation/create") throw new Error(`it needs ${method}, which Tenon lacks.`);
    // The newest revision has no such id.
    return [name, { elicitationId: "", ...params }] as const;
  });
  return { questions: questionsOf(entries), requestState };
}

function questionsOf(entries: (readonly [string, unknown])[]): Round["questions"] {
  const checked = entries.map(([name, params]) => {
    if (isSpecType.ElicitRequestParams(params)) return [name, params];
    throw new Error("it asked a question that is not valid.");
  });
  return Object.fromEntries(checked);
}

/** Some command servers exit on any first request but `initialize`, so that comes first for them. */
function handshakesFor(server: McpServer): Handshake[] {
  if (!isRemote(server)) return ["legacy", "auto"];
  return server.sse ? ["sse"] : ["auto", "legacy", "sse"];
}

function isWorthAnotherHandshake(handshake: Handshake, error: unknown, server: McpServer): boolean {
  if (!isRemote(server)) return error instanceof ProtocolError;
  const status = statusOf(error);
  if (status === 400 || status === 404 || status === 405) return true;
  const isUnclear = error instanceof SdkError && error.code === SdkErrorCode.EraNegotiationFailed;
  return handshake === "auto" && isUnclear;
}

function statusOf(error: unknown): number | undefined {
  if (error instanceof SdkHttpError) return error.data.status;
  return error instanceof SseError ? error.code : undefined;
}

/** What the SDK throws, in words that name the cause and the cure. */
function causeOf(error: unknown, { name, oauth, headers = {} }: McpServer): string {
  const status = statusOf(error);
  const logIn = `Run: tenon mcp login ${name}`;
  if (error instanceof InsufficientScopeError)
    return `it wants the scope "${error.requiredScope}". ${logIn}`;
  if (error instanceof OAuthError)
    return `its authorization server refused: ${error.message || error.code}. Check its oauth settings.`;
  if (error instanceof UnauthorizedError || status === 401) {
    if (needsNoPerson(oauth)) return "it refused the token (HTTP 401). Check its oauth settings.";
    return Object.values(headers).some(Boolean)
      ? `it refused the credentials (HTTP 401). Check its headers. If it uses OAuth, run: tenon mcp login ${name}`
      : `it wants a login (HTTP 401). ${logIn}`;
  }
  if (error instanceof SdkHttpError) {
    const { text } = error.data;
    const said = typeof text === "string" && !text.trimStart().startsWith("<") ? text.trim() : "";
    const detail = /redirect/i.test(error.message) ? error.message : said.slice(0, 200);
    const cure = status === 404 || status === 405 ? " Check its url." : "";
    return `it answered HTTP ${status}${detail && `: ${detail}`}.${cure}`;
  }
  return messageOf(error)
    .replace(/^(Version negotiation probe failed|SSE error): (TypeError: )?/, "")
    .slice(0, LONGEST);
}
