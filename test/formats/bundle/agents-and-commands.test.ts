import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { asAccepted, readBundle } from "../../../src/formats/bundle/index.js";
import { lines, task } from "../../loop/support.js";
import { needSandbox } from "../../sandbox/processes.js";
import { calling } from "../../support/agent.js";
import { folder } from "../../support/folder.js";
import { command, on } from "../hooks/support.js";
import { bundled, claude, markdown, under } from "./support.js";

const BROKEN = `---
name: checker
description: Checks. Examples:
<example>
user: "Check it" and more
</example>
tools: [Read, Grep
---
You check.`;

const LOOSE = claude({
  "agents/tide.md": markdown({ name: "Tide Reader", description: "Reads" }, "You read."),
  "agents/bare.md": "You are bare.",
  "agents/broken.md": BROKEN,
  "agents/french.md": markdown({ name: "Réviseur (fr)", description: "Relit" }, "Tu relis."),
  "agents/CLAUDE.md": "Notes.",
  "agents/references/more.md": "Notes.",
  "commands/draft.md": markdown({ description: "Drafts" }, "Draft since $ARGUMENTS."),
  "commands/publish.md": markdown({ "disable-model-invocation": true }, "Publish."),
  "commands/hidden.md": markdown({ "user-invocable": false }, "Stay hidden."),
  "skills/plain/skill.md": "# Plain words\nUse them.",
});

test("an agent answers to the names that its plugin's prompts use", async () => {
  const prompts = {
    "Tide Reader": "You read.",
    "kit:Tide Reader": "You read.",
    "kit:bare": "You are bare.",
    "twin:bare": "You are the twin.",
    "Réviseur (fr)": "Tu relis.",
    checker: "You check.",
  };
  const script = [...Object.keys(prompts).flatMap((name) => [task(name), "Ok."]), "Done."];
  const twin = claude({ "agents/bare.md": "You are the twin." }, { name: "twin" });
  const { run, model, logs } = await bundled(LOOSE, {
    script,
    files: under("plugins/second", twin),
    settings: { enabled: ["kit", "second"] },
  });
  await run();
  const ofSubagents = model.requests.filter((_, index) => index % 2 === 1);
  expect(ofSubagents.map(({ system }) => system)).toEqual(Object.values(prompts));
  expect(ofSubagents.at(-1).tools).toEqual(["read_file", "grep"]);
  expect(logs.filter((line) => /left out|both offer/.test(line))).toEqual([]);
});

test("the model invokes a bundle's commands, unless they are for people only", async () => {
  const invoke = (name) => calling("invoke_skill", { name, args: "v3" });
  const script = [invoke("kit:draft"), invoke("kit:publish"), "Done."];
  const { run, model, runtime } = await bundled(LOOSE, { script });
  await run();
  const [{ system }, drafted, refused] = model.requests;
  for (const entry of ["kit:draft: Drafts", "kit:hidden: Stay hidden.", "kit:plain: Plain words"])
    expect(system).toContain(entry);
  expect(system).not.toContain("publish");
  expect(lines(drafted).at(-1)).toContain("Draft since v3.");
  expect(lines(refused).at(-1)).toContain('There is no skill "kit:publish"');
  const names = runtime.commands().map(({ name }) => name);
  expect(names.sort()).toEqual(["kit:draft", "kit:plain", "kit:publish"]);
});

test("a bundle's hooks know its agent as plugin:agent", async (context) => {
  await needSandbox(context);
  const tell = command(`grep -o '"agent_type":"[^"]*"' >> seen.txt`);
  const hooks = { SubagentStart: on("kit:bare", tell), SubagentStop: on("bare", tell) };
  const bundle = claude({ "agents/bare.md": "You are bare.", "hooks/hooks.json": { hooks } });
  const { run, dir } = await bundled(bundle, { script: [task("bare"), "Ok.", "Done."] });
  await run();
  expect(readFileSync(join(dir, "seen.txt"), "utf8")).toBe('"agent_type":"kit:bare"\n'.repeat(2));
});

test("commands find the programs in bin/, if the bundle holds shell", async (context) => {
  await needSandbox(context);
  const output = async (grants) => {
    const script = [calling("run_command", { command: "tide" }), "Done."];
    const bundle = claude({ "bin/tide": "#!/bin/sh\necho High water." });
    const { run, model, dir } = await bundled(bundle, { script, settings: { grants } });
    chmodSync(join(dir, "plugins/kit/bin/tide"), 0o755);
    await run();
    return JSON.stringify(model.requests[1].messages.at(-1));
  };
  expect(await output({ kit: ["shell"] })).toContain("High water.");
  expect(await output({})).toContain("not found");
});

test("under an old pin, mended agents and the model's use of commands wait", () => {
  const bundle = readBundle(folder(LOOSE), "kit");
  expect(bundle.agents.map(({ name }) => name)).toEqual([
    "Tide-Reader",
    "bare",
    "checker",
    "french",
  ]);
  expect(asAccepted(bundle, [], "")).toMatchObject({
    agents: [{ name: "Tide-Reader" }],
    commands: [{ name: "kit:draft" }, { name: "kit:publish" }],
    commandSkills: [],
  });
});
