import { join } from "node:path";
import { createRuntime } from "tenon-agent";
import { scriptedModel } from "tenon-agent/testing";
import { expect, onTestFinished, test } from "vitest";
import { calling, gate, pluginOf, toolOf } from "../support/agent.js";
import { daemon, dataOf, readAll, THREADS } from "./daemon-support.js";

const never = () => gate().opened;

const careful = pluginOf("careful", {
  tools: [toolOf("launch", () => "Launched."), toolOf("whoami", (_, call) => call.metadata)],
  hooks: { beforeTool: ({ tool }) => (tool === "launch" ? { ask: "Sure?" } : undefined) },
});

test("a thread is begun, streamed, gone on with, listed and archived", async () => {
  const api = await daemon({ script: ["Hello.", "Again."] });
  const thread = await api.begin("Hi");
  expect((await api.finish(thread)).at(-1).data).toMatchObject({ status: "done", text: "Hello." });

  const { status, body } = await api.post(`${thread}/runs`, { message: "More" });
  expect(status).toBe(202);
  const second = await api.finish(thread, body.after);
  expect(second[0]).toMatchObject({ type: "tenon.run.started", seq: body.after + 1 });
  expect(dataOf(second, "run.ended")).toMatchObject([{ text: "Again." }]);
  expect((await api.get(THREADS)).body.threads).toMatchObject([{ title: "Hi", lastRun: "done" }]);

  expect((await api.post(`${thread}/runs`)).body.error.code).toBe("nothing_to_resume");
  expect((await api.post(`${thread}/archive`)).body.status).toBe("archived");
  expect((await api.get(`${THREADS}?status=active`)).body.threads).toEqual([]);
  expect((await api.get(`${THREADS}?status=failed`)).body.threads).toEqual([]);
  expect((await api.get(`${THREADS}?status=done`)).body.threads).toHaveLength(1);
});

test("a message may follow the moment that a run's end is heard", async () => {
  const api = await daemon({ script: () => "Yes." });
  const thread = await api.begin();
  const events = await api.stream(`${thread}/events`);
  for (let turn = 0; turn < 10; turn++) {
    await readAll(events, "run.ended");
    expect((await api.post(`${thread}/runs`, { message: "Next" })).status).toBe(202);
  }
});

test("an approval and a question are decided over HTTP, each once", async () => {
  const script = [calling("launch"), calling("ask_user", { question: "Where?" }), "Done."];
  const api = await daemon({ script, plugins: [careful] });
  const thread = await api.begin();
  await api.finish(thread);
  const waiting = (await api.get(thread)).body;
  expect(waiting).toMatchObject({ status: "suspended", pending: [{ tool: "launch" }] });

  const decision = { id: waiting.pending[0].id, approved: true };
  const both = await Promise.all([1, 2].map(() => api.post(`${thread}/approvals`, decision)));
  expect(both.map(({ status }) => status).sort()).toEqual([202, 409]);
  const [{ id }] = (await api.finish(thread)).at(-1).data.pending;
  await api.post(`${thread}/answers`, { id, text: "Oslo" });
  const results = dataOf(await api.finish(thread), "tool.finished");
  expect(results.map(({ result }) => result.output)).toEqual(["Launched.", "Oslo"]);

  const { steps } = (await api.get(`${thread}/explanation`)).body;
  expect(steps[0].changes).toMatchObject([{ plugin: "careful", hook: "beforeTool" }]);
});

test("a running thread refuses a message, and can be cancelled and resumed", async () => {
  const asked = gate();
  const hang = () => {
    asked.open();
    return new Promise(() => {});
  };
  const api = await daemon({ script: [hang, "Back."] });
  const thread = await api.begin();
  await asked.opened;
  expect(await api.post(`${thread}/runs`, { message: "Hello?" })).toMatchObject({
    status: 409,
    body: { error: { code: "thread_busy" } },
  });
  expect((await api.post(`${thread}/cancel`)).body.lastRun).toBe("cancelled");
  await api.post(`${thread}/runs`);
  expect((await api.finish(thread)).at(-1).data.text).toBe("Back.");
});

test("cancelling a waiting thread reaches its listeners", async () => {
  const api = await daemon({ script: [calling("launch")], plugins: [careful] });
  const thread = await api.begin();
  const events = await api.stream(`${thread}/events`);
  await readAll(events, "run.ended");
  expect((await api.post(`${thread}/cancel`)).body).toMatchObject({ pending: [] });
  // Nothing is read from the log once the server has stopped.
  await api.close();
  expect(dataOf(await readAll(events), "run.ended")).toMatchObject([{ status: "cancelled" }]);
});

test("a principal's threads are theirs alone", async () => {
  const api = await daemon({ script: () => calling("launch"), plugins: [careful] });
  const [ann, bob] = [api.as("ann-key"), api.as("bob-key")];
  const [hers, his] = [await ann.begin(), await bob.begin()];
  const [{ id }] = (await ann.finish(hers)).at(-1).data.pending;
  await bob.finish(his);

  for (const other of [bob, api]) {
    const replies = await Promise.all([
      ...["", "/events", "/explanation"].map((path) => other.get(hers + path)),
      ...["runs", "cancel", "archive"].map((path) => other.post(`${hers}/${path}`)),
      other.post(`${hers}/approvals`, { id, approved: true }),
      other.post(`${hers}/answers`, { id, text: "Yes" }),
    ]);
    expect(replies.map(({ body }) => body.error.code)).toEqual(Array(8).fill("thread_not_found"));
  }
  expect((await bob.post(`${his}/approvals`, { id, approved: true })).status).toBe(409);
  expect((await bob.get(THREADS)).body.threads).toHaveLength(1);
  expect((await ann.get(hers)).body.pending).toHaveLength(1);
});

test("plugins get the token's name as user, and a client cannot set it", async () => {
  const api = await daemon({ script: [calling("whoami"), "Done."], plugins: [careful] });
  const ann = api.as("ann-key");
  const refused = await ann.post(THREADS, { message: "Hi", metadata: { user: "bob" } });
  expect(refused.body.error.message).toContain('may not hold "user"');
  const { body } = await ann.post(THREADS, { message: "Hi", metadata: { page: "/docs" } });
  const [{ result }] = dataOf(await ann.finish(`${THREADS}/${body.threadId}`), "tool.finished");
  expect(result.output).toEqual({ page: "/docs", user: "ann" });
});

test("a client that names another's MCP session does not get their jobs", async () => {
  const script = ({ messages }) => {
    if (messages.at(-1).role === "tool") return "Done.";
    const job_id = /job-\w+/.exec(JSON.stringify(messages))?.[0];
    if (job_id) return calling("kill_job", { job_id });
    return calling("run_command", { command: "sleep 600", background: true });
  };
  const config = { agent: { protocols: { policy: { profile: "privileged" } } } };
  const api = await daemon({ script, config });
  const call = async (token, message) => {
    const { post, finish } = api.as(token);
    const { body } = await post(THREADS, { message, metadata: { mcpSession: "one" } });
    return dataOf(await finish(`${THREADS}/${body.threadId}`), "tool.finished")[0].result;
  };
  const [id] = /job-\w+/.exec(JSON.stringify(await call("ann-key", "Start.")));
  expect(JSON.stringify(await call("bob-key", id))).toContain("There is no job");
  expect(JSON.stringify(await call("ann-key", id))).toContain("was killed");
});

test("the operator alone has the threads that were begun without a server", async () => {
  const api = await daemon({ script: [() => "Served.", never, never], plugins: [careful] });
  await api.finish(await api.begin("Over HTTP"));
  const config = join(api.dir, "tenon.json");
  const model = scriptedModel(() => calling("launch"));
  const runtime = await createRuntime({ config, model, plugins: [careful] });
  const begin = async (text, tags) => (await runtime.run(text, { tags }).result).threadId;
  const [first, second] = [await begin("First", ["mine"]), await begin("Second", [])];
  const others = [await begin("No", ["mcp"]), await begin("No", ["served:other"])];
  await runtime.close();

  const titles = async (query) =>
    (await api.get(THREADS + query)).body.threads.map(({ title }) => title);
  expect(await titles("")).toEqual(["Second", "First", "Over HTTP"]);
  expect(await titles("?limit=1")).toEqual(["Second"]);
  for (const id of others) expect((await api.get(`${THREADS}/${id}`)).status).toBe(404);
  expect((await api.as("ann-key").get(THREADS)).body.threads).toEqual([]);
  expect((await api.as("ann-key").get(`${THREADS}/${first}`)).status).toBe(404);

  // What the server goes on with, it resumes after a restart.
  const [{ id }] = (await api.get(`${THREADS}/${first}`)).body.pending;
  await api.post(`${THREADS}/${first}/approvals`, { id, approved: false });
  await api.post(`${THREADS}/${second}/runs`, { message: "More" });
  await api.close();
  const next = await daemon({ script: () => "Resumed.", plugins: [careful], dir: api.dir });
  for (const thread of [first, second])
    expect((await next.finish(`${THREADS}/${thread}`)).at(-1).data.text).toBe("Resumed.");
});

test("a denied message is a failed run, and a denied answer is refused", async () => {
  const beforeInput = ({ text }) => (text === "Bad" ? { deny: "Not that." } : undefined);
  const script = [calling("ask_user", { question: "Where?" })];
  const plugins = [pluginOf("strict", { hooks: { beforeInput } })];
  const api = await daemon({ script, plugins, config: { plugins: { guards: ["strict"] } } });
  const { status, body } = await api.post(THREADS, { message: "Bad" });
  expect(status).toBe(202);
  const thread = `${THREADS}/${body.threadId}`;
  expect((await api.finish(thread)).at(-1).data.error.code).toBe("input_denied");
  await api.post(`${thread}/runs`, { message: "Good" });
  const [{ id }] = (await api.finish(thread)).at(-1).data.pending;
  expect((await api.post(`${thread}/answers`, { id, text: "Bad" })).status).toBe(403);
});

test("veritas answers for a client only if the config says so", async () => {
  const attempts = async (veritas) => {
    const script = [calling("ask_user", { question: "Where?" })];
    const api = await daemon({ script, config: { subagents: { veritas } } });
    return dataOf(await api.finish(await api.begin()), "subagent.veritas.deferred").length;
  };
  expect([await attempts({}), await attempts({ answer_questions: true })]).toEqual([0, 1]);
});

test("new tags leave a served thread with its owner", async () => {
  const api = await daemon({ script: ["Served."] });
  const ann = api.as("ann-key");
  const thread = await ann.begin();
  await ann.finish(thread);
  const threadId = thread.split("/").at(-1);
  const config = join(api.dir, "tenon.json");
  const runtime = await createRuntime({ config, model: scriptedModel(() => "Done.") });
  for (const tag of ["old", "new"]) await runtime.run("More", { threadId, tags: [tag] }).result;
  const { tags } = await runtime.threads.get(threadId);
  await runtime.close();
  expect(tags.toSorted()).toEqual(["new", "served:agent", "served:agent/ann"]);
  expect([(await ann.get(thread)).status, (await api.get(thread)).status]).toEqual([200, 404]);
});

test("a reader who catches up gets what onEvent shows, and the log stays as it is", async () => {
  const repeats = [];
  const masker = pluginOf("masker", {
    tools: [toolOf("look", (_, { state }) => state.set("word", "plum").then(() => "A plum."))],
    hooks: {
      async onEvent({ event, repeat }, { state }) {
        if (event.type === "tenon.message.user") repeats.push([repeat, await state.get("word")]);
        const word = await state.get("word");
        if (repeat) await state.set("word", "spoilt");
        return word && { event: JSON.parse(JSON.stringify(event).replaceAll(word, "****")) };
      },
    },
  });
  const api = await daemon({ script: [calling("look"), "It is a plum."], plugins: [masker] });
  const thread = await api.begin();
  await api.finish(thread);
  const runtime = await createRuntime({ config: join(api.dir, "tenon.json") });
  onTestFinished(() => runtime.close());
  const log = () => runtime.threads.events(thread.split("/").at(-1));
  const before = await log();
  expect(JSON.stringify(before)).toContain("It is a plum.");

  const events = await api.finish(thread);
  expect(events.at(-1).data.text).toBe("It is a ****.");
  expect(JSON.stringify(events)).not.toContain("plum");
  expect(JSON.stringify(await api.get(`${thread}/explanation`))).toContain("A ****.");
  expect([repeats[0], repeats.at(-1)]).toEqual([
    [undefined, undefined],
    [true, undefined],
  ]);
  expect(await log()).toEqual(before);
});

test("an event on which a guard fails is withheld from a reader who catches up", async () => {
  const onEvent = ({ event, repeat }) => {
    if (repeat && event.type === "tenon.message.user") throw new Error("No.");
  };
  const plugins = [pluginOf("hider", { hooks: { onEvent } })];
  const api = await daemon({
    script: ["Hi."],
    plugins,
    config: { plugins: { guards: ["hider"] } },
  });
  const thread = await api.begin();
  await api.finish(thread);
  const events = await api.finish(thread);
  expect([dataOf(events, "message.user"), events.at(-1).data.text]).toEqual([[], "Hi."]);
  expect((await api.get(`${thread}/explanation`)).body.error.code).toBe("guard_failed");
});
