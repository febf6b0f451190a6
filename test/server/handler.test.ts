import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { createHandler } from "tenon-agent/server";
import { expect, test, vi } from "vitest";
import { agent, calling, gate, pluginOf, toolOf } from "../support/agent.js";
import { folder } from "../support/folder.js";
import { daemon } from "./daemon-support.js";
import { APP, at, byCookie, mounted, settle } from "./mounted-support.js";

const THREADS = "/x/v1/agents/agent/threads";
const hello = { agent: "agent", message: "Hello" };
const idsOf = async (client, query = {}) =>
  (await client.listThreads({ agent: "agent", ...query })).threads.map(({ id }) => id);

test("only a well-formed identity with a name of its own is let in", async () => {
  const authenticate = vi.fn();
  const { ask, logs } = await mounted({ options: { authenticate } });
  const statusOf = async (found, path = THREADS) => {
    authenticate.mockResolvedValue(found);
    return (await ask("", path)).status;
  };
  for (const nobody of [undefined, null, false]) expect(await statusOf(nobody)).toBe(401);
  const nonsense = [true, "ann", {}, [], { user: 7 }, { user: "" }, { user: "a\nb" }];
  for (const found of [...nonsense, { user: "a", role: "admin" }, { user: "a", secrets: { K: 1 } }])
    expect(await statusOf(found), JSON.stringify(found)).toBe(500);
  expect(logs.at(-1)).toMatch(/authenticate failed.*secrets/);
  for (const taken of [
    { user: "operator" },
    { user: "operator", role: "approver" },
    { user: "visitor:1f", role: "operator" },
  ])
    expect(await statusOf(taken)).toBe(403);
  expect(await statusOf({ user: "ann", operator: true }, "/x/v1/metrics")).toBe(403);
  expect(await statusOf({ user: "ann", role: "operator" }, "/x/v1/metrics")).toBe(200);

  authenticate.mockRejectedValue(new Error("The sessions table is gone"));
  const response = await ask("", THREADS);
  expect([response.status, await response.text()]).toEqual([
    500,
    expect.not.stringMatching(/table/),
  ]);
  expect(logs.at(-1)).toContain("The sessions table is gone");
});

test("wrong arguments are named at once", async () => {
  const { runtime } = await agent();
  const making = (options) => () => createHandler(runtime, { authenticate: byCookie, ...options });
  expect(() => createHandler(Promise.resolve(runtime), {})).toThrow("await createRuntime()");
  expect(() => createHandler(runtime)).toThrow("needs authenticate");
  expect(making({ basepath: "/x" })).toThrow('Did you mean "basePath"');
  for (const basePath of ["x", "/:id", "/a/../b"]) expect(making({ basePath })).toThrow("a path");
  for (const origin of ["*", "null", `${APP}/`])
    expect(making({ origins: [origin] })).toThrow("an origin");
});

test("a page of another site cannot act with the user's cookie, also behind a proxy", async () => {
  const [front, other] = ["https://front.example.org", "https://other.example.org"];
  const { ask, as } = await mounted({ script: () => "Hi.", options: { origins: [front] } });
  const post = (headers) =>
    ask("ann", THREADS, { method: "POST", body: '{"message":"Hi"}', headers });
  for (const headers of [
    { origin: other },
    { origin: "null" },
    { origin: other, "sec-fetch-site": "same-site" },
    { origin: "http://app.example.org", "sec-fetch-site": "cross-site" },
    { "sec-fetch-site": "cross-site" },
  ]) {
    const response = await post(headers);
    expect(response.status, JSON.stringify(headers)).toBe(403);
    expect(response.headers.has("access-control-allow-origin")).toBe(false);
  }
  expect(await idsOf(as("ann"))).toEqual([]);

  const host = "internal:3000";
  for (const headers of [
    { origin: APP },
    { origin: APP, host, "sec-fetch-site": "same-origin" },
    { origin: APP, host, "x-forwarded-host": "app.example.org" },
  ])
    expect((await post(headers)).status, JSON.stringify(headers)).toBe(202);
  const headers = { origin: front, "sec-fetch-site": "same-site" };
  for (const response of [
    await post(headers),
    await ask("", THREADS, { method: "OPTIONS", headers }),
  ]) {
    expect(response.ok).toBe(true);
    expect(response.headers.get("access-control-allow-origin")).toBe(front);
  }
});

test("the OpenAPI document and the widget are under basePath, and visitors need no socket", async () => {
  const { ask } = await mounted({
    script: () => "Hi.",
    config: { widget: { messages_per_minute: 1 }, cors_origins: ["https://site.example.org"] },
    options: { basePath: "/x/", clientAddress: (request) => request.headers.get("x-real-ip") },
  });
  expect((await (await ask("", "/x/v1/openapi.json")).json()).servers).toEqual([{ url: "/x" }]);
  for (const path of ["/v1/health", "/xv1/health"]) expect((await ask("", path)).status).toBe(404);
  const visit = async (address, origin = "https://site.example.org") => {
    const headers = { origin, authorization: `Bearer ${"v".repeat(32)}`, "x-real-ip": address };
    const init = { method: "POST", body: '{"message":"Hi"}', headers };
    return (await ask("", "/x/v1/agents/agent/widget/messages", init)).status;
  };
  expect(await visit("192.0.2.1", "https://other.example.org")).toBe(403);
  const statuses = [await visit("192.0.2.1"), await visit("192.0.2.1"), await visit("192.0.2.2")];
  expect(statuses).toEqual([202, 429, 202]);
});

test("a thread has one owner, in code and over HTTP, and a run from code is heard live", async () => {
  const held = gate();
  const { runtime, as } = await mounted({
    script: [() => held.opened, "Two.", "Three.", "Four.", "Five."],
  });
  const run = runtime.run("Hello", { threadId: "from-code", user: "u7" });
  const types = [];
  for await (const { type } of as("u7").streamEvents({ ...at("from-code"), until: "idle" })) {
    types.push(type);
    held.open("One.");
  }
  expect(types).toContain("tenon.model.delta");
  expect(types.at(-1)).toBe("tenon.run.ended");
  await run.result;

  const begun = await as("u7").createThread(hello);
  await settle(as("u7"), begun);
  await runtime.run("Hello", { threadId: "nobodys" }).result;
  const both = [begun.threadId, "from-code"];
  expect((await runtime.threads.list({ user: "u7" })).map(({ id }) => id)).toEqual(both);
  expect(await idsOf(as("u7"))).toEqual(both);
  expect(await idsOf(as("u8"))).toEqual([]);
  await runtime.run("More", { threadId: "from-code", user: "u7" }).result;
  expect(await idsOf(as({ user: "boss", role: "operator" }))).toEqual(["from-code", "nobodys"]);
  await runtime.run("More", { threadId: "from-code", user: "u7", tags: ["served:agent/u8"] })
    .result;
  expect(await idsOf(as("u8"))).toEqual([]);
  await expect(as("u8").getThread(at("from-code"))).rejects.toMatchObject({ status: 404 });
});

test("agents that share a store stay apart, and tenon serve has the handler's threads", async () => {
  const dir = folder();
  const first = await mounted({ dir, script: () => "Hi." });
  const begun = await first.as("ann").createThread(hello);
  await settle(first.as("ann"), begun);
  await first.runtime.run("Hello", { threadId: "from-code", user: "ann" }).result;
  const tagged = await first.runtime.threads.list({ tag: "served:agent/ann" });
  expect(tagged.map(({ id }) => id)).toEqual([begun.threadId]);

  const other = (await mounted({ dir, config: { name: "other" } })).as("ann");
  expect(await idsOf(other, { agent: "other" })).toEqual([]);
  for (const thread of [begun.threadId, "from-code"])
    await expect(other.getThread({ agent: "other", thread })).rejects.toMatchObject({
      status: 404,
    });
  const served = await (await daemon({ dir })).as("ann-key").get("/v1/agents/agent/threads");
  expect(served.body.threads).toHaveLength(2);
});

test("the sign-in's secrets reach the user's runs, outrank a client's, and come again after a restart", async () => {
  const seen = [];
  const pay = toolOf("pay", (_, call) => void seen.push(call.secrets.KEY), { needsApproval: true });
  const given = { dir: folder(), plugins: [pluginOf("bank", { tools: [pay] })] };
  const ann = { user: "ann", secrets: { KEY: "the-key-of-ann" } };
  const first = await mounted({ ...given, script: [calling("pay")] });
  const begun = await first.as(ann).createThread(hello);
  const [{ id }] = (await settle(first.as(ann), begun)).at(-1).data.pending;
  await first.runtime.close();

  const client = (await mounted({ ...given, script: ["Paid."] })).as(ann);
  await client.decideApproval({
    ...at(begun),
    id,
    approved: true,
    secrets: { KEY: "made-up-key" },
  });
  expect(JSON.stringify(await settle(client, begun))).not.toContain("the-key-of-ann");
  expect(seen).toEqual(["the-key-of-ann"]);
});

test("close ends streams and leaves runs to the next handler, which resumes them unasked", async () => {
  const pay = vi.fn(() => gate().opened);
  const given = { dir: folder(), plugins: [pluginOf("bank", { tools: [toolOf("pay", pay)] })] };
  const first = await mounted({ ...given, script: () => calling("pay") });
  const { threadId } = await first.as("ann").createThread(hello);
  const fromCode = first.runtime.run("Hello");
  const stream = (await first.ask("ann", `${THREADS}/${threadId}/events`)).text();
  await vi.waitUntil(() => pay.mock.calls.length === 2, { timeout: 30_000 });
  await first.runtime.close();
  expect(await stream).toContain("tenon.run.interrupted");
  expect((await fromCode.result).status).toBe("cancelled");
  expect((await first.ask("ann", THREADS)).status).toBe(503);

  const { runtime } = await mounted({ ...given, script: ["Please check."] });
  const isDone = async () => (await runtime.threads.get(threadId)).lastRun === "done";
  await vi.waitUntil(isDone, { timeout: 30_000 });
  expect(pay).toHaveBeenCalledTimes(2);
});

test("the process keeps its globals and signals, and exits after close with a stream open", async () => {
  const dist = new URL("../../dist/", import.meta.url).href;
  const cwd = folder({
    "tenon.json": "{}",
    "main.mjs": `
      const state = () => [Request, Response, Headers, fetch, ...process.eventNames().map(String)];
      const before = state();
      const { createRuntime } = await import("${dist}index.js");
      const { createHandler } = await import("${dist}server/handler.js");
      const { scriptedModel } = await import("${dist}testing/index.js");
      const runtime = await createRuntime({ model: scriptedModel(() => new Promise(() => {})) });
      const handler = createHandler(runtime, { authenticate: () => ({ user: "ann" }) });
      const url = "${APP}/v1/agents/agent/threads";
      const begun = await handler(new Request(url, { method: "POST", body: '{"message":"Hi"}' }));
      const stream = await handler(new Request(url + "/" + (await begun.json()).threadId + "/events"));
      const changed = state().filter((it) => !before.includes(it) && it !== "exit");
      await runtime.close();
      console.log(stream.status, changed.join() || "unchanged");`,
  });
  const { stdout } = await promisify(execFile)(process.execPath, ["main.mjs"], { cwd });
  expect(stdout).toBe("200 unchanged\n");
});
