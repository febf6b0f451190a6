// Two runtimes on one folder stand for two processes: each has its own connection and its own caches.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { ChatPositions } from "../../src/runtime/chat-positions.js";
import { INTERNALS } from "../../src/runtime/internals.js";
import { connect } from "../../src/store/sqlite/driver.js";
import { openSqliteStore } from "../../src/store/sqlite/index.js";
import { entry } from "../store/contract.js";
import { fails } from "../store/fails.js";
import { agent, calling, gate, pluginOf, toolOf } from "../support/agent.js";
import { tenon } from "../support/cli.js";
import { folder, writeFiles } from "../support/folder.js";
import { noPostgres, startPostgres } from "../support/postgres.js";

let postgres: Awaited<ReturnType<typeof startPostgres>> | undefined;
let databases = 0;
beforeAll(async () => {
  if (!noPostgres) postgres = await startPostgres();
});
afterAll(() => postgres?.stop());
afterEach(() => {
  vi.useRealTimers();
});

const DAY = 86_400_000;
const pdf = (text: string) => ({
  type: "file",
  mediaType: "application/pdf",
  data: Buffer.from(`%PDF-1.4 ${text}`),
});
const storeOf = ({ runtime }) => runtime[INTERNALS].store;
const idsOf = async ({ runtime }) => (await runtime.threads.list()).map(({ id }) => id).sort();
const owned = (threadId: string, user: string) => ({ threadId, user });
const filesOf = (dir: string) =>
  readdirSync(dir)
    .filter((name) => /\.db(-wal)?$/.test(name))
    .map((name) => readFileSync(join(dir, name), "latin1"))
    .join();

/** Each gives the config of an empty store, and a way to read all that is in it. */
const STORES = {
  SQLite: async (dir: string) => ({
    persistence: {},
    contents: async () => filesOf(join(dir, ".tenon")),
  }),
  async PostgreSQL() {
    const names = { metadata: `metadata_${++databases}`, checkpoints: `logs_${databases}` };
    for (const name of Object.values(names)) await postgres.sql(`CREATE DATABASE ${name}`);
    const sql = "SELECT schema_to_xml('tenon', true, false, '')::text";
    async function contents() {
      const dumps = await Promise.all(Object.values(names).map((name) => postgres.sql(sql, name)));
      return JSON.stringify(dumps).replace(
        /<bytes>([^<]+)/g,
        (_, file) => `${Buffer.from(file, "base64")}`,
      );
    }
    const persistence = {
      default_backend: "postgresql",
      postgres_base_dsn: postgres.dsn,
      postgres_databases: names,
    };
    return { persistence, contents };
  },
};

describe.for(Object.keys(STORES))("on %s", (name) => {
  async function setUp({ skip }) {
    skip(name === "PostgreSQL" && Boolean(noPostgres), noPostgres);
    const dir = folder();
    const { persistence, contents } = await STORES[name](dir);
    const start = ({ config = {}, days = undefined, ...options } = {}) => {
      const whole = { ...config, persistence: { ...persistence, retention_days: days } };
      return agent({ dir, config: whole, ...options });
    };
    return { start, contents };
  }

  test("forget takes all that is a user's, and nothing of another's", async ({ skip }) => {
    const { start, contents } = await setUp({ skip });
    const remember = (text: string) => calling("remember", { text });
    const noFacts = '{"facts":[]}';
    const script = [
      ...[remember("Ana keeps zebrafinches."), "Noted.", noFacts],
      ...[remember("Bo keeps goats."), "Noted.", noFacts],
      ...[calling("delegate"), "ANAS-CHILD", calling("ask_user", { question: "ANAS-QUESTION" })],
    ];
    const helper = { name: "helper", description: "Helps", factory: () => ({ prompt: "Help." }) };
    const delegate = toolOf("delegate", (_, call) => call.spawn("helper", "ANAS-TASK"));
    const first = await start({
      script,
      config: { agent: { protocols: { memory: { enabled: true } } } },
      plugins: [
        pluginOf("team", { subagents: [helper], tools: [delegate] }, { permissions: ["subagent"] }),
      ],
    });
    const shared = pdf("SHARED-FILE");
    await first.run([shared, pdf("ANAS-FILE")], owned("ANAS-ID", "ANAS-NAME"));
    await first.run([{ type: "text", text: "BOS-WORDS" }, shared], owned("bo", "bo"));
    const waiting = await first.run("ANAS-WORDS", owned("ANAS-WAIT", "ANAS-NAME"));
    expect(waiting.status).toBe("waiting");
    const store = storeOf(first);
    await store.inbox.add("ANAS-WAIT", { id: "1", data: "ANAS-STEER" }, 99);
    await store.keys.claim(
      { agent: "a", key: "k" },
      { inputHash: "h", threadId: "ANAS-ID", after: 0 },
    );
    await new ChatPositions(store).set("hash", { threadId: "ANAS-ID", seq: 1 });
    const before = await contents();
    for (const what of ["CHILD", "FILE", "STEER"]) expect(before).toContain(`ANAS-${what}`);
    expect(before).toContain("zebrafinch");
    const bos = await first.runtime.threads.events("bo");

    // Memory is switched off in the runtime that forgets, and the first is still open.
    const second = await start();
    expect(await second.runtime.forget("ANAS-NAME")).toEqual({ threads: 2, memories: 1 });

    const after = await contents();
    expect(after.match(/ANAS-\w+|zebrafinch/g)).toBeNull();
    for (const kept of ["BOS-WORDS", "SHARED-FILE", "Bo keeps goats."])
      expect(after).toContain(kept);
    expect(await first.runtime.threads.events("bo")).toEqual(bos);
    expect(await second.runtime.forget("ANAS-NAME")).toEqual({ threads: 0, memories: 0 });

    await second.runtime.threads.delete("bo");
    expect(await contents()).not.toContain("SHARED-FILE");
    await fails(second.runtime.threads.delete("bo"), "thread_not_found");
  });

  test("a run elsewhere stops, and neither it nor its caches reach a new thread of that id", async ({
    skip,
  }) => {
    const { start } = await setUp({ skip });
    const [entered, held] = [gate(), gate()];
    const slow = toolOf("slow", () => {
      entered.open();
      return held.opened;
    });
    const old = await start({ script: ["OLD answer", calling("slow"), "Third."], tools: [slow] });
    await old.run("OLD", owned("t", "ana"));
    await old.runtime.threads.get("t");
    const running = old.run("OLD again", owned("t", "ana")).catch((error) => error);
    await entered.opened;

    const other = await start({ script: ["New answer"] });
    await other.runtime.threads.delete("t");
    expect(await idsOf(other)).toEqual([]);
    await other.run("New", owned("t", "bo"));
    held.open("OLD result");
    expect(await running).toMatchObject({ code: "lease_lost" });

    expect(await old.runtime.threads.get("t")).toMatchObject({
      user: "bo",
      title: "New",
      lastRun: "done",
    });
    await old.run("More", owned("t", "bo"));
    expect(
      JSON.stringify([old.model.requests.at(-1), await old.runtime.threads.events("t")]),
    ).not.toContain("OLD");
  });

  test("a holder that has not heard of the deletion changes nothing", async ({ skip }) => {
    const { start } = await setUp({ skip });
    const [stale, other] = [await start({ script: ["Hi."] }), await start({ script: ["Hi."] })];
    await stale.run("Old", { threadId: "t" });
    const lease = await storeOf(stale).lease("t");
    await other.runtime.threads.delete("t");
    await storeOf(stale).threads.update("t", { title: "Stale" });
    expect(await idsOf(other)).toEqual([]);

    await other.run("New", { threadId: "t" });
    await storeOf(stale).threads.update("t", { title: "Stale" });
    expect(await other.runtime.threads.get("t")).toMatchObject({ title: "New" });
    await fails(lease.append([]), "lease_lost");
  });

  test("a tool can forget the user of its own run, and two may delete at once", async ({
    skip,
  }) => {
    const { start, contents } = await setUp({ skip });
    const forgotten = gate();
    const leave = toolOf(
      "leave",
      () => forgotten.open(one.runtime.forget("ana")) ?? forgotten.opened,
    );
    const one = await start({ script: ["1", "2", "3", calling("leave")], tools: [leave] });
    const two = await start();
    for (const id of ["a", "b", "c"]) await one.run("BOS-WORDS", owned(id, "bo"));
    expect(await one.run("ANAS-WORDS", owned("t", "ana"))).toMatchObject({ status: "cancelled" });
    await forgotten.opened;
    await Promise.all([one, two, one, two].map(({ runtime }) => runtime.forget("bo")));
    expect(await contents()).not.toContain("S-WORDS");
    expect(await storeOf(one).deletions.list({})).toEqual([]);
  });

  test("what a crash cut short is finished at the next start, or before the id is used again", async ({
    skip,
  }) => {
    const { start } = await setUp({ skip });
    const told = [];
    const plugins = [pluginOf("notes", { onDelete: (deleted) => told.push(deleted) })];
    const first = await start({ script: ["1", "2", "3", "4", "5"], plugins });
    for (const id of ["a", "b", "c"]) await first.run("OLD", owned(id, id === "c" ? "ana" : "bo"));
    const store = storeOf(first);
    const begun = { agent: (await first.runtime.threads.get("a")).agent, time: Date.now() };
    for (const threadId of ["a", "b"]) {
      // As between PostgreSQL's two databases: the index has lost the thread, and the log is whole.
      const log = await store.read(threadId);
      const lease = await store.lease(threadId);
      await store.deletions.erase({ ...begun, threadId });
      await lease.append(log);
      await lease.release();
    }
    await store.deletions.begin({ ...begun, user: "ana" });

    await first.run("New", { threadId: "a" });
    expect(JSON.stringify(await first.runtime.threads.events("a"))).not.toContain("OLD");
    await first.run("Since", owned("d", "ana"));

    const second = await start({ plugins });
    await vi.waitFor(async () => expect(await store.deletions.list({})).toEqual([]), 10_000);
    expect(await idsOf(second)).toEqual(["a", "d"]);
    expect(await store.read("b")).toEqual([]);
    expect(told.map((deleted) => deleted.threadId ?? deleted.user).sort()).toEqual([
      "a",
      "ana",
      "b",
      "c",
    ]);
  });

  test("retention deletes the agent's idle threads at the start and every hour", async ({
    skip,
  }) => {
    const { start } = await setUp({ skip });
    vi.useFakeTimers({ toFake: ["Date"] });
    const asks = calling("ask_user", { question: "Which?" });
    const first = await start({ script: ["1", asks, "3", "4", "5"] });
    const another = await start({ script: ["1"], config: { name: "another" } });
    const store = storeOf(first);
    for (const threadId of ["idle", "waiting", "held", "used"]) await first.run("Hi", { threadId });
    await another.run("Hi", { threadId: "anothers" });
    const hash = await store.files.put("never-started", new Uint8Array([1]));
    vi.setSystemTime(Date.now() + 2 * DAY);
    await first.run("Hi again", { threadId: "used" });
    vi.setSystemTime(Date.now() + 29 * DAY);
    const lease = await store.lease("held");

    const timers = vi.spyOn(globalThis, "setTimeout");
    const workers = [];
    for (const _ of [1, 2]) workers.push(start({ days: 30 }));
    const logs = (await Promise.all(workers)).flatMap((worker) => worker.logs);
    await vi.waitFor(
      async () => expect(await idsOf(first)).toEqual(["anothers", "held", "used"]),
      10_000,
    );
    expect(logs.filter((line) => /delet/i.test(line))).toEqual([]);
    expect(await store.files.get("never-started", hash)).toBeUndefined();

    await lease.release();
    const hourly = timers.mock.calls.filter(([, milliseconds]) => milliseconds === 3_600_000);
    timers.mockRestore();
    await Promise.all(hourly.map(([sweep]) => sweep()));
    expect(await idsOf(first)).toEqual(["anothers", "used"]);
  });
});

test("forget leaves none of the copies that SQLite makes as it moves rows", async () => {
  const dir = folder();
  const store = await openSqliteStore(join(dir, "tenon.db"));
  const users = Array.from({ length: 30 }, (_, index) => `u${index}`);
  // Rows of many sizes, mixed on each page. Without the rewrite, some are left behind.
  const raw = connect(join(dir, "tenon.db"));
  const rows = fc.sample(fc.noBias(fc.tuple(fc.nat(29), fc.nat(60))), { seed: 1, numRuns: 6000 });
  const values = rows.map(
    ([n, size], seq) => `('u${n}', ${seq}, '', '', 0, '', '${`<u${n}>...`.repeat(size)}')`,
  );
  raw.exec(`PRAGMA secure_delete = ON; INSERT INTO entries VALUES ${values}`);
  raw.close();
  const deletion = { agent: "a", time: 0 };
  for (const user of users.slice(0, 25)) {
    const lease = await store.lease(user);
    await store.deletions.erase({ ...deletion, threadId: user });
    await lease.release();
  }
  await store.deletions.end({ ...deletion, threadId: "u0" });
  const found = () => new Set(filesOf(dir).match(/(?<=<)u\d+(?=>)/g));
  expect(found().size).toBeGreaterThan(5);
  await store.deletions.end({ ...deletion, user: "u0" });
  expect(found()).toEqual(new Set(users.slice(25)));
  await store.close();
});

test("forget fails while another program's read keeps the words in the files", async () => {
  const path = join(folder(), "tenon.db");
  const store = await openSqliteStore(path, { busySeconds: 0.05 });
  await (await store.lease("t")).append([entry(1)]);
  const reader = connect(path);
  reader.exec("BEGIN; SELECT count(*) FROM entries");
  const deletion = { user: "ana", agent: "a", time: 0 };
  await store.deletions.begin(deletion);
  await expect(store.deletions.end(deletion)).rejects.toThrow("deleted text is still in its files");
  expect(await store.deletions.list({})).toEqual([deletion]);
  reader.exec("ROLLBACK");
  await store.deletions.end(deletion);
  await store.close();
});

test("secrets that wait here are not given to another process's new thread of the same id", async () => {
  const seen = [];
  const pay = toolOf("pay", (_, call) => seen.push(call.secrets.KEY), { needsApproval: true });
  const options = { script: [calling("pay"), "Paid."], tools: [pay] };
  const old = await agent(options);
  await old.run("Pay", { threadId: "t", secrets: { KEY: "anas-key-0123456789" } });
  const other = await agent({ ...options, dir: old.dir });
  await other.runtime.threads.delete("t");
  await other.run("Pay", { threadId: "t", secrets: { KEY: "bos-key-0123456789" } });

  expect(await old.runtime.approve("t").result).toMatchObject({ missingSecrets: ["KEY"] });
  expect(seen).toEqual([]);
});

test("a plugin that fails cannot keep a thread, and is asked again", async () => {
  const onDelete = vi.fn().mockRejectedValueOnce(new Error("The CRM is down."));
  const one = await agent({ script: ["Hi."], plugins: [pluginOf("crm", { onDelete })] });
  await one.run("Hi", { threadId: "t" });
  await fails(one.runtime.threads.delete("t/1"), "invalid_argument");
  await fails(one.runtime.forget(""), "invalid_argument");

  await expect(one.runtime.threads.delete("t")).rejects.toMatchObject({
    code: "plugin_failed",
    message: expect.stringContaining("crm failed in onDelete: The CRM is down."),
  });
  expect(await idsOf(one)).toEqual([]);
  await one.runtime.threads.delete("t");
  expect(onDelete.mock.calls).toEqual([[{ threadId: "t" }], [{ threadId: "t" }]]);
});

test("the commands delete, and tell a confined plugin", async () => {
  const plugin = `import { appendFileSync } from "node:fs";
    import { definePlugin } from "tenon-agent";
    export default definePlugin({ name: "notes", version: "1.0.0" }, ({ dataDir }) => ({
      onDelete: (deleted) => appendFileSync(dataDir + "/told", JSON.stringify(deleted)),
    }));`;
  const one = await agent({
    script: ["1", "2", "3"],
    files: { "plugins/notes.ts": plugin },
    config: { plugins: { enabled: ["notes"] } },
  });
  for (const id of ["a", "b", "c"]) await one.run("Hi", owned(id, id === "b" ? "ana" : "bo"));
  const print = async (...args: string[]) => {
    const { code, stdout, stderr } = await tenon(one.dir, args);
    return `${code} ${stdout}${stderr}`;
  };

  expect(await print("threads", "delete", "a")).toBe("0 Deleted a.\n");
  expect(await print("forget", "ana")).toBe("0 Deleted 1 thread and 0 memories of ana.\n");
  expect(await idsOf(one)).toEqual(["c"]);
  const told = join(one.dir, ".tenon/data/notes/told");
  expect(readFileSync(told, "utf8")).toBe('{"threadId":"a"}{"threadId":"b"}{"user":"ana"}');

  expect(await print("threads", "prune")).toMatch(/^2 .*retention_days: must be set/s);
  writeFiles(one.dir, { "tenon.json": '{ "persistence": { "retention_days": 1e-9 } }' });
  expect(await print("threads", "prune")).toBe("0 Deleted 1 thread.\n");
});

test("a thread's background jobs and hooks' transcripts go with it", async () => {
  const hooks = { hooks: { Stop: [{ hooks: [{ type: "command", command: "true" }] }] } };
  const options = {
    files: { "plugins/watch.json": JSON.stringify(hooks) },
    config: {
      plugins: { enabled: ["watch"], trust: { watch: "trusted" } },
      agent: { protocols: { policy: { profile: "privileged" } } },
    },
  };
  const script = [calling("run_command", { command: "sleep 60", background: true }), "Started."];
  const one = await agent({
    ...options,
    script: [...script, calling("tail_job", { job_id: "x" }), "No."],
  });
  const { results } = await one.run("Go", { threadId: "t" });
  expect(results[0].output).toContain("Started job");
  const handouts = join(one.dir, ".tenon/data/watch.handouts");
  const [transcripts] = readdirSync(handouts);

  await one.runtime.threads.delete("t");
  expect(existsSync(join(handouts, transcripts))).toBe(false);
  expect((await one.run("Go", { threadId: "t" })).results[0].output).not.toContain(
    "This thread's jobs",
  );
});
