// The loop makes this tool itself, since only it knows what a thread may use. It is called as any other.
import { bytesOf, searchList } from "../../base/listing.js";
import type { RegisteredTool } from "../../extensions.js";
import { type EventData, entry } from "../../log/events.js";
import { type AssistantMessage, toolCallsOf } from "../../sdk/messages.js";
import type { ToolInfo } from "../../sdk/tool.js";
import { TENON } from "../model/mend/compact.js";
import type { Instructions, Scope } from "../scope.js";
import { heldInstructions, SEARCH_INPUT, sizeOf } from "./offer.js";

type Search = NonNullable<EventData["tenon.model.response"]["search"]>;

const MOST_FOUND = 8;
/** The best match is given whatever its size. */
const MOST_BYTES = 16_000;
const SECONDS = 60;

/** What a response that calls the tool must record, for the call to run in any process. */
export function searchOf(
  { agent }: Scope,
  name: string | undefined,
  leftByHooks: readonly ToolInfo[],
  response: AssistantMessage,
): Search | undefined {
  if (!name || !toolCallsOf(response).some(({ toolName }) => toolName === name)) return undefined;
  const left = new Set(leftByHooks.map((tool) => tool.name));
  const all = agent.tools().map(({ info }) => info.name);
  return { tool: name, hidden: all.filter((tool) => !left.has(tool)) };
}

/** One of the agent's tools, or the search that its last response calls. */
export function toolNamed(scope: Scope, name: string): RegisteredTool | undefined {
  const search = scope.thread.step?.search;
  if (search?.tool !== name) return scope.agent.tools().find(({ info }) => info.name === name);
  const tool: RegisteredTool = {
    info: { name, description: "", inputSchema: SEARCH_INPUT },
    plugin: TENON,
    isCore: true,
    readOnly: true,
    parallel: false,
    idempotent: true,
    final: false,
    timeout: SECONDS,
    hold: (work) => work(),
    check: async ({ query }) =>
      typeof query === "string" && query.trim()
        ? { permissions: [] }
        : { issues: [{ path: ["query"], message: "expected a few words" }] },
    decide: async () => ({ decision: "allow" }),
    flow: async () => ({ source: name, marks: [], sendsTo: [] }),
    run: ({ query }) => find(scope, String(query), new Set(search.hidden)),
  };
  return scope.recordedTool?.(tool) ?? tool;
}

async function find(scope: Scope, query: string, hidden: ReadonlySet<string>): Promise<string> {
  const { agent, thread, journal } = scope;
  const tools = agent.tools().filter(({ info }) => !hidden.has(info.name));
  const held = heldInstructions(scope);
  const hits = await searchList<{
    name: string;
    description: string;
    item: RegisteredTool | Instructions;
  }>(
    [
      ...tools.map((item) => ({ ...item.info, item })),
      ...held.map((item) => ({ name: item.plugin, description: item.text, item })),
    ],
    query,
  );
  // A server's instructions come with its tools.
  const wanted = hits
    .slice(0, MOST_FOUND)
    .flatMap(({ item }) => [item, ...held.filter(({ plugin }) => plugin === item.plugin)]);

  const [names, texts]: [string[], string[]] = [[], []];
  let room = MOST_BYTES;
  for (const item of new Set(wanted)) {
    const size = "info" in item ? sizeOf(item.info) : bytesOf(item.text);
    if (size > room && item !== wanted[0]) continue;
    room -= size;
    if ("info" in item) names.push(item.info.name);
    else texts.push(`The instructions of ${item.plugin}:\n${item.text}`);
  }
  if (names.length > 0) {
    journal.add(entry(thread, "tenon.tools.found", { tools: names }));
    // Names alone: the descriptions come with the next request, as its hooks leave them.
    texts.unshift(`You can now call these tools, the best match first: ${names.join(", ")}`);
  }
  return texts.join("\n\n") || "Nothing fits. Try other words, or do without.";
}
