// Sign-in with the tokens of an identity provider, which an agent's `server.jwt` names.
import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { messageOf } from "../../base/errors.js";
import { own } from "../../base/json.js";
import type { Settings } from "../../config/index.js";
import { anyUserName } from "../../runtime/run-options.js";
import type { Logger } from "../../sdk/context.js";
import { refusal } from "./guards.js";
import { isReserved, type Principal, ROLES, type Role } from "./principals.js";

type JwtSettings = NonNullable<Settings["server"]["jwt"]>;

/** A token with an unknown key has the keys fetched anew, at most this often. */
const COOLDOWN_MILLISECONDS = 1000;
const CLOCK_SECONDS = 5;
const WARNING_MILLISECONDS = 60_000;
/** These say that the token names no one key of the set. Any other failure is the set's. */
const NO_KEY = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];

class KeysUnavailable extends Error {}

/** The result holds the agents whose own `server.jwt` accepts the token, and no other. */
export function jwtSignIn(
  settings: ReadonlyMap<string, JwtSettings>,
  logger: Logger,
): (token: string) => Promise<Principal | Response> {
  const keySets = new Map<string, JWTVerifyGetKey>();
  const agents = [...settings].map(([name, jwt]) => {
    const keys = keySets.get(jwt.jwks_url) ?? remoteKeys(jwt.jwks_url, logger);
    keySets.set(jwt.jwks_url, keys);
    return { name, jwt, keys };
  });
  return async (token) => {
    const failures: unknown[] = [];
    const results = await Promise.all(
      agents.map(({ name, jwt, keys }) =>
        verify(token, jwt, keys).then(
          (principal) => [{ name, principal }],
          (error) => {
            failures.push(error);
            return [];
          },
        ),
      ),
    );
    const accepted = results.flat();
    // Where agents read different roles from one token, the lowest holds.
    const [lowest] = ROLES.flatMap((role) => accepted.filter((it) => it.principal.role === role));
    if (!lowest) return refuse(failures);
    if (isReserved(lowest.principal))
      return refusal("forbidden", `The name "${lowest.principal.user}" is reserved.`);
    return { ...lowest.principal, agents: accepted.map(({ name }) => name) };
  };
}

async function verify(token: string, jwt: JwtSettings, keys: JWTVerifyGetKey): Promise<Principal> {
  const { payload } = await jwtVerify(token, keys, {
    issuer: jwt.issuer,
    audience: jwt.audience,
    requiredClaims: ["exp", "sub"],
    clockTolerance: CLOCK_SECONDS,
  });
  const { data: user, error } = anyUserName.safeParse(payload.sub);
  if (error) throw new Error(`its "sub" claim ${error.issues[0]?.message.replace(/\.$/, "")}`);
  return { user, role: jwt.role_claim ? roleIn(payload, jwt.role_claim) : "user" };
}

/** Some providers name a claim by a URL, and others nest it. */
function roleIn(payload: JWTPayload, claim: string): Role {
  const nested = (): unknown =>
    claim.split(".").reduce<unknown>((inner, key) => own(Object(inner), key), payload);
  const held = [own(payload, claim) ?? nested()].flat();
  return ROLES.findLast((role) => held.includes(role)) ?? "user";
}

function remoteKeys(url: string, logger: Logger): JWTVerifyGetKey {
  const keys = createRemoteJWKSet(new URL(url), { cooldownDuration: COOLDOWN_MILLISECONDS });
  let quietUntil = 0;
  return (header, token) =>
    keys(header, token).catch((error) => {
      if (NO_KEY.some((kind) => error instanceof kind)) throw error;
      if (performance.now() >= quietUntil) {
        quietUntil = performance.now() + WARNING_MILLISECONDS;
        logger.error(`server.jwt.jwks_url gave no keys: ${messageOf(error.cause ?? error)}`);
      }
      throw new KeysUnavailable();
    });
}

function refuse(failures: unknown[]): Response {
  // A client that got 401 would sign its user out.
  if (failures.some((error) => error instanceof KeysUnavailable))
    return refusal("unavailable", "The keys that check a token cannot be fetched. Try again.");
  const challenge = { "www-authenticate": 'Bearer realm="tenon", error="invalid_token"' };
  const failure = failures.find((error) => error instanceof errors.JWTExpired);
  const why = failure ? "it has expired" : messageOf(failures[0]);
  return refusal("unauthorized", `The token is refused: ${why}.`, challenge);
}
