// The run option `messages`: a conversation from elsewhere, which a new thread starts with.
import { z } from "zod";
import { attempt, codeOf, messageOf, TenonError } from "../base/errors.js";
import { freeze, isRecord, type Json, toJson } from "../base/json.js";
import { atMost, parse } from "../base/strict.js";
import { assertPaired, legalName, newMessageId, toModelOutput } from "../log/messages.js";
import type { AssistantMessage, Message, ToolMessage } from "../sdk/messages.js";
import { content, type ToolResult } from "../sdk/tool.js";
import { type InputFile, messageOfInput, toInput } from "./input.js";

const MOST_MESSAGES = 1000;

export interface History {
  messages: readonly Message[];
  /** Those that the messages name. */
  files?: readonly InputFile[];
}

export type ResultPart = Extract<ToolMessage["content"][number], { type: "tool-result" }>;

const text = z.object({ type: z.literal("text"), text: z.string() });
const callId = z.string().min(1);
const json = z.unknown().transform((value) => toJson(value ?? null) as Json);
const oneOf = (types: string): string => `must be of type ${types}`;

const image = z.object({
  type: z.enum(["image-data", "file-data", "media"]),
  mediaType: z.string().startsWith("image/", "must be an image's"),
  data: z.base64(),
});

const output = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["text", "error-text"]), value: z.string() }),
  z.object({ type: z.enum(["json", "error-json"]), value: json }),
  z.object({ type: z.literal("execution-denied"), reason: z.string().optional() }),
  z.object({
    type: z.literal("content"),
    value: z.array(z.discriminatedUnion("type", [text, image], oneOf("text or image-data"))),
  }),
]);

const result = z.object({ type: z.literal("tool-result"), toolCallId: callId, output });
const call = z.object({
  type: z.literal("tool-call"),
  toolCallId: callId,
  toolName: z.string(),
  input: json,
});
// Reasoning is good only for the model that wrote it, and an approval only where it was given.
const dropped = z.object({
  type: z.enum(["reasoning", "tool-approval-request", "tool-approval-response"]),
});
const file = z.looseObject({ type: z.enum(["file", "image"]) });

const partsOf = <Part extends z.ZodType>(part: Part) =>
  z.preprocess(
    (given) => (typeof given === "string" ? [{ type: "text", text: given }] : given),
    z.array(part, "must be text or a list of parts. For UI messages, use convertToModelMessages"),
  );

const message = z.discriminatedUnion(
  "role",
  [
    z.object({
      role: z.literal("user"),
      content: partsOf(z.discriminatedUnion("type", [text, file], oneOf("text, image or file"))),
    }),
    z.object({
      role: z.literal("assistant"),
      content: partsOf(
        z.discriminatedUnion("type", [text, call, result, dropped], oneOf("text or tool-call")),
      ),
    }),
    z.object({
      role: z.literal("tool"),
      content: partsOf(z.discriminatedUnion("type", [result, dropped], oneOf("tool-result"))),
    }),
  ],
  "must be user, assistant or tool. Give a system message as the option system",
);

const messages = atMost(MOST_MESSAGES, z.array(message, "must be a list"));

/** Checks the AI SDK's `ModelMessage`s. Throws `invalid_argument`, or `too_large`. */
export function toHistory(given: unknown): History {
  const importer = new Importer();
  try {
    for (const [index, one] of parse(messages, given, "They are not valid").entries())
      importer.add(one, index);
    assertPaired(importer.messages);
  } catch (error) {
    throw new TenonError(codeOf(error, "invalid_argument"), `messages: ${messageOf(error)}`);
  }
  return { messages: freeze(importer.messages), files: importer.files };
}

class Importer {
  readonly messages: Message[] = [];
  readonly files: InputFile[] = [];
  /** By the id that the caller gave. Some services use one id for several calls. */
  private readonly calls = new Map<string, Pick<ResultPart, "toolCallId" | "toolName">>();

  add({ role, content }: z.output<typeof message>, index: number): void {
    if (role === "user") {
      const input = toInput(content.map(toPromptPart), `message at [${index}]`);
      this.files.push(...(input.files ?? []));
      this.messages.push(messageOfInput(input));
      return;
    }
    let reply: AssistantMessage | undefined;
    for (const part of content) {
      if (part.type === "tool-result") {
        // That of a tool which the provider ran stands in the reply itself.
        this.addResult(part);
        reply = undefined;
      } else if (part.type === "tool-call" || (part.type === "text" && part.text.trim())) {
        if (!reply) {
          reply = { id: newMessageId(), role: "assistant", content: [] };
          this.messages.push(reply);
        }
        reply.content.push(part.type === "text" ? part : this.toCall(part));
      }
    }
  }

  private toCall(given: z.output<typeof call>): AssistantMessage["content"][number] {
    const toolCallId = this.calls.has(given.toolCallId)
      ? `${given.toolCallId}_${this.messages.length}`
      : given.toolCallId;
    const names = { toolCallId, toolName: legalName(given.toolName) };
    this.calls.set(given.toolCallId, names);
    return { type: "tool-call", ...names, input: toArguments(given.input) };
  }

  private addResult({ toolCallId, output }: z.output<typeof result>): void {
    const names = this.calls.get(toolCallId) ?? { toolCallId, toolName: "" };
    const part = {
      type: "tool-result",
      ...names,
      output: toModelOutput(toResult(output)),
    } as const;
    const last = this.messages.at(-1);
    if (last?.role === "tool") last.content.push(part);
    else this.messages.push({ id: newMessageId(), role: "tool", content: [part] });
  }
}

function toPromptPart(part: z.output<typeof text | typeof file>): object {
  if (part.type === "text") return part;
  const { mediaType, filename, image, data = image } = part;
  return { type: "file", data: data instanceof URL ? data.href : data, mediaType, filename };
}

function toResult(given: z.output<typeof output>): ToolResult {
  if (given.type === "execution-denied")
    return { output: `Denied${given.reason ? `: ${given.reason}` : "."}`, isError: true };
  if (given.type !== "content")
    return { output: given.value, isError: given.type.startsWith("error") };
  const parts = given.value.map((part) =>
    part.type === "text" ? part : { ...part, type: "image" as const },
  );
  return { output: content(parts) };
}

/** Providers take only an object. */
export function toArguments(input: Json): Json {
  const value = typeof input === "string" ? (attempt(() => JSON.parse(input)) ?? input) : input;
  return isRecord(value) ? (value as Json) : { input };
}
