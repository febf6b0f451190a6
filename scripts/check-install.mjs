// Installs Tenon outside the checkout, from a tarball and from a git URL, as a user would, and
// with each runs a TypeScript plugin from a bare folder, confined and trusted, and the test of a
// new plugin, and fetches the console. It needs the npm registry, and a commit.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { configOf, PLUGIN, pack, startModel } from "./shouting-agent.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "tenon-install-"));
const run = promisify(execFile);

// To write a declaration for each of these, the compiler must be able to name its type.
const LIBRARY = `
import * as tenon from "tenon-agent";
import * as kit from "tenon-agent/testing";

export const runtimes = [await kit.createTestRuntime(), await kit.loadPlugin("a.ts")] as const;
export const runtime = { ...(await tenon.createRuntime()) };
export const reloaded = await runtime.reload();
export const { difference } = await kit.replay("t1");
export const use = ({ services: { models, fs, catalog } }: tenon.PluginContext) =>
  [models.generate({ prompt: "" }), fs.stat(""), catalog] as const;
export const call = (input: tenon.HookInputs["beforeTool"]) => ({ input });
export const approval = (item: tenon.Pending) => item.kind === "approval" && item;
export const said = (message: tenon.Message) => message.role !== "assistant" && message;
export const factory = (subagent: tenon.Subagent) => subagent.factory;
export const tool = <S extends tenon.Schema>(input: S) =>
  tenon.defineTool({ name: "a", description: "", input, run() {} });
`;

async function checkTypes(cwd) {
  writeFileSync(join(cwd, "library.mts"), LIBRARY);
  const flags = "--strict --declaration --skipLibCheck false --types node --target es2022";
  for (const module of ["nodenext", "preserve"]) {
    const words = [...flags.split(" "), "--module", module, "library.mts"];
    await run(join(root, "node_modules", ".bin", "tsc"), words, { cwd });
  }
}

const model = await startModel();

async function check(label, source) {
  const [prefix, agent] = ["install", "agent"].map((name) => join(scratch, `${label} ${name}`));
  mkdirSync(prefix);
  mkdirSync(join(agent, "plugins"), { recursive: true });
  writeFileSync(join(prefix, "package.json"), "{}");
  await run("npm", ["install", source], { cwd: prefix });
  await checkTypes(prefix);
  console.log(`Installed from a ${label}: a strict TypeScript library compiles against it.`);

  writeFileSync(join(agent, "plugins", "shout.ts"), PLUGIN);
  const env = { PATH: process.env.PATH, TENON_HOME: join(scratch, "home") };
  const tenon = (...words) =>
    run(join(prefix, "node_modules", ".bin", "tenon"), words, { cwd: agent, env });

  for (const [trust, answer] of [
    ["standard", "IT WORKS confined\n"],
    ["trusted", "IT WORKS in process\n"],
  ]) {
    writeFileSync(join(agent, "tenon.json"), configOf(model, trust));
    assert.equal((await tenon("run", "Shout.")).stdout, answer);
    console.log(`Installed from a ${label}: tenon run called a ${trust} .ts plugin.`);
  }

  await tenon("plugin", "new", "fresh");
  const report = JSON.parse((await tenon("plugin", "test", "fresh", "--json")).stdout);
  assert.equal(report.tests[0].passed, true);
  console.log(`Installed from a ${label}: a new plugin passed its test.`);

  const serving = tenon("serve", "--port", "0", "--json");
  try {
    const [printed] = await Promise.race([once(serving.child.stdout, "data"), serving]);
    for (const path of ["/", "/console.js", "/console.css", "/v1/agents/shop/widget.js"])
      assert.equal((await fetch(JSON.parse(printed).url + path)).status, 200, path);
  } finally {
    serving.child.kill();
    await serving;
  }
  console.log(`Installed from a ${label}: tenon serve has its console and widget.`);
}

try {
  await check("tarball", await pack(root, scratch));
  await check("git URL", `git+${pathToFileURL(root).href}`);
} finally {
  model.close();
  rmSync(scratch, { recursive: true, force: true });
}
