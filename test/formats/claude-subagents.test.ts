import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, lines, task } from "../loop/support.js";
import { agent } from "../support/agent.js";

test.each(["Explore", "Plan"])("%s reads, and has no way to write", async (name) => {
  const attempts = calls(
    ["read_file", { path: "notes.txt" }],
    ["write_file", { path: "made.txt", content: "x" }],
    ["run_command", { command: "touch made.txt" }],
    ["task", { subagent_type: "general", description: "Write made.txt." }],
  );
  const script = [task(name), attempts, "Found.", "Done."];
  const { run, model, dir } = await agent({ script, files: { "notes.txt": "High water." } });
  await run();
  expect(model.requests[1].tools).toEqual(["read_file", "list_dir", "glob", "grep"]);
  expect(lines(model.requests[2]).join()).toContain("High water.");
  expect(lines(model.requests[3]).at(-1)).toBe("result: Found.");
  expect(existsSync(join(dir, "made.txt"))).toBe(false);
});

test("general-purpose has its parent's tools, and no request tells of it", async () => {
  const { run, model, runtime } = await agent({
    script: [task("general-purpose"), "Ok.", "Done."],
  });
  await run();
  expect(model.requests[1].tools).toEqual(model.requests[0].tools);
  const { description } = runtime.tools().find(({ name }) => name === "task");
  expect(description).toContain("general");
  expect(description).not.toMatch(/general-purpose|Explore|Plan\b/);
});

test("a user's own subagent keeps such a name, and the others still answer", async () => {
  const config = { subagents: { Explore: { description: "Mine", prompt: "My own prompt." } } };
  const script = [task("Explore"), "One.", task("Plan"), "Two.", "Done."];
  const { run, model, logs } = await agent({ script, config });
  await run();
  expect(model.requests[1].system).toBe("My own prompt.");
  expect(lines(model.requests[4]).at(-1)).toBe("result: Two.");
  expect(logs.join()).not.toContain("Explore");
});
