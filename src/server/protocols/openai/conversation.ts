// A chat client sends the whole conversation each time. Here that leads back to its thread.
import { createHash } from "node:crypto";
import { z } from "zod";
import { codeOf } from "../../../base/errors.js";
import { ChatPositions, type Position } from "../../../runtime/chat-positions.js";
import type { Keyed } from "../../../runtime/idempotency.js";
import type { Prompt, PromptPart } from "../../../sdk/messages.js";
import type { Accepted, Agent } from "../../agent.js";
import type { Principal } from "../../http/principals.js";
import { isFile, retell, type Turn, textIn } from "./retell.js";

const ONLY_TEXT = "only text is supported";
const OWN_TOOLS = "an agent calls its own tools, and none of the client's";

const part = z.discriminatedUnion(
  "type",
  [
    z.object({ type: z.literal("text"), text: z.string() }),
    z.object({ type: z.literal("image_url"), image_url: z.object({ url: z.string() }) }),
    z.object({
      type: z.literal("file"),
      file: z.object({
        file_data: z.string("must be base64 or a data: URL. This server has no file_id"),
        filename: z.string().nullish(),
      }),
    }),
  ],
  "must be text, image_url or file",
);

const content = z
  .preprocess(
    (given) => (typeof given === "string" ? [{ type: "text", text: given }] : given),
    z.array(part, "must be text, or a list of parts"),
  )
  .meta({ type: ["string", "array"] });

const message = z.object({
  role: z.enum(
    ["system", "developer", "user", "assistant"],
    `must be system, developer, user or assistant: ${OWN_TOOLS}`,
  ),
  content: content.nullish(),
});

/** What would change the form of the answer is refused. Settings such as `temperature` are the config's. */
export const chatRequest = z.object({
  model: z.string().describe("The name of an agent."),
  messages: z
    .array(message)
    .refine((messages) => messages.at(-1)?.role === "user", "the last must be the user's")
    .refine(
      (messages) => messages.at(-1)?.content?.some((it) => it.type !== "text" || it.text.trim()),
      "the last must not be empty",
    ),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  n: z.literal(1, "must be 1").nullish(),
  tools: z.array(z.unknown()).max(0, OWN_TOOLS).nullish(),
  functions: z.array(z.unknown()).max(0, OWN_TOOLS).nullish(),
  response_format: z.object({ type: z.literal("text", ONLY_TEXT) }).nullish(),
});

export function turnsOf(messages: z.output<typeof message>[]): Turn[] {
  return messages.map(({ role, content }) => ({ role, parts: (content ?? []).map(toPromptPart) }));
}

function toPromptPart(given: z.output<typeof part>): PromptPart {
  if (given.type === "text") return given;
  if (given.type === "image_url") return { type: "file", data: given.image_url.url };
  return { type: "file", data: given.file.file_data, filename: given.file.filename ?? undefined };
}

export class Conversation {
  private readonly positions: ChatPositions;

  constructor(
    private readonly agent: Agent,
    private readonly principal: Principal,
    private readonly turns: Turn[],
  ) {
    this.positions = new ChatPositions(agent.store);
  }

  /** Runs the last message: in the thread of those before it, or else in a new one that is told them. */
  async start(keyed?: Keyed): Promise<Accepted> {
    const earlier = this.turns.slice(0, -1);
    const last = this.turns.at(-1)?.parts ?? [];
    const message = last.some(isFile) ? last : textIn(last);
    const position = await this.positions.get(this.keyOf(earlier));
    const continued = position && (await this.continueFrom(position, message, keyed));
    return continued ?? this.agent.send(this.principal, { message: retell(earlier, last), keyed });
  }

  remember(answer: string, position: Position): Promise<void> {
    const key = this.keyOf([
      ...this.turns,
      { role: "assistant", parts: [{ type: "text", text: answer }] },
    ]);
    return this.positions.set(key, position);
  }

  /** Nothing if the thread is deleted, or has moved on, as when a client asks for another answer. */
  private async continueFrom(
    { threadId, seq, question }: Position,
    message: Prompt,
    keyed?: Keyed,
  ): Promise<Accepted | undefined> {
    const { agent, principal } = this;
    const since = await agent.store.read(threadId, seq);
    const has = (start: string): boolean => since.some(({ type }) => type.startsWith(start));
    const hasMessage = since.some(
      (row) => row.threadId === threadId && row.type === "tenon.message.user",
    );
    // A new thread would not know what came of an approval, and would make the call again.
    const isDecided = !question && !hasMessage && has("tenon.approval.decided");
    if (has("tenon.run.") && !isDecided) return undefined;
    try {
      const thread = await agent.thread(principal, threadId);
      // An answer is text alone, so one with files is sent as a new message.
      if (!question || typeof message !== "string")
        return await agent.send(principal, { message, keyed }, thread);
      return await agent.continueRun(principal, thread, {
        kind: "answer",
        threadId,
        id: question,
        text: message,
        keyed,
      });
    } catch (error) {
      if (["thread_busy", "thread_not_found"].includes(codeOf(error))) return undefined;
      throw error;
    }
  }

  private keyOf(turns: Turn[]): string {
    const said = turns.map(({ role, parts }) => {
      const files = parts.filter(isFile);
      return { role, text: textIn(parts), ...(files.length > 0 && { files }) };
    });
    const whole = JSON.stringify([this.agent.name, this.principal.user, said]);
    return createHash("sha256").update(whole).digest("base64url");
  }
}
