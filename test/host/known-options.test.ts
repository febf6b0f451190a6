import { join } from "node:path";
import { loadPlugin } from "tenon-agent/testing";
import { expect, onTestFinished, test } from "vitest";
import { folder } from "../support/folder.js";

const PLUGIN = `
import { definePlugin } from "tenon-agent";

export default definePlugin({ name: "typos", version: "1.0.0" }, ({ services }) => {
  const { fs, models, persistence, shell } = services;
  const run = async () => {
    const outcomes = await Promise.allSettled([
      persistence.set("a", 1, { tll: 60 }),
      persistence.set("a", 1, 60),
      models.generate({ prompt: "Hi.", schema: {} }),
      models.embed({ value: "Hi." }),
      shell.run("true", { timeoutMs: 1 }),
      shell.spawn("true", { timeout: 1 }),
      fs.glob("*", { ignored: [] }),
    ]);
    return { errors: outcomes.map(({ reason }) => reason?.message), keys: await persistence.list() };
  };
  return { tools: [{ name: "slip", description: "Misspells options", run }] };
});`;

test("a service refuses an option that it does not know, and does nothing", async () => {
  const runtime = await loadPlugin(join(folder({ "typos.ts": PLUGIN }), "typos.ts"));
  onTestFinished(runtime.close);
  expect(await runtime.call("slip")).toEqual({
    errors: [
      'persistence.set has no option "tll". Did you mean "ttl"?',
      "persistence.set takes its options as an object: ttl.",
      expect.stringMatching(/^models.generate has no option "schema".*output/),
      'models.embed has no option "value". Did you mean "values"?',
      'shell.run has no option "timeoutMs". Did you mean "timeout"?',
      'shell.spawn has no option "timeout". Choose from: cwd, env, signal.',
      'fs.glob has no option "ignored". Did you mean "ignore"?',
    ],
    keys: [],
  });
});
