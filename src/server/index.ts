// `tenon serve`: the handler, with a socket, tokens and runtimes of its own.
import type { Logger } from "../sdk/context.js";
import { type AgentOptions, Agents } from "./agents.js";
import { createApp } from "./app.js";
import { checkHost } from "./http/guards.js";
import { type Listener, type ListenOptions, listen } from "./http/listen.js";
import type { Authenticate } from "./http/principals.js";
import { visitorAddresses } from "./http/proxies.js";
import { signIn } from "./http/sign-in.js";
import { Metrics } from "./metrics.js";
import type { Widgets } from "./protocols/widget/widget.js";
import { Service } from "./service.js";

interface DaemonOptions extends AgentOptions, ListenOptions {
  authenticate: Authenticate;
  /** Requests a minute, for each principal. */
  rate: number;
}

export interface Daemon {
  origin: string;
  agents: Agents;
  widgets: Widgets;
  /** Lets the runs under way go on for so long. The next start resumes those that are left. */
  close(drainSeconds?: number): Promise<void>;
}

export async function startDaemon(options: DaemonOptions): Promise<Daemon> {
  const { logger, rate, trustedProxies } = options;
  const metrics = new Metrics();
  const agents = await Agents.open(options, metrics);
  const service = new Service(agents, metrics, logger);
  let listener: Listener | undefined;
  let closing: Promise<void> | undefined;
  const close = (drainSeconds = 0): Promise<void> => {
    closing ??= service.stop(drainSeconds, async () => listener?.close());
    return closing;
  };

  try {
    const app = createApp(service, {
      checkHost: checkHost(options.host, options.allowedHosts),
      findUser: signIn(options.authenticate, trustedProxies, await jwtCheckOf(agents, logger)),
      addressOf: visitorAddresses(trustedProxies, logger),
      rate,
      logger,
    });
    // The port comes first, since a daemon that cannot have it must resume nothing. Requests then
    // wait, so that none finds a run cut off which is about to go on.
    let started: Promise<void> | undefined;
    const fetch: typeof app.fetch = async (...request) => {
      await started;
      return app.fetch(...request);
    };
    listener = await listen({ fetch }, options.host, options.port);
    started = agents.start();
    await started;
    return { origin: listener.origin, agents, widgets: service.widgets, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function jwtCheckOf({ ready }: Agents, logger: Logger) {
  const settings = [...ready].flatMap(([name, { settings }]) =>
    settings.server.jwt ? [[name, settings.server.jwt] as const] : [],
  );
  if (settings.length === 0) return undefined;
  const { jwtSignIn } = await import("./http/jwt.js");
  return jwtSignIn(new Map(settings), logger);
}
