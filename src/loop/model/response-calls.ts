import { isDeepStrictEqual } from "node:util";
import { newMessageId } from "../../log/messages.js";
import { type AssistantMessage, toolCallsOf } from "../../sdk/messages.js";
import type { ToolInfo } from "../../sdk/tool.js";
import type { Chain } from "../hooks/run-hooks.js";
import { type Scope, withAuthor } from "../scope.js";

/** A plugin whose hook changed a response, and the response that it was given. */
interface Writer {
  plugin: string;
  before: AssistantMessage;
}

/** Results, approvals and children are found by call id, and some providers reuse theirs. */
export function withFreshCallIds({ thread }: Scope, response: AssistantMessage): AssistantMessage {
  const seen = new Set<string>();
  let changed = false;
  const content = response.content.map((part) => {
    if (part.type !== "tool-call") return part;
    const id = part.toolCallId;
    const taken = !id || seen.has(id) || thread.usedCallIds.has(id);
    seen.add(id);
    changed ||= taken;
    return taken ? { ...part, toolCallId: `call_${newMessageId()}` } : part;
  });
  return changed ? { ...response, content } : response;
}

/**
 * By call id, the confined plugins that answer for a call: those whose hook changed the response,
 * and was given one in which that call did not yet stand.
 */
export function authorsOf(
  scope: Scope,
  writers: readonly Writer[],
  response: AssistantMessage,
): Record<string, string[]> | undefined {
  if (writers.length === 0) return undefined;
  const found: [string, string[]][] = [];
  for (const { toolCallId, toolName, input } of toolCallsOf(response)) {
    const same = (call: { toolName: string; input: unknown }): boolean =>
      call.toolName === toolName && isDeepStrictEqual(call.input, input);
    const copies = (message: AssistantMessage): number => toolCallsOf(message).filter(same).length;
    let authors: readonly string[] = [];
    for (const { plugin, before } of writers) {
      if (copies(before) < copies(response)) authors = withAuthor(scope, authors, plugin);
    }
    if (authors.length > 0) found.push([toolCallId, [...authors]]);
  }
  return found.length > 0 ? Object.fromEntries(found) : undefined;
}

/** Calls run from the log, where a secret is masked. These are the ones that would run altered. */
export function maskedCalls({ secrets }: Scope, response: AssistantMessage): string[] | undefined {
  const ids = toolCallsOf(response)
    .filter(({ input }) => !isDeepStrictEqual(secrets.maskIfNeeded(input), input))
    .map((call) => call.toolCallId);
  return ids.length > 0 ? ids : undefined;
}

/**
 * The ids of the calls whose tool was not in the request, as its hooks left it. A plugin that alone
 * took a tool out may write a call of it, as one does that makes calls of the model's text.
 * `searchTool` was added to the request after the hooks.
 */
export function unofferedCalls(
  request: Chain<"beforeModel">,
  writers: readonly Writer[],
  response: AssistantMessage,
  searchTool?: string,
): string[] | undefined {
  const has = (tools: readonly ToolInfo[], name: string): boolean =>
    tools.some((tool) => tool.name === name);
  const isOffered = (name: string): boolean => {
    if (name === searchTool || has(request.input.tools, name)) return true;
    const hiders = request.changes.filter(
      ({ input, change }) => change.tools && has(input.tools, name) && !has(change.tools, name),
    );
    const writer = writers.findLast(({ before }) =>
      toolCallsOf(before).every(({ toolName }) => toolName !== name),
    );
    return hiders.length > 0 && hiders.every(({ plugin }) => plugin === writer?.plugin);
  };
  const ids = toolCallsOf(response).flatMap((call) =>
    isOffered(call.toolName) ? [] : [call.toolCallId],
  );
  return ids.length > 0 ? ids : undefined;
}
