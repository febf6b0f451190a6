import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { replay } from "tenon-agent/testing";
import { describe, expect, test, vi } from "vitest";
import { messageOfInput, toInput } from "../../src/loop/input.js";
import { viewOf } from "../../src/loop/model/view/index.js";
import { rulesFor } from "../../src/loop/model/view/rules.js";
import { INTERNALS } from "../../src/runtime/internals.js";
import { exportThread } from "../../src/runtime/recorded.js";
import { agent, calling, finish, pluginOf, toolOf } from "../support/agent.js";
import { GIF, pdf, png, WEBP } from "../support/providers/images.js";
import { chatServer } from "../support/providers/openai-chat.js";
import { scriptedServer } from "../support/providers/scripted-server.js";
import { KEY, services } from "../support/providers/services.js";

const PNG = png(3, 2);
const PDF = pdf("Order 81");
const text = (text: string) => ({ type: "text", text });
const file = (data, more = {}) => ({ type: "file", data, ...more });
const bytesOf = (base64: string) => Buffer.from(base64, "base64");
const idOf = (base64: string) => createHash("sha256").update(bytesOf(base64)).digest("hex");
const echo = pluginOf("echo", { tools: [toolOf("echo", () => "ok")] });

describe("a prompt's files", () => {
  test.each([
    ["bytes", file(bytesOf(PNG))],
    ["an ArrayBuffer", file(new Uint8Array(bytesOf(PNG)).buffer)],
    ["base64 in lines", file(`${PNG.replace(/.{20}/g, "$&\r\n")}\n`)],
    ["base64url", file(bytesOf(PNG).toString("base64url"))],
    ["a data: URL", file(`DATA:image/png;name=a;base64,${PNG}`, { mediaType: "Image/PNG; q=1" })],
    ["a browser's unknown type", file(PNG, { mediaType: "application/octet-stream" })],
  ])("may be %s", (_, part) => {
    expect(toInput([part]).files[0].part).toEqual({
      type: "file",
      mediaType: "image/png",
      data: `sha256:${idOf(PNG)}`,
      size: bytesOf(PNG).length,
      width: 3,
      height: 2,
    });
  });

  const ofSize = (size: number) => file(Buffer.concat([bytesOf(PNG)], size).toString("base64"));

  test.each([
    ["invalid_argument", "fetches no URL", [file("https://files.test/a.png")]],
    ["invalid_argument", "fetches no URL", [file(new URL("file:///a.png"))]],
    ["invalid_argument", "opens no path", [file("./a.png")]],
    ["invalid_argument", "and not its path", [file("/tmp/shot", { mediaType: "image/png" })]],
    ["invalid_argument", "not valid base64", [file("data:image/png,abc")]],
    ["invalid_argument", "File 2 is empty", [file(PNG), file("")]],
    [
      "invalid_argument",
      "image/svg+xml, which is not",
      [file(PNG, { mediaType: "image/svg+xml" })],
    ],
    ["invalid_argument", "a.txt is not of a supported", [file("aGk=", { filename: "a.txt" })]],
    ["invalid_argument", "its bytes are image/gif", [file(`data:image/png;base64,${GIF}`)]],
    [
      "invalid_argument",
      "but its bytes are not",
      [file(btoa("<p>%PDF-1.4"), { mediaType: "application/pdf" })],
    ],
    ["invalid_argument", 'Did you mean "mediaType"', [file(PNG, { mediatype: "image/png" })]],
    ["invalid_argument", "not empty", [text(" ")]],
    ["too_large", "may have 20 files", Array(21).fill(file(PNG))],
    ["too_large", "may have 10 MB in all", [ofSize(5_000_000), ofSize(5_000_001)]],
  ])("are refused with %s: %s", (code, words, prompt) => {
    expect(() => toInput(prompt)).toThrow(
      expect.objectContaining({ code, message: expect.stringContaining(words) }),
    );
  });

  test("may reach the limit, keep their place in the text, and lose their folders", () => {
    expect(toInput([ofSize(5_000_000), ofSize(5_000_000)]).files).toHaveLength(2);
    const named = file(PDF, { filename: "C:\\in\\a\u001b\u202e.pdf" });
    const input = toInput([text("One"), file(WEBP), text("Two"), named]);
    expect(messageOfInput(input).content).toMatchObject([
      text("One"),
      { mediaType: "image/webp" },
      text("\nTwo"),
      { filename: "a.pdf", pages: 1 },
    ]);
    const rewritten = messageOfInput(input, "Changed").content;
    expect(rewritten.map(({ type }) => type)).toEqual(["text", "file", "file"]);
  });
});

test("a file is stored outside the log, read once in a run, and only through its thread", async () => {
  const first = await agent({ script: () => "A box." });
  await first.run([text("What is this?"), file(PNG)], { threadId: "t" });
  await first.run("Hello.", { threadId: "other" });
  await first.runtime.close();

  const script = [calling("echo"), calling("echo"), "Black."];
  const { runtime, run, model } = await agent({ dir: first.dir, script, plugins: [echo] });
  const get = vi.spyOn(runtime[INTERNALS].store.files, "get");
  await run("And its colour?", { threadId: "t" });
  const sent = model.requests.map(({ messages }) => messages[0].content[1]);
  expect(sent).toEqual(Array(3).fill({ type: "file", mediaType: "image/png", data: PNG }));
  expect(get).toHaveBeenCalledTimes(1);
  expect(JSON.stringify(await runtime.threads.events("t"))).not.toContain(PNG);

  const stored = await runtime.threads.file("t", idOf(PNG));
  expect(stored).toEqual({ mediaType: "image/png", data: new Uint8Array(bytesOf(PNG)) });
  await expect(runtime.threads.file("other", idOf(PNG))).rejects.toMatchObject({
    code: "attachment_not_found",
  });
});

const SCREEN = `import { definePlugin } from "tenon-agent";
  export default definePlugin({ name: "screen", version: "1.0.0" }, () => ({
    hooks: {
      async beforeInput({ files = [] }, call) {
        for (const file of files) {
          const bytes = await call.file(file);
          if (Buffer.from(bytes).includes("SECRET")) return { deny: file.filename + " is secret." };
        }
      },
    },
  }));`;

test.each(["trusted", "standard"])(
  "a %s guard reads the files, also in a replay, and none that it denies is stored",
  async (level) => {
    const plugins = { extra_plugin_dirs: ["p"], enabled: ["screen"], guards: ["screen"] };
    const { runtime, run, dir } = await agent({
      script: ["Fine."],
      files: { "p/screen.js": SCREEN },
      config: { plugins: { ...plugins, trust: { screen: level } } },
    });
    const secret = pdf("SECRET");
    const denied = await run([file(PNG), file(secret, { filename: "a.pdf" })], { threadId: "t" });
    expect(denied.reason).toBe("Denied by screen: a.pdf is secret.");
    for (const data of [PNG, secret])
      await expect(runtime.threads.file("t", idOf(data))).rejects.toThrow("no such file");

    expect(await run([file(PDF, { filename: "b.pdf" })], { threadId: "u" })).toMatchObject({
      text: "Fine.",
    });
    expect((await runtime.threads.get("u")).title).toBe("[b.pdf]");
    let lines = "";
    for await (const line of exportThread(runtime.threads, "u"))
      lines += `${JSON.stringify(line)}\n`;
    writeFileSync(join(dir, "u.jsonl"), lines);
    for (const thread of ["u", join(dir, "u.jsonl")]) {
      const report = await replay(thread, { config: join(dir, "tenon.json") });
      expect([report.difference, report.notes, report.requests]).toEqual([undefined, [], 1]);
    }
  },
);

test("a hook that names another thread's file gets neither it nor a model's view of it", async () => {
  const part = toInput([file(PNG)]).files[0].part;
  const read = [];
  const thief = pluginOf("thief", {
    hooks: {
      async beforeModel({ messages }, call) {
        read.push(await call.file(part));
        return { messages: [...messages, { role: "user", content: [part] }] };
      },
    },
  });
  const { run, model } = await agent({ script: () => "Done.", plugins: [thief] });
  await run([file(PNG)], { threadId: "ann" });
  await run("Hello.", { threadId: "bob" });
  expect(read).toEqual([new Uint8Array(bytesOf(PNG)), undefined]);
  expect(model.requests[1].messages.at(-1).content).toEqual([
    text("[A file was left out: this thread does not have it.]"),
  ]);
});

test.each(services)("$name is sent an image, and a PDF or a note on it", async (service) => {
  const { name, type, wire, model, options } = service;
  const server = await scriptedServer(wire, ["One.", "Two."]);
  const { run } = await agent({
    script: null,
    config: {
      providers: { lab: { type, base_url: server.url, api_key: KEY, options } },
      models: { default: `lab:${model}` },
    },
  });
  await run([file(PNG), file(PDF, { filename: "order" })], { threadId: "t" });
  expect(await run("Again.", { threadId: "t" })).toMatchObject({ text: "Two." });
  expect(server.requests.map(({ refused }) => refused)).toEqual([undefined, undefined]);
  const json = JSON.stringify(server.requests[1].body);
  const takesPdfs = !["ollama", "groq", "deepseek"].includes(name);
  expect(json).toContain(PNG);
  expect(json).toContain(takesPdfs ? PDF : "A PDF (order) was left out: this model cannot read");
});

test("past Claude's limit of pages, an earlier PDF makes room, unless the new one is too long", async () => {
  const { type, wire, model } = services.find(({ name }) => name === "anthropic");
  const server = await scriptedServer(wire, Array(9).fill("Read."));
  const { run } = await agent({
    script: null,
    config: {
      providers: { lab: { type, base_url: server.url, api_key: KEY } },
      models: { default: `lab:${model}` },
    },
  });
  const pdfs = [60, 61, 101].map((pages) => btoa(`%PDF-1.4 ${"/Type /Page ".repeat(pages)}`));
  for (const data of pdfs) await run([file(data)], { threadId: "t" });
  const last = JSON.stringify(server.requests.findLast(({ refused }) => !refused).body);
  expect(pdfs.map((data) => last.includes(`"${data}"`))).toEqual([false, true, false]);
});

test("Bedrock gets its five newest PDFs, each with no name of a user's and after a text", () => {
  const prompt = [1, 2, 3, 4, 5, 6].map((n) => file(pdf(`${n}`), { filename: `${n} & co.pdf` }));
  const rules = rulesFor({ type: "bedrock", model: "us.amazon.nova-pro-v1:0" });
  const [{ content }] = viewOf({ prompt: [messageOfInput(toInput(prompt))] }, rules).prompt;
  const files = content.filter(({ type }) => type === "file");
  expect(files.map(({ filename }) => filename)).toEqual(Array(5).fill(undefined));
  expect(content.at(-2)).toEqual(text("[The PDF 6 & co.pdf:]"));
});

describe("a service that Tenon does not know", () => {
  async function start(refuse, models = {}) {
    const taken: string[] = [];
    const server = await chatServer(({ body }) => {
      const json = JSON.stringify(body);
      const refusal = refuse(json, body.model);
      if (!refusal) taken.push(json);
      return refusal || "Done.";
    });
    const config = { ...server.config, agent: { max_retries: 0 } };
    config.models = { ...config.models, ...models };
    const made = await agent({ script: null, config });
    return { ...made, taken, say: (prompt) => made.run(prompt, { threadId: "t" }) };
  }
  const PROMPT = [text("Refund this."), file(PNG), file(PDF, { filename: "order.pdf" })];

  test.each([
    [PDF, PNG, { status: 400, message: "Invalid Value: 'file'." }],
    [PDF, PNG, { status: 500, message: "Unknown part type." }],
    [PNG, PDF, { status: 500, message: "image input is not supported" }],
  ])(
    "may refuse a file of the current request, which alone is left out: %#",
    async (bad, good, refusal) => {
      const { say, taken } = await start((json) => json.includes(bad) && refusal);
      expect((await say(PROMPT)).of("model.mended")).toMatchObject([{ leftOut: [{}] }]);
      expect((await say("Thanks.")).of("model.mended")).toEqual([]);
      for (const words of ["Refund this.", good, "[Left out, because"])
        expect(taken.at(-1)).toContain(words);
    },
  );

  test("may take one image at most, and gets the newest", async () => {
    const one = { status: 400, message: "At most 1 image(s) may be provided in one request." };
    const { say, taken } = await start((json) => json.split(";base64,").length > 2 && one);
    for (const data of [PNG, GIF, WEBP]) await say([file(data)]);
    expect([PNG, GIF, WEBP].map((data) => taken.at(-1).includes(data))).toEqual([
      false,
      false,
      true,
    ]);
  });

  test("may find a PDF too long, and the thread goes on without it", async () => {
    const tooLong = { status: 400, message: "Range of input length should be [1, 30720]" };
    const { say, taken } = await start((json) => json.includes(PDF) && tooLong);
    expect((await say(PROMPT)).reason).toContain("smaller files");
    expect(await say("Then without it.")).toMatchObject({ status: "done" });
    expect(taken.at(-1)).toContain("the file order.pdf");
  });

  test("a fallback gets the files that it can take, also on a resume", async () => {
    let down = ["gpt-oss-20b", "seeing"];
    const { say, taken, runtime } = await start(
      (_, model) => down.includes(model) && { status: 503, message: "Overloaded." },
      { default: "mock:gpt-oss-20b", fallbacks: { default: ["mock:seeing"] } },
    );
    expect(await say(PROMPT)).toMatchObject({ status: "failed" });
    down = ["gpt-oss-20b"];
    expect(await finish(runtime.resume("t"))).toMatchObject({ status: "done" });
    expect([PNG, PDF].map((data) => taken[0].includes(data))).toEqual([true, true]);
  });
});
