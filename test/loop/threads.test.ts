import { expect, test } from "vitest";
import { agent, finish, gate } from "../support/agent.js";
import { lines, restart } from "./support.js";

test("a thread goes on after a restart, and resuming a finished one changes nothing", async () => {
  const first = await agent({ script: ["One."] });
  const { threadId } = await first.run("First.");
  const { run, runtime, model } = await restart(first, { script: ["Two."] });
  expect(await finish(runtime.resume(threadId))).toMatchObject({ text: "One.", events: [] });
  await run("Second.", { threadId });
  expect(model.requests.map(lines)).toEqual([["user: First.", "assistant: One.", "user: Second."]]);
});

test("the index lists and archives", async () => {
  const { run, runtime } = await agent({ script: () => "Done." });
  const { threads } = runtime;
  await run("Apples.", { threadId: "ab1", tags: ["fruit"] });
  await run("Bricks.", { threadId: "ab22" });
  expect(await threads.list({ tag: "fruit" })).toMatchObject([
    { id: "ab1", title: "Apples.", lastRun: "done" },
  ]);
  await expect(runtime.resume("zz").result).rejects.toMatchObject({ code: "thread_not_found" });
  await threads.archive("ab22");
  expect(await threads.list({ status: "archived" })).toMatchObject([{ id: "ab22" }]);
});

test("a running thread is busy, in this runtime and in another", async () => {
  const [asked, reply] = [gate(), gate()];
  const { runtime, dir } = await agent({ script: [() => reply.opened.then(asked.open())] });
  const { result } = runtime.run("Go.", { threadId: "t" });
  await asked.opened;
  for (const other of [runtime, (await agent({ dir })).runtime]) {
    await expect(finish(other.run("Me too.", { threadId: "t" }))).rejects.toMatchObject({
      code: "thread_busy",
    });
  }
  reply.open("Done.");
  expect((await result).text).toBe("Done.");
});

test("a run goes on when its reader leaves, and its events are read once", async () => {
  const { runtime } = await agent({ script: ["Done."] });
  const run = runtime.run("Go.");
  for await (const _ of run) break;
  expect((await run.result).status).toBe("done");
  await expect(finish(run)).rejects.toThrow("only once");
});
