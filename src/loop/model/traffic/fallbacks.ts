import { untilAborted } from "../../../base/deadline.js";
import { codeOf, messageOf, TenonError } from "../../../base/errors.js";
import type { NamedChatModel } from "../../../extensions.js";
import { entry } from "../../../log/events.js";
import type { Journal } from "../../journal.js";
import type { Scope } from "../../scope.js";
import { classify, diagnose } from "../errors.js";
import { liveModel } from "../live-model.js";
import type { ModelCall, Source } from "../source.js";

/** How long a run keeps away from a model that has failed it. */
const AVOID_MILLISECONDS = 5 * 60_000;

/** By run: when each model last failed it. */
const failures = new WeakMap<Journal, Map<string, number>>();

/**
 * Asks the model of the call's role, and if that is out of service, each fallback in turn. `ask`
 * starts over for each, so that the hooks and the mending of a request see the model that gets it.
 */
export async function withFallbacks<Answer>(
  scope: Scope,
  call: ModelCall,
  ask: (source: Source) => Promise<Answer>,
): Promise<[model: string, answer: Answer]> {
  const { plugin, purpose } = call;
  let source = await (scope.recordedModel ?? liveModels)(scope, call);
  for (;;) {
    const model = source.name;
    try {
      return [model, await ask(source)];
    } catch (error) {
      const next = await source.fallback?.(error);
      if (!next) throw error;
      const change = { model, fallback: next.name, purpose, reason: messageOf(error) };
      await scope.journal.commit(
        entry(scope.thread, "tenon.model.fell_back", { ...change, key: plugin && call.key }),
      );
      source = next;
    }
  }
}

async function liveModels(scope: Scope, call: ModelCall): Promise<Source> {
  const { models, signal, journal, throttles } = scope;
  const own = await untilAborted(models.language(call.role, journal.tree.options.model), signal);
  if (!own.fallbacks?.length) return liveModel(scope, call, own);

  const failed = failures.get(journal) ?? new Map<string, number>();
  failures.set(journal, failed);
  const isAvoided = ({ name }: { name: string }): number =>
    Number(Date.now() - (failed.get(name) ?? 0) < AVOID_MILLISECONDS);
  const first = { name: own.name, make: async () => own };
  const untried = [first, ...own.fallbacks].sort((a, b) => isAvoided(a) - isAvoided(b));
  const reasons: string[] = [];

  async function next(): Promise<Source> {
    for (let candidate = untried.shift(); candidate; candidate = untried.shift()) {
      const { name, make } = candidate;
      try {
        return sourceOf(await untilAborted(make(), signal));
      } catch (error) {
        // One that cannot be made, as when it has no key, must not hide the others.
        signal.throwIfAborted();
        scope.warnOnce?.(`The fallback ${name} cannot be used. ${messageOf(error)}`);
        reasons.push(`${name}: ${messageOf(error)}`);
      }
    }
    throw new TenonError("model_failed", reasons.join(" Then "));
  }

  function sourceOf(model: NamedChatModel): Source {
    return {
      ...liveModel(scope, call, model, untried.length > 0),
      async fallback(error) {
        if (!isOutOfService(error)) return undefined;
        failed.set(model.name, Date.now());
        throttles.of(model.name).isFailing = true;
        reasons.push(messageOf(error));
        return next();
      },
    };
  }

  return next();
}

/** A bad key, a bad setting or refused content is for the user to see, or for the loop to mend. */
function isOutOfService(error: unknown): boolean {
  if (codeOf(error) !== "model_failed") return false;
  const { cause } = error as Error;
  const { kind, noCredit = false } = classify(cause);
  return diagnose(cause).retryable || kind === "unavailable" || noCredit;
}
