import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import {
  calls,
  guards,
  hooking,
  lines,
  never,
  offering,
  storedBytes,
  subagent,
  task,
} from "../loop/support.js";
import { replayOf } from "../record/support.js";
import { agent, calling, finish, gate, pluginOf, toolOf } from "../support/agent.js";
import { crash, internalsOf, onBothStores } from "../support/both-stores.js";

const T = { threadId: "t" };
const codeOf = (promise) => promise.then(() => "accepted").catch(({ code }) => code);
const asking = [offering(toolOf("pay", () => "paid", { needsApproval: true }))];

const said = async (runtime, id = "t") =>
  (await runtime.threads.events(id))
    .filter(({ type, threadId }) => type === "tenon.message.user" && threadId === id)
    .map(({ data }) => data.message.content[0].text);

async function expectReplay(it, plugins, config = {}) {
  const report = await replayOf(it, plugins, config);
  expect(report.difference).toBeUndefined();
}

onBothStores(agent, (open) => {
  test("messages from another runtime join in order, after all of a step's results", async () => {
    const slowFirst = hooking("slow", { beforeInput: ({ text }) => sleep(text === "A" ? 30 : 0) });
    const other = await open({ plugins: [slowFirst] });
    let sent = [];
    const steer = async () => {
      sent = await Promise.all(["A", "B"].map((text) => other.runtime.steer("t", text)));
      return "one";
    };
    const plugins = [
      offering(
        toolOf("one", steer),
        toolOf("two", () => "two"),
      ),
    ];
    const it = await open({ plugins, script: [calls(["one"], ["two"]), "Done."] });
    const { of } = await it.run("Go.", T);
    expect(lines(it.model.requests[1]).slice(3)).toEqual([
      "result: one",
      "result: two",
      "user: A",
      "user: B",
    ]);
    expect(of("message.user").slice(1)).toMatchObject(
      sent.map(({ messageId: id }) => ({ steered: true, message: { id } })),
    );
    await expectReplay(it, plugins);
  });

  test("one during the last model call is answered, and one after that is refused", async () => {
    const late = [];
    const runEnd = async () => void late.push(await codeOf(it.runtime.steer("t", "Too late.")));
    const first = () => it.runtime.steer("t", "In Dutch.").then(() => "Hello.");
    const it = await open({ plugins: [hooking("h", { runEnd })], script: [first, "Hallo."] });
    const { text, of } = await it.run("Greet.", T);
    expect([text, of("run.ended").length]).toEqual(["Hallo.", 1]);
    late.push(
      await codeOf(it.runtime.steer("t", "Idle.")),
      await codeOf(it.runtime.steer("u", "?")),
    );
    expect(late).toEqual(["nothing_to_steer", "nothing_to_steer", "thread_not_found"]);
    expect(await said(it.runtime)).toEqual(["Greet.", "In Dutch."]);
    await expectReplay(it, []);
  });

  test("in a race with the run's end, each message is either answered or refused", async () => {
    const other = await open();
    const it = await open({ script: (request) => sleep(2).then(() => lines(request).at(-1)) });
    for (let round = 0; round < 12; round++) {
      const threadId = `t${round}`;
      const run = it.runtime.run("Go.", { threadId });
      await internalsOf(it.runtime).runs.begun(threadId);
      await sleep(round);
      const isAccepted = (await codeOf(other.runtime.steer(threadId, "More."))) === "accepted";
      expect((await run.result).text).toBe(isAccepted ? "user: More." : "user: Go.");
    }
  });

  test("it is kept through a wait and a crash, and stored once", async () => {
    const first = await open({ plugins: asking, script: [calling("pay")] });
    await first.run("Go.", T);
    await first.runtime.steer("t", "Be brief.");
    await first.runtime.close();

    // This one dies between logging the message and taking it out of the inbox.
    const second = await open({ plugins: asking });
    const clear = vi.spyOn(internalsOf(second.runtime).store.inbox, "clear");
    clear.mockImplementation(async () => void crash(second.runtime, "t"));
    expect(await codeOf(second.runtime.approve("t").result)).toBe("interrupted");

    const third = await open({ plugins: asking, script: ["Ok."] });
    await third.runtime.steer("t", "And kind.");
    await third.runtime.resume("t").result;
    const seen = lines(third.model.requests[0]).slice(2);
    expect(seen).toEqual(["result: paid", "user: Be brief.", "user: And kind."]);
    expect(await internalsOf(third.runtime).store.inbox.read("t")).toEqual([]);
    await expectReplay(third, asking);
  });
});

test.each([undefined, "key"])("a run can be steered at once, with the key %s", async (key) => {
  const steered = gate();
  // This hook makes the run store its start well before its message.
  const beforeInput = (_, call) => call.step("note", () => 1).then(() => sleep(20));
  const plugins = [hooking("h", { beforeInput })];
  const it = await agent({ plugins, script: () => steered.opened.then(() => "Done.") });
  const run = it.runtime.run("Go.", { ...T, idempotencyKey: key });
  steered.open(await it.runtime.steer("t", "Now."));
  await run.result;
  expect(lines(it.model.requests.at(-1)).at(-1)).toBe("user: Now.");
  await expectReplay(it, plugins);
});

test("hooks and guards see it before it is stored anywhere, and secrets are masked", async () => {
  const beforeInput = ({ text }) => {
    if (text.includes("BOOM")) throw new Error(text);
    return text.includes("EVIL") ? { deny: "No." } : { text: text.replace("4111-CARD", "[card]") };
  };
  const loud = hooking("loud", { beforeInput: ({ text }) => ({ text: `${text}!` }) });
  const plugins = [...asking, loud, hooking("guard", { beforeInput })];
  const config = guards("guard");
  const secrets = { KEY: "sk-run-0123456789" };
  const it = await agent({ plugins, config, script: [calling("pay"), "Done."] });
  await it.run("Go.", { ...T, secrets });

  const unguarded = await agent({ dir: it.dir });
  const other = await agent({ plugins, config, dir: it.dir });
  expect([
    await codeOf(it.runtime.steer("t", "Be EVIL")),
    await codeOf(it.runtime.steer("t", "BOOM")),
    await codeOf(it.runtime.steer("t", " ")),
    await codeOf(it.runtime.steer("t", `Use ${secrets.KEY}`)),
    await codeOf(unguarded.runtime.steer("t", "Be EVIL", { secrets })),
    await codeOf(other.runtime.steer("t", secrets.KEY)),
    await codeOf(other.runtime.steer("t", `4111-CARD ${secrets.KEY}`, { secrets })),
  ]).toEqual([
    "input_denied",
    "guard_failed",
    "invalid_argument",
    "accepted",
    "config_invalid",
    "invalid_argument",
    "accepted",
  ]);
  expect(storedBytes(it.dir)).not.toMatch(/EVIL|BOOM|4111-CARD|sk-run/);

  const { status, of } = await finish(it.runtime.approve("t"));
  expect([status, of("hook.failed").length]).toEqual(["done", 1]);
  expect(await said(it.runtime)).toEqual(["Go.!", "Use [secret]!", "[card] [secret]!"]);
  expect(storedBytes(it.dir)).not.toMatch(/EVIL|BOOM|4111-CARD|sk-run/);
  await expectReplay(it, plugins, config);
});

test("a guard's model call on it is recorded and counted", async () => {
  const judge = pluginOf(
    "judge",
    ({ services }) => ({
      hooks: {
        async beforeInput({ text }, call) {
          const ask = () => services.models.generate({ prompt: text }).then((reply) => reply.text);
          if (text !== "Go." && (await call.step("ask", ask)) === "bad") return { deny: "No." };
        },
      },
    }),
    { permissions: ["model"] },
  );
  const plugins = [...asking, judge];
  const it = await agent({ plugins, script: [calling("pay"), "bad", "good", "Done."] });
  await it.run("Go.", T);
  expect(await codeOf(it.runtime.steer("t", "One."))).toBe("input_denied");
  await it.runtime.steer("t", "Two.");
  await it.runtime.approve("t").result;
  const counted = (await it.runtime.threads.events("t")).filter(({ type }) => /usage/.test(type));
  expect(counted.map(({ data }) => data.plugin)).toEqual([undefined, "judge", "judge", undefined]);
  await expectReplay(it, plugins);
});

test("a replay gives it to today's hooks as it was typed", async () => {
  const adding = (end) => [
    ...asking,
    hooking("h", { beforeInput: ({ text }) => (text === "Go." ? {} : { text: text + end }) }),
  ];
  const it = await agent({ plugins: adding("!"), script: [calling("pay"), "Done."] });
  await it.run("Go.", T);
  await it.runtime.steer("t", "Fast");
  await it.runtime.approve("t").result;
  await expectReplay(it, adding("!"));
  expect(JSON.stringify((await replayOf(it, adding("?"))).difference)).toContain("Fast?");
});

test("it stays in the thread when the run is cancelled or replaced before its next step", async () => {
  const it = await agent({ plugins: asking, script: [never, calling("pay"), calling("pay"), "."] });
  const run = it.runtime.run("One.", T);
  await vi.waitUntil(() => it.model.requests.length === 1);
  await it.runtime.steer("t", "Under way.");
  await it.runtime.cancel("t");
  expect((await run.result).status).toBe("cancelled");
  expect(await codeOf(it.runtime.steer("t", "Cancelled."))).toBe("nothing_to_steer");

  await it.run("Two.", T);
  await it.runtime.steer("t", "Waiting.");
  await it.runtime.cancel("t");
  await it.run("Three.", T);
  await it.runtime.steer("t", "Replaced.");
  await it.run("Four.", T);
  const all = ["One.", "Under way.", "Two.", "Waiting.", "Three.", "Replaced.", "Four."];
  expect(await said(it.runtime)).toEqual(all);
  await expectReplay(it, asking);
});

test("a subagent does not get it, and its parent does when the subagent is done", async () => {
  const plugins = [subagent("worker", { prompt: "Work." })];
  const steer = () => it.runtime.steer("t", "Hurry.").then(() => "Worked.");
  const it = await agent({ plugins, script: [task("worker"), steer, "Done."] });
  await it.run("Go.", T);
  expect(lines(it.model.requests[2]).slice(-2)).toEqual(["result: Worked.", "user: Hurry."]);
  await expectReplay(it, plugins);
});

test("a compaction keeps the request with what has steered it, until the next request", async () => {
  const beforeModel = ({ messages }) =>
    messages.at(-1).role === "tool" && messages.length > 6
      ? { compact: { through: messages.at(-1).id, summary: "S" } }
      : undefined;
  const plugins = [offering(toolOf("look", () => "seen")), hooking("h", { beforeModel })];
  const look = calling("look");
  const steer = () => it.runtime.steer("t", "Only red.").then(() => look);
  const it = await agent({ plugins, script: ["Hi.", steer, look, "Two.", look, "One."] });
  for (const text of ["Hello.", "Count.", "Again."]) await it.run(text, T);
  const texts = (at) => lines(it.model.requests[at]).map((line) => line.split(/: |\n/).at(-1));
  expect(texts(3)).toEqual(["Hello.", "Count.", "Only red.", "S"]);
  expect(texts(5)).toEqual(["Hello.", "Again.", "S"]);
  await expectReplay(it, plugins);
});
