import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as sdk from "tenon-agent";
import * as testing from "tenon-agent/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { folder } from "../support/folder.js";
import { chatServer } from "../support/providers/openai-chat.js";

const words = (text) => text.trim().split(/\s+/).sort();

/** Every name, of a type or a value, in the export lists of these files. */
const exported = (...files) =>
  files.flatMap((file) => {
    const text = readFileSync(new URL(`../../src/${file}`, import.meta.url), "utf8");
    const lists = [...text.matchAll(/^export (?:type )?\{([^}]+)\}/gm)];
    return lists.flatMap(([, list]) => words(list.replace(/\btype\b|,/g, " ")));
  });

test("tenon-agent exports exactly these names", () => {
  const values = words(`ConfigurationError TenonError content createRuntime defineEvent definePlugin
    defineProvider defineSubagent defineTool hook isContent isEvent langChainModel listWithin plugin searchList
    subagent textOf tool toolGroup`);
  expect(Object.keys(sdk).sort()).toEqual(values);
  const types = exported("index.ts", "sdk/index.ts").filter((name) => !values.includes(name));
  expect(types.sort()).toEqual(
    words(`AssistantMessage Call ChildCommand Command CommandResult Compact Content ContentPart
      Contributions EmbeddingModel ErrorCode EventDefinition Files Health Hook HookInputs HookName
      HookResults Hooks Json JsonSchema LanguageModel Logger Manifest Message MessageInput ModelSource
      Models Outcome Pending Persistence Plugin PluginClass PluginContext PluginListing Provider
      ProviderSettings Run RunOptions RunResult RunStatus Runtime RuntimeOptions Schedule Schema Services Shell Skill
      Stop Subagent SubagentModel TenonEvent ThreadInfo ThreadState Tool ToolGroup ToolInfo ToolResult
      TreeUsage TrustLevel Usage Verdict FoundItem VectorItem VectorStore
      ApproveOptions SteerOptions Catalog CodeAgent FileInfo Generated GenerateRequest Infer PendingApproval
      PendingQuestion PromptAgent Purpose ReloadResult ResumeOptions SpawnOptions SubagentFactory
      AttachedFile Prompt PromptPart ThreadFilter Threads UIMessage ToolCallInput ToolMessage UserMessage`),
  );
});

test("tenon-agent/testing exports exactly these names", () => {
  expect(Object.keys(testing).sort()).toEqual(
    words("createTestRuntime loadPlugin replay scriptedModel"),
  );
  expect(exported("testing/index.ts").sort()).toEqual(
    words(`ReplayReport ScriptedModel ScriptedReply ScriptedRequest createTestRuntime loadPlugin
      replay scriptedModel Difference LoadPluginOptions PluginRuntime TestRuntime TestRuntimeOptions`),
  );
});

test("tenon-agent/server and tenon-agent/client export exactly these values", async () => {
  expect(Object.keys(await import("tenon-agent/server"))).toEqual(["createHandler"]);
  expect(Object.keys(await import("tenon-agent/client")).sort()).toEqual(
    words("RequestError createClient"),
  );
});

test("importing tenon-agent loads the SDK alone, and no library", () => {
  const dist = new URL("../../dist/", import.meta.url).href;
  const dir = folder({
    "spy.mjs": `import { appendFileSync } from "node:fs";
      export function load(url, context, next) {
        appendFileSync("loaded", url + "\\n");
        return next(url, context);
      }`,
    "main.mjs": `import { register } from "node:module";
      register("./spy.mjs", import.meta.url);
      await import(${JSON.stringify(`${dist}index.js`)});`,
  });
  execFileSync(process.execPath, ["main.mjs"], { cwd: dir });
  const loaded = words(readFileSync(join(dir, "loaded"), "utf8"));
  const isLight = (url) => ["base", "sdk", "log"].some((part) => url.startsWith(`${dist}${part}/`));
  expect(loaded.filter((url) => !isLight(url))).toEqual([`${dist}index.js`]);
});

test("an error from another copy of the package is known by instanceof", async () => {
  vi.resetModules();
  const copy = await import("../../src/base/errors.js");
  expect(copy.TenonError).not.toBe(sdk.TenonError);
  expect(new copy.ConfigurationError("a") instanceof sdk.ConfigurationError).toBe(true);
  expect(new copy.TenonError("internal", "a") instanceof sdk.ConfigurationError).toBe(false);
  expect(new Error("a") instanceof sdk.TenonError).toBe(false);
});

test("a subclass of an error knows only its own instances", () => {
  class Mine extends sdk.TenonError {}
  class MyConfig extends sdk.ConfigurationError {}
  expect(new Mine("mine", "a")).toBeInstanceOf(Mine);
  expect(new MyConfig("a")).toBeInstanceOf(MyConfig);
  expect(new MyConfig("a")).toBeInstanceOf(sdk.ConfigurationError);
  expect(new sdk.TenonError("internal", "a") instanceof Mine).toBe(false);
  expect(new sdk.ConfigurationError("a") instanceof MyConfig).toBe(false);
});

test("the manual lists every export", () => {
  const page = readFileSync(new URL("../../docs/reference/exports.md", import.meta.url), "utf8");
  const names = exported("index.ts", "sdk/index.ts", "testing/index.ts");
  expect(names.filter((name) => !new RegExp(`\`@?${name}[\`(<]`).test(page))).toEqual([]);
});

test.each([{}, { models: { fast: "openai:small" } }])(
  "a test runtime never takes the model of the author's key, with the config %j",
  async (config) => {
    const server = await chatServer();
    vi.stubEnv("OPENAI_API_KEY", "the-authors-key");
    vi.stubEnv("OPENAI_BASE_URL", server.url);
    onTestFinished(() => void vi.unstubAllEnvs());
    const runtime = await testing.createTestRuntime({ config });
    const { error } = await runtime.run("Hello.").result.finally(runtime.close);
    expect(server.requests).toEqual([]);
    expect(error.message).toContain("The script has no reply");
  },
);

test("a test runtime finds none of the author's own plugins", async () => {
  vi.stubEnv("TENON_HOME", folder({ "plugins/mine.ts": "" }));
  onTestFinished(() => void vi.unstubAllEnvs());
  const real = await sdk.createRuntime({
    config: join(folder({ "tenon.json": "{}" }), "tenon.json"),
  });
  const runtimes = [real, await testing.createTestRuntime()];
  const found = runtimes.map((runtime) => runtime.plugins().some(({ name }) => name === "mine"));
  await Promise.all(runtimes.map((runtime) => runtime.close()));
  expect(found).toEqual([true, false]);
});

test("the kit names a misspelt option or reply", async () => {
  await expect(testing.loadPlugin("a.ts", { param: {} })).rejects.toThrow(
    /options of loadPlugin.*Did you mean "params"/,
  );
  await expect(testing.createTestRuntime({ file: {} })).rejects.toThrow('Did you mean "files"');
  await expect(testing.replay([], { confg: "a" })).rejects.toThrow('Did you mean "config"');
  const reply = testing.scriptedModel([{ call: [] }]).doStream({ prompt: [] });
  await expect(reply).rejects.toThrow('Did you mean "calls"');
});

test("a test runtime works on its files, and removes them when it closes", async () => {
  const model = testing.scriptedModel([
    { calls: [{ name: "read_file", args: { path: "a/b.txt" } }] },
  ]);
  const runtime = await testing.createTestRuntime({ model, files: { "a/b.txt": "marker" } });
  const { error } = await runtime.run("Read it.").result;
  await runtime.close();
  expect(JSON.stringify(model.requests[1].messages)).toContain("marker");
  expect(error.message).toContain("The script has no reply to request 2.");
  expect(existsSync(runtime.folder)).toBe(false);
});
