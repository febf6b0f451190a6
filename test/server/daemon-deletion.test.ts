import OpenAI from "openai";
import { expect, test } from "vitest";
import { INTERNALS } from "../../dist/runtime/internals.js";
import { daemon, readAll, THREADS } from "./daemon-support.js";

test("a user deletes their own thread, and its stream shows nothing of the next of that id", async () => {
  const api = await daemon({ script: ["Hello Ann.", "Hello Bob.", "Again, Bob."] });
  const [ann, bob] = [api.as("ann-key"), api.as("bob-key")];
  const thread = await ann.begin();
  const threadId = thread.split("/").at(-1);
  const stream = await ann.stream(`${thread}/events`);
  await readAll(stream, "run.ended");

  expect((await bob.request(thread, { method: "DELETE" })).status).toBe(404);
  const deleted = await ann.request(thread, { method: "DELETE" });
  expect(await deleted.json()).toEqual({ deleted: threadId });
  expect((await ann.get(thread)).status).toBe(404);

  const { runtime } = api.agents.ready.get("agent");
  for (const _ of [1, 2]) await runtime.run("Hi", { threadId, user: "bob" }).result;
  expect(await readAll(stream)).toEqual([]);
});

test("a chat client goes on in a new thread when its own was deleted", async () => {
  const api = await daemon({ script: ["One.", "Two."] });
  const { completions } = new OpenAI({ baseURL: `${api.origin}/v1`, apiKey: "ann-key" }).chat;
  const messages = [{ role: "user", content: "Count." }];
  const first = await completions.create({ model: "agent", messages });
  const { runtime } = api.agents.ready.get("agent");

  expect(await runtime.forget("ann")).toMatchObject({ threads: 1 });
  expect(await runtime[INTERNALS].store.persistence("served chats", 0).list()).toEqual([]);
  messages.push(first.choices[0].message, { role: "user", content: "More." });
  const second = await completions.create({ model: "agent", messages });
  expect(second.choices[0].message.content).toBe("Two.");
  expect((await api.as("ann-key").get(THREADS)).body.threads).toHaveLength(1);
});
