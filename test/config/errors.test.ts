import fc from "fast-check";
import { expect, test } from "vitest";
import { ConfigurationError } from "../../src/base/errors.js";
import { readConfig } from "../../src/config/index.js";
import { folder } from "../support/folder.js";
import { failure, read } from "./support.js";

test("all errors come at once, in the order of the file", async () => {
  const text = `workspace: nowhere
agent:
  max_llm_call: 5
  max_depth: \${DEPTH}
  protocols:
    policy: { profile: readnly }
    durability: { enabled: false }
models: { default: gpt }`;
  expect((await failure(read(text))).split("\n")).toEqual([
    expect.stringMatching(/^tenon.yaml:1 {2}workspace: .*nowhere is not a folder/),
    'tenon.yaml:3  agent.max_llm_call: unknown key. Did you mean "max_llm_calls"?',
    expect.stringContaining("tenon.yaml:4  agent.max_depth: the variable DEPTH is not set."),
    'tenon.yaml:6  agent.protocols.policy.profile: unknown profile. Did you mean "readonly"?',
    expect.stringContaining("tenon.yaml:7  agent.protocols.durability.enabled: cannot be switched"),
    expect.stringContaining('tenon.yaml:8  models.default: must be "provider:model"'),
  ]);
});

const policy = (text: string) => `agent: { protocols: { policy: ${text} } }`;

test.each([
  ["yaml", "name: a\nname: b", ":2  invalid YAML: this key appears twice"],
  ["yaml", "agent:\n\tmax_depth: 1", ":2  invalid YAML: YAML does not allow tabs"],
  ["yaml", "a: 1\nmodels: { default: ${M} }", "put quotes around ${VAR}"],
  ["yaml", "name: a\n---\nname: b", ":2  a second YAML document"],
  ["yaml", "plugins:\n  enabled: [*x]", ":2  no anchor has this name"],
  ["yaml", "name:\u00A0a\nmodels: {}", "Line 1 has a no-break space (U+00A0) in column 6."],
  ["yaml", "name:\u00A0a", "Line 1 has a no-break space"],
  ["yaml", "agent:\u00A0\n  max_depth: 1", "Line 1 has a no-break space"],
  ["yaml", "models:\n  default:\u00A0a:b", "Line 2 has a no-break space"],
  ["yaml", "models:\n\u00A0\u00A0default: a:b", ":2  default: this key has an invisible"],
  ["yaml", "models:\n  default\u200B: a:b", "an invisible character (U+200B) in column 10"],
  ["yaml", "plugins: { sandbox: required\u2060 }", "an invisible character (U+2060)"],
  ["toml", 'name\u00A0= "a"', "Line 1 has a no-break space"],
  ["json", '{ "models": { "default\u00AD": "a:b" } }', "an invisible character (U+00AD)"],
  [
    "json",
    "{\n  \u201Cname\u201D: 1 }",
    ":2  invalid JSON: invalid symbol. The line has curly quotes",
  ],
  ["toml", "name = \u201Ca\u201D", "The line has curly quotes"],
  ["json", "```json\n{}\n```", ":1  remove this Markdown fence."],
  ["yaml", "policy: { profile: ask }", 'Did you mean "agent.protocols.policy"?'],
  ["yaml", "mcp_servers: []", 'Did you mean "mcpServers"?'],
  ["yaml", "agent: { system_prompt: a }", 'Did you mean "system_prompt"?'],
  ["yaml", "extensions.mcp_servers: [{ name: a, command: [b], args: [c] }]", "Put them in command"],
  ["yaml", "plugins: [weather]", "goes under plugins.enabled"],
  ["yaml", "tools: { execution: false }", "write { enabled: false }"],
  ["yaml", "subagents: { general: { model_role: 'lab:qwen' } }", "must be a role"],
  ["yaml", "widget:\n  theme_color: #008a79\n  title: a", ':2  a value that starts with "#"'],
  ["yaml", "- a", "a config is made of keys and values"],
  ["yaml", "name: 12", "name: must be text. Put it in quotes."],
  ["yaml", "name: ${a b}", "name: write a variable as ${NAME}"],
  ["yaml", "tools: { timeout: 0 }", "tools.timeout: must be more than 0."],
  ["yaml", "tools: { timeout: .inf }", "tools.timeout: must be a finite number."],
  ["yaml", "tools: { timout: 3 }", 'Did you mean "timeout"?'],
  ["yaml", "tools: { execution: { enable: false } }", 'Did you mean "enabled"?'],
  ["yaml", "providers: { a: { base_url: 'localhost:80' } }", "must be a URL"],
  ["yaml", "plugins: { trust: { a: built-in } }", "must be one of: trusted, standard, untrusted."],
  ["yaml", "plugins:\n  guards:\n    - a\n    -", ":4  plugins.guards[1]: is missing"],
  [
    "yaml",
    "plugins:\n  - name: a\n  - name: a",
    ":3  plugins[1].name: this plugin is listed twice",
  ],
  ["yaml", "plugins:\n  - name: a\n    confg: {}", ":3  plugins[0].confg: unknown key"],
  ["yaml", "plugins: { params: { build_verifier: {}, build_verifier_plugin: {} } }", "same plugin"],
  ["yaml", "extensions: { mcp_servers: [{ name: a }] }", "exactly one of url and command"],
  ["yaml", policy("{ enabled: false }"), "policy.enabled: cannot be switched off"],
  ["yaml", policy("{ profiles: { a: { extends: b }, b: { extends: a } } }"), "leads back"],
  ["yaml", policy("{ profiles: { ask: {} } }"), "profiles.ask: is built in"],
  ["yaml", "knowledge: &a\n  github: *a", "contains itself"],
  ["yaml", "models:\n  __proto__: { a: b }", ":2  models.__proto__: this key is not allowed"],
  ["toml", "[models.__proto__]\na = 1", ":1  models.__proto__: this key is not allowed"],
  ["json", '{"models": {\n"__proto__": {}}}', ":2  models.__proto__: this key is not allowed"],
  ["toml", 'name = "a"\nname = "b"', ":2  invalid TOML"],
  [
    "toml",
    'description = """\nx = 1\n[y]\n"""\n\n[agent]\n# a = 1\nx = 1\nmax_depth = 1',
    ":8  agent.x",
  ],
  [
    "toml",
    '[[plugins]]\nname = "a"\n[[plugins]]\nname = 2\ntrust = "trusted"',
    ":4  plugins[1].name",
  ],
  ["json", '{\n"name": "a"\n"models": {}}', ":3  invalid JSON: comma expected."],
  ["json", '{"name": "a",\n"name": "b"}', ":2  this key appears twice"],
  ["json", '{"agent": {\n"max_depth":\n1.5}}', ":2  agent.max_depth: must be a whole number."],
])("%s: %j", async (format, text, expected) => {
  expect(await failure(read(text, { name: `tenon.${format}` }))).toContain(expected);
});

test.each([
  ["yaml", "providers: { a: { api_key:hunter2 } }"],
  ["yaml", "providers:\n  a:\n    api_key: *hunter2"],
  ["yaml", "providers:\n  a:\n    api_key: !hunter2"],
  ["yaml", "providers:\n  a:\n    api_key: |hunter2"],
  ["yaml", "providers:\n  a:\n    api_key: @hunter2"],
  ["yaml", "providers: { a: hunter2, b: { base_url: hunter2 } }"],
  ["yaml", "agent:\n  max_depth: ${SECRET}\nplugins:\n  trust:\n    a: ${SECRET}"],
  ["yaml", "id: a\nopenrouter_api_key_env_var: sk-hunter2"],
  ["toml", "[providers.a]\napi_key = hunter2"],
  ["json", '{"providers": {"a": {"api_key": hunter2}}}'],
])("an error does not show a secret: %s %j", async (format, text) => {
  const reading = read(text, { name: `tenon.${format}`, env: { SECRET: "hunter2" } });
  expect(await failure(reading)).not.toContain("hunter2");
});

test("a file that is missing, doubled or of another kind is named", async () => {
  const cwd = folder({ "tenon.yaml": "", "tenon.json": "", "a.ini": "", "dir/x": "" });
  const message = (source?: string) => failure(readConfig(source, { cwd }));
  expect(await message()).toContain("holds tenon.yaml and tenon.json");
  expect(await message("b.yaml")).toContain("b.yaml  there is no such file");
  expect(await message("a.ini")).toContain("must end in .yaml");
  expect(await message("dir")).toContain("this is a folder");
});

test("a file that is too large, too deep or not text is refused", async () => {
  const levels = [1, 2, 3, 4, 5, 6, 7, 8].map((n) => `a${n}: &a${n} [${`*a${n - 1},`.repeat(9)}]`);
  expect(await failure(read(["a0: &a0 [x]", ...levels].join("\n")))).toContain("aliases expand");
  expect(await failure(read("#".repeat(2 ** 20 + 1)))).toContain("1 MB at most");
  expect(await failure(read("[".repeat(50_000), { name: "tenon.json" }))).toContain("too deeply");
  expect(await failure(read(Buffer.from("\nname: café", "latin1")))).toContain(
    "tenon.yaml:2  this is not UTF-8",
  );
});

test("any value under any key gives settings or a ConfigurationError", async () => {
  const words =
    "id plugins params enabled name config tools timeout agent protocols policy profiles profile extends providers models default_model github knowledge extensions mcp_servers workspace constructor";
  const key = fc.constantFrom(...words.split(" "));
  const { section } = fc.letrec((tie) => ({
    section: fc.dictionary(key, tie("value"), { maxKeys: 3 }),
    value: fc.oneof(
      { maxDepth: 5 },
      fc.oneof(fc.constantFrom(null, true, -1, "", "${X}", "\0"), key),
      tie("section"),
      fc.array(tie("value"), { maxLength: 2 }),
    ),
  }));
  const cwd = folder();
  const property = fc.asyncProperty(section, async (given) => {
    const result = await readConfig(given, { cwd, env: {} }).catch((error) => error);
    if (!result.settings) expect(result).toBeInstanceOf(ConfigurationError);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each([
  [
    "models: { defualt: 'a:b' }",
    [':1  models.defualt: is a role of your own. Did you mean "default"?'],
  ],
  ["models: { default: 'a:b', default2: 'a:c', fast: 'a:d' }", []],
  ["persistence: { postgres_base_dsn: a }", ["postgres_base_dsn: is not used"]],
  ["persistence: { postgres_base_dsn: a, default_backend: sqlite }", []],
])("%s is valid, and warns of %j", async (text, warnings) => {
  expect((await read(text)).warnings).toEqual(
    warnings.map((part) => expect.stringContaining(part)),
  );
});
