import { expect, test } from "vitest";
import { agent, calling, pluginOf, toolOf } from "../support/agent.js";

const refund = toolOf("refund", () => "refunded", { permissions: ["net:pay.example.com"] });
const files = {
  "notes.txt": "PRIVATE",
  "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies up\n---\nTidy.",
};

test("the agent has the given tools and its plugins', and no path leads to another built-in", async () => {
  const peek = toolOf("peek", (_, call) => call.tool("read_file", { path: "notes.txt" }));
  const task = (subagent_type) => calling("task", { subagent_type, description: "Read notes." });
  const { run, model, runtime } = await agent({
    files,
    tools: [refund, "task"],
    plugins: [pluginOf("mine", { tools: [peek] }, { permissions: ["fs:read"] })],
    config: {
      tools: { only: ["run_command"] },
      agent: { protocols: { planner: { routing: "always_planner" } } },
    },
    script: [
      calling("refund"),
      calling("peek"),
      task("academic_research"),
      task("general"),
      calling("read_file", { path: "notes.txt" }),
      "I cannot.",
      "Done.",
    ],
  });

  const { results, text } = await run();

  expect(text).toBe("Done.");
  expect(runtime.tools().map(({ name }) => name)).toEqual(["task", "peek", "refund"]);
  for (const { tools, system } of model.requests) {
    expect(tools).toEqual(["task", "peek", "refund"]);
    expect(system).not.toContain("invoke_skill");
  }
  expect(results[0]).toEqual({ output: "refunded" });
  expect(JSON.stringify(results)).toContain('no subagent \\"academic_research');
  expect(JSON.stringify(results)).not.toContain("PRIVATE");
});

test("tools.only names built-ins, also for an agent that serves visitors", async () => {
  const config = {
    tools: { only: ["web_fetch", "invoke_skill"] },
    skills: { enabled: true },
    widget: {},
  };
  const { run, model } = await agent({ files, config, script: ["Hi."] });
  await run();
  expect(model.requests[0].tools).toEqual(["web_fetch", "invoke_skill"]);
  expect(model.requests[0].system).toContain("Tidies up");
});

test.each([
  [{ tools: ["web_serch"] }, /^createRuntime: tools: .*"web_serch". Did you mean "web_search"/],
  [{ config: { tools: { only: ["grep", "websearch"] } } }, /json:\d+ .*its tools: web_\w+, web_/],
  [{ config: { tools: { only: "grep" } } }, /tools.only: must list tools/],
  [{ tools: [{ name: "half" }] }, /tools.*a tool from defineTool/],
  [{ tools: [refund, refund] }, /^createRuntime: tools: .*"refund"/],
  [{ tools: [refund, { ...refund, name: "pay back" }] }, /^createRuntime: tools: .*use letters/],
])("a wrong list is refused: %j", async (options, message) => {
  await expect(agent(options)).rejects.toThrow(message);
});

test("a tool group named only is still switched by its section", async () => {
  const plugins = [pluginOf("mine", { toolGroups: [{ name: "only", tools: [refund] }] })];
  const namesWith = async (only) => {
    const { runtime } = await agent({ plugins, config: { tools: { only } } });
    return runtime.tools().map(({ name }) => name);
  };
  expect(await namesWith(null)).toEqual(expect.arrayContaining(["refund", "read_file"]));
  const off = await namesWith({ enabled: "false" });
  expect([off.includes("refund"), off.includes("read_file")]).toEqual([false, true]);
});
