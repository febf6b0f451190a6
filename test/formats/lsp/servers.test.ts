import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { replay } from "tenon-agent/testing";
import { beforeEach, expect, test } from "vitest";
import { describeReview } from "../../../src/cli/commands/plugin/review.js";
import { add, agentWith } from "../../lock/sources.js";
import { needSandbox } from "../../sandbox/processes.js";
import { agent, calling, pluginOf, toolOf } from "../../support/agent.js";
import { writeFiles } from "../../support/folder.js";
import { bundled, claude, under } from "../bundle/support.js";

beforeEach(needSandbox);

const variable = (name) => `\${${name}}`;
const SERVER = readFileSync(join(import.meta.dirname, "server.cjs"), "utf8");
const kit = (mode = "fine", options = {}, name = "knot") => {
  const args = [`${variable("CLAUDE_PLUGIN_ROOT")}/server.cjs`, mode, name];
  const server = { command: "node", args, extensionToLanguage: { ".knot": "knot" }, ...options };
  return { ".lsp.json": JSON.stringify({ [name]: server }), "server.cjs": SERVER };
};
const write = (content, path = "a.knot") => calling("write_file", { path, content });
const ask = (operation, more = {}) => calling("lsp", { operation, path: "a.knot", ...more });
const outputsOf = async (run) => (await run()).results.map(({ output }) => output);
const marksOf = async (runtime, { threadId }) =>
  (await runtime.threads.events(threadId)).flatMap(({ type, data }) =>
    type === "tenon.flow.marked" ? data.mark : [],
  );
/** The messages of this method that the server got. */
const heard = (dir, wanted) =>
  readFileSync(join(dir, "knot.log"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ method }) => method === wanted);

test("an edit gets the diagnostics of its own text, at most 20, and a replay starts nothing", async () => {
  const edit = calling("edit_file", { path: "a.knot", old_string: "BAD", new_string: "good" });
  const script = [write("ok\r\nBAD one"), edit, write("BAD\n".repeat(500), "b.KNOT"), "Done."];
  const { run, runtime, dir } = await bundled(kit(), { script });
  expect(existsSync(join(dir, "knot.log"))).toBe(false);
  const { results, threadId } = await run();
  const [first, second, third] = results.map(({ output }) => output);
  expect(first).toBe(
    "Wrote 11 bytes to a.knot.\n\nThe language server knot reports:\na.knot:2:1: error: knot dislikes BAD one",
  );
  expect(second).toBe("Edited a.knot at line 2.");
  expect(third.match(/error:/g)).toHaveLength(20);
  expect(third).toContain("[480 more are not shown.]");
  expect(await marksOf(runtime, { threadId })).toEqual(["private"]);

  const events = await runtime.threads.events(threadId);
  await runtime.close();
  expect(heard(dir, "exit")).toHaveLength(1);
  expect((await replay(events, { config: join(dir, "tenon.json") })).difference).toBeUndefined();
  expect(heard(dir, "started")).toHaveLength(1);
});

test("every option reaches the server, or is named as unused", async () => {
  const options = {
    env: { COLOUR: variable("UNSET:-red") },
    initializationOptions: { home: variable("CLAUDE_PROJECT_DIR") },
    settings: { knot: { style: "tight" } },
    workspaceFolder: "sub",
    diagnostics: false,
    transport: "socket",
    loggingConfig: {},
  };
  const script = [write("BAD"), ask("diagnostics"), ask("callers", { line: 1 }), "Done."];
  const { run, dir, said } = await bundled(kit("fine", options), {
    script,
    files: { "sub/x": "" },
  });
  expect(await outputsOf(run)).toEqual([
    "Wrote 3 bytes to a.knot.",
    "a.knot:1:1: error: knot dislikes BAD",
    expect.stringContaining('does not offer "callers"'),
  ]);
  const sub = join(dir, "sub");
  expect(heard(sub, "started")[0].params).toBe("red");
  expect(heard(sub, "initialize")[0].params).toMatchObject({
    rootPath: sub,
    initializationOptions: { home: dir },
  });
  expect(heard(sub, "workspace/didChangeConfiguration")[0].params.settings).toEqual(
    options.settings,
  );
  expect(heard(sub, undefined)[0].result).toEqual(["tight", null]);
  expect(said()).toMatch(/no use for loggingConfig.*\n.*over stdio/);
});

test.each([
  [
    "is missing",
    kit("fine", { command: "no-such-server" }),
    /no program "no-such-server".*Install/,
  ],
  [
    "crashes",
    kit("crash", { restartOnCrash: false }),
    /code 3.*\nOut of rope\nCheck that "node" works/,
  ],
  ["hangs", kit("hang", { startupTimeout: 300 }), /not ready within 300 ms/],
  ["floods", kit("flood"), /printed over 8 MB/],
  ["never ends a message", kit("endless"), /printed over 8 MB/],
  ["speaks no LSP", kit("babble"), /no LSP message/],
])("a server that %s fails no edit, and is told of once", async (_, bundle, cause) => {
  const script = [write("1"), write("2"), ask("diagnostics"), "Done."];
  const { run, logs } = await bundled(bundle, { script });
  const { results, status } = await run();
  expect(status).toBe("done");
  expect(results).toEqual([
    { output: expect.stringMatching(cause) },
    { output: "Wrote 1 bytes to a.knot." },
    { output: expect.stringMatching(cause), isError: true },
  ]);
  expect(logs.filter((line) => line.startsWith("kit: ") && cause.test(line))).toHaveLength(1);
});

test("a server is started again maxRestarts times", async () => {
  const script = [write("1"), write("2"), write("3"), "Done."];
  const { run, dir } = await bundled(kit("crash", { maxRestarts: 1 }), { script });
  expect((await outputsOf(run))[1]).toContain("stays off until");
  expect(heard(dir, "started")).toHaveLength(2);
});

test("an edit stops waiting for a slow server, whose late answer is not shown for the next", async () => {
  const script = [ask("hover", { symbol: "absent" }), write("BAD old"), write("BAD new"), "Done."];
  const { run } = await bundled(kit("slow"), { script, files: { "a.knot": "x" } });
  expect(await outputsOf(run)).toEqual([
    expect.stringContaining('The file has no "absent"'),
    expect.stringMatching(/^Wrote.*did not check it within 5 s/s),
    expect.stringMatching(/reports:\na.knot:1:1: error: knot dislikes BAD new$/),
  ]);
});

test.each([
  ["messages of the wrong shape", "nonsense"],
  ["an empty first part and a long check", "deep"],
])("an edit gets its diagnostics after %s", async (_, mode) => {
  const { run } = await bundled(kit(mode), { script: [write("BAD"), "Done."] });
  expect((await outputsOf(run))[0]).toMatch(/reports:\na.knot:1:1: error: knot dislikes BAD$/);
});

test.each(["standard", "trusted"])("a %s server shows nothing that is denied", async (trust) => {
  const profiles = { closed: { extends: "standard", deny: ["fs:read:vault"] } };
  const { run, dir } = await agent({
    config: {
      plugins: { enabled: ["kit"], trust: { kit: trust } },
      agent: { protocols: { policy: { profile: "closed", profiles } } },
    },
    files: {
      ...under("plugins/kit", kit()),
      "a.knot": "one\ntwo",
      "vault/b.knot": "HIDDEN",
      ".env": "KEY=HIDDEN",
    },
    script: [
      ask("references", { symbol: "one" }),
      ask("hover", { symbol: "two" }),
      ask("diagnostics", { path: "vault/b.knot" }),
      ask("diagnostics", { path: "link.knot" }),
      ask("hover", { symbol: "one" }),
      "Done.",
    ],
  });
  symlinkSync("vault/b.knot", join(dir, "link.knot"));
  const { results } = await run();
  expect(results.slice(0, 4)).toMatchObject([
    {
      output:
        "For one at a.knot:1:1:\na.knot:1:1: one\n[Left out: 3 in files that may not be read.]",
    },
    { output: "It is defined in a file that may not be read." },
    { isError: true },
    { isError: true },
  ]);
  if (trust === "standard") expect(results[4].output).toContain("out of sight");
  expect(readFileSync(join(dir, "knot.log"), "utf8")).not.toContain("HIDDEN");
});

test("bundles share one tool, the first takes a file, and a call has the labels of its own bundle", async () => {
  const both = { extensionToLanguage: { ".knot": "knot", rope: "rope" } };
  const { run, runtime, model, logs } = await bundled(kit(), {
    settings: {
      enabled: ["kit", "other"],
      trust: { other: "untrusted" },
      grants: { other: ["fs:read", "fs:write"] },
    },
    files: { ...under("plugins/other", kit("fine", both, "rope")), "b.rope": "BAD" },
    script: [
      ...[write("BAD"), ask("diagnostics"), ask("outline", { path: "c.txt" }), "Done."],
      ...[ask("diagnostics", { path: "b.rope" }), "Done."],
    ],
  });
  const first = await run();
  expect(first.results.map(({ output }) => output.split("\n").slice(-1)[0])).toEqual([
    "a.knot:1:1: error: knot dislikes BAD",
    "a.knot:1:1: error: knot dislikes BAD",
    expect.stringContaining("No language server takes"),
  ]);
  expect(await marksOf(runtime, first)).toEqual(["private"]);
  const second = await run();
  expect(second.results[0].output).toContain("rope dislikes BAD");
  expect(await marksOf(runtime, second)).toContain("outside");
  expect(model.requests[0].tools.filter((name) => name.includes("lsp"))).toEqual(["lsp"]);
  expect(logs.join("\n")).toContain("other gets no .knot files");
});

test("a tool of the user's keeps the name", async () => {
  const { run } = await bundled(kit(), {
    plugins: [pluginOf("mine", { tools: [toolOf("lsp", () => "Mine.")] })],
    files: { "a.knot": "BAD" },
    script: [
      calling("lsp"),
      calling("lsp_tool", { operation: "diagnostics", path: "a.knot" }),
      ".",
    ],
  });
  expect(await outputsOf(run)).toEqual(["Mine.", "a.knot:1:1: error: knot dislikes BAD"]);
});

test("the review shows the servers, and an older pin waits for it", async () => {
  const dir = agentWith();
  const lspServers = {
    go: {
      command: "npx",
      args: ["--registry", "https://registry.example.org", "go-ls"],
      env: { LICENCE: variable("GO_LICENCE") },
      extensionToLanguage: { ".go": "go" },
    },
    bad: { command: "x" },
  };
  writeFiles(dir, under("vendor/kit", claude({}, { lspServers })));
  const [{ review }] = await add(dir, join(dir, "vendor/kit"));
  const shown = describeReview(review);
  expect(shown).toContain("language server go, for .go: npx --registry");
  expect(shown).toMatch(/language server bad is left out.*extensionToLanguage/);
  expect(shown).toMatch(/net:.*\s+because the language server go downloads/);

  const lock = JSON.parse(readFileSync(join(dir, "tenon.lock"), "utf8"), (key, value) =>
    key === "parts" ? undefined : value,
  );
  writeFiles(dir, { "tenon.lock": JSON.stringify(lock) });
  const config = { plugins: { enabled: ["kit"] } };
  const { run, model, logs } = await agent({ dir, config, script: ["Done."] });
  await run();
  expect(model.requests[0].tools).not.toContain("lsp");
  expect(logs.join("\n")).toMatch(/language servers did not run.*tenon plugin update kit/);
});
