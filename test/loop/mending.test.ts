import { content } from "tenon-agent";
import { expect, test } from "vitest";
import { explain } from "../../src/record/explain.js";
import { expectReplays } from "../builtin/hooks/support.js";
import { agent, calling, finish, toolOf } from "../support/agent.js";
import { chatServer } from "../support/providers/openai-chat.js";
import { hooking, offering } from "./support.js";

const INVALID = { status: 400, message: "Request contains an invalid argument." };
const TOO_LONG = { status: 400, message: "Range of input length should be [1, 30720]" };
const BLOCKED = { status: 403, body: "<!DOCTYPE html><h1>Sorry, you have been blocked</h1>" };
const PASSED_ON = { status: 502, message: "The upstream service gave status 400." };
const BAD_FIELD = { status: 400, body: { error: { message: "Invalid value.", param: "content" } } };
const REPORT = "POISON: the temperature is 9 degrees";
const QUOTING = { status: 400, message: `Cannot process "${REPORT}".` };
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const pixel = (padding: number) =>
  Buffer.concat([Buffer.from(PIXEL, "base64"), Buffer.alloc(padding)]).toString("base64");

/** `page` gives its `text` backwards, so a word is in a call or in its result, never in both. */
const pages = offering(
  toolOf("page", ({ text = "", times = 1 }) => [...text].reverse().join("").repeat(times)),
  toolOf("shot", ({ size = 0 }) =>
    content(["A chart.", { type: "image", mediaType: "image/png", data: pixel(size) }]),
  ),
  toolOf("odd", () => "", { description: "AWKWARD" }),
);
const page = (text: string, times = 1) =>
  calling("page", { text: [...text].reverse().join(""), times });
const paging = (count: number, times = 1) =>
  Array.from({ length: count }, (_, index) => page(`<page ${index}>`, times));
const refusing =
  (word: string, refusal: object = INVALID) =>
  (json: string) =>
    json.includes(word) && refusal;
const holding =
  (most: number, refusal: object = TOO_LONG) =>
  (_: string, { messages }) =>
    JSON.stringify(messages.slice(1)).length > most && refusal;

/** A service that plays `script` and then says "Done.", unless its `rule` refuses the request. */
async function start(rule, script = [], { plugins = [], config = {} } = {}) {
  const service = { rule, taken: [] as string[], summaries: [] as string[], refused: 0 };
  const server = await chatServer(({ body }) => {
    const json = JSON.stringify(body);
    const refusal = service.rule?.(json, body);
    if (refusal) {
      service.refused++;
      return refusal;
    }
    (body.tools ? service.taken : service.summaries).push(json);
    return body.tools ? (script.shift() ?? "Done.") : "Pages were read.";
  });
  const all = [pages, ...plugins];
  const open = (more = {}, dir = undefined) =>
    agent({
      script: null,
      plugins: all,
      dir,
      config: { ...server.config, agent: { max_retries: 0 }, ...config, ...more },
    });
  const made = await open();
  return {
    ...made,
    service,
    server,
    reopen: (more = {}) => open(more, made.dir),
    say: (text: string) => made.run(text, { threadId: "t" }),
    replays: () => expectReplays(made, "t", all),
  };
}

const whats = (result) =>
  result.of("model.mended").flatMap(({ leftOut }) => leftOut.map(({ what }) => what));

test.each([
  ["the result of page", page("POISON"), refusing("POISON")],
  ["the result of page", page("POISON"), refusing("POISON", { status: 500, message: "Oops." })],
  ["the result of page", page("POISON"), refusing("POISON", { streamError: "Oops." })],
  ["the result of page", page("POISON"), refusing("POISON", { finish: "content_filter" })],
  ["the result of page", page("POISON"), refusing("POISON", BLOCKED)],
  ["the result of page", page("POISON"), refusing("POISON", PASSED_ON)],
  ["the result of page", page("POISON"), refusing("POISON", BAD_FIELD)],
  ["the result of page", page("POISON"), refusing("POISON", { text: "" })],
  ["the result of page", page("POISON"), refusing("POISON", { text: "It", cut: "reset" })],
  ["the result of page", page(REPORT), refusing("POISON", QUOTING)],
  ["the arguments of a call to page", calling("page", { text: "POISON" }), refusing("POISON")],
  ["an image from shot", calling("shot"), refusing("image_url")],
  ["earlier reasoning", { ...page("a"), reasoning: "POISON" }, refusing("POISON")],
  ["the form of earlier calls", page("a"), refusing("tool_call_id")],
  ["the tool odd", "Done.", refusing("AWKWARD")],
])("%s is left out, once and for this model alone (%#)", async (what, turn, rule) => {
  const it = await start(rule, [turn]);
  const first = await it.say("My name is Quill.");
  expect([first.text, whats(first)]).toEqual(["Done.", [what]]);
  await it.replays();

  const { refused, taken } = it.service;
  const again = await (await it.reopen()).run("And now?", { threadId: "t" });
  expect([again.text, it.service.refused]).toEqual(["Done.", refused]);
  expect(taken.at(-1)).toContain("Quill");

  it.service.rule = undefined;
  await (await it.reopen({ models: { default: "mock:other" } })).run("You?", { threadId: "t" });
  // Reasoning goes back only to the model that made it.
  expect(!!rule(taken.at(-1))).toBe(what !== "earlier reasoning");
});

test("a service that refuses two user messages in a row, in any words, gets them as one", async () => {
  const it = await start(() => ({ status: 401 }));
  await it.say("My name is Quill.");
  it.service.rule = (_, { messages }) => messages.at(-2)?.role === "user" && INVALID;
  const result = await it.say("Hello?");
  expect([result.text, whats(result)]).toEqual(["Done.", ["messages whose roles alternate"]]);
  expect(it.service.taken.at(-1)).toMatch(/Quill.*Hello/);
});

test("a model that refuses a second image is sent no more of them", async () => {
  const shots = Array.from({ length: 5 }, (_, size) => calling("shot", { size }));
  const it = await start(refusing("image_url", { status: 400, message: "No images." }), shots);
  expect([(await it.say("Look.")).text, it.service.refused]).toEqual(["Done.", 2]);
});

test("two causes far back are found in few requests, and all else stays", async () => {
  const it = await start(undefined, paging(40));
  await it.say("Read.");
  it.service.rule = (json) => /<page (3|17)>/.test(json) && INVALID;
  const before = it.server.requests.length;
  const result = await it.say("Go on.");
  expect([result.text, whats(result).length]).toEqual(["Done.", 2]);
  expect(it.server.requests.length - before).toBeLessThanOrEqual(23);
  expect(it.service.taken.at(-1).match(/<page \d+>/g)).toHaveLength(38);
  expect(it.service.taken.at(-1)).toContain("[Left out");
  const paid = it.service.taken.length - 41;
  expect(result.of("model.response")).toHaveLength(1);
  expect((await it.runtime.threads.get("t")).usage.inputTokens).toBe((41 + paid) * 10);
  const { steps } = explain(await it.runtime.threads.events("t"));
  expect(steps.at(-1).notes.join()).toContain("the result of page");
  await it.replays();
});

test("what a search had no time to clear comes back with the next message", async () => {
  const it = await start(undefined, paging(30));
  await it.say("Read.");
  it.service.rule = (json) => /<page \d*[05]>/.test(json) && INVALID;
  for (let message = 0; message < 4; message++) expect((await it.say("Go on.")).text).toBe("Done.");
  expect(it.service.taken.at(-1).match(/<page \d+>/g)).toHaveLength(24);
});

test.each([1, 2, 3, 100])("a refusal of any %i requests takes nothing away", async (count) => {
  const it = await start(undefined, paging(4));
  await it.say("Read.");
  it.service.rule = () => it.service.refused < count && INVALID;
  const result = await it.say("Go on.");
  expect([result.status, whats(result)]).toEqual([count < 100 ? "done" : "failed", []]);
  expect(it.service.refused).toBeLessThanOrEqual(4);
  it.service.rule = undefined;
  await it.say("Again.");
  expect(it.service.taken.at(-1)).not.toContain("Left out");
});

test.each([
  [401, "No."],
  [402, "No."],
  [403, "No."],
  [400, "Unauthorized"],
  [400, "The model `scripted` does not exist."],
  [400, "temperature must be at most 1."],
])("%i %s fails with one request", async (status, message) => {
  const it = await start(undefined, paging(2));
  await it.say("Read.");
  it.service.rule = () => ({ status, message });
  expect([(await it.say("Go on.")).error.code, it.service.refused]).toEqual(["model_failed", 1]);
});

test.each([
  ["POISON", refusing("POISON"), "model_failed"],
  ["long ".repeat(9000), holding(10_000), "context_overflow"],
])("a message that is refused itself fails, and the next works (%#)", async (text, rule, code) => {
  const it = await start(rule, paging(3, 100));
  await it.say("Read.");
  expect((await it.say(text)).error.code).toBe(code);
  expect((await it.say("Never mind.")).text).toBe("Done.");
  expect(it.service.taken.at(-1)).toMatch(/<page 0>.*<page 2>.*Never mind/);
  await it.replays();
});

test.each([TOO_LONG, INVALID])(
  "a history that is too long is compacted: $message",
  async (refusal) => {
    const script = ["Hello.", ...paging(5, 300)];
    const it = await start(holding(10_000, refusal), script);
    await it.say("Say hello.");
    const result = await it.say("Count the pages, in Danish.");
    expect([result.text, whats(result)]).toEqual(["Done.", []]);
    expect(result.of("thread.compacted")[0].plugin).toBe("tenon");
    expect(it.service.taken.at(-1)).toMatch(/Say hello.*in Danish.*Pages were read/);
    await it.replays();
  },
);

test("a steered message is neither compacted nor cut, and nor is the request before it", async () => {
  const steered = `Only odd ones. ${"Please. ".repeat(400)}Thanks.`;
  const stepEnd = async ({ step }) => void (step === 2 && (await it.runtime.steer("t", steered)));
  const plugins = [hooking("user", { stepEnd })];
  const it = await start(holding(10_000), ["Hello.", ...paging(6, 300)], { plugins });
  await it.say("Say hello.");
  const result = await it.say("Count the pages.");
  expect(result.text).toBe("Done.");
  expect(result.of("thread.compacted").length).toBeGreaterThan(1);
  expect(it.service.taken.at(-1)).toMatch(
    new RegExp(`Count the pages.*${steered}.*Pages were read`),
  );
});

test("excerpts stand in for a summary that fails, and a guard's removals stay out of both", async () => {
  const beforeModel = ({ messages, purpose }) =>
    purpose === "agent"
      ? { messages: JSON.parse(JSON.stringify(messages).replaceAll("<page 0>", "<hidden>")) }
      : undefined;
  const rule = (json, body) => (body.tools ? holding(10_000)(json, body) : INVALID);
  const it = await start(rule, paging(5, 300), { plugins: [hooking("hider", { beforeModel })] });
  expect((await it.say("Read.")).text).toBe("Done.");
  expect(it.service.taken.at(-1)).toMatch(/excerpts.*<hidden>/);
  expect(JSON.stringify(it.server.requests)).not.toContain("<page 0>");
  await it.replays();
});

test("a hook can deny the compaction, and then long pieces are cut", async () => {
  const plugins = [hooking("keeper", { beforeCompact: () => ({ deny: "No." }) })];
  const it = await start(holding(10_000), paging(5, 300), { plugins });
  const result = await it.say("Read.");
  expect([result.text, result.of("thread.compacted")]).toEqual(["Done.", []]);
  await it.replays();
});

test.each([
  [1_000_000, undefined, 400_000],
  [20_000, holding(30_000), 25_000],
])("a result of %i lines is cut, and the log has all of it", async (times, rule, keep) => {
  const it = await start(rule, [page("0123456789", times)]);
  const result = await it.say("Read.");
  expect(result.of("model.mended")).toMatchObject([{ leftOut: [{ keep }] }]);
  expect(result.results[0].output).toHaveLength(times * 10);
  expect(it.service.taken.at(-1)).toContain("characters are left out here");
  expect(it.service.taken.at(-1).length).toBeLessThan(keep + 20_000);
  await it.replays();
});

test.each([
  ["a search", refusing("<page 3>"), (json) => json.includes("Left out")],
  ["a summary", holding(10_000), (json) => json.includes("Summarise this")],
  ["the request after a summary", holding(10_000), (json) => json.includes("Pages were read")],
])("a run that is stopped in %s is resumed, and replays", async (_, rule, isThere) => {
  const it = await start(undefined, paging(5, 300));
  it.service.rule = (json, body) => {
    if (!isThere(json)) return rule(json, body);
    it.service.rule = rule;
    void it.runtime.cancel("t");
    return { stall: true };
  };
  expect((await it.say("Read.")).status).toBe("cancelled");
  expect((await finish(it.runtime.resume("t"))).text).toBe("Done.");
  await it.replays();
});

test("the summarizer keeps a long request, and does not summarise at every step for it", async () => {
  const params = { history_summarizer: { max_history_summary_length: 20_000 } };
  const config = { plugins: { enabled: ["history_summarizer"], params } };
  const it = await start(undefined, ["Hello.", ...paging(12, 150)], { config });
  await it.say("Say hello.");
  const request = "Count. ".repeat(4000);
  const result = await it.say(request);
  expect(it.service.taken.at(-1)).toContain(request);
  expect(result.of("thread.compacted").length).toBeGreaterThan(0);
  expect(result.of("thread.compacted").length).toBeLessThan(4);
  await it.replays();
});
