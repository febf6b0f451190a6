// Fits a request's tools and output schema to the service, and sends it under their aliases.
import type { LanguageModelV3CallOptions } from "@ai-sdk/provider";
import { legalName } from "../../../../log/messages.js";
import { listed } from "../../../../log/omissions.js";
import type { Scope } from "../../../scope.js";
import type { Reply } from "../../stream.js";
import type { Rules } from "../rules.js";
import { chooseTools } from "./choose.js";
import { inverse, type Renaming, renameInMessage, renamePart } from "./names.js";
import { fitTool, type Offer, type Offered, type Tool, type Unfitted } from "./offer.js";
import { formatFor } from "./output.js";

type Options = LanguageModelV3CallOptions;

export function offerOf(scope: Scope, rules: Rules, request: Unfitted): Offer {
  const { output, isLastTry, tools: given = [], prompt } = request;
  const mayHold = rules.outputWithTools || given.length === 0 || isLastTry;
  const responseFormat = output && mayHold ? formatFor(output, rules) : undefined;
  const usable = (responseFormat && !rules.outputWithTools ? [] : given).flatMap((tool) => {
    const fitted = fitTool(tool as Tool, rules);
    if (typeof fitted !== "string") return fitted;
    scope.warnOnce?.(`${rules.name}: the tool ${tool.name} is left out, because ${fitted}.`);
    return [];
  });
  const within = (most: number): Offered[] =>
    usable.length > most ? chooseTools(usable, most, prompt, scope) : usable;
  const namesBeside = (kept: Offered[]): string[] =>
    usable.filter((tool) => !kept.includes(tool)).map(({ original }) => original.name);

  const tools = within(rules.mostTools ?? usable.length);
  if (tools.length < usable.length) {
    scope.warnOnce?.(
      `${rules.name} takes at most ${tools.length} tools, so these are left out: ` +
        `${listed(namesBeside(tools))}. To choose, switch off tools that you do not need.`,
    );
  }
  return { rules, tools, responseFormat, beyond: (most) => namesBeside(within(most)) };
}

/** The reply gets the real names back. */
export async function sendOffer(
  { output: _, isLastTry: __, ...rest }: Unfitted,
  { tools: offered, responseFormat }: Offer,
  send: (request: Options) => Promise<Reply>,
): Promise<Reply> {
  const options = { ...rest, responseFormat };
  const tools = offered.length > 0 ? offered.map(({ sent }) => sent) : undefined;
  const aliases = new Map<string, Renaming>();
  const originals = new Map<string, Renaming>();
  for (const { original, sent, keys } of offered) {
    if (sent.name === original.name && !keys) continue;
    // The thread's messages have a legal name already, which may be another tool's.
    const logged = legalName(original.name);
    const isShared = offered.some((it) => it.original !== original && it.original.name === logged);
    if (!isShared) aliases.set(logged, { name: sent.name, keys: keys ?? {} });
    originals.set(sent.name, { name: original.name, keys: inverse(keys ?? {}) });
  }
  if (originals.size === 0) return send({ ...options, tools });
  const prompt = options.prompt.map((message) => renameInMessage(message, aliases));
  const reply = await send({ ...options, tools, prompt });
  return { ...reply, content: reply.content.map((part) => renamePart(part, originals)) };
}
