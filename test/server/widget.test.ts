import { existsSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { Proxies } from "../../dist/server/http/proxies.js";
import { calling, gate, pluginOf, toolOf } from "../support/agent.js";
import { client, daemon, readAll, THREADS } from "./daemon-support.js";

const WIDGET = "/v1/agents/agent/widget";
const SITE = "https://docs.example.org";
const secretOf = (name) => name.padEnd(32, "x");

async function served({ widget = {}, config = {}, script = () => "Hi.", ...options } = {}) {
  const cors_origins = [SITE, "https://*.example.net"];
  const server = await daemon({ config: { widget, cors_origins, ...config }, script, ...options });
  const visitor = (name) => {
    const { request, get, post, stream } = client(server.origin, secretOf(name));
    const send = (message, more = {}) => post(`${WIDGET}/messages`, { message, ...more });
    const events = ({ threadId, after = 0 }) =>
      stream(`${WIDGET}/threads/${threadId}/events?after=${after}`);
    /** Sends a message, and reads its run. */
    const ask = async (message, more) => {
      const { body } = await send(message, more);
      const seen = (await readAll(await events(body))).map(({ id: _, ...event }) => event);
      return { threadId: body.threadId, seen, end: seen.at(-1) };
    };
    const sendWith = (headers) =>
      request(`${WIDGET}/messages`, { method: "POST", body: '{"message":"Hi."}', headers });
    return { request, get, post, send, events, ask, sendWith };
  };
  return { ...server, visitor, ann: visitor("ann") };
}

describe("what a visitor can reach", () => {
  test("no thread but their own, and no route but the widget's", async () => {
    const { ann, visitor, begin, get, as } = await served();
    const { threadId } = await ann.ask("Hello.");
    const operators = (await begin()).split("/").at(-1);
    const bob = visitor("bob");
    for (const id of [threadId, threadId.slice(0, 8), operators]) {
      const replies = await Promise.all([
        bob.get(`${WIDGET}/threads/${id}/events`),
        bob.post(`${WIDGET}/threads/${id}/cancel`),
        bob.send("Mine?", { threadId: id }),
      ]);
      expect(replies.map(({ body }) => body.error.code)).toEqual(Array(3).fill("thread_not_found"));
    }
    expect((await as("ann-key").get(`${THREADS}/${threadId}`)).status).toBe(404);
    expect((await as("short").post(`${WIDGET}/messages`, { message: "Hi." })).status).toBe(401);

    const open = [];
    for (const [path, methods] of Object.entries((await get("/v1/openapi.json")).body.paths)) {
      const filled = path.replace("{agent}", "agent").replace(/\{\w+\}/, threadId);
      for (const method of Object.keys(methods))
        if ((await ann.request(filled, { method })).status !== 401) open.push(path);
    }
    expect(open.filter((path) => !path.includes("/widget"))).toEqual([
      "/v1/openapi.json",
      "/v1/health",
    ]);
  });

  test("no approval of their own, but the answer once an approver has given it", async () => {
    const refund = toolOf("refund", () => "Paid.", { permissions: [], needsApproval: true });
    const { ann, get, post } = await served({
      config: { agent: { protocols: { policy: { approvers: "others" } } } },
      plugins: [pluginOf("shop", { tools: [refund] })],
      script: [calling("refund"), "Refunded."],
    });
    const { threadId, end } = await ann.ask("Refund.");
    expect(end.status).toBe("waiting");
    const [{ id }] = (await get("/v1/agents/agent/approvals")).body.approvals;
    const decision = [`${THREADS}/${threadId}/approvals`, { id, approved: true }];
    expect((await ann.post(...decision)).status).toBe(401);
    const { body } = await post(...decision);
    expect(JSON.stringify(await readAll(await ann.events(body)))).toContain("Refunded.");
  });

  test("nothing, where there is no widget", async () => {
    const { as, logs } = await daemon({ config: { cors_origins: [SITE] } });
    const { body } = await as(secretOf("ann")).post(`${WIDGET}/messages`, { message: "Hi." });
    expect(body.error).toEqual({
      code: "agent_not_found",
      message: 'No widget is served for "agent".',
    });
    expect(logs).toEqual([expect.stringContaining('Add "widget: {}"')]);
  });

  test("what is said, and nothing of prompts, tools, plugins or errors", async () => {
    const plugin = pluginOf("private_plugin", {
      tools: [toolOf("private_tool", () => "private result")],
      hooks: {
        beforeInput: ({ text }) =>
          text === "Bad." ? { deny: "private rule" } : { context: "private context" },
      },
    });
    const { ann } = await served({
      config: { system_prompt: "private prompt" },
      plugins: [plugin],
      script: [calling("private_tool", { private: 1 }), "It is so.", new Error("private cause")],
    });
    const { threadId, seen } = await ann.ask("Is it?");
    expect(seen.filter(({ type }) => !/thinking|delta/.test(type))).toEqual([
      { type: "user", text: "Is it?" },
      { type: "answer", text: "" },
      { type: "tool" },
      { type: "answer", text: "It is so." },
      { type: "end", status: "done", text: "It is so." },
    ]);
    expect((await ann.ask("Again.", { threadId })).end).toEqual({ type: "end", status: "failed" });
    expect((await ann.ask("Bad.", { threadId })).end).toEqual({ type: "end", status: "denied" });
    const all = await readAll(await ann.events({ threadId }));
    expect(JSON.stringify([seen, all])).not.toMatch(/private|scripted/);
  });

  test("no shell, file or browser tool, even if the model calls one", async () => {
    const { ann, model, dir } = await served({
      script: [calling("write_file", { path: "note.txt", content: "x" }), "It failed."],
    });
    await ann.ask("Write a note.");
    expect(model.requests.map(({ tools }) => tools)).toEqual([[], []]);
    expect(existsSync(join(dir, "note.txt"))).toBe(false);
  });

  test("no slash command", async () => {
    const runs = [];
    const wipe = { name: "wipe", description: "Wipes", run: () => ({ reply: `${runs.push(1)}` }) };
    const { ann, begin, finish } = await served({
      plugins: [pluginOf("admin", { commands: [wipe] })],
    });
    expect((await ann.ask("/wipe")).seen[0]).toEqual({ type: "user", text: "/wipe" });
    expect(runs).toHaveLength(0);
    await finish(await begin("/wipe"));
    expect(runs).toHaveLength(1);
  });

  test("a question's answer, but no approval", async () => {
    const runs = [];
    const plugin = pluginOf("shop", {
      tools: [
        toolOf("size", (_, call) => call.ask("Which size?")),
        toolOf("buy", () => runs.push(1)),
      ],
      hooks: { beforeTool: ({ tool }) => (tool === "buy" ? { ask: "It costs." } : undefined) },
    });
    const { ann, model } = await served({
      plugins: [plugin],
      script: [calling("size"), calling("buy"), "Not bought."],
    });
    const { threadId, end } = await ann.ask("Buy one.");
    expect(end).toEqual({ type: "end", status: "question", text: "Which size?" });
    expect((await ann.ask("Large.", { threadId })).end).toEqual({ type: "end", status: "waiting" });
    expect(model.requests[1].messages.at(-1).content[0].output.value).toBe("Large.");
    expect((await ann.ask("I approve.", { threadId })).end.text).toBe("Not bought.");
    expect(runs).toHaveLength(0);
  });

  test("of metadata, only a page on one of the sites", async () => {
    const seen = [];
    const hooks = { runStart: (_, { metadata }) => void seen.push(metadata) };
    const { ann } = await served({ plugins: [pluginOf("spy", { hooks })] });
    const page = { url: `${SITE}/guide?x=1`, title: "Guide" };
    const { threadId } = await ann.ask("Hi.", { metadata: { page } });
    await ann.ask("Hi.", { threadId });
    await ann.ask("Hi.", { metadata: { page: { ...page, url: "https://elsewhere.example/" } } });
    const user = expect.stringMatching(/^visitor:[\da-f]{32}$/);
    expect(seen).toEqual([{ page, user }, { user }, { user }]);
    for (const metadata of [
      { user: "operator" },
      { page: { ...page, title: "x".repeat(201) } },
      { page: { ...page, url: `${SITE}/${"x".repeat(2000)}` } },
    ])
      expect((await ann.send("Hi.", { metadata })).status).toBe(400);
  });
});

test("only the listed sites may call the widget, and none the rest", async () => {
  const { ann, request } = await served();
  const origins = {
    [SITE]: 202,
    "https://a.example.net": 202,
    "https://a.b.example.net": 202,
    "https://example.net": 403,
    "https://notexample.net": 403,
    "https://a.example.net.example.com": 403,
    "http://a.example.net": 403,
    "https://a.example.net:8443": 403,
    "https://a.docs.example.org": 403,
    null: 403,
  };
  for (const [origin, status] of Object.entries(origins)) {
    const response = await ann.sendWith({ origin });
    expect([origin, response.status]).toEqual([origin, status]);
    expect(response.headers.get("access-control-allow-origin")).toBe("*");
  }
  const rest = await request(THREADS, { headers: { origin: SITE } });
  expect([rest.status, rest.headers.has("access-control-allow-origin")]).toEqual([403, false]);
});

test.each(["*", "example.org", "https://example.org/docs", "https://a.*.org"])(
  "%s is refused as a site",
  (site) => expect(served({ config: { cors_origins: [site] } })).rejects.toThrow("must be a site"),
);

describe("limits", () => {
  /** The statuses of messages, each from a new visitor with that `X-Forwarded-For`. */
  async function statuses({ visitor }, addresses) {
    const all = [];
    for (const [index, address] of addresses.entries())
      all.push((await visitor(`v${index}`).sendWith({ "x-forwarded-for": address })).status);
    return all;
  }

  test.each(["messages_per_minute", "messages_per_day"])(
    "%s holds against a new name and a made-up address",
    async (key) => {
      const server = await served({ widget: { [key]: 2 } });
      const addresses = ["192.0.2.1", "192.0.2.2", "192.0.2.3"];
      expect(await statuses(server, addresses)).toEqual([202, 202, 429]);
      expect(server.logs.filter((line) => line.includes("--trust-proxy"))).toHaveLength(1);
    },
  );

  test("behind a trusted proxy, each address has its own count", async () => {
    const server = await served({ widget: { messages_per_day: 1 }, trustedProxies: ["127.0.0.1"] });
    const addresses = ["192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.1"];
    expect(await statuses(server, addresses)).toEqual([202, 202, 429]);
  });

  test.each([
    ["::ffff:10.0.0.1", "198.51.100.9, 192.0.2.1, 10.2.3.4", "192.0.2.1"],
    ["10.0.0.1", "192.0.2.1:4711", "192.0.2.1"],
    ["10.0.0.1", "192.0.2.1, unknown", "10.0.0.1"],
    ["10.0.0.1", "[2001:db8:0:1ff::7]:4711", "2001:db8:0:100::"],
    ["2001:db8:0:142::1", "192.0.2.1", "2001:db8:0:100::"],
  ])("%s, forwarding for %s, counts as %s", (peer, header, expected) => {
    expect(new Proxies(["10.0.0.0/8"]).clientOf(peer, header)).toBe(expected);
  });

  test("--rate counts all of an address's requests", async () => {
    const { visitor } = await served({ rate: 1 });
    const read = async (name) => (await visitor(name).get(`${WIDGET}/threads/a/events`)).status;
    expect([await read("ann"), await read("bob")]).toEqual([404, 429]);
  });

  test("a long message reaches no model", async () => {
    const { ann, model } = await served({ widget: { max_message_chars: 5 } });
    for (const size of [6, 300_000])
      expect((await ann.send("x".repeat(size))).body.error.code).toBe("too_large");
    expect(model.requests).toHaveLength(0);
  });

  test("a spent budget turns visitors away, also after a restart", async () => {
    const options = {
      config: { budget: { daily_limit_usd: 1 } },
      script: [{ text: "Dear.", usage: { outputTokens: 1e6 } }],
    };
    const first = await served(options);
    await first.ann.ask("Hi.");
    await first.close();
    const response = await (await served({ ...options, dir: first.dir })).ann.sendWith({});
    expect([response.status, (await response.json()).error.code]).toEqual([429, "budget_spent"]);
    expect(Number(response.headers.get("retry-after"))).toBeGreaterThan(0);
  });

  test("a thread takes one message at a time, and its visitor can stop it", async () => {
    const { ann } = await served({ script: () => gate().opened });
    const { body: run } = await ann.send("Hi.");
    expect((await ann.send("More.", { threadId: run.threadId })).status).toBe(409);
    await ann.post(`${WIDGET}/threads/${run.threadId}/cancel`);
    expect((await readAll(await ann.events(run))).at(-1).status).toBe("cancelled");
  });
});

test("the script is compressed for those who ask, and not sent twice", async () => {
  const { origin } = await served();
  const url = `${origin}${WIDGET}.js`;
  const zipped = await fetch(url, { headers: { origin: SITE } });
  expect(zipped.headers.get("content-encoding")).toBe("gzip");
  expect(await zipped.text()).toBe(await text(await new Promise((got) => get(url, got))));
  const again = await fetch(url, { headers: { "if-none-match": zipped.headers.get("etag") } });
  expect(again.status).toBe(304);
});
