import type { Clock } from "../../base/deadline.js";
import { invalidArgument, TenonError } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import { freeze, type Json, toJson } from "../../base/json.js";
import type { Awaitable } from "../../base/schema.js";
import type { Invocation, SpawnOptions } from "../../extensions.js";
import { type Draft, entry } from "../../log/events.js";
import { isAttached } from "../../log/files.js";
import { compacted } from "../../log/messages.js";
import type { Call, Message, ThreadState, TreeUsage } from "../../sdk/index.js";
import { callerOf, metadataOf } from "../caller.js";
import { embed, generate } from "../model/plugin-models.js";
import { isAlteredInLog, readSecrets } from "../run-secrets.js";
import { type Code, type Scope, throwIfStopped, withAuthor } from "../scope.js";
import type { Activity } from "./activity.js";
import { ask } from "./ask.js";
import { dispatch } from "./dispatch.js";
import { createCallFlow } from "./flow.js";
import { spawn } from "./spawn.js";

/** With where it stands, for a replay, which takes the place of the plugin's code. */
export type LoopInvocation = Invocation & { scope: Scope; key: string };

/** Builds the `call` that plugin code gets. Its state changes go to `staged`. */
export function createInvocation(
  scope: Scope,
  code: Code,
  activity: Activity,
  staged: Draft,
  clock: Clock,
): LoopInvocation {
  const { thread, journal, signal } = scope;
  const { plugin } = code;
  const flow = createCallFlow(scope, code);
  let keyFor = keyMaker(code.key, activity);
  // As after a crash of Tenon itself: the code finds its logged calls again, and repeats none.
  const restartAfter = async (ready: Promise<unknown>): Promise<void> => {
    await clock.restartAfter(Promise.all([ready, activity.settled()]));
    staged.length = 0;
    keyFor = keyMaker(code.key, activity);
  };
  const act = async <T>(work: () => Promise<T>): Promise<T> => {
    if (code.dryRun) {
      throw new TenonError(
        "permission_denied",
        "A hook in a dry run cannot call a tool, start a subagent or ask.",
      );
    }
    return activity.loopWork(() => {
      flow.handOver();
      return work();
    });
  };

  const startChild = (
    subagent: string,
    task: string,
    ...options: SpawnOptions[]
  ): Promise<string> =>
    act(() => {
      const step = activity.enclosingSteps().at(-1)?.key;
      const key = keyFor("spawn", subagent, task, ...options);
      return spawn(scope, plugin, key, subagent, task, { step, ...options[0] });
    });

  const call: Call = {
    signal,
    threadId: thread.id,
    rootThreadId: journal.tree.root.id,
    agent: scope.agent.name,
    metadata: metadataOf(journal.tree),
    get secrets() {
      return readSecrets(scope, plugin);
    },
    state: threadState(scope, code, activity, staged),
    history: async () => history(scope, code.draft),
    async file(file) {
      if (!isAttached(Object(file)))
        throw invalidArgument("call.file takes a file part of a user's message, as Tenon gave it.");
      return journal.files.read(file);
    },
    usage: async () => usage(scope),
    tool: (tool, given = {}) =>
      act(() => {
        const args = toJson(given);
        const authors = withAuthor(scope, [], plugin);
        return dispatch(scope, {
          id: keyFor("tool", tool, args),
          tool: String(tool),
          args,
          authors,
        });
      }),
    spawn: (subagent, task) => startChild(subagent, task),
    ask: (question) => act(() => ask(scope, keyFor("ask", question), question)),
    step: (key, fn) =>
      activity.step(key, () =>
        loggedStep(scope, `${code.key}:${key}`, fn, () =>
          code.isHook ? [] : takeStepState(activity, staged),
        ),
      ),
  };

  return {
    scope,
    key: code.key,
    call,
    caller: callerOf(scope, code.timeout, { restartAfter, extendIf: clock.extendIf }),
    get active() {
      return activity.active;
    },
    actingFor: scope.actingFor,
    approved: code.approved ?? [],
    flow,
    spawn: (subagent, task, options) =>
      startChild(subagent, task, options).finally(() => throwIfStopped(scope)),
    generate: (request) =>
      activity.loopWork(() => generate(scope, plugin, keyFor("generate"), request)),
    embed: (role, values) => activity.loopWork(() => embed(scope, plugin, role, values)),
    async emit(event) {
      if (journal.closed || code.observing) return false;
      await journal.commit({ ...event, threadId: thread.id });
      return true;
    },
    show(event) {
      if (!journal.closed && !code.observing) journal.show({ ...event, threadId: thread.id });
    },
  };
}

/**
 * Keys a logged call by what it is and how often it was made before, not by its place in line:
 * code that runs things side by side does not make its calls in the same order twice.
 */
function keyMaker(prefix: string, activity: Activity): (...what: unknown[]) => string {
  const seen = new Map<string, number>();
  return (...what) => {
    // A finished step does not run again, so the calls within it are counted apart.
    const text = JSON.stringify([activity.enclosingSteps().at(-1)?.key, ...what]);
    const count = (seen.get(text) ?? 0) + 1;
    seen.set(text, count);
    return `${prefix}.${sha256(`${count}${text}`).slice(0, 10)}`;
  };
}

function threadState(
  scope: Scope,
  { plugin, draft }: Code,
  activity: Activity,
  staged: Draft,
): ThreadState {
  const { thread, extensions } = scope;
  return {
    async get<T>(key: string) {
      let value = thread.state.get(plugin)?.get(key);
      for (const { type, data } of [...draft, ...staged]) {
        if (type === "tenon.state.set" && data.plugin === plugin && data.key === key)
          value = data.value;
      }
      return structuredClone(value) as T | undefined;
    },
    async set(key, given) {
      if (!activity.active) activity.assertOpen();
      const value = given === undefined ? undefined : toJson(given);
      if (extensions.guards.includes(plugin) && isAlteredInLog(scope, [String(key), value]))
        throw new TenonError("invalid_argument", "A guard's state cannot hold a run's secret.");
      staged.push(entry(thread, "tenon.state.set", { plugin, key: String(key), value }));
      activity.enclosingSteps().at(-1)?.stateKeys.add(String(key));
    },
  };
}

/** Takes out of `staged` what the innermost step has set: a finished step does not run again. */
function takeStepState(activity: Activity, staged: Draft): Draft {
  const keys = activity.enclosingSteps().at(-1)?.stateKeys;
  const taken: Draft = [];
  for (const change of staged.splice(0)) {
    (change.type === "tenon.state.set" && keys?.has(change.data.key) ? taken : staged).push(change);
  }
  return taken;
}

/** The view, with what earlier hooks of the same chain have done to it. */
function history({ thread }: Scope, draft: Draft): readonly Message[] {
  let messages: readonly Message[] = [...thread.messages];
  for (const { type, data } of thread.openCalls().length ? [] : draft) {
    if (type === "tenon.message.context") messages = [...messages, data.message];
    if (type === "tenon.thread.compacted") messages = compacted(messages, data);
  }
  return Object.freeze(messages);
}

function usage({ journal: { tree, now }, settings }: Scope): TreeUsage {
  return freeze({
    ...tree.usage,
    byModel: tree.usageByModel,
    seconds: (tree.milliseconds + Math.max(0, now() - tree.lastTime)) / 1000,
    llmCalls: tree.llmCalls,
    limits: { maxLlmCalls: settings.maxLlmCalls },
  });
}

async function loggedStep<T>(
  scope: Scope,
  key: string,
  fn: () => Awaitable<T>,
  state: () => Draft,
): Promise<T> {
  const { thread, journal } = scope;
  if (thread.logged.has(key)) return structuredClone(thread.logged.get(key)) as T;
  const result = await fn();
  const value: Json | undefined = result === undefined ? undefined : toJson(result);
  if (journal.closed) throw new TenonError("cancelled", "The run ended before this step did.");
  await journal.commit(...state(), entry(thread, "tenon.call.logged", { key, value }));
  // The JSON copy, so that the code sees the same value now as it would on resume.
  return structuredClone(value) as T;
}
