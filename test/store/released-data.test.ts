// What the released Tenon really wrote is whole and usable. See released/README.md.
import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { calling } from "../support/agent.js";
import { jsonLines, tenon } from "../support/cli.js";
import { folder, writeFiles } from "../support/folder.js";
import { noPostgres, startPostgres } from "../support/postgres.js";
import { chatServer } from "../support/providers/openai-chat.js";

const fixture = (name: string) => fileURLToPath(new URL(`released/${name}`, import.meta.url));
const NO_FACTS = '{"facts":[]}';

let postgres: Awaited<ReturnType<typeof startPostgres>> | undefined;
let databases = 0;
beforeAll(async () => {
  if (!noPostgres) postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

/** Each puts the old store in place, and gives the variables that lead the config to it. */
const STORES = {
  async SQLite(dir: string, prefix = "") {
    writeFiles(dir, { ".tenon/tenon.db": readFileSync(fixture(`${prefix}sqlite.db`)) });
    return {};
  },
  async PostgreSQL(_dir: string, prefix = "") {
    const name = `released_${++databases}`;
    // Commands for psql, and a setting that servers before 17 lack.
    const dump = readFileSync(fixture(`${prefix}postgres.sql`), "utf8").replace(
      /^(\\|SET transaction_timeout).*/gm,
      "",
    );
    await postgres.sql(`CREATE DATABASE ${name}`);
    await postgres.sql(dump, name);
    return { BACKEND: "postgresql", DSN: `${postgres.dsn}/${name}` };
  },
};

/** A copy of the old agent folder. `print` gives the output of a command that must succeed. */
async function releasedAgent(restore = async (_dir: string) => ({}), script = []) {
  const dir = folder();
  cpSync(fixture("agent"), dir, { recursive: true });
  const server = await chatServer(script);
  const env = { MODEL_URL: server.url, ...(await restore(dir)) };
  async function print(...args: string[]) {
    const { code, stdout, stderr } = await tenon(dir, args, { env });
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }
  const json = async (...args: string[]) => JSON.parse(await print(...args, "--json"));
  return { dir, env, server, print, json };
}

describe.for(Object.keys(STORES))("a store on %s", (name) => {
  const open = ({ skip }, script = []) => {
    const missing = name === "PostgreSQL" && (noPostgres ?? postgres.noPgvector);
    skip(Boolean(missing), missing);
    return releasedAgent(STORES[name], script);
  };

  test("lists, shows and replays its threads", async ({ skip }) => {
    const { dir, env, print, json } = await open({ skip });
    expect(await json("threads", "list")).toMatchObject([
      { id: "waiting", title: "Order nails.", status: "suspended", lastRun: "waiting" },
      { id: "memory", title: "I build a shed.", status: "active", lastRun: "done" },
      { id: "history", title: "Any nails?", status: "active", lastRun: "done", tags: ["shop"] },
    ]);
    expect(await print("threads", "show", "history")).toMatch(
      /> Any nails\?.*Lookup 1, after none\..*They are in stock\..*run was cancelled.*> Think hard\..*a new message came.*> Never mind\..*Noted\./s,
    );
    expect(await print("threads", "show", "waiting")).toContain("tenon approve waiting/1");
    const { stderr } = await tenon(dir, ["threads", "show", "wait"], { env });
    expect(stderr).toContain('There is no thread "wait"');
    expect(await print("replay", "history")).toContain("6 requests and 3 verdicts");
  });

  test("gives its threads their owners, so that a user can be forgotten", async ({ skip }) => {
    skip(name === "PostgreSQL" && Boolean(noPostgres), noPostgres);
    const { dir, json } = await releasedAgent((dir) => STORES[name](dir, "users-"));
    const owners = async () => (await json("threads", "list")).map(({ user }) => user);
    expect(await owners()).toEqual(["ana", undefined, "7", "ana", "ana"]);

    expect(await json("forget", "ana")).toEqual({ threads: 3, memories: 1 });
    expect(await owners()).toEqual([undefined, "7"]);
    expect(await json("memory", "list")).toMatchObject([{ user: "7" }]);
    if (name === "SQLite")
      expect(readFileSync(join(dir, ".tenon/tenon.db"), "latin1")).not.toContain("ANAS-WORDS");
  });

  test("goes on with a waiting thread, and has its plugin's data and its memories", async ({
    skip,
  }) => {
    const script = [calling("stock", { item: "screws" }), "Ordered.", NO_FACTS];
    const { server, print, json } = await open({ skip }, script);
    const fact = { text: "The user builds a shed.", tags: ["project"] };
    expect(await json("memory", "list")).toMatchObject([fact]);
    expect(await json("memory", "search", "sheds")).toMatchObject([fact]);

    expect(await print("approve", "waiting/1")).toBe("Ordered.\n");
    const { messages } = server.requests.findLast(({ body }) => body.tools).body;
    const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
    expect(results).toEqual(["Paid 5.", "Lookup 2, after nails."]);
    expect((await json("threads", "list"))[0]).toMatchObject({ id: "waiting", lastRun: "done" });
  });
});

test("a thread is exported as it was then", async () => {
  const { print } = await releasedAgent(STORES.SQLite);
  const exported = jsonLines(readFileSync(fixture("history.jsonl"), "utf8"));
  expect(jsonLines(await print("threads", "export", "history"))).toEqual(exported);
});

test("an export with cancelled and abandoned runs is explained and replayed", async () => {
  const { server, print, json } = await releasedAgent();
  const explained = await print("explain", fixture("history.jsonl"));
  expect(explained).toContain("stock returned: Lookup 1, after none.");
  expect(explained).toContain("pay failed: Not run, because the run was cancelled.");
  expect(explained).toContain("pay failed: Not run, because a new message came.");
  expect(explained.match(/shop · beforeTool.*\s+args\.sum\s+- 9\s+\+ 5/g)).toHaveLength(2);

  const replayed = await json("replay", fixture("history.jsonl"));
  expect(replayed).toEqual({ threadId: "history", requests: 6, verdicts: 3, notes: [] });
  expect(server.requests).toEqual([]);
});

test("a lock accepts the plugin that it pinned, and no other code", async () => {
  const { dir, print } = await releasedAgent();
  await print("plugin", "add");
  expect(await print("plugin", "list")).toMatch(/^shop +loaded/m);
  expect(readFileSync(join(dir, "tenon.lock"))).toEqual(readFileSync(fixture("agent/tenon.lock")));

  appendFileSync(join(dir, "vendor/shop.ts"), "// More.\n");
  const { stdout } = await tenon(dir, ["plugin", "list"]);
  expect(stdout).toMatch(/^shop +failed.*Its code has changed since it was pinned/m);
});
