import { expect, test } from "vitest";
import { explain } from "../../src/record/explain.js";
import { guards, hooking, offering, restart, subagent, task } from "../loop/support.js";
import { replayOf } from "../record/support.js";
import { agent, calling, finish, pluginOf, toolOf } from "../support/agent.js";
import { chatServer } from "../support/providers/openai-chat.js";

const refund = toolOf("refund", () => "refunded", { permissions: [], needsApproval: true });
const toolsIn = ({ body }) => body.tools?.map((tool) => tool.function.name) ?? [];

test("a run's options outlive a restart, end with the run, and are known to replay and explain", async () => {
  const usage = { input: 1_000_000, output: 0 };
  const down = { status: 503, headers: { "retry-after": "0" } };
  const server = await chatServer([calling("refund"), down, { text: "Klaar.", usage }, "Hello."]);
  const config = {
    ...server.config,
    models: { default: "mock:usual", fallbacks: { default: ["mock:spare"] } },
    prices: { "mock:spare": { prompt: 3, completion: 3 } },
    system_prompt: "Be kind.",
    agent: { temperature: 1 },
  };
  const setup = { script: null, config, plugins: [offering(refund)] };
  const first = await agent(setup);
  const settings = { temperature: 0, stopSequences: ["END"], seed: 7, maxRetries: 0 };
  const options = { model: "mock:own", system: "Answer in Dutch.", settings, tools: ["refund"] };
  const { events } = await first.run("Refund.", { threadId: "t", ...options });
  expect(JSON.stringify(events)).not.toContain("Dutch");

  const second = await restart(first, setup);
  const { usage: spent } = await second.runtime.approve("t").result;
  await second.run("Hi.", { threadId: "t" });

  const models = server.requests.map(({ body }) => body.model);
  expect(models).toEqual(["own", "own", "spare", "usual"]);
  for (const request of server.requests.slice(0, 3)) {
    expect(request.body).toMatchObject({ temperature: 0, stop: ["END"], seed: 7 });
    expect(request.body.messages[0].content).toBe("Be kind.\n\nAnswer in Dutch.");
    expect(toolsIn(request)).toEqual(["refund"]);
  }
  const { body } = server.requests[3];
  expect([body.temperature, body.stop, body.messages[0].content]).toEqual([
    1,
    undefined,
    "Be kind.",
  ]);
  expect(toolsIn(server.requests[3])).toContain("run_command");
  expect(spent.cost ?? spent.partialCost).toBe(3);

  const { steps } = explain(await second.runtime.threads.events("t"));
  expect(steps[0].notes).toEqual([expect.stringMatching(/mock:own.*temperature 0.*tools: refund/)]);
  const report = await replayOf(second, setup.plugins, config);
  expect([report.requests, report.difference]).toEqual([4, undefined]);
});

test("a run's model also compacts, without the run's settings", async () => {
  const tooLong = { status: 400, message: "prompt is too long: 208310 tokens > 200000 maximum" };
  const long = "Words. ".repeat(3000);
  const server = await chatServer([long, long, tooLong, "A summary.", "Done."]);
  const { run } = await agent({ script: null, config: server.config });
  await run("One.", { threadId: "t" });
  await run("Two.", { threadId: "t" });
  const { of } = await run("Three.", { threadId: "t", model: "mock:own", settings: { seed: 7 } });
  expect(of("thread.compacted")).toHaveLength(1);
  const sent = server.requests.slice(2).map(({ body }) => `${body.model} ${body.seed}`);
  expect(sent).toEqual(["own 7", "own undefined", "own 7"]);
});

test("a tool that the run leaves out runs by no path", async () => {
  const ran = [];
  const noting = (name) => toolOf(name, () => ran.push(name), { permissions: [] });
  const proxy = toolOf("proxy", (_, call) => call.tool("wipe"), { permissions: [] });
  const plugins = [
    offering(noting("wipe"), proxy),
    subagent("helper", { prompt: "Help.", tools: ["wipe", noting("own"), noting("named")] }),
  ];
  const script = [
    ...[calling("wipe"), calling("proxy")],
    ...[task("general"), calling("wipe"), "No."],
    ...[task("helper"), calling("wipe"), calling("own"), calling("named"), "One.", "Done."],
  ];
  const { run, model } = await agent({ plugins, script });
  const { text } = await run("Go.", { tools: ["proxy", "task", "named"] });
  expect([text, ran]).toEqual(["Done.", ["named"]]);
  expect(new Set(model.requests.map(({ tools }) => tools.join()))).toEqual(
    new Set(["task,proxy", "named"]),
  );
});

test("a message that was denied does not lend its options to the run before it", async () => {
  const picky = hooking("picky", { beforeInput: ({ text }) => text === "No." && { deny: "no" } });
  const { run, runtime, model } = await agent({
    plugins: [picky],
    script: [new Error("Bad request"), "Done."],
  });
  await run("Go.", { threadId: "t", tools: [] });
  expect((await run("No.", { threadId: "t" })).error.code).toBe("input_denied");
  expect((await runtime.resume("t").result).text).toBe("Done.");
  expect(model.requests[1].tools).toEqual([]);
});

test.each([
  [{ tools: ["read_fiel"] }, /no tool "read_fiel". Did you mean "read_file"/],
  [{ model: "opnai:gpt" }, /no provider "opnai". Did you mean "openai"/],
  [{ model: { doStream() {} } }, /only createRuntime takes a model object/],
  [{ settings: { temprature: 0 } }, /Did you mean "temperature"/],
  [{ settings: { maxOutputTokens: 0.5 } }, /maxOutputTokens: must be a whole number/],
  [{ user: 7 }, /user: must be text/],
  [{ user: "operator" }, /the server's own/],
  [{ user: "visitor:abc" }, /the server's own/],
  [{ user: "a", metadata: { user: "b" } }, /differ/],
])("%j is refused, and leaves no thread", async (options, message) => {
  const { run, runtime } = await agent();
  const error = { code: "invalid_argument", message: expect.stringMatching(message) };
  await expect(run("Go.", options)).rejects.toMatchObject(error);
  expect(await runtime.threads.list()).toEqual([]);
});

test("a user owns a thread for good, and no other can run on it or end its wait", async () => {
  const seen = [];
  const watcher = pluginOf("watcher", {
    tools: [refund],
    hooks: { runStart: (_, call) => void seen.push(call.metadata) },
  });
  const setup = { plugins: [watcher], config: guards("watcher") };
  const first = await agent({ ...setup, script: ["Hi.", calling("refund")] });
  await first.run("Hi.", { threadId: "nobody's" });
  await first.run("Refund.", { threadId: "t", user: "u7", metadata: { plan: "pro" } });

  const { run, runtime } = await restart(first, { ...setup, script: () => "Done." });
  for (const options of [
    { threadId: "t", user: "u8" },
    { threadId: "t", metadata: { user: "u8" } },
    { threadId: "nobody's", user: "u8" },
  ])
    await expect(run("Mine.", options)).rejects.toMatchObject({ code: "thread_not_found" });
  await finish(runtime.approve("t"));
  await run("More.", { threadId: "t", metadata: { plan: "free" } });
  await run("More.", { threadId: "t", user: "u7" });

  const plans = ["pro", "pro", "free", "free"];
  expect(seen).toEqual([{}, ...plans.map((plan) => ({ plan, user: "u7" }))]);
  expect(await runtime.threads.list({ user: "u7" })).toMatchObject([{ id: "t", user: "u7" }]);
  expect(await runtime.threads.list({ user: "u8" })).toEqual([]);
});

test("metadata.user may still change from run to run, and its thread is its first user's", async () => {
  const { run, runtime } = await agent({ script: () => "Done." });
  for (const metadata of [{ user: "a" }, { user: "b" }, {}, { user: "operator" }])
    expect((await run("Hi.", { threadId: "t", metadata })).status).toBe("done");
  await expect(run("Hi.", { threadId: "t", user: "b" })).rejects.toThrow("another user");
  await run("Hi.", { threadId: "t", user: "a" });
  expect(await runtime.threads.list({ user: "a" })).toHaveLength(1);
});

test("users have a memory apart", async () => {
  const { run } = await agent({
    config: { agent: { protocols: { memory: { enabled: true } } } },
    script: ({ messages, tools }) => {
      const { role, content } = messages.at(-1);
      if (!tools.length) return '{"facts":[]}';
      const isNews = role === "user" && content[0].text.startsWith("I ");
      return isNews ? calling("remember", { text: "Cannot eat nuts" }) : "Done.";
    },
  });
  const recalled = async (options) =>
    (await run("Are nuts fine to eat?", options)).of("plugin.agent_memory.recalled").length;
  await run("I cannot eat nuts.", { user: "u7" });
  const messages = [{ role: "user", content: "Hello there." }];
  expect(await recalled({ user: "u7", messages })).toBe(1);
  expect([await recalled({ user: "u8" }), await recalled({})]).toEqual([0, 0]);
});
