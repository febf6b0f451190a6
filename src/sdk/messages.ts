import type { LanguageModelV3Message, LanguageModelV3ToolCallPart } from "@ai-sdk/provider";

type MessageOf<Role> = Extract<LanguageModelV3Message, { role: Role }> & { id: string };

export type UserMessage = MessageOf<"user">;
export type AssistantMessage = MessageOf<"assistant">;
export type ToolMessage = MessageOf<"tool">;

/** An AI SDK message with an `id`. Frozen: to change one, make a copy. */
export type Message = UserMessage | AssistantMessage | ToolMessage;

type Loose<M extends Message> = Omit<M, "id" | "content"> & {
  id?: string;
  content: string | M["content"];
};

/** A message as a plugin may write it: the id is optional, and plain text will do for content. */
export type MessageInput = Loose<UserMessage> | Loose<AssistantMessage> | Loose<ToolMessage>;

export type ResponseInput = string | Loose<AssistantMessage>;

export type PromptPart =
  | { type: "text"; text: string }
  | {
      type: "file";
      /** Bytes, base64 or a `data:` URL, of a PNG, JPEG, GIF or WebP image or of a PDF. */
      data: Uint8Array | ArrayBuffer | string;
      /** It must fit the bytes. Without it, they tell the type. */
      mediaType?: string;
      filename?: string;
    };

/** What a person sends. */
export type Prompt = string | readonly PromptPart[];

/** A file of a person's message, as the log and hooks have it: a part that names the bytes. */
export interface AttachedFile {
  type: "file";
  mediaType: string;
  /** The hash of the bytes, in hex. */
  data: `sha256:${string}`;
  filename?: string;
  /** In bytes. */
  size: number;
  /** Of an image, in pixels. */
  width?: number;
  height?: number;
  /** Of a PDF. It is an estimate, for the cost in tokens. */
  pages?: number;
}

/** `inputTokens` includes `cachedInputTokens` and `cacheWriteTokens`. */
export interface Usage {
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
  /** Input that was written to the provider's cache. Absent if there was none. */
  cacheWriteTokens?: number;
  /** US dollars. Absent unless the cost of every call that is counted here is known. */
  cost?: number;
  /** In place of `cost`, where only some calls' costs are known: the sum of those. */
  partialCost?: number;
}

/** The text parts of a message, joined. Reasoning, tool calls and tool results are left out. */
export function textOf(message: Message): string {
  let text = "";
  for (const part of message.content) {
    if (part.type === "text") text += part.text;
  }
  return text;
}

export function toolCallsOf(message: Message): LanguageModelV3ToolCallPart[] {
  return message.content.filter((part) => part.type === "tool-call");
}
