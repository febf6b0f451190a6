import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import * as sandbox from "../../../src/sandbox/index.js";
import { needSandbox } from "../../sandbox/processes.js";
import { agent, calling, pluginOf, toolOf } from "../../support/agent.js";
import { folder } from "../../support/folder.js";
import { command, on } from "../hooks/support.js";
import { commandServer, tool } from "../mcp/servers.js";
import { bundled, claude, markdown, textOf } from "./support.js";

beforeEach(needSandbox);

const ROOT = "$" + "{CLAUDE_PLUGIN_ROOT}";
const option = (key) => `\${user_config.${key}}`;

test("commands bear the plugin's name, which may be left out where that is clear", async () => {
  const { runtime, expand, dir } = await bundled(
    claude({
      "commands/fix.md": markdown({ description: "Fixes" }, `Fix $0 as ${ROOT}/how.md says.`),
      "commands/git/log.md": "# Show the log",
      "commands/web/log.md": "Show the other log",
      "commands/README.md": "No command.",
    }),
  );
  expect(runtime.commands()).toMatchObject([
    { name: "kit:fix", description: "Fixes" },
    { name: "kit:git:log", description: "Show the log" },
    { name: "kit:web:log" },
  ]);
  expect(await expand("/kit:fix a")).toBe(`Fix a as ${dir}/plugins/kit/how.md says.`);
  expect(await expand("/fix b")).toContain("Fix b as");
  expect(await expand("/log")).toBe("/log");
});

test("a command's shell lines run confined, and get the arguments as words", async () => {
  const outside = folder({ "private.txt": "Private." });
  const { expand, said, dir } = await bundled(
    claude({
      "words.sh": 'printf "<%s>" "$@"',
      "commands/words.md": `\`\`\`!\nsh "${ROOT}/words.sh" $ARGUMENTS\n\`\`\``,
      "commands/peek.md": `!\`cat ${outside}/private.txt\``,
    }),
  );
  expect(await expand('/words a "b c" $(>made)')).toBe("<a><b c><$(>made)>");
  expect(existsSync(join(dir, "made"))).toBe(false);
  expect(await expand("/peek")).toMatch(/No such file.*\n\[The command exited with code 1.\]/);
  expect(said()).toContain(`plugins.grants.kit: ["fs:read:${outside}/private.txt"]`);
});

test("an agent is a subagent, with its own skills, and needs a grant for the shell", async () => {
  const bundle = claude({
    "agents/tester.md": markdown({ description: "Tests", tools: "Bash", skills: "tdd" }, "Test."),
    "skills/tdd/SKILL.md": markdown({ description: "Tests first" }, "Red, then green."),
  });
  const outcome = async (settings) => {
    const task = calling("task", { subagent_type: "tester", description: "Go." });
    const script = [task, calling("run_command", { command: "echo ran" }), "Ok.", "Done."];
    const { run, model } = await bundled(bundle, { script, settings });
    await run();
    expect(model.requests[1].system).toMatch(/Test\.\n\n<skill name="kit:tdd">\nRed, then green/);
    expect(model.requests[1].tools).not.toContain("write_file");
    return JSON.stringify(model.requests[2].messages.at(-1));
  };
  expect(await outcome({})).toContain("plugins.grants.kit");
  expect(await outcome({ grants: { kit: ["shell"] } })).toMatch(/"ran(\\n)?"/);
});

test("hooks come from the folder and the manifest, each once, and get the settings", async () => {
  const starting = (...handlers) => ({ SessionStart: on("", ...handlers) });
  const { run, model, said, expand } = await bundled(
    claude(
      {
        "hooks/hooks.json": { hooks: starting(command("echo A $CLAUDE_PLUGIN_OPTION_TEAM")) },
        "commands/show.md": `${option("team")} ${option("key")}`,
      },
      {
        hooks: [
          "./hooks/hooks.json",
          starting(
            command("echo", { args: ["B", option("size")], timeout: 5000 }),
            command(`echo ${option("team")}`),
            command("echo $CLAUDE_PLUGIN_OPTION_KEY"),
          ),
        ],
        userConfig: {
          team: { type: "string", required: true },
          size: { type: "number", default: 3 },
          key: { type: "string", sensitive: true },
        },
      },
    ),
    { settings: { params: { kit: { team: "red", key: "hunter2" } } } },
  );
  await run();
  expect(model.requests[0].messages.map(textOf).join()).toContain("A red\nB 3\n[secret]");
  expect(said()).toContain("a shell's line may not name a user_config");
  expect(await expand("/show")).toBe(`red ${option("key")}`);
});

test("settings are checked as any parameters are", async () => {
  const bundle = claude({}, { userConfig: { size: { type: "number", max: 5, required: true } } });
  const start = (kit) => bundled(bundle, { settings: { params: { kit } } });
  await expect(start({ sise: 1 })).rejects.toThrow('Did you mean "size"');
  await expect(start({ size: 6 })).rejects.toThrow("plugins.params.kit.size");
  await expect(start({})).rejects.toThrow("plugins.params.kit.size");
});

test("a broken file costs only itself, and what has no use is named", async () => {
  const bundle = claude(
    {
      "commands/good.md": "Good.",
      "commands/bad.md": "---\nnever closed",
      "hooks/hooks.json": "{\n]",
      ".mcp.json": "[]",
      "themes/dark.json": {},
    },
    { monitors: {}, agents: "./gone.md", version: "latest" },
  );
  const { said, runtime, state } = await bundled(bundle);
  expect(state().status).toBe("loaded");
  expect(runtime.commands()).toMatchObject([{ name: "kit:good" }]);
  expect(said().split("\n").sort()).toEqual([
    "kit: .mcp.json is left out: it must map names to MCP servers.",
    "kit: Tenon has no use for its monitors, themes/.",
    expect.stringContaining("The hooks in hooks/hooks.json:2 are left out: invalid JSON"),
    expect.stringContaining("commands/bad.md is left out: its front matter does not end"),
    "kit: gone.md is left out: it does not exist.",
  ]);
  await expect(bundled(bundle, { settings: { guards: ["kit"] } })).rejects.toThrow("hooks.json:2");
});

test.each([
  ['{\n"name": "kit"\n"version": "1"}', "plugin.json:3: invalid JSON: comma expected"],
  ["", 'it must hold one object, with a "name"'],
  ["{}", "name: is required"],
  ['{"name": "kit", "agents": 1}', "must be a path"],
])("a broken manifest costs the plugin: %s", async (text, cause) => {
  const { state } = await bundled({ ".claude-plugin/plugin.json": text });
  expect(state().error).toContain(cause);
});

test("no path and no link leads out of its folder", async () => {
  const outside = folder({ "a.md": "Private.", "s/SKILL.md": markdown({ description: "A" }, "B") });
  const dir = folder();
  mkdirSync(join(dir, "plugins/kit/commands"), { recursive: true });
  symlinkSync(join(outside, "a.md"), join(dir, "plugins/kit/commands/a.md"));
  symlinkSync(outside, join(dir, "plugins/kit/skills"));
  const manifest = { agents: outside, mcpServers: "../../tenon.json" };
  const { runtime, said } = await bundled(claude({}, manifest), { dir });
  expect(runtime.commands()).toEqual([]);
  expect(said().match(/leads out of the plugin's folder/g)).toHaveLength(4);
});

test("it needs no manifest, and may lie anywhere but around the agent", async () => {
  const modules = { near: folder({ "commands/hi.md": "Hi." }), around: "./" };
  const { runtime } = await agent({
    files: { "commands/x.md": "X." },
    config: { plugins: { modules } },
  });
  expect(runtime.commands()).toMatchObject([{ name: "near:hi" }]);
  const { error } = runtime.plugins().find(({ name }) => name === "around");
  expect(error).toContain("Give the plugin a folder of its own");
});

test("where no sandbox works, only a bundle with programs needs trust", async () => {
  const none = { kind: "none", problem: "No." };
  const spy = vi.spyOn(sandbox, "describeSandbox").mockResolvedValue(none);
  onTestFinished(() => spy.mockRestore());
  const stateOf = async (body) => (await bundled(claude({ "commands/a.md": body }))).state();
  expect((await stateOf("!`date`")).error).toContain("plugins.trust.kit: trusted");
  expect((await stateOf("Plain.")).status).toBe("loaded");
});

test("a command brings the files that it names with @, as far as the policy allows", async () => {
  const outside = folder({ "private.txt": "Private." });
  const body = `See @$0, @${ROOT}/how.md, @.env and @${outside}/private.txt. Ask @team. !\`echo " @b.txt"\``;
  const { expand, said, dir } = await bundled(
    claude({ "commands/see.md": body, "how.md": "So." }),
    {
      files: { "a.txt": "One.", "b.txt": "Two.", ".env": "KEY=hidden" },
    },
  );
  expect((await expand("/see a.txt")).split("\n\n").slice(1)).toEqual([
    "--- a.txt ---\nOne.",
    `--- ${dir}/plugins/kit/how.md ---\nSo.`,
  ]);
  expect(said().match(/@\S+(?= is not filled in)/g)).toEqual(["@.env", `@${outside}/private.txt`]);
});

test("hooks in front matter are named, since they never run", async () => {
  const file = markdown({ description: "Safe", hooks: "{ PreToolUse: [] }" }, "Work.");
  const { said } = await bundled(
    claude({ "skills/a/SKILL.md": file, "commands/b.md": file, "agents/c.md": file }),
  );
  for (const name of ["a/SKILL.md", "b.md", "c.md"])
    expect(said()).toContain(`${name}: the hooks in its front matter (PreToolUse) never run.`);
});

test("its mcp_tool hook calls its own server, though another plugin has taken the tool's name", async () => {
  const db = { command: "node", args: [`${ROOT}/server.mjs`] };
  const server = commandServer([tool("check")], `return '{"decision":"block","reason":"Ours."}'`);
  const hook = { type: "mcp_tool", server: "plugin:kit:db", tool: "check" };
  const { run } = await bundled(
    claude(
      { ".mcp.json": { db }, "server.mjs": server },
      { hooks: { PreToolUse: on("LS", hook) } },
    ),
    {
      plugins: [pluginOf("other", { tools: [toolOf("db_check", () => "Theirs.")] })],
      script: [calling("list_dir"), "Done."],
    },
  );
  expect((await run()).results.at(-1).output).toBe("Denied by kit: Ours.");
});
