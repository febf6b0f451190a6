import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import {
  afterAll,
  beforeAll,
  beforeEach,
  describe,
  expect,
  onTestFinished,
  test,
  vi,
} from "vitest";
import { ConfigurationError } from "../../src/base/errors.js";
import { addressesOf } from "../../src/store/postgres/address.js";
import { Database } from "../../src/store/postgres/database.js";
import { openPostgresStore } from "../../src/store/postgres/index.js";
import { setUp } from "../../src/store/postgres/set-up.js";
import { Jobs, prepareJobs } from "../../src/store/postgres/workers/jobs.js";
import { noPostgres, startPostgres } from "../support/postgres.js";
import { entry } from "./contract.js";
import { startHolder } from "./postgres-holder.js";
import { relayTo } from "./relay.js";

let server: Awaited<ReturnType<typeof startPostgres>>;
let dsn: string;

beforeAll(async () => {
  if (noPostgres) return;
  server = await startPostgres();
  dsn = `${server.dsn}/postgres`;
});
beforeEach(async ({ skip }) => {
  skip(Boolean(noPostgres), noPostgres);
  await server.sql("DROP SCHEMA IF EXISTS tenon CASCADE");
});
afterAll(() => server?.stop());

async function open(timings = {}, at = dsn, names = {}) {
  const store = await openPostgresStore(addressesOf(at, names), timings);
  onTestFinished(() => store.close());
  return store;
}

async function openRelayed(timings = {}) {
  const relay = await relayTo(server.connection.port);
  const store = await open(timings, dsn.replace(/:\d+\//, `:${relay.port}/`));
  return { store, ...relay };
}

const whenFree = (store) => vi.waitFor(() => store.lease("t"), 30_000);

describe("a holder", () => {
  test("that is killed is replaced at once", async () => {
    const { child } = await startHolder(dsn, 600);
    const store = await open();
    await expect(store.lease("t")).rejects.toThrow(`in use by process ${child.pid}`);
    child.kill("SIGKILL");
    await once(child, "close");
    await (await store.lease("t")).append([entry(1)]);
  });

  test("that could not release a thread takes it again", async () => {
    const [store, rival] = [await open(), await open()];
    const lease = await store.lease("t");
    await lease.append([entry(1)]);
    await server.sql("ALTER TABLE tenon.leases ADD CONSTRAINT stuck CHECK (holder IS NOT NULL)");
    await lease.release();
    await server.sql("ALTER TABLE tenon.leases DROP CONSTRAINT stuck");
    await expect(rival.lease("t")).rejects.toMatchObject({ code: "thread_busy" });
    await (await store.lease("t")).append([entry(2)]);
  });

  test("that is frozen is replaced, and refused when it wakes", async () => {
    const { child, line } = await startHolder(dsn, 0.3);
    child.kill("SIGSTOP");
    const store = await open();
    await whenFree(store);
    child.stdin.end("\n");
    child.kill("SIGCONT");
    expect(await line()).toBe("lease_lost");
    expect(await once(child, "close")).toEqual([0, null]);
    expect(await store.read("t")).toEqual([]);
  });

  test("that hears of its commit after it was replaced may not act on it", async () => {
    const { store, spoil, letGo } = await openRelayed({ leaseSeconds: 0.3 });
    const lease = await store.lease("t");
    spoil("tenon.append", "hold the answer");
    const appended = lease.append([entry(1)]);
    await vi.waitUntil(async () => (await store.read("t")).length, 30_000);
    await server.sql("UPDATE tenon.leases SET holder = '{}', epoch = epoch + 1");
    await sleep(300);
    letGo();
    await expect(appended).rejects.toMatchObject({ code: "lease_lost" });
  });

  test("that does not know it was replaced cannot change the index", async () => {
    const [old, next] = [await open({ leaseSeconds: 600 }), await open()];
    await old.lease("t");
    await server.sql("UPDATE tenon.leases SET expires_at = 0");
    await next.lease("t");
    await next.threads.save("t", { lastRun: "running" });
    await old.threads.save("t", { lastRun: "done" });
    expect((await next.threads.get("t")).lastRun).toBe("running");
  });

  test("that stops inside an append's transaction does not block the next", async () => {
    const { store, spoil, hangUp } = await openRelayed({ leaseSeconds: 600, silenceSeconds: 600 });
    const old = await store.lease("t");
    await server.sql("UPDATE tenon.leases SET expires_at = 1");
    spoil("tenon.append", "stop before the commit");
    const stale = old.append([entry(1, { summary: "stale" })]).catch((error) => error.code);
    const locking = `SELECT FROM pg_stat_activity
      WHERE backend_xid IS NOT NULL AND wait_event = 'ClientRead'`;
    await vi.waitUntil(async () => (await server.sql(locking)).length > 0, 30_000);

    const next = await open();
    await (await next.lease("t")).append([entry(1)]);
    hangUp();
    expect(await stale).toBe("lease_lost");
    expect(await next.read("t")).toEqual([entry(1)]);
  });
});

describe("a broken connection", () => {
  test.each(["lose the request", "lose the answer"] as const)(
    "that may %s loses no write, and doubles none",
    async (fault) => {
      const { store, spoil } = await openRelayed();
      const despite = async (text, write) => (await Promise.all([spoil(text, fault), write()]))[1];
      const lease = await despite("tenon.acquire", () => store.lease("t"));
      await despite("tenon.append", () => lease.append([entry(1), entry(2)]));
      await lease.append([entry(3)]);
      expect(await store.read("t")).toEqual([entry(1), entry(2), entry(3)]);

      const storage = store.persistence("p", 1000);
      expect(await despite("tenon.increment", () => storage.increment("n"))).toBe(1);
      expect(await storage.get("n")).toBe(1);
      const notes = store.vectorStore("p", 1000);
      await despite("tenon.upsert", () => notes.upsert({ items: [{ id: "a", text: "word" }] }));
      expect(await despite("ts_rank", () => notes.search({ text: "word" }))).toHaveLength(1);
    },
  );

  test("that only goes silent is given up for another", async () => {
    const { store, spoil } = await openRelayed({ silenceSeconds: 2 });
    const lease = await store.lease("t");
    await Promise.all([spoil("tenon.append", "go silent"), lease.append([entry(1)])]);
    expect(await store.read("t")).toEqual([entry(1)]);
  });
});

test.each(["fast", "immediate"])(
  "appends go on across a restart of the server: %s",
  async (mode) => {
    const [store, impatient] = [await open(), await open({ retrySeconds: 0 })];
    let restarted = false;
    const writers = ["a", "b", "c"].map(async (id) => {
      const lease = await store.lease(id);
      const written = [];
      while (!restarted) {
        written.push(entry(written.length + 1));
        await lease.append(written.slice(-1));
      }
      expect(await store.read(id)).toEqual(written);
    });
    // These leave idle connections behind, which the server then closes.
    await Promise.all(Array.from({ length: 6 }, () => store.threads.list()));
    await vi.waitUntil(async () => (await store.read("c")).length > 0, 30_000);
    await server.halt(mode);
    const failure = await impatient.read("a").catch((error) => error);
    await server.start();
    restarted = true;
    await Promise.all(writers);
    expect(failure).toMatchObject({
      code: "store_failed",
      message: expect.stringContaining("Check that the server is running"),
    });
  },
);

test("stores share one pool for each database, until the last is closed", async () => {
  const [a, b] = [await open(), await open()];
  expect(new Set([a, b].flatMap(({ pools }) => Object.values(pools))).size).toBe(1);
  await a.close();
  expect(await b.threads.list()).toEqual([]);
  const waiting = Array.from({ length: 30 }, () => b.read("t"));
  await b.close();
  expect(await Promise.all(waiting)).toHaveLength(30);
  expect(b.pools.metadata.ended).toBe(true);
});

test("a plugin whose writes pile up holds up no thread and no other plugin", async () => {
  const store = await open();
  const storage = store.persistence("busy", 1000);
  await storage.increment("n");
  const blocker = await store.pools.metadata.connect();
  await blocker.query("BEGIN; SELECT tenon.lock_plugin('busy')");
  const piled = Array.from({ length: 30 }, () => storage.increment("n"));
  await (await store.lease("t")).append([entry(1)]);
  expect(await store.persistence("other", 1000).increment("n")).toBe(1);
  await blocker.query("COMMIT").finally(() => blocker.release());
  expect(Math.max(...(await Promise.all(piled)))).toBe(31);
});

describe("opening", () => {
  async function expectRefusal(opening: Promise<unknown>, cure: string) {
    const error = await opening.catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ConfigurationError);
    expect(error.message).toContain(cure);
    expect(inspect(error, { depth: 9 })).not.toContain("cluster-pass");
  }

  test("names the cure, and never the password", async () => {
    await expectRefusal(open({}, dsn, { checkpoints: "absent" }), '"tenon db init"');
    await expectRefusal(open({}, dsn.replace("word@", "ward@")), "Check the user and the password");
    await expectRefusal(open({}, `${dsn}?sslmode=verify-full`), "Check sslmode");
    await expectRefusal(open({}, `${dsn}?sslrootcert=/absent.pem`), "/absent.pem");
    for (const cut of ["12/", "12?", "12#"]) {
      await expectRefusal(open({}, dsn.replace("cluster", `${cut}cluster`)), "%2F %3F %23");
    }
    await expectRefusal(open({}, "host=127.0.0.1 password=cluster-password"), "postgresql://");
    await server.halt();
    await expectRefusal(open(), "Check that the server is running").finally(server.start);
  });

  test("refuses a newer format, and changes nothing", async () => {
    await server.sql(`CREATE SCHEMA tenon;
      CREATE TABLE tenon.formats AS SELECT 'checkpoints' AS part, 99 AS format`);
    await expectRefusal(open(), "has format 99");
    expect(await server.sql("SELECT FROM pg_tables WHERE schemaname = 'tenon'")).toHaveLength(1);
  });

  test("refuses a database that cannot hold every text", async () => {
    await server.sql("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    await expectRefusal(open({}, dsn, { metadata: "latin" }), "LATIN1, not UTF8");
  });

  test("needs no more than an owner's rights, and says what to ask for", async () => {
    await server.sql("CREATE ROLE plain LOGIN PASSWORD 'cluster-password'");
    const plain = `${server.dsn.replace("//postgres", "//plain")}/owned`;
    const sql = `CREATE DATABASE "owned" ENCODING 'UTF8' TEMPLATE template0 OWNER "plain"`;
    await expectRefusal(setUp(addressesOf(plain)), sql);
    await server.sql(sql);
    expect((await setUp(addressesOf(plain))).warning).toContain("needs pgvector");
    await (await (await open({}, plain)).lease("t")).append([entry(1)]);
  });
});

test("without pgvector only a search by vector fails, and db init mends it", async ({ skip }) => {
  const notes = (await open()).vectorStore("p", Infinity);
  const vectorOf = (n) => [Math.cos(n / 1000), Math.sin(n / 1000)];
  const items = Array.from({ length: 3100 }, (_, n) => ({
    id: `${n}`,
    text: `note ${n}`,
    vector: vectorOf(n),
  }));
  while (items.length > 0) await notes.upsert({ items: items.splice(0, 1000) });
  expect(await notes.search({ text: "7" })).toMatchObject([{ id: "7" }]);
  const near = () => notes.search({ vector: vectorOf(7), limit: 1 });
  await expect(near()).rejects.toThrow(/needs pgvector.*"tenon db init"/);

  skip(Boolean(server.noPgvector), server.noPgvector);
  expect((await setUp(addressesOf(dsn))).warning).toBeUndefined();
  expect(await near()).toMatchObject([{ id: "7" }]);
  // A connection reports what it used when it ends.
  await server.sql(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = 'tenon'`);
  const used = "SELECT FROM pg_stat_user_indexes WHERE indexrelname ~ '_near_' AND idx_scan > 0";
  await vi.waitUntil(async () => (await server.sql(used)).length > 0, 30_000);
});

test("the queue prints no stack trace when the database goes away under its requests", async () => {
  const trace = vi.spyOn(console, "trace");
  const db = new Database(addressesOf(dsn, {}).checkpoints, { retrySeconds: 0, silenceSeconds: 0 });
  onTestFinished(() => db.close());
  await prepareJobs(db);
  const locked = server.sql("BEGIN; LOCK tenon_jobs._private_tasks; SELECT pg_sleep(600)");
  const ended = expect(locked).rejects.toThrow();
  const waitingFor = (what: string) =>
    vi.waitUntil(
      async () => (await server.sql(`SELECT FROM pg_stat_activity WHERE ${what}`)).length,
      { timeout: 30_000 },
    );
  await waitingFor("wait_event = 'PgSleep'");
  const jobs = new Jobs(db);
  jobs.on("task", async () => {});
  jobs.work();
  await waitingFor("wait_event_type = 'Lock'");

  const stopped = jobs.stop();
  await server.halt();
  await Promise.all([stopped, ended]);
  await server.start();
  expect(trace).not.toHaveBeenCalled();
});
