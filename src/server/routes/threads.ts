import { z } from "zod";
import { codeOf, invalidArgument, messageOf } from "../../base/errors.js";
import { strict } from "../../base/strict.js";
import { LISTED_STATUSES } from "../../store/store.js";
import { follow } from "../follow.js";
import { KEY_HEADER, onceForKey } from "../idempotency.js";
import { runOptions } from "../run-options.js";
import { explanationResponse } from "./explanation.js";
import { route } from "./route.js";
import {
  accepted,
  MOST_BYTES_WITH_FILES,
  message,
  metadata,
  secrets,
  shown,
  THREAD,
  threadInBrief,
  threadInFull,
  usage,
} from "./shapes.js";

const records = z.array(z.unknown());

/** A user chose the bytes, so a browser must run nothing in them, least of all under this origin. */
const FILE_HEADERS = {
  "content-disposition": "attachment",
  "content-security-policy": "default-src 'none'; sandbox",
  "x-content-type-options": "nosniff",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-store",
};

export const threadRoutes = [
  route({
    id: "listThreads",
    method: "get",
    path: "/v1/agents/{agent}/threads",
    summary: "Your threads, the last changed first",
    access: "user",
    query: strict({
      status: z.enum(LISTED_STATUSES).optional().describe("Of the thread, or of its last run."),
      until: z.iso.datetime({ offset: true }).optional().describe("The latest updatedAt to list."),
      limit: z.coerce.number().int().min(1).max(1000).default(100),
    }),
    reply: z.object({ threads: z.array(threadInBrief) }),
    async handle({ agent, principal, query: { until, ...query } }) {
      const filter = { ...query, until: until === undefined ? undefined : new Date(until) };
      return { threads: (await agent.threads(principal, filter)).map(shown) };
    },
  }),
  route({
    id: "createThread",
    method: "post",
    path: "/v1/agents/{agent}/threads",
    summary: "Begin a thread with a message, and start its run",
    access: "user",
    mostBytes: MOST_BYTES_WITH_FILES,
    headers: KEY_HEADER,
    body: strict({ message, metadata: metadata.optional(), secrets, ...runOptions }),
    status: 202,
    reply: accepted,
    handle: (given) =>
      onceForKey(given, (keyed) => given.agent.send(given.principal, { ...given.body, keyed })),
  }),
  route({
    id: "getThread",
    method: "get",
    path: THREAD,
    summary: "A thread, with the approvals and questions that it waits for",
    access: "user",
    reply: threadInFull,
    handle: async ({ agent, thread }) => shown(await agent.runtime.threads.get(thread.id)),
  }),
  route({
    id: "forkThread",
    method: "post",
    path: `${THREAD}/fork`,
    summary: "Copy a thread to a new one, which is given",
    access: "user",
    body: strict({
      before: z.string().optional().describe("The id of the first message to leave out."),
    }),
    status: 201,
    reply: threadInFull,
    handle: async ({ agent, thread, body }) =>
      shown(await agent.runtime.threads.fork(thread.id, body)),
  }),
  route({
    id: "archiveThread",
    method: "post",
    path: `${THREAD}/archive`,
    summary: "Mark a thread as archived. Its log stays",
    access: "user",
    reply: threadInFull,
    async handle({ agent, thread: { id } }) {
      await agent.runtime.threads.archive(id);
      return shown(await agent.runtime.threads.get(id));
    },
  }),
  route({
    id: "deleteThread",
    method: "delete",
    path: THREAD,
    summary: "Delete a thread for good, and end its run",
    access: "user",
    reply: z.object({ deleted: z.string().describe("The thread's id.") }),
    async handle({ agent, thread: { id } }) {
      // The thread is gone all the same, and what a plugin says of its failure is for the operator.
      await agent.runtime.threads.delete(id).catch((error) => {
        if (codeOf(error) !== "plugin_failed") throw error;
        agent.logger.warn(messageOf(error));
      });
      return { deleted: id };
    },
  }),
  route({
    id: "streamEvents",
    method: "get",
    path: `${THREAD}/events`,
    summary: "A thread's events: the stored ones, and then each as it happens",
    access: "user",
    query: strict({
      after: z.coerce.number().int().min(0).default(0).describe("Leave out those up to this seq."),
      until: z
        .enum(["now", "idle"])
        .optional()
        .describe("End with what is stored, or once no run is under way. The default is never."),
    }),
    headers: { "Last-Event-ID": "Takes the place of after." },
    produces: ["text/event-stream", "Each message's data is an event as JSON, and its id the seq."],
    async handle({ agent, thread: { id: threadId }, streams, principal, query, request }) {
      const after = lastEventId(request) ?? query.after;
      return streams.respond({ request, principal }, async function* (signal) {
        for await (const event of follow(agent, { threadId, after, until: query.until, signal }))
          yield event && { id: event.logged.seq, data: JSON.stringify(event.shown) };
      });
    },
  }),
  route({
    id: "getFile",
    method: "get",
    path: `${THREAD}/files/{file}`,
    summary: "A file of one of the thread's messages, by the SHA-256 of its bytes in hex",
    access: "user",
    produces: ["*/*", "The bytes: an image or a PDF, as Content-Type says."],
    async handle({ agent, thread, params }) {
      const { mediaType, data } = await agent.runtime.threads.file(thread.id, params.file);
      return new Response(data, { headers: { "content-type": mediaType, ...FILE_HEADERS } });
    },
  }),
  route({
    id: "explainThread",
    method: "get",
    path: `${THREAD}/explanation`,
    summary: "What each plugin changed, and what that cost, as tenon explain --json prints it",
    access: "user",
    reply: z.object({
      threadId: z.string(),
      hookOrders: records,
      steps: records,
      plugins: records,
      endings: records,
      usage,
    }),
    handle: ({ agent, thread, request }) => explanationResponse(agent, thread.id, request.signal),
  }),
];

function lastEventId(request: Request): number | undefined {
  const id = request.headers.get("last-event-id");
  if (!id) return undefined;
  if (/^\d{1,15}$/.test(id)) return Number(id);
  throw invalidArgument("Last-Event-ID must be the id of an event: a number.");
}
