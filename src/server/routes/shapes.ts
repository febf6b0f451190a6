// What several routes take or give.
import { z } from "zod";
import type { Json } from "../../base/json.js";
import { promptParts } from "../../loop/input.js";
import { runSecrets } from "../../runtime/check-arguments.js";
import type { ThreadInfo } from "../../store/store.js";

export const THREAD = "/v1/agents/{agent}/threads/{thread}";

export const text = z.string().regex(/\S/, "must not be empty");

/** A body that holds the files of one message, as base64, and one that holds a whole conversation. */
export const MOST_BYTES_WITH_FILES = 16 * 2 ** 20;
export const MOST_BYTES_WITH_HISTORY = 48 * 2 ** 20;

const parts = promptParts(z.string().describe("Base64, or a data: URL."));

export const message = z.union([text, parts], "must be text, or a list of text and file parts");

/** Not looked into, since it has just been parsed as JSON. */
export const metadata = z
  .record(z.string(), z.unknown() as z.ZodType<Json>)
  .refine((given) => !("user" in given), 'may not hold "user", which the token sets')
  .describe(
    "Stored, and read by every plugin as call.metadata, untrusted ones too: put a key in secrets. " +
      "Its user is the token's name.",
  );

export const secrets = runSecrets
  .optional()
  .describe("Reaches plugins as call.secrets. Never stored, so a restart asks for it again.");

export const accepted = z.object({
  threadId: z.string(),
  after: z.int().describe("The run's events are those after this seq."),
});

export const threadInBrief = z.object({
  id: z.string(),
  title: z.string(),
  status: z.enum(["active", "suspended", "archived"]),
  lastRun: z.string().describe("running, interrupted, done, waiting, failed, limit or cancelled."),
  createdAt: z.string(),
  updatedAt: z.string(),
});

const waiting = { id: z.string(), threadId: z.string() };

export const approvalFields = {
  tool: z.string(),
  args: z.record(z.string(), z.unknown()),
  reason: z.string(),
  allowsAlways: z.boolean().optional().describe("Whether always would apply to it."),
};

export const usage = z.object({
  inputTokens: z.number().describe("With those read from a cache and written to it."),
  cachedInputTokens: z.number(),
  cacheWriteTokens: z.number().optional(),
  outputTokens: z.number(),
  cost: z.number().optional().describe("US dollars, if the cost of every call is known."),
  partialCost: z.number().optional().describe("Otherwise, the sum of the costs that are known."),
});

export const threadInFull = threadInBrief.extend({
  usage: usage.describe("What all its runs have spent, with their subagents and plugins."),
  missingSecrets: z
    .array(z.string())
    .readonly()
    .optional()
    .describe("The run waits until it is resumed with these secrets."),
  pending: z.array(
    z.discriminatedUnion("kind", [
      z.object({
        kind: z.literal("approval"),
        ...waiting,
        callId: z.string(),
        ...approvalFields,
      }),
      z.object({ kind: z.literal("question"), ...waiting, question: z.string() }),
    ]),
  ),
});

export function shown<Info extends ThreadInfo>(info: Info): Omit<Info, "agent" | "tags"> {
  const { agent: _agent, tags: _tags, ...rest } = info;
  return rest;
}
