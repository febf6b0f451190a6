import { z } from "zod";
import { messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/json.js";
import { suggest } from "../../base/names.js";
import { asPlugin } from "../../sdk/class-form.js";
import { definePlugin, type Plugin } from "../../sdk/plugin.js";
import { type ForeignTool, isForeignTool, isLangChainTool, toTool } from "./tools.js";

/** An export, a list in it, and one level more for CommonJS. */
const DEEPEST = 3;

interface Exported {
  tool: ForeignTool;
  /** The key that holds it. */
  key: string | undefined;
}

const config = z.object({
  tools: z.array(z.string()).optional().describe("The tools to take. The default is all."),
});

/** The plugin that stands for a module of LangChain.js or AI SDK tools, if it is one. */
export function pluginOfTools(name: string, exports: Record<string, unknown>): Plugin | undefined {
  const exported = toolsIn(exports, DEEPEST);
  if (exported.length === 0 || Object.values(exports).some(asPlugin)) return undefined;
  const manifest = { name, version: "0.0.0", description: "LangChain.js or AI SDK tools", config };
  return definePlugin(manifest, async (ctx) => {
    const tools = [...choose(exported, ctx.config.tools, name)].map(([toolName, tool]) =>
      toTool(toolName, tool, ctx.approvers === "others").catch((cause) => {
        throw new Error(`The input of its tool ${toolName} cannot be used: ${messageOf(cause)}`);
      }),
    );
    return { tools: await Promise.all(tools) };
  });
}

function toolsIn(value: unknown, depth: number, key?: string): Exported[] {
  if (isForeignTool(value)) return [{ tool: value, key }];
  if (depth === 0) return [];
  if (Array.isArray(value)) return value.flatMap((item) => toolsIn(item, depth - 1));
  if (!isRecord(value)) return [];
  // A LangChain toolkit. Other objects of a class, such as an agent, keep their tools to themselves.
  if (typeof value.getTools === "function") return toolsIn(value.getTools(), 1);
  if (![null, Object.prototype].includes(Object.getPrototypeOf(value))) return [];
  return Object.entries(value).flatMap(([key, item]) => toolsIn(item, depth - 1, key));
}

function choose(
  exported: readonly Exported[],
  wanted: readonly string[] | undefined,
  plugin: string,
): [string, ForeignTool][] {
  const nameOf = (tool: ForeignTool): string => {
    if (isLangChainTool(tool)) return tool.name;
    const keys = exported.flatMap((other) => (other.tool === tool && other.key) || []);
    if (keys.length > 0) return keys.find((key) => key !== "default") ?? plugin;
    throw new Error("An AI SDK tool in a list has no name. Export it, or an object of tools.");
  };
  const find = (name: string): ForeignTool => {
    const found = exported.find(({ tool, key }) => key === name || nameOf(tool) === name);
    if (found) return found.tool;
    const hint = suggest(name, new Set(exported.map(({ tool }) => nameOf(tool))));
    throw new Error(`plugins.params.${plugin}.tools: it exports no tool "${name}".${hint}`);
  };
  const chosen = new Set(wanted?.map(find) ?? exported.map(({ tool }) => tool));
  return [...chosen].map((tool) => [nameOf(tool), tool]);
}
