import { codeOf, messageOf, TenonError } from "../../base/errors.js";
import { type Draft, entry } from "../../log/events.js";
import { newMessageId } from "../../log/messages.js";
import { noUsage } from "../../log/usage.js";
import { type AssistantMessage, textOf, toolCallsOf, type Usage } from "../../sdk/messages.js";
import { searchOf } from "../budget/find-tools.js";
import { offeredTools } from "../budget/offer.js";
import { type Chain, firstTo, runHooks } from "../hooks/run-hooks.js";
import { isAlteredInLog } from "../run-secrets.js";
import { keptOf, type Scope, throwIfStopped } from "../scope.js";
import type { Answer } from "./ask.js";
import { showDelta } from "./live-model.js";
import { Mender } from "./mend/mender.js";
import { requestEntry } from "./request-record.js";
import { authorsOf, maskedCalls, unofferedCalls, withFreshCallIds } from "./response-calls.js";
import type { ModelCall, Request, Source } from "./source.js";
import { withFallbacks } from "./traffic/fallbacks.js";

const MOST_OVERFLOWS = 5;

/** One model call, the agent's or a plugin's, with its hooks. Only a whole response is stored. */
export async function callModel(
  scope: Scope,
  call: ModelCall,
): Promise<{ response: AssistantMessage; usage: Usage; authors?: Record<string, string[]> }> {
  const { thread, journal } = scope;
  const { purpose, plugin } = call;
  throwIfSpent(scope);
  const [model, { request, search: searchTool, ...answer }] = await withFallbacks(
    scope,
    call,
    (source) => getAnswer(scope, call, source),
  );
  const { usage, finishReason, fault, ms } = answer;
  if (scope.extensions.guards.length > 0 && isAlteredInLog(scope, answer.response.content)) {
    const message = "The model wrote one of the run's secrets, so guards cannot check its reply.";
    throw new TenonError("guard_failed", message);
  }

  const draft: Draft = [];
  const input = { response: withFreshCallIds(scope, answer.response), usage, model, purpose };
  const chain = await runHooks(scope, "afterModel", input, { key: call.key, draft });
  if (chain.guardFailure) {
    journal.add(...draft);
    throwIfStopped(scope);
  }
  const response = withFreshCallIds(scope, chain.input.response);
  const writers = chain.changes.map(({ plugin, input }) => ({ plugin, before: input.response }));
  if (answer.suppliedBy)
    writers.unshift({ plugin: answer.suppliedBy, before: { ...response, content: [] } });
  const authors = authorsOf(scope, writers, response);

  const { suppliedBy, streamed } = answer;
  if (purpose === "agent" && !streamed && textOf(response))
    showDelta(scope, "text", textOf(response));
  const from = { plugin, key: plugin && call.key, suppliedBy, authors };
  const stored = { message: response, usage, model, purpose, finishReason, fault, ms, ...from };
  const masked = answer.masked ?? maskedCalls(scope, response);
  const unoffered =
    purpose === "agent" ? unofferedCalls(request, writers, response, searchTool) : undefined;
  const search = searchOf(scope, searchTool, request.input.tools, response);
  const entries = [
    ...draft,
    entry(thread, "tenon.model.response", { ...stored, masked, unoffered, search }),
  ];
  // No call runs before a commit of its own, so one that is cleared at once can share this one.
  if (purpose === "agent" && toolCallsOf(response).length > 0) journal.commitSoon(...entries);
  else await journal.commit(...entries);
  return { response, usage, authors };
}

/** Runs `beforeModel` and asks; and again, for as long as a request that is too long gets shorter. */
async function getAnswer(
  scope: Scope,
  call: ModelCall,
  source: Source,
): Promise<Answer & { request: Chain<"beforeModel">; search?: string }> {
  const model = source.name;
  const { system, tools, purpose, plugin } = call;
  // Counted in the same turn in which it stops being under way, or a sibling could slip past the limit.
  const counted = (answer: Answer): Answer => {
    scope.journal.add(
      entry(scope.thread, "tenon.usage.counted", { model, usage: answer.usage, plugin }),
    );
    return answer;
  };
  const mender = new Mender(scope, call, source, callModel);
  const { keeps, keepsSteered } = plugin ? {} : keptOf(scope);
  const current = { requestId: keeps, ...(keepsSteered && { steeredIds: keepsSteered }) };
  let refused: { size: number; error: Error } | undefined;
  for (let attempt = 0; ; attempt++) {
    const draft: Draft = [];
    const messages = Object.freeze([...call.messages()]);
    // Hooks that could not shorten the request are not asked to try again.
    const overflow = refused !== undefined && !mender.hasShortened;
    const input = { system, messages, tools, model, purpose, overflow, ...current };
    const chain = await runHooks(scope, "beforeModel", input, {
      key: `${call.key}.${attempt}`,
      draft,
    });
    scope.journal.add(...draft);
    await scope.journal.flushEvents();
    throwIfStopped(scope);
    throwIfSpent(scope);

    // After the hooks, which judge every tool that the model could find.
    const offered = plugin ? chain.input : offeredTools(scope, chain.input);
    const sent = Object.freeze({ ...chain.input, tools: offered.tools });
    const asked = {
      request: chain,
      search: "search" in offered ? offered.search?.name : undefined,
    };
    const supplied = firstTo(chain, "response");
    if (supplied) {
      const answer = counted({
        // A cache may give the same message twice, and `compact` finds messages by id.
        response: { ...supplied.value, id: newMessageId() },
        suppliedBy: supplied.plugin,
        usage: { ...noUsage(), cost: 0 },
        finishReason: "stop",
        ms: 0,
        streamed: false,
      });
      return { ...answer, ...asked };
    }
    if (refused && (!overflow || sizeOf(sent) >= refused.size || attempt > MOST_OVERFLOWS)) {
      // A plugin wrote its own request, and decides what to do if it is too long.
      if (plugin) throw refused.error;
      if ((await mender.shorten(sent, refused.error)) === "compacted") {
        // The hooks and guards have yet to see the new history.
        refused = undefined;
        continue;
      }
    }
    scope.journal.add(requestEntry(scope, call, { ...chain, input: sent }, mender.hasCuts));
    scope.underWay.modelCalls++;
    try {
      const answer = await mender.ask(sent);
      return { ...counted(answer), ...asked };
    } catch (error) {
      if (codeOf(error) !== "context_overflow") throw error;
      const data = { model, message: messageOf(error), key: plugin && call.key };
      scope.journal.add(entry(scope.thread, "tenon.model.overflowed", data));
      refused = { size: sizeOf(sent), error: error as Error };
    } finally {
      scope.underWay.modelCalls--;
    }
  }
}

function throwIfSpent({ journal, underWay, settings }: Scope): void {
  if (journal.tree.llmCalls + underWay.modelCalls < settings.maxLlmCalls) return;
  throw new TenonError(
    "limit_reached",
    `The run has made its ${settings.maxLlmCalls} model calls. Resume it, or raise agent.max_llm_calls.`,
  );
}

function sizeOf({ system, messages, tools }: Request): number {
  return JSON.stringify([system, messages, tools]).length;
}
