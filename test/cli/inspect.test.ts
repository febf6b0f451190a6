import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agentFolder, jsonLines, tenon } from "../support/cli.js";
import { folder } from "../support/folder.js";
import { chatServer } from "../support/providers/openai-chat.js";
import { call, lastSent, withPlugin } from "./agents.js";

async function json(dir: string, ...args: string[]) {
  return JSON.parse((await tenon(dir, [...args, "--json"])).stdout);
}

test("threads are listed, shown, exported, archived and forked", async () => {
  const { dir } = await agentFolder(["Hello.", call("ask_user", { question: "Where?" })]);
  await tenon(dir, ["run", "Greet me", "--thread", "first", "--tag", "a", "--tag", "b"]);
  await tenon(dir, ["run", "Ask me", "--thread", "second"]);
  const ids = async (...args) => (await json(dir, "threads", "list", ...args)).map(({ id }) => id);
  const text = async (...args) => (await tenon(dir, ["threads", ...args])).stdout;

  expect(await text("list")).toMatch(/second +suspended +waiting.*\nfirst .*\[a\] \[b\] Greet me/);
  expect(await ids("--tag", "b")).toEqual(["first"]);
  expect(await text("show", "first")).toMatch(/> Greet me\n+Hello\./);
  expect(await text("show", "second")).toMatch(/Where\?\nTo answer: tenon answer /);
  const log = jsonLines(await text("export", "first"));
  expect(log.map(({ seq }) => seq)).toEqual(log.map((_, index) => index + 1));
  expect(log.at(-1).data.text).toBe("Hello.");
  const messages = await json(dir, "threads", "messages", "first");
  expect(messages.map(({ parts }) => parts.at(-1).text)).toEqual(["Greet me", "Hello."]);
  expect(await text("archive", "first")).toBe("Archived first.\n");
  expect(await ids()).toEqual(["second"]);
  expect(await ids("--status", "archived")).toEqual(["first"]);
  const fork = await text("fork", "first", "--before", messages[1].id);
  expect(await text("show", fork.trim())).toMatch(/> Greet me\n(?!.*Hello)/s);
});

test("init writes an agent whose plugin works", async () => {
  const dir = folder();
  expect((await tenon(dir, ["init"])).code).toBe(0);
  const server = await chatServer([call("count_words", { text: "to be or" }), "Three."]);
  const env = { OLLAMA_HOST: server.origin };
  const run = await tenon(dir, ["run", "Count", "--model", "ollama:any"], { env });
  expect(run).toMatchObject({ code: 0, stdout: "Three.\n" });
  expect(lastSent(server)).toBe("3");
  expect(JSON.parse((await tenon(dir, ["tools", "--json"], { env })).stdout)).toContainEqual({
    name: "count_words",
    description: "Count the words in a text",
    plugin: "word_count",
  });
});

test.each(["tenon.yaml", "tenon.toml", "plugins/word_count.ts"])(
  "init writes nothing where %s exists",
  async (name) => {
    const dir = folder({ [name]: "mine" });
    expect((await tenon(dir, ["init"])).code).toBe(2);
    expect(readFileSync(join(dir, name), "utf8")).toBe("mine");
    expect(existsSync(join(dir, "tenon.yaml"))).toBe(name === "tenon.yaml");
  },
);

test("plugin list and doctor show a plugin that failed", async () => {
  const { dir } = await agentFolder([], ...withPlugin('throw new Error("no luck");'));
  expect(await json(dir, "plugin", "list")).toContainEqual(
    expect.objectContaining({
      name: "mine",
      status: "failed",
      source: "file",
      trust: "trusted",
      error: expect.stringContaining("no luck"),
    }),
  );
  const { code, stdout } = await tenon(dir, ["doctor"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/✓ store.*✓ model.*✗ plugins .*no luck/s);
});

test("doctor passes a sound agent", async () => {
  expect((await tenon((await agentFolder()).dir, ["doctor"])).code).toBe(0);
});

test.each([
  ["config", { "tenon.yaml": "nmae: x" }, 'Did you mean "name"'],
  ["store", { ".tenon/tenon.db": "some notes" }, "Move it away"],
  ["model", {}, "models.default"],
  ["model", { "tenon.yaml": "models: { default: 'google:any' }" }, "GEMINI_API_KEY"],
  ["model", { "tenon.yaml": "models: { default: 'olama:any' }" }, "ollama"],
])("doctor gives the cure for a bad %s", async (name, files, cure) => {
  const env = { OLLAMA_HOST: (await chatServer()).origin };
  const { code, stdout } = await tenon(folder(files), ["doctor", "--json"], { env });
  expect(code).toBe(1);
  const failure = { name, status: "failed", message: expect.stringContaining(cure) };
  expect(JSON.parse(stdout)).toContainEqual(failure);
});
