// Which tools and output schema a request offers, and in what form.
import type { LanguageModelV3CallOptions, LanguageModelV3FunctionTool } from "@ai-sdk/provider";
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
