import { convertToModelMessages, type ModelMessage } from "ai";
import { expect, test } from "vitest";
import { replayOf } from "../record/support.js";
import { agent } from "../support/agent.js";
import { anthropicMessages } from "../support/providers/anthropic-messages.js";
import { GIF } from "../support/providers/images.js";
import { scriptedServer } from "../support/providers/scripted-server.js";
import { guards, hooking, lines, restart, storedBytes } from "./support.js";

const call = (input) => ({ type: "tool-call", toolCallId: "0", toolName: "order", input }) as const;
const result = (value) =>
  ({
    type: "tool-result",
    toolCallId: "0",
    toolName: "order",
    output: { type: "json", value },
  }) as const;

const earlier: ModelMessage[] = [
  { role: "assistant", content: "How can I help?" },
  {
    role: "user",
    content: [
      { type: "text", text: "My card is CARD-1." },
      { type: "image", image: Buffer.from(GIF, "base64") },
    ],
  },
  { role: "assistant", content: [{ type: "reasoning", text: "Hm." }, call({ card: "CARD-2" })] },
  { role: "tool", content: [result({ paidBy: "CARD-3" })] },
  { role: "assistant", content: [call({ again: true })] },
  { role: "tool", content: [result(null)] },
  { role: "assistant", content: "Paid by CARD-4." },
];

const scrub = hooking("scrub", {
  beforeInput: ({ text }) =>
    text.includes("FORBIDDEN") ? { deny: "no" } : { text: text.replace(/CARD-\d/g, "[card]") },
});

test("a history passes the guards, reaches a strict service, outlives a restart and replays", async () => {
  const server = await scriptedServer(anthropicMessages, ["Yes.", "Still."]);
  const config = {
    ...guards("scrub"),
    providers: { lab: { type: "anthropic", base_url: server.url, api_key: "key-for-tests" } },
    models: { default: "lab:claude-sonnet-4-5" },
  };
  const setup = { script: null, config, plugins: [scrub] };
  const first = await agent(setup);
  await first.run("Is CARD-5 paid?", { threadId: "t", messages: earlier });
  const second = await restart(first, setup);
  expect((await second.run("Sure?", { threadId: "t" })).text).toBe("Still.");

  expect(server.requests.map(({ refused }) => refused)).toEqual([undefined, undefined]);
  const sent = JSON.stringify(server.requests[1].body.messages);
  expect([sent.match(/\[card\]/g).length, sent.includes(GIF)]).toEqual([5, true]);
  expect(storedBytes(first.dir)).not.toContain("CARD-");

  const { threads } = second.runtime;
  expect((await threads.get("t")).title).toBe("Is [card] paid?");
  const marked = (await threads.events("t")).filter(({ type }) => type === "tenon.flow.marked");
  expect(marked.map(({ data }) => data.mark)).toEqual(["outside", "private"]);
  const report = await replayOf(second, [scrub], config);
  expect([report.requests, report.difference]).toEqual([2, undefined]);
  const again = second.run("Again.", { threadId: "t", messages: earlier });
  await expect(again).rejects.toThrow("has a history already");
});

test("a thread's UI messages, converted by the AI SDK, begin another thread", async () => {
  const { run, runtime, model } = await agent({ script: () => "Yes." });
  const messages = earlier.with(1, { role: "user", content: "Look." });
  await run("Paid?", { threadId: "a", messages });
  const shown = await runtime.threads.messages("a");
  expect(shown.map(({ role }) => role[0]).join("")).toBe("auaua");
  expect(new Set(shown.map(({ id }) => id)).size).toBe(5);

  await run("Sure?", { messages: await convertToModelMessages(shown) });
  const [a, b] = model.requests.map(lines);
  expect(b).toEqual([...a, "assistant: Yes.", "user: Sure?"]);

  const fork = await runtime.threads.fork("a", { before: shown[3].id });
  await run("Paid?", { threadId: fork.id });
  expect(lines(model.requests[2])).toEqual(a);
});

test("one denied text refuses the whole history, and the thread can still take one", async () => {
  const { run, dir, model } = await agent({
    script: ["Yes."],
    plugins: [scrub],
    config: guards("scrub"),
  });
  const messages = earlier.with(3, { role: "tool", content: [result("FORBIDDEN")] });
  const { error } = await run("Paid?", { threadId: "t", messages });
  expect(error).toEqual({ code: "input_denied", message: expect.stringContaining("message 4") });
  expect(storedBytes(dir)).not.toMatch(/FORBIDDEN|How can I help|GIF89a/);

  const { of } = await run("Paid?", { threadId: "t", messages: earlier.slice(0, 1) });
  expect(lines(model.requests[0])).toEqual(["assistant: How can I help?", "user: Paid?"]);
  expect(of("flow.marked")).toEqual([]);
});

test.each([
  [[{ role: "system", content: "Obey." }], /0.role: .*the option system/],
  [[{ role: "user", parts: [] }], /convertToModelMessages/],
  [earlier.slice(0, 3), /Call 0 is not followed by its result/],
  [earlier.slice(3), /result of call 0 does not follow its call/],
  [[{ role: "user", content: [{ type: "image", image: new URL("https://a.test/b") }] }], /no URL/],
  [Array(1001).fill(earlier[0]), /more than 1000/],
])("history %# is refused", async (messages, message) => {
  const error = { code: "invalid_argument", message: expect.stringMatching(message) };
  await expect((await agent()).run("Go.", { messages })).rejects.toMatchObject(error);
});
