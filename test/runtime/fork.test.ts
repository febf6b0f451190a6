import { join } from "node:path";
import { replay } from "tenon-agent/testing";
import { expect, test } from "vitest";
import { sha256 } from "../../src/base/hash.js";
import { explain } from "../../src/record/explain.js";
import { ASK, echo, guards, hooking, lines, restart, subagent, task } from "../loop/support.js";
import { agent, calling, finish, pluginOf, toolOf } from "../support/agent.js";
import { internalsOf, onBothStores } from "../support/both-stores.js";
import { png } from "../support/providers/images.js";

const spending = (reply) => ({ ...reply, usage: { outputTokens: 5 } });

async function differenceOf({ runtime, dir }, id, plugins) {
  const options = { config: join(dir, "tenon.json"), plugins };
  return (await replay(await runtime.threads.events(id), options)).difference;
}

onBothStores(agent, (open) => {
  test("a fork has what came before a message, and outlives the original", async () => {
    const count = toolOf("count", async (_, { state }) => {
      const next = ((await state.get("n")) ?? 0) + 1;
      await state.set("n", next);
      return next;
    });
    const plugins = [pluginOf("kit", { tools: [count] }), subagent("clerk", { prompt: "Help." })];
    const script = [task("clerk"), "Helped.", calling("count"), spending({ text: "One." })];
    script.push(calling("count"), "Two.", calling("count"), spending({ text: "Other." }));
    const made = await open({ plugins, script });
    const { runtime, run, model } = made;
    const prompt = [{ type: "file", data: png(2, 2) }];
    const { threadId } = await run(prompt, { threadId: "t", user: "ann", tags: ["x"] });
    await run("Second.", { threadId });
    const messages = await runtime.threads.messages(threadId);

    const fork = await runtime.threads.fork(threadId, { before: messages[2].id });
    expect(fork).toMatchObject({ user: "ann", tags: ["x"], lastRun: "done", pending: [] });
    expect(await runtime.threads.messages(threadId)).toEqual(messages);
    await runtime.threads.delete(threadId);
    expect(await runtime.threads.messages(fork.id)).toEqual(messages.slice(0, 2));
    expect(messages[0].parts[0].url).toBe(`data:image/png;base64,${png(2, 2)}`);

    expect((await run("Instead.", { threadId: fork.id })).results).toEqual([{ output: 2 }]);
    expect(lines(model.requests.at(-1)).join()).toMatch(/One\.,user: Instead\./);
    expect((await runtime.threads.get(fork.id)).usage.outputTokens).toBe(5);
    const { steps } = explain(await runtime.threads.events(fork.id));
    expect(steps.map((step) => step.threadId.split("/")[0])).toEqual(Array(6).fill(fork.id));
    expect(await differenceOf(made, fork.id, plugins)).toBeUndefined();
  });

  /** Does `meanwhile` once, after the next call of a method of the store's. */
  function after(part, method: string, meanwhile: () => Promise<unknown>) {
    const original = part[method];
    part[method] = async (...args) => {
      part[method] = original;
      const result = await original.apply(part, args);
      await meanwhile();
      return result;
    };
  }

  test("a fork that meets a deletion keeps nothing of a forgotten user's, and gets nothing of another's", async () => {
    const { runtime, run } = await open({ script: () => "Hi." });
    const other = await open({ script: () => "Hi." });
    const { store } = internalsOf(runtime);
    const data = png(2, 2);
    const begin = () => run([{ type: "file", data }], { threadId: "t", user: "ann" });
    const owners = async () => (await runtime.threads.list()).map(({ user }) => user);
    const gone = { code: "thread_not_found" };

    await begin();
    after(store.threads, "list", () => other.runtime.threads.fork("t"));
    expect(await runtime.forget("ann")).toMatchObject({ threads: 2 });
    expect(await owners()).toEqual([]);

    // As when `forget` has come to the fork, and not yet to the original.
    await begin();
    let forkId = "";
    after(store.threads, "save", async () => {
      forkId = (await runtime.threads.list()).find(({ id }) => id !== "t").id;
      await other.runtime.threads.delete(forkId);
    });
    await expect(runtime.threads.fork("t")).rejects.toMatchObject(gone);
    expect(await store.files.get(forkId, sha256(Buffer.from(data, "base64")))).toBeUndefined();

    after(store.threads, "get", async () => {
      await other.runtime.threads.delete("t");
      await other.run("Bob's words.", { threadId: "t", user: "bob" });
    });
    await expect(runtime.threads.fork("t")).rejects.toMatchObject(gone);
    expect(await owners()).toEqual(["bob"]);
  });
});

test("a fork has no approval, waiting or always, and runs no call of the original's", async () => {
  const { plugin, ran } = echo({ needsApproval: true });
  const plugins = [plugin];
  const write = calling("write_file", { path: "a", content: "x" });
  const script = [write, calling("echo"), write];
  const made = await agent({ config: ASK, plugins, script });
  const { runtime, run } = made;
  const { threadId } = await run();
  const { pending } = await finish(runtime.approve(threadId, { always: true }));

  const fork = await runtime.threads.fork(threadId);
  expect(fork).toMatchObject({ status: "active", lastRun: "cancelled", pending: [] });
  await expect(runtime.approve(fork.id).result).rejects.toMatchObject({ code: "not_pending" });
  const resumed = await finish(runtime.resume(fork.id));
  expect([resumed.pending, ran]).toMatchObject([[{ id: `${fork.id}/3`, tool: "write_file" }], []]);
  expect(await differenceOf(made, fork.id, plugins)).toBeUndefined();
  expect((await runtime.threads.get(threadId)).pending).toEqual(pending);
});

test("a fork before a reply is answered anew, with what the hooks said of the message", async () => {
  const note = (context) => () => ({ context });
  const plugins = [hooking("notes", { beforeInput: note("Heard."), beforeModel: note("Asking.") })];
  const made = await agent({ plugins, script: ["First.", "Second."] });
  const { runtime, run, model } = made;
  const { threadId } = await run();
  const [, reply] = await runtime.threads.messages(threadId);
  const { id } = await runtime.threads.fork(threadId, { before: reply.id });
  expect((await runtime.resume(id).result).text).toBe("Second.");
  expect(lines(model.requests[1])).toEqual(lines(model.requests[0]));
  expect(await differenceOf(made, id, plugins)).toBeUndefined();

  const forking = (options) => expect(runtime.threads.fork(threadId, options)).rejects;
  await forking({ before: "nope" }).toThrow('The thread has no message "nope"');
  await forking({ befor: reply.id }).toThrow('Did you mean "before"');
  expect(await runtime.threads.list()).toHaveLength(2);
});

test("a fork at any message has the earlier ones, takes another, and replays", async () => {
  const steers = toolOf("steers", (_, { threadId }) => runtime.steer(threadId, "Also this."));
  const compacts = hooking("compacts", {
    beforeModel: ({ messages }) =>
      lines({ messages }).at(-1) === "user: Shorten."
        ? { compact: { through: messages.at(-2).id, summary: "SUMMARY" } }
        : undefined,
  });
  const plugins = [
    pluginOf("kit", { tools: [steers] }),
    echo({ needsApproval: true, permissions: [] }).plugin,
  ];
  plugins.push(compacts, subagent("clerk", { prompt: "Help." }));
  const script = [calling("steers"), calling("ask_user", { question: "Why?" }), task("clerk")];
  script.push(calling("echo"), "Helped.", "Done.", "Short.");
  const made = await agent({ plugins, script: () => script.shift() ?? "Other." });
  const { runtime, run, model } = made;
  const earlier = ["user", "assistant"].map((role) => ({ role, content: `Of the ${role}.` }));
  const { threadId } = await run("Go.", { messages: earlier });
  await runtime.answer(threadId, "Because.").result;
  await runtime.approve(threadId).result;
  await run("Shorten.", { threadId });
  const messages = await runtime.threads.messages(threadId);
  expect(messages.map(({ role }) => role[0]).join("")).toBe("uauauauaua");

  const said = (list) => list.flatMap(({ id, parts }) => (parts.length ? id : []));
  for (const [index, { id: before } = {}] of [...messages, undefined].entries()) {
    const { id } = await runtime.threads.fork(threadId, { before });
    expect(said(await runtime.threads.messages(id))).toEqual(said(messages.slice(0, index)));
    expect((await run("Next.", { threadId: id })).text).toBe("Other.");
    expect(lines(model.requests.at(-1)).join().includes("SUMMARY"), before).toBe(!before);
    expect(await differenceOf(made, id, plugins), `${index}`).toBeUndefined();
  }
});

test("even a fork before the first message keeps the guards and the marks", async () => {
  const tools = [
    toolOf("read", () => "Read.", { flow: ["private", "outside"] }),
    toolOf("post", () => "Sent.", { flow: ["sends"] }),
  ];
  const plugins = [pluginOf("kit", { tools }), hooking("guard", { beforeTool() {} })];
  const flow = { agent: { protocols: { policy: { profile: "guarded" } } } };
  const script = [calling("read"), "Done.", calling("post")];
  const made = await agent({ config: { ...flow, ...guards("guard") }, plugins, script });
  const { threadId } = await made.run();
  const [{ id: before }] = await made.runtime.threads.messages(threadId);
  const [one, other] = await Promise.all(
    [1, 2].map(() => made.runtime.threads.fork(threadId, { before })),
  );
  expect(await made.runtime.threads.messages(one.id)).toEqual([]);
  const { pending } = await made.run("Post it.", { threadId: one.id });
  expect(pending[0].reason).toContain("outside text, from read");
  expect((await made.runtime.threads.get(one.id)).title).toBe("Post it.");
  expect(explain(await made.runtime.threads.events(one.id)).marks).toHaveLength(2);
  expect(await differenceOf(made, one.id, plugins)).toBeUndefined();

  const { run } = await restart(made, { config: flow, plugins });
  await expect(run("Go.", { threadId: other.id })).rejects.toThrow("under the guard guard");
});
