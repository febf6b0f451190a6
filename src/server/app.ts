import { inspect } from "node:util";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { except } from "hono/combine";
import { cors } from "hono/cors";
import type { z } from "zod";
import { codeOf, errorInfo, invalidArgument, messageOf } from "../base/errors.js";
import { excessOf } from "../base/json.js";
import { describeIssues, type Issue } from "../base/schema.js";
import type { Logger } from "../sdk/context.js";
import type { ThreadInfo } from "../store/store.js";
import type { Agent } from "./agent.js";
import { threadToDecide } from "./approvals.js";
import { consolePages } from "./console.js";
import { checkOrigin, errorResponse, limitBody, refusal } from "./http/guards.js";
import { type Principal, quotaKey } from "./http/principals.js";
import { RateLimit } from "./http/rate.js";
import { WIDGET } from "./protocols/widget/routes.js";
import {
  allowSites,
  findVisitor,
  MOST_VISITOR_BYTES,
  visitorError,
} from "./protocols/widget/visitors.js";
import { routes } from "./routes/index.js";
import type { Route, RouteContext } from "./routes/route.js";
import type { Service } from "./service.js";

export interface AppOptions {
  /** Who a request is from, or its refusal. */
  findUser(context: Context): Promise<Principal | Response>;
  /** Where a widget's visitor is. */
  addressOf(context: Context): string;
  checkHost?: MiddlewareHandler;
  /** With no slash at its end. */
  basePath?: string;
  /** The sign-in is an application's, and the flags of `tenon serve` mean nothing. */
  isMounted?: boolean;
  /** Other origins whose pages may call it. */
  origins?: readonly string[];
  /** Requests a minute, for each principal. */
  rate: number;
  logger: Logger;
}

type Env = { Variables: { principal?: Principal; route?: string } };

export function createApp(service: Service, options: AppOptions): Hono<Env> {
  const { logger, findUser, addressOf, basePath = "", isMounted = false, origins } = options;
  const { agents, metrics, streams, widgets } = service;
  const server = { agents, metrics, streams, widgets, basePath };
  const rate = new RateLimit(options.rate);
  const app = new Hono<Env>();
  app.use(async (context, next) => {
    await next();
    const labels = { route: context.var.route ?? "other", status: context.res.status };
    server.metrics.add("tenon_http_requests_total", labels);
  });
  const widget = basePath + patternOf(WIDGET);
  const forAnySite = [`${widget}/*`, `${widget}.js`];
  if (options.checkHost) app.use(options.checkHost);
  app.use(except(forAnySite, checkOrigin(origins)));
  if (origins) app.use(except(forAnySite, allowOrigins(origins)));
  app.use(`${widget}/*`, allowSites(server.widgets));

  app.route("/", consolePages(basePath, isMounted));
  for (const route of routes) {
    const isVisit = route.access === "visitor";
    app.on(
      route.method,
      basePath + patternOf(route.path),
      async (context, next) => {
        context.set("route", route.id);
        if (route.access === "public") return next();
        const principal = isVisit
          ? findVisitor(context.req.raw, addressOf(context))
          : await findUser(context);
        if (principal instanceof Response) return principal;
        context.set("principal", principal);
        return refuse(route, principal, rate, server, isMounted) ?? next();
      },
      limitBody(isVisit ? MOST_VISITOR_BYTES : route.mostBytes),
      (context) => answer(route, server, context),
    );
  }

  app.notFound(({ req }) => {
    const message = `There is no ${req.method} ${req.path}. GET ${basePath}/v1/openapi.json lists the routes.`;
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

function allowOrigins(origins: readonly string[]): MiddlewareHandler {
  const exposeHeaders = ["retry-after", "x-tenon-thread"];
  return cors({ origin: [...origins], credentials: true, exposeHeaders, maxAge: 7200 });
}

function patternOf(path: string): string {
  return path.replace(/\{(\w+)\}/g, ":$1");
}

function refuse(
  route: Route,
  principal: Principal,
  rate: RateLimit,
  { streams }: RouteContext,
  isMounted: boolean,
): Response | undefined {
  const [orRaise, useToken] = isMounted ? ["", ""] : [", or raise --rate", " Use TENON_TOKEN."];
  const seconds = rate.take(quotaKey(principal));
  if (seconds > 0) {
    const message = `That is over ${rate.most} requests a minute. Wait ${seconds} s${orRaise}.`;
    return refusal("rate_limited", message, { "retry-after": `${seconds}` });
  }
  if (route.produces?.[0] === "text/event-stream" && streams.countOf(principal) >= rate.most) {
    const message = `You have ${rate.most} streams open. Close some${orRaise}.`;
    return refusal("rate_limited", message, { "retry-after": "1" });
  }
  if (route.access === "operator" && principal.role !== "operator")
    return refusal("forbidden", `Only the operator may do this.${useToken}`);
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
  const scoped = { ...server, agents: server.agents.only(principal?.agents) };
  const result = await route.handle({
    ...scoped,
    request: req.raw,
    params,
    query: route.query && checked(route.query, req.query(), "query"),
    body: route.body && checked(route.body, parseJson(await req.text(), route.mostBytes), "body"),
    ...(principal && { principal, ...(await findTargets(route, scoped, principal, params)) }),
  });
  if (result instanceof Response) return result;
  const headers = { "cache-control": "no-store" };
  return Response.json(result, { status: route.status, headers });
}

/** A visitor gets here only for an agent with a widget: `allowSites` has refused any other name. */
async function findTargets(
  { admitsApprovers }: Route,
  { agents }: RouteContext,
  principal: Principal,
  params: { agent?: string; thread?: string },
): Promise<{ agent?: Agent; thread?: ThreadInfo }> {
  const agent = params.agent ? agents.get(params.agent) : undefined;
  if (!agent || !params.thread) return { agent };
  const thread = admitsApprovers
    ? threadToDecide(agent, principal, params.thread)
    : agent.thread(principal, params.thread);
  return { agent, thread: await thread };
}

function parseJson(text: string, mostBytes?: number): unknown {
  const excess = excessOf(text, mostBytes);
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
