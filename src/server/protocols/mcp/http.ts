import { randomUUID } from "node:crypto";
import {
  createMcpHandler,
  isLegacyRequest,
  type Server,
  WebStandardStreamableHTTPServerTransport as Transport,
} from "@modelcontextprotocol/server";
import { Hono, type MiddlewareHandler } from "hono";
import { checkHost, checkOrigin, limitBody, MOST_BODY_BYTES, refusal } from "../../http/guards.js";
import { type ListenOptions, listen } from "../../http/listen.js";
import { tokenPrincipals } from "../../http/principals.js";
import { signIn } from "../../http/sign-in.js";
import { announceChange, type McpService } from "./service.js";

const MOST_SESSIONS = 1000;
const SESSION_NOT_FOUND = -32001;

/** Before MCP 2026-07-28, forms, cancellation and notifications over HTTP need a session. */
class Sessions {
  /** The one that was used longest ago comes first. */
  private readonly open = new Map<string, { server: Server; transport: Transport }>();

  constructor(private readonly createServer: () => Server) {}

  async handle(request: Request): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    if (id === null) return this.begin(request);
    const session = this.open.get(id);
    if (!session) {
      const error = { code: SESSION_NOT_FOUND, message: "The session has ended. Start a new one." };
      return Response.json({ jsonrpc: "2.0", id: null, error }, { status: 404 });
    }
    this.open.delete(id);
    this.open.set(id, session);
    return session.transport.handleRequest(request);
  }

  servers(): Server[] {
    return [...this.open.values()].map(({ server }) => server);
  }

  async close(): Promise<void> {
    await Promise.all(this.servers().map((server) => server.close()));
  }

  /** The transport refuses any first request but `initialize`. */
  private async begin(request: Request): Promise<Response> {
    const server = this.createServer();
    const transport: Transport = new Transport({
      sessionIdGenerator: randomUUID,
      maxRequestBodySize: MOST_BODY_BYTES,
      onsessioninitialized: async (id) => {
        this.open.set(id, { server, transport });
        server.onclose = () => this.open.delete(id);
        // Many clients leave without a word.
        if (this.open.size > MOST_SESSIONS) await this.servers()[0]?.close();
      },
    });
    await server.connect(transport);
    return transport.handleRequest(request);
  }
}

const PATH = "/mcp";

export async function serveHttp(
  service: McpService,
  { host, port, token, allowedHosts, trustedProxies }: ListenOptions & { token: string },
): Promise<{ url: string; close(): Promise<void> }> {
  const limit = { maxRequestBodySize: MOST_BODY_BYTES };
  const sessions = new Sessions(() => service.createServer({ era: "legacy" }));
  const modern = createMcpHandler((context) => service.createServer(context), {
    ...limit,
    legacy: "reject",
    onerror: service.listeners.onError,
  });
  service.onListChanged = (list) => {
    for (const server of sessions.servers()) announceChange(server, list);
    if (list === "tools") modern.notify.toolsChanged();
    else modern.notify.promptsChanged();
  };

  const findUser = signIn(tokenPrincipals(token), trustedProxies);
  const requireToken: MiddlewareHandler = async (context, next) => {
    const found = await findUser(context);
    return found instanceof Response ? found : next();
  };
  const app = new Hono();
  app.use(checkHost(host, allowedHosts), checkOrigin(), requireToken, limitBody());
  app.all(PATH, async ({ req: { raw } }) =>
    (await isLegacyRequest(raw, undefined, limit)) ? sessions.handle(raw) : modern.fetch(raw),
  );
  app.notFound(() => refusal("not_found", `The MCP endpoint is ${PATH}.`));

  const listener = await listen(app, host, port);
  return {
    url: listener.origin + PATH,
    async close() {
      await Promise.all([sessions.close(), modern.close()]);
      await listener.close();
      await service.close();
    },
  };
}
