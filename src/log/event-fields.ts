// The fields that events are made of. Each checks all that a reader may look into. They need no
// schema library, since `isEvent` is loaded with the SDK and in the browser.
import type { ErrorCode } from "../base/errors.js";
import { isRecord, type Json } from "../base/json.js";
import type { JsonSchema } from "../base/schema.js";
import type { HookName } from "../sdk/hooks.js";
import type { AssistantMessage, Message, Usage, UserMessage } from "../sdk/messages.js";
import type { Pending } from "../sdk/outcome.js";
import { isContent, type ToolResult } from "../sdk/tool.js";
import type { Edit } from "./patch.js";
import { noUsage } from "./usage.js";

export type Args = Readonly<Record<string, Json>>;

/** What wants a person to approve a call. */
export type Asker = "tool" | "policy" | "flow" | `hook:${string}`;

/** Where one plugin's hooks stand in the running order. */
export interface HookPlace {
  plugin: string;
  version: string;
  hooks: readonly HookName[];
  why: string;
}

export interface Field<T = unknown> {
  fits(value: unknown): boolean;
  /** What stands for the field when a hook has hidden it. */
  blank?: T;
  /** It is for Tenon itself, and the manual leaves it out. */
  internal?: true;
}

type OptionalField<T = unknown> = Field<T> & { optional: true };

export type Fields = Record<string, Field>;

type ValueOf<F> = F extends Field<infer T> ? T : never;

export type DataOf<F extends Fields> = {
  [Name in keyof F as F[Name] extends OptionalField ? never : Name]: ValueOf<F[Name]>;
} & {
  [Name in keyof F as F[Name] extends OptionalField ? Name : never]?: ValueOf<F[Name]>;
};

export function optional<T>({ fits }: Field<T>): OptionalField<T> {
  return { fits: (value) => value === undefined || fits(value), optional: true };
}

export function internal<T>(field: Field<T>): OptionalField<T> {
  return { ...optional(field), internal: true };
}

export function oneOf<const T>(...values: T[]): Field<T> {
  return { fits: (value) => values.includes(value as T) };
}

export function listOf<T>({ fits }: Field<T>): Field<T[]> {
  return { fits: (value) => Array.isArray(value) && value.every(fits), blank: [] };
}

export function recordOf<T>({ fits }: Field<T>): Field<Record<string, T>> {
  return { fits: (value) => isRecord(value) && Object.values(value).every(fits) };
}

/** An object that has the fields of one of `shapes`. */
export function object<T>(...shapes: Fields[]): Field<T> {
  const has = (value: Record<string, unknown>, shape: Fields): boolean =>
    Object.entries(shape).every(([name, { fits }]) => fits(value[name]));
  return { fits: (value) => isRecord(value) && shapes.some((shape) => has(value, shape)) };
}

export const text: Field<string> = { fits: (value) => typeof value === "string", blank: "" };
export const number: Field<number> = { fits: (value) => typeof value === "number", blank: 0 };
export const boolean: Field<boolean> = oneOf(true, false);
export const flag: Field<true> = oneOf(true);
export const json: Field<Json> = { fits: (value) => value !== undefined };
export const record: Field<Args> = { fits: isRecord, blank: {} };
export const jsonSchema: Field<JsonSchema> = { fits: isRecord };
export const names: Field<readonly string[]> = listOf(text);
export const hookName: Field<HookName> = { fits: text.fits };
export const purpose = oneOf("agent", "plugin");
export const errorCode = text as Field<ErrorCode>;
export const error = object<{ code: ErrorCode; message: string }>({
  code: errorCode,
  message: text,
});

export const usage: Field<Usage> = {
  ...object({
    inputTokens: number,
    cachedInputTokens: number,
    outputTokens: number,
    cacheWriteTokens: optional(number),
    cost: optional(number),
    partialCost: optional(number),
  }),
  // A copy, since a call whose usage is hidden still leaves a sum incomplete.
  blank: { ...noUsage() },
};

const contentParts = listOf(
  object({ type: oneOf("text"), text }, { type: oneOf("image"), mediaType: text, data: text }),
);
const output: Field = {
  fits: (value) => (isContent(value) ? contentParts.fits(value.parts) : json.fits(value)),
};

export const result: Field<ToolResult> = {
  ...object({ output, isError: optional(boolean) }),
  blank: { output: "" },
};

const content = listOf(
  object(
    { type: oneOf("text", "reasoning"), text },
    { type: oneOf("file"), data: text, mediaType: text },
    { type: oneOf("tool-call"), toolCallId: text, toolName: text },
    { type: oneOf("tool-result"), toolCallId: text, output: object({ type: text }) },
  ),
);

export const userMessage: Field<UserMessage> = {
  ...object({ id: optional(text), role: oneOf("user"), content }),
  blank: { id: "", role: "user", content: [] },
};

export const assistantMessage: Field<AssistantMessage> = {
  ...object({ id: optional(text), role: oneOf("assistant"), content }),
  blank: { id: "", role: "assistant", content: [] },
};

export const message: Field<Message> = {
  ...object({ id: optional(text), role: oneOf("user", "assistant", "tool"), content }),
  blank: { id: "", role: "user", content: [] },
};

const pathStep: Field = { fits: (value) => text.fits(value) || number.fits(value) };

export const patch = listOf(
  object<Edit>({ path: listOf(pathStep), at: optional(number), removed: optional(number) }),
);

export const hookOrder: Field<readonly HookPlace[]> = listOf(
  object<HookPlace>({ plugin: text, version: text, hooks: names, why: text }),
);

const waiting = { id: text, threadId: text };

export const pending = listOf(
  object<Pending>(
    { ...waiting, kind: oneOf("approval"), callId: text, tool: text, args: record, reason: text },
    { ...waiting, kind: oneOf("question"), question: text },
  ),
);

/** A tool call as the ordinary hooks left it. */
export const finalCall = {
  tool: text,
  plugin: text,
  args: record,
  /** The arguments that a person gave in place of the caller's. */
  edit: internal(record),
  /** Confined plugins that started or rewrote it. */
  authors: internal(listOf(text)),
  /** The log lacks part of the call (a secret, or a supplied result): hooks run again on resume. */
  partial: internal(flag),
};
