import { z } from "zod";
import { codeOf, messageOf, TenonError } from "../../../base/errors.js";
import type { Usage } from "../../../sdk/messages.js";
import { follow } from "../../follow.js";
import { errorResponse } from "../../http/guards.js";
import type { Message, Source } from "../../http/streams.js";
import { KEY_HEADER, onceForKey } from "../../idempotency.js";
import { route } from "../../routes/route.js";
import { MOST_BYTES_WITH_HISTORY } from "../../routes/shapes.js";
import { Answer } from "./answer.js";
import { Conversation, chatRequest, turnsOf } from "./conversation.js";

const STARTED = Math.floor(performance.timeOrigin / 1000);

const model = z.object({
  id: z.string(),
  object: z.string(),
  created: z.int(),
  owned_by: z.string(),
});

const completion = z.object({
  id: z.string(),
  object: z.literal("chat.completion"),
  created: z.int(),
  model: z.string(),
  choices: z.array(
    z.object({
      index: z.int(),
      message: z.object({ role: z.literal("assistant"), content: z.string() }),
      finish_reason: z.enum(["stop", "length"]),
    }),
  ),
  usage: z.object({
    prompt_tokens: z.int(),
    completion_tokens: z.int(),
    total_tokens: z.int(),
    cost: z.number().optional().describe("US dollars, if the cost of every call is known."),
  }),
});

type Completion = z.output<typeof completion>;
type Head = Pick<Completion, "id" | "created" | "model">;
/** The pieces of an answer. `undefined` marks a long silence. */
type Pieces = AsyncGenerator<string | undefined>;

export const openAiRoutes = [
  route({
    id: "listModels",
    method: "get",
    path: "/v1/models",
    summary: "The agents, as OpenAI's API lists models",
    access: "user",
    reply: z.object({ object: z.literal("list"), data: z.array(model) }),
    handle: async ({ agents }) => ({
      object: "list" as const,
      data: [...agents.ready.keys()].map(modelOf),
    }),
  }),
  route({
    id: "getModel",
    method: "get",
    path: "/v1/models/{agent}",
    summary: "An agent, as OpenAI's API describes a model",
    access: "user",
    reply: model,
    handle: async ({ agent }) => modelOf(agent.name),
  }),
  route({
    id: "createChatCompletion",
    method: "post",
    path: "/v1/chat/completions",
    summary: "Talk with an agent as with one of OpenAI's models",
    access: "user",
    mostBytes: MOST_BYTES_WITH_HISTORY,
    headers: KEY_HEADER,
    body: chatRequest,
    reply: completion,
    produces: ["text/event-stream", "With stream: chat.completion.chunk objects, then [DONE]."],
    async handle({ agents, streams, principal, body, request }) {
      const agent = agents.get(body.model);
      const conversation = new Conversation(agent, principal, turnsOf(body.messages));
      const { threadId, after } = await onceForKey(
        { agent, principal, request, body: { messages: body.messages } },
        (keyed) => conversation.start(keyed),
      );
      const answer = new Answer(threadId);
      async function* pieces(signal: AbortSignal): Pieces {
        for await (const event of follow(agent, { threadId, after, until: "idle", signal })) {
          // A request that repeats its key may find later runs in the thread.
          if (answer.ending && event?.logged.type === "tenon.run.started") break;
          const piece = event && answer.take(event);
          if (piece !== "") yield piece;
        }
        if (!answer.ending)
          throw new TenonError("interrupted", "The run was interrupted, and can be resumed.");
        const { seq, pending } = answer.ending;
        const question = pending.find(({ kind }) => kind === "question")?.id;
        const said = body.stream ? answer.text : answer.final;
        await conversation.remember(said, { threadId, seq, ...(question && { question }) });
      }

      const created = Math.floor(Date.now() / 1000);
      const head = { id: `chatcmpl-${threadId}-${after}`, created, model: agent.name };
      // OpenAI's clients repeat a request that fails, which here would repeat what its tools did.
      const headers = { "x-tenon-thread": threadId, "x-should-retry": "false" };
      if (!body.stream) return whole(head, answer, pieces(request.signal), headers);
      const withUsage = body.stream_options?.include_usage === true;
      const source: Source = (signal) => chunks(head, answer, pieces(signal), withUsage);
      return streams.respond({ request, principal }, source, headers);
    },
  }),
];

function modelOf(id: string): z.output<typeof model> {
  return { id, object: "model", created: STARTED, owned_by: "tenon" };
}

async function whole(
  head: Head,
  answer: Answer,
  pieces: Pieces,
  headers: Record<string, string>,
): Promise<Response> {
  try {
    for await (const _ of pieces);
  } catch (error) {
    const code = codeOf(error);
    return errorResponse(code === "input_denied" ? 403 : 502, code, messageOf(error), headers);
  }
  const message = { role: "assistant", content: answer.final } as const;
  const reply: Completion = {
    ...head,
    object: "chat.completion",
    choices: [{ index: 0, message, finish_reason: finishReason(answer) }],
    usage: usageOf(answer.usage),
  };
  return Response.json(reply, { headers });
}

async function* chunks(
  head: Head,
  answer: Answer,
  pieces: Pieces,
  withUsage: boolean,
): AsyncGenerator<Message | undefined> {
  const chunk = (fields: object): Message => ({
    data: JSON.stringify({ ...head, object: "chat.completion.chunk", ...fields }),
  });
  const choice = (delta: object, finish_reason: string | null = null): Message =>
    chunk({ choices: [{ index: 0, delta, finish_reason }] });
  try {
    yield choice({ role: "assistant", content: "" });
    for await (const content of pieces) yield content ? choice({ content }) : undefined;
    yield choice({}, finishReason(answer));
    if (withUsage) yield chunk({ choices: [], usage: usageOf(answer.usage) });
    yield { data: "[DONE]" };
  } catch (error) {
    yield { data: JSON.stringify({ error: { code: codeOf(error), message: messageOf(error) } }) };
  }
}

function finishReason({ ending }: Answer): "stop" | "length" {
  return ending?.status === "limit" ? "length" : "stop";
}

function usageOf({ inputTokens, outputTokens, cost }: Usage): Completion["usage"] {
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    cost,
  };
}
