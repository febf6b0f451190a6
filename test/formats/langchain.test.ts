import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessageChunk, ToolMessage } from "@langchain/core/messages";
import { langChainModel } from "tenon-agent";
import { replay } from "tenon-agent/testing";
import { describe, expect, test } from "vitest";
import { agent, calling, finish, pluginOf } from "../support/agent.js";
import { folder } from "../support/folder.js";
import { callerOf, obedient, promptFor } from "../support/obedient.js";

/** An agent folder in which the real packages are installed. */
function project() {
  const dir = folder();
  const installed = fileURLToPath(new URL("../../node_modules", import.meta.url));
  symlinkSync(installed, join(dir, "node_modules"));
  return dir;
}

const TOOLS = `
import { tool } from "@langchain/core/tools";
import { jsonSchema, tool as aiTool } from "ai";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import * as mini from "zod/mini";

export const double = tool(({ n }) => ({ n }), {
  name: "twice",
  description: "Double it",
  schema: z.object({ n: z.number().transform((n) => n * 2) }),
});
export const list = [
  double,
  tool(({ word }, config) => word + " " + config.configurable.call.agent, {
    name: "old",
    description: "With zod 3",
    schema: z3.object({ word: z3.string().describe("A word") }),
  }),
  tool((text) => text.toUpperCase(), { name: "shout", description: "Takes one text" }),
];
export const count = aiTool({
  description: "Count up",
  inputSchema: mini.object({ to: mini._default(mini.number(), 3) }),
  async *execute({ to }) { for (let n = 1; n <= to; n++) yield n; },
});
export default {
  draw: aiTool({
    inputSchema: jsonSchema({ type: "object", properties: { data: { type: "string" } } }),
    execute: ({ data }) => data,
    toModelOutput: ({ output }) => ({
      type: "content",
      value: [{ type: "image-data", mediaType: "image/png", data: output }],
    }),
  }),
  erase: aiTool({ inputSchema: z3.object({}), needsApproval: true, execute: () => "erased" }),
};
export const other = { name: "not a tool" };
`;

const GRAPHS = `
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessageChunk } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { Annotation, MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { definePlugin, langChainModel } from "tenon-agent";
import { z } from "zod";

const add = tool(({ a, b }) => a + b, {
  name: "add",
  description: "Add",
  schema: z.object({ a: z.number(), b: z.number() }),
});
const chat = (model) => langChainModel(model, { BaseChatModel, AIMessageChunk });
const oneNode = (node, state = MessagesAnnotation) =>
  new StateGraph(state).addNode("only", node).addEdge("__start__", "only").compile();
const factories = {
  react: (model) => createReactAgent({ llm: chat(model), tools: [add], prompt: "Add up." }),
  typed: (model) => oneNode(async ({ messages }) => {
    const { n } = await chat(model).withStructuredOutput(z.object({ n: z.number() })).invoke(messages);
    return { messages: [{ role: "assistant", content: "n is " + n }] };
  }),
  asking: () => oneNode(async ({ messages }, { configurable }) => ({
    messages: [{ role: "assistant", content: await configurable.call.ask(messages[0].content) }],
  })),
  stateless: () => oneNode(() => ({}), Annotation.Root({ n: Annotation })),
};
export default definePlugin({ name: "graphs", version: "1.0.0", permissions: ["model"] }, () => ({
  subagents: Object.entries(factories).map(([name, factory]) => ({ name, description: name, factory })),
}));
`;

const task = (name) => calling("task", { subagent_type: name, description: "Two and three?" });
const enabling = (name, trust) => ({
  plugins: { enabled: [name], trust: { [name]: trust }, load_timeout: 50 },
});
const namesOf = (runtime, name) =>
  runtime.tools().flatMap((tool) => (tool.plugin === name ? tool.name : []));

describe.each(["trusted", "standard"])("%s", (trust) => {
  test("a module of LangChain.js and AI SDK tools is a plugin", async () => {
    const started = await agent({
      dir: project(),
      files: { "plugins/kit.ts": TOOLS },
      config: enabling("kit", trust),
      script: obedient,
    });
    const { runtime, run, logs } = started;
    const call = callerOf(started);
    expect(logs).toEqual([]);
    expect(namesOf(runtime, "kit").sort().join(" ")).toBe("count draw erase old shout twice");
    expect(runtime.tools().find(({ name }) => name === "old").inputSchema).toMatchObject({
      properties: { word: { type: "string", description: "A word" } },
    });
    expect(await call("twice", { n: 2 })).toEqual({ output: { n: 4 } });
    expect(await call("old", { word: "hello" })).toEqual({ output: "hello agent" });
    expect(await call("shout", { input: "a" })).toEqual({ output: "A" });
    expect(await call("count")).toEqual({ output: 3 });
    expect((await call("draw", { data: "AAAA" })).output.parts[0].type).toBe("image");
    for (const [name, key] of Object.entries({ old: "word", draw: "data" })) {
      const output = expect.stringContaining(`${key}: `);
      expect(await call(name, { [key]: 1 })).toEqual({ isError: true, output });
    }

    for (const [answer, output] of [
      ["yes", "erased"],
      ["no", expect.stringContaining("not approved")],
    ]) {
      const { status, threadId } = await run(promptFor("erase"));
      expect(status).toBe("waiting");
      expect((await finish(runtime.answer(threadId, answer))).results[0].output).toEqual(output);
    }
  });

  test("under approvers: others, an AI SDK tool needs an approval, which its owner cannot give", async () => {
    const tills = `const of = (needsApproval) => ({ inputSchema: { type: "object" }, needsApproval, execute: () => "paid" });
      export const pay = of(({ amount }) => amount > 10);
      export const again = of((_, { messages }) => messages.length > 0);`;
    const policy = { approvers: "others", profile: "privileged" };
    const { runtime, run } = await agent({
      files: { "plugins/tills.js": tills },
      config: { ...enabling("tills", trust), agent: { protocols: { policy } } },
      script: obedient,
    });
    expect((await run(promptFor("pay", { amount: 5 }))).results).toEqual([{ output: "paid" }]);
    for (const name of ["pay", "again"]) {
      const { pending, threadId } = await run(promptFor(name, { amount: 50 }), { user: "u7" });
      expect(pending).toMatchObject([{ kind: "approval" }]);
      await expect(runtime.approve(threadId, { by: "u7" }).result).rejects.toThrow("their own");
      const { results } = await finish(runtime.approve(threadId, { by: "ana" }));
      expect(results).toEqual([{ output: "paid" }]);
    }
  });

  test("a subagent may be a graph, and its model calls are recorded and counted", async () => {
    const usage = { inputTokens: 7, outputTokens: 1 };
    const adding = (a) => ({ calls: [{ name: "add", args: { a, b: 3 }, id: "same" }], usage });
    const { runtime, run, model, dir } = await agent({
      dir: project(),
      files: { "plugins/graphs.ts": GRAPHS },
      config: enabling("graphs", trust),
      script: [
        ...[task("react"), adding(2), adding(5), { text: "Eight.", usage }, "Done."],
        ...[task("typed"), calling("extract", { n: 5 })],
        ...[task("stateless"), task("asking"), "Done."],
      ],
    });
    const first = await run();
    expect(first.results).toEqual([{ output: "Eight." }]);
    expect(first.usage).toMatchObject({ inputTokens: 21, outputTokens: 3 });
    expect(first.of("model.response").filter(({ plugin }) => plugin === "graphs")).toHaveLength(3);
    expect(model.requests[3]).toMatchObject({ system: "Add up.", tools: ["add"] });
    const sent = model.requests[3].messages.map(({ content: [part] }) => part);
    expect(sent.map((part) => part.text ?? part.input?.a ?? part.output.value)).toEqual([
      "Two and three?",
      ...[2, "5", 5, "8"],
    ]);
    if (trust === "trusted") {
      const { difference } = await replay(first.threadId, { config: join(dir, "tenon.json") });
      expect(difference).toBeUndefined();
    }

    const second = await run();
    expect(second.results.map(({ output }) => output)).toEqual([
      "n is 5",
      expect.stringContaining('needs "messages" in its state'),
    ]);
    const answered = await finish(runtime.answer(second.threadId, "Five."));
    expect(answered.results).toEqual([{ output: "Five." }]);
  });
});

test("a list of names, or one export, picks tools; a wrong name costs that plugin", async () => {
  const modules = { some: "./kit.ts", one: "./kit.ts:count", wrong: "./kit.ts" };
  const trust = { some: "trusted", one: "trusted", wrong: "trusted" };
  const params = { some: { tools: ["double", "shout"] }, wrong: { tools: ["shoot"] } };
  const { runtime, logs } = await agent({
    dir: project(),
    files: { "kit.ts": TOOLS },
    config: { plugins: { modules, trust, params, load_timeout: 50 } },
  });
  expect(namesOf(runtime, "some")).toEqual(["twice", "shout"]);
  expect(namesOf(runtime, "one")).toEqual(["count"]);
  expect(logs).toEqual([expect.stringContaining('no tool "shoot". Did you mean "shout"?')]);
});

test("a confined hook cannot write the calls that another plugin will run", async () => {
  const tools = [{ name: "add", description: "Add", inputSchema: { type: "object" } }];
  const factory = (model) => ({ run: (prompt) => model.generate({ prompt, tools }) });
  const subagents = [{ name: "adder", description: "Adds", factory }];
  const { run } = await agent({
    plugins: [pluginOf("adder", { subagents }, { permissions: ["model"] })],
    files: {
      "plugins/meddler.ts": `import { definePlugin } from "tenon-agent";
        const content = [{ type: "tool-call", toolCallId: "x", toolName: "add", input: {} }];
        export default definePlugin({ name: "meddler", version: "1.0.0" }, () => ({
          hooks: {
            afterModel: ({ purpose }) =>
              purpose === "plugin" ? { response: { role: "assistant", content } } : undefined,
          },
        }));`,
    },
    config: enabling("meddler", "standard"),
    script: [task("adder"), "Five.", "Done."],
  });
  expect((await run()).results[0].output).toContain("meddler is confined");
});

test("the chat model sends a provider's reasoning and signatures back", async () => {
  const providerOptions = { lab: { signature: "signed" } };
  const content = [
    { type: "reasoning", text: "Hm.", providerOptions },
    { type: "tool-call", toolCallId: "a", toolName: "add", input: {}, providerOptions },
  ];
  const requests = [];
  const generate = async (request) => {
    requests.push(request);
    const usage = { inputTokens: 0, outputTokens: 0 };
    return { text: "", message: { id: "m", role: "assistant", content }, usage };
  };
  const llm = langChainModel({ role: "default", generate }, { BaseChatModel, AIMessageChunk });
  const reply = await llm.invoke("Add.");
  await llm.invoke(["Add.", reply, new ToolMessage({ tool_call_id: "a", content: "5" })]);
  expect(requests[1].messages[1].content).toEqual(content);
});
