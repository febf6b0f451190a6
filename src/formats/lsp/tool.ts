import { z } from "zod";
import { defineTool, type Tool } from "../../sdk/tool.js";
import { LANGUAGE_TOOL, type LanguageServer } from "./definition.js";

/** How long a running server has for one question. */
export const ANSWER_SECONDS = 30;

const input = z.strictObject({
  operation: z
    .enum([
      "definition",
      "references",
      "implementations",
      "hover",
      "callers",
      "callees",
      "outline",
      "search",
      "diagnostics",
    ])
    .describe("outline and diagnostics are of the whole file; search finds symbols in the project"),
  path: z.string().min(1).describe("For search, any file in that language"),
  symbol: z.string().max(200).optional().describe("The name to ask about, as the file writes it"),
  line: z.int().min(1).optional().describe("From 1. The use of symbol nearest to it is taken"),
  column: z.int().min(1).optional().describe("From 1. Only if symbol is on the line twice"),
});

export type Question = z.infer<typeof input>;

export function languageTool(
  servers: readonly LanguageServer[],
  answer: (question: Question, signal: AbortSignal) => Promise<string>,
): Tool {
  const startSeconds = Math.max(...servers.map(({ startupTimeout }) => startupTimeout)) / 1000;
  return defineTool({
    name: LANGUAGE_TOOL,
    description:
      "Ask a language server about code: where a symbol is defined or used, its type and docs (hover), or a file's errors.",
    input,
    permissions: ({ path }) => [`fs:read:${path}`],
    timeout: startSeconds + 2 * ANSWER_SECONDS,
    idempotent: true,
    readOnly: true,
    run: (question, call) => answer(question, call.signal),
  });
}
