// `tenon-agent/server`. It imports little, so that an application's bundler has little to take.
import { z } from "zod";
import { invalidArgument } from "../base/errors.js";
import { importInstalled } from "../base/installed.js";
import { optionChecker, type Shape } from "../runtime/check-arguments.js";
import type { ServableRuntime } from "../runtime/internals.js";
import type { Runtime } from "../runtime/runtime.js";
import type { Handler, HandlerOptions, Identity } from "./mounted/options.js";

export type { Handler, HandlerOptions, Identity };

const callable = z.custom((value) => typeof value === "function", "must be a function.");

const checkOptions = optionChecker({
  createHandler: {
    authenticate: callable,
    basePath: z.string().regex(/^(\/[\w~@-][\w.~@-]*)*\/?$/, 'must be a path, such as "/agent".'),
    origins: z.array(
      z.custom(
        (given) => URL.canParse(`${given}`) && new URL(`${given}`).origin === given,
        'must be an origin with no path, such as "https://app.example.org".',
      ),
    ),
    rate: z.int().min(1),
    clientAddress: callable,
  } satisfies Shape<HandlerOptions>,
});

/**
 * The HTTP API of a runtime, for an application to mount. It resumes the runs that were cut off, and
 * ends with `runtime.close()`.
 *
 * @example
 * export const handler = createHandler(runtime, {
 *   basePath: "/agent",
 *   authenticate: async (request) => {
 *     const session = await sessionOf(request);
 *     return session && { user: session.userId };
 *   },
 * });
 */
export function createHandler(runtime: Runtime, options: HandlerOptions): Handler {
  if (typeof runtime?.run !== "function")
    throw invalidArgument("createHandler takes a runtime first: await createRuntime().");
  checkOptions("createHandler", options ?? {});
  if (!options?.authenticate) {
    throw invalidArgument(
      "createHandler needs authenticate: a function that gives { user } for a request, or undefined.",
    );
  }
  const mounted = importInstalled<typeof import("./mounted/index.js")>("server").then(({ mount }) =>
    mount(runtime as ServableRuntime, options),
  );
  // Each request gets the failure, and the application's process does not.
  mounted.catch(() => {});
  return async (request) => (await mounted)(request);
}
