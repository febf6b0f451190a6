import { getConnInfo } from "@hono/node-server/conninfo";
import type { Context } from "hono";
import { refusal } from "./guards.js";
import { type Authenticate, bearerOf, type Principal } from "./principals.js";
import { Proxies } from "./proxies.js";
import { RateLimit } from "./rate.js";

const MOST_WRONG = 30;
const MOST_KNOWN = 10_000;
const JWT = /^eyJ[\w-]+\.[\w-]+\.[\w-]*$/;

/** Finds a token's principal, or refuses the request. An address gets only so many guesses a minute. */
export function signIn(
  authenticate: Authenticate,
  trustedProxies?: readonly string[],
  checkJwt?: (token: string) => Promise<Principal | Response>,
): (context: Context) => Promise<Principal | Response> {
  const proxies = new Proxies(trustedProxies);
  const wrong = new RateLimit(MOST_WRONG);
  /** Who has been let in from where. A client with a stale token must not lock its neighbours out. */
  const known = new Set<string>();
  return async (context) => {
    const request = context.req.raw;
    const peer = getConnInfo(context).remote.address ?? "";
    const address = proxies.clientOf(peer, context.req.header("x-forwarded-for"));
    const principal = await authenticate(request);
    const token = bearerOf(request) ?? "";
    // A signature cannot be guessed, and tokens expire all the time, so these are not counted.
    if (!principal && checkJwt && JWT.test(token)) return checkJwt(token);
    const pair = `${address} ${principal?.user}`;
    if (principal && known.has(pair)) return principal;

    // A right token waits too, or the answer would tell a guesser that it is right.
    const seconds = wrong.wait(address);
    if (seconds > 0) {
      const message = `Too many wrong tokens have come from ${address}. Wait ${seconds} s.`;
      return refusal("rate_limited", message, { "retry-after": `${seconds}` });
    }
    if (!principal) {
      if (token) wrong.take(address);
      return unauthorized(request);
    }
    if (known.size >= MOST_KNOWN) known.clear();
    known.add(pair);
    return principal;
  };
}

function unauthorized(request: Request): Response {
  const message =
    `The token is ${bearerOf(request) ? "wrong" : "missing"}. Send "Authorization: Bearer <token>", with ` +
    "TENON_TOKEN or the token that the server printed when it started.";
  return refusal("unauthorized", message, { "www-authenticate": 'Bearer realm="tenon"' });
}
