// Which tools and output schema a request offers, and in what form.
import type {
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Prompt,
} from "@ai-sdk/provider";
import { byNeed, SEARCH_INPUT } from "../../../budget/offer.js";
import type { Scope } from "../../../scope.js";
import { once } from "../parts.js";
import { PLAIN_TOOLS, type Rules } from "../rules.js";
import { aliasOf, aliasProperties, type Names } from "./names.js";
import type { Node } from "./nodes.js";
import { mendSchema } from "./schema.js";

export type Tool = LanguageModelV3FunctionTool;

export interface Offered {
  original: Tool;
  sent: Tool;
  /** The aliases of its arguments, if it has any. */
  keys?: Names;
}

export interface Unfitted extends LanguageModelV3CallOptions {
  /** The schema that the answer must fit. */
  output?: Node;
  /** If this answer does not fit, the run fails. So the schema matters more than the tools. */
  isLastTry?: boolean;
}

export interface Offer {
  rules: Rules;
  tools: Offered[];
  responseFormat: LanguageModelV3CallOptions["responseFormat"];
  /** The names of the tools that would be left out if the service took only `most`. */
  beyond(most: number): string[];
}

/** The tool as this service takes it, or why it cannot be offered. */
export const fitTool = once((original: Tool, usual): Offered | string => {
  const rules = usual.plainTools?.includes(original.name) ? { ...usual, ...PLAIN_TOOLS } : usual;
  const given = original.inputSchema as Node;
  const mended = rules.schemas ? mendSchema(given, rules.schemas) : { schema: given };
  if (!mended) return "its input schema does not describe an object";
  const { schema, keys } = rules.argumentNames
    ? aliasProperties(mended.schema, rules.argumentNames)
    : { schema: mended.schema, keys: {} };
  if (rules.schemaLength && JSON.stringify(schema).length > rules.schemaLength) {
    return `its input schema is longer than ${rules.schemaLength} characters`;
  }
  const isLegal = rules.toolNames?.test(original.name) ?? true;
  const name = isLegal ? original.name : aliasOf(original.name);
  const description = describe(original.description, mended.note, rules.toolDescription);
  const sent = { ...original, name, description, inputSchema: schema };
  return { original, sent, keys: Object.keys(keys).length > 0 ? keys : undefined };
});

function describe(text = "", note?: string, longest = Number.POSITIVE_INFINITY): string {
  const ending = note ? `\n\n${note}` : "";
  const room = longest - ending.length;
  return (text.length > room ? `${text.slice(0, room - 1)}…` : text) + ending;
}

/**
 * The `most` tools to keep, in their order. Tenon's own and those that end a run come first, then
 * what the thread has last found, and then what it has used.
 */
export function chooseTools(
  tools: readonly Offered[],
  most: number,
  prompt: LanguageModelV3Prompt,
  { agent, thread }: Scope,
): Offered[] {
  const byName = new Map(agent.tools().map((tool) => [tool.info.name, tool]));
  const used = new Set<string>();
  for (const { role, content } of prompt) {
    if (role !== "assistant") continue;
    for (const part of content) if (part.type === "tool-call") used.add(part.toolName);
  }
  const weighed = tools.map((tool) => {
    const { name, inputSchema } = tool.original;
    const { plugin, isCore, final } = byName.get(name) ?? {};
    const isKept = isCore || final || inputSchema === SEARCH_INPUT;
    const need = thread.found.get(name) ?? (used.has(name) ? 0 : -1);
    return { tool, plugin, weight: isKept ? Number.MAX_SAFE_INTEGER : need };
  });
  const best = byNeed(weighed)
    .sort((a, b) => b.weight - a.weight)
    .slice(0, most);
  const kept = new Set(best.map(({ tool }) => tool));
  return tools.filter((tool) => kept.has(tool));
}
