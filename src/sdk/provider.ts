import type { EmbeddingModelV3, LanguageModelV3 } from "@ai-sdk/provider";
import type { Json } from "../base/json.js";
import type { Awaitable } from "../base/schema.js";

/** An AI SDK language model, of specification V3 or V4. */
export type LanguageModel =
  | Pick<LanguageModelV3, "specificationVersion" | "doStream">
  | { specificationVersion: "v4"; doStream(options: never): PromiseLike<unknown> };

/** An AI SDK embedding model, of specification V3 or V4. */
export type EmbeddingModel =
  | Pick<EmbeddingModelV3, "specificationVersion" | "maxEmbeddingsPerCall" | "doEmbed">
  | {
      specificationVersion: "v4";
      maxEmbeddingsPerCall: EmbeddingModelV3["maxEmbeddingsPerCall"];
      doEmbed(options: never): PromiseLike<unknown>;
    };

/** The AI SDK's call settings, as a run takes them. */
export interface CallSettings {
  maxOutputTokens?: number;
  temperature?: number;
  topP?: number;
  topK?: number;
  presencePenalty?: number;
  frequencyPenalty?: number;
  stopSequences?: string[];
  seed?: number;
  maxRetries?: number;
}

/** The section `providers.<name>` of the config. */
export interface ProviderSettings {
  name: string;
  baseUrl?: string;
  apiKey?: string;
  headers: Record<string, string>;
  /** Whatever else this type of provider takes. */
  options: Record<string, Json>;
}

/** Any AI SDK provider has this shape. */
export interface ModelSource {
  languageModel(id: string): Awaitable<LanguageModel>;
  embeddingModel?(id: string): Awaitable<EmbeddingModel>;
}

export interface Provider {
  /** The `type` that selects it in the config. The default is the plugin's name. */
  name?: string;
  /** Runs once for each entry of `providers` that has this type, on first use. */
  create(settings: ProviderSettings): Awaitable<ModelSource>;
}

/**
 * @example
 * defineProvider({ create: ({ apiKey }) => createMistral({ apiKey }) });
 */
export function defineProvider(provider: Provider): Provider {
  return provider;
}
