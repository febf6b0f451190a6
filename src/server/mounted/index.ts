// The handler inside an application, which has its own socket, sign-in and runtime.
import { messageOf } from "../../base/errors.js";
import { INTERNALS, type ServableRuntime } from "../../runtime/internals.js";
import { Agents } from "../agents.js";
import { createApp } from "../app.js";
import { refusal } from "../http/guards.js";
import { addressKey } from "../http/proxies.js";
import { Metrics } from "../metrics.js";
import { Service } from "../service.js";
import type { Handler, HandlerOptions } from "./options.js";
import { applicationSignIn } from "./sign-in.js";

const RATE = 600;

/** A runtime's handlers share one service, so that each hears the others' runs. */
const services = new WeakMap<object, Promise<Service>>();

export function mount(runtime: ServableRuntime, options: HandlerOptions): Handler {
  const { logger, runs } = runtime[INTERNALS];
  const { authenticate, clientAddress, basePath = "", origins, rate = RATE } = options;
  let hasWarned = false;
  const addressOf = (request: Request): string => {
    const address = clientAddress?.(request);
    if (address) return addressKey(address);
    if (!hasWarned) logger.warn("Visitors all count as one. Give createHandler a clientAddress.");
    hasWarned = true;
    return "unknown";
  };
  const findUser = applicationSignIn(authenticate, logger);

  const open = async () => {
    try {
      runs.assertOpen();
      return createApp(await serviceOf(runtime), {
        findUser: ({ req }) => findUser(req.raw),
        addressOf: ({ req }) => addressOf(req.raw),
        basePath: basePath.replace(/\/$/, ""),
        isMounted: true,
        origins,
        rate,
        logger,
      });
    } catch (error) {
      if (!runs.closed) logger.error(`The handler did not start: ${messageOf(error)}`);
      return undefined;
    }
  };
  let opening: ReturnType<typeof open> | undefined = open();
  return async (request) => {
    opening ??= open();
    const app = await opening;
    // The next request tries again, since a database may have been out of reach.
    if (!app) opening = undefined;
    if (runs.closed) return refusal("unavailable", "The server is stopping.");
    return (
      app?.fetch(request) ?? refusal("unavailable", "The agent did not start. Its log says why.")
    );
  };
}

function serviceOf(runtime: ServableRuntime): Promise<Service> {
  const internals = runtime[INTERNALS];
  const known = services.get(internals);
  if (known) return known;
  const starting = start(runtime);
  services.set(internals, starting);
  starting.catch(() => services.delete(internals));
  internals.onClose(async () => (await starting.catch(() => undefined))?.stop(0));
  return starting;
}

async function start(runtime: ServableRuntime): Promise<Service> {
  const metrics = new Metrics();
  const service = new Service(
    await Agents.of(runtime, metrics),
    metrics,
    runtime[INTERNALS].logger,
  );
  await service.agents.start().catch(async (error) => {
    await service.stop(0);
    throw error;
  });
  return service;
}
