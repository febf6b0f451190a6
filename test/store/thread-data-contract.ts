import { describe, expect, test } from "vitest";
import { sha256 } from "../../src/base/hash.js";
import type { Store } from "../../src/store/store.js";
import { fails } from "./fails.js";

export function threadDataContract(newDatabase: () => () => Promise<Store>) {
  describe("beside the log", () => {
    test("a thread keeps its user, and is listed by them", async () => {
      const { threads } = await newDatabase()();
      await threads.save("a", { user: "u7" });
      await threads.save("a", { title: "Hello" });
      await threads.save("b", { user: "u77" });
      await threads.save("c", {});

      expect(await threads.list({ user: "u7" })).toMatchObject([{ id: "a", user: "u7" }]);
      expect(await threads.get("c")).not.toHaveProperty("user");
      expect(await threads.list({ user: "" })).toEqual([]);
    });

    test("a file is read only through a thread that refers to it", async () => {
      const { files } = await newDatabase()();
      const bytes = Uint8Array.from({ length: 300 }, (_, index) => index).subarray(3);
      const hash = await files.put("a", bytes);
      const empty = await files.put("a", new Uint8Array());
      expect(await files.put("a", Buffer.from(bytes))).toBe(hash);
      await files.copy("a", "fork", [hash]);
      await files.copy("b", "thief", [hash]);

      expect(await files.get("fork", hash)).toEqual(bytes);
      expect(await files.get("a", empty)).toEqual(new Uint8Array());
      expect(await files.get("fork", empty)).toBeUndefined();
      expect(await files.get("thief", hash)).toBeUndefined();
    });

    test("a prompt and tools that threads share are read back whole, and go with the last of them", async () => {
      const store = await newDatabase()();
      const tools = `{"path":["tools"],"at":0,"new":[{"description":"${"Étale 🌊 ".repeat(500)}"}]}]}`;
      const key = `#${sha256(tools)}`;
      const logOf = (threadId: string) => {
        const data = `{"model":"m","purpose":"agent","setup":[{"path":["system"],"new":"${threadId}"},${tools}`;
        return [{ seq: 1, threadId, type: "tenon.model.requested", time: 1, summary: "", data }];
      };
      const leases = await Promise.all(["a", "b"].map((id) => store.lease(id)));
      await Promise.all(["a", "b"].map((id, at) => leases[at].append(logOf(id))));
      for (const threadId of ["a", "b"]) {
        expect(await store.read(threadId)).toEqual(logOf(threadId));
        expect(await store.files.get(threadId, key)).toEqual(new TextEncoder().encode(tools));
        await store.deletions.erase({ threadId, agent: "", time: 1 });
        expect(await store.files.get(threadId, key)).toBeUndefined();
      }
    });

    test("one of many claims gets an idempotency key, which is an agent's and a user's", async () => {
      const open = newDatabase();
      const [first, second] = [await open(), await open()];
      const key = { agent: "shop", user: "u7", key: "order-81" };
      const runs = [0, 1, 2, 3].map((n) => ({ inputHash: "h", threadId: `t${n}`, after: n }));
      const others = await Promise.all(
        runs.map((run, n) => (n % 2 ? first : second).keys.claim(key, run)),
      );
      const winner = runs[others.indexOf(undefined)];
      expect(others.filter(Boolean)).toEqual([winner, winner, winner]);
      expect(await first.keys.get({ ...key, user: undefined })).toBeUndefined();
      expect(await first.keys.get({ ...key, agent: "other" })).toBeUndefined();

      await first.keys.release(key, { ...winner, after: 9 });
      expect(await first.keys.get(key)).toEqual(winner);
      await first.keys.release(key, winner);
      expect(await first.keys.get(key)).toBeUndefined();
    });

    test("a process without the lease adds to the inbox, until it is full or closed", async () => {
      const open = newDatabase();
      const [holder, other] = [await open(), await open()];
      const add = (id: string, run = 2) => other.inbox.add("t", { id, data: `text\0${id}` }, run);
      const lease = await holder.lease("t");
      expect(await add("no log")).toBe(false);
      await lease.append([{ seq: 1, threadId: "t", type: "x", time: 1, summary: "", data: "{}" }]);
      expect(await holder.inbox.readOrClose("t", 1)).toEqual([]);
      expect(await add("closed", 1)).toBe(false);
      for (const id of ["z", "a", "z", "m"]) expect(await add(id)).toBe(true);
      await holder.inbox.clear("t", ["a"]);
      expect(await holder.inbox.readOrClose("t", 2)).toEqual([
        { id: "z", data: "text\0z" },
        { id: "m", data: "text\0m" },
      ]);

      for (let n = 2; n < 100; n++) await add(`${n}`);
      await fails(add("more"), "thread_busy");
      expect(await other.inbox.read("t")).toHaveLength(100);
    });
  });
}
