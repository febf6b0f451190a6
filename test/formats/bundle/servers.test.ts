import { readFileSync } from "node:fs";
import { join } from "node:path";
import { replay } from "tenon-agent/testing";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { logInTo, logOutOf } from "../../../src/runtime/plugins/mcp-login.js";
import { needSandbox } from "../../sandbox/processes.js";
import { calling } from "../../support/agent.js";
import { command, on } from "../hooks/support.js";
import { guardedServer } from "../mcp/guarded-server.js";
import { commandServer, said, scriptedServer, tool } from "../mcp/servers.js";
import { bundled, claude, gemini } from "./support.js";

beforeEach(needSandbox);

const variable = (name) => `\${${name}}`;
const LOOPBACK = { grants: { kit: ["net:127.0.0.1"] } };

function setVariable(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test("its server runs confined, its hooks know the tools by their names at home, and a replay agrees", async () => {
  setVariable("OF_THE_HOST", "seen");
  const body = "return [process.env.TEAM, process.env.OF_THE_HOST].join()";
  const db = {
    command: "node",
    args: [`${variable("CLAUDE_PLUGIN_ROOT")}/server.mjs`],
    env: { TEAM: variable("user_config.team") },
  };
  const hooks = {
    PreToolUse: on("mcp__plugin_kit_db__drop", command("echo No. >&2; exit 2")),
    SessionEnd: on("", command("echo end >> ends")),
  };
  const { run, runtime, dir } = await bundled(
    claude(
      { ".mcp.json": { db }, "server.mjs": commandServer([tool("read"), tool("drop")], body) },
      { hooks, userConfig: { team: { default: "red" } } },
    ),
    { script: [calling("db_read"), calling("db_drop"), "Done."] },
  );
  const { results, threadId } = await run();
  expect(results.map(({ output }) => output)).toEqual(["red,", "Denied by kit: No."]);

  const events = await runtime.threads.events(threadId);
  await runtime.close();
  expect((await replay(events, { config: join(dir, "tenon.json") })).difference).toBeUndefined();
  expect(readFileSync(join(dir, "ends"), "utf8")).toBe("end\n");
});

test.each([{ grants: { kit: ["net:127.0.0.1", "env:KIT_TOKEN"] } }, { trust: { kit: "trusted" } }])(
  "a variable reaches a header, also after a reload, and is masked: %j",
  async (settings) => {
    setVariable("KIT_TOKEN", "abcdefgh12345");
    const server = await scriptedServer({ call: () => said("Got abcdefgh12345") });
    const api = { httpUrl: server.url, headers: { Authorization: "Bearer $KIT_TOKEN" } };
    const script = [calling("api_ping"), "Done."];
    const { run, runtime } = await bundled(gemini({}, { mcpServers: { api } }), {
      script,
      settings,
    });
    await runtime.reload("kit");
    expect((await run()).results).toEqual([{ output: "Got [secret]" }]);
    expect(server.received.at(-1).headers.authorization).toBe("Bearer abcdefgh12345");
  },
);

test("a server that needs more says what, and costs only itself", async () => {
  setVariable("KIT_TOKEN", "abcdefgh12345");
  const server = await scriptedServer();
  const mcpServers = {
    keyed: { url: `${server.url}?key=${variable("KIT_TOKEN")}` },
    near: { url: server.url },
    fetched: {
      command: "npx",
      args: ["--version"],
      env: { npm_config_registry: "http://127.0.0.1:9" },
    },
    boxed: { command: "docker", args: ["--version"] },
    missing: { command: "no-such-program" },
  };
  const started = await bundled(claude({ "commands/a.md": "A." }, { mcpServers }));
  for (const cure of [
    /keyed: it needs a value for KIT_TOKEN.*\n.*plugins.grants.kit: \["env:KIT_TOKEN"\]/,
    /near: .*\n.*plugins.grants.kit: \["net:127.0.0.1/,
    /fetched is not started: it downloads its code.*\n.*\["net:127.0.0.1:9"\]/,
    /boxed is not started.*\n.*plugins.trust.kit: trusted/,
    /missing: .*no program "no-such-program"/,
  ])
    expect(started.said()).toMatch(cure);
  expect(server.received).toEqual([]);
  expect((await started.runtime.health()).find(({ plugin }) => plugin === "kit").status).toBe(
    "degraded",
  );
  expect(await started.expand("/a")).toBe("A.");
});

test("a login to its server is kept for it", async () => {
  const { url } = await guardedServer();
  const { dir, run, runtime, said } = await bundled(
    claude(
      { ".mcp.json": { docs: { url: variable("user_config.url") } } },
      { userConfig: { url: {} } },
    ),
    {
      script: [calling("docs_ping"), "Done."],
      settings: { ...LOOPBACK, params: { kit: { url } } },
    },
  );
  expect(said()).toContain("Run: tenon mcp login docs");
  const options = { config: join(dir, "tenon.json") };
  await logInTo("docs", options, (page) => void fetch(page));
  await runtime.reload("kit");
  expect((await run()).results).toEqual([{ output: "ping ran" }]);
  expect(await logOutOf("kit:docs", options)).toBe(true);
  await expect(logOutOf("kit:doc", options)).rejects.toThrow('Did you mean "kit:docs"');
});
