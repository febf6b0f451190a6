import { expect, test, vi } from "vitest";
import { guards, hooking, lines, offering } from "../loop/support.js";
import { calling, gate, toolOf } from "../support/agent.js";
import { onBothStores } from "../support/both-stores.js";
import { daemon, dataOf, THREADS } from "./daemon-support.js";

async function keyed({ request }, path, key, body) {
  const headers = { "idempotency-key": key };
  const response = await request(path, { method: "POST", headers, body: JSON.stringify(body) });
  return { status: response.status, body: await response.json() };
}

const codeOf = ({ status, body }) => [status, body.error?.code];

onBothStores(daemon, (open) => {
  test("requests with one Idempotency-Key get one run, from any worker", async () => {
    const pay = vi.fn(() => "Paid.");
    const script = ({ messages }) => (messages.at(-1).role === "user" ? calling("pay") : "Done.");
    const options = { script, plugins: [offering(toolOf("pay", pay))] };
    const workers = [await open(options), await open(options)];
    const [one, two] = workers.map((worker) => worker.as("ann-key"));
    const fromAll = async (path, key, body) => {
      const all = await Promise.all([one, two, one, two].map((it) => keyed(it, path, key, body)));
      expect(all).toEqual(all.map(() => ({ status: 202, body: all[0].body })));
      await one.finish(`${THREADS}/${all[0].body.threadId}`);
      return all[0].body;
    };

    const first = await fromAll(THREADS, "a", { message: "Pay." });
    const runs = `${THREADS}/${first.threadId}/runs`;
    expect((await fromAll(runs, "b", { message: "Again." })).after).toBeGreaterThan(0);
    expect(await fromAll(THREADS, "a", { message: "Pay." })).toEqual(first);
    expect(pay).toHaveBeenCalledTimes(2);

    expect([
      codeOf(await keyed(two, THREADS, "a", { message: "Pay more." })),
      codeOf(await keyed(two, runs, "a", { message: "Pay." })),
      codeOf(await keyed(two, THREADS, "x".repeat(256), { message: "Pay." })),
    ]).toEqual([
      [409, "idempotency_conflict"],
      [409, "idempotency_conflict"],
      [400, "invalid_argument"],
    ]);
    const bobs = await keyed(workers[0].as("bob-key"), THREADS, "a", { message: "Pay." });
    expect([bobs.status, bobs.body.threadId === first.threadId]).toEqual([202, false]);
  });

  test("any worker steers a run, and tells the sender of a denial", async () => {
    const [asked, answer] = [gate(), gate()];
    const script = (request) => {
      asked.open();
      return answer.opened.then(() => lines(request).at(-1));
    };
    const beforeInput = ({ text }) => (text === "Evil." ? { deny: "No." } : undefined);
    const options = { script, plugins: [hooking("g", { beforeInput })], config: guards("g") };
    const workers = [await open(options), await open(options)];
    const [one, two] = workers.map((worker) => worker.as("ann-key"));
    const thread = await one.begin();
    await asked.opened;
    const steer = async (who, message) => codeOf(await who.post(`${thread}/steer`, { message }));
    expect([
      await steer(one, "First."),
      await steer(two, "Evil."),
      await steer(workers[1].as("bob-key"), "Mine."),
      await steer(two, "Second."),
    ]).toEqual([
      [202, undefined],
      [403, "input_denied"],
      [404, "thread_not_found"],
      [202, undefined],
    ]);
    answer.open();
    expect(dataOf(await one.finish(thread), "run.ended")).toMatchObject([
      { text: "user: Second." },
    ]);
    const { messages } = (await two.get(`${thread}/messages`)).body;
    const said = messages.filter(({ role }) => role === "user").map(({ parts }) => parts[0].text);
    expect(said).toEqual(["Go.", "First.", "Second."]);
    expect(await steer(two, "Late.")).toEqual([409, "nothing_to_steer"]);
  });
});

test("a repeat leads to its own run, and not to the one that it replaced or those after", async () => {
  const plugins = [offering(toolOf("pay", () => "Paid.", { needsApproval: true }))];
  const it = await daemon({ plugins, script: [calling("pay"), "No.", "One.", "Two.", "Three."] });
  const thread = await it.begin();
  await it.finish(thread);
  const first = await keyed(it, `${thread}/runs`, "a", { message: "Stop." });
  await it.finish(thread);
  expect(await keyed(it, `${thread}/runs`, "a", { message: "Stop." })).toEqual(first);

  const messages = [];
  const chat = (key, through) =>
    keyed(it, "/v1/chat/completions", key, {
      model: "agent",
      messages: messages.slice(0, through),
    });
  const replies = [];
  for (const key of ["1", "2", "3"]) {
    messages.push({ role: "user", content: key });
    replies.push((await chat(key)).body);
    messages.push(replies.at(-1).choices[0].message);
  }
  expect((await chat("2", 3)).body).toEqual({ ...replies[1], created: expect.any(Number) });
  expect(it.model.requests).toHaveLength(5);
});
