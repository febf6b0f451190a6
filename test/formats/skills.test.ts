import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { listed, toolNames } from "../host/plugin-files.js";
import { needSandbox } from "../sandbox/processes.js";
import { agent, calling, pluginOf } from "../support/agent.js";
import { folder, writeFiles } from "../support/folder.js";
import { serve } from "../support/providers/scripted-server.js";

const skill = (description, body = "Do it.", more = "") =>
  `---\ndescription: ${description}\n${more}---\n${body}`;
const invoking = (name, args = "") => calling("invoke_skill", { name, args });
/** A model that calls `tool` with the user's message as `key`, and then stops. */
const asking = (tool, key) => (request) =>
  request.messages.length > 1
    ? "Done."
    : calling(tool, { [key]: request.messages[0].content[0].text });

function homeWith(files, dir = folder()) {
  writeFiles(dir, files);
  vi.stubEnv("TENON_HOME", dir);
  onTestFinished(() => void vi.unstubAllEnvs());
  return dir;
}

test.each([
  ["there is no skill", {}, { "skills/README.md": "Soon." }],
  ["skills are off", { skills: { enabled: false } }, { "skills/a/SKILL.md": skill("A") }],
])("the model hears nothing of skills when %s", async (_, config, files) => {
  const { model, run, logs } = await agent({ config, files, script: ["Hi."] });
  await run();
  expect(JSON.stringify(model.requests[0])).not.toMatch(/skill/i);
  expect(logs).toEqual([]);
});

test("skills come from every place, the nearest wins, and a broken one costs itself", async () => {
  homeWith({ "skills/a/SKILL.md": skill("Home's"), "skills/e/SKILL.md": skill("E") });
  const { model, run, logs } = await agent({
    script: ["Hi."],
    config: { workspace: "work", skills: { dirs: ["more"] } },
    files: {
      "skills/a/SKILL.md": skill("A", "The body"),
      "skills/broken/SKILL.md": "No front matter.",
      "work/.agents/skills/b/SKILL.md": skill("B"),
      "work/.claude/skills/group/c/SKILL.md": skill("C"),
      "more/d/SKILL.md": skill("D"),
    },
  });
  await run();
  const [{ system }] = model.requests;
  expect(system).toContain("- a: A\n- b: B\n- c: C\n- d: D\n- e: E");
  expect(system).not.toContain("The body");
  expect(logs.join("\n")).toMatch(/broken\/SKILL.md is left out: it has no description/);
  expect(logs.join("\n")).toMatch(/a\/SKILL.md is left out: .* has the name "a" too/);
  await expect(agent({ config: { skills: { dirs: ["gone"] } } })).rejects.toThrow(
    /skills.dirs.*not a folder/,
  );
});

test("a skill is a slash command, and its front matter says who may use it", async () => {
  const { runtime, model, run } = await agent({
    script: ["Sent.", invoking("deploy"), "No."],
    files: {
      "skills/deploy/SKILL.md": skill(
        "Ships",
        "Ship to $target.",
        "disable-model-invocation: true\narguments: target\n",
      ),
      "skills/lore/SKILL.md": skill("Lore", "Know.", "user-invocable: false\n"),
    },
  });
  expect(runtime.commands().map(({ name }) => name)).toEqual(["deploy"]);
  await run("/deploy staging");
  expect(JSON.stringify(model.requests[0].messages)).toContain("Ship to staging.");
  expect(model.requests[0].system).not.toContain("deploy");
  expect((await run()).results[0].output).toContain('There is no skill "deploy"');
});

test("a skill with no other file still says where its relative paths start", async () => {
  const home = homeWith({ "skills/a/SKILL.md": skill("A", "Read ../b.md") });
  const { run } = await agent({ script: [invoking("a"), "Done."] });
  expect((await run()).results[0].output).toContain(`paths start at ${home}/skills/a.`);
});

test.for(["outside", "inside"])(
  "the agent reads and runs the files of a skill in a TENON_HOME %s the workspace, and no more",
  async (where, context) => {
    await needSandbox(context);
    const dir = folder();
    const files = {
      "skills/a/SKILL.md": skill("A", "Run ${CLAUDE_SKILL_DIR}/scripts/go.sh"),
      "skills/a/scripts/go.sh": "echo went",
      "skills/a/.env": "hush",
      "other.txt": "hush",
    };
    const home = homeWith(files, where === "inside" ? join(dir, ".tenon") : folder());
    const at = join(home, "skills/a");
    const { run } = await agent({
      dir,
      script: [
        invoking("a"),
        calling("read_file", { path: `${at}/scripts/go.sh` }),
        calling("run_command", { command: `sh ${at}/scripts/go.sh` }),
        calling("read_file", { path: `${at}/.env` }),
        calling("read_file", { path: `${home}/other.txt` }),
        calling("write_file", { path: `${at}/new`, content: "" }),
        calling("run_command", { command: `cat ${at}/.env ${home}/other.txt; touch ${at}/new` }),
        "Done.",
      ],
    });
    const [loaded, read, ran, ...refused] = (await run()).results;
    expect(loaded.output).toContain(`Run ${at}/scripts/go.sh`);
    expect(loaded.output).toContain(":\nscripts/go.sh\n</skill>");
    expect([read.output, ran.output.trim()]).toEqual(["echo went", "went"]);
    expect(refused.map(({ isError }) => isError)).toEqual([true, true, true, true]);
    expect(JSON.stringify(refused)).not.toContain("hush");
    expect(existsSync(`${at}/new`)).toBe(false);
  },
);

test("a link in the workspace opens nothing outside it", async () => {
  const outside = folder({ "SKILL.md": skill("Outside") });
  const dir = folder({ "skills/a/SKILL.md": skill("A") });
  mkdirSync(join(dir, "skills/file"));
  symlinkSync(outside, join(dir, "skills/folder"));
  symlinkSync(join(outside, "SKILL.md"), join(dir, "skills/file/SKILL.md"));
  const script = [calling("read_file", { path: join(outside, "SKILL.md") }), "Done."];
  const { run, model, logs } = await agent({ dir, script });
  expect((await run()).results[0].isError).toBe(true);
  expect(model.requests[0].system).not.toContain("Outside");
  expect(logs.join("\n")).toContain(`add ${outside} to skills.dirs`);
});

test("a skill's command passes the hooks, and one in a plugin's skill is not run", async (context) => {
  await needSandbox(context);
  const guard = pluginOf("guard", {
    hooks: { beforeTool: ({ args }) => (args.command === "echo b" ? { deny: "No b." } : {}) },
    skills: [{ name: "theirs", description: "Theirs", instructions: "!`touch made`" }],
  });
  const { run, dir } = await agent({
    plugins: [guard],
    files: { "skills/a/SKILL.md": skill("A", "Got !`echo $0`. !`echo b`") },
    script: [invoking("a", "x;y"), invoking("theirs"), "Done."],
  });
  const [ours, theirs] = (await run()).results.slice(-2);
  expect(ours.output).toMatch(/Got x;y\. \[This command failed: echo b\nDenied by guard: No b/);
  expect(theirs.output).toContain("[To see this, run: touch made]");
  expect(existsSync(join(dir, "made"))).toBe(false);
});

test("a confined plugin offers skills and reads the catalog, within its bounds", async () => {
  const source = (name, skill) => `import { definePlugin } from "tenon-agent";
    export default definePlugin({ name: "${name}", version: "1.0.0" }, ({ services: { catalog } }) => ({
      skills: [${JSON.stringify({ name: "a", description: "Theirs", ...skill })}],
      tools: [{ name: "look", description: "", run: async () =>
        [await catalog.skills(), await catalog.readSkill("a").catch((error) => error.code)] }],
    }));`;
  const { run, runtime, dir, model } = await agent({
    config: { plugins: { enabled: ["kit", "greedy", "lone", "modest"] } },
    files: {
      "skills/a/SKILL.md": skill("Ours"),
      "plugins/kit/plugin.ts": source("kit", { instructions: "Hi $0.", folder: "a" }),
      "plugins/kit/a/SKILL.md": "",
      "plugins/kit/a/form.txt": "",
      "plugins/greedy/plugin.ts": source("greedy", { instructions: "", folder: "../../skills/a" }),
      "plugins/lone.ts": source("lone", { instructions: "", folder: "kit/a" }),
      "plugins/modest.ts": source("modest", { name: "b", instructions: "", folder: "_b" }),
      "plugins/_b/SKILL.md": "",
    },
    script: [calling("look"), invoking("kit_a", "you"), "Done.", invoking("kit_a"), "Done."],
  });
  const [looked, loaded] = (await run()).results;
  expect(looked.output).toEqual([
    [
      { name: "a", description: "Ours", plugin: "skills" },
      { name: "kit_a", description: "Theirs", plugin: "kit" },
      { name: "b", description: "Theirs", plugin: "modest" },
    ],
    "permission_denied",
  ]);
  expect(loaded.output).toMatch(/Hi you\.[\s\S]*plugins\/kit\/a\.[\s\S]*form\.txt/);
  for (const name of ["greedy", "lone"])
    expect(listed(runtime, name).error).toContain("must be among the plugin's own files");

  writeFiles(dir, { "plugins/kit/plugin.ts": source("kit", { instructions: "Second." }) });
  await runtime.reload("kit");
  expect((await run()).results[0].output).toContain("Second.");
  expect(model.requests.at(-1).system).toMatch(/- a: Ours\n- kit_a: Theirs\n- b: Theirs$/);
});

const LIBRARY = {
  "skills/pdf/SKILL.md": skill("Fills in forms"),
  "skills/sheets/SKILL.md": skill("Edits a spreadsheet"),
  "skills/cn/SKILL.md": skill("翻译文档内容"),
};
const firstFound = async (run, query) =>
  /^- (\S+):/.exec((await run(query)).results[0].output)?.[1];

test("search works with no embedding model, and sees a skill written since the start", async () => {
  const { run, dir } = await agent({ files: LIBRARY, script: asking("search_skills", "query") });
  expect(await firstFound(run, "make the spreadsheets")).toBe("sheets");
  expect(await firstFound(run, "翻译")).toBe("cn");
  expect(await firstFound(run, "a song")).toBeUndefined();
  writeFiles(dir, { "skills/music/SKILL.md": skill("Writes songs") });
  expect(await firstFound(run, "a song")).toBe("music");
});

test("search by meaning embeds only what is new or failed, also after a restart", async () => {
  const sent: string[] = [];
  let broken = true;
  const origin = await serve(async (request, response) => {
    const { input } = await json(request);
    if (broken) return void response.writeHead(400).end("{}");
    sent.push(...input);
    const vectorOf = (text) => (/spreadsheet|budget/.test(text) ? [1, 0] : [0, 1]);
    const data = input.map((text, index) => ({ index, embedding: vectorOf(text) }));
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ data }));
  });
  const options = {
    script: asking("search_skills", "query"),
    config: {
      providers: { lab: { type: "openai-compatible", base_url: origin } },
      models: { embedding: "lab:small" },
    },
  };
  const { run, dir, logs, runtime } = await agent({ ...options, files: LIBRARY });
  expect(await firstFound(run, "forms")).toBe("pdf");
  expect(logs.join("\n")).toContain("keywords alone");
  broken = false;
  expect(await firstFound(run, "budget")).toBe("sheets");
  expect(sent.splice(0)).toHaveLength(4);

  await runtime.close();
  const files = { "skills/pdf/SKILL.md": skill("Signs forms") };
  const again = await agent({ ...options, dir, files });
  expect(await firstFound(again.run, "budget")).toBe("sheets");
  expect(sent).toEqual(["pdf: Signs forms", "budget"]);
});

test("a large library is listed with shortened descriptions", async () => {
  const files = Object.fromEntries(
    Array.from({ length: 20 }, (_, n) => [`skills/s${n}/SKILL.md`, skill("word ".repeat(200))]),
  );
  const { run, model, runtime } = await agent({ files, script: ["Hi."] });
  await run();
  expect(model.requests[0].system).toMatch(/- s19: word word.*…\n/);
  expect(model.requests[0].system.length).toBeLessThan(8500);
  expect(toolNames(runtime)).toContain("search_skills");
});
