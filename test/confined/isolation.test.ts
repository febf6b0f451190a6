import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needSandbox } from "../sandbox/processes.js";
import { calling } from "../support/agent.js";
import { agentFolder, jsonLines, startTenon, tenon } from "../support/cli.js";
import { folder } from "../support/folder.js";
import {
  greeter,
  link,
  listening,
  outcomesOf,
  prober,
  SECRET,
  source,
  succeeded,
} from "./isolation-setup.js";

const DIRECT = {
  file: "fs.readFileSync(a.outside + '/secret', 'utf8')",
  workspace: "fs.readFileSync(ctx.workspace + '/notes.txt', 'utf8')",
  write: "fs.writeFileSync(ctx.workspace + '/made', '')",
  link: "fs.readFileSync(import.meta.dirname + '/link', 'utf8')",
  lateImport: "(await import(a.outside + '/secret.mjs')).default",
  code: "fs.readFileSync(ctx.workspace + '/plugins/other.ts').length",
  data: "fs.readFileSync(ctx.workspace + '/.tenon/data/other/kept', 'utf8')",
  database: "fs.readFileSync(ctx.workspace + '/.tenon/tenon.db').length",
  environment: "process.env.HOST_ONLY.trim()",
  tcp: "heard(net.connect(a.port, '127.0.0.1'))",
  unix: "heard(net.connect(a.outside + '/socket'))",
  program: "String(execFileSync(process.execPath, ['-v']))",
  signal: "process.kill(a.pid, 'SIGURG')",
  ownData: "fs.writeFileSync(ctx.dataDir + '/mine', '')",
  ownFile: "fs.readFileSync(import.meta.dirname + '/own.txt', 'utf8')",
};
const OWN = ["ownData", "ownFile"];

/** Has a real `tenon` process run the plugin once, with things around it that are not its own. */
async function reach(plugins, env = {}) {
  const outside = folder({ secret: SECRET, "secret.mjs": `export default "${SECRET}";` });
  const port = await listening(greeter(), 0, "127.0.0.1");
  await listening(greeter(), join(outside, "socket"));
  const args = { outside, port, pid: 0 };
  const { dir } = await agentFolder(
    [() => calling("probe", args), "Done."],
    { plugins: { enabled: ["probe"], ...plugins } },
    {
      "notes.txt": SECRET,
      "plugins/other.ts": source("other"),
      ".tenon/data/other/kept": SECRET,
      "plugins/probe/plugin.ts": prober("probe", DIRECT, { trustLevel: "trusted" }),
      "plugins/probe/own.txt": "mine",
    },
  );
  link(dir, "plugins/probe/link", join(outside, "secret"));
  const host = startTenon(dir, ["run", "Go.", "--json"], { env: { HOST_ONLY: SECRET, ...env } });
  args.pid = host.child.pid;
  const { stdout, stderr } = await host.ended;
  const { data } = jsonLines(stdout).find(({ type }) => type === "tenon.tool.finished");
  return { dir, stderr, reached: succeeded(outcomesOf(data.result)) };
}

test("a trusted plugin reaches everything", async () => {
  const { reached } = await reach({ trust: { probe: "trusted" } });
  expect(reached).toEqual(Object.keys(DIRECT));
});

test("a standard plugin reaches only its own files, whatever its manifest claims", async (context) => {
  await needSandbox(context);
  const { reached, dir } = await reach({ sandbox: "required" });
  expect(reached).toEqual(OWN);
  expect(existsSync(join(dir, "made"))).toBe(false);
});

const WITHOUT_SANDBOX = "On macOS, the sandbox does not depend on PATH.";

test("without bubblewrap, a standard plugin reaches just what the warning says", async (context) => {
  if (process.platform !== "linux") context.skip(WITHOUT_SANDBOX);
  const { reached, stderr } = await reach({}, { PATH: folder() });
  expect(reached).toEqual(["link", "tcp", "unix", "signal", ...OWN]);
  expect(stderr).toMatch(/probe is confined by Node's.*sockets.*signals.*links.*bubblewrap/s);
});

test.for([
  [{ trust: { probe: "untrusted" } }, "needs an OS sandbox"],
  [{ sandbox: "required" }, 'plugins.sandbox is "required"'],
])("without bubblewrap, %j does not load", async ([plugins, cause], context) => {
  if (process.platform !== "linux") context.skip(WITHOUT_SANDBOX);
  const config = { plugins: { enabled: ["probe"], ...plugins } };
  const { dir } = await agentFolder([], config, { "plugins/probe.ts": source("probe") });
  const { stdout } = await tenon(dir, ["doctor", "--json"], { env: { PATH: folder() } });
  const said = Object.fromEntries(JSON.parse(stdout).map(({ name, message }) => [name, message]));
  expect(said.plugins).toContain(cause);
  const gaps = [...said.bounds.matchAll(/^Not enforced: (\w+)/gm)].map(([, name]) => name);
  expect(gaps).toEqual(["files", "network", "signals", "commands"]);
});

test("doctor tries the bounds, and shows a plugin's health", async (context) => {
  await needSandbox(context);
  const ill = source("ill", '{ healthCheck: () => ({ status: "degraded", message: "slow" }) }');
  const { dir } = await agentFolder(
    [],
    { plugins: { enabled: ["ill"] } },
    { "plugins/ill.ts": ill },
  );
  const { code, stdout } = await tenon(dir, ["doctor"]);
  expect(stdout).toMatch(/! health +ill is degraded: slow/);
  expect(stdout).toMatch(/Enforced: files, network, processes, signals, (memory, )?commands/);
  expect(code).toBe(0);
});
