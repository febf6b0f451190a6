// Who a visitor is, and which sites' pages may speak for one.

import type { MiddlewareHandler } from "hono";
import { codeOf, messageOf } from "../../../base/errors.js";
import { sha256 } from "../../../base/hash.js";
import { VISITOR } from "../../../loop/caller.js";
import { refusal } from "../../http/guards.js";
import { bearerOf, type Principal } from "../../http/principals.js";
import type { Widgets } from "./widget.js";

/** Room for the longest message that a config can allow, however it is escaped. */
export const MOST_VISITOR_BYTES = 256 * 1024;

const SECRET = /^[\w-]{32,128}$/;

const PREFLIGHT = {
  "access-control-allow-methods": "GET, POST",
  "access-control-allow-headers": "authorization, content-type",
  "access-control-max-age": "7200",
};

/** A visitor makes up a secret, and is whoever holds it. It costs nothing, so it earns no quota. */
export function findVisitor(request: Request, address: string): Principal | Response {
  const secret = bearerOf(request) ?? "";
  if (!SECRET.test(secret)) return noSecret();
  const user = VISITOR + sha256(secret).slice(0, 32);
  return { user, role: "user", address };
}

function noSecret(): Response {
  const message =
    'Send "Authorization: Bearer <secret>", with 32 to 128 random letters and digits of your own.';
  return refusal("unauthorized", message, { "www-authenticate": 'Bearer realm="widget"' });
}

/** Other messages may name a plugin, or the computer and process that hold a thread. */
export function visitorError(error: unknown): string {
  const isAboutRequest = ["invalid_argument", "thread_not_found"].includes(codeOf(error));
  return isAboutRequest ? messageOf(error) : "The assistant cannot take this request now.";
}

/** Any page may read a refusal, so that the widget can tell its site's maintainer what is wrong. */
export function allowSites(widgets: Widgets): MiddlewareHandler {
  return async (context, next) => {
    const origin = context.req.header("origin");
    // No cookie is ever used, and the origin is checked here, so browsers need not check it too.
    context.res.headers.set("access-control-allow-origin", "*");
    context.res.headers.set("access-control-expose-headers", "retry-after");
    if (context.req.method === "OPTIONS") return context.body(null, 204, PREFLIGHT);
    const widget = widgets.get(context.req.param("agent") ?? "");
    if (origin === undefined || widget.allows(origin)) return next();
    const message = `Pages from ${origin} may not show this widget. Add the site to cors_origins.`;
    return refusal("forbidden_origin", message);
  };
}
