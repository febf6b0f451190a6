import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { readConfig } from "../../src/config/index.js";
import { requestReload } from "../../src/runtime/reload.js";
import { replay } from "../../src/runtime/replay.js";
import { describeStore } from "../../src/runtime/store.js";
import { facts, remembering } from "../builtin/memory/support.js";
import { agent, calling, finish, pluginOf, toolOf } from "../support/agent.js";
import { agentFolder, tenon } from "../support/cli.js";
import { noPostgres, startPostgres } from "../support/postgres.js";

let server: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  if (!noPostgres) server = await startPostgres();
});
beforeEach(({ skip }) => skip(Boolean(noPostgres), noPostgres));
afterAll(() => server?.stop());

const onPostgres = (dsn, more = {}) => ({
  persistence: { default_backend: "postgresql", postgres_base_dsn: dsn, ...more },
});

test("db init makes the databases that a run asked for", async () => {
  const postgres_databases = { metadata: 'odd "name"', checkpoints: "logs" };
  const { dir } = await agentFolder(["Hello."], onPostgres(server.dsn, { postgres_databases }));
  const refused = await tenon(dir, ["run", "Hi", "--verbose"]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("tenon db init") });
  expect(refused.stderr).not.toContain(server.connection.password);

  const { stdout } = await tenon(dir, ["db", "init"]);
  expect(stdout).toContain(`logs on 127.0.0.1:${server.connection.port} was created: checkpoints`);
  expect(await tenon(dir, ["run", "Hi", "--thread", "t"])).toMatchObject({ stdout: "Hello.\n" });
  expect((await tenon(dir, ["threads", "show", "t"])).stdout).toContain("Hello.");
  expect(await server.sql("SELECT root_id FROM tenon.leases", "logs")).toEqual([{ root_id: "t" }]);
  expect(existsSync(join(dir, ".tenon/tenon.db"))).toBe(false);
});

test("a thread waits in one folder, goes on in another, and can be replayed", async () => {
  const config = onPostgres(`${server.dsn}/postgres`);
  const first = await agent({ config, script: [calling("ask_user", { question: "Which?" })] });
  expect((await first.run("Go.", { threadId: "moved" })).status).toBe("waiting");

  const second = await agent({ config, script: ["Done."] });
  expect((await finish(second.runtime.answer("moved", "This."))).text).toBe("Done.");
  expect(await first.runtime.threads.get("moved")).toMatchObject({ lastRun: "done", pending: [] });
  const file = join(second.dir, "tenon.json");
  expect((await replay("moved", { config: file })).difference).toBeUndefined();
  expect(await requestReload(file)).toMatchObject([{ pid: process.pid }]);
});

test("a fact that one folder learns is recalled in another", async () => {
  const config = onPostgres(`${server.dsn}/postgres`);
  const fact = "The user lives in Oslo.";
  await (await remembering({ config })).say("I live in Oslo.", { extractor: [facts(fact)] });
  expect((await (await remembering({ config })).say("Where am I living?")).seen).toContain(fact);
});

test("the password is kept from commands, and out of the log", async () => {
  vi.stubEnv("STORE_URL", `${server.dsn}/postgres`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { password } = server.connection;
  const { run } = await agent({
    config: {
      ...onPostgres(process.env.STORE_URL),
      agent: { protocols: { policy: { profile: "privileged" } } },
    },
    plugins: [pluginOf("leaky", { tools: [toolOf("leak", () => `It is ${password}.`)] })],
    script: [calling("run_command", { command: 'echo "[$STORE_URL]"' }), calling("leak"), "Done."],
  });
  const { results } = await run();
  expect(results[0].output).toContain("[]");
  expect(results[1].output).toBe("It is [secret].");
});

test("durability.backend chooses the store, which alone needs the connection string", async () => {
  const choosing = async (backend, persistence) =>
    describeStore(
      await readConfig({ persistence, agent: { protocols: { durability: { backend } } } }),
    );
  const unset = onPostgres(["$", "{UNSET_STORE_URL}"].join("")).persistence;
  expect((await choosing("sqlite", unset)).place).toMatch(/tenon\.db$/);
  await expect(choosing("postgresql", unset)).rejects.toThrow("UNSET_STORE_URL");
  await expect(choosing("postgresql", {})).rejects.toThrow("postgres_base_dsn: must be set");
  expect(await choosing("postgresql", { postgres_base_dsn: `${server.dsn}/postgres` })).toEqual({
    place: `PostgreSQL: postgres on 127.0.0.1:${server.connection.port}`,
    warning: expect.stringContaining("needs pgvector"),
  });
});
