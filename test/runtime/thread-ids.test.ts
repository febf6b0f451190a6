import { randomUUID } from "node:crypto";
import { createHandler } from "tenon-agent/server";
import { expect, test } from "vitest";
import { INTERNALS } from "../../src/runtime/internals.js";
import { agent, calling, pluginOf, toolOf } from "../support/agent.js";
import { tenon } from "../support/cli.js";

const NOT_FOUND = { code: "thread_not_found" };

/** An agent whose first `count` runs each wait for the approval of a refund. */
async function refunding(count: number, ...then: unknown[]) {
  const paid: string[] = [];
  const refund = toolOf("refund", (_, call) => `${paid.push(call.threadId)}`, {
    needsApproval: true,
  });
  const script = [...Array.from({ length: count }, () => calling("refund")), ...then];
  return { paid, ...(await agent({ script, plugins: [pluginOf("shop", { tools: [refund] })] })) };
}

test.each([
  ["user-77", "user-7"],
  ["3f2a9c10", "3f2a"],
  ["6f1c2a3b-9d4e-4f50-8a61-7b2c3d4e5f60", "6f1c2a3b"],
  ["acme", "acme/orders"],
  ["acme", "acme/orders/1"],
  ["acme", "acme/"],
])("the thread %s is not reached as %s", async (threadId, other) => {
  const { runtime, run, paid } = await refunding(1, "Paid.");
  await run("Refund", { threadId });
  const { threads } = runtime;
  const attempts = [
    () => runtime.approve(other).result,
    () => runtime.approve(`${other}/1`).result,
    () => runtime.answer(other, "Yes").result,
    () => runtime.resume(other).result,
    () => runtime.cancel(other),
    ...[threads.get, threads.events, threads.archive].map((method) => () => method(other)),
  ];
  for (const attempt of attempts) await expect(attempt()).rejects.toMatchObject(NOT_FOUND);
  expect(paid).toEqual([]);
  await runtime.approve(`${threadId}/1`).result;
  expect(paid).toEqual([threadId]);
});

test("a number after a slash must be that of an approval or a question", async () => {
  const { runtime, run } = await refunding(1);
  await run("Refund", { threadId: "acme" });
  await expect(runtime.cancel("acme/7")).rejects.toMatchObject(NOT_FOUND);
  await expect(runtime.resume("acme/7").result).rejects.toMatchObject(NOT_FOUND);
  await expect(runtime.approve("acme/7").result).rejects.toMatchObject({ code: "not_pending" });
  expect(await runtime.threads.get("acme/1")).toMatchObject({ id: "acme", lastRun: "waiting" });
});

test("a prefix stands for an id that Tenon made, whatever chosen ids begin alike", async () => {
  const { runtime, run, paid } = await refunding(3, "Paid.", "Paid.", "Again.");
  const { threadId: made } = await runtime.run("Refund").result;
  const start = made.slice(0, 8);
  await run("Refund", { threadId: start + randomUUID().slice(8) });
  await run("Refund", { threadId: start.slice(0, 4) });

  await runtime.approve(start.slice(0, 4)).result;
  await runtime.approve(`${start}/1`).result;
  expect(paid).toEqual([start.slice(0, 4), made]);
  await run("Once more", { threadId: made });
  expect((await runtime.threads.get(start)).id).toBe(made);
});

test("a prefix that fits several of Tenon's ids stands for none", async () => {
  const { runtime } = await agent();
  for (const start of ["abcda", "abcdb"])
    await runtime[INTERNALS].store.threads.save(start + randomUUID().slice(5), {});
  await expect(runtime.threads.get("abcd")).rejects.toThrow("fits several threads");
  expect((await runtime.threads.get("abcdb")).id).toMatch(/^abcdb/);
});

test("a prefix of any length finds a thread, and only a long one deletes it", async () => {
  const { runtime } = await refunding(1);
  const { threadId: made } = await runtime.run("Refund").result;
  await expect(runtime.threads.delete(made.slice(0, 7))).rejects.toThrow("at least 8 characters");
  expect((await runtime.threads.get(made.slice(0, 1))).lastRun).toBe("waiting");
  await runtime.threads.delete(made.slice(0, 8));
  expect(await runtime.threads.list()).toEqual([]);
});

test("the commands match a chosen id whole, and list by the last run's status", async () => {
  const { runtime, run, dir } = await refunding(1, "Hello.", "Hello.");
  for (const threadId of ["user-77", "plain", "old"]) await run("Go", { threadId });
  await runtime.threads.archive("old");
  const command = (line: string) => tenon(dir, line.split(" "));
  for (const name of ["threads show", "explain", "replay"])
    expect((await command(`${name} user-7`)).stderr).toContain('There is no thread "user-7"');

  const { stdout } = await command("threads list --status done --json");
  expect(JSON.parse(stdout)).toMatchObject([{ id: "plain" }]);
  expect(await runtime.threads.list({ status: "waiting" })).toMatchObject([{ id: "user-77" }]);
});

test("a chat client's id is a chosen one, and that of a thread begun over HTTP is not", async () => {
  const { runtime } = await agent({ config: { name: "shop" }, script: () => "Hello." });
  const handler = createHandler(runtime, { authenticate: () => ({ user: "ana" }) });
  const post = (path: string, body: unknown) =>
    handler(
      new Request(`http://localhost/v1/agents/shop/${path}`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(body),
      }),
    );
  const { threadId: made } = await (await post("threads", { message: "Hi" })).json();
  const id = made.slice(0, 8) + randomUUID().slice(8);
  const messages = [{ id: "m1", role: "user", parts: [{ type: "text", text: "Hi" }] }];
  await (await post("ui", { id, messages, trigger: "submit-message" })).text();

  expect((await runtime.threads.get(id)).id).toBe(id);
  expect((await runtime.threads.get(made.slice(0, 8))).id).toBe(made);
});
