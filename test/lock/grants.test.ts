// What `tenon plugin add` finds that a plugin needs, and what it writes.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of shells and bundles
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { describeReview } from "../../src/cli/commands/plugin/review.js";
import { grantIn } from "../../src/config/edit/index.js";
import { readConfig } from "../../src/config/index.js";
import { readLock, writeLock } from "../../src/host/lock/lock-file.js";
import { addPlugins } from "../../src/runtime/plugins/install.js";
import { claude, markdown, under } from "../formats/bundle/support.js";
import { command, on } from "../formats/hooks/support.js";
import { needSandbox } from "../sandbox/processes.js";
import { agent } from "../support/agent.js";
import { tenon } from "../support/cli.js";
import { folder } from "../support/folder.js";
import { noTerminal, onTerminal } from "../support/terminal.js";
import { FILES } from "./format-1/files.js";
import { agentWith, inAgent, pinsOf, pluginCode, read } from "./sources.js";

beforeEach(needSandbox);
beforeEach(() => () => void vi.unstubAllEnvs());

const pluginsOf = (dir) => JSON.parse(read(dir, "tenon.json")).plugins;
const withKit = (files, plugins = {}) => agentWith(plugins, under("vendor/kit", claude(files)));
const add = async (dir, grant = ["needed"], source = "vendor/kit") =>
  (await addPlugins(join(dir, source), async () => true, { ...inAgent(dir), grant }))[0];

const agentFile = (fields, prompt = "Work.") => ({
  "agents/a.md": markdown({ description: "Works", ...fields }, prompt),
});
const hook = (line, files = {}) => ({
  "hooks/hooks.json": { hooks: { Stop: on("", command(line)) } },
  ...files,
});
const script = (text, files = {}) =>
  hook('sh "${CLAUDE_PLUGIN_ROOT}/a.sh"', { "a.sh": text, ...files });
const server = (sea, files = {}) => ({ ".mcp.json": { mcpServers: { sea } }, ...files });

test.each([
  ["an agent that only reads and edits", agentFile({ tools: "Read, Edit" }), []],
  ["an agent with no list", agentFile({}), ["net:*", "shell"]],
  ["an agent that bars the web", agentFile({ disallowedTools: "WebFetch, WebSearch" }), ["shell"]],
  [
    "an agent with some commands",
    agentFile({ tools: "Bash(git diff:*), Bash(gh pr *)" }),
    ["net:api.github.com", "shell:gh pr", "shell:git diff"],
  ],
  ["an agent with one site", agentFile({ tools: "WebFetch(domain:a.example)" }), ["net:a.example"]],
  ["an agent with some and with all", agentFile({ tools: "Bash(ls:*), Bash" }), ["shell"]],
  [
    "a hook that only speaks of the network",
    script('# curl https://a.example\necho "Run curl https://b.example"'),
    [],
  ],
  [
    "a hook's library",
    script('. "$(dirname "$0")/lib/b.sh"', {
      "lib/b.sh": 'URL="https://a.example/x"\ncurl -H "Key: $SEA_TOKEN" "$URL"',
    }),
    ["env:SEA_TOKEN", "net:a.example"],
  ],
  ["a hook that fetches what it is given", script('wget "$1"'), ["net:*"]],
  [
    "a hook that uses the workspace's remote",
    script("git fetch origin; gh pr list"),
    ["net:api.github.com"],
  ],
  [
    "a hook's variables",
    script("OWN_KEY=1\necho $OWN_KEY ${SWITCH:-0} ${SEA_LEVEL:-0} $HOME"),
    ["env:SEA_LEVEL"],
  ],
  [
    "a Python hook's module",
    hook("python3 ${CLAUDE_PLUGIN_ROOT}/a.py", {
      "a.py": "import b",
      "b.py": 'urlopen("https://a.example", os.environ["SEA_KEY"])',
    }),
    ["env:SEA_KEY", "net:a.example"],
  ],
  ["a command's shell line", { "commands/c.md": "!`gh pr list`" }, ["net:api.github.com"]],
  [
    "a server's entry",
    server({ url: "${SEA_URL}/mcp", headers: { a: "${SEA_AUTH}", b: "${UNSET:-x}" } }),
    ["env:SEA_AUTH", "env:SEA_URL", "net:sea.example:443"],
  ],
  [
    "a server's script",
    server(
      { command: "node", args: ["${CLAUDE_PLUGIN_ROOT}/s.js"] },
      { "s.js": 'fetch("https://a.example/")' },
    ),
    ["net:a.example"],
  ],
])("the needs of %s", async (_, files, expected) => {
  vi.stubEnv("SEA_LEVEL", "3")
    .stubEnv("SEA_URL", "https://sea.example")
    .stubEnv("GH_TOKEN", undefined)
    .stubEnv("GITHUB_TOKEN", undefined);
  const dir = withKit(files);
  await add(dir);
  expect(pluginsOf(dir).grants?.kit ?? []).toEqual(expected);
});

test("the site that an agent names is not the plugin's without a grant", async () => {
  const { review } = await add(withKit(agentFile({ tools: "WebFetch(domain:a.example)" })), []);
  expect(review.pin.permissions).toEqual(["fs:read", "hooks"]);
  expect(review.stillLacks).toMatchObject([{ permission: "net:a.example" }]);
});

test("with what it needs, a hook file reaches its script, its host and its variable", async () => {
  const site = createServer(({ url }, response) => response.end(`GOT${url}`));
  await once(site.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void site.close());
  vi.stubEnv("SEA_LEVEL", "3");
  const elsewhere = folder({
    "a.sh": `curl -s "http://127.0.0.1:${site.address().port}/$SEA_LEVEL"`,
  });
  const hooks = { SessionStart: on("", command(`sh ${elsewhere}/a.sh`)) };
  const dir = agentWith({}, { "vendor/tide.json": JSON.stringify({ hooks }) });
  const { review } = await add(dir, ["needed"], "vendor/tide.json");
  expect(describeReview(review)).toContain("WARNING: This is on your own machine or network.");
  let told = "";
  const answer = (request) => {
    told = JSON.stringify(request);
    return "Done.";
  };
  await (await agent({ dir, config: { plugins: pluginsOf(dir) }, script: answer })).run();
  expect(told).toContain("GOT/3");
});

test("the user's model keys and whole disk are granted only by name, with a warning", async () => {
  const manifest =
    'permissions: ["env:OPENAI_API_KEY", "env:SEA", "fs:read:/**", "fs:read:/srv/${OPENAI_API_KEY}"]';
  const dir = agentWith({}, { "vendor/kit/plugin.ts": pluginCode("1", { manifest }) });
  const { review } = await add(dir);
  expect(pluginsOf(dir).grants.greeter).toEqual(["env:SEA"]);
  expect(describeReview(review)).toMatch(
    /name it with --grant:\n +env:OPENAI_API_KEY.*\n +WARNING: This is YOUR OWN KEY/,
  );
  const named = await add(dir, ["env:OPENAI_API_KEY", "env:ANTHROPIC_API_KEY"]);
  expect(describeReview(named.review).match(/YOUR OWN KEY/g)).toHaveLength(2);
  expect(pluginsOf(dir).grants.greeter).toHaveLength(3);
});

test("what will not run is named in the review", async () => {
  const servers = "\n  - sea:\n      command: sea";
  const dir = withKit({
    ...server({ command: "docker", args: ["run", "sea"] }),
    ...agentFile({ mcpServers: servers }),
  });
  const shown = describeReview((await add(dir)).review);
  expect(shown).toMatch(/WARNING: MCP server sea .* trusted, which gives it ALL YOUR RIGHTS/);
  expect(shown).toContain("the MCP servers in its front matter never start");
  expect(pluginsOf(dir).trust).toBeUndefined();
  const both = withKit({ "plugin.ts": pluginCode() });
  expect(describeReview((await add(both)).review)).toContain("Tenon runs only plugin.ts");
});

test.each([
  ["neded", 'Did you mean "needed"?'],
  ["trusted", "is a trust level"],
  ["net:https://a.example/x", 'Did you mean "net:a.example"?'],
  ["fs:read:${HOME}", "has a placeholder"],
])("--grant %s is refused, and nothing is written", async (grant, why) => {
  const dir = withKit(agentFile({}));
  await expect(add(dir, [grant])).rejects.toThrow(why);
  expect(existsSync(join(dir, "tenon.lock"))).toBe(false);
});

test("--yes grants nothing, and a person's yes grants what is needed", async ({ skip }) => {
  if (noTerminal) skip(noTerminal);
  const dir = withKit(agentFile({}), { grants: { kit: ["env:MINE"] } });
  const { stdout } = await tenon(dir, ["plugin", "add", "./vendor/kit", "--yes", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject([{ granted: [], needsGrant: ["net:*", "shell"] }]);
  const answer = (text) =>
    onTerminal(dir, "tenon plugin add ./vendor/kit", { typed: [["[y/N]", text]] });
  await answer("n\n");
  expect(pluginsOf(dir).grants.kit).toEqual(["env:MINE"]);
  const updated = await onTerminal(dir, "tenon plugin update");
  expect(updated).toEqual({ code: 0, shown: expect.not.stringContaining("[y/N]") });
  expect((await answer("y\n")).shown).toContain("because the agent a lists no tools");
  expect(pluginsOf(dir).grants.kit).toEqual(["env:MINE", "net:*", "shell"]);
  expect(pinsOf(dir).kit.granted).toEqual(["net:*", "shell"]);
});

test.each([
  ["yaml", "# c\nplugins:\n  enabled: [kit]\n"],
  ["yaml", "# c\nplugins:\n  grants:\n    kit:\n      - model\n"],
  ["yaml", "plugins:\n  grants: # c\n"],
  ["yaml", "# c\nplugins:\n  - name: kit\n"],
  ["yaml", "# c\r\nplugins.grants.kit: [model]\r\n"],
  ["json", '{ /* c */ "plugins.grants": { "other": ["model"] } }'],
  ["json", '{ /* c */ "plugins": [{ "name": "kit" }] }'],
  ["toml", '# c\n[plugins]\nenabled = ["kit"]\n[agent]\n'],
  ["toml", '# c\n[plugins.grants]\nother = ["model"]\n'],
  ["toml", '# c\nplugins.enabled = ["kit"]\n'],
  ["toml", '# c\n[plugins]\ngrants = { other = ["model"] }\n'],
  ["toml", '# c\n[[plugins]]\nname = "kit"\n'],
])("grants are written into %s however it is laid out (%#)", async (type, text) => {
  const file = join(folder({ [`tenon.${type}`]: text }), `tenon.${type}`);
  const grants = ["net:*", "shell:git diff", "fs:read:/a, b: #c"];
  expect(grants.map((grant) => grantIn(file, "kit", grant))).toEqual([true, true, true]);
  expect((await readConfig(file)).settings.plugins.grants.kit.slice(-3)).toEqual(grants);
  expect(readFileSync(file, "utf8")).toMatch(/[#*] c/);
});

test("in YAML, each plugin's grants get a line of their own", () => {
  const file = join(folder({ "tenon.yaml": "plugins:\n  enabled: [a, b]\n" }), "tenon.yaml");
  for (const name of ["a", "b"]) grantIn(file, name, "shell");
  expect(readFileSync(file, "utf8")).toContain("\n  grants:\n    a: [shell]\n    b: [shell]\n");
});

test("a lock of format 1 opens whole, and the parts that it never ran wait for a review", async () => {
  const lock = readFileSync(new URL("format-1/tenon.lock", import.meta.url), "utf8");
  const plugins = { enabled: ["kit", "notify", "own"], grants: { kit: ["shell", "net:*"] } };
  const dir = agentWith(plugins, { ...FILES, "tenon.lock": lock });
  writeLock(dir, readLock(dir));
  expect(read(dir, "tenon.lock")).toBe(lock);

  const start = () => agent({ dir, config: { plugins }, script: () => "Done." });
  const { runtime, logs } = await start();
  const pinned = runtime.plugins().filter(({ name }) => plugins.enabled.includes(name));
  expect(pinned.map(({ status }) => status)).toEqual(["loaded", "loaded", "loaded"]);
  expect(pinned.find(({ name }) => name === "kit").withheld ?? []).toEqual([]);
  expect(logs.join("\n")).toMatch(
    /language servers.*did not run when it was pinned.*tenon plugin update kit/,
  );

  expect((await add(dir, [])).status).toBe("updated");
  expect(pinsOf(dir).own).toEqual(JSON.parse(lock).plugins.own);
  expect((await start()).logs.join("\n")).not.toContain("when it was pinned");
});

test("the review names the options in front matter that have no effect", async () => {
  const dir = withKit({
    ...agentFile({ tools: "Read", model: "haiku", maxTurns: 3, permissionMode: "plan" }),
    "skills/s/SKILL.md": markdown({ description: "Looks", context: "fork" }, "Look."),
    "commands/c.md": markdown({ description: "Does" }, "Do."),
  });
  expect(describeReview((await add(dir)).review)).toMatch(
    /Options with no effect:\n +context in the front matter of skills\n +maxTurns, permissionMode in the front matter of agents\n/,
  );
});
