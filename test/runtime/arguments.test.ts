import { createRuntime } from "tenon-agent";
import { expect, test } from "vitest";
import { z } from "zod";
import { skipWithoutLibrary } from "../builtin/providers/local/tiny-model.js";
import { echo, hooking } from "../loop/support.js";
import { agent, calling } from "../support/agent.js";

const refused = (promise, text: string) =>
  expect(promise).rejects.toMatchObject({
    code: "invalid_argument",
    message: expect.stringContaining(text),
  });

test("an option that approve does not know approves nothing", async () => {
  const { ran, plugin } = echo();
  const plugins = [plugin, hooking("asks", { beforeTool: () => ({ ask: "Sure?" }) })];
  const { run, runtime } = await agent({ plugins, script: [calling("echo"), "Done."] });
  const { threadId } = await run();
  for (const [options, text] of [
    [{ approved: false }, 'unknown key "approved". Choose from: deny,'],
    [{ denied: true }, 'Did you mean "deny"?'],
    [{ deny: 0 }, "deny: must be true or false"],
    [false, "must be an object"],
    [null, "must be an object"],
  ])
    await refused(runtime.approve(threadId, options).result, text);
  expect([ran, (await runtime.threads.get(threadId)).pending.length]).toEqual([[], 1]);
});

test("every method refuses unknown keys and wrong types, before it does anything", async () => {
  const { runtime } = await agent();
  await refused(runtime.run("Go.", { thread_id: "a" }).result, 'Did you mean "threadId"?');
  await refused(runtime.run("Go.", { tags: "a" }).result, "tags: must be a list");
  await refused(runtime.run("Go.", { signal: new AbortController() }).result, "an AbortSignal");
  await refused(runtime.run("Go.", { output: { n: z.number() } }).result, "z.object({ n:");
  await refused(runtime.resume("a", { dropGuard: true }).result, 'Did you mean "dropGuards"?');
  await refused(runtime.answer("a", "Yes.", { deny: true }).result, 'unknown key "deny"');
  await refused(runtime.threads.list({ tags: ["a"] }), 'Did you mean "tag"?');
  await refused(runtime.threads.list({ since: "2030" }), "since: must be a Date");
  await refused(runtime.threads.list({ status: "closed" }), "must be one of: active");
  await refused(runtime.threads.get({ id: "a" }), "The id must be text");
  await refused(runtime.cancel(undefined), "The id must be text");
  expect(await runtime.threads.list({ tag: undefined })).toEqual([]);

  await refused(createRuntime({ plugin: [] }), 'Did you mean "plugins"?');
  await refused(createRuntime({ logger: console.log }), "logger: must be an object with debug");
  await refused(createRuntime("tenon.yaml"), "must be an object, with any of: config");
});

test("a bad permission in a profile has its file and line, even if the profile is unused", async () => {
  const policy = { profiles: { mine: { deny: ["shell", "fs:wrte"] } } };
  await expect(agent({ config: { agent: { protocols: { policy } } } })).rejects.toThrow(
    /tenon\.json:9 {2}agent\S+mine\.deny\[1\]: "fs:wrte" is not a permission\. Did you mean "fs:write"/,
  );
});

test("a local model's path starts at the agent folder, not at the workspace", async (context) => {
  skipWithoutLibrary(context);
  const providers = { local: { options: { threads: 1, gpu: false } } };
  const config = { workspace: "work", providers, models: { default: "local:./x.gguf" } };
  const { run, dir } = await agent({ script: null, config, files: { "work/a.txt": "" } });
  await expect(run()).rejects.toThrow(`There is no model at ${dir}/x.gguf.`);
});
