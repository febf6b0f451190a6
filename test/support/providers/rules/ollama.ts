import { callsOf, imagesOf, toolsOf } from "./chat.js";
import { type Body, first, modelRule, type Rule, tokensOf } from "./rule.js";

const SOURCE = "https://github.com/ollama/ollama/blob/fb3076099";

export const seesImages = (model: string) => /vl|vision|llava|gemma3/.test(model);

function isObjectText(json: string) {
  try {
    const value = JSON.parse(json);
    return typeof value === "object" && !Array.isArray(value);
  } catch {
    return false;
  }
}

export const ollamaRules: Rule[] = [
  {
    // A property is read into a struct, which `true` is not, and the root's `type` into a string.
    name: "schema shape",
    source: `${SOURCE}/api/types.go`,
    paraphrased: true,
    check: (body) =>
      first(toolsOf(body), ({ parameters: { type, properties = {} } = {} }) => {
        const field = "Go struct field ToolFunctionParameters.tools.function.parameters";
        if (Array.isArray(type)) return `json: cannot unmarshal array into ${field}.type`;
        return (
          Object.values(properties).some((schema) => typeof schema === "boolean") &&
          `json: cannot unmarshal bool into ${field}.properties`
        );
      }),
  },
  {
    name: "empty message",
    source: `${SOURCE}/openai/openai.go`,
    check: ({ messages }) =>
      messages.some(({ content, tool_calls }) => (content ?? tool_calls ?? null) === null) &&
      "invalid message content type: <nil>",
  },
  {
    name: "image type",
    source: `${SOURCE}/openai/openai.go`,
    check: (body) =>
      imagesOf(body).some(({ url }) => !/^data:(image\/(jpe?g|png|webp))?;base64,/.test(url)) &&
      "invalid image input",
  },
  {
    name: "file",
    source: "https://github.com/Kilo-Org/kilocode/issues/11878",
    check: ({ messages }) =>
      messages.flatMap(({ content }) => content).some((part) => part?.type === "file") &&
      "invalid message format",
  },
  {
    name: "arguments",
    source: `${SOURCE}/openai/openai.go`,
    check: (body) =>
      callsOf(body).some((call) => !isObjectText(call.arguments)) && "invalid tool call arguments",
  },
  modelRule(
    { source: `${SOURCE}/server/routes.go`, status: 404 },
    (model) => `model '${model}' not found`,
  ),
  {
    name: "image for a text model",
    source: "https://github.com/dottxt-ai/outlines/issues/1892",
    check: (body) =>
      !seesImages(body.model) &&
      imagesOf(body).length > 0 &&
      "Multimodal data provided, but model does not support multimodal requests.",
  },
];

/**
 * Ollama refuses no thread for its length. It drops the oldest messages, but for the system's and the
 * last, until the rest fits (server/prompt.go), and then cuts into that (llm/llama_server.go).
 */
export function truncate(body: Body, contextTokens: number): Body {
  const from = (start: number) => ({
    ...body,
    messages: body.messages.filter(({ role }, index) => role === "system" || index >= start),
  });
  for (let start = 0; start < body.messages.length; start++) {
    if (tokensOf(from(start)) <= contextTokens) return start ? from(start) : body;
  }
  const last = JSON.stringify(body.messages.at(-1).content ?? "").slice(-2 * contextTokens);
  return { model: body.model, messages: [{ role: "user", content: last }] };
}
