import { decode } from "../images.js";
import { IMAGE_LIMITS } from "./chat.js";
import {
  type Body,
  contextRule,
  first,
  hasLoneSurrogate,
  keyRule,
  modelRule,
  type Rule,
  subschemas,
  unknownKey,
  within,
} from "./rule.js";

const CODE = "https://github.com/anthropics/claude-code/issues";
const FIELDS = `model messages max_tokens system tools tool_choice stream temperature top_p top_k
  stop_sequences thinking metadata cache_control output_config output_format context_management
  container mcp_servers service_tier speed inference_geo anthropic_version`;
const IMAGE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"];
/** Claude Fable 5.1 and the models after it. */
const BINDS_THINKING = /^claude-(fable-5-[1-9]|[a-z]+-(5-[5-9]|[6-9]))/;
const TAKES_NO_PREFILL = /^claude-[a-z]+-(4-[6-9]|[5-9])/;

const blocksOf = (message: Body): Body[] =>
  typeof message?.content === "string"
    ? [{ type: "text", text: message.content }]
    : (message?.content ?? []);

/** Every block of this type, also inside tool results, with its path as the service writes it. */
function blocks({ messages }: Body, type: string): Body[] {
  const all = messages.flatMap((message, index) =>
    blocksOf(message).flatMap((block, place) => {
      const at = `messages.${index}.content.${place}`;
      const inner = Array.isArray(block.content) ? block.content : [];
      return [
        { ...block, at, index },
        ...inner.map((part, n) => ({ ...part, at: `${at}.tool_result.content.${n}`, index })),
      ];
    }),
  );
  return all.filter((block) => block.type === type);
}

const eachImage =
  (check: (source: Body, at: string, count: number) => string | false) => (body: Body) => {
    const images = blocks(body, "image").filter(({ source }) => source.type === "base64");
    return first(images, ({ source, at }) =>
      check(source, `${at}.image.source.base64`, images.length),
    );
  };

function longestSide(data: string) {
  const { width = 0, height = 0 } = decode(data) ?? {};
  return Math.max(width, height);
}

const eachSchema = (check: (schema: Body) => string | false) => (body: Body) =>
  first(body.tools, ({ input_schema }: Body, index) => {
    const fault = input_schema && check(input_schema);
    return fault && `tools.${index}.custom.input_schema${fault}`;
  });

/** What a thinking block in the message at `end` is bound to. Marks for the cache do not count. */
function prefixOf({ system, tools, messages }: Body, end = messages.length) {
  const plain = (key: string, value: Body) => {
    if (key === "cache_control") return undefined;
    return Array.isArray(value) ? value.filter((item) => item?.type !== "thinking") : value;
  };
  return JSON.stringify([system, tools, messages.slice(0, end)], plain);
}

export const anthropicRules: Rule[] = [
  keyRule(
    "x-api-key",
    { source: "https://github.com/abi/screenshot-to-code/issues/272" },
    "invalid x-api-key",
  ),
  {
    name: "request size",
    source: "https://platform.claude.com/docs/en/api/errors",
    status: 413,
    check: (_, { headers }) =>
      Number(headers["content-length"]) > 32 * 2 ** 20 &&
      "Request exceeds the maximum allowed number of bytes.",
  },
  {
    name: "lone surrogate",
    source: `${CODE}/60394`,
    check: (body) =>
      hasLoneSurrogate(body) && "The request body is not valid JSON: no low surrogate in string",
  },
  modelRule({ source: `${CODE}/5349`, status: 404 }, (model) => `model: ${model}`),
  {
    name: "unknown field",
    source: `${CODE}/4378`,
    check(body) {
      const key = unknownKey(body, FIELDS);
      return key && `${key}: Extra inputs are not permitted`;
    },
  },
  {
    name: "empty message",
    source: `${CODE}/2196`,
    check: ({ messages }) =>
      first(
        messages,
        ({ role, content }: Body, index) =>
          !content.length &&
          (role === "user" || index < messages.length - 1) &&
          `messages.${index}: all messages must have non-empty content except for the optional final assistant message`,
      ),
  },
  {
    name: "empty text",
    source: `${CODE}/49171`,
    check: (body) =>
      blocks(body, "text").some(({ text }) => !text) &&
      "messages: text content blocks must be non-empty",
  },
  {
    name: "blank text",
    source: `${CODE}/23369`,
    check: (body) =>
      blocks(body, "text").some(({ text }) => !text.trim()) &&
      "messages: text content blocks must contain non-whitespace text",
  },
  {
    name: "empty error",
    source: "https://github.com/bytedance/trae-agent/issues/230",
    check: (body) =>
      first(
        blocks(body, "tool_result"),
        ({ is_error, content, at }) =>
          is_error &&
          !content?.length &&
          `${at}.tool_result: content cannot be empty if \`is_error\` is true`,
      ),
  },
  {
    name: "call id",
    source: "https://github.com/tailcallhq/forgecode/issues/1142",
    check: (body) =>
      first(
        blocks(body, "tool_use"),
        ({ id, at }) =>
          !/^[\w-]+$/.test(id) &&
          `${at}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`,
      ),
  },
  {
    name: "call id twice",
    source: `${CODE}/20901`,
    check(body) {
      const seen = new Set();
      return first(
        blocks(body, "tool_use"),
        ({ id, at }) => seen.size === seen.add(id).size && `${at}: \`tool_use\` ids must be unique`,
      );
    },
  },
  {
    name: "arguments",
    source:
      "https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/tool_use_block.py",
    paraphrased: true,
    check: (body) =>
      first(
        blocks(body, "tool_use"),
        ({ input, at }) =>
          (typeof input !== "object" || !input || Array.isArray(input)) &&
          `${at}.tool_use.input: Input should be a valid dictionary`,
      ),
  },
  {
    name: "call without result",
    source: `${CODE}/8612`,
    check: (body) =>
      first(blocks(body, "tool_use"), ({ id, index }) => {
        const next = blocksOf(body.messages[index + 1]);
        const end = next.findIndex(({ type }) => type !== "tool_result");
        return (
          !next.slice(0, end < 0 ? undefined : end).some((block) => block.tool_use_id === id) &&
          `messages.${index}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${id}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`
        );
      }),
  },
  {
    name: "result without call",
    source: `${CODE}/13460`,
    check: (body) =>
      first(
        blocks(body, "tool_result"),
        ({ tool_use_id, at, index }) =>
          !blocksOf(body.messages[index - 1]).some(({ id }) => id === tool_use_id) &&
          `${at}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${tool_use_id}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`,
      ),
  },
  {
    name: "last role",
    source: "https://github.com/agno-agi/docs/issues/570",
    check: ({ model, messages }) =>
      TAKES_NO_PREFILL.test(model) &&
      messages.at(-1)?.role === "assistant" &&
      "This model does not support assistant message prefill. The conversation must end with a user message.",
  },
  {
    name: "unsigned thinking",
    source: "https://github.com/code-yeongyu/oh-my-openagent/issues/2775",
    check: (body) =>
      first(
        blocks(body, "thinking"),
        ({ signature, at }) => !signature && `${at}: Invalid \`signature\` in \`thinking\` block`,
      ),
  },
  {
    // The words are in https://github.com/anomalyco/opencode/issues/48637.
    name: "bound thinking",
    source: "https://platform.claude.com/docs/en/build-with-claude/preserved-thinking",
    check(body, { headers }, { signed }) {
      const drops =
        body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block" &&
        headers["anthropic-beta"]?.includes("thinking-binding-controls-2026-08-01");
      if (drops || !BINDS_THINKING.test(body.model)) return false;
      return first(
        blocks(body, "thinking"),
        ({ signature, at, index }) =>
          signed.get(signature)?.every((then) => prefixOf(then) !== prefixOf(body, index)) &&
          `${at}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation. Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\` to "drop_block".`,
      );
    },
  },
  {
    name: "image type",
    source: `${CODE}/400`,
    check: eachImage(
      ({ media_type }, at) =>
        !IMAGE_TYPES.includes(media_type) &&
        `${at}.media_type: Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'`,
    ),
  },
  {
    name: "image size",
    source: IMAGE_LIMITS,
    paraphrased: true,
    check: eachImage(
      ({ data }, at) =>
        data.length > 5_242_880 &&
        `${at}: image exceeds 5 MB maximum: ${data.length} bytes > 5242880 bytes`,
    ),
  },
  {
    name: "broken image",
    source: `${CODE}/60601`,
    check: eachImage(({ data }) => !decode(data) && "Could not process image"),
  },
  {
    name: "mislabelled image",
    source: `${CODE}/12041`,
    check: eachImage(
      ({ data, media_type }, at) =>
        decode(data)?.type !== media_type &&
        `${at}.data: Image does not match the provided media type ${media_type}`,
    ),
  },
  {
    name: "image dimensions",
    source: `${CODE}/4778`,
    check: eachImage(
      ({ data }, at) =>
        longestSide(data) > 8000 &&
        `${at}.data: At least one of the image dimensions exceed max allowed size: 8000 pixels`,
    ),
  },
  {
    name: "dimensions of many images",
    source: "https://github.com/charmbracelet/crush/pull/3810",
    check: eachImage(
      ({ data }, at, count) =>
        count > 20 &&
        longestSide(data) > 2000 &&
        `${at}.data: At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels`,
    ),
  },
  {
    name: "image count",
    source: `${CODE}/3397`,
    check: eachImage(
      (_source, _at, count) =>
        count > 100 && `Too much media: 0 document pages + ${count} images > 100`,
    ),
  },
  {
    name: "PDF pages",
    source: `${CODE}/5707`,
    check: (body) =>
      blocks(body, "document").flatMap(
        ({ source }) => atob(source.data).match(/\/Type \/Page\b/g) ?? [],
      ).length > 100 && "A maximum of 100 PDF pages may be provided.",
  },
  {
    name: "schema root",
    source: `${CODE}/5319`,
    check: eachSchema(
      (schema) =>
        ["oneOf", "allOf", "anyOf"].some((key) => key in schema) &&
        ": input_schema does not support oneOf, allOf, or anyOf at the top level",
    ),
  },
  {
    name: "schema type",
    source: "https://github.com/dearlordylord/huly-mcp/issues/66",
    paraphrased: true,
    check: eachSchema(({ type }) => type !== "object" && ".type: Input should be 'object'"),
  },
  {
    name: "tuple",
    source: "https://github.com/hyperdxio/hyperdx/pull/2925",
    check: eachSchema(
      (schema) =>
        subschemas(schema).some(([{ items }]) => Array.isArray(items)) &&
        ": JSON schema is invalid. It must match JSON Schema draft 2020-12",
    ),
  },
  {
    name: "property name",
    source: `${CODE}/79418`,
    check: eachSchema(
      ({ properties = {} }) =>
        Object.keys(properties).some((key) => !/^[\w.-]{1,64}$/.test(key)) &&
        ".properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'",
    ),
  },
  {
    name: "cache marks",
    source: "https://github.com/tghamm/Anthropic.SDK/issues/50",
    check(body) {
      const { length } = within(body).filter((value) => value?.cache_control);
      return (
        length > 4 && `A maximum of 4 blocks with cache_control may be provided. Found ${length}.`
      );
    },
  },
  contextRule(
    { source: "https://github.com/BeiPoer/claude-api-2-cursor/issues/3" },
    (used, most) => `prompt is too long: ${used} tokens > ${most} maximum`,
  ),
];
