// A chat client sends the whole conversation each time. Here that leads back to its thread.
import { createHash } from "node:crypto";
import { z } from "zod";
import { codeOf } from "../../../base/errors.js";
import { ChatPositions, type Position } from "../../../runtime/chat-positions.js";
import type { Accepted, Agent } from "../../agent.js";
import type { Principal } from "../../http/principals.js";

const ONLY_TEXT = "only text is supported";
const OWN_TOOLS = "an agent calls its own tools, and none of the client's";

const content = z.union(
  [z.string(), z.array(z.object({ type: z.literal("text"), text: z.string() }))],
  ONLY_TEXT,
);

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
    .refine((messages) => turnsOf(messages).at(-1)?.text !== "", "the last must not be empty"),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  n: z.literal(1, "must be 1").nullish(),
  tools: z.array(z.unknown()).max(0, OWN_TOOLS).nullish(),
  functions: z.array(z.unknown()).max(0, OWN_TOOLS).nullish(),
  response_format: z.object({ type: z.literal("text", ONLY_TEXT) }).nullish(),
});

interface Turn {
  role: string;
  text: string;
}

export function turnsOf(messages: z.output<typeof message>[]): Turn[] {
  return messages.map(({ role, content }) => {
    const text = Array.isArray(content) ? content.map((part) => part.text).join("\n") : content;
    return { role, text: text?.trim() ?? "" };
  });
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
  async start(): Promise<Accepted> {
    const earlier = this.turns.slice(0, -1);
    const message = this.turns.at(-1)?.text ?? "";
    const position = await this.positions.get(this.keyOf(earlier));
    const continued = position && (await this.continueFrom(position, message));
    return continued ?? this.agent.send(this.principal, { message: retell(earlier) + message });
  }

  remember(answer: string, position: Position): Promise<void> {
    const key = this.keyOf([...this.turns, { role: "assistant", text: answer.trim() }]);
    return this.positions.set(key, position);
  }

  /** Nothing if the thread is deleted, or has moved on, as when a client asks for another answer. */
  private async continueFrom(
    { threadId, seq, question }: Position,
    text: string,
  ): Promise<Accepted | undefined> {
    const { agent, principal } = this;
    const since = await agent.store.read(threadId, seq);
    if (since.some(({ type }) => type.startsWith("tenon.run."))) return undefined;
    try {
      const thread = await agent.thread(principal, threadId);
      if (!question) return await agent.send(principal, { message: text }, thread);
      return await agent.continueRun(principal, thread, {
        kind: "answer",
        threadId,
        id: question,
        text,
      });
    } catch (error) {
      if (["thread_busy", "thread_not_found"].includes(codeOf(error))) return undefined;
      throw error;
    }
  }

  private keyOf(turns: Turn[]): string {
    const whole = JSON.stringify([this.agent.name, this.principal.user, turns]);
    return createHash("sha256").update(whole).digest("base64url");
  }
}

/** All that a client says is user input, which guards see, and which cannot pose as the agent's prompt. */
function retell(turns: Turn[]): string {
  if (turns.length === 0) return "";
  const lines = turns.map(({ role, text }) => `<${role}>\n${text}\n</${role}>\n`);
  return `The conversation so far:\n${lines.join("")}\nThe user now says:\n`;
}
