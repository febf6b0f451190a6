import { z } from "zod";
import { codeOf, invalidArgument } from "../../../base/errors.js";
import type { Agent } from "../../agent.js";
import { follow } from "../../follow.js";
import type { Source } from "../../http/streams.js";
import { route } from "../../routes/route.js";
import { MOST_BYTES_WITH_HISTORY, THREAD } from "../../routes/shapes.js";
import { takePost } from "./chat.js";
import type { Chunk } from "./chunks.js";
import { replyChunks } from "./reply.js";
import { chatRequest } from "./request.js";
import { turnsOf } from "./turns.js";

const UI = "/v1/agents/{agent}/ui";
const HEADERS = { "x-vercel-ai-ui-message-stream": "v1" };
const CHUNKS: [string, string] = [
  "text/event-stream",
  "The AI SDK's UI message chunks, and then [DONE].",
];

type Chunks = AsyncGenerator<Chunk | undefined>;

const uiMessage = z.object({
  id: z.string(),
  role: z.enum(["user", "assistant"]),
  metadata: z.object({ status: z.string(), reason: z.string().optional() }).optional(),
  parts: z.array(z.looseObject({ type: z.string() })),
});

export const uiRoutes = [
  route({
    id: "listMessages",
    method: "get",
    path: `${THREAD}/messages`,
    summary: "A thread's conversation, as the AI SDK's UI messages",
    access: "user",
    reply: z.object({ messages: z.array(uiMessage) }),
    handle: async ({ agent, thread }) => ({
      messages: await agent.runtime.threads.messages(thread.id),
    }),
  }),
  route({
    id: "sendChatMessage",
    method: "post",
    path: UI,
    summary: "Send what the AI SDK's useChat sends: a message, or decisions on approvals",
    access: "user",
    mostBytes: MOST_BYTES_WITH_HISTORY,
    body: chatRequest,
    produces: CHUNKS,
    async handle({ agent, principal, body, streams, request }) {
      const reply = await takePost(agent, principal, body);
      const source = framed((signal) => replyChunks(agent, reply, signal));
      return streams.respond({ request, principal }, source, HEADERS);
    },
  }),
  route({
    id: "resumeChatStream",
    method: "get",
    path: `${UI}/{chat}/stream`,
    summary: "The reply that is under way, from its start. The status is 204 if there is none",
    access: "user",
    headers: {
      "Tenon-Resume":
        "With replay, it gives the last reply although no run is under way. " +
        "With wait, it does so once the approval that waits is decided.",
    },
    produces: CHUNKS,
    async handle({ agent, principal, params, streams, request }) {
      const mode = request.headers.get("tenon-resume");
      if (mode !== null && mode !== "replay" && mode !== "wait")
        throw invalidArgument("Tenon-Resume must be replay or wait.");
      // A page asks this of a chat that has no message yet, too.
      const thread = await agent.thread(principal, params.chat).catch((error) => {
        if (codeOf(error) !== "thread_not_found") throw error;
      });
      const isTakenOver = thread?.lastRun === "interrupted" && agent.queue.isShared;
      if (!thread || !(mode || isTakenOver || thread.lastRun === "running"))
        return new Response(null, { status: 204, headers: { "cache-control": "no-store" } });
      const source = framed((signal) => resume(agent, thread.id, mode === "wait", signal));
      return streams.respond({ request, principal }, source, HEADERS);
    },
  }),
];

async function* resume(
  agent: Agent,
  threadId: string,
  waits: boolean,
  signal: AbortSignal,
): Chunks {
  const rows = await agent.store.read(threadId);
  const last = rows.findLast(
    (row) => row.threadId === threadId && row.type.startsWith("tenon.run."),
  );
  if (!last || last.type === "tenon.run.ended") {
    // The index may show a run that has stored nothing yet.
    const { pending } = await agent.runtime.threads.get(threadId);
    const until = waits && pending.some(({ kind }) => kind === "approval") ? undefined : "idle";
    for await (const event of follow(agent, { threadId, after: rows.length, until, signal })) {
      if (event?.logged.type.startsWith("tenon.run.")) break;
      yield undefined;
    }
    // After a wait, a new turn is a message that ended it, and has a stream of its own.
    if (until) rows.push(...(await agent.store.read(threadId, rows.length)));
  }
  const turn = turnsOf(threadId, rows).at(-1);
  if (turn) yield* replyChunks(agent, { threadId, turn }, signal);
}

function framed(chunks: (signal: AbortSignal) => Chunks): Source {
  return async function* (signal) {
    for await (const chunk of chunks(signal)) yield chunk && { data: JSON.stringify(chunk) };
    yield { data: "[DONE]" };
  };
}
