import { readFileSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { configJsonSchema } from "../../scripts/write-schema.mjs";
import { checkSchema } from "../../src/base/schema.js";
import { readConfig } from "../../src/config/index.js";
import { folder } from "../support/folder.js";
import { failure, read } from "./support.js";

test("with no file, every default is filled in", async () => {
  const cwd = folder();
  const config = await readConfig(undefined, { cwd });
  expect(config).toMatchObject({ file: undefined, folder: cwd, warnings: [] });
  expect(config.settings).toMatchObject({
    name: "agent",
    workspace: cwd,
    agent: { max_llm_calls: 100, max_retries: 4, model_timeout: 300, max_depth: 3 },
    tools: { timeout: 120, groups: {} },
    persistence: { default_backend: "sqlite", sqlite_path: join(cwd, ".tenon/tenon.db") },
    plugins: { enabled: [], hook_timeout: 10, load_timeout: 10, storage_quota_mb: 50 },
  });
});

test.each([
  ["tenon.yaml", "name: café\ntools:\n  timeout: 5\n  execution: { enabled: false, shell: sh }\n"],
  ["tenon.toml", 'name = "café"\n[tools]\ntimeout = 5\nexecution = {enabled=false, shell="sh"}\n'],
  [
    "tenon.json",
    '{"$schema": "x", "name": "café", // why\n"tools": {"timeout": 5, "execution": {"enabled": false, "shell": "sh"}},}',
  ],
])("%s reads alike in every encoding", async (name, text) => {
  const wide = (source: string) => Buffer.from(source, "utf16le");
  const marked = `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  for (const bytes of [text, marked, wide(marked), wide(marked).swap16(), wide(text)]) {
    const { settings } = await read(bytes, { name });
    expect(settings.name).toBe("café");
    expect(settings.tools).toEqual({
      timeout: 5,
      max_offered: 64,
      flow: {},
      groups: { execution: { enabled: false, shell: "sh" } },
    });
  }
  expect((await read("", { name })).settings.name).toBe("agent");
});

test("an empty section is its default, but a plugin's own null stays", async () => {
  const { settings } = await read(
    "name:\nagent:\nproviders:\n  ollama:\nplugins:\n  enabled:\n  params:\n    a:\n    b: { x: null }\n---\n",
  );
  expect(settings.providers).toEqual({ ollama: { type: "ollama", headers: {}, options: {} } });
  expect(settings.plugins.params).toEqual({ a: {}, b: { x: null } });
});

test("paths start at the config's real folder", async () => {
  const dir = folder({
    "agent/a.yml":
      "workspace: ../link\nplugins:\n  extra_plugin_dirs: [more, ~/p]\n  modules: { a: './a.ts:A', b: 'pkg:B' }",
    "real/x": "",
  });
  symlinkSync(join(dir, "real"), join(dir, "link"));
  const { settings, file } = await readConfig("agent/a.yml", { cwd: dir });
  expect(file).toBe(join(dir, "agent/a.yml"));
  expect(settings.workspace).toBe(join(dir, "real"));
  expect(settings.plugins).toMatchObject({
    extra_plugin_dirs: [join(dir, "agent/more"), join(homedir(), "p")],
    modules: { a: join(dir, "agent/a.ts:A"), b: "pkg:B" },
  });
});

test("an object is checked like a file, and is left unchanged", async () => {
  const given = { name: "${WHO}", description: undefined, agent: { max_depth: "2" } };
  const { settings } = await readConfig(given, { env: { WHO: "ada" } });
  expect(settings).toMatchObject({ name: "ada", agent: { max_depth: 2 } });
  expect(given.name).toBe("${WHO}");
  expect(await failure(readConfig({ nmae: "x" }))).toBe(
    'config  nmae: unknown key. Did you mean "name"?',
  );
  expect(await failure(readConfig({ plugins: { params: { a: { f() {} } } } }))).toContain(
    "plugins.params.a.f: must be text",
  );
});

test("variables fill text, numbers and booleans, once", async () => {
  const text = [
    "name: ${N}",
    "system_prompt: ${A} $${A} ${EMPTY:-x} ${GONE:-} $5",
    "agent:",
    "  max_llm_calls: ${N}",
    "tools:",
    "  execution:",
    "    enabled: ${OFF}",
  ].join("\n");
  const { settings } = await read(text, { env: { N: "7", A: "${N}$&", EMPTY: "", OFF: "false" } });
  expect(settings).toMatchObject({
    name: "7",
    system_prompt: "${N}$& ${A} x  $5",
    agent: { max_llm_calls: 7 },
    tools: { groups: { execution: { enabled: false } } },
  });
});

test("an unset variable of a provider or a plugin waits until it is needed", async () => {
  const config = await read(
    "providers:\n  a:\n    base_url: ${URL}\n  b:\n    api_key: k\nplugins:\n  - name: p\n    config:\n      key: ${KEY}",
  );
  config.need(["providers", "b"]);
  expect(() => config.need(["providers", "a"])).toThrow(
    "tenon.yaml:3  providers.a.base_url: the variable URL is not set.",
  );
  expect(() => config.need(["plugins", "params", "p"])).toThrow(
    "tenon.yaml:9  plugins[0].config.key: the variable KEY is not set.",
  );
  const asked = [
    "providers.b.api_key",
    "tools.timeout",
    "providers.a.base_url",
    "models",
    "valueOf",
  ];
  expect(asked.filter(config.isSet)).toEqual(["providers.b.api_key", "tools.timeout"]);
});

test("the list form of plugins becomes the section form", async () => {
  const config = await read(`plugins:
  - { name: off, module: pkg, enabled: false }
  - name: doom_loop_detector_plugin
    config:
      threshold: 5
  - { name: mine, module: "pkg:Mine", trust: trusted }`);
  const { enabled, params, trust, modules } = config.settings.plugins;
  expect({ enabled, params, trust, modules }).toEqual({
    enabled: ["doom_loop_detector", "mine"],
    params: { doom_loop_detector: { threshold: 5 } },
    trust: { mine: "trusted" },
    modules: { mine: "pkg:Mine" },
  });
  expect(config.error(["plugins", "params", "doom_loop_detector", "x"], "no").message).toBe(
    "tenon.yaml:4  plugins[1].config.x: no",
  );
  expect(config.error(["plugins", "enabled", 1], "no").message).toBe(
    "tenon.yaml:6  plugins[2].name: no",
  );
});

test("only a bundled hook answers to its name with _plugin", async () => {
  const config = await read(
    `[plugins]
enabled = [
  "build_verifier_plugin",
  "my_plugin",
]
guards = ["build_verifier_plugin"]

[plugins.params.build_verifier_plugin]
command = "make"`,
    { name: "tenon.toml" },
  );
  expect(config.settings.plugins).toMatchObject({
    enabled: ["build_verifier", "my_plugin"],
    guards: ["build_verifier"],
    params: { build_verifier: { command: "make" } },
  });
  expect(config.error(["plugins", "params", "build_verifier", "command"], "no").message).toBe(
    "tenon.toml:9  plugins.params.build_verifier_plugin.command: no",
  );
});

const community = `id: birds
name: Birds of the World
default_model: vendor/model:free
openrouter_api_key_env_var: BIRD_KEY
widget: { logo_url: "\${LOGO}" }
system_prompt: Run echo \${HOME} or $\${x} for {name}.
github: { repos: [a/b] }
plugins: { guards: [strict] }`;

test("an OSA community file is read as an agent", async () => {
  const config = await read(community, { env: { BIRD_KEY: "k" } });
  expect(config.settings).toMatchObject({
    name: "birds",
    system_prompt: "Run echo ${HOME} or $${x} for {name}.",
    models: { default: "openrouter:vendor/model:free" },
    providers: { openrouter: { type: "openrouter", api_key: "k" } },
    knowledge: { github: { repos: ["a/b"] } },
    plugins: { guards: ["strict"] },
  });
  expect(config.warnings).toEqual([expect.stringContaining("does not use: widget.logo_url.")]);
  expect(config.error(["models", "default"], "no").message).toBe("tenon.yaml:3  default_model: no");
});

test("a community without its own key takes the usual one, or asks for its own", async () => {
  const usual = await read(community, { env: { OPENROUTER_API_KEY: "usual" } });
  expect(usual.settings.providers.openrouter.api_key).toBe("usual");
  const none = await read(community);
  expect(() => none.need(["providers", "openrouter"])).toThrow(
    "tenon.yaml:4  openrouter_api_key_env_var: the variable BIRD_KEY is not set",
  );
});

const fromRoot = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

test("tenon.schema.json is fresh (node scripts/write-schema.mjs writes it)", () => {
  expect(JSON.parse(fromRoot("tenon.schema.json"))).toEqual(configJsonSchema());
});

test("the editors' schema takes variables and both forms of plugins, and no typo", async () => {
  const schema = JSON.parse(fromRoot("tenon.schema.json"));
  const passes = async (value) => !(await checkSchema(schema, value)).issues;
  expect(await passes({ tools: { timeout: "${T}" }, plugins: [{ name: "a" }] })).toBe(true);
  expect(await passes({ plugins: { enabled: ["a"] } })).toBe(true);
  expect(await passes({ plugins: { enable: ["a"] } })).toBe(false);
});
