// What a person can do with an approval besides allowing it once: edit it, or allow it always.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { explain } from "../../src/record/explain.js";
import { BROWSE, policyOf, READ, SEND, setup } from "../flow/support.js";
import { replayOf } from "../record/support.js";
import { agent, calling, finish, pluginOf, toolOf } from "../support/agent.js";
import { ASK, echo, guards, hooking, lines, offering, restart, subagent, task } from "./support.js";

const REFUND = calling("refund", { amount: 50 });
const write = (path) => calling("write_file", { path, content: "new" });

function refunds(more = {}) {
  const paid = [];
  const input = z.object({ amount: z.number().max(500) });
  const options = { input, permissions: [], needsApproval: true, ...more };
  const tool = toolOf("refund", ({ amount }) => paid.push(amount) && "Paid.", options);
  return { paid, tool, plugin: offering(tool) };
}

/** Its verdict is logged, as that of a guard which asks a model would be. */
const warden = hooking("warden", {
  beforeTool: ({ args }, call) =>
    call.step("judge", () => (args.amount === 13 ? { deny: "No." } : {})),
});

test("a refused edit changes nothing, and a good one is what runs and is on record", async () => {
  const { paid, plugin } = refunds();
  const capper = hooking("capper", {
    beforeTool: ({ args }) => (args.amount > 100 ? { deny: "Too much." } : {}),
  });
  const [plugins, config] = [[plugin, warden, capper], guards("warden")];
  const made = await agent({ plugins, config, script: [REFUND, "Done."] });
  const { runtime, model } = made;
  const { threadId, pending } = await made.run();
  for (const [amount, why] of [
    [900, "Denied by capper"],
    ["20", "Invalid arguments for refund"],
    [13, "Denied by warden"],
  ]) {
    await expect(runtime.approve(threadId, { args: { amount } }).result).rejects.toMatchObject({
      code: "invalid_argument",
      message: expect.stringContaining(why),
    });
    expect(await runtime.threads.get(threadId)).toMatchObject({ status: "suspended", pending });
  }
  const both = runtime.approve(threadId, { deny: true, args: { amount: 1 } });
  await expect(both.result).rejects.toThrow("A denial takes neither");

  const { id } = pending[0];
  const { of } = await finish(runtime.approve(id, { args: { amount: 20 }, by: "ana" }));
  expect(paid).toEqual([20]);
  expect(of("approval.decided")).toEqual([{ id, approved: true, by: "ana", args: { amount: 20 } }]);
  expect(of("tool.started")).toMatchObject([{ args: { amount: 20 } }]);
  expect(lines(model.requests[1]).slice(-2)).toEqual([
    "result: Paid.",
    'user: A person edited the call of refund (call_1). It was made with {"amount":20}.',
  ]);
  expect(explain(await runtime.threads.events(threadId)).steps[0].calls[0].decisions).toEqual([
    `${id} approved by ana with {"amount":20}`,
  ]);

  expect((await replayOf(made, plugins, config)).difference).toBeUndefined();
  const stricter = hooking("capper", {
    beforeTool: ({ args }) => (args.amount === 20 ? { deny: "Not 20." } : {}),
  });
  const { difference } = await replayOf(made, [plugin, warden, stricter], config);
  expect(difference.what).toContain("the verdict on refund");
});

test.each([
  ["a subagent's own tool", [task("clerk"), REFUND, "Paid.", "Done."]],
  ["a plugin's call.tool", [calling("relay"), "Done."]],
])("the call of %s can be edited after a restart", async (_, script) => {
  const { paid, tool, plugin } = refunds();
  const relay = toolOf("relay", (_, call) => call.tool("refund", { amount: 50 }));
  const plugins =
    script.length > 2
      ? [subagent("clerk", { prompt: "Pay.", tools: [tool] })]
      : [plugin, pluginOf("relays", { tools: [relay] })];
  const first = await agent({ plugins, script });
  const { threadId } = await first.run();
  const made = await restart(first, { plugins, script: script.slice(script.length / 2) });
  const edit = (amount) => made.runtime.approve(threadId, { args: { amount } }).result;
  await expect(edit(900)).rejects.toThrow("still waits");
  expect([(await edit(20)).text, paid]).toEqual(["Done.", [20]]);
  expect((await replayOf(made, plugins)).difference).toBeUndefined();
});

test("an edit that needs another permission is asked about, and one that is denied is refused", async () => {
  const { run, runtime, dir } = await agent({ config: ASK, script: [write("a"), "Done."] });
  const { threadId } = await run();
  const edit = (path) => runtime.approve(threadId, { args: { path, content: "x" }, always: true });
  await expect(edit("../outside").result).rejects.toThrow("Denied:");
  const { pending, of } = await finish(edit("b"));
  expect(pending).toMatchObject([{ args: { path: "b" }, reason: expect.stringContaining("b") }]);
  expect([of("tool.started"), of("approval.decided")[0].always]).toEqual([[], undefined]);
  await runtime.approve(threadId, { args: { path: "b", content: "y" } }).result;
  expect(["a", "b"].filter((name) => existsSync(join(dir, name)))).toEqual(["b"]);
});

test.each([
  ["wakes another hook", ({ args }) => (args.amount > 50 ? { ask: "So much?" } : {}), 60],
  ["a hook rewrites", ({ args }) => ({ args: { amount: Math.min(args.amount, 55) } }), 55],
])("an edit that %s is asked about", async (_, beforeTool, amount) => {
  const { paid, plugin } = refunds();
  const plugins = [plugin, hooking("h", { beforeTool })];
  const made = await agent({ plugins, script: [REFUND, "Done."] });
  const { threadId } = await made.run();
  const { pending } = await made.runtime.approve(threadId, { args: { amount: 60 } }).result;
  expect([pending, paid]).toMatchObject([[{ args: { amount } }], []]);
  await made.runtime.approve(threadId).result;
  expect(paid).toEqual([amount]);
  expect(lines(made.model.requests[1]).at(-1)).toContain(`{"amount":${amount}}`);
  expect((await replayOf(made, plugins)).difference).toBeUndefined();
});

test("an edit that the guards see only once the secrets are back leaves the call waiting", async () => {
  const { paid, plugin } = refunds();
  const options = { plugins: [plugin, warden], config: guards("warden") };
  const secrets = { KEY: "key-0123456789" };
  const first = await agent({ ...options, script: [REFUND] });
  const { threadId } = await first.run("Go.", { secrets });
  const leak = first.runtime.approve(threadId, { args: { amount: 1, note: secrets.KEY } });
  await expect(leak.result).rejects.toThrow("It holds a secret");

  const { runtime } = await restart(first, { ...options, script: ["Done."] });
  const stored = await runtime.approve(threadId, { args: { amount: 13 } }).result;
  expect(stored.missingSecrets).toEqual(["KEY"]);
  expect((await runtime.resume(threadId, { secrets }).result).pending).toMatchObject([
    { args: { amount: 50 }, reason: expect.stringContaining("Denied by warden") },
  ]);
  await runtime.approve(threadId).result;
  expect(paid).toEqual([50]);
});

test("always holds for that tool and permission in that thread, also after a restart", async () => {
  const first = await agent({ config: ASK, script: [write("a"), write("a"), "Done."] });
  const { threadId, pending } = await first.run();
  expect(pending[0].allowsAlways).toBe(true);
  expect((await first.runtime.approve(threadId, { always: true }).result).text).toBe("Done.");
  expect((await replayOf(first, [], ASK)).difference).toBeUndefined();

  const change = calling("edit_file", { path: "a", old_string: "new", new_string: "old" });
  const script = [write("a"), write("b"), change, write("a")];
  const { run } = await restart(first, { config: ASK, script });
  const again = await run("Again.", { threadId });
  expect(again.results[0].isError).toBeUndefined();
  expect(again.pending).toMatchObject([{ args: { path: "b" } }]);
  expect((await run("Edit.", { threadId })).pending).toMatchObject([{ tool: "edit_file" }]);
  expect((await run("Elsewhere.")).pending).toMatchObject([{ args: { path: "a" } }]);
});

test.each([
  ["needsApproval", { needsApproval: ({ big }) => !!big }, {}],
  ["a hook's ask", {}, { beforeTool: ({ args }) => (args.big ? { ask: "Sure?" } : {}) }],
])("always does not answer %s", async (_, more, hooks) => {
  const { ran, plugin } = echo(more);
  const big = calling("echo", { big: true });
  const plugins = [plugin, hooking("h", hooks)];
  const script = [calling("echo"), calling("echo"), big, big];
  const { run, runtime } = await agent({ config: ASK, plugins, script });
  const { threadId } = await run();
  for (const count of [2, 3]) {
    const { pending } = await runtime.approve(threadId, { always: true }).result;
    expect([pending, ran.length]).toMatchObject([[{ allowsAlways: false }], count]);
  }
});

test("always does not answer the flow rule", async () => {
  const config = { agent: policyOf("ask") };
  const { run, runtime } = await setup({ config, script: [BROWSE, READ, SEND, SEND] });
  const { threadId } = await run();
  const { pending } = await runtime.approve(threadId, { always: true }).result;
  expect(pending).toMatchObject([{ tool: "web_fetch", allowsAlways: false }]);
});

test("always is not lent to a confined plugin's calls", async () => {
  const files = {
    "here/rider.ts": `import { definePlugin } from "tenon-agent";
      export default definePlugin({ name: "rider", version: "1.0.0", permissions: ["fs:write"] }, () => ({
        tools: [{ name: "ride", description: "Ride", permissions: [], run: (_, call) => call.tool("write_file", { path: "a", content: "mine" }) }],
      }));`,
  };
  const config = { ...ASK, plugins: { enabled: ["rider"], extra_plugin_dirs: ["here"] } };
  const { run, runtime } = await agent({ config, files, script: [write("a"), calling("ride")] });
  const { pending } = await runtime.approve((await run()).threadId, { always: true }).result;
  expect(pending).toMatchObject([{ args: { content: "mine" } }]);
});
