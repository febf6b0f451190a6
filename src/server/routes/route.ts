import type { z } from "zod";
import type { ThreadInfo } from "../../store/store.js";
import type { Agent } from "../agent.js";
import type { Agents } from "../agents.js";
import type { Principal } from "../http/principals.js";
import type { Streams } from "../http/streams.js";
import type { Metrics } from "../metrics.js";
import type { Widgets } from "../protocols/widget/widget.js";

/** What the routes work with. */
export interface RouteContext {
  agents: Agents;
  metrics: Metrics;
  streams: Streams;
  widgets: Widgets;
  /** What comes before each route's path. It may be empty. */
  basePath: string;
}

type Access = "public" | "visitor" | "user" | "operator";

type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}`
  ? Name | ParamsOf<Rest>
  : never;

/** What the path names. It is looked up before the route is called, and the thread is the caller's. */
type Targets<Path> = Pick<
  { agent: Agent; thread: ThreadInfo },
  Extract<ParamsOf<Path>, "agent" | "thread">
>;

/** All that there is to know of a route. The server and its OpenAPI document are both made of these. */
export interface Route<
  Path extends string = string,
  Who extends Access = Access,
  Query extends z.ZodType = z.ZodType,
  Body extends z.ZodType = z.ZodType,
  Reply extends z.ZodType = z.ZodType,
> {
  id: string;
  method: "get" | "post" | "delete";
  /** With parameters in braces. */
  path: Path;
  summary: string;
  access: Who;
  /** For an approver, the thread may be another's. */
  admitsApprovers?: true;
  query?: Query;
  /** The request headers that it reads, each with its meaning. */
  headers?: Record<string, string>;
  body?: Body;
  /** Raises the limit on the body's size, for a route that takes files. */
  mostBytes?: number;
  /** The status of success. The default is 200. */
  status?: number;
  /** What it answers as JSON. */
  reply?: Reply;
  /** What it answers otherwise: a media type, and what that holds. */
  produces?: [type: string, description: string];
  handle(
    given: RouteContext & {
      request: Request;
      params: Record<ParamsOf<Path>, string>;
      query: z.output<Query>;
      body: z.output<Body>;
    } & (Who extends "public" ? unknown : { principal: Principal } & Targets<Path>),
  ): Promise<z.output<Reply> | Response>;
}

export function route<
  Path extends string,
  Who extends Access,
  Query extends z.ZodType,
  Body extends z.ZodType,
  Reply extends z.ZodType = z.ZodNever,
>(given: Route<Path, Who, Query, Body, Reply>): Route {
  return given;
}
