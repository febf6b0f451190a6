import { createHandler } from "tenon-agent/server";
import { expect, test } from "vitest";
import { offering } from "../loop/support.js";
import { replayOf } from "../record/support.js";
import { agent, calling, toolOf } from "../support/agent.js";
import { eventsOf, readAll } from "./daemon-support.js";
import { REVISIONS, served } from "./support.js";

const OTHERS = {
  agent: { protocols: { policy: { approvers: "others" } } },
  server: { approvers: ["ana"] },
};
const ROLES = { lea: "approver", root: "operator" };

/** A shop with a `refund` that needs approval. Each user signs in with a secret of their own. */
async function shop(config = OTHERS) {
  const paid = [];
  const pay = ({ amount }, { metadata, secrets }) =>
    paid.push([amount, metadata.user, Object.keys(secrets)]);
  const input = { type: "object", properties: { amount: { type: "number" } } };
  const plugins = [
    offering(toolOf("refund", pay, { input, permissions: [], needsApproval: true })),
  ];
  const script = ({ messages }) =>
    messages.length === 1 ? calling("refund", { amount: 50 }) : "Done.";
  const made = await agent({ config, plugins, script });
  const handler = createHandler(made.runtime, {
    authenticate(request) {
      const user = request.headers.get("who");
      return { user, role: ROLES[user], secrets: { [`KEY_${user}`]: `key-of-${user}-0123` } };
    },
  });
  const request = (who, path, body?, method = body ? "POST" : "GET") =>
    handler(
      new Request(`http://app.test/v1/agents/agent/${path}`, {
        method,
        headers: { who, "content-type": "application/json" },
        body: body && JSON.stringify(body),
      }),
    );
  const ask = async (...given) => {
    const response = await request(...given);
    return { status: response.status, body: await response.json() };
  };
  const idle = async (who, threadId) =>
    readAll(eventsOf(await request(who, `threads/${threadId}/events?until=idle`)));
  const begin = async (who) => {
    const { threadId } = (await ask(who, "threads", { message: "PRIVATE words" })).body;
    await idle(who, threadId);
    const decide = async (by, more = {}) => {
      const body = { id: `${threadId}/1`, approved: true, ...more };
      return (await ask(by, `threads/${threadId}/approvals`, body)).status;
    };
    return { threadId, decide };
  };
  const waitingFor = async (who) => (await ask(who, "approvals")).body.approvals;
  return { ...made, plugins, paid, ask, request, idle, begin, waitingFor };
}

test("approvers see the call and no more, and one of them decides it for its owner", async () => {
  const { begin, waitingFor, ask, request, idle, paid } = await shop();
  const { threadId, decide } = await begin("u7");
  const id = `${threadId}/1`;
  const reason = "refund needs a person's approval.";
  const call = { tool: "refund", args: { amount: 50 }, reason, allowsAlways: false };
  for (const who of ["ana", "lea", "root"])
    expect(await waitingFor(who)).toEqual([{ id, threadId, user: "u7", ...call }]);
  expect([await waitingFor("u7"), await waitingFor("u8")]).toEqual([[], []]);

  expect([await decide("u7"), await decide("u8")]).toEqual([403, 404]);
  expect(await decide("u7", { by: "ana" })).toBe(400);
  expect(await decide("ana", { secrets: { KEY_u7: "another-0123456789" } })).toBe(403);
  expect(await decide("ana", { args: { amount: "much" } })).toBe(400);

  const both = ["ana", "lea"].map((who) => decide(who, { args: { amount: 20 } }));
  const statuses = await Promise.all(both);
  expect(statuses.toSorted()).toEqual([202, 409]);
  const decided = (await idle("u7", threadId)).filter(({ type }) => type.endsWith(".decided"));
  expect(decided).toMatchObject([{ data: { by: statuses[0] === 202 ? "ana" : "lea" } }]);
  expect(paid).toEqual([[20, "u7", ["KEY_u7"]]]);

  // Having decided gives an approver no part in the thread.
  const { paths } = await (await request("ana", "../../openapi.json")).json();
  const prefix = "/v1/agents/{agent}/threads/{thread}";
  const routes = Object.keys(paths).filter((path) => path.startsWith(prefix));
  expect(routes.length).toBeGreaterThan(5);
  for (const route of routes.filter((path) => !path.endsWith("/approvals"))) {
    const path = `threads/${threadId}${route.slice(prefix.length).replace(/\{\w+\}/, "0")}`;
    for (const method of Object.keys(paths[route])) {
      const schema = paths[route][method].requestBody?.content["application/json"].schema;
      const body = schema && Object.fromEntries(schema.required?.map((key) => [key, "x"]) ?? []);
      for (const who of ["ana", "lea"]) {
        const { status } = await request(who, path, body, method.toUpperCase());
        expect([method, route, status]).toEqual([method, route, 404]);
      }
    }
  }
  expect((await ask("ana", "threads")).body.threads).toEqual([]);
});

test.each(["ana", "lea", "root"])("%s may not decide their own", async (who) => {
  const { begin, waitingFor, paid } = await shop();
  const { decide } = await begin(who);
  expect([await waitingFor(who), await decide(who), paid]).toEqual([[], 403, []]);
  expect(await decide(who === "ana" ? "root" : "ana")).toBe(202);
});

test("an owner cannot approve through useChat", async () => {
  const { begin, ask, paid } = await shop();
  const { threadId } = await begin("ana");
  const approval = { id: `${threadId}/1`, approved: true };
  const parts = [{ type: "tool-refund", state: "approval-responded", approval }];
  const messages = [{ id: "reply", role: "assistant", parts }];
  expect([(await ask("ana", "ui", { id: threadId, messages })).status, paid]).toEqual([403, []]);
});

test("an owner can cancel, and an operator cannot ask in their name", async () => {
  const { run, ask, paid } = await shop();
  const { threadId } = await run("Go.", { user: "u7" });
  const thread = `threads/${threadId}`;
  expect((await ask("root", `${thread}/runs`, { message: "Pay." })).status).toBe(403);
  const steer = async (who) => (await ask(who, `${thread}/steer`, { message: "More." })).status;
  expect([await steer("root"), await steer("u7")]).toEqual([403, 202]);
  expect((await ask("u7", `${thread}/cancel`, {})).body.lastRun).toBe("cancelled");
  const late = await ask("root", `${thread}/approvals`, { id: `${threadId}/1`, approved: true });
  expect([late.status, paid]).toEqual([409, []]);
});

test("a client of the OpenAI route goes on in the thread in which its call was approved", async () => {
  const { ask, idle, paid, waitingFor } = await shop();
  const messages = [{ role: "user", content: "Refund." }];
  const chat = async () =>
    (await ask("u7", "../../chat/completions", { model: "agent", messages })).body.choices[0]
      .message;
  messages.push(await chat(), { role: "user", content: "Is it paid?" });
  const [{ id, threadId }] = await waitingFor("ana");
  await ask("ana", `threads/${threadId}/approvals`, { id, approved: true });
  await idle("u7", threadId);
  expect([(await chat()).content, paid.length, await waitingFor("ana")]).toEqual(["Done.", 1, []]);
  expect((await ask("u7", "threads")).body.threads).toHaveLength(1);
  // Asking for another answer still leaves that thread alone.
  await chat();
  expect((await ask("u7", "threads")).body.threads).toHaveLength(2);
});

test("without approvers: others, the owner decides and nobody else", async () => {
  const { begin, waitingFor, logs } = await shop({ server: OTHERS.server });
  const { decide } = await begin("u7");
  expect(logs.join()).toContain("approvers: others");
  for (const who of ["ana", "lea", "root"])
    expect([await waitingFor(who), await decide(who)]).toEqual([[], 404]);
  expect([(await waitingFor("u7")).length, await decide("u7")]).toEqual([1, 202]);
});

test("code must say who decides, and a thread with no user is the operator's", async () => {
  const made = await shop();
  const { run, runtime, waitingFor } = made;
  const { threadId } = await run();
  for (const by of [undefined, "operator"]) {
    const refused = runtime.approve(threadId, { by }).result;
    await expect(refused).rejects.toMatchObject({ code: "forbidden" });
  }
  expect(await waitingFor("ana")).toMatchObject([{ threadId, user: "operator" }]);
  expect((await runtime.approve(threadId, { by: "ana" }).result).text).toBe("Done.");
  expect((await replayOf(made, made.plugins, OTHERS)).difference).toBeUndefined();

  const owned = await run("Go.", { user: "u7" });
  await expect(runtime.approve(owned.threadId, { by: "u7" }).result).rejects.toThrow("their own");
});

test.each([
  ["is asked", {}, "Paid."],
  ["may not approve its own call", OTHERS, "may not approve its own call"],
])("an MCP client %s", async (_, config, text) => {
  const refund = toolOf("refund", () => "Paid.", { permissions: [], needsApproval: true });
  const { connect } = await served({ config, plugins: [offering(refund)] });
  let forms = 0;
  const accept = () => ++forms && { action: "accept", content: { approve: true } };
  const { call } = await connect(REVISIONS[0], accept);
  expect((await call("refund")).text).toContain(text);
  expect(forms).toBe(config === OTHERS ? 0 : 1);
});
