import { validateHeaderName, validateHeaderValue } from "node:http";
import type { JSONObject, LanguageModelV3CallOptions } from "@ai-sdk/provider";
import { z } from "zod";
import { ConfigurationError, type ProviderSettings } from "../../sdk/index.js";
import { modelFetch } from "./fetch.js";

/** The `options` that every hosted provider takes. */
export const commonOptions = z.strictObject({
  provider_options: z.record(z.string(), z.json()).default({}),
  /** Whether the models take images. The loop reads this, as it makes a request fit its model. */
  images: z.boolean().optional(),
  /** Likewise, for PDFs. */
  pdfs: z.boolean().optional(),
});

export function readOptions<S extends z.ZodObject>(
  { name, options }: ProviderSettings,
  schema: S,
): z.output<S> {
  const result = schema.safeParse(options);
  if (result.success) return result.data;
  const where = `providers.${name}.options`;
  const problems = result.error.issues.map((issue) =>
    issue.code === "unrecognized_keys"
      ? `${where}.${issue.keys[0]}: unknown key. Choose from: ${Object.keys(schema.shape).join(", ")}.`
      : `${where}.${issue.path.join(".")}: ${issue.message}.`,
  );
  throw new ConfigurationError(problems.join("\n"));
}

/** A request with the config's options, which override `defaults`; a null removes a default. */
export function withOptions(
  request: LanguageModelV3CallOptions,
  options: z.output<typeof commonOptions>,
  namespace: string,
  defaults: JSONObject = {},
): LanguageModelV3CallOptions {
  const all = { ...defaults, ...options.provider_options, ...request.providerOptions?.[namespace] };
  const own = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
  return { ...request, providerOptions: { ...request.providerOptions, [namespace]: own } };
}

export interface Connection {
  baseURL: string;
  apiKey: string | undefined;
  headers: Record<string, string>;
  fetch: typeof fetch;
}

/**
 * What every AI SDK provider is made with. The key and the address are always given, so that the
 * library never looks for them in the environment.
 */
export function connectionOf(
  settings: ProviderSettings,
  usual: { baseUrl?: string; keyVariable?: string },
): Connection {
  const { name, headers } = settings;
  const apiKey = settings.apiKey?.trim();
  if (!apiKey && usual.keyVariable) {
    throw new ConfigurationError(
      `The provider "${name}" has no key. ` +
        `Set the variable ${usual.keyVariable}, or providers.${name}.api_key in the config.`,
    );
  }
  checkHeader(`providers.${name}.api_key`, "authorization", apiKey ?? "");
  for (const [header, value] of Object.entries(headers)) {
    checkHeader(`providers.${name}.headers.${header}`, header, value);
  }
  const baseURL = checkBaseUrl(name, settings.baseUrl ?? usual.baseUrl);
  return { baseURL, apiKey, headers, fetch: modelFetch };
}

// Left to `fetch`, these mistakes would be reported with the secret in the message.
function checkHeader(where: string, name: string, value: string): void {
  try {
    validateHeaderName(name);
    validateHeaderValue(name, value.trim());
  } catch {
    throw new ConfigurationError(
      `${where} cannot be sent as an HTTP header. Remove its line breaks and unusual characters.`,
    );
  }
}

function checkBaseUrl(name: string, baseUrl = ""): string {
  const where = `providers.${name}.base_url`;
  const url = URL.canParse(baseUrl) ? new URL(baseUrl) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new ConfigurationError(
      `${where} ${baseUrl ? "is not an HTTP address" : "is not set"}. ` +
        "Give the address of the server's API, such as http://127.0.0.1:8080/v1.",
    );
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new ConfigurationError(
      `${where} may not hold a user, a password, a query or a fragment. ` +
        "Give credentials in api_key or headers.",
    );
  }
  return url.href;
}
