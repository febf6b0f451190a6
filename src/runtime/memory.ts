import { own } from "../base/json.js";
import { createEmbedder } from "../builtin/memory/embedder.js";
import { Facts, ownerOf } from "../builtin/memory/facts.js";
import { type Session, withSession } from "./open.js";
import { MEMORY_PLUGIN } from "./plugins/built-ins.js";
import type { RuntimeOptions } from "./runtime.js";
import { hasNoStore } from "./store.js";

/**
 * The agent's memory, outside any thread. Plugins load only if a text has to be embedded. Where
 * there is no store, `work` does not run and none is made.
 */
export function withMemory<T>(
  options: Pick<RuntimeOptions, "config" | "logger" | "onEvent">,
  work: (facts: Facts) => Promise<T>,
): Promise<T | undefined> {
  return withSession(options, async (session) =>
    hasNoStore(session.config) ? undefined : work(await factsOf(session)),
  );
}

/** Gives the number of the user's facts that it deleted. */
export async function forgetFacts(session: Session, user: string): Promise<number> {
  return (await factsOf(session)).forget(ownerOf({ user }), "all");
}

async function factsOf(session: Session): Promise<Facts> {
  const { config, logger } = session;
  const role = config.settings.agent.protocols.memory.llm_embed_role;
  const model = own(config.settings.models, role);
  const embed = (values: string[]): Promise<number[][]> => embedAll(session, role, values);
  const vectors = (await session.store()).vectorStore(MEMORY_PLUGIN, Infinity);
  return new Facts(vectors, createEmbedder({ role, model, embed }, logger));
}

async function embedAll(session: Session, role: string, values: string[]): Promise<number[][]> {
  const { model } = await (await session.models()).embedding(role);
  const size = Math.max(1, (await model.maxEmbeddingsPerCall) ?? values.length);
  const vectors: number[][] = [];
  for (let from = 0; from < values.length; from += size) {
    const abortSignal = AbortSignal.timeout(session.config.settings.agent.model_timeout * 1000);
    const reply = await model.doEmbed({ values: values.slice(from, from + size), abortSignal });
    vectors.push(...reply.embeddings);
  }
  return vectors;
}
