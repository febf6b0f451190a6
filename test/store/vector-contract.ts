import fc from "fast-check";
import { expect, test } from "vitest";
import type { NewDatabase } from "./contract.js";
import { fails } from "./fails.js";

const ids = async (found) => (await found).map(({ id }) => id);
const sorted = async (found) => (await ids(found)).sort();

/** What every store's vector store must do. It asks for no scores, and no order of equals. */
export function vectorContract(newDatabase: NewDatabase) {
  async function holding(items, quota = Infinity, open = newDatabase()) {
    const store = await open();
    const vectors = store.vectorStore("p", quota);
    for (let from = 0; from < items.length; from += 1000) {
      await vectors.upsert({ items: items.slice(from, from + 1000) });
    }
    return { store, ...vectors };
  }
  const texts = (all) => Object.entries(all).map(([id, text]) => ({ id, text }));

  test("keeps items across a reopening, and replaces them whole", async () => {
    const open = newDatabase();
    const first = await open();
    const a = {
      id: "a",
      title: "T",
      text: "old",
      fields: { n: [1, 1] },
      data: { x: null },
      time: 1,
    };
    const b = { id: "b", text: "", fields: {}, data: null, time: 2 };
    await first.vectorStore("p", Infinity).upsert({ items: [{ ...a, vector: [1] }, b] });
    await first.close();

    const vectors = (await open()).vectorStore("p", Infinity);
    expect(await vectors.get({ ids: ["a", "none", "b"] })).toStrictEqual([a, b]);
    await vectors.upsert({
      items: [
        { id: "a", text: "between" },
        { id: "a", text: "new" },
      ],
    });
    expect(await vectors.search({ text: "new" })).toStrictEqual([
      { id: "a", text: "new", fields: {}, time: expect.any(Number) },
    ]);
    expect(await vectors.search({ text: "old between", vector: [1] })).toEqual([]);
    expect(await vectors.count({ filter: { n: 1 } })).toBe(0);
  });

  test("keeps plugins and collections apart", async () => {
    const item = { id: "a", text: "walk", fields: { n: 1 }, vector: [1, 0] };
    const { store, count } = await holding([item]);
    for (const [plugin, collection] of [
      ["q", "default"],
      ["p", "other"],
    ]) {
      const vectors = store.vectorStore(plugin, Infinity);
      expect(await vectors.list({ collection })).toEqual([]);
      await vectors.upsert({ collection, items: [{ ...item, id: "b" }] });
      for (const filter of [{}, { n: 1 }]) {
        expect(
          await ids(vectors.search({ collection, filter, text: "walk", vector: [1, 0] })),
        ).toEqual(["b"]);
        expect(await ids(vectors.list({ collection, filter }))).toEqual(["b"]);
      }
      expect(await vectors.get({ collection, ids: ["a"] })).toEqual([]);
      expect(await vectors.delete({ collection, all: true })).toBe(1);
    }
    expect(await count()).toBe(1);
  });

  test("answers many searches at once", async () => {
    const { search } = await holding([
      ...texts({ a: "walk" }),
      { id: "b", text: "", vector: [1, 0] },
    ]);
    const both = () => sorted(search({ text: "walk", vector: [1, 0] }));
    const found = await Promise.all(Array.from({ length: 20 }, both));
    expect(found).toEqual(Array(20).fill(["a", "b"]));
  });

  test("finds stems, ranks more words and titles higher, and passes over stop words", async () => {
    const { search } = await holding([
      { id: "body", title: "Daily notes", text: "Filters remove noise" },
      { id: "title", title: "Daily filtering", text: "Notes remove noise" },
      ...texts({ one: "Loading the events", both: "Loading the channels", café: "Le Café" }),
      ...texts({ w: "The end", x: "Other", y: "Other", z: "Other" }),
    ]);
    expect(await ids(search({ text: "filtered" }))).toEqual(["title", "body"]);
    expect(await ids(search({ text: "How do I load the channel?" }))).toEqual(["both", "one"]);
    expect(await ids(search({ text: "load channel", limit: 1 }))).toEqual(["both"]);
    expect(await ids(search({ text: "CAFE" }))).toEqual(["café"]);
  });

  test.each([
    ["东京", "我住在东京市"],
    ["タワー", "東京タワーに行く"],
    ["서울", "서울에서 살아요"],
    ["МОСКВА", "город Москва"],
    ["किताब", "यह किताब है"],
    ["pop_loadset()", "Call pop_loadset first"],
    ['"NEAR(a*" OR -', "a near miss"],
  ])("finds %s", async (text, within) => {
    const { search } = await holding(texts({ hit: within, miss: "北京 京都 कब other" }));
    expect(await ids(search({ text }))).toEqual(["hit"]);
  });

  test("takes any text, in a search and in every part of an item", async () => {
    const { upsert, get, search, list } = await holding([]);
    const pieces = [..."\0\u0001%_\\'\"*^:()&|!<-+ a\u0301é😀语", "\ud800", "AND", "NOT", "text:"];
    const survives = async (text: string) => {
      const item = { id: text, title: text, text: `${text} marker`, fields: { [text]: text } };
      const where = { collection: text, filter: item.fields };
      await upsert({
        collection: text,
        items: [{ ...item, data: text, vector: [1], model: text }],
      });
      expect(await get({ collection: text, ids: [text] })).toMatchObject([{ ...item, data: text }]);
      expect(await ids(list({ ...where, filter: { [text]: [text, "x"] } }))).toEqual([text]);
      expect(await ids(search({ ...where, text: `${text} marker` }))).toEqual([text]);
      expect(await ids(search({ ...where, text, vector: [1], model: text }))).toEqual([text]);
    };
    const any = fc.string({ unit: fc.constantFrom(...pieces) });
    await fc.assert(fc.asyncProperty(any, survives), { seed: 1, numRuns: 60 });
    for (const text of ["", " ", "?!", "word ".repeat(100_000), undefined]) {
      expect(await search({ text })).toEqual([]);
    }
  });

  test("counts a rare word for more, and takes a text of any size", async () => {
    const huge = Array.from({ length: 200_000 }, (_, n) => `w${n.toString(36)}`).join(" ");
    const { search, get } = await holding(
      texts({
        rare: "an otter",
        a: "a river",
        b: "one river",
        huge: `${"x".repeat(5000)} ${huge}`,
      }),
    );
    expect((await ids(search({ text: "river otter" })))[0]).toBe("rare");
    expect(await ids(search({ text: "w10" }))).toEqual(["huge"]);
    expect((await get({ ids: ["huge"] }))[0].text.endsWith(huge)).toBe(true);
  });

  test("ranks by cosine, among vectors of one model and length", async () => {
    const { search, list } = await holding([
      { id: "far", text: "", vector: [-1, 0], model: "m" },
      { id: "near", text: "", vector: [1e-60, 0], model: "m" },
      { id: "mid", text: "", vector: [1e60, 1e60], model: "m" },
      { id: "longer", text: "", vector: [1, 0, 0], model: "m" },
      { id: "older", text: "", vector: [1, 0], model: "old" },
      { id: "plain", text: "" },
    ]);
    expect(await search({ vector: [3, 0], model: "m" })).toMatchObject([
      { id: "near", similarity: expect.closeTo(1) },
      { id: "mid", similarity: expect.closeTo(Math.SQRT1_2) },
      { id: "far", similarity: expect.closeTo(-1) },
    ]);
    expect(await sorted(list({ missingModel: "m" }))).toEqual(["older", "plain"]);
  });

  test("ranks by words and vector together", async () => {
    const { search } = await holding([
      { id: "meaning", text: "feline", vector: [1, 0] },
      { id: "both", text: "cat", vector: [1, 0.1] },
      { id: "words", text: "cat on a long mat" },
      { id: "neither", text: "dog", vector: [0, 1] },
    ]);
    const found = await ids(search({ text: "cat", vector: [1, 0] }));
    expect(found).toEqual(["both", "meaning", "words", "neither"]);
  });

  test("filters, lists the newest first, counts and deletes", async () => {
    const item = (id, time, fields) => ({ id, time, fields, text: "note", vector: [1] });
    const vectors = await holding([
      item("a", 2, { kind: "issue", open: true, tags: ["x", "y"], n: 1 }),
      item("b", 3, { kind: "pr", open: false, tags: ["y"], n: "1" }),
      item("c", 1, { kind: "issue", open: false }),
    ]);
    for (const [filter, expected] of [
      [{ kind: undefined }, "bac"],
      [{ kind: "issue", open: false }, "c"],
      [{ kind: ["pr", "issue"] }, "bac"],
      [{ tags: "y" }, "ba"],
      [{ tags: ["x", "y"] }, "ba"],
      [{ n: 1 }, "a"],
      [{ kind: [] }, ""],
      [{ unknown: "" }, ""],
    ]) {
      expect(await ids(vectors.list({ filter }))).toEqual([...expected]);
      expect(await vectors.count({ filter })).toBe(expected.length);
      for (const by of [{ text: "note" }, { vector: [1] }]) {
        expect(await sorted(vectors.search({ filter, ...by }))).toEqual([...expected].sort());
      }
    }
    expect(await ids(vectors.list({ offset: 1, limit: 1 }))).toEqual(["a"]);
    expect(await vectors.delete({ ids: [] })).toBe(0);
    expect(await vectors.delete({ ids: ["a", "b"], filter: { kind: "pr" } })).toBe(1);
    expect(await vectors.delete({ filter: { open: true } })).toBe(1);
    expect(await ids(vectors.search({ text: "note", vector: [1] }))).toEqual(["c"]);
  });

  test("finds one item among thousands, and filters before it ranks", async () => {
    const noise = (n) =>
      Array.from({ length: 256 }, (_, i) => Math.round(9 * Math.sin(n * i * i + i)));
    const items = Array.from({ length: 3500 }, (_, n) => ({
      id: `${n}`,
      text: n === 7 ? "common rare" : "common usual",
      fields: { user: n < 2 ? "few" : "many" },
      vector: noise(n),
    }));
    const open = newDatabase();
    const { search, count } = await holding(items, Infinity, open);
    const many = { filter: { user: "many" }, limit: 3 };
    expect((await ids(search({ ...many, vector: noise(1234) })))[0]).toBe("1234");
    expect(await ids(search({ ...many, vector: noise(1) }))).not.toContain("1");
    const found = await ids(search({ ...many, text: "common rare" }));
    expect([found[0], found.length]).toEqual(["7", 3]);
    for (const by of [{ text: "common usual rare" }, { vector: noise(1234) }]) {
      expect(await sorted(search({ filter: { user: "few" }, ...by }))).toEqual(["0", "1"]);
    }
    expect(await count({ filter: many.filter })).toBe(3498);

    const other = (await open()).vectorStore("p", Infinity);
    await other.delete({ ids: ["1234"] });
    await other.upsert({ items: [{ ...items[9], vector: noise(5000) }] });
    await other.upsert({ items: [{ ...items[9], id: "new", vector: noise(5001) }] });
    expect(await ids(search({ ...many, vector: noise(1234) }))).not.toContain("1234");
    expect((await ids(search({ ...many, vector: noise(5000) })))[0]).toBe("9");
    expect((await ids(search({ ...many, vector: noise(5001) })))[0]).toBe("new");
  });

  test("finds what it holds after any run of writes and deletes", async () => {
    const vectors = await holding([]);
    const held = new Map();
    const write = fc.record({
      from: fc.nat(40),
      count: fc.constantFrom(1, 1, 1, 2, 2, 5, 5, 20, 20, 250),
      word: fc.constantFrom("red", "green", "blue", undefined),
    });
    for (const { from, count, word } of fc.sample(write, { seed: 1, numRuns: 150 })) {
      const touched = Array.from({ length: count }, (_, n) => `${from + n}`);
      if (word)
        await vectors.upsert({ items: touched.map((id) => ({ id, text: `${word} ${id}` })) });
      else await vectors.delete({ ids: touched });
      for (const id of touched) held.set(id, word);
      const red = [...held.keys()].filter((id) => held.get(id) === "red");
      expect(await sorted(vectors.search({ text: "red", limit: 1000 }))).toEqual(red.sort());
    }
  });

  test("shares the quota with the key-value store, and loses nothing at it", async () => {
    const big = (id) => ({ id, text: "x".repeat(600) });
    const vectors = await holding([big("a")], 1000);
    const values = vectors.store.persistence("p", 1000);
    await fails(vectors.upsert({ items: [{ id: "small", text: "" }, big("b")] }), "quota_exceeded");
    await fails(
      vectors.upsert({ items: [{ id: "v", text: "", vector: Array(200).fill(1) }] }),
      "quota_exceeded",
    );
    await fails(values.set("k", big("k")), "quota_exceeded");
    await vectors.upsert({ items: [big("a")] });
    expect(await ids(vectors.list())).toEqual(["a"]);
    await vectors.delete({ ids: ["a"] });
    await values.set("k", "x".repeat(990));
  });

  test("refuses a bad request, and names what is wrong", async () => {
    const vectors = await holding(texts({ kept: "" }));
    const items = (change) => ({
      items: [
        { id: "a", text: "" },
        { id: "b", text: "", ...change },
      ],
    });
    const fields = (count, value) =>
      Object.fromEntries(Array.from({ length: count }, (_, at) => [at, value]));
    const crowded = { id: "a", text: "", fields: fields(32, Array(100).fill(0)) };
    for (const [method, request, named] of [
      ["upsert", items({ fields: fields(33, null) }), "fields: has more than 32 entries"],
      ["upsert", items({ text: "x".repeat(2e6), title: "x" }), "characters in all"],
      ["upsert", { items: Array(16).fill(crowded) }, "field values in all"],
      ["upsert", items({ vector: [0, 0] }), "vector"],
      ["upsert", items({ vector: [Number.NaN] }), "vector"],
      ["upsert", items({ fields: { a: {} } }), "fields.a"],
      ["upsert", items({ data: 1n }), "JSON"],
      ["upsert", items({ metadata: {} }), "metadata"],
      ["search", { filter: { user: null } }, "filter.user"],
      ["list", { limit: 1001 }, "limit"],
      ["delete", { filter: { user: undefined } }, "all: true"],
    ]) {
      await expect(vectors[method](request)).rejects.toMatchObject({
        code: "invalid_argument",
        message: expect.stringContaining(named),
      });
    }
    expect(await ids(vectors.list())).toEqual(["kept"]);
  });
}
