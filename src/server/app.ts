import { inspect } from "node:util";
import { type Context, Hono } from "hono";
import { except } from "hono/combine";
import type { z } from "zod";
import { codeOf, errorInfo, invalidArgument, messageOf } from "../base/errors.js";
import { excessOf } from "../base/json.js";
import { describeIssues, type Issue } from "../base/schema.js";
import type { Logger } from "../sdk/context.js";
import type { ThreadInfo } from "../store/store.js";
import type { Agent } from "./agent.js";
import { consolePages } from "./console.js";
import { checkHost, checkOrigin, errorResponse, limitBody, refusal } from "./http/guards.js";
import type { ListenOptions } from "./http/listen.js";
import { type Authenticate, type Principal, quotaKey } from "./http/principals.js";
import { RateLimit } from "./http/rate.js";
import { signIn } from "./http/sign-in.js";
import { WIDGET } from "./protocols/widget/routes.js";
import {
  allowSites,
  MOST_VISITOR_BYTES,
  noSecret,
  visitorError,
  visitorFinder,
} from "./protocols/widget/visitors.js";
import { routes } from "./routes/index.js";
import type { Route, RouteContext } from "./routes/route.js";

export interface AppOptions extends ListenOptions {
  authenticate: Authenticate;
  /** Requests a minute, for each principal. */
  rate: number;
  logger: Logger;
}

type Env = { Variables: { principal?: Principal; route?: string } };

export function createApp(server: RouteContext, options: AppOptions): Hono<Env> {
  const { logger } = options;
  const rate = new RateLimit(options.rate);
  const findUser = signIn(options.authenticate, options.trustedProxies);
  const findVisitor = visitorFinder(options.trustedProxies, logger);
  const app = new Hono<Env>();
  app.use(async (context, next) => {
    await next();
    const labels = { route: context.var.route ?? "other", status: context.res.status };
    server.metrics.add("tenon_http_requests_total", labels);
  });
  const widget = patternOf(WIDGET);
  app.use(checkHost(options.host, options.allowedHosts));
  app.use(except([`${widget}/*`, `${widget}.js`], checkOrigin()));
  app.use(`${widget}/*`, allowSites(server.widgets));

  app.route("/", consolePages());
  for (const route of routes) {
    const isVisit = route.access === "visitor";
    app.on(
      route.method,
      patternOf(route.path),
      async (context, next) => {
        context.set("route", route.id);
        if (route.access === "public") return next();
        const principal = isVisit ? (findVisitor(context) ?? noSecret()) : await findUser(context);
        if (principal instanceof Response) return principal;
        context.set("principal", principal);
        return refuse(route, principal, rate, server) ?? next();
      },
      limitBody(isVisit ? MOST_VISITOR_BYTES : undefined),
      (context) => answer(route, server, context),
    );
  }

  app.notFound(({ req }) => {
    const message = `There is no ${req.method} ${req.path}. GET /v1/openapi.json lists the routes.`;
    return refusal("not_found", message);
  });
  app.onError((error, context) => {
    const code = codeOf(error);
    const { status } = errorInfo(code);
    const isVisit = context.var.principal?.address !== undefined;
    if (status !== 500)
      return errorResponse(status, code, isVisit ? visitorError(error) : messageOf(error));
    logger.error(`${context.req.method} ${context.req.path} failed: ${messageOf(error)}`);
    logger.debug(inspect(error));
    // The message may name the server's files and variables.
    const mayKnow = context.var.principal?.role === "operator";
    const message = mayKnow ? messageOf(error) : "The server failed. Its log says why.";
    return errorResponse(status, isVisit ? "internal" : code, message);
  });
  return app;
}

function patternOf(path: string): string {
  return path.replace(/\{(\w+)\}/g, ":$1");
}

function refuse(
  route: Route,
  principal: Principal,
  rate: RateLimit,
  { streams }: RouteContext,
): Response | undefined {
  const seconds = rate.take(quotaKey(principal));
  if (seconds > 0) {
    const message = `That is over ${rate.most} requests a minute. Wait ${seconds} s, or raise --rate.`;
    return refusal("rate_limited", message, { "retry-after": `${seconds}` });
  }
  if (route.produces?.[0] === "text/event-stream" && streams.countOf(principal) >= rate.most) {
    const message = `You have ${rate.most} streams open. Close some, or raise --rate.`;
    return refusal("rate_limited", message, { "retry-after": "1" });
  }
  if (route.access === "operator" && principal.role !== "operator")
    return refusal("forbidden", "Only the operator may do this. Use TENON_TOKEN.");
  return undefined;
}

async function answer(
  route: Route,
  server: RouteContext,
  context: Context<Env>,
): Promise<Response> {
  const { req } = context;
  const { principal } = context.var;
  const params: Record<string, string> = req.param();
  const result = await route.handle({
    ...server,
    request: req.raw,
    params,
    query: route.query && checked(route.query, req.query(), "query"),
    body: route.body && checked(route.body, parseJson(await req.text()), "body"),
    ...(principal && { principal, ...(await findTargets(server, principal, params)) }),
  });
  if (result instanceof Response) return result;
  const headers = { "cache-control": "no-store" };
  return Response.json(result, { status: route.status, headers });
}

/** A visitor gets here only for an agent with a widget: `allowSites` has refused any other name. */
async function findTargets(
  { agents }: RouteContext,
  principal: Principal,
  params: { agent?: string; thread?: string },
): Promise<{ agent?: Agent; thread?: ThreadInfo }> {
  const agent = params.agent ? agents.get(params.agent) : undefined;
  return {
    agent,
    thread: params.thread ? await agent?.thread(principal, params.thread) : undefined,
  };
}

function parseJson(text: string): unknown {
  const excess = excessOf(text);
  if (excess) throw invalidArgument(`The body is ${excess}. Send less.`);
  try {
    return JSON.parse(text || "{}");
  } catch (error) {
    throw invalidArgument(`The body is not JSON: ${messageOf(error)}`);
  }
}

function checked(schema: z.ZodType, value: unknown, what: string): unknown {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const problems = describeIssues(error.issues as Issue[]);
  throw invalidArgument(`The ${what} is not valid: ${problems}`);
}
