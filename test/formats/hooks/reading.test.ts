import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { adviceFor } from "../../../src/formats/hooks/advice.js";
import { parseHooks, readHookFile } from "../../../src/formats/hooks/index.js";
import { holds, matches } from "../../../src/formats/hooks/matchers.js";
import { fillLine } from "../../../src/formats/hooks/placeholders.js";
import { MatchThread } from "../../../src/formats/hooks/run/match-thread.js";
import { replyOf } from "../../../src/formats/hooks/run/replies.js";
import { rewritten, toForeign } from "../../../src/formats/hooks/tool-calls.js";
import { folder } from "../../support/folder.js";
import { command, on } from "./support.js";

const thread = new MatchThread();
const { fits } = thread;
afterAll(() => thread.close());

const TRUE = command("true");
const read = (text) => readHookFile(join(folder({ "h.json": text }), "h.json"));
const callOf = (dialect, tool, args = {}) => toForeign(dialect, { tool, plugin: "db", args }, "/w");

test.each([
  [{ hooks: { Stop: on("", command("x", { timeout: 2000 })) } }, "claude", 2000],
  [{ hooks: { SessionStart: on("", TRUE) } }, "claude", 600],
  [{ hooks: { BeforeTool: on("", command("x", { timeout: 2000 })) } }, "gemini", 2],
  [{ hooks: { SessionStart: on("", command("${extensionPath}/x")) } }, "gemini", 60],
  [{ hooks: { SessionEnd: on("", command("x", { timeout: 5000 })) } }, "gemini", 5],
  [{ AfterTool: [TRUE] }, "opensage", 30],
])("the file tells its dialect, and so its unit of time: %j", (file, dialect, seconds) => {
  expect(parseHooks(file)).toMatchObject({ dialect, handlers: [{ seconds }] });
});

test.each([
  ["", "h.json: The file is empty"],
  ['{\n"hooks": {\n"Stop" []}}', "h.json:3: invalid JSON"],
  ['{"hooks": {"Stop": [],\n"Stop": []}}', "h.json:2: this key appears twice"],
  ['{"hooks":\u00a0{}}', "Line 1 has a no-break space"],
  ["[]", "holds one object"],
  ['{"model": "x"}', 'no "hooks"'],
  ['{"hooks": []}', '"hooks" is a list'],
  ['{"hooks": {"preToolUse": []}}', 'another product. Did you mean "PreToolUse"?'],
  [
    '{"hooks": {"Stop": [\n{"hooks": [{"type": "command"}]}]}}',
    "h.json:2: hooks.Stop.0.hooks.0.command",
  ],
  ['{"hooks": {"Stop": [{"hooks": [{"type": "block"}]}]}}', 'a handler needs a "type"'],
  ['{"PreToolUse": [{"matcher": {}, "hooks": []}]}', "PreToolUse.0.matcher: must be text"],
])("%j is refused with its cause", (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});

test("comments, UTF-16 and the off switches are read", () => {
  const hooks = { AfterAgent: on("", command("a", { name: "off" }), TRUE) };
  const text = `\uFEFF// Ours.\r\n${JSON.stringify({ hooks, hooksConfig: { disabled: ["off"] } })}`;
  expect(read(Buffer.from(text, "utf16le")).handlers).toMatchObject([{ action: TRUE }]);
  expect(parseHooks({ hooks, hooksConfig: { enabled: false } }).handlers).toEqual([]);
  expect(parseHooks({ hooks: { Stop: on("", TRUE) }, disableAllHooks: true }).handlers).toEqual([]);
});

test("what will not run is named", () => {
  const { handlers, notices, faults } = parseHooks({
    permissions: {},
    hooks: {
      Setup: on("", TRUE),
      FileChanged: on("", TRUE),
      Stop: [{ if: "Bash", hooks: [] }],
      Stopp: on("", TRUE),
      SessionStart: on("", { type: "prompt", prompt: "Hello." }),
      PreToolUse: [
        ...on('tool == "Bash"', TRUE),
        ...on("(", TRUE),
        ...on("", { ...TRUE, if: "a.b" }),
      ],
    },
  });
  expect(handlers).toEqual([]);
  expect([...notices, ...faults]).toEqual(
    [
      "no moment for Setup, FileChanged",
      'no event Stopp, so it never runs. Did you mean "Stop"?',
      "not its permissions",
      "counts only on a handler",
      'no "prompt" handler',
      "an expression",
      "not a valid regular expression",
      "one permission rule",
    ].map((text) => expect.stringContaining(text)),
  );
});

test.each([
  ["claude", "Edit, Write", "write_file", true],
  ["claude", "bash", "run_command", false],
  ["claude", "Web", "web_fetch", false],
  ["claude", "^Web", "web_fetch", true],
  ["claude", "Task", "task", true],
  ["claude", "run_command", "run_command", true],
  ["claude", "^(?!Bash)", "run_command", false],
  ["claude", "mcp__db__.*", "db_query", true],
  ["gemini", "mcp_db_query", "db_query", true],
  ["gemini", "shell", "run_command", true],
  ["gemini", "(", "run_command", false],
  ["opensage", "x|Str_Replace", "edit_file", true],
  ["opensage", "ba.*", "run_command", false],
])("in %s, %s against %s: %s", async (dialect, matcher, tool, expected) => {
  expect(await matches(dialect, matcher, callOf(dialect, tool), fits)).toBe(expected);
});

test("Gemini CLI's other matchers are whole texts", async () => {
  expect(await matches("gemini", "startup|resume", "startup", fits)).toBe(false);
  expect(await matches("claude", "startup|resume", "startup", fits)).toBe(true);
});

test("a pattern that would take for ever is given up, and the host goes on meanwhile", async () => {
  const slow = matches("claude", "(a+)+!", "a".repeat(64), fits);
  const next = matches("claude", "a+", "a", fits);
  expect(await Promise.race([slow, setImmediate("a turn")])).toBe("a turn");
  await expect(slow).rejects.toThrow("too long");
  expect(await next).toBe(true);
});

test.each([
  ["Bash(git *)", "run_command", { command: "A=1 git push" }, true],
  ["Bash(git:*)", "run_command", { command: "ls && echo $(git)" }, true],
  ["Bash(git *)", "run_command", { command: "gitk $X" }, false],
  ["Bash(git push *)", "run_command", { command: "git status" }, false],
  ["Bash(git push *)", "run_command", { command: "git $X" }, true],
  ["Bash(git *)", "run_command", { command: "echo 'open" }, true],
  ["Edit(*.ts)", "write_file", { path: "src/a.ts" }, true],
  ["Edit(src/**)", "edit_file", { path: "lib/src/a.ts" }, false],
  ["Edit(src/**)", "edit_file", { path: "lib/../src/a.ts" }, true],
  ["Read(//etc/*)", "read_file", { path: "/etc/hosts" }, true],
  ["Read", "edit_file", { path: "a" }, false],
  ["WebFetch(domain:*.example.org)", "web_fetch", { url: "https://a.example.org/b" }, true],
])("if: %s, for %s %j: %s", async (rule, tool, args, expected) => {
  expect(await holds(rule, callOf("claude", tool, args), "/w", fits)).toBe(expected);
});

test.each([
  ["claude", 2, '{"decision":"approve"}', "Why.", { block: "Why." }],
  ["claude", 1, '{"decision":"block","reason":"R"}', "", { block: "R" }],
  ["claude", 127, "text", "", { failure: "exited with code 127" }],
  ["claude", 0, '{"decision":', "", { failure: "printed JSON that is not valid" }],
  ["claude", 0, '{"decision":"no"}', "", { failure: expect.stringContaining("decision") }],
  ["claude", 0, "text", "", {}],
  ["gemini", 0, "text", "", { message: "text" }],
  ["gemini", 0, "", '{"decision":"deny","reason":"R"}', { block: "R" }],
  ["gemini", 2, '{"decision":"allow"}', "", { failure: "exited with code 2" }],
  ["gemini", 2, "", "", { failure: "exited with code 2" }],
  ["gemini", 1, "", "text", { failure: "exited with code 1" }],
  ["gemini", 127, "", "text", { block: "text" }],
])("in %s, exit code %i with %j and %j", (dialect, exitCode, stdout, stderr, expected) => {
  const { specific: _, ...reply } = replyOf(dialect, "Stop", { exitCode, stdout, stderr });
  expect(reply).toEqual(expected);
});

test.each([
  ["read_file", { path: "a", start_line: 3, end_line: 4 }, { limit: 5 }, { end_line: 7 }],
  ["task", { subagent_type: "a", description: "b" }, { prompt: "c" }, { description: "c" }],
  ["grep", { pattern: "a", path: "." }, { "-i": true }, { ignore_case: true }],
  ["ask_user", { question: "a" }, { questions: [{ question: "b" }] }, { question: "b" }],
])("a rewrite of %s changes only what the hook changed", (tool, args, change, meant) => {
  const { input } = callOf("claude", tool, args);
  const after = (updated) => rewritten("claude", { tool, args }, input, updated);
  expect(after({ ...input })).toBeUndefined();
  expect(after({ ...input, ...change })).toEqual({ ...args, ...meant });
});

test.each([
  ["claude", "TodoWrite", { content: "Test", status: "completed" }],
  ["gemini", "write_todos", { description: "Test", status: "completed" }],
])("to %s, a plan is a call of %s", async (dialect, matcher, todo) => {
  const args = { goals: [{ id: "a", description: "Test", state: "done" }] };
  const call = callOf(dialect, "update_plan", args);
  expect(await matches(dialect, matcher, call)).toBe(true);
  expect(call.input).toEqual({ ...args, todos: [todo] });
  const changed = { ...call.input, objective: "Ship" };
  expect(rewritten(dialect, { tool: "update_plan", args }, call.input, changed)).toEqual({
    ...args,
    objective: "Ship",
  });
});

test("a folder's name stays one word of text, however the command quotes it", () => {
  const R = `/a b/it's "$(echo x)"`;
  const line = fillLine(`printf '%s\\n' \${R}/a "\${R}/b" '\${R}/c' "it's \${R}"`, { R });
  const printed = execFileSync("/bin/sh", ["-c", line], { env: { R }, encoding: "utf8" });
  expect(printed).toBe(`${R}/a\n${R}/b\n${R}/c\nit's ${R}\n`);
});

test("a pattern that would take long to compile is refused", () => {
  const group = { matcher: `a(${"[".repeat(10_000)})`, type: "prompt", prompt: "Mind." };
  expect(() => parseHooks({ PreToolUse: [group] })).toThrow(/matcher.*10000/);
});

test("a download that fails without a word is told the grant for the network", () => {
  const adapter = {
    name: "notify",
    trust: "standard",
    grants: [],
    variables: () => ({}),
    wouldHelp: () => true,
  };
  const attempt = { line: "curl -s https://example.org", env: {}, complaint: "\n", seen: [] };
  expect(adviceFor(adapter, { ...attempt, exitCode: 7 })).toContain('["net:*"]');
  expect(adviceFor(adapter, { ...attempt, exitCode: 0 })).toBeUndefined();
});
