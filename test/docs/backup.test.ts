import { execFileSync, spawnSync } from "node:child_process";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { add, pluginCode, repository } from "../lock/sources.js";
import { needSandbox } from "../sandbox/processes.js";
import { agent, calling } from "../support/agent.js";
import { folder } from "../support/folder.js";
import { blockOf } from "./pages.js";

const stepsOf = (page: string) => [blockOf(page, ".backup"), blockOf(page, "../restored")];

/** Each call counts up, both in the store and in a file. */
const COUNTER = pluginCode(
  `(fs.appendFileSync(ctx.dataDir + "/calls", "x"),
    await ctx.services.persistence.increment("calls") + fs.readFileSync(ctx.dataDir + "/calls", "utf8"))`,
  { head: 'import fs from "node:fs";' },
);

test("the manual's backup of a running agent restores its threads, plugins and data", async (context) => {
  context.skip(Boolean(spawnSync("sqlite3", ["-version"]).error), "sqlite3 is not installed.");
  await needSandbox(context);
  const steps = stepsOf("docs/reference/storage.md");
  expect(stepsOf("docs/guides/production.md")).toEqual(steps);
  const [backUp, restore] = steps;
  const top = folder({ "desk/tenon.json": "{}" });
  const cwd = join(top, "desk");
  const source = repository({
    "package.json": JSON.stringify({ tenon: { plugins: { greeter: "./main.ts" } } }),
    "main.ts": COUNTER,
  });
  await add(cwd, `git+${source.url}`);
  const config = { plugins: { enabled: ["greeter"] } };
  const script = [calling("say"), "Said."];
  const first = await agent({ dir: cwd, config, script });
  await first.run("Remember the milk.", { threadId: "t" });

  execFileSync("sh", ["-ec", backUp], { cwd });
  await first.runtime.close();
  execFileSync("sh", ["-ec", restore], { cwd });
  for (const lost of [cwd, source.dir]) rmSync(lost, { recursive: true });

  const second = await agent({ dir: join(top, "restored"), config, script });
  await second.run("Again.", { threadId: "t" });
  expect(JSON.stringify(second.model.requests[1].messages)).toMatch(/the milk.*"1x".*"2xx"/);
  expect(statSync(join(top, "backup")).mode & 0o077).toBe(0);
});
