import OpenAI from "openai";
import { expect, test } from "vitest";
import { calling, pluginOf, toolOf } from "../support/agent.js";
import { chatServer } from "../support/providers/openai-chat.js";
import { daemon, THREADS } from "./daemon-support.js";

const weather = pluginOf("weather", {
  tools: [toolOf("forecast", () => "Rain, 7 °C."), toolOf("launch", () => "Launched.")],
  hooks: { beforeTool: ({ tool }) => (tool === "launch" ? { ask: "Sure?" } : undefined) },
});
const user = (content) => ({ role: "user", content });

async function chat(options) {
  const api = await daemon({ plugins: [weather], ...options });
  const clientOf = (apiKey) => new OpenAI({ baseURL: `${api.origin}/v1`, apiKey });
  const openai = clientOf("ann-key");
  const say = (messages, stream = false, client = openai) => {
    const request = { model: "agent", messages };
    return stream
      ? client.chat.completions
          .stream({ ...request, stream_options: { include_usage: true } })
          .finalChatCompletion()
      : client.chat.completions.create(request);
  };
  const threads = async () => (await api.as("ann-key").get(THREADS)).body.threads;
  return { ...api, openai, clientOf, say, threads };
}

test.each([false, true])("the openai package holds a conversation (stream: %s)", async (stream) => {
  const usage = { inputTokens: 10, outputTokens: 2 };
  const { openai, say, model, threads } = await chat({
    script: [
      { ...calling("forecast"), text: "Let me look.", usage },
      { text: "It will rain.", usage },
      "Seven degrees.",
    ],
  });
  expect((await openai.models.list()).data).toMatchObject([{ id: "agent", object: "model" }]);
  expect(await openai.models.retrieve("agent")).toMatchObject({ id: "agent", object: "model" });

  const messages = [user("Will it rain?")];
  const first = await say(messages, stream);
  const content = stream ? "Let me look.\n\nIt will rain." : "It will rain.";
  expect(first).toMatchObject({
    choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }],
    usage: { prompt_tokens: 20, completion_tokens: 4, total_tokens: 24 },
  });

  const second = await say([...messages, first.choices[0].message, user("How cold?")], stream);
  expect(second.choices[0].message.content).toBe("Seven degrees.");
  expect(JSON.stringify(model.requests[2].messages)).toContain("Rain, 7 °C.");
  expect(await threads()).toHaveLength(1);
});

test("another answer, or another principal, gets a new thread that is told the history", async () => {
  const { say, model, threads, clientOf } = await chat({ script: () => "Fine." });
  const messages = [{ role: "system", content: "Be brief." }, user([{ type: "text", text: "Hi" }])];
  const again = [...messages, (await say(messages)).choices[0].message, user("And?")];
  await say(again, false, clientOf("bob-key"));
  await say(again);
  await say(again);
  expect(model.requests.map((request) => request.messages.length)).toEqual([1, 1, 3, 1]);
  expect(model.requests[3].messages[0].content[0].text).toMatch(/Be brief\..*Hi.*Fine\..*And\?$/s);
  expect(model.requests[3].system).not.toContain("Be brief.");
  expect(await threads()).toHaveLength(2);
});

test("a question is answered by the next message, and an approval is named", async () => {
  const script = [calling("ask_user", { question: "Where?" }), calling("launch")];
  const { say, model } = await chat({ script });
  const messages = [user("Go.")];
  const { message } = (await say(messages, true)).choices[0];
  expect(message.content).toBe("Where?");
  const next = await say([...messages, message, user("Oslo")]);
  expect(model.requests[1].messages.at(-1).content[0].output.value).toBe("Oslo");
  expect(next.choices[0].message.content).toContain("A call of launch waits for approval");
});

test("text that a retry of the model repeats is streamed once", async () => {
  const server = await chatServer([{ text: "It will", cut: true }, "It will rain."]);
  const { say } = await chat({ config: server.config, model: undefined });
  expect((await say([user("Rain?")], true)).choices[0].message.content).toBe("It will rain.");
  expect(server.requests).toHaveLength(2);
});

test.each([false, true])("a failed run is an error, and is not repeated (%s)", async (stream) => {
  const { say, threads } = await chat({ script: () => new Error("The model is on fire.") });
  await expect(say([user("Hi")], stream)).rejects.toThrow("The model is on fire.");
  expect(await threads()).toHaveLength(1);
});

test("what an agent cannot do is refused with the reason", async () => {
  const { openai, threads } = await chat();
  const audio = [{ type: "input_audio", input_audio: { data: "", format: "wav" } }];
  for (const [fields, status, reason] of [
    [{ model: "gpt" }, 404, "These are: agent"],
    [{ messages: [] }, 400, "the last must be the user's"],
    [{ messages: [user(" ")] }, 400, "must not be empty"],
    [{ messages: [user(audio)] }, 400, "must be text, image_url or file"],
    [{ tools: [{ type: "function", function: { name: "f" } }] }, 400, "its own tools"],
    [{ n: 2 }, 400, "must be 1"],
  ]) {
    const request = { model: "agent", messages: [user("Hi")], ...fields };
    const error = await openai.chat.completions.create(request).catch((error) => error);
    expect(error).toMatchObject({ status, message: expect.stringContaining(reason) });
  }
  expect(await threads()).toEqual([]);
});
