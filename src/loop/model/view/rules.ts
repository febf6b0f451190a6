// What differs between services, as data. The other files of this folder make a request obey it.
import type { Service } from "../../../extensions.js";

export interface Rules {
  /** `provider:model`. A reply's reasoning and signatures go back to this model alone. */
  name: string;

  /** False for a model that reads only text. */
  images: boolean;
  /** The media types of the images that it takes. Absent: any. */
  imageTypes?: readonly string[];
  /** The limits of one image: its length as base64, its longer side, and its area. */
  imageBytes?: number;
  imageSide?: number;
  imagePixels?: number;
  /** The number of images in a request, and the length of its images and PDFs as base64. */
  mostImages?: number;
  mostImageBytes: number;
  /** A lower limit on their number, which holds while any of them is longer than `side`. */
  mostWithLargeImage?: { count: number; side: number };
  /** Whether it takes PDFs. Absent: it does if it takes images. */
  pdfs?: boolean;
  /** The length of one PDF as base64, and their number in a request. */
  pdfBytes?: number;
  mostPdfs?: number;
  /** A PDF goes without a name, after a text that has the name. */
  labelsPdfs?: boolean;
  /** False if a tool's result is text alone. Its images then follow in a user message. */
  imagesInResults: boolean;
  /** False if the model's own messages cannot hold files. */
  filesInReplies: boolean;

  /** The call ids that it takes. Any other is replaced by nine letters and digits. */
  callIds?: RegExp;
  /** False if a user message may not come right after a tool's. */
  userAfterTool: boolean;
  /** Two user messages may not follow each other, nor two of the model's. */
  alternates?: boolean;
  startsWithUser?: boolean;
  /** The last message may not be the model's. */
  endsWithUser?: boolean;

  /**
   * How it takes reasoning back: only with a signature, as plain text that its library converts,
   * or in a field of a Chat Completions message. Absent: the provider gets it as it is stored.
   */
  reasoning?: "signed" | "text" | "field";
  /** The namespaces of `providerOptions` in which its library keeps signatures. */
  signers?: readonly string[];
  /** The field to use when the service did not stream the reasoning in one. Absent: none. */
  reasoningField?: string;
  /** Every message with calls needs that field. This is its value if there was no reasoning. */
  emptyReasoning?: string;
  /** Reasoning must be followed by text or a call. */
  reasoningLeads?: boolean;
  /** Reasoning is valid only behind the system prompt, tools and messages that it was made behind. */
  reasoningIsBound?: boolean;
  /** What stands in for Gemini's thought signature on a call that has none. */
  callSignature?: string;

  /**
   * The schemas that it takes: JSON Schema with references to `$defs`, the same with no references,
   * or Gemini's part of OpenAPI. Absent: the provider gets them as they were written.
   */
  schemas?: "with-definitions" | "inline" | "open-api";
  /** The names that it takes for a tool, and for a tool's arguments. Any other gets an alias. */
  toolNames?: RegExp;
  argumentNames?: RegExp;
  /** The limits on the number of tools, and on the length of one's description and schema. */
  mostTools?: number;
  toolDescription?: number;
  schemaLength?: number;
  /** The tools that are sent by `PLAIN_TOOLS` instead. Only a refusal sets this. */
  plainTools?: readonly string[];
  /** What it can hold an answer to: a schema, one that names every property, any JSON, or nothing. */
  output: "schema" | "closed-schema" | "json" | "none";
  /** The model can still call tools while its answer is held so. */
  outputWithTools?: boolean;
}

/** A row holds for a service if every condition that the row has matches. */
interface Row {
  type?: readonly string[];
  host?: RegExp;
  model?: RegExp;
  /** The provider's `options` in the config. */
  options?: Record<string, string | boolean>;
  rules: Partial<Rules>;
}

const MB = 1024 * 1024;

/** What is assumed of a service that no row knows, such as a plugin's. */
const USUAL: Omit<Rules, "name"> = {
  images: true,
  // A request to a confined provider may have 16 MiB.
  mostImageBytes: 14 * MB,
  imagesInResults: true,
  filesInReplies: true,
  userAfterTool: true,
  output: "schema",
};

const WEB_IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const PLAIN_IDS = /^[\w-]{1,40}$/;
const CHAT_TYPES = ["openai-compatible", "ollama"];
const MISTRAL = /mi[sx]tral|ministral|magistral|codestral|devstral|pixtral|voxtral/i;
/** What all the APIs that follow OpenAI's Chat Completions share. */
const CHAT = { imagesInResults: false, filesInReplies: false };
/** https://console.groq.com/docs/vision */
const GROQ = {
  pdfs: false,
  imageBytes: 4 * MB,
  imagePixels: 33_177_600,
  mostImages: 5,
  mostImageBytes: 4 * MB,
  reasoningField: "reasoning",
  emptyReasoning: undefined,
};
const OLLAMA = {
  pdfs: false,
  imageTypes: ["image/png", "image/jpeg", "image/webp"],
  reasoningField: "reasoning",
  emptyReasoning: undefined,
};
/** mistralai/mistral-vibe#578, and the validator in mistralai/mistral-common. */
const MISTRAL_ORDER = {
  callIds: /^[a-zA-Z0-9]{9}$/,
  userAfterTool: false,
  alternates: true,
  startsWithUser: true,
  endsWithUser: true,
};
/** https://docs.mistral.ai/capabilities/vision, and image-limits.test.ts in badlogic/pi-mono */
const MISTRAL_IMAGES = { imageTypes: WEB_IMAGES, imageBytes: 10 * MB, mostImages: 8 };

/** https://github.com/openai/openai-openapi, FunctionObject. Gemini adds the rule for the start. */
const TOOLS = { schemas: "inline", toolNames: /^[A-Za-z_][\w-]{0,63}$/ } as const;
/** anthropics/claude-code#79418 */
const CLAUDE_TOOLS = { ...TOOLS, argumentNames: /^[\w.-]{1,64}$/ };
/** The names are from FunctionDeclaration in Vertex AI's API. 512: google-gemini/gemini-cli#25440 */
const GEMINI_TOOLS = {
  ...TOOLS,
  schemas: "open-api",
  argumentNames: /^[A-Za-z_]\w{0,63}$/,
  mostTools: 512,
  // @ai-sdk/google fails the whole request for a schema that is much longer.
  schemaLength: 90_000,
} as const;
/** For a tool that a service has refused in the form that its rows ask for. */
export const PLAIN_TOOLS: Partial<Rules> = {
  schemas: GEMINI_TOOLS.schemas,
  argumentNames: GEMINI_TOOLS.argumentNames,
  toolNames: TOOLS.toolNames,
  toolDescription: 1024,
};

/** A later row overrides an earlier one: APIs come first, then families of models, then hosts. */
const ROWS: readonly Row[] = [
  // https://platform.claude.com/docs/en/api/messages
  {
    type: ["anthropic"],
    rules: {
      reasoning: "signed",
      signers: ["anthropic"],
      reasoningLeads: true,
      filesInReplies: false,
      callIds: PLAIN_IDS,
      imageTypes: WEB_IMAGES,
    },
  },
  // https://platform.openai.com/docs/guides/images-vision, and /reasoning
  {
    type: ["openai", "azure"],
    rules: {
      reasoning: "signed",
      signers: ["openai", "azure"],
      reasoningLeads: true,
      filesInReplies: false,
      callIds: PLAIN_IDS,
      imageTypes: WEB_IMAGES,
      imageBytes: 20 * MB,
      mostImages: 500,
      mostImageBytes: 45 * MB,
    },
  },
  { type: ["openai"], options: { api: "chat" }, rules: CHAT },
  // https://learn.microsoft.com/azure/ai-foundry/openai/quotas-limits gives 50 for GPT-4o and 4.1.
  // The name of a deployment need not say which model it is.
  { type: ["azure"], rules: { ...CHAT, mostImages: 50 } },
  // Before Gemini 3, @ai-sdk/google sends one response for each text of a result, not each call.
  {
    type: ["google", "vertex"],
    rules: {
      reasoning: "signed",
      signers: ["google", "vertex", "googleVertex"],
      imagesInResults: false,
    },
  },
  {
    type: ["vertex"],
    model: /claude/i,
    rules: { signers: ["anthropic"], imagesInResults: true, filesInReplies: false },
  },
  // https://docs.aws.amazon.com/bedrock/latest/APIReference/API_runtime_Message.html
  {
    type: ["bedrock"],
    rules: {
      reasoning: "signed",
      signers: ["bedrock", "amazonBedrock"],
      imagesInResults: false,
      filesInReplies: false,
      callIds: PLAIN_IDS,
      startsWithUser: true,
      imageTypes: WEB_IMAGES,
    },
  },
  // https://docs.aws.amazon.com/bedrock/latest/APIReference/API_runtime_ToolResultContentBlock.html
  { type: ["bedrock"], model: /claude|nova/i, rules: { imagesInResults: true } },
  { type: CHAT_TYPES, rules: { ...CHAT, reasoning: "field", signers: ["openaiCompatible"] } },
  // https://openrouter.ai/docs/guides/best-practices/reasoning-tokens
  {
    type: ["openrouter"],
    rules: { ...CHAT, reasoning: "signed", signers: ["openrouter"], imageTypes: WEB_IMAGES },
  },
  { type: ["mistral", "groq", "deepseek"], rules: { ...CHAT, reasoning: "text", signers: [] } },

  // https://platform.claude.com/docs/en/build-with-claude/vision
  // A whole request may have 32 MB, and less on a cloud platform.
  {
    model: /claude/i,
    rules: {
      imageTypes: WEB_IMAGES,
      imageBytes: 5 * MB,
      imageSide: 8000,
      mostImages: 100,
      mostImageBytes: 18 * MB,
      mostWithLargeImage: { count: 20, side: 2000 },
      callIds: PLAIN_IDS,
      startsWithUser: true,
    },
  },
  // From 4.6: agno-agi/docs#570
  { model: /claude-[a-z]+-(4[-.][6-9]\b|[5-9]\b|latest)/i, rules: { endsWithUser: true } },
  // From 5.1: https://platform.claude.com/docs/en/build-with-claude/preserved-thinking
  { model: /claude-[a-z]+-(5[-.][1-9]\b|[6-9]\b|latest)/i, rules: { reasoningIsBound: true } },
  // https://platform.openai.com/docs/guides/images-vision
  { model: /(^|\/)(gpt-\d|o\d)/i, rules: { callIds: PLAIN_IDS, imageTypes: WEB_IMAGES } },
  // https://ai.google.dev/gemini-api/docs/image-understanding. A request may have 20 MB.
  // The order is from its refusal, "Please ensure that multiturn requests alternate".
  {
    model: /gemini/i,
    rules: {
      imageTypes: ["image/png", "image/jpeg", "image/webp", "image/heic", "image/heif"],
      mostImageBytes: 18 * MB,
      alternates: true,
      startsWithUser: true,
      endsWithUser: true,
    },
  },
  // From 3: https://ai.google.dev/gemini-api/docs/thought-signatures
  {
    type: ["google", "vertex", "openai-compatible"],
    model: /gemini-(?![12]\b)/i,
    rules: { callSignature: "skip_thought_signature_validator" },
  },
  { model: MISTRAL, rules: { ...MISTRAL_ORDER, ...MISTRAL_IMAGES } },
  // Its chat template: models/templates/google-gemma-2-2b-it.jinja in ggml-org/llama.cpp
  { model: /gemma/i, rules: { alternates: true, startsWithUser: true } },
  // https://api-docs.deepseek.com/guides/thinking_mode
  {
    model: /deepseek-(v[3-9]|chat|reasoner|flash|pro)/i,
    rules: { reasoningField: "reasoning_content", emptyReasoning: "" },
  },
  // An empty one counts as missing: earendil-works/pi#4179
  { model: /kimi-k/i, rules: { reasoningField: "reasoning_content", emptyReasoning: " " } },
  // The docs of @ai-sdk/deepseek, which throws on any other type.
  { model: /deepseek/i, rules: { imageTypes: WEB_IMAGES } },
  // deepseek-ai/DeepSeek-R1#21
  {
    model: /deepseek-(r1|reasoner)/i,
    rules: { alternates: true, startsWithUser: true, endsWithUser: true },
  },
  // https://docs.x.ai/docs/guides/image-understanding
  { model: /grok/i, rules: { imageTypes: ["image/png", "image/jpeg"], imageBytes: 20 * MB } },
  // Models that read only text (https://models.dev). A family is named only as far as that is sure.
  {
    model: /gpt-oss|gpt-3\.5|(^|\/)o[13]-mini|codestral|mixtral|mistral-(7b|nemo)/i,
    rules: { images: false },
  },
  {
    model: /deepseek-(chat|reasoner|r1|v3|v4-pro)|qwq|qwen(2\.5|3)-coder|llama-?3\.[13]\b/i,
    rules: { images: false },
  },

  // The limits of Bedrock's Message, cited above, are lower than those of Claude's own API.
  { type: ["bedrock"], rules: { imageBytes: 5_000_000, imageSide: 8000, mostImages: 20 } },
  // It also wants a text beside a document, and @ai-sdk/amazon-bedrock makes up names that it takes.
  { type: ["bedrock"], rules: { pdfBytes: 6_000_000, mostPdfs: 5, labelsPdfs: true } },
  // openai/openai-python#2826
  { type: ["azure"], options: { api: "chat" }, rules: { pdfs: false } },
  // @ai-sdk/deepseek drops a PDF, with a warning that the model never sees.
  { type: ["deepseek"], rules: { pdfs: false } },
  { host: /(^|\.)deepseek\.com$/, rules: { pdfs: false } },
  { type: ["mistral"], rules: { ...MISTRAL_ORDER, ...MISTRAL_IMAGES } },
  { host: /(^|\.)mistral\.ai$/, rules: { ...MISTRAL_ORDER, ...MISTRAL_IMAGES } },
  { type: ["groq"], rules: GROQ },
  { host: /(^|\.)groq\.com$/, rules: GROQ },
  // Kilo-Org/kilocode#10375
  {
    host: /(^|\.)cerebras\.ai$/,
    rules: { reasoningField: "reasoning", emptyReasoning: undefined },
  },
  // ollama/ollama#18534, and openai/openai.go in that repository.
  { type: ["ollama"], rules: OLLAMA },
  { host: /:11434$|(^|\.)ollama\.com$/, rules: OLLAMA },

  // Tools and structured output. Most servers that take both at once then never call a tool.
  { host: /./, rules: TOOLS },
  { type: [...CHAT_TYPES, "openrouter", "mistral", "groq", "deepseek", "bedrock"], rules: TOOLS },
  // https://platform.openai.com/docs/guides/structured-outputs
  {
    type: ["openai", "azure"],
    rules: { ...TOOLS, schemas: "with-definitions", outputWithTools: true },
  },
  { type: ["openrouter"], model: /^openai\/(gpt-\d|o\d)/, rules: { outputWithTools: true } },
  // Other makers' models are reached by these types too.
  {
    type: ["openai", "azure"],
    model: /claude|gemini|gemma|qwen|llama|tral|deepseek|glm|kimi|phi|grok|gpt-oss|\.gguf/i,
    rules: { ...TOOLS, outputWithTools: false },
  },
  { model: /claude/i, rules: { ...CLAUDE_TOOLS, output: "closed-schema" } },
  { model: /gemini/i, rules: { ...GEMINI_TOOLS, output: "closed-schema" } },
  { type: ["google"], rules: { ...GEMINI_TOOLS, output: "closed-schema" } },
  // https://ai.google.dev/gemini-api/docs/structured-output; before 3, googleapis/python-genai#867
  { type: ["google", "vertex"], model: /gemini-[3-9]/i, rules: { outputWithTools: true } },
  {
    type: ["anthropic"],
    rules: { ...CLAUDE_TOOLS, schemas: "with-definitions", output: "closed-schema" },
  },
  // From 4.5: https://platform.claude.com/docs/en/build-with-claude/structured-outputs
  {
    type: ["anthropic"],
    model: /claude-[a-z]+-(4-[5-9]\b|[5-9]\b)/i,
    rules: { outputWithTools: true },
  },
  // The library forces a call to a tool of its own, which most of Bedrock's models refuse. Without
  // tools it would drop the thread's calls and results, so Claude keeps them.
  { type: ["bedrock"], rules: { output: "none" } },
  {
    type: ["bedrock"],
    model: /claude/i,
    rules: { output: "closed-schema", outputWithTools: true },
  },
  // zed-industries/zed#42393, and the API references of Groq and DeepSeek
  { type: ["openai", "azure"], options: { api: "chat" }, rules: { mostTools: 128 } },
  { type: ["groq", "deepseek"], rules: { mostTools: 128 } },
  { host: /(^|\.)(groq|deepseek)\.com$/, rules: { mostTools: 128 } },
  // https://learn.microsoft.com/azure/foundry/openai/how-to/function-calling
  { type: ["azure"], options: { api: "chat" }, rules: { toolDescription: 1024 } },
  // https://console.groq.com/docs/structured-outputs
  { type: ["groq"], rules: { output: "json" } },
  { type: ["groq"], model: /gpt-oss/i, rules: { output: "schema" } },
  // https://api-docs.deepseek.com/guides/json_mode
  { type: ["deepseek"], rules: { output: "json" } },
  { host: /(^|\.)deepseek\.com$/, rules: { output: "json" } },
  // Its grammar allows a call in place of the answer.
  { type: ["local"], rules: { outputWithTools: true } },

  // The config has the last word.
  { options: { images: false }, rules: { images: false } },
  { options: { images: true }, rules: { images: true } },
  { options: { pdfs: false }, rules: { pdfs: false } },
  { options: { pdfs: true }, rules: { pdfs: true } },
];

const known = new Map<string, Rules>();

/** The same object for the same service, so that what is made to fit it can be kept. */
export function rulesFor(service: Service, name = service.model): Rules {
  const key = JSON.stringify([name, service]);
  let rules = known.get(key);
  if (!rules) {
    rules = { ...USUAL, name };
    for (const row of ROWS) if (holds(row, service)) Object.assign(rules, row.rules);
    known.set(key, Object.freeze(rules));
  }
  return rules;
}

function holds({ type, host, model, options = {} }: Row, service: Service): boolean {
  return (
    (!type || type.includes(service.type ?? "")) &&
    (!host || host.test(service.host ?? "")) &&
    (!model || model.test(service.model)) &&
    Object.entries(options).every(([key, value]) => service.options?.[key] === value)
  );
}
