import { z } from "zod";
import { messageOf } from "../../base/errors.js";
import { parse } from "../../base/strict.js";
import { runSecrets } from "../../runtime/check-arguments.js";
import { anyUserName } from "../../runtime/run-options.js";
import type { Logger } from "../../sdk/context.js";
import { refusal } from "../http/guards.js";
import { isReserved, type Principal, ROLES } from "../http/principals.js";
import type { HandlerOptions } from "./options.js";

const identity = z.object(
  { user: anyUserName, role: z.enum(ROLES).default("user"), secrets: runSecrets.optional() },
  "must be { user, role?, secrets? }, or undefined.",
);

/** Only a well-formed identity lets a request in. */
export function applicationSignIn(
  authenticate: HandlerOptions["authenticate"],
  logger: Logger,
): (request: Request) => Promise<Principal | Response> {
  return async (request) => {
    try {
      const found = await authenticate(request);
      if (!found) return refusal("unauthorized", "You are not signed in.");
      const principal = parse(identity, found, "its result is not valid");
      if (!isReserved(principal)) return principal;
      return refusal(
        "forbidden",
        `The name "${principal.user}" is reserved. Sign in with another.`,
      );
    } catch (error) {
      logger.error(`authenticate failed: ${messageOf(error)}`);
      return refusal("internal", "The sign-in failed. The server's log says why.");
    }
  };
}
