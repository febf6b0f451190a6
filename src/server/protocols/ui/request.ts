// What `useChat` posts. Of the conversation in it, only a new last message and decisions count.
import { z } from "zod";
import { invalidArgument } from "../../../base/errors.js";
import { isRecord } from "../../../base/json.js";
import { describeIssues, type Issue } from "../../../base/schema.js";
import { isThreadId, THREAD_ID } from "../../../runtime/check-arguments.js";
import type { PromptPart } from "../../../sdk/messages.js";
import { metadata, secrets } from "../../routes/shapes.js";

const part = z.object({
  type: z.string(),
  text: z.string().optional(),
  url: z.string().optional(),
  mediaType: z.string().optional(),
  filename: z.string().optional(),
  toolCallId: z.string().optional(),
  state: z.string().optional(),
  input: z.unknown().optional(),
  approval: z
    .object({ id: z.string(), approved: z.boolean().optional(), reason: z.string().optional() })
    .optional(),
  providerMetadata: z.record(z.string(), z.unknown()).optional(),
});

const message = z.object({
  id: z.string().min(1).max(200),
  role: z.enum(["user", "assistant"], "must be user or assistant"),
  parts: z.array(part),
});

export type ClientMessage = z.output<typeof message>;

/** An application may add keys of its own to the body, so others are ignored. */
export const chatRequest = z.object({
  id: z
    .string()
    // A URL drops "." and "..", so no route could reach such a thread again.
    .refine(
      (id) => isThreadId(id) && id !== "." && id !== "..",
      `must be ${THREAD_ID}, and not "." or ".."`,
    )
    .describe("The chat's id, which is the thread's."),
  messages: z.array(z.unknown()).optional().describe("UI messages. Only the last is read."),
  message: z.unknown().optional().describe("The last message, in the place of messages."),
  trigger: z.enum(["submit-message", "regenerate-message"]).optional(),
  messageId: z.string().nullish(),
  metadata: metadata.optional(),
  secrets,
});

export type ChatRequest = z.output<typeof chatRequest>;

export function lastMessage(body: ChatRequest): ClientMessage {
  const last = body.message ?? body.messages?.at(-1);
  if (last === undefined) throw invalidArgument("The body has no message. Send messages.");
  const { data, error } = message.safeParse(last);
  if (!error) return data;
  throw invalidArgument(
    `The last message is not valid: ${describeIssues(error.issues as Issue[])}`,
  );
}

/** A page's own parts, such as `data-…`, are not for the agent. */
export function promptOf({ parts }: ClientMessage): PromptPart[] {
  return parts.flatMap(({ type, text = "", url = "", mediaType, filename }): PromptPart[] => {
    if (type === "file") return [{ type, data: url, mediaType, filename }];
    return type === "text" ? [{ type, text }] : [];
  });
}

/** Those that the thread has too: not words that were withdrawn, or were cut off on their way. */
export function keptParts({ parts }: ClientMessage): ClientMessage["parts"] {
  return parts.filter(
    ({ state, providerMetadata }) => state !== "streaming" && !isRecord(providerMetadata?.tenon),
  );
}
