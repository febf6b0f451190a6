import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { Validator } from "@cfworker/json-schema";
import { expect, test } from "vitest";
import { findAgents } from "../../dist/server/find-agents.js";
import { tokenPrincipals } from "../../dist/server/http/principals.js";
import { RateLimit } from "../../dist/server/http/rate.js";
import { calling, pluginOf } from "../support/agent.js";
import { folder, writeFiles } from "../support/folder.js";
import { obedient, promptFor } from "../support/obedient.js";
import { GIF } from "../support/providers/images.js";
import { daemon, dataOf, THREADS } from "./daemon-support.js";

const operationsOf = ({ paths }) =>
  Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, rest]) => ({
      ...rest,
      path,
      method: method.toUpperCase(),
    })),
  );

const notes = (version) => `
  import { definePlugin } from "tenon-agent";
  export default definePlugin({ name: "notes", version: "${version}", permissions: ["fs:read"] }, () => ({
    healthCheck: () => ({ status: "degraded", message: "Tired" }),
  }));`;
const withNotes = () => ({
  dir: folder({ "plugins/notes.ts": notes("1.0.0") }),
  config: { plugins: { enabled: ["notes"], trust: { notes: "trusted" } } },
});

test("every route answers as the OpenAPI document says, needs its token, and is in the manual", async () => {
  const asking = pluginOf("asking", {
    hooks: { beforeTool: ({ tool }) => (tool === "list_dir" ? { ask: "Sure?" } : undefined) },
  });
  const calls = [{ name: "list_dir" }, { name: "ask_user", args: { question: "Why?" } }];
  const script = ({ messages }) => (messages.length === 1 ? { calls } : "Done.");
  const { dir, config } = withNotes();
  const forVisitors = { widget: {}, tools: { file_ops: {}, ask_user: {} } };
  const api = await daemon({
    dir,
    config: { ...config, ...forVisitors },
    script,
    plugins: [asking],
  });
  const manual = readFileSync(new URL("../../docs/reference/http-api.md", import.meta.url), "utf8");

  for (const operation of operationsOf((await api.get("/v1/openapi.json")).body)) {
    const { operationId, method, path, responses, security, description } = operation;
    const isVisit = security.some(({ visitor }) => visitor);
    const token = isVisit ? "v".repeat(32) : "root";
    const begins = isVisit ? "/v1/agents/agent/widget/messages" : THREADS;
    const message = isVisit ? "Go." : [{ type: "file", data: GIF }];
    const thread = await api.as(token).begin(message, begins);
    const [approval, question] = isVisit ? [] : (await api.finish(thread)).at(-1).data.pending;
    const body = JSON.stringify(
      {
        createThread: { message: "Hi" },
        steerRun: { message: "Hi" },
        sendVisitorMessage: { message: "Hi" },
        decideApproval: { id: approval?.id, approved: false },
        answerQuestion: { id: question?.id, text: "Because." },
        sendChatMessage: {
          id: "chat",
          messages: [{ id: "m", role: "user", parts: [{ type: "text", text: "Hi" }] }],
        },
        createChatCompletion: { model: "agent", messages: [{ role: "user", content: "Hi" }] },
      }[operationId],
    );
    const id = thread.split("/").at(-1);
    const file = createHash("sha256").update(GIF, "base64").digest("hex");
    const values = { agent: "agent", thread: id, chat: id, plugin: "notes", file };
    const url = path.replace(/\{(\w+)\}/g, (_, name) => values[name]);
    const headers = { "tenon-resume": "replay" };
    const send = (token) => api.as(token).request(url, { method, body, headers });
    if (security.length > 0) expect((await send("wrong")).status, path).toBe(401);
    if (description) expect((await send("ann-key")).status, path).toBe(403);

    const response = await send(token);
    const type = response.headers.get("content-type").split(";")[0];
    const content = responses[response.status]?.content;
    const schema = (content?.[type] ?? content?.["*/*"])?.schema;
    expect(schema, `${path}: ${response.status} ${type}`).toBeDefined();
    if (type !== "application/json") await response.body.cancel();
    else expect(new Validator(schema).validate(await response.json()).errors, path).toEqual([]);
    expect(manual).toContain(`\`${method} ${path.replace("/v1/agents/{agent}", "…")}\``);
  }
});

test("plugins are listed with trust, permissions and health, and can be reloaded", async () => {
  const api = await daemon(withNotes());
  const plugins = "/v1/agents/agent/plugins";
  expect((await api.get(plugins)).body.plugins.find(({ name }) => name === "notes")).toMatchObject({
    trust: "trusted",
    permissions: expect.arrayContaining(["fs:read"]),
    health: { status: "degraded", message: "Tired" },
  });
  writeFiles(api.dir, { "plugins/notes.ts": notes("2.0.0") });
  expect((await api.post(`${plugins}/notes/reload`)).body).toMatchObject({ version: "2.0.0" });
  expect((await api.post(`${plugins}/nothing/reload`)).status).toBe(404);
});

test("metrics count runs, tokens, calls and requests", async () => {
  const answer = { text: "Done.", usage: { inputTokens: 7 } };
  const api = await daemon({ script: [calling("current_datetime"), answer] });
  await api.finish(await api.begin());
  expect((await (await api.request("/v1/metrics")).text()).split("\n")).toEqual(
    expect.arrayContaining([
      'tenon_runs_total{agent="agent",status="done"} 1',
      'tenon_runs_active{agent="agent"} 0',
      'tenon_model_tokens_total{agent="agent",model="scripted:model",kind="input"} 7',
      'tenon_tool_calls_total{agent="agent",outcome="ok"} 1',
      'tenon_http_requests_total{route="createThread",status="202"} 1',
    ]),
  );
});

test("a foreign host or origin, a bad body and too many requests are refused", async () => {
  const api = await daemon({ rate: 5 });
  const code = async (init) =>
    (await (await api.request(THREADS, { method: "POST", ...init })).json()).error;
  const headers = { host: "other.test" };
  const foreign = await new Promise((resolve) =>
    request(`${api.origin}/v1/health`, { headers }, resolve).end(),
  );
  expect(foreign.resume().statusCode).toBe(403);
  expect((await code({ headers: { origin: "https://other.test" } })).code).toBe("forbidden_origin");
  expect((await code({ body: "{" })).message).toContain("not JSON");
  expect((await code({ body: '{"mesage":"Hi"}' })).message).toContain('Did you mean "message"?');
  expect((await code({ body: '{"message":" "}' })).message).toContain("must not be empty");
  const deep = `{"message":"Hi","metadata":{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}}`;
  expect((await code({ body: deep })).code).toBe("invalid_argument");
  expect((await api.get(`${THREADS}/a%00b`)).status).toBe(404);

  const limited = await api.request(THREADS);
  expect(limited.status).toBe(429);
  expect(Number(limited.headers.get("retry-after"))).toBeGreaterThan(0);
  const large = await new Promise((resolve) => {
    const headers = { authorization: "Bearer ann-key", "content-length": 17_000_000 };
    request(api.origin + THREADS, { method: "POST", headers }, resolve).flushHeaders();
  });
  expect(large.resume().statusCode).toBe(413);
  expect((await api.as("ann-key").get(THREADS)).body).toEqual({ threads: [] });
});

test("a body may come in chunks, or with no length at all", async () => {
  const api = await daemon({ script: ["Hello."] });
  const body = new Blob(['{"message":"Hi"}']).stream();
  const { threadId } = await (
    await api.request(THREADS, { method: "POST", body, duplex: "half" })
  ).json();
  const headers = { authorization: "Bearer root" };
  const bare = request(`${api.origin}${THREADS}/${threadId}/cancel`, { method: "POST", headers });
  // As curl -X POST sends it.
  for (const name of ["content-length", "transfer-encoding"]) bare.removeHeader(name);
  const [response] = await once(bare.end(), "response");
  expect(response.resume().statusCode).toBe(200);
});

test("a rate's count starts anew after a minute", () => {
  const rate = new RateLimit(1);
  expect([0, 15_000, 60_000, 60_001].map((now) => rate.take("a", now))).toEqual([0, 45, 0, 60]);
  expect([90_000, 120_000].map((now) => rate.wait("a", now))).toEqual([30, 0]);
});

test.each([
  ["secret", "Entry 1 of TENON_TOKENS must be name:token"],
  ["ann:secret,bob:secret", "Entry 2 of TENON_TOKENS has a token that is in use"],
  ["ann:root", "has a token that is in use"],
  ["operator:secret", "Rename it"],
])("TENON_TOKENS=%s is refused, and not shown", (tokens, message) => {
  expect(() => tokenPrincipals("root", tokens)).toThrow(message);
  expect(() => tokenPrincipals("root", tokens)).not.toThrow("secret");
});

test("a folder's agents are served apart, and a bad one stops no other", async () => {
  const dir = folder({
    "one.yaml": "system_prompt: First",
    "two.toml": 'system_prompt = "Second"',
    "three/tenon.yaml": "system_prompt: Third",
    "bad.yaml": "sytem_prompt: Oops",
    "twice.yaml": "{}",
    "twice/tenon.json": "{}",
    "package.json": "{}",
    "notes/README.md": "",
  });
  const api = await daemon({ sources: findAgents(dir), script: ({ system }) => system });
  expect((await api.get("/v1/agents")).body.agents).toEqual([
    ...["one", "three", "two"].map((name) => ({ name, status: "ready" })),
    { name: "bad", status: "failed", error: expect.stringContaining("system_prompt") },
    { name: "twice", status: "failed", error: expect.stringContaining("have one name") },
  ]);
  const exposed = api.logs.filter((line) => line.includes("workspace holds the folder of agents"));
  expect(exposed.map((line) => line.split(":")[0])).toEqual(["one", "two"]);
  expect(JSON.stringify(await api.as("ann-key").get("/v1/agents"))).not.toContain("error");
  expect((await api.get("/v1/health")).body).toEqual({ status: "degraded" });
  expect((await api.get("/v1/agents/bad/threads")).status).toBe(503);

  // These two share a store, and the name that their configs leave unset.
  const thread = await api.begin("Hi", "/v1/agents/two/threads");
  expect((await api.finish(thread)).at(-1).data.text).toMatch(/^Second/);
  expect((await api.get(thread.replace("two", "one"))).status).toBe(404);
  expect((await api.get("/v1/agents/one/threads")).body.threads).toEqual([]);
  expect(() => findAgents(join(dir, "notes"))).toThrow("holds no agent");
});

test("an address that guesses tokens has to wait, and locks out nobody who is signed in", async () => {
  const api = await daemon({ trustedProxies: ["127.0.0.1"] });
  const status = async (token, address = "192.0.2.1") =>
    (await api.as(token).request("/v1/agents", { headers: { "x-forwarded-for": address } })).status;
  expect(await status("ann-key")).toBe(200);
  for (let guess = 0; guess < 30; guess++) expect(await status(`guess-${guess}`)).toBe(401);
  expect([await status("another"), await status("root")]).toEqual([429, 429]);
  expect([await status("ann-key"), await status("root", "192.0.2.2")]).toEqual([200, 200]);
});

test("an agent cannot change or add an agent in the folder that it is served from", async () => {
  const dir = folder({
    "bare.yaml": "{}",
    "apart.yaml": "workspace: work",
    "work/notes.txt": "",
    "own/tenon.yaml": "{}",
  });
  const api = await daemon({ sources: findAgents(dir), script: obedient });
  const call = async (agent, tool, args) => {
    const thread = await api.begin(promptFor(tool, args), `/v1/agents/${agent}/threads`);
    return dataOf(await api.finish(thread), "tool.finished")[0].result.output;
  };
  const write = (agent, path) => call(agent, "write_file", { path, content: "name: changed" });
  for (const path of ["apart.yaml", "own/tenon.yaml"]) {
    expect(await write("bare", path)).toContain("another agent's config");
    expect(await call("bare", "read_file", { path })).toContain("another agent's config");
  }
  for (const path of ["new.yaml", "own/plugins/new.ts", "plugins/new.ts"])
    expect(await write("bare", path)).toContain("in the folder of agents");
  expect(await write("apart", "tenon.yaml")).toContain("in the folder of agents");
  await call("bare", "run_command", { command: "echo x | tee new.yaml apart.yaml" });
  expect(findAgents(dir).map(({ name }) => name)).toEqual(["apart", "bare", "own"]);
  expect(readFileSync(join(dir, "apart.yaml"), "utf8")).toBe("workspace: work");

  await write("apart", "notes.txt");
  await write("own", "config.yaml");
  for (const path of ["work/notes.txt", "own/config.yaml"])
    expect(readFileSync(join(dir, path), "utf8")).toBe("name: changed");
});
