import type {
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Prompt,
  SharedV3Warning,
} from "@ai-sdk/provider";
import { freeze } from "../../base/json.js";
import { OUTPUT_RETRIES } from "../../base/typed-output.js";
import { CALLER, type NamedChatModel } from "../../extensions.js";
import { type EventData, entry } from "../../log/events.js";
import type { CallSettings } from "../../sdk/provider.js";
import type { ToolInfo } from "../../sdk/tool.js";
import { callerOf } from "../caller.js";
import type { Scope } from "../scope.js";
import { chatSpan } from "../spans.js";
import { traced } from "../trace.js";
import { withLearnedRules } from "./mend/learned-rules.js";
import { withMendedArguments } from "./reply/arguments.js";
import { receiveReply } from "./reply/index.js";
import { withRetries } from "./retry.js";
import type { Asking, ModelCall, Request, Source } from "./source.js";
import type { Reply } from "./stream.js";
import { viewOf } from "./view/index.js";
import { withOrigin } from "./view/reasoning.js";
import { type Rules, rulesFor } from "./view/rules.js";
import { offerOf, sendOffer } from "./view/tools/index.js";
import type { Unfitted } from "./view/tools/offer.js";
import { reportWarnings } from "./warnings.js";

type DeltaKind = EventData["tenon.model.delta"]["kind"];

/** One model, with retries. */
export function liveModel(
  scope: Scope,
  call: ModelCall,
  { name, model, service }: NamedChatModel,
  hasFallback = false,
): Source {
  const { settings, signal, journal, thread } = scope;
  const known = rulesFor(service ?? { model: name }, name);

  async function send(
    request: LanguageModelV3CallOptions,
    rules: Rules,
    { unseen, once }: Asking,
  ): Promise<Reply> {
    const { maxRetries = settings.maxRetries } = once ? { maxRetries: 0 } : chosen(scope, call);
    const retrying = { ...scope, settings: { ...settings, maxRetries } };
    const options = { ...viewOf(request, rules), [CALLER]: callerOf(scope, settings.modelTimeout) };
    const watch = {
      signal,
      silenceSeconds: settings.modelTimeout,
      onDelta: (kind: DeltaKind, text: string) => !unseen && showDelta(scope, kind, text),
      onWarnings: (warnings: SharedV3Warning[]) => reportWarnings(scope, name, warnings),
    };
    journal.show(entry(thread, "tenon.model.started", { model: name, purpose: call.purpose }));
    const filled = { ...options, prompt: await journal.files.fill(options.prompt) };
    const reply = await traced(scope, chatSpan(scope, name, options, call.plugin), () =>
      withRetries(
        retrying,
        name,
        () => receiveReply(model, filled, watch, call.purpose),
        hasFallback,
      ),
    );
    return { ...reply, content: withOrigin(reply.content, options, rules) };
  }

  return {
    name,
    async ask(request, how) {
      const rules = withLearnedRules(known, how.omissions);
      const options = optionsFor(scope, call, request);
      const offer = offerOf(scope, rules, options);
      const reply = await sendOffer(options, offer, (fitted) => send(fitted, rules, how));
      return withMendedArguments(reply, request.tools);
    },
    offerOf: (request, omissions) =>
      offerOf(scope, withLearnedRules(known, omissions), optionsFor(scope, call, request)),
  };
}

export function showDelta({ journal, thread }: Scope, kind: DeltaKind, text: string): void {
  journal.show(entry(thread, "tenon.model.delta", { kind, text }));
}

/** The run's own settings. A stop sequence or a low limit would spoil a summary, or a guard's verdict. */
function chosen({ journal }: Scope, { purpose }: ModelCall): CallSettings {
  return (purpose === "agent" && journal.tree.options.settings) || {};
}

function optionsFor(scope: Scope, call: ModelCall, { system, messages, tools }: Request): Unfitted {
  const { settings, journal, thread } = scope;
  const { maxRetries: _, ...ofRun } = chosen(scope, call);
  const isAnswer = call.purpose === "agent" && thread === journal.tree.root;
  const { sentBack } = thread;
  const opening: LanguageModelV3Prompt = system ? [{ role: "system", content: system }] : [];
  return {
    // A spread would take twice as long, and the history may be very long.
    prompt: opening.concat(messages),
    tools: tools.length ? tools.map(toFunctionTool) : undefined,
    output: isAnswer ? freeze(journal.tree.output) : call.jsonSchema,
    // A hook that has sent an answer back may want more work done, which takes tools.
    isLastTry: isAnswer && sentBack.output >= OUTPUT_RETRIES && sentBack.continue === 0,
    maxOutputTokens: call.maxOutputTokens ?? settings.maxOutputTokens,
    temperature: settings.temperature,
    ...ofRun,
  };
}

/** The same frozen object at each step, so that a provider can keep what it makes of it. */
const functionTools = new WeakMap<ToolInfo, LanguageModelV3FunctionTool>();

function toFunctionTool(info: ToolInfo): LanguageModelV3FunctionTool {
  let tool = functionTools.get(info);
  if (!tool) {
    const { name, description, inputSchema } = info;
    tool = Object.freeze({
      type: "function",
      name,
      description,
      inputSchema: inputSchema as object,
    });
    functionTools.set(info, tool);
  }
  return tool;
}
