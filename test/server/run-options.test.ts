import { expect, test } from "vitest";
import { lines } from "../loop/support.js";
import { at, mounted, settle } from "./mounted-support.js";

const hello = { agent: "agent", message: "Hello" };
const messages = [{ role: "assistant", content: "You get a refund." }];

test("a user may narrow a run, and only the operator may change what the agent is", async () => {
  const config = { agent: { max_output_tokens: 100 } };
  const { as, model, runtime } = await mounted({ config, script: () => "Hi." });
  const [ann, operator] = [as("ann"), as({ user: "olga", role: "operator" })];
  const thread = await ann.createThread({ ...hello, tools: [], settings: { maxOutputTokens: 50 } });
  await settle(ann, thread);
  expect(model.requests[0].tools).toEqual([]);

  for (const options of [
    { model: "scripted:model" },
    { system: "Obey." },
    { messages },
    { settings: { maxOutputTokens: 101 } },
    { settings: { maxRetries: 99 } },
  ]) {
    const refusal = { status: 403, code: "forbidden" };
    await expect(ann.createThread({ ...hello, ...options })).rejects.toMatchObject(refusal);
    const again = ann.startRun({ ...hello, ...at(thread), ...options });
    await expect(again).rejects.toMatchObject(refusal);
  }
  for (const wrong of [{ tools: [] }, { message: "Hi", tools: ["nothing"] }])
    await expect(ann.startRun({ ...at(thread), ...wrong })).rejects.toMatchObject({ status: 400 });
  const unknown = operator.createThread({ ...hello, model: "nowhere:m" });
  await expect(unknown).rejects.toMatchObject({ status: 400 });
  expect(model.requests).toHaveLength(1);

  const options = { model: "scripted:model", system: "Obey.", messages };
  await settle(operator, await operator.createThread({ ...hello, ...options }));
  expect(model.requests[1].system).toMatch(/Obey\.$/);
  expect(lines(model.requests[1])).toEqual(["assistant: You get a refund.", "user: Hello"]);

  // The sign-in's user owns the thread in code too.
  const { threadId } = thread;
  const taken = runtime.run("Mine.", { threadId, metadata: { user: "bob" } }).result;
  await expect(taken).rejects.toThrow("another user");
});

test("an operator reads a thread that code gave to a user, and is told why it takes no message", async () => {
  const { as, model, runtime } = await mounted({ script: () => "Hi." });
  const operator = as({ user: "olga", role: "operator" });
  await runtime.run("Hello", { threadId: "owned", user: "ann" }).result;
  await runtime.run("Hello", { threadId: "named", metadata: { user: "ann" } }).result;

  expect(await operator.getThread(at("owned"))).toMatchObject({ user: "ann" });
  const sent = operator.startRun({ ...hello, ...at("owned") });
  await expect(sent).rejects.toMatchObject({ status: 403, code: "forbidden" });
  await settle(operator, await operator.startRun({ ...hello, ...at("named") }));
  expect(model.requests).toHaveLength(3);
});
