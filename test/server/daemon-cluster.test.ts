import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { calling, gate, pluginOf, toolOf } from "../support/agent.js";
import { agentFolder, startTenon } from "../support/cli.js";
import { writeFiles } from "../support/folder.js";
import { noPostgres, startPostgres } from "../support/postgres.js";
import { png } from "../support/providers/images.js";
import { client, daemon, dataOf, readAll, THREADS } from "./daemon-support.js";
import { at, mounted, settle } from "./mounted-support.js";

const never = () => gate().opened;
const until = (condition) => vi.waitUntil(condition, { timeout: 50_000, interval: 20 });

describe("daemons that share PostgreSQL", () => {
  let server: Awaited<ReturnType<typeof startPostgres>>;
  let persistence: object;
  beforeAll(async () => {
    if (noPostgres) return;
    server = await startPostgres();
    persistence = { default_backend: "postgresql", postgres_base_dsn: `${server.dsn}/postgres` };
  });
  beforeEach(({ skip }) => skip(Boolean(noPostgres), noPostgres));
  afterAll(() => server?.stop());

  const worker = ({ config = {}, ...options } = {}) =>
    daemon({ config: { ...config, persistence }, ...options });

  /** A model that says "Hello " at once, and the rest when it is let. */
  function haltingModel(rest) {
    const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
    const start = async (parts) => {
      parts.enqueue({ type: "text-start", id: "1" });
      parts.enqueue({ type: "text-delta", id: "1", delta: "Hello " });
      parts.enqueue({ type: "text-delta", id: "1", delta: await rest });
      parts.enqueue({ type: "text-end", id: "1" });
      parts.enqueue({ type: "finish", finishReason: { unified: "stop" }, usage });
      parts.close();
    };
    const doStream = async () => ({ stream: new ReadableStream({ start: (p) => void start(p) }) });
    return { specificationVersion: "v3", provider: "p", modelId: "m", supportedUrls: {}, doStream };
  }

  test("a run that one handler's code starts is heard live through another", async () => {
    const rest = gate();
    const config = { persistence };
    const [here, there] = [
      await mounted({ config, script: [() => rest.opened] }),
      await mounted({ config }),
    ];
    await Promise.all([here.as("u7").getHealth(), there.as("u7").getHealth()]);
    const threadId = randomUUID();
    here.runtime.run("Hello", { threadId, user: "u7" });
    await until(() => here.model.requests.length);
    const types = [];
    for await (const { type } of there.as("u7").streamEvents({ ...at(threadId), until: "idle" })) {
      types.push(type);
      if (type === "tenon.model.started") rest.open("Hi.");
    }
    expect(types).toContain("tenon.model.delta");
    await expect(settle(there.as("u8"), threadId)).rejects.toMatchObject({ status: 404 });
  });

  test("work that is sent to one is done by both, and no input is run twice", async () => {
    const both = [await worker({ script: () => "One." }), await worker({ script: () => "Two." })];
    const answers = [];
    await until(async () => {
      const threads = await Promise.all([1, 2, 3, 4, 5, 6].map(() => both[0].begin()));
      for (const thread of threads) answers.push((await both[0].finish(thread)).at(-1).data.text);
      return new Set(answers).size > 1;
    });
    expect(new Set(answers)).toEqual(new Set(["One.", "Two."]));
    expect(both.flatMap(({ model }) => model.requests)).toHaveLength(answers.length);
  });

  test("a message with a file runs where it arrived, and the other daemon has the file", async () => {
    const both = [await worker({ script: () => "One." }), await worker({ script: () => "Two." })];
    const data = png(200, 200, { stored: true });
    for (let round = 0; round < 6; round++) {
      const thread = await both[0].begin([{ type: "file", data }]);
      expect((await both[0].finish(thread)).at(-1).data.text).toBe("One.");
      const id = createHash("sha256").update(data, "base64").digest("hex");
      const bytes = await (await both[1].request(`${thread}/files/${id}`)).arrayBuffer();
      expect(Buffer.from(bytes).toString("base64")).toBe(data);
    }
    expect(both[0].model.requests[0].messages[0].content).toMatchObject([{ data }]);
  });

  test("a reader on another daemon gets the response so far, then its deltas", async () => {
    const rest = gate();
    const first = await worker({ model: haltingModel(rest.opened) });
    const thread = await first.begin();
    const events = await (await worker()).stream(`${thread}/events?until=idle`);
    expect((await readAll(events, "model.delta")).at(-1).data.text).toBe("Hello ");
    const long = "wörld \u0000🌍".repeat(5000);
    rest.open(long);
    const later = await readAll(events);
    expect(dataOf(later, "model.delta")).toMatchObject([{ text: long }]);
    expect(dataOf(later, "run.ended")).toMatchObject([{ text: `Hello ${long}` }]);
  });

  test("another daemon cancels a run under way", async () => {
    const wait = vi.fn(never);
    const plugins = [pluginOf("slow", { tools: [toolOf("wait", wait)] })];
    const thread = await (await worker({ script: [calling("wait")], plugins })).begin();
    await until(() => wait.mock.calls.length);
    const second = await worker({ plugins });
    const busy = await second.post(`${thread}/runs`, { message: "More." });
    expect([busy.status, busy.body.error.code]).toEqual([409, "thread_busy"]);
    expect((await second.post(`${thread}/cancel`)).body.lastRun).toBe("cancelled");
    expect(wait.mock.calls[0][1].signal.aborted).toBe(true);
  });

  test("of two approvers at two daemons, one counts", async () => {
    const pay = vi.fn(() => "Paid.");
    const hooks = { beforeTool: () => ({ ask: "Sure?" }) };
    const plugins = [pluginOf("bank", { tools: [toolOf("pay", pay)], hooks })];
    const script = () => (pay.mock.calls.length ? "Done." : calling("pay"));
    const policy = { approvers: "others" };
    const config = { agent: { protocols: { policy } }, server: { approvers: ["ann", "bob"] } };
    const first = await worker({ script, plugins, config });
    const thread = await first.begin();
    const [{ id }] = (await first.finish(thread)).at(-1).data.pending;
    const second = await worker({ script, plugins, config });
    const decide = (api) => api.post(`${thread}/approvals`, { id, approved: true, args: { n: 1 } });
    expect((await decide(second)).status).toBe(403);
    const replies = await Promise.all([second.as("ann-key"), first.as("bob-key")].map(decide));
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 409]);
    await until(async () => (await second.get(thread)).body.lastRun === "done");
    expect(pay).toHaveBeenCalledExactlyOnceWith({ n: 1 }, expect.anything());
  });

  test("a daemon that stops hands its run over, unnoticed by a reader elsewhere", async () => {
    const pay = vi.fn(never);
    const plugins = [pluginOf("bank", { tools: [toolOf("pay", pay)] })];
    const first = await worker({ script: [calling("pay")], plugins });
    const thread = await first.begin();
    await until(() => pay.mock.calls.length);
    const second = await worker({ script: ["Please check."], plugins });
    const here = await first.stream(`${thread}/events`);
    const there = await second.stream(`${thread}/events?until=idle`);
    await Promise.all([here, there].map((events) => readAll(events, "tool.started")));
    await first.close();
    expect((await readAll(here)).at(-1).type).toBe("tenon.run.interrupted");
    const events = await readAll(there);
    expect(dataOf(events, "run.interrupted")).toEqual([]);
    expect(dataOf(events, "run.ended")).toMatchObject([{ status: "done", text: "Please check." }]);
    expect(pay).toHaveBeenCalledOnce();
  });

  test("a cancelled run whose end never reached the index is not revived", async () => {
    const api = await worker({ script: never });
    const thread = await api.begin();
    const { id } = (await api.post(`${thread}/cancel`)).body;
    const log = await api.finish(thread);
    await server.sql(`UPDATE tenon.threads SET last_run = 'running' WHERE id = '${id}'`);
    await until(async () => (await api.get(thread)).body.lastRun === "cancelled");
    expect(await api.finish(thread)).toEqual(log);
  });

  test("a stream and its run go on across a crash of the database", async () => {
    const rest = gate();
    const first = await worker({ model: haltingModel(rest.opened) });
    const thread = await first.begin();
    const second = await worker({ model: haltingModel(rest.opened) });
    const events = await second.stream(`${thread}/events?until=idle`);
    await readAll(events, "model.delta");
    await server.halt("immediate");
    await until(async () => (await second.get("/v1/health")).status === 503);
    rest.open("again.");
    await server.start();
    await until(async () => (await second.get("/v1/health")).status === 200);
    expect((await readAll(events)).at(-1).data.text).toBe("Hello again.");
    const told = second.logs.join("\n").match(/is out of reach|is back/g);
    expect(told).toEqual(["is out of reach", "is back"]);
    expect((await second.finish(await second.begin())).at(-1).data.status).toBe("done");
  });

  test("the queue never holds a message, which a guard may have to change", async () => {
    const secret = randomUUID();
    const plugins = [pluginOf("mask", { hooks: { beforeInput: () => ({ text: "Masked." }) } })];
    const api = await worker({ script: ["Fine."], plugins });
    await server.sql(`CREATE TABLE seen (job text);
      CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN INSERT INTO public.seen VALUES (NEW::text); RETURN NEW; END';
      CREATE TRIGGER see AFTER INSERT ON tenon_jobs._private_jobs FOR EACH ROW EXECUTE FUNCTION see()`);
    expect((await api.post(THREADS, { message: secret })).status).toBe(202);
    await until(async () => (await server.sql("SELECT FROM seen")).length);
    expect(JSON.stringify(await server.sql("SELECT job FROM seen"))).not.toContain(secret);
    await api.close(60);
  });

  test("tenon serve and tenon explain work on it, and --drain 0 waits for no run", async () => {
    const script = ["Hello.", { text: "Half", stall: true }];
    const { dir, server: model } = await agentFolder(script, { name: "cli", persistence });
    const { child, ended } = startTenon(dir, ["serve", "--port", "0", "--drain", "0", "--json"]);
    const { url, token } = JSON.parse((await once(child.stdout, "data")).join(""));
    const api = client(url, token);
    const thread = await api.begin("Hi", "/v1/agents/cli/threads");
    expect((await api.finish(thread)).at(-1).data.text).toBe("Hello.");
    const { body } = await api.get(`${thread}/explanation`);
    expect(body.steps).toHaveLength(1);
    const { stdout } = await startTenon(dir, ["explain", body.threadId, "--json"]).ended;
    expect(JSON.parse(stdout)).toEqual(body);

    await api.post(`${thread}/runs`, { message: "More" });
    await until(() => model.requests.length === 2);
    child.kill("SIGTERM");
    expect((await ended).code).toBe(0);
    expect(existsSync(join(dir, ".tenon/tenon.db"))).toBe(false);
  });

  test("db init makes the queue, and runs no config file of graphile-worker's", async () => {
    const postgres_base_dsn = `${server.dsn}/fresh`;
    const { dir } = await agentFolder([], { persistence: { ...persistence, postgres_base_dsn } });
    const code = 'require("node:fs").writeFileSync(__dirname + "/ran", "");';
    writeFiles(dir, { "graphile-worker.config.cjs": code });
    expect((await startTenon(dir, ["db", "init"]).ended).code).toBe(0);
    expect(await server.sql("SELECT FROM tenon_jobs.jobs", "fresh")).toEqual([]);
    expect(existsSync(join(dir, "ran"))).toBe(false);
  });
});
