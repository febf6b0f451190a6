import type { LanguageModelV3Prompt } from "@ai-sdk/provider";
import { byNeed, SEARCH_INPUT } from "../../../budget/offer.js";
import type { Scope } from "../../../scope.js";
import type { Offered } from "./offer.js";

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
