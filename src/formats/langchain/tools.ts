// LangChain.js and AI SDK tools, known by their shape: neither library is imported.
import { randomUUID } from "node:crypto";
import { anyJsonSchemaOf, standardSchema } from "../../base/foreign-schema.js";
import { isRecord } from "../../base/json.js";
import { type Awaitable, checkSchema, type JsonSchema, type Schema } from "../../base/schema.js";
import type { Call, Tool } from "../../sdk/index.js";
import { fromContentBlocks } from "./content-blocks.js";

interface LangChainTool {
  name: string;
  description: string;
  schema: object;
  returnDirect?: boolean;
  invoke(args: unknown, config: object): Promise<unknown>;
}

interface AiTool {
  description?: string;
  /** Before version 5, `parameters`. */
  inputSchema?: object;
  parameters?: object;
  needsApproval?: boolean | ((input: unknown, options: object) => Awaitable<boolean>);
  execute?(input: unknown, options: object): unknown;
  toModelOutput?(result: object): Awaitable<{ type: string; value: unknown }>;
}

/** What the AI SDK's `jsonSchema` and `zodSchema` make. */
interface AiSchema {
  jsonSchema: Awaitable<JsonSchema>;
  validate?(value: unknown): Awaitable<{ success: boolean; value?: unknown; error?: Error }>;
}

export type ForeignTool = LangChainTool | AiTool;

export function isLangChainTool(value: unknown): value is LangChainTool {
  if (!isRecord(value) || typeof value.invoke !== "function") return false;
  return typeof value.name === "string" && isRecord(value.schema);
}

export function isForeignTool(value: unknown): value is ForeignTool {
  if (!isRecord(value)) return false;
  const schema = value.inputSchema ?? value.parameters;
  const isAiTool = Object(schema) === schema && typeof value.execute === "function";
  return isAiTool || isLangChainTool(value);
}

/** An AI SDK tool's `needsApproval` is a question to the thread's owner, unless `othersApprove`. */
export function toTool(
  name: string,
  tool: ForeignTool,
  othersApprove: boolean,
): Promise<Tool<unknown>> {
  return isLangChainTool(tool) ? fromLangChain(tool) : fromAiSdk(name, tool, othersApprove);
}

async function fromLangChain(tool: LangChainTool): Promise<Tool<unknown>> {
  const { name, description, schema, returnDirect: final } = tool;
  return {
    name,
    description,
    final,
    // The tool parses its arguments again, so it gets them as they came.
    input: standardSchema(await anyJsonSchemaOf(schema), async (value) => {
      const checked = await checkSchema(schema as Schema, value);
      return checked.issues ? checked : { value };
    }),
    run: async (args, call) => fromContentBlocks(await tool.invoke(args, runnableConfig(call))),
  };
}

/** What LangChain's tools and a graph's nodes get as their second argument. */
export function runnableConfig(call: Call): object {
  return { signal: call.signal, configurable: { thread_id: call.threadId, call } };
}

async function fromAiSdk(
  name: string,
  tool: AiTool,
  othersApprove: boolean,
): Promise<Tool<unknown>> {
  return {
    name,
    description: tool.description ?? name,
    input: await inputOf(tool.inputSchema ?? tool.parameters ?? {}),
    needsApproval: othersApprove && ((input) => needsApprovalAhead(tool, input)),
    async run(input, call) {
      const history = await call.history();
      const asked = history.findLastIndex(({ role }) => role === "assistant");
      const messages = asked < 0 ? history : history.slice(0, asked);
      const options = { toolCallId: randomUUID(), messages, abortSignal: call.signal };
      if (!othersApprove && (await needsApproval(tool, input, options)))
        await confirm(name, input, call);

      const output = await lastOf(await tool.execute?.(input, options));
      if (!tool.toModelOutput) return output;
      const shown = await tool.toModelOutput({ toolCallId: options.toolCallId, input, output });
      if (!shown.type.startsWith("error")) return fromContentBlocks(shown.value);
      throw new Error(typeof shown.value === "string" ? shown.value : JSON.stringify(shown.value));
    },
  };
}

async function inputOf(given: object): Promise<Schema> {
  const schema: object = typeof given === "function" && !("~standard" in given) ? given() : given;
  if (!(Symbol.for("vercel.ai.schema") in schema)) {
    const json = await anyJsonSchemaOf(schema);
    return standardSchema(json, (value) => checkSchema(schema as Schema, value));
  }
  const { jsonSchema, validate } = schema as AiSchema;
  if (!validate) return jsonSchema;
  return standardSchema(await jsonSchema, async (given) => {
    const { success, value, error } = await validate(given);
    return success ? { value } : { issues: [{ message: error?.message ?? "not valid" }] };
  });
}

async function needsApproval(
  { needsApproval: asks }: AiTool,
  input: unknown,
  options: object,
): Promise<boolean> {
  return Boolean(typeof asks === "function" ? await asks(input, options) : asks);
}

/** The messages are not known before the call starts, so a function that reads them excuses nothing. */
function needsApprovalAhead(tool: AiTool, input: unknown): Promise<boolean> {
  const options = {
    toolCallId: randomUUID(),
    get messages(): never {
      throw new Error("There are no messages yet.");
    },
  };
  return needsApproval(tool, input, options).catch(() => true);
}

async function confirm(name: string, input: unknown, call: Call): Promise<void> {
  const answer = await call.ask(`May ${name} run with ${JSON.stringify(input)}? (yes/no)`);
  if (!/^\s*y(es)?[\s.!]*$/i.test(answer)) throw new Error(`It was not approved: ${answer}`);
}

/** A tool that streams yields its result last. */
async function lastOf(returned: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(returned))) return returned;
  let last: unknown;
  for await (last of returned as AsyncIterable<unknown>);
  return last;
}
