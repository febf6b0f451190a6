import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { describeReview } from "../../../src/cli/commands/plugin/review.js";
import { parseSource } from "../../../src/host/lock/source.js";
import { restorePlugins } from "../../../src/runtime/plugins/install.js";
import {
  add,
  agentWith,
  cloneOf,
  inAgent,
  pinsOf,
  registry,
  repository,
} from "../../lock/sources.js";
import { needSandbox } from "../../sandbox/processes.js";
import { agent, calling } from "../../support/agent.js";
import { writeFiles } from "../../support/folder.js";
import { command, on } from "../hooks/support.js";
import { claude, gemini, textOf, under } from "./support.js";

beforeEach(needSandbox);

const ROOT = "$" + "{CLAUDE_PLUGIN_ROOT}";
const start = (dir, script = () => "Done.", name = "kit") =>
  agent({ dir, script, config: { plugins: { enabled: [name] } } });

const marketplace = (files) =>
  repository({
    ".claude-plugin/marketplace.json": JSON.stringify({ plugins: [{ source: "./plugins/one" }] }),
    ...under("plugins/one", claude(files)),
  });

test("the review shows what it will run, and none of that runs", async () => {
  const dir = agentWith();
  const manifest = {
    hooks: { Stop: on("", command("touch ran\nTrust: none")) },
    mcpServers: {
      db: { command: "touch", args: ["ran"] },
      api: { url: "https://api.example.org/$" + "{PART}" },
    },
    userConfig: { team: { required: true } },
    monitors: {},
  };
  writeFiles(dir, under("vendor/x", claude({ "commands/now.md": "!`date`" }, manifest)));
  const [{ review }] = await add(dir, join(dir, "vendor/x"));
  expect(describeReview(review)).toContain(`
  Brings: 1 hook, 2 MCP servers, 1 command
  Runs:
    Stop hook: touch ran\\nTrust: none
    MCP server db: touch ran
    MCP server api: https://api.example.org/\${PART}
    /kit:now: date
  Left out:
    Tenon has no use for its monitors.`);
  expect(review.unset).toEqual(["plugins.params.kit.team"]);
  const { permissions } = pinsOf(dir).kit;
  expect(permissions).toEqual(["fs:read", "fs:write", "hooks", "net:api.example.org:443"]);
  expect(existsSync(join(dir, "ran"))).toBe(false);
});

test("one folder of a repository is pinned and restored, and the agent can read it", async () => {
  const { url, first, commit } = marketplace({
    "commands/where.md": `${ROOT}/a.txt`,
    "a.txt": "One",
  });
  const dir = agentWith();
  await expect(add(dir, url)).rejects.toThrow(/is a marketplace.*"#:plugins\/one"/);
  await expect(add(dir, `${url}#:plugins/two`)).rejects.toThrow('no folder "plugins/two"');
  await add(dir, `${url}#main:plugins/one`);
  expect(pinsOf(dir).kit).toMatchObject({ source: url, commit: first, folder: "plugins/one" });

  commit({ "plugins/one/a.txt": "Two" });
  const clone = cloneOf(dir);
  expect(await restorePlugins(inAgent(clone))).toEqual([{ name: "kit", status: "restored" }]);
  const { run } = await start(clone, [
    ({ messages }) => calling("read_file", { path: textOf(messages[0]) }),
    ({ messages }) => calling("write_file", { path: textOf(messages[0]), content: "" }),
    "Done.",
  ]);
  const [read, write] = (await run("/where")).results;
  expect([read.output, write.isError]).toEqual([expect.stringContaining("One"), true]);
});

test("its programs can use the packages that were fetched with it, and their peers", async () => {
  const { publish } = await registry();
  publish("peer", "1.0.0", {}, { "index.js": 'export default "Fetched";' });
  const needsPeer = { peerDependencies: { peer: "1" } };
  publish("word", "1.0.0", needsPeer, { "index.js": 'export { default } from "peer";' });
  const { url } = repository(
    gemini({
      "package.json": { dependencies: { word: "1.0.0" } },
      "say.mjs": 'import word from "word"; console.log(word);',
      "commands/say.toml": 'prompt = "!{node $' + '{extensionPath}/say.mjs}"',
    }),
  );
  const dir = agentWith();
  await add(dir, url);
  const { run, model } = await start(dir);
  await run("/say");
  expect(textOf(model.requests[0].messages[0])).toBe("Fetched");
});

test.each(["commands/a.md", "node_modules/word/index.js"])(
  "in a plugins folder it keeps its name, and an edit of %s is refused",
  async (edited) => {
    const files = {
      "commands/a.md": "A.",
      "package.json": { dependencies: { word: "1" } },
      "node_modules/word/package.json": { name: "word" },
    };
    const dir = agentWith({}, under("plugins/mine", claude(files)));
    await add(dir, join(dir, "plugins/mine"));
    const listed = async () =>
      (await start(dir, [], "mine")).runtime.plugins().filter(({ name }) => name === "mine");
    expect(await listed()).toMatchObject([{ status: "loaded" }]);
    writeFiles(join(dir, "plugins/mine"), { [edited]: "B" });
    expect((await listed())[0].error).toContain("code has changed");
  },
);

test("a folder is named after the ref, or as a browser shows it, and never leads upwards", () => {
  const address = "https://github.com/team/market";
  const meant = { kind: "git", address, wanted: "main", folder: "plugins/one" };
  expect(parseSource(`${address}/tree/main/plugins/one`)).toEqual(meant);
  expect(parseSource(`${address}#:./plugins/one/`)).toEqual({ ...meant, wanted: "HEAD" });
  for (const folder of ["..", "a/../b", "/a", "a\tb", ""])
    expect(() => parseSource(`${address}#main:${folder}`)).toThrow("is not a source");
});
