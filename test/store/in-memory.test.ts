import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { definePlugin } from "tenon-agent";
import { expect, test } from "vitest";
import { needSandbox } from "../sandbox/processes.js";
import { agent, calling, toolOf } from "../support/agent.js";
import { tenon } from "../support/cli.js";

const config = { persistence: { sqlite_path: ":memory:" } };

test("a store in memory serves its runtime alone, and leaves nothing on disk", async (context) => {
  await needSandbox(context);
  const keeper = definePlugin({ name: "keeper", version: "1.0.0" }, (ctx) => ({
    tools: [
      toolOf("keep", async () => {
        writeFileSync(join(ctx.dataDir, "note"), "private");
        await ctx.services.persistence.set("note", "private");
        return ctx.dataDir;
      }),
    ],
  }));
  const script = [
    calling("keep"),
    calling("run_command", { command: "echo ran" }),
    "Kept.",
    "Yes.",
  ];
  const { runtime, run, dir, model } = await agent({ config, script, plugins: [keeper] });
  const { of } = await run("Keep this.", { threadId: "t" });
  await run("Still there?", { threadId: "t" });
  expect(JSON.stringify(model.requests.at(-1).messages)).toMatch(/Keep this.*ran\b/);
  const dataDir = JSON.stringify(of("tool.finished")[0]).match(/"(\/[^"]+keeper)"/)[1];
  expect(existsSync(join(dataDir, "note"))).toBe(true);

  expect(await (await agent({ config, dir })).runtime.threads.list()).toEqual([]);
  expect((await tenon(dir, ["db", "init"])).stdout).toContain("The store is in memory");
  expect(readdirSync(dir)).toEqual(["tenon.json"]);
  await runtime.close();
  expect(existsSync(dataDir)).toBe(false);
});

test.each(["file::memory:", "file:a.db?mode=memory", ":MEMORY:", "file:./a.db", "sqlite:///a.db"])(
  "%s is refused as the path of a store",
  async (sqlite_path) => {
    await expect(agent({ config: { persistence: { sqlite_path } } })).rejects.toThrow(
      "persistence.sqlite_path: must be a plain path",
    );
  },
);

test("a file that is named :memory: can still be opened", async () => {
  const { dir } = await agent({ config: { persistence: { sqlite_path: "./:memory:" } } });
  expect(readdirSync(dir)).toContain(":memory:");
});
