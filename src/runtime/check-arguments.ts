// Types do not reach a caller in JavaScript, and an option that is ignored may approve a call.
import { z } from "zod";
import { invalidArgument, messageOf, type TenonError } from "../base/errors.js";
import { isRecord } from "../base/json.js";
import { describeIssues, type Issue, jsonSchemaOf, type Schema } from "../base/schema.js";
import { strict } from "../base/strict.js";
import { LISTED_STATUSES, type ThreadFilter } from "../store/store.js";
import { LOGGED_OPTIONS, userName } from "./run-options.js";
import type {
  ApproveOptions,
  ResumeOptions,
  RunOptions,
  RuntimeOptions,
  SteerOptions,
} from "./runtime.js";

/** An option that is added to a type does not compile until it is added here. */
export type Shape<Options> = Record<keyof Options, z.ZodType>;

const must = (be: string, test: (value: unknown) => boolean): z.ZodType =>
  z.custom(test, `must be ${be}.`);
const hasMethods = (value: unknown, ...names: string[]): boolean =>
  names.every((name) => typeof Object(value)[name] === "function");
const isText = (value: unknown): value is string => typeof value === "string";

export const THREAD_ID = "1 to 200 characters, with no slash and no control character";
/** A slash parts a child's id from its parent's. */
export const isThreadId = (value: unknown): boolean =>
  isText(value) && /^[^/\p{Cc}\p{Cs}]{1,200}$/u.test(value);

const text = must("text", isText);
const flag = must("true or false", (value) => typeof value === "boolean");
const date = must("a Date", (value) => value instanceof Date && !Number.isNaN(value.getTime()));
const output = z.unknown().superRefine((schema, context) => {
  try {
    jsonSchemaOf(schema as Schema);
  } catch (error) {
    context.addIssue({ code: "custom", message: messageOf(error) });
  }
});

/** Masking searches each text once for each of them. */
const MOST_SECRETS = 16;
const LONGEST_SECRET = 16_384;

/** No message holds a value. */
export const runSecrets = z
  .record(
    z.string(),
    z
      .string("must be text.")
      .min(1, "must not be empty.")
      .max(LONGEST_SECRET, `must have at most ${LONGEST_SECRET} characters.`),
    'must be an object, such as { "STRIPE_KEY": "…" }.',
  )
  .refine(
    (given) => Object.keys(given).every((name) => /^[A-Za-z_]\w{0,127}$/.test(name)),
    "must be named as variables are: with letters, digits and _, and no digit first.",
  )
  .refine((given) => Object.keys(given).length <= MOST_SECRETS, `must be at most ${MOST_SECRETS}.`);

export const idempotencyKey = must(
  "1 to 255 characters, with no control character",
  (value) => isText(value) && /^[^\p{Cc}\p{Cs}]{1,255}$/u.test(value),
);

const resume: Shape<ResumeOptions> = {
  signal: must("an AbortSignal", (value) => hasMethods(value, "addEventListener")),
  output,
  dropGuards: flag,
  secrets: runSecrets,
};

export const RUNTIME_OPTIONS: Shape<RuntimeOptions> = {
  config: must("a path or an object", (value) => isText(value) || isRecord(value)),
  plugins: must("a list of plugins", Array.isArray),
  tools: z.array(
    must(
      "the name of a built-in tool, or a tool from defineTool",
      (value) => isText(value) || (hasMethods(value, "run") && isText(Object(value).name)),
    ),
    "must be a list of tools and names.",
  ),
  model: must(
    '"provider:model", or an AI SDK model',
    (value) => isText(value) || hasMethods(value, "doStream"),
  ),
  logger: must("an object with debug, info, warn and error", (value) =>
    hasMethods(value, "debug", "info", "warn", "error"),
  ),
  attended: flag,
  watch: flag,
  onEvent: must("a function", (value) => typeof value === "function"),
};

const { config, plugins, tools, logger } = RUNTIME_OPTIONS;

const SHAPES = {
  createRuntime: RUNTIME_OPTIONS,
  replay: { config, plugins, tools, logger },
  run: {
    threadId: must(THREAD_ID, isThreadId),
    user: userName,
    ...LOGGED_OPTIONS,
    messages: must("a list of messages", Array.isArray),
    metadata: must("an object", isRecord),
    tags: must("a list of texts", (value) => Array.isArray(value) && value.every(isText)),
    idempotencyKey,
    ...resume,
  } satisfies Shape<RunOptions>,
  resume,
  approve: {
    deny: flag,
    reason: text,
    by: must(
      "a name of 1 to 256 characters",
      (value) => isText(value) && /^(?=.*\S)\P{Cc}{1,256}$/u.test(value),
    ),
    args: must("an object", isRecord),
    always: flag,
    ...resume,
  } satisfies Shape<ApproveOptions>,
  answer: resume,
  steer: { secrets: runSecrets } satisfies Shape<SteerOptions>,
  "threads.fork": { before: text },
  "threads.list": {
    status: z.enum(LISTED_STATUSES, `must be one of: ${LISTED_STATUSES.join(", ")}.`),
    user: text,
    tag: text,
    since: date,
    until: date,
    idPrefix: text,
    limit: must("a whole number", (value) => Number.isSafeInteger(value) && Number(value) >= 0),
  } satisfies Shape<ThreadFilter>,
};

export type Method = keyof typeof SHAPES;

export const checkOptions = optionChecker(SHAPES);

/** Its check throws `invalid_argument` for an unknown key, or a value of the wrong type. */
export function optionChecker<Name extends string>(
  shapes: Record<Name, z.ZodRawShape>,
): (method: Name, options: unknown) => void {
  const schemas = new Map<Name, z.ZodType>();
  return (method, options) => {
    const schema = schemas.get(method) ?? strict<z.ZodRawShape>(shapes[method]).partial();
    schemas.set(method, schema);
    const fail = (problem: string): TenonError =>
      invalidArgument(`The options of ${method} ${problem}`);
    if (!isRecord(options))
      throw fail(`must be an object, with any of: ${Object.keys(shapes[method]).join(", ")}.`);
    const { error } = schema.safeParse(options);
    if (error) throw fail(`are not valid: ${describeIssues(error.issues as Issue[])}`);
  };
}

export function checkText(value: unknown, what: string): string {
  if (isText(value) && value.trim()) return value;
  throw invalidArgument(`The ${what} must be text, and not empty.`);
}
