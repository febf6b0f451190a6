import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import type { Store } from "../../src/store/store.js";
import { fails } from "./fails.js";
import { storageContract } from "./storage-contract.js";
import { threadDataContract } from "./thread-data-contract.js";
import { vectorContract } from "./vector-contract.js";

/** Makes an empty database for one test. Each call of the result opens a store on it. */
export type NewDatabase = () => () => Promise<Store>;

export const entry = (seq: number, change = {}) => ({
  seq,
  threadId: "t",
  type: "tenon.message.user",
  time: 1_800_000_000_000 + seq,
  summary: `entry ${seq}`,
  data: `{"n":${seq}}`,
  ...change,
});

const ids = (threads) => threads.map((thread) => thread.id);

const fakeTimers = () => vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"] });

/**
 * What every store must do, with leases of 30 s. A store that has a clock of its own gives
 * `skipOwnSeconds`, which puts that clock forward.
 */
export function storeContract(newDatabase: NewDatabase, skipOwnSeconds = async (_: number) => {}) {
  const openOne = () => newDatabase()();
  async function skipSeconds(seconds: number) {
    vi.setSystemTime(Date.now() + seconds * 1000);
    await skipOwnSeconds(seconds);
  }
  afterEach(() => {
    vi.useRealTimers();
  });

  describe("the log", () => {
    test("keeps each root's entries in order, across a reopening", async () => {
      const open = newDatabase();
      const first = await open();
      const entries = [entry(1), entry(2, { threadId: "t/child" }), entry(3)];
      const lease = await first.lease("t");
      await lease.append(entries.slice(0, 2));
      await lease.append(entries.slice(2));
      await (await first.lease("other")).append([entry(1, { threadId: "other" })]);
      await first.close();

      const second = await open();
      expect(await second.read("t")).toStrictEqual(entries);
      expect(await second.read("t", 2)).toEqual([entry(3)]);
      expect(await second.read("t", 1, 1)).toEqual([entries[1]]);
      expect(await second.read("unknown")).toEqual([]);
    });

    test.each([
      ["a repeated seq", entry(2)],
      ["a gap", entry(4)],
      ["a field of the wrong type", entry(3, { summary: true })],
      ["a missing field", entry(3, { summary: null })],
    ])("stores nothing of a batch with %s, and goes on", async (_, bad) => {
      const store = await openOne();
      const lease = await store.lease("t");
      await lease.append([entry(1)]);
      await fails(lease.append([entry(2), bad]), "store_failed");
      expect(await store.read("t")).toEqual([entry(1)]);
      await lease.append([entry(2)]);
      expect(await store.read("t")).toHaveLength(2);
    });

    test("refuses a batch that does not start where the log ends", async () => {
      const store = await openOne();
      const lease = await store.lease("t");
      await lease.append([]);
      await lease.append([entry(1)]);
      for (const bad of [entry(1, { data: "other" }), entry(3)]) {
        await expect(lease.append([bad])).rejects.toThrow("needs entry 2 next");
      }
      expect(await store.read("t")).toEqual([entry(1)]);
    });

    test("a closed store says so", async () => {
      const store = await openOne();
      await store.close();
      await fails(store.read("t"), "store_failed");
    });
  });

  describe("a lease", () => {
    test("is busy until it is released, in the same store and in another", async () => {
      const open = newDatabase();
      const [a, b] = [await open(), await open()];
      const lease = await a.lease("t");
      await fails(a.lease("t"), "thread_busy");
      await fails(b.lease("t"), "thread_busy");
      await lease.release();
      await fails(lease.append([entry(1)]), "lease_lost");
      await b.lease("t");
      await b.close();
      await (await a.lease("t")).append([entry(1)]);
    });

    test("goes to one of many that ask at once", async () => {
      const open = newDatabase();
      const stores = await Promise.all([open(), open(), open(), open()]);
      const tries = await Promise.allSettled([...stores, ...stores].map((one) => one.lease("t")));
      const codes = tries.map(({ reason }) => reason?.code ?? "held").sort();
      expect(codes).toEqual(["held", ...Array(7).fill("thread_busy")]);
    });

    test("is renewed", async () => {
      const open = newDatabase();
      const [a, b] = [await open(), await open()];
      fakeTimers();
      await a.lease("t");
      await a.threads.save("t", { lastRun: "running" });
      for (let round = 0; round < 2; round++) {
        await skipSeconds(31);
        expect((await b.threads.get("t")).lastRun).toBe("interrupted");
        await vi.advanceTimersByTimeAsync(10_000);
        await vi.waitUntil(async () => (await b.threads.get("t")).lastRun === "running", 30_000);
      }
      await fails(b.lease("t"), "thread_busy");
    });

    test("is taken over at expiry, and its old holder can neither write nor release", async () => {
      const open = newDatabase();
      const [a, b] = [await open(), await open()];
      fakeTimers();
      const old = await a.lease("t");
      await skipSeconds(31);
      await fails(a.lease("t"), "thread_busy");
      const next = await b.lease("t");
      await fails(old.append([entry(1, { summary: "stale" })]), "lease_lost");
      await old.release();
      await fails(a.lease("t"), "thread_busy");
      await next.append([entry(1)]);
      expect(await a.read("t")).toEqual([entry(1)]);
    });

    test("signals when a renewal finds it taken", async () => {
      const open = newDatabase();
      const [a, b] = [await open(), await open()];
      fakeTimers();
      const old = await a.lease("t");
      await skipSeconds(31);
      await b.lease("t");
      await vi.advanceTimersByTimeAsync(10_000);
      await vi.waitUntil(() => old.lost.aborted, 30_000);
      expect(old.lost.reason).toMatchObject({ code: "lease_lost" });
    });
  });

  describe("the thread index", () => {
    test("changes only the fields given", async () => {
      const { threads } = await openOne();
      vi.setSystemTime("2030-01-01T00:00:00Z");
      await threads.save("t", { agent: "helper", title: "Hi", tags: ["a"], lastRun: "done" });
      await skipSeconds(1);
      await threads.save("t", { status: "archived", title: undefined });
      expect(await threads.get("t")).toStrictEqual({
        id: "t",
        agent: "helper",
        title: "Hi",
        status: "archived",
        lastRun: "done",
        tags: ["a"],
        createdAt: "2030-01-01T00:00:00.000Z",
        updatedAt: "2030-01-01T00:00:01.000Z",
      });
      expect(await threads.get("unknown")).toBeUndefined();
    });

    test("lists the last changed first, and filters", async () => {
      const { threads } = await openOne();
      vi.setSystemTime("2030-01-01");
      await threads.save("a_1", { tags: ["x", "y"] });
      await threads.save("ab1", { tags: ["xy"], status: "suspended" });
      await threads.save("A_2", {});
      await threads.save("ab1", {});
      vi.setSystemTime("2030-01-03");
      await threads.save("%", { tags: ["x"] });
      const day = new Date("2030-01-02");

      expect(ids(await threads.list())).toEqual(["%", "ab1", "A_2", "a_1"]);
      expect(ids(await threads.list({ limit: 2 }))).toEqual(["%", "ab1"]);
      expect(ids(await threads.list({ status: "suspended" }))).toEqual(["ab1"]);
      expect(ids(await threads.list({ since: day }))).toEqual(["%"]);
      expect(ids(await threads.list({ tag: "x", until: day }))).toEqual(["a_1"]);
      expect(ids(await threads.list({ idPrefix: "a_" }))).toEqual(["a_1"]);
      expect(ids(await threads.list({ idPrefix: "%" }))).toEqual(["%"]);

      await threads.save("A_2", { agent: "other", tags: ["y", "x:z"] });
      expect(ids(await threads.list({ agent: "other" }))).toEqual(["A_2"]);
      expect(ids(await threads.list({ notTagged: ["w", "x"] }))).toEqual(["ab1"]);
    });

    test("filters by the last run's status", async () => {
      const store = await openOne();
      const { threads } = store;
      await store.lease("held");
      for (const id of ["cut", "held"]) await threads.save(id, { lastRun: "running" });
      await threads.save("failed", { lastRun: "failed" });

      expect(ids(await threads.list({ status: "failed" }))).toEqual(["failed"]);
      expect(ids(await threads.list({ status: "running" }))).toEqual(["held"]);
      expect(ids(await threads.list({ status: "interrupted", limit: 1 }))).toEqual(["cut"]);
    });

    test("knows which ids Tenon made, from when each thread was created", async () => {
      const { threads } = await openOne();
      const [made, chosen] = [crypto.randomUUID(), crypto.randomUUID()];
      for (const id of [made, "user-7", `${made}0`]) await threads.save(id, {});
      for (const id of [made, chosen]) await threads.save(id, { isIdChosen: true });
      await threads.save(chosen, { isIdChosen: false });
      await threads.update(chosen, { title: "Later" });
      expect(ids(await threads.list({ madeId: true }))).toEqual([made]);
    });

    test("a run with no holder is interrupted", async () => {
      const open = newDatabase();
      const [a, b] = [await open(), await open()];
      const lease = await a.lease("t");
      await a.threads.save("t", { lastRun: "running" });
      expect((await b.threads.get("t")).lastRun).toBe("running");
      await lease.release();
      expect((await b.threads.list())[0].lastRun).toBe("interrupted");
    });
  });

  threadDataContract(newDatabase);
  describe("a plugin's storage", () => storageContract(newDatabase, skipSeconds));

  describe("the vector store", () => vectorContract(newDatabase));

  test("any text survives, in every field", async () => {
    const store = await openOne();
    const awkward = [..."\0\u0001%_\\'\"0aé😀\ufeff\uffff", "\ud800", "\udfff", "\u00010000"];
    let count = 0;
    const survives = async (text: string) => {
      const id = `${text}.${count++}.`;
      const entries = [entry(1, { threadId: text, type: text, summary: text, data: text })];
      await (await store.lease(id)).append(entries);
      expect(await store.read(id)).toEqual(entries);

      const fields = { agent: text, title: text, tags: [text] };
      await store.threads.save(id, fields);
      expect(await store.threads.list({ idPrefix: id, tag: text })).toMatchObject([
        { id, ...fields },
      ]);

      const storage = store.persistence(id, 10_000);
      await storage.set(id, text);
      expect(await storage.get(id)).toBe(text);
      expect(await storage.list(text)).toEqual([id]);
    };
    const texts = fc.string({ unit: fc.constantFrom(...awkward) });
    await fc.assert(fc.asyncProperty(texts, survives), { seed: 1, numRuns: 60 });
  });
}
