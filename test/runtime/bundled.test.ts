import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { describeSandbox } from "../../src/sandbox/index.js";
import { ROOT } from "../docs/pages.js";
import { agentFolder, tenon } from "../support/cli.js";
import { folder } from "../support/folder.js";
import { noPostgres, startPostgres } from "../support/postgres.js";

const APP = `
import { ConfigurationError, createRuntime, definePlugin, defineTool } from "tenon-agent";
import { createClient } from "tenon-agent/client";
import { createHandler } from "tenon-agent/server";
import { z } from "zod";

const input = z.object({ order: z.number().describe("The order's number") });
const refund = defineTool({ name: "refund", description: "", input, run: ({ order }) => "paid " + order });
const shop = definePlugin({ name: "shop", version: "1.0.0" }, () => ({ tools: [refund] }));

async function main(config: string) {
  const runtime = await createRuntime({ config, plugins: [shop] });
  console.log((await runtime.run("Go").result).text);
  const handler = createHandler(runtime, { authenticate: () => ({ user: "ana" }) });
  const client = createClient({ url: "http://localhost", fetch: handler });
  console.log((await client.listAgents()).agents[0].status);
  await runtime.close();
}
main(process.argv[2]).catch((error) => console.log(error instanceof ConfigurationError, error.message));
`;

const pluginFile = (name: string) => `
import { definePlugin } from "tenon-agent";
const where: string = process.env.TENON_HOME ? "in process" : "confined";
export default definePlugin({ name: "${name}", version: "1.0.0" }, () => ({
  tools: [{ name: "${name}", description: "", input: { type: "object" }, run: () => where }],
}));`;

/** Bundles the application with no setting of its own, into `outfile` or its own `dist/`. */
async function bundle(format: "cjs" | "esm", into?: string) {
  const app = folder({ "app.ts": APP });
  mkdirSync(join(app, "node_modules"));
  symlinkSync(ROOT, join(app, "node_modules/tenon-agent"));
  symlinkSync(join(ROOT, "node_modules/zod"), join(app, "node_modules/zod"));
  const outfile = join(into ?? join(app, "dist"), format === "esm" ? "app.mjs" : "app.cjs");
  const options = { entryPoints: [join(app, "app.ts")], outfile, format };
  expect((await build({ ...options, bundle: true, platform: "node" })).warnings).toEqual([]);
  return outfile;
}

const start = (file: string, config: string) =>
  promisify(execFile)(process.execPath, [file, config], { cwd: folder() });

test.for([
  { format: "cjs", store: "sqlite" },
  { format: "esm", store: "postgresql" },
] as const)("a bundle in $format runs on $store", async ({ format, store }, { skip }) => {
  skip((await describeSandbox()).kind === "none", "No OS sandbox works here.");
  const persistence: Record<string, string> = { default_backend: store };
  if (store === "postgresql") {
    skip(Boolean(noPostgres), noPostgres);
    const postgres = await startPostgres();
    onTestFinished(postgres.stop);
    persistence.postgres_base_dsn = postgres.dsn;
  }
  const calls = [
    { name: "refund", args: { order: 7 } },
    { name: "own", args: {} },
    { name: "foreign", args: {} },
    { name: "run_command", args: { command: "cat tenon.json || echo sandboxed" } },
  ];
  const { dir, server } = await agentFolder(
    [{ calls }, { text: "Done." }],
    { persistence, plugins: { enabled: ["own", "foreign"], trust: { own: "trusted" } } },
    { "plugins/own.ts": pluginFile("own"), "plugins/foreign.ts": pluginFile("foreign") },
  );

  await tenon(dir, ["db", "init"]);

  const printed = await start(await bundle(format), join(dir, "tenon.json"));

  expect(printed).toEqual({ stdout: "Done.\nready\n", stderr: "" });
  const { messages, tools } = server.requests[1].body;
  expect(JSON.stringify(tools)).toContain("The order's number");
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  expect(results).toEqual([
    "paid 7",
    "in process",
    "confined",
    expect.stringContaining("sandboxed"),
  ]);
});

test("a bundle with no Tenon beside it says what to install", async () => {
  const { stdout } = await start(await bundle("cjs", folder()), "tenon.json");
  expect(stdout).toMatch(/^true .*Install this version of tenon-agent.*app\.cjs/);
});
