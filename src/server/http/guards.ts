import { isIP } from "node:net";
import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { ERRORS, type ErrorCode, invalidArgument, type KnownCode } from "../../base/errors.js";

export const MOST_BODY_BYTES = 4 * 1024 * 1024;

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];

export function refusal(
  code: KnownCode,
  message: string,
  headers?: Record<string, string>,
): Response {
  return errorResponse(ERRORS[code].status, code, message, headers);
}

export function errorResponse(
  status: number,
  code: ErrorCode,
  message: string,
  headers?: Record<string, string>,
): Response {
  return Response.json({ error: { code, message } }, { status, headers });
}

export function isLoopback(host: string): boolean {
  const name = hostnameOf(host) ?? "";
  return LOOPBACK_NAMES.includes(name) || (isIP(name) === 4 && name.startsWith("127."));
}

/**
 * A page can point its own name at this computer, so only known names get an answer. An address
 * cannot be used so, and a server that listens beyond loopback may be reached by any of its own.
 */
export function checkHost(listensOn: string, more: readonly string[] = []): MiddlewareHandler {
  const names = [...LOOPBACK_NAMES, ...[listensOn, ...more].map(checkedHostname)];
  const anyAddress = !isLoopback(listensOn);
  return async (context, next) => {
    const name = hostnameOf(context.req.header("host") ?? "") ?? "";
    if (names.includes(name) || (anyAddress && isIP(name.replace(/^\[|\]$/g, "")))) return next();
    const message = `This server does not answer to the name "${name}". Add it with --allow-host.`;
    return refusal("forbidden_host", message);
  };
}

/** A browser sends a user's cookies from any page, so only the server's own and `more` may call it. */
export function checkOrigin(more: readonly string[] = []): MiddlewareHandler {
  return async ({ req }, next) => {
    const origin = req.header("origin");
    if (isOwnPage(req.raw) || (origin && more.includes(origin))) return next();
    const pages = origin ?? "another site";
    return refusal("forbidden_origin", `Pages from ${pages} may not call this server.`);
  };
}

/** Also true of a program, which sends none of these headers. No page can set one of them. */
function isOwnPage({ headers, method, url }: Request): boolean {
  const origin = headers.get("origin");
  const site = headers.get("sec-fetch-site");
  // It follows a link or loads a file, and can neither change nor read anything by that.
  if (origin === null && (method === "GET" || method === "HEAD")) return true;
  // The browser's own word holds whatever a proxy makes of the host. It is sent only to HTTPS and loopback.
  if (site !== null) return site === "same-origin" || site === "none";
  if (origin === null) return true;
  const hosts = [headers.get("host") ?? new URL(url).host, headers.get("x-forwarded-host")];
  const names = hosts.map((host) => host?.split(",")[0]?.trim().toLowerCase());
  return URL.canParse(origin) && names.includes(new URL(origin).host);
}

export function limitBody(mostBytes = MOST_BODY_BYTES): MiddlewareHandler {
  const message = `The request is larger than ${mostBytes / 1024 / 1024} MiB. Send less.`;
  const limit = bodyLimit({
    maxSize: mostBytes,
    // The rest of the body is not read, so the connection cannot carry another request.
    onError: () => refusal("too_large", message, { connection: "close" }),
  });
  return (context, next) => {
    const { req } = context;
    // A body of unknown length is read into a copy of the request, and the Node adapter's own kind
    // of request cannot be copied.
    if (!req.raw.headers.has("content-length") && req.raw.body) {
      const { url, method, headers, body, signal } = req.raw;
      req.raw = new Request(url, { method, headers, body, signal, duplex: "half" });
    }
    return limit(context, next);
  };
}

/** The name in `name[:port]`, as a URL spells it. */
function hostnameOf(host: string): string | undefined {
  const url = `http://${isIP(host) === 6 ? `[${host}]` : host}`;
  return /^[\w.:[\]-]+$/.test(host) && URL.canParse(url) ? new URL(url).hostname : undefined;
}

function checkedHostname(host: string): string {
  const name = hostnameOf(host);
  if (name) return name;
  throw invalidArgument(
    `"${host}" is not a host. Give a name or an address alone, such as tools.example.org.`,
  );
}
