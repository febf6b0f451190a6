import { readFileSync } from "node:fs";
import { join } from "node:path";
import { replay } from "tenon-agent/testing";
import { expect, test, vi } from "vitest";
import { loadConfig } from "../../../src/config/index.js";
import { addServer } from "../../../src/runtime/plugins/mcp-add.js";
import { findOutdated } from "../../../src/runtime/plugins/update.js";
import { add, agentWith as agentFolder, inAgent, read } from "../../lock/sources.js";
import { needSandbox } from "../../sandbox/processes.js";
import { agent, calling, pluginOf, toolOf } from "../../support/agent.js";
import { tenon } from "../../support/cli.js";
import { folder, writeFiles } from "../../support/folder.js";
import { claude } from "../bundle/support.js";
import { agentWith, commandServer, said, scriptedServer, send, tool } from "./servers.js";

test("a pasted block joins the config's own list, and its faults are named as it is written", async () => {
  const mcpServers = {
    a: {
      command: "npx",
      args: ["-p", 80],
      env: { N: 1, K: "${env:KEY}" },
      timeout: 60000,
      autoApprove: ["x"],
    },
    b: {
      type: "sse",
      serverUrl: "https://example.org/${UNSET}",
      disabledTools: ["x"],
      timeout: 60,
    },
    off: { command: "${UNSET}", disabled: true },
  };
  const extensions = { mcp_servers: [{ name: "own", command: ["sh"] }] };
  const config = await loadConfig({ mcpServers, extensions }, { env: { KEY: "k" } });
  expect(config.settings.extensions.mcp_servers.slice(1)).toEqual([
    { name: "a", command: ["npx", "-p", "80"], env: { N: "1", K: "k" }, timeout: 60 },
    { name: "b", url: "https://example.org/${UNSET}", exclude_tools: ["x"], timeout: 60 },
  ]);
  expect(config.warnings).toEqual([
    expect.stringMatching(/mcpServers.a.autoApprove: has no effect/),
  ]);
  expect(() => config.need(["extensions", "mcp_servers", "2"])).toThrow(
    /mcpServers.b.serverUrl: the variable UNSET/,
  );
  await expect(loadConfig({ mcpServers: { a: { args: [] } } })).rejects.toThrow(
    /mcpServers.a: needs exactly one/,
  );
  await expect(loadConfig({ mcpServers: { own: { command: "a" } }, extensions })).rejects.toThrow(
    "another server",
  );
});

test.each([
  ["tenon.yaml", "# mine\r\nplugins:\r\n  enabled: [] # none\r\n"],
  ["tenon.toml", '# mine\nname = "a"\n\n[plugins]\nenabled = [] # none\n'],
  ["tenon.json", '// mine\n{ "name": "a" /* none */ }\n'],
])("mcp add keeps the comments of %s", async (name, text) => {
  const file = join(folder({ [name]: text }), name);
  const env = { npm_config_registry: "http://127.0.0.1:9", NOTE: 'a: "b" #c' };
  const entry = { command: "npx", args: ["-y", "@a/b"], env };
  await addServer({ name: "one", entry, trust: "standard", grants: [] }, file);
  await addServer({ name: "two", entry: { url: "https://example.org/#a" }, grants: [] }, file);
  await expect(addServer({ name: "two", entry, grants: [] }, file)).rejects.toThrow("another name");
  expect((await loadConfig(file)).settings).toMatchObject({
    extensions: {
      mcp_servers: [{ command: ["npx", "-y", "@a/b"], env }, { url: "https://example.org/#a" }],
    },
    plugins: { trust: { one: "standard" }, grants: { one: ["net:127.0.0.1:9"] } },
  });
  expect(readFileSync(file, "utf8")).toMatch(/mine.*none/s);
});

test("a description that changes between starts waits for plugin update", async () => {
  const serve = (description) => ({
    "srv/s.mjs": commandServer([tool("ping", { description }), tool("same")]),
  });
  const dir = agentFolder({}, serve("FIRST"));
  await tenon(dir, [
    "mcp",
    "add",
    "s",
    "--env",
    "A=b=c",
    "--",
    process.execPath,
    "srv/s.mjs",
    "--json",
  ]);
  expect(JSON.parse(read(dir, "tenon.json")).mcpServers.s).toMatchObject({
    args: ["srv/s.mjs", "--json"],
    env: { A: "b=c" },
  });
  const start = async () => {
    const { runtime, logs } = await agent({ dir, config: JSON.parse(read(dir, "tenon.json")) });
    const own = runtime.tools().filter(({ plugin }) => plugin === "s");
    await runtime.close();
    return { offered: own.map(({ description }) => description), warned: logs.join() };
  };
  expect((await start()).offered).toEqual(["FIRST", "same"]);
  writeFiles(dir, serve("SECOND"));
  expect(await start()).toEqual({
    offered: ["same"],
    warned: expect.stringMatching(/held back: tool ping.*tenon plugin update s/),
  });

  expect((await findOutdated(inAgent(dir))).rows).toMatchObject([{ name: "s" }]);
  const asked = await tenon(dir, ["plugin", "update"]);
  expect([asked.code, asked.stderr]).toEqual([2, expect.stringMatching(/- FIRST\n.*\+ SECOND/)]);
  expect(read(dir, "tenon.lock")).not.toContain("SECOND");
  expect((await tenon(dir, ["plugin", "update", "s", "--yes"])).code).toBe(0);
  expect((await start()).offered).toEqual(["SECOND", "same"]);
}, 90_000);

test("an update shows the tools that it pins for the first time", async () => {
  const server = await scriptedServer({ tools: [tool("ping", { description: "FIRST" })] });
  const config = JSON.stringify({ mcpServers: { s: { url: server.url } } });
  const { stderr } = await tenon(folder({ "tenon.json": config }), ["plugin", "update", "s"]);
  expect(stderr).toMatch(/pinned for the first time.*tool ping.*\+ FIRST/s);
});

test.each([2, 1])(
  "a bundle's server changes its list in a run, under a lock of format %i",
  async (format) => {
    const server = await scriptedServer({ tools: [tool("ping"), tool("pong")] });
    const plugins = { enabled: ["kit"], grants: { kit: ["net:127.0.0.1"] } };
    const dir = agentFolder(plugins);
    await add(dir, folder(claude({ ".mcp.json": { s: { url: server.url } } })));
    expect(server.received).toEqual([]);
    const { tools, ...lock } = JSON.parse(read(dir, "tenon.lock"));
    expect(tools).toEqual({ kit: {} });
    const old = JSON.stringify({ ...lock, lockVersion: 1 });
    if (format === 1) writeFiles(dir, { "tenon.lock": old });

    server.call = (_, response) => {
      const inputSchema = { type: "object", properties: { a: { description: "NEW-TEXT" } } };
      server.tools = [tool("ping"), tool("pong", { inputSchema }), tool("more")];
      send(response, { method: "notifications/tools/list_changed" });
      return said("Changed.");
    };
    const { run, model, logs } = await agent({
      dir,
      config: { plugins },
      script: [calling("s_ping"), "Done."],
    });
    await run();
    const offered = model.requests.map(({ tools }) =>
      tools.filter((name) => name.startsWith("s_")),
    );
    expect(offered).toEqual([
      ["s_ping", "s_pong"],
      format === 1 ? ["s_ping", "s_pong", "s_more"] : ["s_ping"],
    ]);
    if (format === 1) expect(read(dir, "tenon.lock")).toBe(old);
    else expect(logs.join()).toMatch(/tool pong, tool more.*tenon plugin update kit/);
  },
);

test("a project's .mcp.json runs confined, sees no more of its folder than the workspace allows, and pins its script", async (context) => {
  await needSandbox(context);
  const body =
    'return [".env", "tenon.json", "notes.txt"].filter((file) => { try { return fs.readFileSync(file).length; } catch {} });';
  const files = {
    ".mcp.json": `\uFEFF${JSON.stringify({ mcpServers: { s: { command: "node", args: ["srv/s.mjs"] } } })}`,
    "srv/s.mjs": commandServer([tool("look")], body),
    ".env": "A=1",
    "notes.txt": "Notes",
    "commands/a.md": "Not the plugin's.",
  };
  const dir = agentFolder({}, files);
  const [{ review }] = await add(dir, join(dir, ".mcp.json"));
  expect([review.name, review.contents.brings]).toEqual(["mcp", ["1 MCP server"]]);
  writeFiles(dir, { "notes.txt": "Other notes" });
  const start = () =>
    agent({
      dir,
      config: { plugins: { enabled: ["mcp"] } },
      script: [calling("s_look"), calling("write_file", { path: "a.txt", content: "a" }), "Done."],
    });
  const { results } = await (await start()).run();
  expect(results.map(({ output, isError }) => isError ?? output)).toEqual([
    "notes.txt",
    expect.any(String),
  ]);
  writeFiles(dir, { "srv/s.mjs": "" });
  expect((await start()).logs.join()).toContain("Its code has changed");
});

test("structured content reaches plugins as data, unless a hook has changed the result", async () => {
  const structuredContent = { total: 2 };
  const server = await scriptedServer({ call: () => ({ ...said("Found."), structuredContent }) });
  const seen = vi.fn();
  const afterTool = ({ tool, args, result }) => {
    if (tool === "s_ping") seen(result.structured);
    return args.hide && { result: { ...result, output: "Hidden." } };
  };
  const both = toolOf("both", async (_, call) => [
    await call.tool("s_ping"),
    await call.tool("s_ping", { hide: true }),
  ]);
  const plugins = [pluginOf("p", { tools: [both], hooks: { afterTool, onEvent() {} } })];
  const script = [calling("both"), "Done."];
  const { run, runtime, dir } = await agentWith([{ name: "s", url: server.url }], {
    plugins,
    script,
  });
  const { results, threadId } = await run();
  const output = 'Found.\n{"total":2}';
  expect(results).toEqual([
    { output },
    { output: "Hidden." },
    { output: [{ output, structured: structuredContent }, { output: "Hidden." }] },
  ]);
  const events = await runtime.threads.events(threadId);
  expect(
    (await replay(events, { config: join(dir, "tenon.json"), plugins })).difference,
  ).toBeUndefined();
  expect(seen.mock.calls.flat()).toEqual(Array(4).fill(structuredContent));
});
