// Every fenced block of the manual but TypeScript, which typescript.test.ts has.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { validateUIMessages } from "ai";
import { transform } from "esbuild";
import { describe, expect, test } from "vitest";
import { Folder } from "../../src/formats/bundle/folder.js";
import { readWorkflows } from "../../src/formats/bundle/workflow-file.js";
import { parseHooks } from "../../src/formats/hooks/parse.js";
import { parseLanguageServer } from "../../src/formats/lsp/definition.js";
import { parseServerFile } from "../../src/formats/mcp/server-file.js";
import { parseSkill } from "../../src/formats/skills/find-skills.js";
import { parseAgent } from "../../src/formats/subagents.js";
import { fromPackages } from "../../src/host/discover/modules.js";
import { readListing } from "../../src/host/marketplace/listing.js";
import { isAttached } from "../../src/log/files.js";
import { toInput } from "../../src/loop/input.js";
import { mendSchema } from "../../src/loop/model/view/tools/schema.js";
import { createTestRuntime, scriptedModel } from "../../src/testing/index.js";
import { calling, finish, pluginOf } from "../support/agent.js";
import { folder } from "../support/folder.js";
import { checkScript, checkTenon } from "./check-commands.js";
import { checkConfig } from "./check-config.js";
import { type Block, blocks, pages, parsePage } from "./pages.js";

const CHECKS: Record<string, (block: Block) => unknown> = {
  yaml: checkConfig,
  toml: checkConfig,
  sh: ({ text }) => checkScript(text),
  json: checkJson,
  markdown: checkMarkdown,
  python: checkPython,
  js: ({ text }) =>
    text.startsWith("export const meta") ? checkWorkflow(text) : transform(text, { loader: "js" }),
  jsx: ({ text }) => transform(text, { loader: "jsx" }),
  html: ({ text }) => expect(text).toMatch(/^<script src="\S+\/v1\/agents\/\w+\/widget\.js"/),
  dockerfile: ({ text }) =>
    expect(text).toMatch(/^(#.*\n)*FROM .+\n((#|COPY |RUN |USER |ENV |WORKDIR |CMD ).*\n)*$/),
  console: checkOutput,
  text: checkOutput,
  "": checkOutput,
};

async function check(block: Block) {
  const checkKind = CHECKS[block.lang];
  if (!checkKind) throw new Error(`Nothing checks "${block.lang}" blocks. Add to CHECKS.`);
  await checkKind(block);
}

/** What a program prints: the commands after a prompt, and the config lines that it advises. */
async function checkOutput(block: Block) {
  if (/^(import|export|npm|tenon) /.test(block.text)) throw new Error("Name its language.");
  for (const [, command] of block.text.matchAll(/^\$ (.*)/gm)) checkScript(command);
  for (const [, text] of block.text.matchAll(/^ +(plugins\.\S+: .*)/gm))
    await checkConfig({ ...block, lang: "yaml", text });
}

async function checkJson({ page, text }: Block) {
  const value = JSON.parse(text);
  if (value.hooks) {
    const { notices, faults } = parseHooks(value);
    expect([...notices, ...faults]).toEqual([]);
  } else if (value.mcpServers) {
    expect(parseServerFile(value, { dialect: "claude", root: "/" }).refused).toEqual([]);
    for (const { command, args } of Object.values(value.mcpServers))
      if (command === "tenon") checkTenon(args);
  } else if (page.endsWith("language-servers.md")) {
    for (const [name, server] of Object.entries(value))
      parseLanguageServer(name, server, expect.fail);
  } else if (value.tenon) {
    const own = JSON.stringify({ dependencies: { it: "1" } });
    const agent = folder({ "package.json": own, "node_modules/it/package.json": text });
    expect(fromPackages(agent).problems).toEqual([]);
  } else if (value.plugins || value.source) {
    const listing = value.source ? { name: "shop", plugins: [value] } : value;
    const { entries } = readListing(listing, { kind: "folder", address: folder() });
    expect(entries.filter(({ problem }) => problem)).toEqual([]);
  } else if (value.patch) {
    expect(value).toEqual({ ...(await loggedChange()), ms: expect.any(Number) });
  } else if (Array.isArray(value.message)) {
    expect(toInput(value.message).files).toHaveLength(1);
  } else if (value.type === "file") {
    expect(isAttached({ ...value, data: value.data.replace("…", "").padEnd(71, "0") })).toBe(true);
  } else if (value[0]?.parts) {
    await validateUIMessages({ messages: value });
  } else if (value.properties) {
    expect(readFileSync(page, "utf8")).toContain(`"${mendSchema(value, "inline")?.note}"`);
  } else throw new Error("Nothing checks this kind of JSON. Add to checkJson.");
}

async function loggedChange() {
  const beforeTool = () => ({ args: { path: "docs/a.txt" } });
  const runtime = await createTestRuntime({
    plugins: [pluginOf("paths", { hooks: { beforeTool } })],
    model: scriptedModel([calling("read_file", { path: "a.txt" }), "Done."]),
  });
  const { of } = await finish(runtime.run("Read it.")).finally(runtime.close);
  return of("hook.changed")[0];
}

function checkWorkflow(text: string) {
  const bundle = new Folder(folder({ "workflows/sample.js": text }));
  expect(readWorkflows(bundle, ["workflows"]), bundle.notices.join()).toHaveLength(1);
}

function checkMarkdown({ page, text }: Block) {
  if (page.includes("skills")) {
    const { flaws, notice } = parseSkill(text, /^name: (.*)/m.exec(text)?.[1] ?? "");
    expect({ flaws, notice }).toEqual({ flaws: [] });
  } else expect(parseAgent(text, "sample.md", expect.fail)).toBeDefined();
}

function checkPython({ text }: Block) {
  const compile = "import sys; compile(sys.stdin.read(), 'sample', 'exec')";
  const { status, stderr } = spawnSync("python3", ["-c", compile], { input: text });
  expect(status, String(stderr)).toBe(0);
}

const hasPython = spawnSync("python3", ["--version"]).status === 0;

// A guide's config needs the guide's other files, and guides.test.ts runs them together.
// new-hook.test.ts applies the diffs.
const isCheckedElsewhere = ({ page, lang }: Block) =>
  lang === "ts" ||
  (lang === "diff" && page === "docs/architecture.md") ||
  (lang === "yaml" && page.startsWith("docs/guides/"));

test.for(blocks.filter((block) => !isCheckedElsewhere(block)))(
  "$page:$line",
  async (block, { skip }) => {
    skip(block.lang === "python" && !hasPython, "python3 is not installed.");
    await check(block);
  },
);

test.for(pages)("the commands that $page mentions exist", ({ tokens }) => {
  for (const { type, text } of tokens) {
    if (type === "codespan" && /^(tenon|npm run) [a-z-]/.test(text))
      checkScript(text.replace(/\[.*|….*/, ""), { isMention: true });
  }
});

describe("a fault is found", () => {
  test.for([
    ["rust", "fn main() {}", "Nothing checks"],
    ["", "tenon run", "Name its language"],
    ["", "$ tenon explian t1", "unknown command"],
    ["", 'Add:\n  plugins.grants.a: ["shel"]', "shel"],
    ["sh", "git diff | tenon run --tags a", "unknown option"],
    ["sh", "tenon threads show", "missing required argument"],
    ["sh", "tenon serve --port many", "whole number"],
    ["sh", "docker compose exec worker tenon docter", "unknown command"],
    ["sh", "npm run benchmark", "No npm script"],
    ["sh", "npm install ./tenon-0.0.1.tgz", "does not write"],
    ["sh", 'tenon run "open', "Not shell"],
    ["yaml", "agent: { max_llm_call: 1 }", "unknown key"],
    ["yaml", "plugins: { params: { doom_loop_detector: { treshold: 1 } } }", "unknown key"],
    ["yaml", "plugins: { enabled: [doom_loop_detecter] }", "doom_loop_detecter"],
    ["yaml", "subagents: { deep_research: { effort: huge } }", "effort"],
    ["yaml", "tools: { websaerch: {} }", "websaerch"],
    ["toml", "[plugin]\nenabled = []", "unknown key"],
    ["json", '{ "hooks": { "PreToolUse": [], "PreTooluse": [] } }', "deeply equal"],
    ["json", '{ "mcpServers": { "a": { "command": "tenon", "args": ["mpc"] } } }', "mpc"],
    ["json", '{ "tenon": { "plugin": {} } }', "deeply equal"],
    ["json", '{ "patch": [] }', "deeply equal"],
    ["json", "{}", "Nothing checks"],
    ["markdown", "---\ntools: grep\n---\nReview.", "no description"],
    ["python", "def broken(:", "SyntaxError"],
    ["js", "const a = <p />;", "JSX"],
    ["jsx", "const a = <p>;", "closing"],
    ["html", '<script src="/widget.js"></script>', "to match"],
    ["dockerfile", "FORM tenon", "to match"],
  ])("in %s: %s", async ([lang, text, message], { skip }) => {
    skip(lang === "python" && !hasPython, "python3 is not installed.");
    const [block] = parsePage("docs/sample.md", `- An item\n\n~~~${lang}\n${text}\n~~~`).blocks;
    await expect(check(block)).rejects.toThrow(message);
  });

  test("in a skill, an example's parameters and a mention", async () => {
    const skill = {
      page: "docs/reference/skills.md",
      line: 1,
      lang: "markdown",
      text: "No front matter.",
    };
    await expect(check(skill)).rejects.toThrow("no description");
    const text = "plugins: { enabled: [weather], params: { weather: { uri: a } } }";
    const config = { page: "examples/README.md", line: 1, lang: "yaml", text };
    await expect(check(config)).rejects.toThrow("unknown key");
    expect(() => checkScript("tenon plugin lst", { isMention: true })).toThrow("unknown command");
  });
});
