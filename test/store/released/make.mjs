// Makes the files beside it with a built checkout of Tenon. See README.md.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { startPostgres } from "../../support/postgres.js";

const [checkout, pgDump] = process.argv.slice(2).map((path) => resolve(path));
const hasUsers = process.argv[4] === "users";
const prefix = hasUsers ? "users-" : "";
const { createRuntime } = await import(join(checkout, "dist/index.js"));
const HERE = import.meta.dirname;
const DIR = "/tmp/agent";

// Without the core tools, a change in their descriptions is no difference in a replay.
const GROUPS = "file_ops execution websearch datetime ask_user finish_task task".split(" ");
const CONFIG = {
  providers: { mock: { type: "openai-compatible", base_url: "${MODEL_URL}" } },
  models: { default: "mock:scripted", embedding: "mock:embedding" },
  agent: { protocols: { memory: { enabled: true }, planner: { routing: "always_direct" } } },
  persistence: { default_backend: "${BACKEND:-sqlite}", postgres_base_dsn: "${DSN}" },
  tools: Object.fromEntries(GROUPS.map((group) => [group, { enabled: false }])),
};

const run = async (program, ...args) =>
  (await promisify(execFile)(program, args, { cwd: DIR })).stdout;
const tenon = (...args) => run(process.execPath, join(checkout, "dist/cli/main.js"), ...args);

const call = (id, name, args) => ({
  tool_calls: [{ index: 0, id, function: { name, arguments: JSON.stringify(args) } }],
});

function replyTo(messages) {
  const said = messages.findLast(({ role }) => role === "user").content;
  const id = `call_${messages.length}`;
  if (said.includes("user_message")) {
    const fact = { text: "The user builds a shed.", tags: ["project"], replaces: [] };
    const facts = JSON.parse(said).user_message.includes("shed") ? [fact] : [];
    return { content: JSON.stringify({ facts }) };
  }
  if (messages.at(-1).role === "tool") return { content: "They are in stock." };
  const asked = messages.findLast(({ content }) => /^(Any|Order|Never|I build)/.test(content));
  if (asked.content.startsWith("Any")) return call(id, "stock", { item: "nails" });
  return asked.content.startsWith("Order") ? call(id, "pay", { sum: 9 }) : { content: "Noted." };
}

const model = createServer(async (request, response) => {
  const { input, messages } = await json(request);
  if (input) {
    const data = input.map((text) => ({ embedding: [text.length, text.charCodeAt(0)] }));
    return response.end(JSON.stringify({ data }));
  }
  if (messages.at(-1).content === "Think hard.") return model.emit("stalled");
  const delta = replyTo(messages);
  const choices = [{ index: 0, delta, finish_reason: delta.tool_calls ? "tool_calls" : "stop" }];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n`);
});

async function converse() {
  const runtime = await createRuntime({ config: join(DIR, "tenon.json") });
  const say = (threadId, text) => runtime.run(text, { threadId, tags: ["shop"] }).result;
  await say("history", "Any nails?");
  await say("history", "Order them.");
  await runtime.cancel("history");
  const cancelled = once(model, "stalled").then(() => runtime.cancel("history"));
  await Promise.all([say("history", "Think hard."), cancelled]);
  await say("history", "Order them after all.");
  await say("history", "Never mind.");
  await say("memory", "I build a shed.");
  await say("waiting", "Order nails.");
  await runtime.close();
}

async function converseAsUsers() {
  const runtime = await createRuntime({ config: join(DIR, "tenon.json") });
  const say = (threadId, text, metadata) => runtime.run(text, { threadId, metadata }).result;
  await say("ana-in-code", "I build a shed. ANAS-WORDS", { user: "ana" });
  await say("ana-later", "Never mind. ANAS-WORDS");
  await say("ana-later", "Order nails.", { user: "ana" });
  await say("number", "I build a shed.", { user: 7 });
  await say("nobody", "Never mind.");
  await runtime.close();

  const env = { ...process.env, TENON_TOKEN: "the-operators", TENON_TOKENS: "ana:anas-token" };
  const args = [join(checkout, "dist/cli/main.js"), "serve", "--port", "0", "--json"];
  const server = spawn(process.execPath, args, { cwd: DIR, env });
  const [line] = await once(createInterface(server.stdout), "line");
  const threads = `${JSON.parse(line).url}/v1/agents/agent/threads`;
  const headers = { authorization: "Bearer anas-token", "content-type": "application/json" };
  const body = JSON.stringify({ message: "Never mind. ANAS-WORDS" });
  const { threadId } = await (await fetch(threads, { method: "POST", headers, body })).json();
  await (await fetch(`${threads}/${threadId}/events?until=idle`, { headers })).text();
  server.kill();
  await once(server, "exit");
}

await once(model.listen(0, "127.0.0.1"), "listening");
process.env.MODEL_URL = `http://127.0.0.1:${model.address().port}/v1`;
process.env.TENON_HOME = join(DIR, ".home");
const postgres = await startPostgres();
mkdirSync(DIR);
try {
  cpSync(join(HERE, "agent/vendor"), join(DIR, "vendor"), { recursive: true });
  writeFileSync(join(DIR, "tenon.json"), JSON.stringify(CONFIG, null, 2));
  await tenon("plugin", "add", "./vendor/shop.ts", "--yes");
  for (const name of hasUsers ? [] : ["tenon.json", "tenon.lock"])
    cpSync(join(DIR, name), join(HERE, "agent", name));

  const makeThreads = hasUsers ? converseAsUsers : converse;
  await makeThreads();
  if (!hasUsers)
    writeFileSync(join(HERE, "history.jsonl"), await tenon("threads", "export", "history"));
  writeFileSync(join(HERE, `${prefix}sqlite.db`), readFileSync(join(DIR, ".tenon/tenon.db")));

  Object.assign(process.env, { BACKEND: "postgresql", DSN: `${postgres.dsn}/tenon` });
  await tenon("db", "init");
  await makeThreads();
  const dump = await run(
    pgDump,
    "--inserts",
    "--no-owner",
    "--exclude-schema=tenon_jobs",
    process.env.DSN,
  );
  writeFileSync(join(HERE, `${prefix}postgres.sql`), dump);
} finally {
  model.close().closeAllConnections();
  await postgres.stop();
  rmSync(DIR, { recursive: true });
}
