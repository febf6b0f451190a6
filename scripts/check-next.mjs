// Makes a Next.js application from a tarball, with the manual's route handler and no setting for
// Tenon, and has it run a confined plugin in each way that Next can serve. It needs the npm registry.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { configOf, PLUGIN, pack, startModel } from "./shouting-agent.mjs";

const PACKAGES = ["next@16", "react@19", "react-dom@19", "typescript@5", "@types/react@19"];
const ROUTE = "app/agent/[[...path]]/route.ts";
const NEXT = "node_modules/next/dist/bin/next";
const LISTEN = ["--hostname", "127.0.0.1", "--port", "0"];

const root = fileURLToPath(new URL("..", import.meta.url));
const scratch = fs.mkdtempSync(join(tmpdir(), "tenon-next-"));
const app = join(scratch, "app");
// Next asks a registry for its latest version, and gets this one.
const registry = await listen((_, response) => response.writeHead(404).end());
const env = {
  PATH: process.env.PATH,
  HOME: scratch,
  TENON_HOME: join(scratch, "home"),
  NEXT_TELEMETRY_DISABLED: "1",
  npm_config_registry: `http://127.0.0.1:${registry.address().port}`,
  NO_COLOR: "1",
};
const run = promisify(execFile);

async function listen(respond) {
  const server = createServer(respond);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

function write(path, text) {
  fs.mkdirSync(dirname(join(app, path)), { recursive: true });
  fs.writeFileSync(join(app, path), text);
}

/** The manual's route, with a sign-in. Its answers say which `edition` of the file gave them. */
function writeRoute(edition) {
  const page = fs.readFileSync(join(root, "docs/reference/bundling.md"), "utf8");
  const signIn = `async function signIn(request: Request): Promise<Identity | undefined> {
    return request.headers.get("cookie") === "user=ana" ? { user: "ana" } : undefined;
  }
  export const PUT = () => new Response("${edition}");`;
  write(ROUTE, /```ts\n(.*?)```/s.exec(page)[1].replace(/^declare .*/m, signIn));
}

/** Without `agentUpgrade: false`, Next would look for its security advisories on the internet. */
function writeConfig(settings) {
  const config = { ...settings, experimental: { agentUpgrade: false } };
  write("next.config.mjs", `export default ${JSON.stringify(config)};`);
}

async function build(...flags) {
  await run(process.execPath, [NEXT, "build", ...flags], { cwd: app, env });
}

/** Starts a server, and stops it when `work` is done. */
async function serving(cwd, args, work, variables) {
  const options = { cwd, env: { ...env, ...variables }, stdio: ["ignore", "pipe", "inherit"] };
  const server = spawn(process.execPath, args, options);
  const ended = once(server, "exit");
  try {
    const origin = await new Promise((resolve, reject) => {
      createInterface(server.stdout).on("line", (line) => {
        const found = /http:\/\/127\.0\.0\.1:\d+/.exec(line);
        if (found) resolve(found[0]);
      });
      ended.then(() => reject(new Error("The server ended before it listened.")));
    });
    await work(origin);
  } finally {
    server.kill();
    await ended;
  }
}

/** Begins a thread as a page of the application would, and reads its events to the end. */
async function converse(origin) {
  const threads = `${origin}/agent/v1/agents/shop/threads`;
  const headers = { origin, cookie: "user=ana", "content-type": "application/json" };
  assert.equal((await fetch(threads)).status, 401);
  const begun = await fetch(threads, { method: "POST", headers, body: '{"message":"Shout."}' });
  assert.equal(begun.status, 202);
  const { threadId } = await begun.json();
  const events = await fetch(`${threads}/${threadId}/events?until=idle`, { headers });
  assert.match(await events.text(), /"tenon\.run\.ended".*"IT WORKS confined"/);
}

async function checkBuilds() {
  for (const bundler of ["turbopack", "webpack"]) {
    fs.rmSync(join(app, ".tenon"), { recursive: true, force: true });
    await build(`--${bundler}`);
    assert.ok(!fs.existsSync(join(app, ".tenon")), "The build opened the store.");
    await serving(app, [NEXT, "start", ...LISTEN], converse);
    console.log(`Built with ${bundler}: the route handler answered.`);
  }
}

async function checkStandalone() {
  writeConfig({ output: "standalone" });
  await build();
  const files = ["tenon.json", "plugins", "node_modules"];
  await run("cp", ["-R", ...files, ".next/standalone/"], { cwd: app });
  // Away from the application, whose own node_modules would serve.
  const shipped = join(scratch, "shipped");
  fs.renameSync(join(app, ".next/standalone"), shipped);
  const free = await listen();
  const PORT = `${free.address().port}`;
  await once(free.close(), "close");
  await serving(shipped, ["server.js"], converse, { HOSTNAME: "127.0.0.1", PORT });
  writeConfig();
  console.log("Built standalone, with node_modules copied in: the route handler answered.");
}

async function checkReload(origin) {
  const runtimes = () => fs.readdirSync(join(app, ".tenon/running"));
  const edition = async () => (await fetch(`${origin}/agent/x`, { method: "PUT" })).text();
  await converse(origin);
  const before = runtimes();
  writeRoute("second");
  for (let tries = 0; (await edition()) !== "second"; tries++) {
    assert.ok(tries < 120, "The edit did not take effect.");
    await sleep(500);
  }
  await converse(origin);
  assert.deepEqual(runtimes(), before);
  console.log("Under next dev: it answered before and after an edit, from one runtime.");
}

const model = await startModel();
try {
  write("package.json", "{}");
  write("tenon.json", configOf(model, "standard"));
  write("plugins/shout.ts", PLUGIN);
  writeConfig();
  writeRoute("first");
  const wanted = [await pack(root, scratch), ...PACKAGES, "@types/node@20"];
  await run("npm", ["install", ...wanted], { cwd: app });
  console.log((await run(process.execPath, [NEXT, "--version"], { cwd: app, env })).stdout.trim());
  await checkBuilds();
  await checkStandalone();
  await serving(app, [NEXT, "dev", ...LISTEN], checkReload);
} finally {
  model.close();
  registry.close();
  fs.rmSync(scratch, { recursive: true, force: true });
}
