import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agent, calling, finish, pluginOf, toolOf } from "../support/agent.js";
import { ASK, calls, echo, guards, hooking, lines, restart } from "./support.js";

const write = (path) => ["write_file", { path, content: "new" }];

test("an approval waits in the log, bound to the final arguments, across a restart", async () => {
  const moveTo = (path) =>
    hooking("h", { beforeTool: ({ args }) => ({ args: { ...args, path } }) });
  const first = await agent({ config: ASK, plugins: [moveTo("b")], script: [calls(write("a"))] });
  const { status, pending, threadId } = await first.run();
  expect(status).toBe("waiting");
  expect(pending).toMatchObject([{ kind: "approval", tool: "write_file", args: { path: "b" } }]);

  const { runtime, dir } = await restart(first, {
    config: ASK,
    plugins: [moveTo("c")],
    script: ["Done."],
  });
  expect(await runtime.threads.get(threadId)).toMatchObject({ status: "suspended", pending });
  expect(await runtime.resume(threadId).result).toMatchObject({ status: "waiting", pending });
  expect((await runtime.approve(pending[0].id).result).text).toBe("Done.");
  expect(["a", "b", "c"].filter((name) => existsSync(join(dir, name)))).toEqual(["b"]);
  await expect(runtime.approve(pending[0].id).result).rejects.toMatchObject({
    code: "not_pending",
    message: expect.stringContaining("No approval"),
  });
});

test.each([
  ["needs other permissions", "saver", ["fs:write"]],
  ["no longer says what it needs", "saver", undefined],
  ["is another plugin's", "other", ["fs:write:a"]],
])("an approved call is asked about again if its tool now %s", async (_, name, needs) => {
  const ran = [];
  const saver = (name, permissions) =>
    pluginOf(
      name,
      { tools: [toolOf("save", () => ran.push(name), { permissions })] },
      { permissions: ["fs:write"] },
    );
  const script = [calling("save")];
  const first = await agent({ config: ASK, plugins: [saver("saver", ["fs:write:a"])], script });
  const { threadId } = await first.run();
  const plugins = [saver(name, needs)];
  const { runtime } = await restart(first, { config: ASK, plugins, script: ["Done."] });
  const { status, pending } = await runtime.approve(threadId).result;
  expect([status, ran]).toEqual(["waiting", []]);
  expect(pending[0].reason).toContain(`${name} wants to`);
  expect([(await runtime.approve(threadId).result).text, ran]).toEqual(["Done.", [name]]);
});

test("two paused calls to one tool are decided in any order, and hold up no other", async () => {
  const script = [calls(write("a"), write("b"), ["current_datetime"]), "Done."];
  const { run, runtime, dir, model } = await agent({ config: ASK, script });
  const { pending, threadId, of } = await run();
  expect(of("tool.finished")).toMatchObject([{ tool: "current_datetime" }]);
  await expect(runtime.approve(threadId).result).rejects.toThrow("more than one approval");

  expect((await runtime.approve(pending[1].id).result).pending).toEqual([pending[0]]);
  expect(readFileSync(join(dir, "b"), "utf8")).toBe("new");
  await runtime.approve(threadId, { deny: true, reason: "Not a." }).result;
  expect(existsSync(join(dir, "a"))).toBe(false);
  expect(lines(model.requests[1])[4]).toBe("result: A person denied this call: Not a.");
});

test("a message sent during a pending approval denies it first", async () => {
  const { run, dir, model } = await agent({ config: ASK, script: [calls(write("a")), "Fine."] });
  const { threadId } = await run();
  const result = await run("Never mind.", { threadId });
  expect(result.of("approval.decided")).toMatchObject([{ approved: false }]);
  expect(lines(model.requests[1]).slice(1)).toEqual([
    "call: write_file",
    "result: Not run, because a new message came.",
    "user: Never mind.",
  ]);
  expect(existsSync(join(dir, "a"))).toBe(false);
});

test("a hook asks for approval, onQuestion cannot give it, and a guard can still deny", async () => {
  let closed = false;
  const { ran, plugin } = echo();
  const plugins = [
    plugin,
    hooking("h", { beforeTool: () => ({ ask: "Sure?" }), onQuestion: () => ({ answer: "yes" }) }),
    hooking("g", { beforeTool: () => (closed ? { deny: "Too late." } : undefined) }),
  ];
  const { run, runtime } = await agent({
    plugins,
    config: guards("g"),
    script: [calling("echo"), "Ok."],
  });
  const { pending, threadId } = await run();
  expect(pending).toMatchObject([{ reason: "h: Sure?" }]);
  closed = true;
  expect((await finish(runtime.approve(threadId))).results[0].output).toContain("Too late.");
  expect(ran).toEqual([]);
});

test("approvals may be given as soon as their events are seen", async () => {
  const { runtime } = await agent({
    config: ASK,
    script: [calls(write("a"), write("b")), "Done."],
  });
  const replies = [];
  for await (const { type, data } of runtime.run("Go.")) {
    if (type === "tenon.approval.requested") replies.push(runtime.approve(data.id).result);
  }
  expect((await Promise.all(replies)).map(({ status }) => status)).toEqual(["waiting", "done"]);
});

test("a question waits across a restart, and takes an answer but no approval", async () => {
  const first = await agent({ script: [calling("ask_user", { question: "Colour?" })] });
  const { pending } = await first.run();
  expect(pending).toMatchObject([{ kind: "question", question: "Colour?" }]);
  const { runtime, model } = await restart(first, { script: ["Blue it is."] });
  await expect(runtime.approve(pending[0].id).result).rejects.toThrow("question: Colour?");
  expect((await runtime.answer(pending[0].id, "Blue.").result).status).toBe("done");
  expect(lines(model.requests[0]).at(-1)).toBe("result: Blue.");
});

test.each(["beforeModel", "beforeTool", "stepEnd", "beforeFinish"])(
  "%s can wait for an answer",
  async (hook) => {
    const answers = [];
    const ask = async (_, call) => void (answers.length || answers.push(await call.ask("Well?")));
    const { ran, plugin } = echo();
    const plugins = [plugin, hooking("h", { [hook]: ask })];
    const { run, runtime } = await agent({ plugins, script: [calling("echo"), "Done."] });
    const { threadId } = await run();
    expect((await runtime.answer(threadId, "Yes.").result).text).toBe("Done.");
    expect([answers, ran.length]).toEqual([["Yes."], 1]);
  },
);

test("beforeApproval gets the reason, and a guard that fails there denies the call", async () => {
  const reasons = [];
  const beforeApproval = ({ reason }) => {
    reasons.push(reason);
    throw new Error("Broken.");
  };
  const { run } = await agent({
    config: { ...ASK, ...guards("g") },
    plugins: [hooking("g", { beforeApproval })],
    script: [calls(write("a")), "Done."],
  });
  const { text, results } = await run();
  expect(reasons).toEqual([expect.stringContaining("wants to")]);
  expect(results[0].output).toBe("Denied. The guard g failed in beforeApproval: Broken.");
  expect(text).toBe("Done.");
});
