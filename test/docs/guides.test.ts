// Follows each guide in an empty folder: saves its files, types its `console` blocks into one shell,
// and compares what they print. Its `sh` blocks need a network, a terminal or more programs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { describeSandbox } from "../../src/sandbox/index.js";
import { CLI } from "../support/cli.js";
import { folder } from "../support/folder.js";
import { noPostgres, startPostgres } from "../support/postgres.js";
import { pages, parsePage, ROOT } from "./pages.js";

type Page = ReturnType<typeof parsePage>;

const END = "-- end of output --\n";

function stepsOf({ tokens }: Page) {
  const parts = tokens.filter(({ type }) => type === "paragraph" || type === "code");
  return parts.flatMap(({ type, lang, text }, at) => {
    if (type !== "code") return [];
    const file = /Save (?:this|it) as\s`(\S+)`:$/.exec(parts[at - 1].text)?.[1];
    if (file) return [{ file, text, command: `cat > ${file} <<'FILE'\n${text}\nFILE`, output: "" }];
    const typed = lang === "console" ? text.split(/^\$ /m).slice(1) : [];
    return typed.map((step) => {
      const [command, ...lines] = step.split("\n");
      return { command, output: lines.join("\n").trim() };
    });
  });
}

/** The packages that a guide has its reader install from npm. */
function librariesOf({ blocks }: Page) {
  const lines = blocks.flatMap(({ text }) => text.match(/(?<=^npm install ).*/gm) ?? []);
  return lines.flatMap((line) => line.match(/(?<=^| )@?[a-z][\w/-]*(?=@| |$)/g) ?? []);
}

/** In what a guide shows, "…" stands for any text. */
function fits(shown: string, printed: string) {
  const parts = shown.split("…").map((part) => part.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`, "s").test(printed);
}

async function startStandIn() {
  const model = spawn(process.execPath, [join(ROOT, "docs/guides/stand-in-model.mjs"), "0"]);
  onTestFinished(() => void model.kill());
  for await (const line of createInterface(model.stdout)) if (/^export /.test(line)) return line;
  throw new Error("The stand-in did not start.");
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return String(port);
}

/** The steps that printed something other than what the guide shows. */
async function follow(page: Page, variables = {}) {
  const cwd = folder({ "bin/tenon": `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"` });
  chmodSync(join(cwd, "bin/tenon"), 0o755);
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(ROOT, join(cwd, "node_modules/tenon-agent"));
  for (const name of librariesOf(page)) {
    mkdirSync(dirname(join(cwd, "node_modules", name)), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), join(cwd, "node_modules", name));
  }

  const port = await freePort();
  const steps = stepsOf(page);
  const lines = steps.map(({ command }) => `${command}\nprintf %s '${END}'`);
  const script = [await startStandIn(), "exec 2>&1", ...lines].join("\n").replaceAll("7733", port);
  const PATH = join(cwd, "bin") + delimiter + process.env.PATH;
  const env = { ...process.env, ...variables, PATH, FORCE_COLOR: undefined };
  const stdio = ["ignore", "pipe", "inherit"];
  // A process group of its own, so that a server that it leaves behind can be ended.
  const shell = spawn("bash", ["-c", script], { cwd, env, stdio, detached: true });
  onTestFinished(() => {
    if (shell.stdout.readable) process.kill(-shell.pid, "SIGKILL");
  });

  const outputs = (await text(shell.stdout)).replaceAll(`:${port}`, ":7733").split(END);
  expect(outputs.length).toBeGreaterThan(1);
  return steps
    .map((step, at) => ({ ...step, printed: outputs[at]?.trim() ?? "The shell had ended." }))
    .filter(({ output, printed }) => !fits(output, printed));
}

const guides = pages.filter(({ page }) => page.startsWith("docs/guides/"));

test.for(guides)("$page works word for word", async (guide, { skip }) => {
  skip((await describeSandbox()).kind === "none", "No OS sandbox works here.");
  const variables: Record<string, string> = {};
  if (guide.blocks.some(({ text }) => text.includes("DATABASE_URL"))) {
    skip(Boolean(noPostgres), noPostgres);
    const postgres = await startPostgres();
    onTestFinished(postgres.stop);
    variables.DATABASE_URL = `${postgres.dsn}/desk`;
  }
  expect(await follow(guide, variables)).toEqual([]);
});

test("the support guide's files are the example's", () => {
  const saved = stepsOf(parsePage("docs/guides/support-app.md")).filter(({ file }) => file);
  expect(saved.length).toBeGreaterThan(0);
  for (const { file, text } of saved)
    expect(`${text}\n`).toBe(readFileSync(join(ROOT, "examples/support-app", file), "utf8"));
});

test("a guide that shows the wrong output is found", async () => {
  const source = "Save this as `a`:\n\n~~~\n1.5\n~~~\n\n~~~console\n$ cat a\n1…\n$ cat a\n1\n~~~";
  const wrong = await follow(parsePage("docs/guides/sample.md", source));
  expect(wrong).toEqual([{ command: "cat a", output: "1", printed: "1.5" }]);
});
