// `tenon-agent/client`. It needs only `fetch`, so it runs in a browser too.
import type { VisitorEvent } from "../log/visitor-events.js";
import type { TenonEvent } from "../sdk/events.js";
import { followEvents, type StreamOptions } from "./events.js";
import { assertType, type Fetch, RequestError, request, unreachable } from "./request.js";
import { ROUTES, type Routes } from "./routes.js";

export type { Routes, StreamOptions };
export { RequestError };

export interface ClientOptions {
  /** What comes before `/v1`: the server's origin, and a handler's `basePath`. In a page, a path will do. */
  url: string | URL;
  /** A function is asked before each request, so it can renew the token. */
  token?: string | (() => string | undefined | Promise<string | undefined>);
  /** A browser sends cookies to its page's own origin. With `include`, to another too. */
  credentials?: "omit" | "same-origin" | "include";
  /** Sent with every request. */
  headers?: Record<string, string>;
  /** Takes the place of the global one. A handler will do. */
  fetch?: Fetch;
}

type Id = keyof Routes;
type Input<Name extends Id> = Routes[Name]["input"];
type Arguments<Name extends Id, Options> =
  Record<string, never> extends Input<Name>
    ? [input?: Input<Name>, options?: Options]
    : [input: Input<Name>, options?: Options];
type Plain<Name extends Id, Result> = (
  ...given: Arguments<Name, { signal?: AbortSignal }>
) => Promise<Result>;
/** A chat completion is JSON, unless it is asked to stream. */
type Streamed<Name extends Id> = "stream" extends keyof Input<Name>
  ? string extends keyof Input<Name>
    ? unknown
    : (
        input: Input<Name> & { stream: true },
        options?: { signal?: AbortSignal },
      ) => Promise<Response>
  : unknown;

/** A method for each route, named by its `operationId`. */
export type Client = {
  [Name in keyof Routes]: Routes[Name] extends { reply: infer Reply }
    ? Streamed<Name> & Plain<Name, Reply>
    : (typeof ROUTES)[Name]["gives"] extends "events"
      ? (
          ...given: Arguments<Name, StreamOptions>
        ) => AsyncGenerator<Name extends "streamVisitorEvents" ? VisitorEvent : TenonEvent, void>
      : Plain<Name, Response>;
};

interface Route {
  method: string;
  path: string;
  query?: readonly string[];
  /** Their names, by field. */
  headers?: Record<string, string>;
  hasBody?: boolean;
  gives: "json" | "events" | "response";
}

type Fields = Record<string, unknown>;

/**
 * A client for `tenon serve`, or for a handler in your application. Each method takes one object,
 * with the route's parameters and the fields of its body.
 *
 * @example
 * const client = createClient({ url: "http://127.0.0.1:7733", token });
 * const { threadId } = await client.createThread({ agent: "agent", message: "Hello" });
 * for await (const event of client.streamEvents({ agent: "agent", thread: threadId, until: "idle" }))
 *   console.log(event.summary);
 */
export function createClient(options: ClientOptions): Client {
  if (typeof options?.url !== "string" && !(options?.url instanceof URL))
    throw new TypeError('createClient needs a url, such as "http://127.0.0.1:7733" or "/agent".');
  const method =
    (route: Route) =>
    (input: Fields = {}, given: StreamOptions = {}) => {
      const call = (fields: Fields) => send(options, route, fields, given.signal);
      if (route.gives === "events")
        return followEvents((after) => call({ ...input, after: after ?? input.after }), given);
      if (route.gives === "response" || input.stream === true) return call(input);
      return call(input).then(async (response) => {
        assertType(response, "application/json");
        return JSON.parse(await response.text().catch(unreachable(given.signal)));
      });
    };
  const methods = Object.entries<Route>(ROUTES).map(([id, route]) => [id, method(route)]);
  return Object.fromEntries(methods);
}

async function send(
  { url, token, credentials, headers: always, fetch }: ClientOptions,
  route: Route,
  input: Fields,
  signal?: AbortSignal,
): Promise<Response> {
  const rest = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const take = (field: string): string | undefined => {
    const value = rest.get(field) ?? undefined;
    rest.delete(field);
    return value === undefined ? undefined : `${value}`;
  };
  const path = route.path.replace(/\{(\w+)\}/g, (_, field: string) => {
    const value = take(field) ?? "";
    // A URL drops such a segment, and would then name another route.
    if (/^\.{0,2}$/.test(value)) throw new TypeError(`${route.path} needs "${field}".`);
    return encodeURIComponent(value);
  });
  const headers = new Headers(always);
  for (const [field, name] of Object.entries(route.headers ?? {})) {
    const value = take(field);
    if (value !== undefined) headers.set(name, value);
  }
  const query = new URLSearchParams();
  for (const field of route.query ?? []) {
    const value = take(field);
    if (value !== undefined) query.set(field, value);
  }
  const [unknown] = route.hasBody ? [] : rest.keys();
  if (unknown) throw new TypeError(`${route.path} takes no "${unknown}".`);

  const bearer = typeof token === "function" ? await token() : token;
  if (bearer) headers.set("authorization", `Bearer ${bearer}`);
  if (route.hasBody) headers.set("content-type", "application/json");
  const body = route.hasBody ? JSON.stringify(Object.fromEntries(rest)) : undefined;
  const address = `${url}`.replace(/\/$/, "") + path + `?${query}`.replace(/^\?$/, "");
  return request(address, { method: route.method, headers, body, credentials, signal }, fetch);
}
