import { z } from "zod";
import { isRecord } from "../../base/json.js";
import { parse, strict } from "../../base/strict.js";
import type { Json, ToolResult } from "../../sdk/index.js";
import { isContent, STRUCTURED } from "../../sdk/tool.js";

export const CUT_OFF =
  "This call was cut off, and its outcome is unknown: it may have taken effect, in whole or in " +
  "part. Check before you make it again.";

export const MASKED =
  "This call was not run: its arguments hold a secret from the config, shown as [secret], and a " +
  "secret may not pass through a call. Make it without that value, or ask the user to put it in.";

export const AT_OUTPUT_LIMIT =
  "This call was not run: your reply was cut off at the limit on output tokens. Do the work in " +
  "smaller steps, with fewer calls at a time or shorter arguments.";

export const AT_FILTER = "This call was not run: the provider's content filter cut your reply off.";

const contentParts = z.array(
  z.discriminatedUnion("type", [
    strict({ type: z.literal("text"), text: z.string() }),
    strict({ type: z.literal("image"), mediaType: z.string(), data: z.string() }),
  ]),
);

/** A malformed part, once in the log, would spoil every later request of the thread. */
export function checkOutput(output: Json): Json {
  if (isContent(output)) parse(contentParts, output.parts, "Not valid content");
  return output;
}

export function failure(message: string): ToolResult {
  return { output: message, isError: true };
}

/** An error result that is more than a message, as one from a recording may be. */
export class FailedResult extends Error {
  constructor(readonly result: ToolResult) {
    super("The tool failed.");
  }
}

/** What a tool returned, as its result. See `withStructured`. */
export function resultOf(returned: Json): ToolResult {
  const output = checkOutput(returned);
  if (!isRecord(output) || output.type !== STRUCTURED) return { output };
  return { output: checkOutput(output.output ?? null), structured: output.structured };
}
