import { z } from "zod";
import { freeze, toJson } from "../../base/json.js";
import { parse, strict } from "../../base/strict.js";
import type { Args } from "../../log/event-fields.js";
import { assertPaired, toMessage } from "../../log/messages.js";
import { type HookChanges, type HookInputs, type HookName, hookRow } from "../../sdk/hooks.js";
import type { AssistantMessage, Message, ToolResult } from "../../sdk/index.js";
import { checkOutput } from "../calls/tool-output.js";

/** What any hook returned, checked, copied and frozen. */
export interface Change extends HookChanges {
  messages?: readonly Message[];
  response?: AssistantMessage;
  args?: Args;
  result?: ToolResult;
}

const text = z.string();
const record = z.record(text, z.unknown());
const list = z.array(z.unknown());
const toolInfo = strict({ name: text, description: text, inputSchema: record });

const CHANGES: Record<keyof HookChanges, z.ZodType> = {
  text: text.min(1),
  system: text,
  messages: list.min(1),
  tools: list,
  response: z.union([text, z.looseObject({ role: z.literal("assistant") })]),
  args: record,
  result: strict({
    output: z.unknown(),
    isError: z.boolean().optional(),
    structured: z.unknown().optional(),
  }),
  // Any field of the data may be hidden, so readers check it with `known`.
  event: strict({
    seq: z.number(),
    type: text,
    threadId: text,
    time: text,
    data: record,
    summary: text,
  }),
  context: text,
  compact: strict({ through: text, summary: text.min(1) }),
  answer: text,
  continue: text.min(1),
  deny: text,
  ask: text,
  stop: strict({ reason: text, status: z.enum(["done", "failed", "limit"]) }),
};

const shapes = new Map<HookName, z.ZodType<Record<string, unknown>>>();

function shapeOf(name: HookName): z.ZodType<Record<string, unknown>> {
  const fields = hookRow(name).returns.map((field) => [field, CHANGES[field]]);
  const shape = shapes.get(name) ?? strict(Object.fromEntries(fields)).partial();
  shapes.set(name, shape);
  return shape;
}

/** Throws when the result is not one that this hook may return. */
export function checkChange(name: HookName, returned: unknown, input: object): Change {
  if (returned === undefined || returned === null) return {};
  const { messages, tools, response, result, ...rest } = parse(
    shapeOf(name),
    returned,
    "Its result is not valid",
  );
  const change = toJson(rest) as Change;
  const request = input as HookInputs["beforeModel"];
  if (messages) {
    change.messages = adopt(messages, request.messages, toMessage);
    assertPaired(change.messages);
  }
  if (tools) {
    change.tools = adopt(tools, request.tools, (tool) =>
      parse(toolInfo, toJson(tool), "Not a valid tool"),
    );
  }
  if (response !== undefined) {
    const message =
      typeof response === "string" ? { role: "assistant", content: response } : response;
    change.response = toMessage(message) as AssistantMessage;
    // Once in the log, it would spoil every later request of the thread.
    if (change.response.content.some((part) => part.type === "tool-result")) {
      throw new Error("A response cannot hold a tool's result.");
    }
  }
  if (result) {
    // `structured` is dropped: it would still hold what the hook took out of `output`.
    const { output, isError } = result as ToolResult;
    change.result = { output: checkOutput(toJson(output)), ...(isError && { isError }) };
  }
  return freeze(change);
}

/** Items that the hook passed through stay the very same objects; only new ones are copied. */
function adopt<T>(items: unknown, known: readonly T[], check: (item: unknown) => T): T[] {
  const same = new Set<unknown>(known);
  return (items as unknown[]).map((item) => (same.has(item) ? (item as T) : check(item)));
}
