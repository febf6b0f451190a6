import { expect, test } from "vitest";
import type { NewDatabase } from "./contract.js";
import { fails } from "./fails.js";

/** What every store's key-value storage must do. */
export function storageContract(
  newDatabase: NewDatabase,
  skipSeconds: (seconds: number) => Promise<void>,
) {
  const openOne = () => newDatabase()();

  test("is private, and holds any JSON", async () => {
    const store = await openOne();
    const [mine, theirs] = [store.persistence("a", 1000), store.persistence("b", 1000)];
    const values = { k_2: null, k_1: { list: [1, false] }, kx: 0, K_3: "" };
    for (const [key, value] of Object.entries(values)) await mine.set(key, value);
    await theirs.delete("kx");
    for (const [key, value] of Object.entries(values)) expect(await mine.get(key)).toEqual(value);
    expect(await theirs.get("kx")).toBeUndefined();
    expect(await mine.list("k_")).toEqual(["k_1", "k_2"]);
    await mine.delete("k_1");
    await mine.set("k_2", undefined);
    expect(await mine.list()).toEqual(["K_3", "kx"]);
  });

  test("forgets a value at its ttl, which increment keeps and set replaces", async () => {
    const storage = (await openOne()).persistence("a", 1000);
    await storage.set("counter", 1, { ttl: 60 });
    await storage.set("kept", 1, { ttl: 60 });
    await storage.set("kept", 2);
    expect(await storage.increment("counter", 2.5)).toBe(3.5);
    await skipSeconds(61);
    expect(await storage.get("counter")).toBeUndefined();
    expect(await storage.list()).toEqual(["kept"]);
    expect(await storage.increment("counter")).toBe(1);
  });

  test("refuses what is over the quota, and frees what is replaced, deleted or expired", async () => {
    const store = await openOne();
    const storage = store.persistence("a", 20);
    const full = "x".repeat(17);
    await storage.set("k", full);
    await fails(storage.set("k", "é".repeat(9)), "quota_exceeded");
    await fails(storage.increment("n"), "quota_exceeded");
    expect(await storage.get("k")).toBe(full);
    await store.persistence("a", 5).set("k", "smaller");
    await storage.set("k", full, { ttl: 60 });
    await skipSeconds(61);
    await storage.set("l", full);
    await storage.delete("l");
    await storage.set("m", full);
    expect(await storage.list()).toEqual(["m"]);
  });

  test("takes a long key, and loses none of many increments at once", async () => {
    const storage = (await openOne()).persistence("a", Infinity);
    const key = Array.from({ length: 2000 }, (_, n) => Math.sin(n)).join();
    await Promise.all(Array.from({ length: 30 }, () => storage.increment(key)));
    expect(await storage.get(key)).toBe(30);
    await storage.set("n", 0.1);
    expect(await storage.increment("n", 0.2)).toBe(0.1 + 0.2);
    await storage.increment("n", Number.MAX_VALUE);
    await fails(storage.increment("n", Number.MAX_VALUE), "invalid_argument");
    expect(await storage.get("n")).toBe(Number.MAX_VALUE);
  });

  test("refuses bad arguments", async () => {
    const storage = (await openOne()).persistence("a", 1000);
    await storage.set("text", "7");
    await fails(storage.increment("text"), "invalid_argument");
    await fails(storage.increment("n", Number.NaN), "invalid_argument");
    await fails(storage.set("k", 1n), "invalid_argument");
    await fails(storage.set("k", Symbol()), "invalid_argument");
    await fails(storage.set("k", 1, { ttl: -1 }), "invalid_argument");
    await fails(storage.get(true), "invalid_argument");
    expect(await storage.list()).toEqual(["text"]);
  });
}
