import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { ConfigurationError } from "../../base/errors.js";
import { OPERATOR, VISITOR, VISITOR_ADDRESS } from "../../loop/caller.js";

export const ROLES = ["user", "approver", "operator"] as const;

/** An operator may also see and reload plugins, and read the metrics. */
export type Role = (typeof ROLES)[number];

/** Who a request is from. */
export interface Principal {
  /** Owns threads, and reaches plugins as `call.metadata.user`. */
  user: string;
  role: Role;
  /** What the sign-in gives to each of the principal's own runs. */
  secrets?: Record<string, string>;
  /** The only agents that the sign-in holds for. The default is all. */
  agents?: readonly string[];
  /** Where a widget's visitor is. */
  address?: string;
}

/** What a principal's limits are counted by. A visitor can take a new name at will. */
export function quotaKey({ user, address }: Principal): string {
  return address === undefined ? `as ${user}` : `at ${address}`;
}

const ADDRESS_KEY = randomBytes(32);

/** A visitor's metadata: it tells visitors apart by their address, and keeps the address out of the log. */
export function hashedAddress({ address }: Principal): Record<string, string> | undefined {
  if (address === undefined) return undefined;
  const hash = createHmac("sha256", ADDRESS_KEY).update(address).digest("hex");
  return { [VISITOR_ADDRESS]: hash.slice(0, 16) };
}

export type Authenticate = (request: Request) => Promise<Principal | undefined>;

/** Whether a sign-in would take the name of a visitor, or without the role, that of the operator. */
export function isReserved({ user, role }: Principal): boolean {
  return user.startsWith(VISITOR) || (user === OPERATOR && role !== "operator");
}

/**
 * `TENON_TOKEN`, or else a new one, which the caller must show. That becomes `TENON_TOKEN`, so a
 * runtime that is made afterwards masks it, and keeps it from commands.
 */
export function findToken(env = process.env): { token: string; made: boolean } {
  const token = env.TENON_TOKEN?.trim();
  if (!token) {
    env.TENON_TOKEN = randomBytes(24).toString("base64url");
    return { token: env.TENON_TOKEN, made: true };
  }
  if (/^[\x21-\x7e]+$/.test(token)) return { token, made: false };
  throw new ConfigurationError(
    "TENON_TOKEN must fit in a header: ASCII with no space. Make one with: openssl rand -hex 24",
  );
}

/** `token` is the operator's. `others` is `TENON_TOKENS`: `name:token`, parted by commas. */
export function tokenPrincipals(token: string, others = ""): Authenticate {
  const principals = new Map<string, Principal>([[token, { user: OPERATOR, role: "operator" }]]);
  const pairs = others.split(/[\s,]+/).filter(Boolean);
  for (const [index, pair] of pairs.entries()) {
    // An entry is named by its place, since any part of it may be a token.
    const fail = (problem: string): ConfigurationError =>
      new ConfigurationError(`Entry ${index + 1} of TENON_TOKENS ${problem}`);
    const [, user, own] = /^([\w.@-]{1,64}):([\x21-\x7e]+)$/.exec(pair) ?? [];
    if (!user || !own) throw fail("must be name:token, as in support:3f9c0d2e,sales:71be44a0.");
    if (user === OPERATOR) throw fail(`is named "${OPERATOR}", as TENON_TOKEN is. Rename it.`);
    if (principals.has(own)) throw fail("has a token that is in use. Give each its own.");
    principals.set(own, { user, role: "user" });
  }
  const known = [...principals].map(([own, principal]) => ({ expected: digest(own), principal }));
  return async (request) => {
    const given = digest(bearerOf(request) ?? "");
    return known.find(({ expected }) => timingSafeEqual(given, expected))?.principal;
  };
}

export function bearerOf(request: Request): string | undefined {
  return /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
}

/** Digests are of one length, so comparing them does not give away the token's. */
function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
