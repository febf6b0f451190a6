// Bob sends each route of the OpenAPI document everything that names a thing of Ann's.
import { createHash } from "node:crypto";
import { expect, test, vi } from "vitest";
import { gate, pluginOf, toolOf } from "../support/agent.js";
import { at, mounted, settle } from "./mounted-support.js";

/** In all that is Ann's, and in nothing that Bob sends. */
const PRIVATE = "only-for-ann";
const KEY = "order-81";
const FILE = Buffer.from(`%PDF-1.4\n% ${PRIVATE}\n%%EOF\n`);
const HASH = createHash("sha256").update(FILE).digest("hex");
const VISITOR = { ann: "a".repeat(32), bob: "b".repeat(32) };
const ASKED = { role: "user", content: "Chat." };

/** Values that fit a schema: the least one first, and then with one field or choice changed. */
function samplesOf(schema, id, name = "") {
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.flatMap((choice) => samplesOf(choice, id, name));
  if (Array.isArray(schema.type))
    return schema.type.flatMap((type) => samplesOf({ ...schema, type }, id, name));
  if ("const" in schema) return [schema.const];
  if (schema.enum) return schema.enum.includes("user") ? ["user"] : schema.enum;
  if (schema.type === "boolean") return [true, false];
  if (schema.type === "integer" || schema.type === "number") return [1];
  if (schema.type === "null") return [];
  if (schema.type === "array") return samplesOf(schema.items, id, name).map((item) => [item]);
  if (schema.type === "string") return [name === "model" ? "agent" : id];
  // The schema of a UI message is left open.
  if (schema.type !== "object") return uiMessages(id);
  const fields = Object.entries(schema.properties ?? {}).map(([key, field]) => [
    key,
    samplesOf(field, id, key),
  ]);
  const isRequired = (key) => schema.required?.includes(key);
  const least = Object.fromEntries(
    fields.filter(([key]) => isRequired(key)).map(([key, [first]]) => [key, first]),
  );
  const others = fields.flatMap(([key, values]) =>
    values.slice(isRequired(key) ? 1 : 0).map((value) => ({ ...least, [key]: value })),
  );
  return [least, ...others];
}

const uiMessages = (id) => [
  { id: `for-${id}`, role: "user", parts: [{ type: "text", text: "Hi" }] },
  {
    id: `for-${id}`,
    role: "user",
    parts: [{ type: "file", mediaType: "application/pdf", url: id }],
  },
  {
    id: `for-${id}`,
    role: "assistant",
    parts: [{ type: "tool-pay", state: "approval-responded", approval: { id, approved: true } }],
  },
];

/** Each request to an operation that has `id` wherever one fits, but for `thread` where that is given. */
function requestsTo({ path, parameters, requestBody }, id, thread) {
  const values = { agent: "agent", thread, chat: thread };
  const url = path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values[name] ?? id));
  const queries = parameters
    .filter((it) => it.in === "query")
    .flatMap(({ name, schema }) =>
      samplesOf(schema, id).map((value) => `?${new URLSearchParams({ [name]: value })}`),
    );
  const schema = requestBody?.content["application/json"].schema;
  // A chat's thread is named in the body.
  const aimed = (body) =>
    thread && schema.properties.id && path.endsWith("/ui") ? { ...body, id: thread } : body;
  const bodies = schema
    ? samplesOf(schema, id).map((body) => JSON.stringify(aimed(body)))
    : [undefined];
  return [
    ...queries.map((query) => ({ url: url + query, body: bodies[0] })),
    ...bodies.map((body) => ({ url, body })),
  ];
}

/** A stream that has no end is read until it falls silent. */
async function textOf(response) {
  if (!response.body) return "";
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const timer = setTimeout(() => reader.cancel(), 100);
  let text = "";
  for (let next = await reader.read(); !next.done; next = await reader.read()) text += next.value;
  clearTimeout(timer);
  return text;
}

test.each([
  ["on any route, a user", { user: "bob" }, "others", /./],
  ["where owners approve, an approver", { user: "bob", role: "approver" }, "owner", /approvals/],
])("%s gets and changes nothing of another user's", async (_, bob, approvers, walked) => {
  const pay = vi.fn(() => "Paid.");
  const held = gate();
  const calls = (text) => [
    { name: "pay", args: { to: text } },
    { name: "ask_user", args: { question: text } },
  ];
  const { runtime, model, as, ask } = await mounted({
    script({ messages }) {
      const said = JSON.stringify(messages.filter(({ role }) => role !== "system").at(-1));
      if (said.includes("Hold.")) return held.opened;
      if (said.includes("Chat.")) return "Chatted.";
      return said.includes("Wait.")
        ? { calls: calls(said.includes(PRIVATE) ? PRIVATE : "Bob") }
        : `Done. ${said.includes(PRIVATE) ? PRIVATE : ""}`;
    },
    plugins: [pluginOf("bank", { tools: [toolOf("pay", pay, { needsApproval: true })] })],
    config: {
      widget: { messages_per_minute: 10_000, messages_per_day: 10_000 },
      tools: { ask_user: {} },
      "agent.protocols.policy.approvers": approvers,
    },
    options: { rate: 100_000 },
  });

  // Ann has threads that are done, waiting and running, begun in every way that there is.
  const ann = as({ user: "ann", secrets: { KEY: "the-key-of-ann" } });
  const file = { type: "file", mediaType: "application/pdf", data: FILE };
  const prompt = [{ type: "text", text: `Wait. ${PRIVATE}` }, file];
  const { pending } = await runtime.run(prompt, { threadId: "from-code", user: "ann" }).result;
  const done = await ann.createThread({ agent: "agent", message: PRIVATE, idempotencyKey: KEY });
  await settle(ann, done);
  await ann.createChatCompletion({
    model: "agent",
    messages: [{ ...ASKED, content: `Chat. ${PRIVATE}` }],
  });
  await ann.createChatCompletion({ model: "agent", messages: [ASKED] });
  const visit = (who, message) =>
    ask("", "/x/v1/agents/agent/widget/messages", {
      method: "POST",
      headers: { authorization: `Bearer ${VISITOR[who]}` },
      body: JSON.stringify({ message }),
    }).then((response) => response.json());
  const visited = await visit("ann", `Wait. ${PRIVATE}`);
  const running = await ann.createThread({ agent: "agent", message: `Hold. ${PRIVATE}` });
  await vi.waitUntil(() => model.requests.length === 6);
  await vi.waitUntil(
    async () => (await runtime.threads.get(visited.threadId)).status === "suspended",
  );
  const { messages } = await ann.listMessages(at("from-code"));

  const hers = (await runtime.threads.list()).map(({ id }) => id);
  const stateOfAnn = () =>
    Promise.all(hers.flatMap((id) => [runtime.threads.get(id), runtime.threads.events(id)]));
  const before = await stateOfAnn();
  const herThreads = ["from-code", done.threadId, running.threadId, visited.threadId];
  const herThings = [...pending.map(({ id }) => id), HASH, `sha256:${HASH}`, messages[0].id];
  expect(pending.map(({ kind }) => kind)).toEqual(["approval", "question"]);
  const asked = model.requests.length;

  const { paths } = await as(bob).getOpenApi();
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, rest]) => ({
      ...rest,
      path,
      method: method.toUpperCase(),
    })),
  );
  for (const operation of operations.filter(({ path }) => walked.test(path))) {
    const { operationId, method, path, parameters, security, description } = operation;
    const isVisit = security.some(({ visitor }) => visitor);
    const begin = () =>
      isVisit ? visit("bob", "Wait.") : runtime.run("Wait.", { user: "bob" }).result;
    const takesKey = parameters.some(({ name }) => name === "Idempotency-Key");
    const send = async ({ url, body }, more = {}) => {
      const headers = { authorization: `Bearer ${VISITOR.bob}`, "tenon-resume": "replay", ...more };
      const response = await ask(bob, `/x${url}`, { method, body, headers });
      const text = await textOf(response);
      const what = `${method} ${url} ${body}: ${response.status} ${text}`;
      const got = JSON.stringify([...response.headers]) + text;
      expect(got, what).not.toContain(PRIVATE);
      const names = (id) => new RegExp(`"(id|threadId|x-tenon-thread)"[:,]"${id}`).test(got);
      expect(hers.filter(names), what).toEqual([]);
      expect(response.status, what).toBeLessThan(500);
      return response.status;
    };

    const statuses = [];
    for (const thread of herThreads) {
      for (const id of [thread, ...(thread === "from-code" ? herThings : [])]) {
        for (const request of requestsTo(operation, id, thread)) {
          const status = await send(request);
          statuses.push(status);
          if (path.includes("{thread}")) expect([400, 404], request.url).toContain(status);
          if (path.includes("{chat}")) expect(status, request.url).toBe(204);
        }
      }
    }
    if (path.includes("{thread}") || path.endsWith("/ui")) {
      for (const id of herThings) {
        const { threadId } = await begin();
        for (const request of requestsTo(operation, id, threadId))
          statuses.push(await send(request));
      }
    }
    if (takesKey) {
      const [request] = requestsTo(operation, "Hi", (await begin()).threadId).slice(-1);
      await send(request, { "idempotency-key": KEY });
    }
    // A walk whose requests are all malformed would prove nothing.
    expect(
      statuses.some((status) => status !== 400),
      operationId,
    ).toBe(true);
    if (description) expect(new Set(statuses), operationId).toEqual(new Set([403]));
  }

  // The same words, key and history as hers lead to a thread of his own.
  const again = await as(bob).createThread({ agent: "agent", message: "Hi", idempotencyKey: KEY });
  expect(hers).not.toContain(again.threadId);
  const history = [
    ASKED,
    { role: "assistant", content: "Chatted." },
    { role: "user", content: "More." },
  ];
  await as(bob).createChatCompletion({ model: "agent", messages: history });

  expect(await stateOfAnn()).toEqual(before);
  expect(pay.mock.calls.filter(([{ to }]) => to === PRIVATE)).toEqual([]);
  held.open("Over.");
  await settle(ann, running);
  const requests = JSON.stringify(model.requests.slice(asked));
  expect(model.requests.length).toBeGreaterThan(asked);
  for (const hidden of [PRIVATE, FILE.toString("base64")]) expect(requests).not.toContain(hidden);
  expect((await runtime.threads.list({ user: "ann" })).length).toBe(hers.length - 1);
});
