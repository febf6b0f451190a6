import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { needSandbox } from "../../sandbox/processes.js";
import { calling } from "../../support/agent.js";
import { command, on } from "../hooks/support.js";
import { bundled, claude, gemini, markdown } from "./support.js";

beforeEach(needSandbox);

const toml = (prompt) => `prompt = '''${prompt}'''`;

test("arguments fill a prompt as text, and reach a shell as one word", async () => {
  const { expand, dir } = await bundled(
    gemini({
      "commands/fs/find.toml": toml(`{{args}} | !{printf '<%s>' {{args}} "x {{args}}"}`),
      "commands/plain.toml": toml("Use {braces}. !{echo a b | awk '{print $2}'; exit 3}"),
    }),
  );
  const args = `it's $(>made) !{>made} $&`;
  expect(await expand(`/fs:find ${args}`)).toBe(`${args} | <${args}><x ${args}>`);
  expect(existsSync(join(dir, "made"))).toBe(false);
  expect(await expand("/plain now")).toBe(
    "Use {braces}. b\n[The command exited with code 3.]\n\n/plain now",
  );
});

test("a prompt takes in files and folders, but no secret file", async () => {
  const { expand, said } = await bundled(
    gemini({
      "commands/read.toml": toml("@{a.txt}|@{docs}|@{.env}|@{~/.gemini/extensions/kit/own.txt}"),
      "own.txt": "Own",
    }),
    { files: { "a.txt": "A !{date}", "docs/b.txt": "B", "docs/c.key": "C", ".env": "KEY=1" } },
  );
  expect(await expand("/read")).toBe("A !{date}|--- docs/b.txt ---\nB\n|@{.env}|Own");
  expect(said()).toContain("@{.env} is not filled in");
});

test("a command that cannot be used is named with the cause", async () => {
  const { said, runtime } = await bundled(
    gemini({
      "commands/a.toml": "description = 'A'\nprompt = ",
      "commands/b.toml": "description = 'B'",
      "commands/c.toml": toml("!{echo {"),
    }),
  );
  expect(runtime.commands()).toEqual([]);
  expect(said()).toMatch(/a.toml:2 is left out: Invalid TOML.*\n.*no "prompt".*\n.*never closed/);
});

test("context files join the system prompt, with what they import from the folder", async () => {
  const { run, model, said } = await bundled(
    gemini(
      {
        "docs/main.md": "Ask @team, use @types/node.js and `@./a.md`.\n@./a.md\n@../../../b.md",
        "docs/a.md": "Imported. @./main.md",
        "skills/greet/SKILL.md": markdown({ description: "Greets" }, "Hello."),
      },
      { contextFileName: "docs$" + "{/}main.md", plan: {} },
    ),
    { files: { "b.md": "Outside." } },
  );
  await run();
  const { system } = model.requests[0];
  expect(system).toContain(
    "Ask @team, use @types/node.js and `@./a.md`.\nImported.\n@../../../b.md",
  );
  expect(system).toContain("- greet: Greets");
  expect(said()).toMatch(/no use for its plan.\n.*b.md is left out: it leads out/);
});

test("excluded tools and commands are denied, and its hooks see the rest", async () => {
  const hooks = { BeforeTool: on("", command("echo Not $TEAM. >&2; exit 2")) };
  const running = (line) => calling("run_command", { command: line });
  const { run, model } = await bundled(
    gemini(
      { "hooks/hooks.json": { hooks } },
      { excludeTools: ["replace", "run_shell_command(git push)"], settings: [{ envVar: "TEAM" }] },
    ),
    {
      settings: { params: { kit: { TEAM: 7 } } },
      script: [
        calling("edit_file", { path: "a", old_string: "a", new_string: "b" }),
        running("true && git  'push' origin"),
        running("echo git push"),
        "Done.",
      ],
    },
  );
  expect((await run()).results.map(({ output }) => output)).toEqual([
    "Denied by kit: It excludes the tool edit_file.",
    'Denied by kit: It excludes the command "git push".',
    "Denied by kit: Not 7.",
  ]);
  expect(model.requests[0].tools).toContain("write_file");
  expect(model.requests[0].tools).not.toContain("edit_file");
});

test("a folder with both manifests is read once, as Claude Code's", async () => {
  const { run, model, said } = await bundled({ ...gemini({ "GEMINI.md": "Twice." }), ...claude() });
  await run();
  expect(model.requests[0].system).not.toContain("Twice.");
  expect(said()).toContain("no use for its GEMINI.md (for Gemini CLI)");
});
