import { randomUUID } from "node:crypto";
import { ConfigurationError } from "../base/errors.js";
import { type Json, toJson } from "../base/json.js";
import type { Schema } from "../base/schema.js";
import type { Config } from "../config/index.js";
import type { Host, PluginState } from "../host/index.js";
import { toHistory } from "../loop/history.js";
import { type Action, flushSpans } from "../loop/index.js";
import { toInput } from "../loop/input.js";
import { permissionProblem } from "../policy/index.js";
import type { Store } from "../store/store.js";
import { checkOptions, checkText, type Method } from "./check-arguments.js";
import { INTERNALS, internalsOf, type ServableRuntime } from "./internals.js";
import { KeyedRuns } from "./keyed-runs.js";
import { messagesOf } from "./messages.js";
import { type OpenOptions, open, type Session } from "./open.js";
import { assertToolsLoaded } from "./plugins/given-tools.js";
import { listenForReloads } from "./reload.js";
import { loggedOptions } from "./run-options.js";
import { streamRun } from "./run-stream.js";
import { Runs } from "./runs.js";
import type { PluginListing, ResumeOptions, Run, RuntimeOptions } from "./runtime.js";
import { Steering } from "./steering.js";
import { isInMemory } from "./store.js";
import { trackRuntime } from "./stray-errors.js";
import { findThread, threadsOf } from "./threads.js";

/** What the host says of a plugin. A plugin's own events have a longer type. */
const PLUGIN_STATE_EVENT = /^tenon\.plugin\.\w+$/;

export async function createRuntime(
  options: RuntimeOptions = {},
  internal: Pick<OpenOptions, "observer" | "siblings" | "home" | "network"> = {},
): Promise<ServableRuntime> {
  checkOptions("createRuntime", options);
  let host: Host | undefined;
  let runs: Runs | undefined;
  const session = await open({
    ...options,
    ...internal,
    onEvent(event) {
      if (PLUGIN_STATE_EVENT.test(event.type)) runs?.broadcast(event);
      options.onEvent?.(event);
    },
  });
  const { config, secrets, logger } = session;
  try {
    checkProfiles(config);
    for (const warning of config.warnings) logger.warn(warning);
    const store = await session.store();
    session.onClose(flushSpans);
    session.onClose(
      trackRuntime({
        logger,
        secrets,
        running: () => runs?.threads() ?? [],
        has: (plugin) => host?.states.some(({ loaded }) => loaded?.name === plugin) ?? false,
      }),
    );
    host = await session.host();
    assertToolsLoaded(host.states, options.tools);
    const models = await session.models();
    await host.protect(models.plugins());
    runs = new Runs({ ...(await session.loopContext()), models }, store);
    // Listening takes a folder on disk.
    if (!isInMemory(config))
      session.onClose(listenForReloads(config.folder, host.reload.bind(host), logger));
    session.onClose(() => runs?.close());
    const runtime = assemble(session, host, store, runs);
    await runtime[INTERNALS].deleter.start();
    return runtime;
  } catch (error) {
    await session.close();
    throw error;
  }
}

function assemble(session: Session, host: Host, store: Store, runs: Runs): ServableRuntime {
  const internals = internalsOf(session, store, host, runs);
  const keyedRuns = new KeyedRuns(runs, store);
  const steering = new Steering(runs.context, store, {
    trees: runs.readersTrees,
    secretsOf: (tree, thread) => runs.secretsOf(tree, thread),
    async find(id) {
      await keyedRuns.begun(id);
      await runs.begun(id);
      return findThread(store, id);
    },
  });
  /** Acts on a thread that exists. What follows a slash in `id` names an approval or a question. */
  const continueThread = <Output>(
    method: Method,
    id: string,
    options: ResumeOptions<Schema | undefined>,
    action: (pending?: string) => Action,
  ): Run<Output> =>
    streamRun(async (emit) => {
      checkOptions(method, options);
      runs.assertOpen();
      // The run checks a reply's number, and can say what waits instead.
      const [, root = id, number] = (method !== "resume" && /^([^/]+)(\/\d+)$/.exec(id)) || [];
      const thread = await findThread(store, root);
      return runs.start(thread.id, action(number && thread.id + number), options, emit);
    });

  return {
    run: (prompt, options = {}) =>
      streamRun(async (emit) => {
        checkOptions("run", options);
        const { threadId = randomUUID(), metadata } = options;
        const action = {
          kind: "message",
          ...toInput(prompt),
          user: options.user,
          options: loggedOptions(options),
          history: options.messages && toHistory(options.messages),
          metadata: metadata && (toJson(metadata) as Record<string, Json>),
        } as const;
        const isIdChosen = options.threadId !== undefined;
        const starter = options.idempotencyKey ? keyedRuns : runs;
        return starter.start(threadId, action, { ...options, isIdChosen }, emit);
      }),
    resume: (id, options = {}) => continueThread("resume", id, options, () => ({ kind: "resume" })),
    approve: (id, options = {}) =>
      continueThread("approve", id, options, (pending) => ({
        kind: "approve",
        id: pending,
        approved: !options.deny,
        reason: options.reason,
        by: options.by,
        args: options.args && (toJson(options.args) as Record<string, Json>),
        always: options.always,
      })),
    answer: (id, text, options = {}) =>
      continueThread("answer", id, options, (pending) => ({
        kind: "answer",
        id: pending,
        text: checkText(text, "answer"),
      })),
    async steer(id, text, options = {}) {
      checkOptions("steer", options);
      runs.assertOpen();
      return { messageId: await steering.send(id, checkText(text, "message"), options.secrets) };
    },
    async cancel(id) {
      if (!runs.isRunning(id) && keyedRuns.has(id)) await keyedRuns.begun(id);
      // A run that has only just begun is not in the index yet.
      if (await runs.cancel(id)) return;
      await runs.end((await findThread(store, id)).id, () => {});
    },
    threads: {
      ...threadsOf(store),
      messages: (id) => messagesOf(store, runs, id),
      delete: async (id) => void (await internals.deleter.deleteThread(id)),
    },
    forget: (user) => internals.deleter.forget(user),
    [INTERNALS]: internals,
    tools: () => host.tools().map(({ info, plugin }) => ({ ...info, plugin })),
    commands: () =>
      host.commands().map(({ name, description, plugin }) => ({ name, description, plugin })),
    plugins: () => host.states.map(toListing),
    reload: (name) => host.reload(name),
    health: () => host.health(),
    close: session.close,
  };
}

function toListing({ candidate, status, loaded, error, loadMs }: PluginState): PluginListing {
  const { name, source, trust, found, shadowedBy } = candidate;
  const { version, description } = loaded?.program.manifest ?? {};
  return toJson({
    name,
    status,
    source,
    trust,
    path: found?.path,
    version,
    description,
    permissions: loaded?.holder.permissions,
    withheld: loaded?.holder.withheld,
    providers: loaded?.offer.providers.length ? loaded.offer.providers : undefined,
    error,
    shadowedBy: shadowedBy && { source: shadowedBy.source, path: shadowedBy.found?.path },
    loadMs,
  }) as never;
}

/** Names every bad permission in the config's profiles, used or not, with its line. */
export function checkProfiles(config: Config): void {
  const { profiles } = config.settings.agent.protocols.policy;
  const errors = Object.entries(profiles).flatMap(([name, profile]) =>
    (["grants", "ask", "deny"] as const).flatMap((list) =>
      profile[list].flatMap((permission, index) => {
        const problem = permissionProblem(permission);
        const path = ["agent", "protocols", "policy", "profiles", name, list, index];
        return problem ? [config.error(path, problem).message] : [];
      }),
    ),
  );
  if (errors.length > 0) throw new ConfigurationError(errors.join("\n"));
}
