import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { replay } from "tenon-agent/testing";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import * as sandbox from "../../../src/sandbox/index.js";
import { listed } from "../../host/plugin-files.js";
import { add, agentWith, pinsOf, repository } from "../../lock/sources.js";
import { storedBytes } from "../../loop/support.js";
import { needSandbox } from "../../sandbox/processes.js";
import { agent, calling } from "../../support/agent.js";
import { folder, writeFiles } from "../../support/folder.js";
import { command, hooked, on, printing, RECORD, specific, warnings } from "./support.js";

beforeEach(needSandbox);

const WRITE = calling("write_file", { path: "a.txt", content: "one" });
const script = [WRITE, "Done."];
const GUARD = { guards: ["h"] };
const denying = (line) => JSON.stringify({ hooks: { PreToolUse: on("", command(line)) } });

test("loading runs nothing, and a broken file costs that plugin alone", async () => {
  const { runtime, read, logs } = await hooked(
    { SessionStart: on("", RECORD), SessionEnd: on("", RECORD), Setup: on("", RECORD) },
    { files: { "plugins/bad.json": "{" }, settings: { enabled: ["h", "bad"] } },
  );
  expect(listed(runtime, "h")).toMatchObject({ status: "loaded", trust: "standard" });
  expect(listed(runtime, "bad").error).toContain("bad.json:1: invalid JSON");
  await runtime.close();
  expect(read("seen.jsonl")).toBeUndefined();
  expect(warnings(logs)).toEqual(["h: Tenon has no moment for Setup. Those hooks never run."]);
});

test("each thing that a confined command lacks is named with its grant, and the grant works", async () => {
  vi.stubEnv("TEAM", "blue");
  onTestFinished(() => void vi.unstubAllEnvs());
  const server = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const outside = folder({ "rules.txt": "Rules.", "logs/old": "" });
  const checks = [
    command(`exec 3<> /dev/tcp/127.0.0.1/${server.address().port}`),
    command('[ "$TEAM" = blue ]'),
    command(`cat ${outside}/rules.txt`),
    command(`echo new > ${outside}/logs/new`),
  ];
  const told = async (settings) => {
    const hooks = { PreToolUse: on("", ...checks) };
    const { run, logs } = await hooked(hooks, { script, settings });
    await run();
    return warnings(logs);
  };
  const grants = (await told({})).flatMap((text) =>
    JSON.parse(/plugins\.grants\.h: (.*)$/.exec(text)?.[1] ?? "[]"),
  );
  expect(grants.sort()).toEqual([
    "env:TEAM",
    `fs:read:${outside}/logs`,
    `fs:read:${outside}/rules.txt`,
    `fs:write:${outside}/logs`,
    "net:*",
  ]);
  expect(await told({ grants: { h: grants } })).toEqual([]);
  expect(await told({ trust: { h: "trusted" } })).toEqual([]);
});

test("no grant is suggested for a script that does not exist", async () => {
  const hook = command(`bash ${folder()}/missing.sh`);
  const { run, logs } = await hooked({ PreToolUse: on("", hook) }, { script });
  await run();
  expect(warnings(logs)).toEqual([expect.stringContaining("exited with code 127")]);
});

test("a settings file's commands see its hooks folder and its env, and nothing else beside it", async () => {
  const line = `sh \${CLAUDE_PLUGIN_ROOT}/hooks/check.sh`;
  const home = folder({
    "settings.json": JSON.stringify({ env: { WHO: "us" }, ...JSON.parse(denying(line)) }),
    "hooks/check.sh": 'echo $WHO $(ls "$CLAUDE_PLUGIN_ROOT") >&2; exit 2',
    "private.txt": "",
  });
  const config = { plugins: { modules: { mine: join(home, "settings.json") } } };
  const { run } = await agent({ config, script });
  expect((await run()).results[0].output).toBe("Denied by mine: us hooks settings.json");
});

test("the agent cannot rewrite the file or a script that it starts, nor a script the transcript", async () => {
  const paths = ["plugins/h.json", "tools/check.sh", "tools/other.sh"];
  const check =
    'touch .tenon/data/h.handouts/link 2>/dev/null && exit 2; touch "$CLAUDE_PLUGIN_DATA/x"';
  const { run, logs } = await hooked(
    { PreToolUse: on("", command('sh "$CLAUDE_PROJECT_DIR"/tools/check.sh tools/other.sh')) },
    {
      files: { "tools/check.sh": check, "tools/other.sh": "" },
      script: [...paths.map((path) => calling("write_file", { path, content: "" })), "Done."],
    },
  );
  expect((await run()).results.map(({ isError }) => isError)).toEqual([true, true, undefined]);
  expect(warnings(logs)).toEqual([]);
});

test("where no sandbox works, commands need trust", async () => {
  const spy = vi
    .spyOn(sandbox, "describeSandbox")
    .mockResolvedValue({ kind: "none", problem: "No." });
  onTestFinished(() => spy.mockRestore());
  const start = async (settings) => (await hooked({ Stop: on("", RECORD) }, { settings })).runtime;
  expect(listed(await start({}), "h").error).toContain("plugins.trust.h: trusted");
  expect(listed(await start({ trust: { h: "trusted" } }), "h").status).toBe("loaded");
});

test("an untrusted file runs nothing", async () => {
  const hooks = { Stop: on("", RECORD), SessionEnd: on("", RECORD) };
  const { run, runtime, logs } = await hooked(hooks, { settings: { trust: { h: "untrusted" } } });
  const { threadId } = await run();
  expect(JSON.stringify(await runtime.threads.events(threadId))).not.toContain("call.logged");
  expect(logs.join()).toContain('plugins.grants.h: ["hooks"]');
});

test.each([
  ["exits with 1", command("exit 1")],
  ["is missing", command("./missing", { args: [] })],
  ["overruns", command("sleep 60", { timeout: 0.1 })],
  ["prints broken JSON", command("echo '{'")],
  ["rewrites the input", specific({ updatedInput: { file_path: "b.txt", content: "" } })],
])("a guard whose command %s denies the call", async (_, hook) => {
  const { run, read } = await hooked({ PreToolUse: on("", hook) }, { script, settings: GUARD });
  expect((await run()).results[0].output).toContain("The guard h failed in beforeTool");
  expect(read("a.txt")).toBeUndefined();
});

test("a guard that fails on a result stores none of it", async () => {
  const { run, dir } = await hooked(
    { PostToolUse: on("", command("cat >&2; exit 1")) },
    {
      files: { card: "4111-1111" },
      script: [calling("read_file", { path: "card" }), "Done."],
      settings: GUARD,
    },
  );
  expect((await run()).results[0].output).toContain("The result is withheld");
  expect(storedBytes(dir)).not.toContain("4111-1111");
});

test.each([
  [{ hooks: { PreToolUse: [...on("Bash", RECORD), ...on("(", RECORD)] } }, "not a valid regular"],
  [{ PreToolUse: on("Bash", RECORD) }, "guards nothing"],
])("a guard that would not do as written stops the start", async (file, cause) => {
  await expect(hooked({}, { file, settings: GUARD })).rejects.toThrow(cause);
});

test("a dry run records the verdict, and the call runs", async () => {
  const hooks = { PreToolUse: on("", command("exit 2")) };
  const { run, read } = await hooked(hooks, { script, settings: { dry_run: ["h"] } });
  expect((await run()).of("hook.changed")).toMatchObject([
    { dryRun: true, patch: [{ path: ["deny"] }] },
  ]);
  expect(read("a.txt")).toBe("one");
});

test("a replay repeats what the handlers said, and runs no command", async () => {
  const { run, runtime, path, seen, dir } = await hooked(
    {
      SessionStart: on("", RECORD, command("echo Welcome.")),
      SessionEnd: on("", RECORD),
      PreToolUse: on("", RECORD, printing({ decision: "block", reason: "No." })),
      Stop: on("", { type: "prompt", prompt: "Done?" }),
    },
    { script: [...script, '{"ok": true}'] },
  );
  const events = await runtime.threads.events((await run()).threadId);
  const logs = [];
  const logger = { debug() {}, info() {}, warn: (text) => logs.push(text), error() {} };
  const again = () => replay(events, { config: path("tenon.json"), logger });
  expect(await again()).toMatchObject({ difference: undefined, verdicts: 1 });
  expect([logs, seen().length]).toEqual([[], 2]);

  const changed = { SessionStart: on("", command("cat >> seen.jsonl; echo Other.")) };
  writeFiles(dir, { "plugins/h.json": JSON.stringify({ hooks: changed }) });
  expect((await again()).difference).toBeDefined();
  expect([logs[0], seen().length]).toEqual([expect.stringContaining("A replay does not run"), 2]);
});

test("an edit takes effect when files are watched", async () => {
  const { run, dir, announced } = await hooked({}, { script, watch: true });
  writeFiles(dir, { "plugins/h.json": denying("echo New. >&2; exit 2") });
  const reloaded = () => announced.some(({ type }) => type === "tenon.plugin.reloaded");
  await expect.poll(reloaded, { timeout: 20_000 }).toBe(true);
  expect((await run()).results[0].output).toBe("Denied by h: New.");
});

test("plugin add pins the file together with its script", async () => {
  const source = { "team.json": denying("sh vendor/check.sh"), "check.sh": "exit 2" };
  const dir = agentWith();
  writeFiles(join(dir, "vendor"), source);
  await add(dir, join(dir, "vendor/team.json"));
  expect(pinsOf(dir).team.permissions).toEqual(["fs:read", "fs:write", "hooks"]);
  const start = () => agent({ dir, script, config: { plugins: { enabled: ["team"] } } });
  expect((await (await start()).run()).results[0].output).toContain("Denied by team");
  writeFiles(dir, { "vendor/check.sh": "exit 0" });
  expect(listed((await start()).runtime, "team").error).toContain("code has changed");
});

test("a package may announce a hook file", async () => {
  const { url } = repository({
    "package.json": JSON.stringify({ tenon: { plugins: { team: "./team.json" } } }),
    "team.json": denying("sh ${CLAUDE_PLUGIN_ROOT}/bin/check.sh"),
    "bin/check.sh": "echo Fetched. >&2; exit 2",
  });
  const dir = agentWith();
  await add(dir, url);
  const { run } = await agent({ dir, script, config: { plugins: { enabled: ["team"] } } });
  expect((await run()).results[0].output).toBe("Denied by team: Fetched.");
});

test.each([
  ["standard", `${(4 * 64 + 1024) * 1024}`],
  ["trusted", "unlimited"],
])("a %s file's commands can raise their memory to %s", async (level, kilobytes) => {
  const hooks = { Stop: on("", command("ulimit -d unlimited; ulimit -d > limit")) };
  const { run, read } = await hooked(hooks, { settings: { memory_mb: 64, trust: { h: level } } });
  await run();
  expect(read("limit")).toBe(`${kilobytes}\n`);
});
