// The options that come with a message: their shapes, and what can be checked only on the thread.
import { z } from "zod";
import { invalidArgument, TenonError } from "../base/errors.js";
import { toJson } from "../base/json.js";
import { suggest } from "../base/names.js";
import { strict } from "../base/strict.js";
import type { Extensions } from "../extensions.js";
import type { LoggedOptions } from "../log/run-options.js";
import type { Tree } from "../log/tree.js";
import { OPERATOR, VISITOR } from "../loop/caller.js";
import type { Action } from "../loop/index.js";
import type { CallSettings } from "../sdk/provider.js";
import type { ThreadInfo } from "../store/store.js";

const number = (least: number, most: number): z.ZodNumber => {
  const error = `must be a number from ${least} to ${most}.`;
  return z.number(error).min(least, error).max(most, error);
};
const whole = (least: number): z.ZodInt => {
  const error = `must be a whole number, at least ${least}.`;
  return z.int(error).min(least, error);
};
const texts = (most: number): z.ZodType<string[]> =>
  z
    .array(z.string("must be text.").min(1, "must not be empty.").max(200), "must be a list.")
    .max(most, `must have at most ${most} entries.`);

/** The server's own names too. */
export const anyUserName = z
  .string("must be text. Write a number as String(id).")
  .regex(/^[^\p{Cc}\p{Cs}]{1,256}$/u, "must have 1 to 256 characters, and no control character.");

export const userName = anyUserName.refine(
  (user) => user !== OPERATOR && !user.startsWith(VISITOR),
  `may not be "${OPERATOR}" or start with "${VISITOR}", which are the server's own. ` +
    'Give your users a prefix, as in "app:operator".',
);

const MODEL = 'must be "provider:model". It is logged, so only createRuntime takes a model object.';

export const LOGGED_OPTIONS = {
  model: z.string(MODEL).regex(/^[^:\s]+:\S/, MODEL),
  system: z.string("must be text."),
  settings: strict({
    maxOutputTokens: whole(1),
    temperature: number(0, 2),
    topP: number(0, 1),
    topK: whole(1),
    presencePenalty: number(-2, 2),
    frequencyPenalty: number(-2, 2),
    stopSequences: texts(16),
    seed: z.int("must be a whole number."),
    maxRetries: whole(0),
  } satisfies Record<keyof CallSettings, z.ZodType>).partial(),
  tools: texts(1000),
} satisfies Record<keyof LoggedOptions, z.ZodType>;

/** A copy of those that are logged, or nothing if none is set. */
export function loggedOptions(given: LoggedOptions): LoggedOptions | undefined {
  const { model, system, settings, tools } = given;
  const options = toJson({ model, system: system || undefined, settings, tools }) as LoggedOptions;
  return Object.keys(options).length > 0 ? options : undefined;
}

type Sent = Extract<Action, { kind: "message" }>;

/** Throws unless this message may go to the thread. */
export async function assertMessage(
  message: Sent,
  tree: Tree,
  known: ThreadInfo | undefined,
  extensions: Extensions,
): Promise<void> {
  assertOwner(message, tree, known);
  if (message.history?.messages.length && tree.root.messages.length > 0) {
    const cure = "Leave the option out, or start a new thread.";
    throw invalidArgument(`messages: thread ${tree.root.id} has a history already. ${cure}`);
  }
  await assertTools(message.options?.tools, extensions);
}

/** For the index. `metadata.user` counts there too, so that `forget` finds such a thread. */
export function senderOf({ user, metadata }: Sent): string | undefined {
  const named = user ?? metadata?.user ?? undefined;
  return named === undefined || typeof named === "string" ? named : JSON.stringify(named);
}

function assertOwner({ user, metadata }: Sent, tree: Tree, known: ThreadInfo | undefined): void {
  const { id } = tree.root;
  const named = metadata?.user ?? undefined;
  if (user !== undefined && named !== undefined && named !== user)
    throw invalidArgument("user and metadata.user differ. Give only user.");
  // Without the option, a program may change `metadata.user` on a thread that never had it.
  const sender = user ?? (tree.user === undefined ? undefined : named);
  if (sender === undefined || (tree.seq === 0 && !known?.user)) return;

  const owner = tree.user ?? known?.user ?? tree.metadata.user ?? undefined;
  // A thread that was begun without a user is the operator's.
  if (sender === (owner ?? OPERATOR)) return;
  const whose = owner === undefined ? "was begun without a user" : "belongs to another user";
  throw new TenonError("thread_not_found", `Thread ${id} ${whose}. Give this user a new thread.`);
}

/** A misspelt name would leave the agent without a tool, and nobody would know why. */
async function assertTools(wanted: readonly string[] = [], extensions: Extensions): Promise<void> {
  const names = extensions.tools().map(({ info }) => info.name);
  const unknown = wanted.filter((name) => !names.includes(name));
  // The tool may be that of a plugin which is out of service, and that must not stop every run.
  if (unknown.length === 0 || extensions.isDegraded) return;

  const built = await Promise.allSettled(
    extensions.subagents().map((subagent) => subagent.hold(subagent.build)),
  );
  const ofSubagents = built
    .flatMap((result) => (result.status === "fulfilled" && result.value.tools) || [])
    .flatMap((tool) => (typeof tool === "string" ? [] : tool.info.name));
  const wrong = unknown.find((name) => !ofSubagents.includes(name));
  if (wrong === undefined) return;
  throw invalidArgument(`tools: the agent has no tool "${wrong}".${suggest(wrong, names)}`);
}
