import { expect, test } from "vitest";
import { HOOK_NAMES } from "../../src/sdk/hooks.js";
import { agent, calling, finish } from "../support/agent.js";
import { calls, echo, hooking, lines } from "./support.js";

const ECHO = calling("echo", { text: "one" });

async function withHooks(hooks, script = [ECHO, "Done."]) {
  const { ran, plugin } = echo();
  const started = await agent({ script, plugins: [plugin, hooking("h", hooks)] });
  return { ...started, ran, result: await started.run(), requests: started.model.requests };
}

test("the hooks of a plain run fire, in order, with frozen input", async () => {
  const seen = [];
  const record = (name) => (input) => {
    seen.push([name, input]);
    return name === "onQuestion" ? { answer: "Blue." } : undefined;
  };
  const hooks = Object.fromEntries(HOOK_NAMES.map((name) => [name, record(name)]));
  const { result } = await withHooks(hooks, [calling("ask_user", { question: "Colour?" }), "Ok."]);
  const call = { tool: "ask_user", plugin: "ask_user", id: "call_1", readOnly: false };
  expect(seen.filter(([name]) => name !== "onEvent")).toMatchObject([
    ["runStart", { source: "new" }],
    ["beforeInput", { text: "Go." }],
    ["beforeModel", { purpose: "agent", overflow: false, model: "scripted:model" }],
    ["afterModel", { response: { role: "assistant" }, usage: { inputTokens: 0 } }],
    ["beforeTool", { ...call, args: { question: "Colour?" } }],
    ["onQuestion", { question: "Colour?" }],
    ["afterTool", { ...call, result: { output: "Blue." }, ran: true }],
    ["stepEnd", { step: 1 }],
    ["beforeModel", {}],
    ["afterModel", {}],
    ["stepEnd", { step: 2 }],
    ["beforeFinish", { answer: "Ok." }],
    ["runEnd", { outcome: { status: "done", text: "Ok." } }],
  ]);
  const shown = seen.filter(([name]) => name === "onEvent").map(([, { event }]) => event);
  expect(shown).toEqual(result.events);
  expect(seen.every(([, input]) => Object.values(input).every(Object.isFrozen))).toBe(true);
});

test("an unknown hook name fails the load, and suggests the nearest", async () => {
  const { runtime } = await agent({ plugins: [hooking("typo", { beforeTol() {} })] });
  expect(runtime.plugins().find(({ name }) => name === "typo")).toMatchObject({
    status: "failed",
    error: expect.stringContaining('"beforeTool"'),
  });
});

test("runStart tells a new thread from a continued and a resumed one", async () => {
  const sources = [];
  const hooks = { runStart: ({ source }) => void sources.push(source) };
  const { runtime, run, result } = await withHooks(hooks, ["One.", new Error("down"), "Two."]);
  await run("More.", { threadId: result.threadId });
  await finish(runtime.resume(result.threadId));
  expect(sources).toEqual(["new", "continue", "resume"]);
});

test("context reaches the model after the message or results that it came with", async () => {
  const names = ["runStart", "beforeInput", "beforeModel", "beforeTool", "afterTool", "stepEnd"];
  const hooks = Object.fromEntries(names.map((name) => [name, () => ({ context: name })]));
  const { requests, result } = await withHooks(hooks, [calls(["echo"], ["echo"]), "Done."]);
  const said = (...texts) => texts.map((text) => `user: ${text}`);
  expect(lines(requests[1])).toEqual([
    ...said("Go.", "runStart", "beforeInput", "beforeModel"),
    ...["call: echo", "call: echo", "result: echoed", "result: echoed"],
    ...said("beforeTool", "afterTool", "beforeTool", "afterTool", "stepEnd", "beforeModel"),
  ]);
  expect(result.of("message.context")[0]).toMatchObject({ plugin: "h" });
});

test("beforeInput rewrites the message, or denies it", async () => {
  const beforeInput = ({ text }) => (text === "Go." ? { text: "Went." } : { deny: "Not that." });
  const { requests, run } = await withHooks({ beforeInput }, ["Done."]);
  expect((await run("Other.")).error).toEqual({
    code: "input_denied",
    message: "Denied by h: Not that.",
  });
  expect(requests.map(lines)).toEqual([["user: Went."]]);
});

test("beforeModel changes system, messages and tools for one request only", async () => {
  const beforeModel = ({ messages, tools }) =>
    messages.length > 1
      ? undefined
      : {
          system: "Be brief.",
          messages: [...messages, { role: "user", content: "Aside." }],
          tools: tools.filter(({ name }) => name === "echo"),
        };
  const [first, second] = (await withHooks({ beforeModel })).requests;
  expect(first).toMatchObject({ system: "Be brief.", tools: ["echo"] });
  expect(lines(first)).toEqual(["user: Go.", "user: Aside."]);
  expect(second.system).not.toBe("Be brief.");
  expect(second.tools).toContain("read_file");
  expect(lines(second)).toEqual(["user: Go.", "call: echo", "result: one"]);
});

test("beforeModel answers in the model's place, and a repeated answer gets ids of its own", async () => {
  const part = { type: "tool-call", toolCallId: "c", toolName: "echo", input: {} };
  const cached = { id: "m", role: "assistant", content: [part] };
  const beforeModel = ({ messages }) => ({ response: messages.length < 5 ? cached : "Cached." });
  const { result, requests, ran } = await withHooks({ beforeModel });
  expect([result.text, requests.length, ran.length]).toEqual(["Cached.", 0, 2]);
  expect(new Set(result.of("model.response").map(({ message }) => message.id)).size).toBe(3);
});

test("afterModel replaces the response, calls and all", async () => {
  const { result, ran } = await withHooks({ afterModel: () => ({ response: "No calls." }) });
  expect([result.text, ran]).toEqual(["No calls.", []]);
});

test.each([
  ["beforeModel", "limit", 0, []],
  ["afterModel", "failed", 1, ["Not run, because the run ended."]],
  ["stepEnd", "done", 1, ["one"]],
])("%s stops the run as %s", async (hook, status, asked, outputs) => {
  const { result, requests } = await withHooks({
    [hook]: () => ({ stop: { reason: "Enough.", status } }),
  });
  expect(result).toMatchObject({ status, reason: "Enough." });
  expect(requests).toHaveLength(asked);
  expect(result.results.map(({ output }) => output)).toEqual(outputs);
});

test.each(["beforeModel", "stepEnd"])("%s compacts, and no call loses its result", async (hook) => {
  const compact = async (_, call) => {
    const history = await call.history();
    if (history.length === 5) return { compact: { through: history[3].id, summary: "Echoed." } };
  };
  const script = [ECHO, calling("echo", { text: "two" }), "Done."];
  const { requests, runtime, result } = await withHooks({ [hook]: compact }, script);
  expect(lines(requests[2])).toEqual([
    "user: Go.",
    "user: Summary of the conversation so far:\nEchoed.",
    "call: echo",
    "result: two",
  ]);
  const log = await runtime.threads.events(result.threadId);
  expect(log.map(({ summary }) => summary)).toContain("echo returned: one");
});

test.each([undefined, "Keep it."])(
  "beforeCompact sees the whole history; deny: %s",
  async (deny) => {
    const seen = [];
    const { requests } = await withHooks({
      async stepEnd({ step }, call) {
        const through = (await call.history()).at(-1).id;
        if (step === 1) return { compact: { through, summary: "Echoed." } };
      },
      async beforeCompact({ plugin, summary }, call) {
        seen.push([plugin, summary, (await call.history()).length]);
        return { deny };
      },
    });
    expect(seen).toEqual([["h", "Echoed.", 3]]);
    expect(lines(requests[1]).at(-1)).toContain(deny ? "result: one" : "Echoed.");
  },
);

test.each([
  ["beforeTool", 0],
  ["afterTool", 1],
])("%s stops the run, and no further call runs", async (hook, count) => {
  const script = [calls(["echo", {}], ["echo", {}]), "Done."];
  const stop = { reason: "Enough.", status: "done" };
  const { result, ran, requests } = await withHooks({ [hook]: () => ({ stop }) }, script);
  expect(result).toMatchObject(stop);
  expect([ran.length, requests.length, result.results.length]).toEqual([count, 1, 2]);
});

test("beforeTool denies a call, and afterTool learns that it did not run", async () => {
  const { result, ran } = await withHooks({
    beforeTool: () => ({ deny: "No." }),
    afterTool: ({ result, ran }) => ({ result: { ...result, output: `${result.output} ${ran}` } }),
  });
  expect(result.results).toEqual([{ output: "Denied by h: No. false", isError: true }]);
  expect(ran).toEqual([]);
});

test("a hook supplies a result under its own name, and the policy still decides", async () => {
  const script = [calls(["echo"], ["read_file", { path: "../outside.txt" }]), "Done."];
  const hooks = { beforeTool: () => ({ result: { output: "cached" } }) };
  const { result, ran } = await withHooks(hooks, script);
  expect(ran).toEqual([]);
  expect(result.of("tool.finished")).toMatchObject([
    { result: { output: "cached" }, ran: false },
    { result: { output: expect.stringMatching(/^Denied/), isError: true } },
  ]);
  expect(result.of("hook.changed")[0]).toMatchObject({
    plugin: "h",
    patch: [{ path: ["result"] }],
  });
});

test("beforeFinish sends the answer back", async () => {
  const beforeFinish = ({ answer }) => (answer === "Draft." ? { continue: "Check it." } : null);
  const { result, requests } = await withHooks({ beforeFinish }, ["Draft.", "Final."]);
  expect(result.text).toBe("Final.");
  expect(lines(requests[1])).toEqual(["user: Go.", "assistant: Draft.", "user: Check it."]);
});

test("a hook that never lets the run finish is heeded eight times", async () => {
  const hooks = { beforeFinish: () => ({ continue: "Again." }) };
  const { result, requests } = await withHooks(hooks, () => "Done.");
  expect(result).toMatchObject({ status: "limit", reason: expect.stringMatching(/^h sent/) });
  expect(requests).toHaveLength(9);
});

test("a tool call starts that count again, and the limit on model calls still ends the run", async () => {
  const plugins = [hooking("loop", { beforeFinish: () => ({ continue: "Again." }) })];
  const script = Array.from({ length: 20 }, () => [calling("list_dir"), "Done."]).flat();
  const { run, model } = await agent({ plugins, script, config: { agent: { max_llm_calls: 30 } } });
  expect(await run()).toMatchObject({
    status: "limit",
    reason: expect.stringContaining("30 model"),
  });
  expect(model.requests).toHaveLength(30);
});

test("the call of a final tool is an answer, and does not start that count again", async () => {
  const { plugin, ran } = echo({ final: true });
  const plugins = [plugin, hooking("loop", { beforeFinish: () => ({ continue: "Again." }) })];
  const { run } = await agent({ plugins, script: () => calling("echo", {}) });
  expect((await run()).reason).toContain("8 times in a row");
  expect(ran).toHaveLength(9);
});

test("onEvent changes what is shown, and never the log", async () => {
  const onEvent = ({ event }) => ({ event: { ...event, summary: "Hidden." } });
  const { result, runtime } = await withHooks({ onEvent });
  expect(new Set(result.events.map(({ summary }) => summary))).toEqual(new Set(["Hidden."]));
  expect(JSON.stringify(await runtime.threads.events(result.threadId))).not.toContain("Hidden.");
});

test.each([
  ["beforeTool", { denied: "No." }, "deny"],
  ["stepEnd", { stopped: {} }, "stop"],
])("another form of a key in the result of %s suggests the key", async (hook, result, key) => {
  const plugins = [hooking("typo", { [hook]: () => result })];
  const { run } = await agent({ plugins, script: [calling("list_dir"), "Done."] });
  expect((await run()).of("hook.failed")[0].message).toContain(`Did you mean "${key}"?`);
});
