import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { getRequestListener } from "@hono/node-server";
import {
  createMcpHandler,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { replay } from "tenon-agent/testing";
import { describe, expect, test } from "vitest";
import { calling, finish } from "../../support/agent.js";
import { askingServer } from "./asking-server.mjs";
import { agentWith, listen } from "./servers.js";

const PROGRAM = fileURLToPath(new URL("asking-server.mjs", import.meta.url));
const stdio = async () => ({ command: [process.execPath, PROGRAM, "stdio"] });
const served = async (fetch) => ({
  url: (await listen(getRequestListener(fetch, { overrideGlobalObjects: false }))).origin,
});
const modern = (note?) =>
  served(createMcpHandler(() => askingServer(note), { legacy: "reject" }).fetch);
function earlier() {
  const sessions = new Map();
  return served(async (request) => {
    const id = request.headers.get("mcp-session-id") ?? `${sessions.size}`;
    if (!sessions.has(id)) {
      sessions.set(
        id,
        new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id }),
      );
      await askingServer().connect(sessions.get(id));
    }
    return sessions.get(id).handleRequest(request);
  });
}

/** The model makes the call that the prompt names, and then says what came of it. */
async function agentOn(server, options = {}) {
  const reply = ({ messages }) => {
    const { role, content } = messages.at(-1);
    return role === "tool"
      ? content[0].output.value
      : calling(...JSON.parse(content[0].text ?? content));
  };
  const made = await agentWith([{ name: "s", ...server }], { script: reply, ...options });
  return {
    ...made,
    call: (tool, args = {}, more = {}) => made.run(JSON.stringify([`s_${tool}`, args]), more),
    async answer(waiting, ...answers) {
      let last = waiting;
      for (const text of answers)
        last = await finish(made.runtime.answer(last.pending[0].id, text));
      return last;
    },
  };
}

const booked = (who, content) => [who, { action: "accept", content }];

describe.each([
  ["stdio", stdio],
  ["HTTP of 2025", earlier],
  ["HTTP of 2026", modern],
])("over %s", (_, start) => {
  test("a form is asked field by field, until each answer fits, and can be refused", async () => {
    const { call, answer, runtime, dir } = await agentOn(await start());
    const first = await call("form");
    expect(first.pending[0].question).toMatch(/s asks: Book for you\?\n\(1 of 3\) seats \[a whole/);
    const again = await answer(first, "12");
    expect(again.pending[0].question).toMatch(/does not fit: 12 is greater than 9/);
    const meal = await answer(again, "skip", "2");
    expect(meal.pending[0].question).toContain('meal [one of: Vegan; "skip" for "v"]');
    const done = await answer(meal, "steak", "vegan", "nobody", "skip");
    expect(JSON.parse(done.text)).toEqual(booked("you", { seats: 2, meal: "v" }));

    for (const action of ["decline", "cancel"])
      expect(JSON.parse((await answer(await call("form"), "1", action)).text)[1]).toEqual({
        action,
      });
    const pay = await call("pay");
    expect(pay.pending[0].question).toMatch(/trust pay.example.org.*\nhttps:..pay.example.org.1/);
    expect(JSON.parse((await answer(pay, "done")).text)[1]).toEqual({ action: "accept" });

    const events = await runtime.threads.events(done.threadId);
    expect((await replay(events, { config: join(dir, "tenon.json") })).difference).toBeUndefined();
  });

  test("each thread gets its own call's question, while others wait", async () => {
    const { call, answer } = await agentOn(await start());
    const ana = await call("book", { who: "ana" });
    const [ben, cy] = await Promise.all([
      call("book", { who: "ben", wait: 50 }),
      call("book", { who: "cy" }),
    ]);
    for (const [who, waiting, seats] of [
      ["ben", ben, 2],
      ["ana", ana, 1],
      ["cy", cy, 3],
    ]) {
      expect(waiting.pending[0].question).toContain(`Book for ${who}?`);
      expect(JSON.parse((await answer(waiting, `${seats}`)).text)).toEqual(booked(who, { seats }));
    }
  });
});

test("a question that could be another thread's is put to nobody", async () => {
  const { call } = await agentOn(await stdio());
  const ana = await call("book", { who: "ana" });
  const ben = await call("look", { who: "ben" });
  expect([ana.status, ben.status]).toEqual(["waiting", "done"]);
  expect(ben.text).toContain("cannot tell which call");
  expect((await call("look", { who: "ben" })).pending[0].question).toContain("Book for ben?");
});

test("a call that is refused until an address was opened is made again then", async () => {
  const { call, answer } = await agentOn(await stdio());
  expect((await answer(await call("locked"), "done")).text).toBe('"open"');
});

test("after a restart, a server of 2026 takes the answer, and its first request is not repeated", async () => {
  const calls = [];
  const server = await modern((who) => calls.push(who));
  const before = await agentOn(server);
  const waiting = await before.call("book");
  await before.runtime.close();
  const { answer } = await agentOn(server, { dir: before.dir });
  expect(JSON.parse((await answer(waiting, "4")).text)).toEqual(booked("you", { seats: 4 }));
  expect(calls).toEqual(["you"]);
});

test("after a restart, an earlier server is called again only if that is safe, and nobody is asked twice", async () => {
  const before = await agentOn(await stdio());
  const book = await before.call("book", { who: "ana" });
  await before.runtime.reload("s");
  const look = await before.call("look", { who: "ben" });
  await before.runtime.close();
  const { answer, call, dir } = await agentOn(await stdio(), { dir: before.dir });
  expect(JSON.parse((await answer(look, "2")).text)).toEqual(booked("ben", { seats: 2 }));
  expect((await answer(book, "1")).text).toContain("may have taken effect in part");
  expect(readFileSync(join(dir, "calls"), "utf8")).toBe("ana ben ben ");

  const again = () => call("book", { who: "ana" }, { threadId: book.threadId });
  expect(JSON.parse((await again()).text)).toEqual(booked("ana", { seats: 1 }));
  expect((await again()).status).toBe("waiting");
});
