import { expect, test } from "vitest";
import { agent, calling, finish, pluginOf, toolOf } from "../support/agent.js";
import { calls, echo, fail, hooking, subagent, task } from "./support.js";

const PRIVILEGED = { agent: { protocols: { policy: { profile: "privileged" } } } };

const TILL = `
import { plugin, tool } from "tenon-agent";
@plugin({ name: "till", version: "1.0.0" })
export default class Till {
  @tool({ description: "Pay", input: { type: "object" }, permissions: [], needsApproval: async ({ amount }) => amount > 10 })
  pay({ amount }) { return "paid " + amount; }
}`;

test.each(["trusted", "standard"])("a %s class decides by the arguments", async (till) => {
  const { run, runtime } = await agent({
    config: {
      ...PRIVILEGED,
      plugins: { enabled: ["till"], extra_plugin_dirs: ["here"], trust: { till } },
    },
    files: { "here/till.ts": TILL },
    script: [calls(["pay", { amount: 5 }], ["pay", { amount: 50 }]), "Done."],
  });
  const { results, pending, threadId } = await run();
  expect(results).toEqual([{ output: "paid 5" }]);
  expect(pending).toMatchObject([
    { args: { amount: 50 }, reason: "pay needs a person's approval." },
  ]);
  expect((await finish(runtime.approve(threadId))).results).toEqual([{ output: "paid 50" }]);
});

test.each([
  ["returns nothing", () => {}, "waiting"],
  ["throws", () => fail(), "done"],
])("a function that %s does not excuse the call", async (_, needsApproval, status) => {
  const { ran, plugin } = echo({ needsApproval });
  const { run } = await agent({ plugins: [plugin], script: [calling("echo"), "Done."] });
  expect([(await run()).status, ran]).toEqual([status, []]);
});

test.each([
  ["call.tool", [calling("relay"), "Done."]],
  ["a subagent", [task("helper"), calling("echo"), "Echoed.", "Done."]],
])("a call through %s waits", async (_, script) => {
  const { ran, plugin } = echo({ needsApproval: true, permissions: [] });
  const relay = pluginOf("relays", { tools: [toolOf("relay", (_, call) => call.tool("echo"))] });
  const plugins = [plugin, relay, subagent("helper", { prompt: "Help." })];
  const { run, runtime } = await agent({ config: PRIVILEGED, plugins, script });
  const { pending, threadId } = await run();
  expect([pending, ran]).toMatchObject([[{ tool: "echo" }], []]);
  expect([(await runtime.approve(threadId).result).text, ran]).toEqual(["Done.", [{}]]);
});

test("where the run cannot wait, the call is refused", async () => {
  const { ran, plugin } = echo({ needsApproval: true, permissions: [] });
  const late = hooking("late", { afterTool: async (_, call) => void (await call.tool("echo")) });
  const script = [calling("current_datetime"), "Done."];
  const { results } = await (await agent({ plugins: [plugin, late], script })).run();
  expect([results[0].output, ran]).toEqual([expect.stringContaining("it needs approval"), []]);
});
