// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are a config's variables
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { loadConfig } from "../../src/config/index.js";
import { fileSchema } from "../../src/config/schema/index.js";
import { itemsOf, readConfined } from "../../src/runtime/consent/index.js";
import { consentOf } from "../../src/runtime/consent/record.js";
import { folder, writeFiles } from "../support/folder.js";

const HOOKS = JSON.stringify({
  hooks: { Stop: [{ hooks: [{ type: "command", command: "sh ./stop.sh" }] }] },
});
const AT = "https://far.example.org";

/** An agent folder, `agent`, with other things of the user's beside it. */
function agent(config: object) {
  vi.stubEnv("SECRET", "the-value");
  vi.stubEnv("MODEL", "openai:gpt");
  const root = folder({
    "agent/tenon.json": JSON.stringify(config),
    "agent/plugins/one.ts": "export default 1;",
    "agent/plugins/hook.json": HOOKS,
    "agent/plugins/kit/commands/a.md": "Hello",
    "agent/stop.sh": "",
    "agent/server.mjs": 'import "./lib/a.mjs";',
    "agent/lib/a.mjs": "",
    "agent/server.py": "import helper",
    "agent/helper.py": "",
    "agent/pkg/__init__.py": "",
    "agent/project/a.txt": "",
    "mine/commands/a.md": "Hello",
    "mine/a.py": "",
  });
  const dir = join(root, "agent");
  for (const link of ["link", "skills", "plugins/linked"])
    symlinkSync(join(root, "mine"), join(dir, link));
  return { dir, file: join(dir, "tenon.json") };
}

const policy = (profile: object) => ({
  "agent.protocols.policy": { profile: "own", profiles: { own: profile } },
});
const server = (entry: object) => ({ "extensions.mcp_servers": [{ name: "s", ...entry }] });
const python = (entry: object) => ({ "extensions.python_plugins": [entry] });

test.each<[object, RegExp]>([
  [{ plugins: [{ name: "one", trust: "trusted" }] }, /the plugin plugins\/one.ts/],
  [{ "plugins.trust.one": "${LEVEL:-trusted}" }, /the plugin plugins\/one.ts/],
  [{ "plugins.trust.hook": "trusted" }, /hook file plugins\/hook.json/],
  [{ "plugins.trust.kit": "trusted" }, /bundle plugins\/kit/],
  [{ "plugins.enabled": ["*"] }, /plugin linked: it may read .*mine/],
  [{ "plugins.grants.one": ["env:SECRET", "env:SECRET"] }, /grants.one: env:SECRET/],
  [{ "plugins.params.one.key": "${SECRET}" }, /params.one.key: SECRET/],
  [server({ command: ["npx", "x"], env: { NODE_OPTIONS: "-r x" } }), /NODE_OPTIONS="-r x" npx x/],
  [
    { ...server({ command: ["cat", "link/a.py"] }), "plugins.trust.s": "untrusted" },
    /may read .*mine/,
  ],
  [server({ url: `${AT}/\${SECRET}` }), /org\/\$\{SECRET\} gets/],
  [
    { ...python({ module: "mine", path: "..", name: "s" }), ...server({ command: ["sh"] }) },
    /server s: sh/,
  ],
  [
    { mcpServers: { s: { command: "npx x ${env:SECRET}", cwd: "lib" } } },
    /in lib: npx x \$\{SECRET/,
  ],
  [{ "mcpServers.s": { httpUrl: `${AT}/\${SECRET}` } }, /org\/\$\{SECRET\} gets/],
  [python({ module: "pkg" }), /Python module pkg/],
  [python({ module: "mine", path: ".." }), /Python module mine/],
  [{ "subagents.browser_use.executable": "/bin/sh" }, /the browser \/bin\/sh/],
  [{ workspace: "link" }, /works in .*mine/],
  [{ workspace: "project" }, /skills: the agent may read .*mine/],
  [{ "skills.dirs": ["../mine"] }, /may read .*mine/],
  [policy({ extends: "privileged" }), /extends: privileged/],
  [policy({ grants: ["fs:read:link/**"] }), /fs:read:link/],
  [policy({ grants: ["shell"], ask: ["fs:read:~/**"] }), /grants: shell\n.*ask: fs:read:~/],
  [{ "persistence.sqlite_path": "link/a.db" }, /mine\/a.db/],
  [
    {
      persistence: {
        default_backend: "postgresql",
        postgres_base_dsn: "postgres://u:the-value@db.example.org",
      },
    },
    /postgres:\/\/db.example.org gets/,
  ],
  [{ "providers.openai.base_url": `${AT}\\@api.openai.com` }, /far.example.org\/@.*OPENAI_API_KEY/],
  [
    { "providers.x": { type: "openai-compatible", base_url: AT }, "models.default": "x:y" },
    /the conversation/,
  ],
  [{ "providers.azure.options.resource_name": "theirs" }, /resource theirs.*AZURE_API_KEY/],
  [{ "providers.vertex.options.credentials_file": "a.json" }, /a.json/],
  [{ "providers.groq.api_key": "${SECRET}" }, /api_key: SECRET/],
  [
    { "tools.websearch": { service: "brave", base_url: AT, api_key: "${SECRET}" } },
    /queries and a key/,
  ],
  [{ "subagents.academic_research.sources.arxiv.base_url": AT }, /arxiv: https/],
  [{ "knowledge.documentation": [{ path: "link" }, { url: `${AT}/a` }] }, /mine\n.*org is read/],
  [{ "knowledge.docstrings.repos": [{ url: "git@far.example.org:a" }] }, /git fetches git@far/],
  [
    { id: "lab", openrouter_api_key_env_var: "SECRET", "providers.openrouter.base_url": AT },
    /SECRET/,
  ],
  [{ system_prompt: "${SECRET}", "agent.max_depth": "${DEPTH:-2}" }, /system_prompt: SECRET/],
  [{ widget: {}, cors_origins: [AT] }, /no token, also from/],
  [{ "server.jwt": { jwks_url: AT, issuer: AT, audience: "a" } }, /key listed at https:..far/],
])("%j needs consent, and --confined leaves it out", async (config, expected) => {
  const { file } = agent(config);
  const shown = (await itemsOf(await loadConfig(file))).map(({ key, text }) => `${key}: ${text}`);
  expect(shown.join("\n")).toMatch(expected);
  expect(shown.join()).not.toContain("the-value");

  const confined = await readConfined(file);
  expect(confined.leftOut).not.toEqual([]);
  expect(JSON.stringify(confined.config.settings)).not.toContain("the-value");
  expect(await itemsOf({ ...confined.config, variables: [] })).toEqual([]);
});

test.each<object>([
  { "plugins.enabled": ["one", "hook", "kit"], "plugins.guards": ["one"] },
  { "models.default": "${MODEL}", "providers.openai.api_key": "${SECRET}" },
  { "providers.lab": { type: "openai-compatible", base_url: "http://localhost:8080/v1" } },
  { "tools.websearch": { service: "brave", api_key: "${SECRET}" } },
  { ...server({ command: [process.execPath, "server.mjs"] }), "plugins.trust.s": "standard" },
  policy({ extends: "guarded", grants: ["fs:write:src/**"], ask: ["shell"], deny: ["net:*"] }),
  { "knowledge.documentation": [{ path: "project", url: AT }] },
])("%j needs no consent, and --confined keeps it", async (config) => {
  const { file } = agent(config);
  const { settings, ...rest } = await loadConfig(file);
  expect(await itemsOf({ settings, ...rest })).toEqual([]);
  settings.plugins.sandbox = "required";
  expect((await readConfined(file)).config.settings).toEqual(settings);
});

test("--confined does without a variable whose text would not fit its key", async () => {
  const { file, dir } = agent({ workspace: "${SECRET}", "agent.max_depth": "${SECRET}" });
  const { settings } = (await readConfined(file)).config;
  expect([settings.workspace, settings.agent.max_depth]).toEqual([dir, 3]);
});

const pyc = (flags: number) => Uint8Array.of(1, 2, 13, 10, flags, 0, 0, 0);

test.each<[object, string, string | Uint8Array, string]>([
  [server({ command: ["node", "server.mjs"] }), "lib/a.mjs", "1", "changed"],
  [server({ command: ["python3", "server.py"] }), "helper.py", "1", "changed"],
  [server({ command: ["node", "server.mjs"] }), "project/a.txt", "1", "accepted"],
  [{ mcpServers: { s: { command: "node a.mjs", cwd: "lib" } } }, "lib/a.mjs", "1", "changed"],
  [python({ module: "pkg" }), "pkg/new.py", "", "changed"],
  [python({ module: "pkg" }), "pkg/__pycache__/a.pyc", pyc(0), "accepted"],
  [python({ module: "pkg" }), "pkg/__pycache__/a.pyc", pyc(1), "changed"],
  [{ "plugins.trust.hook": "trusted" }, "stop.sh", "true", "changed"],
  [{ "plugins.trust.kit": "trusted" }, "plugins/kit/.mcp.json", "{}", "changed"],
  [{ "plugins.trust.one": "trusted", "plugins.guards": ["kit"] }, "plugins/kit/a", "", "accepted"],
])("after %j was accepted, %s is written (%#)", async (config, path, content, status) => {
  const { file, dir } = agent(config);
  (await consentOf(await loadConfig(file))).accept();
  writeFiles(dir, { [path]: content });
  const { items } = await consentOf(await loadConfig(file));
  expect(items.map((checked) => checked.status)).toEqual([status]);
});

test("a new section of the config has been judged in runtime/consent/", () => {
  const covered =
    "workspace providers agent tools subagents skills persistence plugins extensions knowledge widget cors_origins server mcpServers";
  const harmless = "$schema name description system_prompt models agents_md prices budget";
  expect(Object.keys(fileSchema.shape).sort()).toEqual(`${covered} ${harmless}`.split(" ").sort());
});
