import { expect, test, vi } from "vitest";
import { z } from "zod";
import { hooking, lines, never, offering, storedBytes } from "../loop/support.js";
import { agent, calling, finish, gate, toolOf } from "../support/agent.js";
import { crash, internalsOf, onBothStores } from "../support/both-stores.js";

const KEY = { idempotencyKey: "order-81" };
const codeOf = (promise) => promise.then(({ status }) => status).catch(({ code }) => code);
const stored = ({ events }) => events.filter(({ type }) => !/model\.(started|delta)/.test(type));
const resultOf = ({ events: _, of: _of, ...result }) => result;

/** An agent that pays once for each message, and then says how many it has had. */
function shop(more = {}, pay = vi.fn(() => "paid")) {
  const script = (request) =>
    request.messages.at(-1).role === "user"
      ? calling("pay")
      : `${lines(request).filter((line) => line.startsWith("user")).length}`;
  return { pay, options: { script, plugins: [offering(toolOf("pay", pay, more))] } };
}

onBothStores(agent, (open) => {
  test.each([undefined, "t"])("callers in two runtimes share one run in %s", async (threadId) => {
    const { pay, options } = shop();
    const [one, two] = [await open(options), await open(options)];
    const given = { ...KEY, threadId, output: z.number() };
    const all = await Promise.all([one, two, one, two].map((it) => it.run("Pay.", given)));
    await one.run("Pay again.", { threadId: all[0].threadId });
    all.push(await two.run("Pay.", given));

    expect(pay).toHaveBeenCalledTimes(2);
    expect(await one.runtime.threads.list()).toHaveLength(1);
    expect(all[0]).toMatchObject({ status: "done", output: expect.any(Number) });
    for (const run of all)
      expect([resultOf(run), stored(run)]).toEqual([resultOf(all[0]), stored(all[0])]);
  });

  test("a key is one agent's and one user's, and is for one input", async () => {
    const { pay, options } = shop();
    const it = await open(options);
    const ann = { ...KEY, metadata: { user: "ann", a: 1, b: 2 } };
    const { threadId } = await it.run("Pay.", ann);
    const again = await it.run("Pay.", { ...KEY, metadata: { b: 2, a: 1, user: "ann" } });
    expect(again.threadId).toBe(threadId);
    for (const [text, other] of [
      ["Pay more."],
      ["Pay.", { threadId: "t" }],
      ["Pay.", { tags: ["x"] }],
    ])
      expect(await codeOf(it.run(text, { ...ann, ...other }))).toBe("idempotency_conflict");
    expect(pay).toHaveBeenCalledTimes(1);

    await it.run("Pay.", { ...KEY, metadata: { user: "bob" } });
    await (await open({ ...options, config: { name: "other" } })).run("Pay.", ann);
    expect(pay).toHaveBeenCalledTimes(3);
  });

  test("a repeat sees the wait for a person, and later what came of it", async () => {
    const { pay, options } = shop({ needsApproval: true });
    const [one, two] = [await open(options), await open(options)];
    const first = await one.run("Pay.", KEY);
    expect(first.status).toBe("waiting");
    expect(resultOf(await two.run("Pay.", KEY))).toEqual(resultOf(first));
    const approved = await one.runtime.approve(first.threadId).result;
    expect(await two.run("Pay.", KEY)).toMatchObject(approved);
    expect(pay).toHaveBeenCalledTimes(1);
  });

  test("a caller who follows a run goes on with it when it is cut off", async () => {
    const { pay, options } = shop();
    const one = await open({ ...options, script: [calling("pay"), never] });
    const first = one.runtime.run("Pay.", { ...KEY, threadId: "t" });
    await vi.waitUntil(() => one.model.requests.length === 2);
    const second = (await open(options)).run("Pay.", { ...KEY, threadId: "t" });
    await crash(one.runtime, "t");
    expect(await codeOf(first.result)).toBe("interrupted");
    const { text, of } = await second;
    expect([text, of("tool.finished").length, of("run.started").length]).toEqual(["1", 1, 2]);
    expect(pay).toHaveBeenCalledTimes(1);
  });

  test.each([false, true])("a crash before the message is stored frees it: %s", async (logs) => {
    const { pay, options } = shop();
    const reached = gate();
    const beforeInput = async (_, call) => {
      if (logs) await call.step("note", () => 1);
      reached.open(call.threadId);
      await never();
    };
    const one = await open({ plugins: [hooking("stuck", { beforeInput })] });
    vi.spyOn(internalsOf(one.runtime).store.keys, "release").mockResolvedValue(undefined);
    one.runtime.run("Pay.", KEY);
    const threadId = await reached.opened;
    await crash(one.runtime, threadId);
    const two = await open(options);
    const results = [];
    for (const _ of [1, 2]) results.push(resultOf(await two.run("Pay.", KEY)));
    expect(results).toMatchObject([{ text: "1", threadId }, results[0]]);
    expect(pay).toHaveBeenCalledTimes(1);
  });
});

test("a run that could not start leaves the key free, for any input", async () => {
  const held = gate();
  const it = await agent({ script: [() => held.opened, "Second."] });
  const busy = it.run("First.", { threadId: "t" });
  expect(await codeOf(it.run("A.", { ...KEY, threadId: "t" }))).toBe("thread_busy");
  const secrets = { KEY: "sk-0123456789" };
  const leaky = { ...KEY, secrets, metadata: secrets };
  expect(await codeOf(it.run("B.", leaky))).toBe("invalid_argument");
  expect(await codeOf(it.run("C.", { ...KEY, signal: AbortSignal.abort() }))).toBe("cancelled");
  expect(await codeOf(it.run("D.", { idempotencyKey: "" }))).toBe("invalid_argument");
  held.open("First.");
  await busy;
  expect((await it.run("E.", KEY)).text).toBe("Second.");
});

test("a caller's signal ends that caller's wait, and cancel ends the run for all", async () => {
  const paid = gate();
  const { pay, options } = shop(
    {},
    vi.fn().mockReturnValueOnce(paid.opened).mockImplementation(never),
  );
  const it = await agent(options);
  const controller = new AbortController();
  const first = it.run("Pay.", { ...KEY, signal: controller.signal });
  await vi.waitUntil(() => pay.mock.calls.length);
  const second = it.run("Pay.", KEY);
  controller.abort();
  const { status, threadId } = await first;
  paid.open("paid");
  expect([status, await second]).toMatchObject(["cancelled", { threadId, text: "1" }]);
  expect((await second).of("model.delta")).toHaveLength(1);

  const both = [1, 2].map(() => it.runtime.run("Pay.", { idempotencyKey: "2", threadId: "t" }));
  await it.runtime.cancel("t");
  for (const run of both) expect((await finish(run)).status).toBe("cancelled");
});

test("secrets are no part of the input, and neither they nor the key are stored", async () => {
  const it = await agent({ script: ["Once."] });
  for (const TOKEN of ["sk-first-0123456789", "sk-second-0123456789"])
    expect((await it.run(`Use ${TOKEN}`, { ...KEY, secrets: { TOKEN } })).text).toBe("Once.");
  expect(storedBytes(it.dir)).not.toMatch(/sk-first|sk-second|order-81/);
});
