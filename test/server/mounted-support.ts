import { createClient } from "tenon-agent/client";
import { createHandler } from "tenon-agent/server";
import { agent } from "../support/agent.js";

export const APP = "https://app.example.org";

/** The cookie `who` is the identity, as a name or as JSON. */
export function byCookie(request) {
  const who = /who=(.+)/.exec(request.headers.get("cookie") ?? "")?.[1];
  return who && (/^[a-z]/.test(who) ? { user: who } : JSON.parse(who));
}

/** A runtime with its handler at /x, and no socket. */
export async function mounted({ options = {}, ...given } = {}) {
  const started = await agent(given);
  const settings = { basePath: "/x", authenticate: byCookie, ...options };
  const handler = createHandler(started.runtime, settings);
  const cookieOf = (who) => ({
    cookie: `who=${typeof who === "string" ? who : JSON.stringify(who)}`,
  });
  const as = (who) => createClient({ url: `${APP}/x`, headers: cookieOf(who), fetch: handler });
  const ask = (who, path, init = {}) =>
    handler(
      new Request(APP + path, { ...init, headers: { ...(who && cookieOf(who)), ...init.headers } }),
    );
  return { ...started, handler, as, ask };
}

export const at = (thread) => ({ agent: "agent", thread: thread.threadId ?? thread });

/** A thread's events, until no run is under way. */
export async function settle(client, thread, options = {}) {
  const events = [];
  for await (const event of client.streamEvents({ ...at(thread), until: "idle" }, options))
    events.push(event);
  return events;
}
