import type {
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultOutput,
} from "@ai-sdk/provider";
import { z } from "zod";
import { freeze, isRecord, toJson } from "../base/json.js";
import { parse, strict } from "../base/strict.js";
import {
  type AssistantMessage,
  type Message,
  toolCallsOf,
  type UserMessage,
} from "../sdk/messages.js";
import { isContent, type ToolResult } from "../sdk/tool.js";

export function newMessageId(): string {
  return crypto.randomUUID().slice(-12);
}

export function userMessage(text: string): UserMessage {
  return freeze({ id: newMessageId(), role: "user", content: [{ type: "text", text }] });
}

export function legalName(tool: string): string {
  return tool.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
}

/** A model can make a call so malformed that its provider would refuse every later request. */
export function sendable(message: AssistantMessage): AssistantMessage {
  const wellFormed = (call: LanguageModelV3ToolCallPart): boolean =>
    isRecord(call.input) && legalName(call.toolName) === call.toolName;
  if (toolCallsOf(message).every(wellFormed)) return message;
  const content = message.content.map((part) =>
    part.type === "tool-call"
      ? {
          ...part,
          toolName: legalName(part.toolName),
          input: isRecord(part.input) ? part.input : {},
        }
      : part,
  );
  return freeze({ ...message, content });
}

/** A stored result, in the form that the model is sent. */
export function toModelOutput({ output, isError }: ToolResult): LanguageModelV3ToolResultOutput {
  if (typeof output === "string") {
    return { type: isError ? "error-text" : "text", value: output || "(no output)" };
  }
  if (!isContent(output)) return { type: isError ? "error-json" : "json", value: output };
  if (isError) {
    const texts = output.parts.flatMap((part) => (part.type === "text" ? [part.text] : []));
    return toModelOutput({ output: texts.join("\n"), isError });
  }
  const value = output.parts.map((part) =>
    part.type === "text" ? part : { ...part, type: "image-data" as const },
  );
  return { type: "content", value };
}

const part = z.discriminatedUnion("type", [
  z.looseObject({ type: z.enum(["text", "reasoning"]), text: z.string() }),
  z.looseObject({ type: z.literal("file"), data: z.string(), mediaType: z.string() }),
  z.looseObject({ type: z.literal("tool-call"), toolCallId: z.string(), toolName: z.string() }),
  z.looseObject({
    type: z.literal("tool-result"),
    toolCallId: z.string(),
    output: z.looseObject({ type: z.string() }),
  }),
]);

const messageShape = strict({
  id: z.string().default(newMessageId),
  role: z.enum(["user", "assistant", "tool"]),
  content: z.preprocess(
    (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content),
    z.array(part),
  ),
  providerOptions: z.record(z.string(), z.unknown()).optional(),
});

/** Checks, copies and freezes a message that a plugin wrote. */
export function toMessage(input: unknown): Message {
  return freeze(parse(messageShape, toJson(input), "Not a valid message") as Message);
}

/** Throws unless every call is followed at once by its one result, which providers insist on. */
export function assertPaired(messages: readonly Message[]): void {
  const open = new Set<string>();
  for (const message of messages) {
    if (message.role !== "tool" && open.size > 0) break;
    for (const part of message.content) {
      if (part.type === "tool-call") open.add(part.toolCallId);
      if (part.type === "tool-result" && !open.delete(part.toolCallId)) {
        throw new Error(`The result of call ${part.toolCallId} does not follow its call.`);
      }
    }
  }
  if (open.size > 0) throw new Error(`Call ${[...open][0]} is not followed by its result.`);
}

export function summaryMessage(summary: string): UserMessage {
  return userMessage(`Summary of the conversation so far:\n${summary}`);
}

interface Compaction {
  through: string;
  message: Message;
  keeps?: string;
  keepsSteered?: readonly string[];
}

/**
 * The first message stays, and so do those of the current request, which an older log does not
 * name. Returns `messages` itself when there is nothing to remove.
 */
export function compacted(
  messages: readonly Message[],
  { through, message: summary, keeps, keepsSteered = [] }: Compaction,
): readonly Message[] {
  let end = messages.findIndex((message) => message.id === through) + 1;
  // A cut between a call and its result moves back, so that both stay.
  while (end > 0 && messages[end]?.role === "tool") end--;
  if (end <= 1) return messages;
  const isKept = ({ id }: Message): boolean => id === keeps || keepsSteered.includes(id);
  // The summary follows a request whose work it tells of, or the model would begin that work anew.
  end = messages.slice(0, end).findLastIndex((message, at) => at === 0 || !isKept(message)) + 1;
  const kept = messages.slice(1, end).filter(isKept);
  return [...messages.slice(0, 1), ...kept, summary, ...messages.slice(end)];
}
