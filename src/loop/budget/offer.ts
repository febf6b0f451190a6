// How much of what plugins offer goes into a request. The rest is found with `find_tools`.
import { bytesOf, listWithin, namesWithin } from "../../base/listing.js";
import type { RegisteredTool } from "../../extensions.js";
import type { Setup, Thread } from "../../log/thread.js";
import type { ToolInfo } from "../../sdk/tool.js";
import { type Instructions, narrowed, type Scope } from "../scope.js";

// In bytes, while `tools.max_offered` is at its default or below. They grow with it.
const USUAL_MOST = 64;
/** Plugins' tools are all offered up to this size. Past it, or past the count, the agent is crowded. */
const WHOLE_TOOLS = 48_000;
const CROWDED_TOOLS = 10_000;
const WHOLE_INSTRUCTIONS = 32_000;
const CROWDED_INSTRUCTIONS = 2000;
const LIST_OF_INSTRUCTIONS = 1500;
const LIST_OF_PLUGINS = 1500;

const ABOUT_HELD =
  "These plugins have instructions that are not shown whole. Before you use one, read them: give its name to the tool that searches for tools.";

type OfRun = Pick<Scope, "extensions" | "foreignInstructions" | "settings" | "journal">;

const sizes = new WeakMap<ToolInfo, number>();
/** The same object for as long as it says the same, so that a request is known to be unchanged. */
const lastSearchTools = new WeakMap<Thread, ToolInfo>();

export const SEARCH_INPUT = {
  type: "object",
  properties: {
    query: { type: "string", description: "What you need, in a few words, or a name" },
  },
  required: ["query"],
};

export function sizeOf(tool: ToolInfo): number {
  const size = sizes.get(tool) ?? bytesOf(JSON.stringify(tool));
  sizes.set(tool, size);
  return size;
}

function scaled(bytes: number, most: number): number {
  return bytes * Math.max(1, most / USUAL_MOST);
}

function isCrowded(
  tools: readonly Pick<RegisteredTool, "info" | "isCore">[],
  most: number,
): boolean {
  if (tools.length > most) return true;
  const bytes = tools.reduce((sum, { info, isCore }) => sum + (isCore ? 0 : sizeOf(info)), 0);
  return bytes > scaled(WHOLE_TOOLS, most);
}

/**
 * The most needed first: those that end a run, Tenon's own, and then one of each plugin in turn, so
 * that a large one crowds out no other.
 */
export function byNeed<Tool extends Partial<Pick<RegisteredTool, "plugin" | "isCore" | "final">>>(
  tools: readonly Tool[],
): Tool[] {
  const turns = new Map<string | undefined, number>();
  const ranked = tools.map((tool) => {
    const turn = (turns.get(tool.plugin) ?? 0) + 1;
    turns.set(tool.plugin, turn);
    return { tool, rank: tool.final ? -1 : tool.isCore ? 0 : turn };
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ tool }) => tool);
}

/**
 * The tools to send, of those that the hooks have left. What the thread has found comes last, in
 * the order of finding, so the start of the list never changes.
 */
export function offeredTools(
  scope: Scope,
  { system, tools: given }: Setup,
): { tools: readonly ToolInfo[]; search?: ToolInfo } {
  const { agent, thread, settings } = scope;
  const most = settings.maxOffered;
  if (most === undefined || given.length === 0) return { tools: given };
  const registered = new Map(agent.tools().map((tool) => [tool.info.name, tool]));
  // One that a hook has added could not be found.
  const known = given.flatMap((info) => {
    const tool = registered.get(info.name);
    return tool ? [tool.info === info ? tool : { ...tool, info }] : [];
  });
  const held = isCrowded(known, most) ? heldTools(known, most) : [];
  if (held.length === 0 && !system.includes(ABOUT_HELD)) return { tools: given };

  const byName = new Map(held.map(({ info }) => [info.name, info]));
  const search = searchTool(scope, given, held);
  const found = [...thread.found.keys()].flatMap((name) => byName.get(name) ?? []);
  return { tools: [...given.filter(({ name }) => !byName.has(name)), search, ...found], search };
}

function heldTools(tools: readonly RegisteredTool[], most: number): RegisteredTool[] {
  // One place is that of `find_tools`.
  let [places, room] = [most - 1, scaled(CROWDED_TOOLS, most)];
  const held: RegisteredTool[] = [];
  for (const tool of byNeed(tools)) {
    const size = tool.isCore || tool.final ? 0 : sizeOf(tool.info);
    if (places > 0 && size <= room) [places, room] = [places - 1, room - size];
    else held.push(tool);
  }
  return held;
}

function searchTool(
  { thread, extensions }: Scope,
  given: readonly ToolInfo[],
  held: readonly RegisteredTool[],
): ToolInfo {
  const taken = [...given, ...extensions.tools().map(({ info }) => info)];
  let name = "find_tools";
  while (taken.some((tool) => tool.name === name)) name = `tenon_${name}`;
  const plugins = namesWithin([...new Set(held.map(({ plugin }) => plugin))], LIST_OF_PLUGINS);
  const description =
    "Search for more tools, and for plugins' instructions. The tools that it finds are offered from then on." +
    (held.length > 0
      ? ` Use it before you do without: there are ${held.length}, from ${plugins}.`
      : "");
  const last = lastSearchTools.get(thread);
  if (last?.name === name && last.description === description) return last;
  const made = Object.freeze({ name, description, inputSchema: SEARCH_INPUT });
  lastSearchTools.set(thread, made);
  return made;
}

/** The instructions of bundles and servers that the system prompt has no room for. */
export function heldInstructions(run: OfRun): Instructions[] {
  const { extensions, settings, journal } = run;
  const most = settings.maxOffered;
  const foreign = run.foreignInstructions?.() ?? [];
  const tools = narrowed(journal, extensions.tools());
  // A run without tools could not ask for them.
  if (most === undefined || foreign.length === 0 || tools.length === 0) return [];
  let room = scaled(isCrowded(tools, most) ? CROWDED_INSTRUCTIONS : WHOLE_INSTRUCTIONS, most);
  const held: Instructions[] = [];
  for (const instructions of foreign) {
    const size = bytesOf(instructions.text);
    if (size <= room) room -= size;
    else held.push(instructions);
  }
  return held;
}

/** The parts of the system prompt that plugins give. */
export function instructionTexts(run: OfRun): string[] {
  const [all, held] = [run.extensions.instructions(), heldInstructions(run)];
  const texts = all.filter((text) => !held.some((it) => it.text === text));
  if (held.length === 0) return texts;
  const entries = held.map(({ plugin, text }) => ({
    name: plugin,
    description: text.slice(0, 400),
  }));
  return [...texts, `${ABOUT_HELD}\n${listWithin(entries, LIST_OF_INSTRUCTIONS).text}`];
}
