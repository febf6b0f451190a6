import { execFileSync } from "node:child_process";
import {
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { source } from "../confined/isolation-setup.js";
import { agent, calling } from "../support/agent.js";
import { agentFolder, startTenon } from "../support/cli.js";
import { folder, writeFiles } from "../support/folder.js";
import { needSandbox } from "./processes.js";

async function commands(dir, lines, config = {}) {
  const calls = lines.map((line) =>
    calling("run_command", line.command ? line : { command: line }),
  );
  const { run } = await agent({ dir, config, script: [...calls, "Done."] });
  return (await run()).results;
}

test("a command leaves no protected path behind that was not there", async (context) => {
  await needSandbox(context);
  const dir = folder({ ".git/config": "", "more/mine.ts": source("mine") });
  const outside = folder({ "mine.js": "kept" });
  const plugins = { enabled: ["mine"], trust: { mine: "trusted" }, extra_plugin_dirs: ["more"] };
  const lines = [
    "touch ok; echo x > x; mv x tenon.yaml",
    "mkdir .git/hooks; echo x | tee .git/hooks/pre-commit .git/commondir more/mine.js",
    `ln -s ${outside} plugins`,
    // It would never end by itself.
    "while :; do : > tenon.lock || break; done",
  ];
  const [first] = await commands(dir, lines, { plugins });
  const protectedPaths = [
    "tenon.yaml",
    "tenon.lock",
    ".git/hooks",
    ".git/commondir",
    "more/mine.js",
  ];
  const tried = [...protectedPaths, "plugins/mine.js", "ok"];
  expect(tried.filter((path) => existsSync(join(dir, path)))).toEqual(["ok"]);
  expect(readdirSync(outside)).toEqual(["mine.js"]);
  if (process.platform !== "linux") return;
  const [, aside] = /may not create \S+tenon\.yaml, so it was renamed to (\S+)/.exec(first.output);
  expect(readFileSync(join(dir, aside), "utf8")).toBe("x\n");
});

test("nor does it hide one in a closed folder, or change a link on the way to one", async (context) => {
  await needSandbox(context);
  const dir = folder({
    "real/mine.ts": `import "../lib/a"; ${source("mine")}`,
    "lib/a.js": "",
    "shelf/README.md": "",
    "own/mine.ts": "",
  });
  const links = { plugins: "shelf", "shelf/mine.ts": "../hop/mine.ts", hop: "real" };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(dir, path));
  const lines = [
    "ln -sfn own hop",
    "ln -sfn own plugins; sleep 40",
    "mv shelf old; cp -r own shelf",
    "rm shelf/mine.ts; chmod 0 shelf",
    "touch lib/a.ts; chmod 0 lib",
    "chmod 700 shelf lib; touch plugins/ok && ln -s own free && rm free",
  ];
  const results = await commands(dir, lines, {
    plugins: { enabled: ["mine"], trust: { mine: "trusted" } },
  });
  for (const [path, target] of Object.entries(links))
    expect(readlinkSync(join(dir, path))).toBe(target);
  expect(["lib/a.ts", "lib/a.js", "shelf/ok"].map((path) => existsSync(join(dir, path)))).toEqual([
    false,
    true,
    true,
  ]);
  if (process.platform === "linux")
    expect(results[0].output).toMatch(/may not change the link \S+hop, so it was put back/);
});

test("nor does it when the host is killed", async (context) => {
  await needSandbox(context);
  const command = "touch started; until [ -e go ]; do sleep 0.02; done; touch tenon.lock; sleep 40";
  const { dir } = await agentFolder([calling("run_command", { command })]);
  const { child } = startTenon(dir, ["run", "Go."], { env: { TMPDIR: folder() } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const has = (name) => expect.poll(() => existsSync(join(dir, name)), { timeout: 30_000 });
  await has("started").toBe(true);
  // Stopped, the host cannot be the one that notices.
  child.kill("SIGSTOP");
  writeFileSync(join(dir, "go"), "");
  if (process.platform === "linux") await has("tenon.lock").toBe(true);
  // A service manager signals each of the host's processes.
  const children = execFileSync("pgrep", ["-P", `${child.pid}`], { encoding: "utf8" });
  for (const pid of children.trim().split("\n")) process.kill(Number(pid), "SIGTERM");
  child.kill("SIGKILL");
  await has("tenon.lock").toBe(false);
});

test("a reload runs no file as trusted that a running command could have written", async (context) => {
  await needSandbox(context);
  const dir = folder({ "plugins/mine.ts": source("mine"), "notes.ts": "" });
  const { run, runtime } = await agent({
    dir,
    config: { plugins: { enabled: ["mine"], trust: { mine: "trusted" } } },
    script: [calling("run_command", { command: "sleep 60", background: true }), "Done."],
  });
  await run();
  expect(await runtime.reload("mine")).toMatchObject([{ status: "reloaded" }]);
  writeFiles(dir, { "plugins/mine.ts": `import "../notes.ts"; ${source("mine")}` });
  const [{ error }] = await runtime.reload("mine");
  expect(error).toContain(`could have written ${join(dir, "notes.ts")}`);
});

test("ordinary work succeeds beside secrets and the config, as the user", async (context) => {
  await needSandbox(context);
  const gitconfig =
    '[user]\nname = "A \\"Test\\" B"\nemail = a@example.org\n[http]\nextraHeader = key';
  vi.stubEnv("HOME", folder({ ".gitconfig": gitconfig }));
  vi.stubEnv("GIT_CONFIG_GLOBAL", undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  const dir = join(folder(), 'my [own] "work"');
  writeFiles(dir, {
    ".env": "KEY=1",
    "certs [old]/site.pem": "key",
    "package.json": '{ "scripts": { "test": "node -p 6*7" } }',
  });
  const [commit, status, tests, token, nested] = await commands(dir, [
    "git init -q && git add -A && git commit -qm first && git log --format='%an %ae' --name-only",
    'test -z "$(git status --short)"',
    "npm test --no-update-notifier",
    "git config http.extraHeader",
    "git init -q inner && cd inner && touch tenon.json && git status --short",
  ]);
  expect(commit.output).toMatch(/^A "Test" B a@example.org\s+package.json\s*$/);
  expect([commit, status, tests, token].map(({ isError }) => !isError)).toEqual([
    true,
    true,
    true,
    false,
  ]);
  expect(tests.output).toContain("42");
  expect(nested.output).toContain("?? tenon.json");
});

test("a new repository gets no hooks", async (context) => {
  await needSandbox(context);
  const dir = folder();
  await commands(dir, ["git init -q && mkdir -p .git/hooks && touch .git/hooks/pre-commit"]);
  expect(["HEAD", "hooks"].filter((name) => existsSync(join(dir, ".git", name)))).toEqual(["HEAD"]);
});

test("git works beside a tracked config, which it never commits as emptied", async (context) => {
  await needSandbox(context);
  const dir = folder({ "tenon.json": "{}", "a.txt": "a" });
  const git = (...args) => execFileSync("git", args, { cwd: dir, encoding: "utf8" });
  git("init", "-q");
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.org");
  git("add", "-A");
  git("commit", "-qm", "first");
  writeFileSync(join(dir, "a.txt"), "b");

  const [status, diff, stash, all] = await commands(dir, [
    "git status --short",
    "git diff HEAD",
    "git stash -q && git stash pop -q",
    "git add -A && git commit -qm second",
  ]);
  expect(status.output.trim()).toBe("M a.txt");
  expect(diff.output).toContain("+b");
  expect([diff, stash, all].filter(({ isError }) => isError)).toEqual([]);

  // What a person has not staged stays hidden, and stays theirs to commit.
  const [edited, read] = await commands(
    dir,
    [
      "touch b.txt; git diff; git add -A && git commit -qam third",
      "cat tenon.json; echo x > tenon.json",
    ],
    { agent: { max_llm_calls: 77 } },
  );
  expect([edited.isError, read.isError]).toEqual([undefined, true]);
  expect(edited.output + read.output).not.toContain("max_llm_calls");
  expect(git("log", "--format=%s")).toBe("third\nsecond\nfirst\n");
  expect(git("show", "HEAD:tenon.json")).toBe("{}");
  expect(git("diff")).toContain("max_llm_calls");
});
