import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { asAccepted, describeBundle, readBundle } from "../../../src/formats/bundle/index.js";
import { parseServerFile } from "../../../src/formats/mcp/server-file.js";
import { needSandbox } from "../../sandbox/processes.js";
import { folder } from "../../support/folder.js";
import { command, on } from "../hooks/support.js";
import { bundled, claude, markdown, textOf, texts } from "./support.js";

const named = (name) => `\${${name}}`;
const schema = (name, version = "1.0.0") =>
  `https://agent-plugins.org/schemas/${version}/${name}.schema.json`;
const CODEX = ".codex-plugin/plugin.json";
const SKILL = markdown({ description: "Reads tides" }, "Read the table.");
const hooks = (events) => ({
  hooks: Object.fromEntries(
    Object.entries(events).map(([at, line]) => [at, on("", command(line))]),
  ),
});
const portable = (mcpServers, manifest = {}) => ({
  "plugin.json": { $schema: schema("plugin"), name: "sea.kit", ...manifest },
  "mcp.json": { $schema: schema("mcp"), mcpServers },
});

const read = (files) => readBundle(folder(texts(files)), "kit");
const serversOf = ({ servers, root }) => {
  const values = { CLAUDE_PLUGIN_ROOT: "/root", CLAUDE_PLUGIN_DATA: "/data", TOKEN: "hidden" };
  return parseServerFile(servers, { dialect: "claude", root, variable: (name) => values[name] })
    .servers;
};

test("an Agent Plugin's server starts in its folder, with two places and no variable filled in", async (context) => {
  await needSandbox(context);
  const script = 'echo "$PWD $PLUGIN_ROOT $1 $2" > "$PLUGIN_DATA/seen"';
  const args = [`${named("PLUGIN_ROOT")}/start.sh`, named("HOME"), named("PLUGIN_DATA")];
  const files = {
    ...portable({ sea: { type: "stdio", command: "sh", args } }),
    "start.sh": script,
  };
  const { dir } = await bundled(texts(files));
  const [root, data] = [join(dir, "plugins/kit"), join(dir, ".tenon/data/kit")];
  expect(readFileSync(join(data, "seen"), "utf8")).toBe(`${root} ${root} \${HOME} ${data}\n`);
});

test("a server that leaves the specification's bounds costs only itself", () => {
  const stdio = (more) => ({ type: "stdio", command: "node", ...more });
  const bundle = read({
    ...portable(
      {
        own: stdio({ command: "./serve", cwd: `${named("PLUGIN_DATA")}/work` }),
        web: { type: "streamable-http", url: "https://a.test/", headers: { key: named("TOKEN") } },
        up: stdio({ command: "./../serve" }),
        line: stdio({ command: "node serve.js" }),
        out: stdio({ cwd: "./.." }),
        data: stdio({ cwd: `${named("PLUGIN_DATA")}/a/../..` }),
        plain: { type: "sse", url: "http://a.test/" },
      },
      { hooks: "./hooks.json", extensions: { "com.example": {} } },
    ),
    serve: "",
  });
  expect(serversOf(bundle)).toMatchObject([
    { name: "own", command: ["/root/serve"], cwd: "/data/work" },
    { name: "web", headers: { key: named("TOKEN") } },
  ]);
  expect(bundle.notices.map((notice) => notice.split(" is left out")[0])).toEqual([
    ...["up", "line", "out", "data", "plain"].map((name) => `MCP server ${name}`),
    "Tenon has no use for its hooks, extensions.com.example.",
  ]);
});

test("a broken manifest stops a folder only if it has nothing else", () => {
  const later = { "plugin.json": { $schema: schema("plugin", "2.0.0"), name: "kit" } };
  expect(() => read(later)).toThrow("it is for Agent Plugins 2.0.0, and Tenon reads 1.0.0");
  const { skills, notices } = read({ ...later, [CODEX]: "{", "skills/tides/SKILL.md": SKILL });
  expect(skills).toMatchObject([{ name: "kit:tides" }]);
  expect(notices).toHaveLength(2);
});

test("a Codex plugin's hooks replace the usual file, and get its variables", async (context) => {
  await needSandbox(context);
  const { run, model, said } = await bundled(
    texts({
      [CODEX]: { name: "kit", hooks: "./codex.json", apps: "./.app.json" },
      "codex.json": hooks({ SessionStart: 'cat "$PLUGIN_ROOT/hello.txt"' }),
      "hooks/hooks.json": hooks({ UserPromptSubmit: "echo Replaced." }),
      "hello.txt": "Hello.",
    }),
  );
  await run();
  expect(model.requests[0].messages.map(textOf).join()).toContain("Hello.");
  expect(model.requests[0].messages.map(textOf).join()).not.toContain("Replaced.");
  expect(said()).toContain("no use for its apps");
  expect(said()).toContain("The UserPromptSubmit hooks of hooks/hooks.json do not run");
});

test("a Codex plugin's servers are read with Codex's keys", () => {
  const mcp_servers = {
    own: { command: "node", args: ["./a.js"], cwd: ".", env_vars: ["TOKEN"], tool_timeout_sec: 9 },
    web: { url: "https://a.test/", bearer_token_env_var: "TOKEN", disabled_tools: ["drop"] },
    off: { command: "node", enabled: false },
  };
  expect(serversOf(read({ [CODEX]: { name: "kit" }, ".mcp.json": { mcp_servers } }))).toMatchObject(
    [
      { cwd: "/root", env: { TOKEN: "hidden", PLUGIN_DATA: "/data" }, timeout: 9 },
      { headers: { Authorization: "Bearer hidden" }, exclude_tools: ["drop"] },
    ],
  );
});

test("with several manifests each part runs once, and an old pin has only the main one's", () => {
  const node = (root) => ({ type: "stdio", command: "node", args: [`${root}/a.js`] });
  const bundle = read({
    ...claude({
      "skills/tides/SKILL.md": SKILL,
      "hooks/hooks.json": hooks({ SessionStart: `${named("CLAUDE_PLUGIN_ROOT")}/start` }),
      ".mcp.json": { sea: node(named("CLAUDE_PLUGIN_ROOT")) },
    }),
    [CODEX]: {
      name: "kit",
      skills: ["./skills/", "./codex/"],
      hooks: hooks({ SessionStart: `${named("PLUGIN_ROOT")}/start`, Stop: "check" }),
      mcpServers: { ocean: node(".") },
    },
    "codex/tides/SKILL.md": SKILL,
    "codex/winds/SKILL.md": SKILL,
    ...portable({ sea: node(named("PLUGIN_ROOT")), sky: { type: "sse", url: "https://a.test/" } }),
    "gemini-extension.json": { name: "kit", mcpServers: { air: { httpUrl: "https://a.test/" } } },
  });
  expect(describeBundle(bundle)).toMatchObject({
    brings: ["2 hooks", "2 MCP servers", "2 skills"],
    notices: [],
  });
  expect(describeBundle(asAccepted(bundle, [], ""))).toMatchObject({
    brings: ["1 hook", "1 MCP server", "1 skill"],
    notices: [expect.stringContaining("wait for your review")],
  });
});
