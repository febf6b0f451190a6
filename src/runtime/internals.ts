// What Tenon's own servers need of a runtime, beyond its public face.
import { randomUUID } from "node:crypto";
import type { Invocation } from "../extensions.js";
import type { Host } from "../host/index.js";
import type { OpenThread } from "../host/registry/schedules.js";
import type { Direct } from "../loop/direct.js";
import type { Health } from "../sdk/plugin.js";
import type { Store } from "../store/store.js";
import { Deleter } from "./deleter.js";
import type { Session } from "./open.js";
import { streamRun } from "./run-stream.js";
import type { Runs } from "./runs.js";
import type { PluginListing, Run, RunOptions, Runtime } from "./runtime.js";

/** Global, since an application's bundle may hold a copy of this file. */
export const INTERNALS = Symbol.for("tenon.internals");

export interface Internals extends Pick<Session, "config" | "logger" | "onClose"> {
  store: Store;
  host: Host;
  schedules(): ReturnType<Host["schedules"]>;
  runs: Runs;
  deleter: Deleter;
  /** Calls a tool or expands a slash command, in a new thread. */
  start(action: Direct, options: Pick<RunOptions, "signal" | "tags">): Run;
}

export type ServableRuntime = Runtime & { readonly [INTERNALS]: Internals };

export function internalsOf(session: Session, store: Store, host: Host, runs: Runs): Internals {
  return {
    config: session.config,
    logger: session.logger,
    onClose: (cleanUp) => session.onClose(cleanUp),
    store,
    host,
    runs,
    deleter: new Deleter(session, store, host, runs),
    schedules: () => host.schedules(scheduleThreads(runs)),
    start: (action, options) =>
      streamRun((emit) => runs.start(randomUUID(), action, options, emit)),
  };
}

/** A schedule's model calls are recorded and counted as any others are: in a thread. */
function scheduleThreads(runs: Runs): OpenThread {
  return ({ plugin, name, isBuiltIn: isUnlimited }, over) => {
    let ended: Promise<unknown> = Promise.resolve();
    const invocation = new Promise<Invocation>((onInvocation, fail) => {
      const action = { kind: "schedule", plugin, isUnlimited, onInvocation, over } as const;
      const options = { tags: ["schedule"], title: `${plugin}: ${name}` };
      ended = runs
        .start(randomUUID(), action, options, () => {})
        .then(({ reason }) => fail(new Error(reason)), fail);
    });
    return { invocation, ended };
  };
}

export type CheckedPlugin = PluginListing & { health?: Health };

/** The plugins, each with the result of a health check made now. */
export async function withHealth(runtime: Runtime): Promise<CheckedPlugin[]> {
  const checks = new Map((await runtime.health()).map(({ plugin, ...health }) => [plugin, health]));
  return runtime.plugins().map((plugin) => ({
    ...plugin,
    health: plugin.status === "shadowed" ? undefined : checks.get(plugin.name),
  }));
}
