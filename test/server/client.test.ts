import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createClient, RequestError } from "tenon-agent/client";
import { expect, test } from "vitest";
import { clientSource, FILE } from "../../scripts/write-client.mjs";
import { readMessages } from "../../src/client/events.js";
import { gate } from "../support/agent.js";
import { folder } from "../support/folder.js";
import { serve } from "../support/providers/scripted-server.js";
import { daemon } from "./daemon-support.js";
import { at, mounted, settle } from "./mounted-support.js";

const SSE = { "content-type": "text/event-stream" };

test('every route has a method, with the types of today ("npm run docs" writes them)', async () => {
  const client = (await mounted()).as("ann");
  const document = await client.getOpenApi();
  const ids = Object.values(document.paths).flatMap((methods) =>
    Object.values(methods).map((it) => it.operationId),
  );
  expect(Object.keys(client)).toEqual(ids);
  expect(readFileSync(FILE, "utf8")).toBe(clientSource(document));
});

test("its types check a page's code, with none of Node's", () => {
  const root = fileURLToPath(new URL("../..", import.meta.url));
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "nodenext",
    types: [],
    lib: ["ES2023", "DOM"],
  };
  const dir = folder({
    "node_modules/.keep": "",
    "tsconfig.json": JSON.stringify({ compilerOptions, files: ["page.mts"] }),
    "page.mts": `import { createClient } from "tenon-agent/client";
      const client = createClient({ url: "/agent", token: async () => "t" });
      const names: string[] = (await client.listAgents()).agents.map(({ name }) => name);
      for await (const { seq } of client.streamEvents({ agent: "a", thread: "t" })) seq.toFixed();
      const chat = { model: "a", messages: [{ role: "user" as const, content: "Hi" }] };
      (await client.createChatCompletion(chat)).choices;
      (await client.createChatCompletion({ ...chat, stream: true })).body;
      // @ts-expect-error
      client.createThread({ agent: "a" });
      // @ts-expect-error
      client.listThreads({ agent: "a", status: "gone" });
      // @ts-expect-error
      (await client.getThread({ agent: "a", thread: "t" })).tags;`,
  });
  symlinkSync(root, join(dir, "node_modules/tenon-agent"));
  const tsc = join(root, "node_modules/.bin/tsc");
  expect(execFileSync("sh", ["-c", '"$0" -p . || true', tsc], { cwd: dir, encoding: "utf8" })).toBe(
    "",
  );
});

test("a token is asked for each time, and errors have codes", async () => {
  const { origin } = await daemon({ script: () => "Hi." });
  const tokens = ["ann-key", "bob-key", "stale"];
  const client = createClient({ url: `${origin}/`, token: async () => tokens.shift() });
  const begun = await client.createThread({ agent: "agent", message: "Hello" });
  const error = await client.getThread(at(begun)).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(RequestError);
  expect(error).toMatchObject({ status: 404, code: "thread_not_found" });
  await expect(client.listAgents()).rejects.toMatchObject({ code: "unauthorized" });
  await expect(client.getThread(at(".."))).rejects.toThrow('needs "thread"');
  await expect(client.listThreads({ agent: "agent", limt: 1 })).rejects.toThrow('no "limt"');

  const site = await serve((_, response) =>
    response.writeHead(200, { "content-type": "text/html" }).end(),
  );
  await expect(createClient({ url: site }).listAgents()).rejects.toThrow("Check the client's url");
  await expect(settle(createClient({ url: site }), "t")).rejects.toThrow("Check the client's url");
});

test("a run is followed through a restart of the server, each event once", async () => {
  const first = await daemon({ script: () => gate().opened });
  const client = createClient({ url: first.origin, token: "ann-key" });
  const begun = await client.createThread({ agent: "agent", message: "Hello" });
  const opened = gate();
  const following = settle(client, begun, { onConnection: opened.open });
  await opened.opened;
  await first.close();
  await expect(settle(client, begun, { retrySeconds: 0 })).rejects.toMatchObject({
    code: "unreachable",
  });
  await daemon({ dir: first.dir, port: Number(new URL(first.origin).port), script: ["Back."] });
  const events = await following;
  expect(events.at(-1).data).toMatchObject({ status: "done", text: "Back." });
  expect(events.filter(({ type }) => type === "tenon.message.user")).toHaveLength(1);
});

test("messages are whole, wherever the bytes are cut", async () => {
  const bytes = Buffer.from(":\n\nid: 1\ndata: é😀\n\ndata: a\r\ndata: b\r\n\r\ndata: cut off");
  const body = ReadableStream.from([...bytes].map((byte) => Uint8Array.of(byte)));
  const read = [];
  for await (const { id, data } of readMessages(new Response(body))) read.push([id, data]);
  expect(read).toEqual([
    ["1", "é😀"],
    [undefined, "a\nb"],
  ]);
});

test("a stream that is cut short goes on after its last event, until a refusal that will not pass", async () => {
  const asked = [];
  const replies = [
    (response) => response.writeHead(200, SSE).end('id: 4\ndata: "one"\n\nid: 5\ndata: "ha'),
    (response) => response.writeHead(502).end("<h1>Bad gateway</h1>"),
    (response) => response.writeHead(200, SSE).end('id: 5\ndata: "two"\n\n'),
    (response) => response.destroy(),
    (response) => response.writeHead(401).end('{"error":{"code":"unauthorized","message":"No."}}'),
  ];
  const url = await serve((request, response) => {
    asked.push(/after=(\d+)/.exec(request.url)?.[1]);
    replies.shift()(response);
  });
  const seen = [];
  const onConnection = (isOpen) => seen.push(isOpen);
  const events = createClient({ url }).streamEvents(
    { ...at("t"), until: "idle" },
    { onConnection },
  );
  const read = async () => {
    for await (const event of events) seen.push(event);
  };
  await expect(read()).rejects.toMatchObject({ code: "unauthorized", message: "No." });
  expect(seen).toEqual([true, "one", false, false, true, "two", false, false]);
  expect(asked).toEqual([undefined, "4", "4", "5", "5"]);
});

test("aborting ends a stream quietly, with no event after", async () => {
  const url = await serve((_, response) =>
    response.writeHead(200, SSE).write("data: 1\n\ndata: 2\n\n"),
  );
  const stop = new AbortController();
  const seen = [];
  for await (const event of createClient({ url }).streamEvents(at("t"), { signal: stop.signal })) {
    seen.push(event);
    stop.abort();
  }
  expect(seen).toEqual([1]);
});
