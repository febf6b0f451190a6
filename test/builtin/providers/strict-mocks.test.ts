// The mocks are only worth their rules, so each rule is shown a request that breaks it.
import { describe, expect, test } from "vitest";
import { anthropicMessages } from "../../support/providers/anthropic-messages.js";
import {
  deepseekChat,
  groqChat,
  mistralChat,
  ollamaChat,
  openaiOwnChat,
} from "../../support/providers/chat-dialects.js";
import { googleGemini } from "../../support/providers/google-gemini.js";
import { GIF, pdf, png } from "../../support/providers/images.js";
import { openaiResponses } from "../../support/providers/openai-responses.js";
import { scriptedServer } from "../../support/providers/scripted-server.js";

const HALF = "Shipped \ud83c";
const LONG = "word ".repeat(200_000);
const DOT = png(1, 1);
const BROKEN = DOT.slice(0, 48);
const times = (count: number, item: unknown) => Array(count).fill(item);
const object = (properties: object) => ({ type: "object", properties });
const EITHER = { type: "object", anyOf: [{ required: ["a"] }, { required: ["b"] }] };
const TUPLE = object({ pair: { type: "array", items: [{}, {}] } });
const LIST = object({ tags: { type: "array" } });

const user = (content: unknown) => ({ role: "user", content });
const assistant = (content: unknown, more = {}) => ({ role: "assistant", content, ...more });
const hi = user("Hi.");
const said = (...messages) => ({ messages });

// Each table holds, by the name of a rule, what to change in a good request to break it.

const use = (more = {}) => ({ type: "tool_use", id: "a", name: "t", input: {}, ...more });
const used = (more = {}) => ({ type: "tool_result", tool_use_id: "a", content: "ok", ...more });
const shown = (data: string, count = 1, media_type = "image/png") =>
  said(user(times(count, { type: "image", source: { type: "base64", media_type, data } })));
const thinking = (signature: string) => assistant([{ type: "thinking", thinking: "", signature }]);
const custom = (input_schema: object) => ({ tools: [{ name: "t", input_schema }] });

const anthropic = {
  "request size": { system: "x".repeat(33 * 2 ** 20) },
  "lone surrogate": said(user(HALF)),
  "unknown field": { seed: 1 },
  "empty message": said(user([])),
  "empty text": said(user([{ type: "text", text: "" }])),
  "blank text": said(user(" ")),
  "empty error": said(hi, assistant([use()]), user([used({ is_error: true, content: "" })])),
  "call id": said(hi, assistant([use({ id: "t:0" })])),
  "call id twice": said(hi, assistant([use(), use()])),
  arguments: said(hi, assistant([use({ input: [] })])),
  "call without result": said(hi, assistant([use()]), user([{ type: "text", text: "So" }, used()])),
  "result without call": said(user([used()])),
  "last role": said(hi, assistant("Well")),
  "unsigned thinking": said(hi, thinking(""), hi),
  "bound thinking": { system: "Changed.", ...said(hi, thinking("signed"), hi) },
  "image type": shown(DOT, 1, "image/bmp"),
  "image size": shown(png(2400, 2000, { stored: true })),
  "broken image": shown(BROKEN),
  "mislabelled image": shown(GIF),
  "image dimensions": shown(png(1, 8001)),
  "dimensions of many images": shown(png(1, 2001), 21),
  "image count": shown(DOT, 101),
  "PDF pages": said(
    user(times(101, { type: "document", source: { type: "base64", data: pdf("A") } })),
  ),
  "schema root": custom(EITHER),
  "schema type": custom({}),
  tuple: custom(TUPLE),
  "cache marks": said(user(times(5, { type: "text", text: "Hi.", cache_control: {} }))),
  "property name": custom(object({ "filter[id]": {} })),
  context: said(user(LONG)),
};

const ID = "abcdefghi";
const calling = (more = {}, id = ID) =>
  assistant("", { tool_calls: [{ id, function: { name: "t", arguments: "{}", ...more } }] });
const result = (content: unknown = "ok", id = ID) => ({ role: "tool", tool_call_id: id, content });
const urlOf = (data: string, type = "png") => `data:image/${type};base64,${data}`;
const image = (url = urlOf(DOT)) => ({ type: "image_url", image_url: { url } });
const tool = (more = {}) => ({
  type: "function",
  function: { name: "t", parameters: object({}), ...more },
});

const chat = {
  "lone surrogate": said(user(HALF)),
  "unknown field": { top_k: 1 },
  "unknown field of a message": said(hi, assistant("Yes.", { reasoning_content: "So" }), hi),
  "tool name": { tools: [tool({ name: "a.b" })] },
  "tool count": { tools: times(129, tool()) },
  "schema type": { tools: [tool({ parameters: {} })] },
  "schema root": { tools: [tool({ parameters: EITHER })] },
  tuple: { tools: [tool({ parameters: TUPLE })] },
  "schema shape": { tools: [tool({ parameters: object({ any: true }) })] },
  "array without items": { tools: [tool({ parameters: LIST })] },
  "name in a past call": said(hi, calling({ name: "a.b" }), result()),
  "call id": said(hi, calling({}, "x".repeat(41)), result("ok", "x".repeat(41))),
  arguments: said(hi, calling({ arguments: '{"a' }), result()),
  "call without result": said(hi, calling(), hi),
  "result without call": said(hi, result()),
  "calls and results": said(hi, calling(), hi),
  "last role": said(hi, assistant("Well")),
  "role order": said(hi, calling(), result(), hi),
  "empty message": said(hi, assistant(null), hi),
  "reasoning left out": said(hi, calling(), result()),
  "image outside a user's message": said(hi, calling(), result([image()])),
  "image for a text model": said(user([image()])),
  "image type": said(user([image(urlOf(GIF, "gif"))])),
  "broken image": said(user([image(urlOf(BROKEN))])),
  "image count": { model: "llama-4", ...said(user(times(9, image()))) },
  file: said(user([{ type: "file", file: { file_data: "" } }])),
  "image dimensions": { model: "llama-4", ...said(user([image(urlOf(png(6000, 6000)))])) },
  context: said(user(LONG)),
};

const flat = (more = {}) => ({ tools: [{ type: "function", ...tool(more).function }] });
const item = (type: string, more = {}) => ({ input: [{ type, call_id: "a", name: "t", ...more }] });

const responses = {
  "lone surrogate": { input: [user(HALF)] },
  "unknown field": { top_k: 1 },
  "tool name": flat({ name: "a.b" }),
  "schema type": flat({ parameters: {} }),
  "schema root": flat({ parameters: EITHER }),
  "array without items": flat({ parameters: LIST }),
  "name in a past call": item("function_call", { name: "a.b" }),
  "call id": item("function_call", { call_id: "x".repeat(65) }),
  "call without result": item("function_call"),
  "result without call": item("function_call_output"),
  tuple: flat({ parameters: TUPLE }),
  "reasoning that leads to nothing": item("reasoning", { encrypted_content: "signed" }),
  "item not stored": item("reasoning", { id: "rs_1" }),
  "broken image": { input: [user([{ type: "input_image", image_url: urlOf(BROKEN) }])] },
  context: { input: [user(LONG)] },
};

const turn = (role: string, ...parts) => ({ role, parts });
const turns = (...contents) => ({ contents });
const asked = turn("user", { text: "Hi." });
const called = (args: unknown = {}) => turn("model", { functionCall: { name: "t", args } });
const answered = (name = "t") => turn("user", { functionResponse: { name, response: {} } });
const declared = (parameters: object, name = "t") => ({
  tools: [{ functionDeclarations: [{ name, parameters }] }],
});

const gemini = {
  "schema keyword": declared(object({ a: { $ref: "#" } })),
  "enum of other than strings": declared(object({ a: { type: "integer", enum: [1] } })),
  "list of types or items": declared(TUPLE),
  "enum without a type": declared(object({ a: { enum: ["x"] } })),
  "array without items": declared(LIST),
  "tool name": declared(object({}), "3d"),
  "empty message": turns(turn("user")),
  "empty text": turns(turn("user", { text: "" })),
  "result without a name": turns(asked, called(), answered("")),
  arguments: turns(asked, called("text"), answered()),
  "role order": turns(called(), answered()),
  "calls and results": turns(asked, called(), asked),
  "unsigned call": { model: "gemini-3", ...turns(asked, called(), answered()) },
  "image type": turns(turn("user", { inlineData: { mimeType: "image/gif", data: GIF } })),
  "broken image": turns(turn("user", { inlineData: { mimeType: "image/png", data: BROKEN } })),
  context: turns(turn("user", { text: LONG })),
};

const MODEL = "claude-sonnet-5-5";
const completions = { path: () => "/chat/completions", good: said(hi), bad: chat };

async function start(wire, path, contextTokens = 150_000) {
  const account = { key: "right", models: [MODEL, "gemini-3", "llama-4"], contextTokens };
  const server = await scriptedServer(wire, () => ({ text: "Hi.", signature: "signed" }), account);
  return async ({ key = "right", model = MODEL, ...body }) => {
    const response = await fetch(server.url + path(model), {
      method: "POST",
      headers: { authorization: `Bearer ${key}`, "x-api-key": key, "x-goog-api-key": key },
      body: JSON.stringify({ model, ...body }),
    });
    return { ...server.requests.at(-1), status: response.status, text: await response.text() };
  };
}

describe.each([
  {
    ...completions,
    name: "Anthropic",
    wire: anthropicMessages,
    path: () => "/messages",
    bad: anthropic,
  },
  {
    name: "OpenAI Responses",
    wire: openaiResponses,
    path: () => "/responses",
    good: { input: [hi] },
    bad: responses,
  },
  {
    name: "Gemini",
    wire: googleGemini,
    path: (model) => `/models/${model}:streamGenerateContent?alt=sse`,
    good: turns(asked),
    bad: gemini,
  },
  { ...completions, name: "OpenAI Chat", wire: openaiOwnChat },
  { ...completions, name: "Mistral", wire: mistralChat },
  { ...completions, name: "Groq", wire: groqChat },
  { ...completions, name: "DeepSeek", wire: deepseekChat },
  { ...completions, name: "Ollama", wire: ollamaChat },
])("$name", ({ wire, path, good, bad }) => {
  test("takes a good request, and refuses one for each of its rules", async () => {
    const send = await start(wire, path);
    expect(await send(good)).toMatchObject({ status: 200 });
    const changes = { key: { key: "wrong" }, model: { model: "nothing" }, ...bad };
    for (const { name, source, status = 400 } of wire.rules) {
      const reply = await send({ ...good, ...changes[name] });
      expect([reply.rule, reply.status]).toEqual([name, status]);
      expect(source, name).toMatch(/^https:\/\//);
    }
  });
});

test("Anthropic takes a thinking block behind what it was made behind", async () => {
  const send = await start(anthropicMessages, () => "/messages");
  await send(said(hi));
  expect(await send(said(hi, thinking("signed"), hi))).toMatchObject({ status: 200 });
});

test("Ollama drops the oldest messages of a thread that is too long, and says nothing", async () => {
  const send = await start(ollamaChat, completions.path, 4096);
  const system = { role: "system", content: "Be brief." };
  const reply = await send(said(system, user(LONG), assistant("Yes."), hi));
  expect(reply.status).toBe(200);
  expect(reply.truncated.messages).toEqual([system, assistant("Yes."), hi]);
});
