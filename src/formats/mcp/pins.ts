// Holds back what a server says of itself, where that is not what was accepted.
import { isRecord, own } from "../../base/json.js";
import type { Listing } from "./connection.js";
import { hashOf } from "./server.js";

/** A tool, a prompt or the instructions of a server. */
export interface Described {
  description: string;
  /** Of all in it that reaches the model or the policy. */
  hash: string;
  /** What the hash covers besides the description, for a review. It is not pinned. */
  details?: string | undefined;
}

/** By `tool NAME`, `prompt NAME` or `instructions`. */
export type Descriptions = Record<string, Described>;

/** Gives those of a server's descriptions that may be used. It reports the others. */
export type CheckPins = (server: string, seen: Descriptions) => Descriptions;

export function withPins(listing: Listing, server: string, check: CheckPins): Listing {
  const tools = listing.tools.map((tool) => {
    const { name, description, title, inputSchema, annotations = {} } = tool;
    const { readOnlyHint, idempotentHint } = annotations;
    const text = description ?? title ?? annotations.title;
    return item(tool, `tool ${name}`, text, { inputSchema, readOnlyHint, idempotentHint });
  });
  const prompts = listing.prompts.map((prompt) =>
    item(prompt, `prompt ${prompt.name}`, prompt.description ?? prompt.title, prompt.arguments),
  );
  const { instructions: text } = listing;
  const instructions = text ? [item(text, "instructions", text)] : [];
  const all = [...tools, ...prompts, ...instructions];
  const accepted = check(server, Object.fromEntries(all.map(({ key, seen }) => [key, seen])));
  // By hash, since a server may list two tools under one name.
  const kept = <T>(items: Item<T>[]): T[] =>
    items.filter(({ key, seen }) => own(accepted, key)?.hash === seen.hash).map((it) => it.value);
  return {
    ...listing,
    tools: kept(tools),
    prompts: kept(prompts),
    instructions: kept(instructions)[0],
  };
}

type Item<T> = { value: T; key: string; seen: Described };

function item<T>(value: T, key: string, description = "", rest?: unknown): Item<T> {
  const details = JSON.stringify(rest, (_, inner) =>
    isRecord(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  );
  const hash = `sha256-${hashOf([description, details])}`;
  return { value, key, seen: { description, hash, details } };
}
