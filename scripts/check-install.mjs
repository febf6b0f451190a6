// Installs Tenon outside the checkout, from a tarball and from a git URL, as a user would, and
// with each runs a TypeScript plugin from a bare folder, confined and trusted, and the test of a
// new plugin, and fetches the console. It needs the npm registry, and a commit.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";

const root = fileURLToPath(new URL("..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "tenon-install-"));
const run = promisify(execFile);

const PLUGIN = `
import { definePlugin, defineTool } from "tenon-agent";
import { z } from "zod";

export default definePlugin({ name: "shout", version: "1.0.0" }, () => ({
  tools: [
    defineTool({
      name: "shout",
      description: "Say it louder",
      input: z.object({ text: z.string() }),
      // A confined plugin does not see the host's variables.
      run: ({ text }: { text: string }): string =>
        text.toUpperCase() + (process.env.TENON_HOME ? " in process" : " confined"),
    }),
  ],
}));
`;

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

// A model that calls the tool, and then repeats what the tool said.
const model = createServer(async (request, response) => {
  const last = JSON.parse(Buffer.concat(await request.toArray())).messages.at(-1);
  const call = {
    index: 0,
    id: "c1",
    function: { name: "shout", arguments: '{"text":"it works"}' },
  };
  const choice =
    last.role === "tool"
      ? { delta: { content: last.content }, finish_reason: "stop" }
      : { delta: { tool_calls: [call] }, finish_reason: "tool_calls" };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(
    `data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\ndata: [DONE]\n\n`,
  );
});
await once(model.listen(0, "127.0.0.1"), "listening");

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
    const config = {
      providers: {
        lab: { type: "openai-compatible", base_url: `http://127.0.0.1:${model.address().port}/v1` },
      },
      models: { default: "lab:scripted" },
      plugins: { enabled: ["shout"], trust: { shout: trust } },
    };
    writeFileSync(join(agent, "tenon.json"), JSON.stringify(config));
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
    for (const path of ["/", "/console.js", "/console.css", "/v1/agents/agent/widget.js"])
      assert.equal((await fetch(JSON.parse(printed).url + path)).status, 200, path);
  } finally {
    serving.child.kill();
    await serving;
  }
  console.log(`Installed from a ${label}: tenon serve has its console and widget.`);
}

try {
  const { stdout } = await run("npm", ["pack", "--pack-destination", scratch], { cwd: root });
  await check("tarball", join(scratch, stdout.trim().split("\n").at(-1)));
  await check("git URL", `git+${pathToFileURL(root).href}`);
} finally {
  model.close();
  rmSync(scratch, { recursive: true, force: true });
}
