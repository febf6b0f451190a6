import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterEach, expect, test, vi } from "vitest";
import { installationOf } from "../../../src/formats/mcp/installers.js";
import { registry } from "../../lock/sources.js";
import { needSandbox } from "../../sandbox/processes.js";
import { calling } from "../../support/agent.js";
import { folder, writeFiles } from "../../support/folder.js";
import { bundled, claude } from "../bundle/support.js";
import { commandServer, listen, tool } from "./servers.js";

const TOOLS = fileURLToPath(new URL("../../../python/.venv/bin", import.meta.url));
const NPM = "net:registry.npmjs.org:443";
const PYPI = ["net:pypi.org:443", "net:files.pythonhosted.org:443"];
const MIRROR = "net:mirror.example.org:443";

afterEach(() => void vi.unstubAllEnvs());

function withoutRegistries(files = {}) {
  for (const key of Object.keys(process.env)) {
    if (/^(npm_config_|bun_|yarn_|uv_|pip_|goproxy|xdg_config)/i.test(key))
      vi.stubEnv(key, undefined);
  }
  vi.stubEnv("HOME", folder(files));
}

const PIP_CONF = { ".config/pip/pip.conf": "[global]\r\nindex-url = https://pypi.org/simple/\r\n" };

test.each<[string, object, string[] | undefined]>([
  ["npx -y a@1", {}, [NPM]],
  ["sh -c cd x && /usr/bin/bunx a", {}, [NPM]],
  [
    "pnpm dlx a",
    {
      ".npmrc":
        '; registry=https://no.example.org\r\nregistry = "https://u:p@mirror.example.org/"\r\n',
    },
    [MIRROR],
  ],
  ["npx @co/a", { ".npmrc": "\uFEFF@co:registry=https://mirror.example.org" }, [MIRROR]],
  ["npx --registry=https://mirror.example.org a", {}, [MIRROR]],
  ["uv --directory x run a.py", PIP_CONF, PYPI],
  ["uvx --from git+https://git.example.org/a a", PIP_CONF, [...PYPI, "net:git.example.org:443"]],
  [
    "pipx run a",
    { ".config/uv/uv.toml": "[[index]]\nurl = 'https://mirror.example.org'\ndefault = true" },
    [MIRROR],
  ],
  ["node npx.js", {}, undefined],
])("%s with %j needs %j", (line, files, hosts) => {
  withoutRegistries(files);
  const installation = installationOf({ name: "s", command: line.split(" ") });
  expect(installation?.hosts).toEqual(hosts);
  expect(JSON.stringify(installation ?? {})).not.toContain("u:p@");
});

/** Starts it twice, and has its registry go away in between. */
async function expectInstalledOnce(command, args, hosts, stop) {
  const bundle = claude({ ".mcp.json": { s: { command, args } } });
  const refused = await bundled(bundle);
  for (const host of hosts) expect(refused.said()).toContain(host);
  const options = { settings: { grants: { kit: hosts } }, script: [calling("s_ping"), "Done."] };
  const first = await bundled(bundle, options);
  expect(first.said()).toContain("MCP server s installs itself");
  await first.runtime.close();
  stop();
  const { run, said } = await bundled(bundle, { ...options, dir: first.dir });
  expect((await run()).results).toEqual([{ output: "ping" }]);
  expect(said()).toBe("");
}

const hostOf = (url) => `net:${new URL(url).host}`;

test("npx installs a server from the user's registry alone, and then starts it from its cache", async (context) => {
  await needSandbox(context);
  const { url, publish, stop } = await registry();
  const source = `#!/usr/bin/env node${commandServer([tool("ping")])}`;
  publish("pinger", "1.0.0", { bin: "index.js" }, { "index.js": source });
  await expectInstalledOnce("npx", ["pinger@latest"], [hostOf(url)], stop);
}, 120_000);

const PINGER = `import json, sys
def main():
    for line in sys.stdin:
        request = json.loads(line)
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
            "tools/list": {"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]},
        }.get(request["method"], {"content": [{"type": "text", "text": "ping"}]})
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
`;

test("uvx does the same", async (context) => {
  await needSandbox(context);
  context.skip(!existsSync(join(TOOLS, "uvx")), "uv is not in python/.venv. .ci/run installs it.");
  const [dir, wheel, info] = [folder(), "pinger-1.0-py3-none-any.whl", "pinger-1.0.dist-info"];
  writeFiles(dir, {
    "pinger.py": PINGER,
    [`${info}/METADATA`]: "Metadata-Version: 2.1\nName: pinger\nVersion: 1.0\n",
    [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${info}/entry_points.txt`]: "[console_scripts]\npinger = pinger:main\n",
    [`${info}/RECORD`]: "",
  });
  execFileSync("python3", ["-m", "zipfile", "-c", wheel, "pinger.py", info], { cwd: dir });
  const { origin, server } = await listen(({ url }, response) => {
    if (url === `/${wheel}`) return void response.end(readFileSync(join(dir, wheel)));
    if (url !== "/simple/pinger/") return void response.writeHead(404).end();
    response
      .writeHead(200, { "content-type": "text/html" })
      .end(`<a href="/${wheel}">${wheel}</a>`);
  });
  withoutRegistries({ ".config/pip/pip.conf": `[global]\nindex-url = ${origin}/simple` });
  vi.stubEnv("PATH", `${TOOLS}${delimiter}${process.env.PATH}`);
  await expectInstalledOnce("uvx", ["pinger"], [hostOf(origin)], () =>
    server.close().closeAllConnections(),
  );
}, 120_000);
