import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { TenonError } from "tenon-agent";
import { replay } from "tenon-agent/testing";
import { expect, test } from "vitest";
import { ASK, calls, echo, guards, hooking, offering, subagent, task } from "../loop/support.js";
import { agent, calling, finish, gate, pluginOf, toolOf } from "../support/agent.js";
import { replayOf } from "./support.js";

const SCRIPT = [calling("echo", { text: "one" }), calling("echo", { text: "two" }), "Done."];

async function recorded(plugins, script = SCRIPT, config = {}) {
  const made = await agent({ plugins, script, config });
  await made.run();
  return made;
}

test("with the same plugins nothing differs, and no tool runs", async () => {
  const { plugin, ran } = echo();
  const rewriter = hooking("rewriter", {
    beforeInput: ({ text }) => ({ text: `${text}!` }),
    beforeModel: ({ system }) => ({ system: `${system} Be brief.` }),
    beforeTool: ({ args }) => ({ args: { text: `<${args.text}>` } }),
    afterTool: ({ result }) => ({ result: { output: `${result.output}.` }, context: "Noted." }),
  });
  const report = await replayOf(await recorded([plugin, rewriter]), [plugin, rewriter]);
  expect(report).toMatchObject({ difference: undefined, requests: 3, verdicts: 2, notes: [] });
  expect(ran).toHaveLength(2);
});

test("a run of 0.1.0 that was sent back eight times, with calls between, ends as it did", async () => {
  const plugins = [
    echo().plugin,
    hooking("loop", { beforeFinish: () => ({ continue: "Again." }) }),
  ];
  const script = Array.from({ length: 10 }, () => [calling("echo", {}), "Done."]).flat();
  const { runtime } = await recorded(plugins, script, { agent: { max_llm_calls: 18 } });
  const [{ id }] = await runtime.threads.list();
  const events = await runtime.threads.events(id);
  const ninth = events.findLastIndex(({ data }) => data.cause === "continue");
  const reason = "loop sent the answer back 8 times, and still objects: Again.";
  const data = { ...events.at(-1).data, text: "Done.", reason };
  const old = [...events.slice(0, ninth), { ...events.at(-1), seq: events[ninth].seq, data }];
  const threads = { list: async () => [{ id }], events: async () => old };
  expect(await replayOf({ runtime: { threads } }, plugins)).toMatchObject({
    difference: undefined,
    requests: 18,
  });
});

test.each([
  ["the system prompt", 1, { beforeModel: ({ system }) => ({ system: `${system}!` }) }],
  ["the list of tools", 1, { beforeModel: ({ tools }) => ({ tools: tools.slice(1) }) }],
  ["the user's message", 1, { beforeInput: () => ({ text: "Other." }) }],
  ["message 3", 2, { afterTool: () => ({ result: { output: "other" } }) }],
  ["the verdict on echo (call_1)", 1, { beforeTool: () => ({ args: { text: "other" } }) }],
  ["the verdict on echo (call_1)", 1, { beforeTool: () => ({ ask: "Sure?" }) }],
  [
    "the verdict on echo (call_2)",
    2,
    { beforeTool: ({ args }) => (args.text === "two" ? { deny: "No." } : undefined) },
  ],
  ["whether the model is asked", 4, { beforeFinish: () => ({ continue: "More." }) }],
  ["how the run ends", 1, { stepEnd: () => ({ stop: { reason: "Enough.", status: "limit" } }) }],
])("a new hook shows as a difference in %s, at step %i", async (what, step, hooks) => {
  const { plugin } = echo();
  const report = await replayOf(await recorded([plugin]), [plugin, hooking("new", hooks)]);
  expect(report.difference).toMatchObject({ what, step });
});

test("a hook that is gone shows, since the recording has the results as the tools gave them", async () => {
  const { plugin } = echo();
  const upper = hooking("upper", { afterTool: () => ({ result: { output: "SHOUTED" } }) });
  const { difference } = await replayOf(await recorded([plugin, upper]), [plugin]);
  expect(JSON.stringify(difference.recorded)).toContain("SHOUTED");
  expect(JSON.stringify(difference.replayed)).toContain("one");
});

test("a stricter profile changes a verdict, and nothing is written", async () => {
  const made = await recorded([], [calling("write_file", { path: "a", content: "b" }), "Done."]);
  const same = await replayOf(made, []);
  expect(same.difference).toBeUndefined();
  expect(readdirSync(same.dir)).toEqual(["tenon.json"]);
  const { difference } = await replayOf(made, [], ASK);
  expect([difference.recorded.verdict, difference.replayed.verdict]).toEqual(["allow", "ask"]);
});

test("a hook cannot write, run or store anything, and gets its logged steps back", async () => {
  let steps = 0;
  const busy = (hook) =>
    pluginOf("busy", (ctx) => ({ hooks: { stepEnd: (_, call) => hook(ctx.services, call) } }), {
      permissions: ["fs:write", "shell"],
    });
  const counting = busy(async ({ persistence }, call) => {
    await persistence.increment("seen");
    return { context: `Step ${await call.step("count", () => ++steps)}` };
  });
  const { plugin } = echo();
  const made = await recorded([plugin, counting]);
  const before = steps;
  expect((await replayOf(made, [plugin, counting])).difference).toBeUndefined();
  expect(steps).toBe(before);

  for (const act of [({ fs }) => fs.writeFile("x", "y"), ({ shell }) => shell.run("touch x")]) {
    const { notes, dir } = await replayOf(made, [plugin, busy(act)]);
    expect(notes[0]).toMatch(/^busy \(stepEnd\) failed in the replay: A replay does not/);
    expect(existsSync(join(dir, "x"))).toBe(false);
  }
});

test("a hook's own model call gets its recorded answer", async () => {
  const judge = (prompt) =>
    pluginOf(
      "judge",
      ({ services }) => ({
        hooks: {
          afterTool: async () => ({ context: (await services.models.generate({ prompt })).text }),
        },
      }),
      { permissions: ["model"] },
    );
  const { plugin } = echo();
  const made = await recorded([plugin, judge("Fine?")], [calling("echo"), "Fine.", "Done."]);
  expect((await replayOf(made, [plugin, judge("Fine?")])).difference).toBeUndefined();
  const { difference } = await replayOf(made, [plugin, judge("Good?")]);
  expect(difference.what).toBe("the digest of a request by judge");
});

test("a model call within a logged step still counts against the run's limit", async () => {
  const noter = pluginOf(
    "noter",
    ({ services }) => ({
      hooks: {
        async afterTool(_, call) {
          await call.step("note", () => services.models.generate({ prompt: "Fine?" }));
        },
      },
    }),
    { permissions: ["model"] },
  );
  const plugins = [echo().plugin, noter];
  const config = { agent: { max_llm_calls: 2 } };
  const made = await agent({ plugins, config, script: [calling("echo"), "Fine."] });
  expect((await made.run()).status).toBe("limit");
  expect((await replayOf(made, plugins, config)).difference).toBeUndefined();
});

test("subagents, nested calls, approvals, questions and later messages replay", async () => {
  const plugins = [
    offering(
      toolOf("inner", () => "in"),
      toolOf("outer", async (_, call) => (await call.tool("inner", {})).output),
    ),
    subagent("helper", { prompt: "Help.", tools: ["outer", "inner"] }, ["fs:write"]),
    subagent("coded", { run: async (_, call) => `Got ${await call.ask("Which?")}` }),
    hooking("asker", { beforeTool: ({ tool }) => (tool === "inner" ? { ask: "OK?" } : undefined) }),
  ];
  const script = [task("helper"), calling("outer"), "Helped.", task("coded"), "Done.", "Again."];
  const made = await agent({ plugins, script });
  const { threadId, status } = await made.run();
  expect(status).toBe("waiting");
  await finish(made.runtime.approve(threadId));
  expect((await finish(made.runtime.answer(threadId, "That."))).text).toBe("Done.");
  await made.run("Once more.", { threadId });

  expect(await replayOf(made, plugins)).toMatchObject({ difference: undefined, verdicts: 4 });
  const { difference } = await replayOf(made, plugins.slice(0, 3));
  expect(difference).toMatchObject({
    threadId: expect.stringContaining(`${threadId}/call_1`),
    kind: "verdict",
  });
});

test("calls that ran side by side finish in their recorded order", async () => {
  const second = gate();
  const plugins = [
    offering(
      toolOf("slow", () => second.opened.then(() => "slow"), { readOnly: true }),
      toolOf("fast", () => "fast", { readOnly: true }),
    ),
    hooking("counter", {
      async afterTool({ result }, call) {
        const count = ((await call.state.get("count")) ?? 0) + 1;
        await call.state.set("count", count);
        second.open();
        return { result: { output: `${result.output} ${count}` } };
      },
    }),
  ];
  const made = await recorded(plugins, [calls(["slow"], ["fast"]), "Done."]);
  expect(JSON.stringify(made.model.requests[1])).toContain("slow 2");
  expect((await replayOf(made, plugins)).difference).toBeUndefined();
});

test("text that a guard removed is not on record, and the report says so", async () => {
  const guard = hooking("redact", {
    afterTool: ({ result }) => ({ result: { output: `[${result.output.length} letters]` } }),
  });
  const plugins = [echo().plugin, guard];
  const made = await recorded(plugins, SCRIPT, guards("redact"));
  const report = await replayOf(made, plugins, guards("redact"));
  expect(report.difference).toBeUndefined();
  expect(report.notes).toEqual([expect.stringMatching(/^Texts that a guard changed.*: 2\.$/)]);
});

test("a run that failed, overflowed or was cancelled ends alike in the replay", async () => {
  const started = gate();
  const plugins = [
    offering(
      toolOf("hang", (_, { signal }) => {
        started.open();
        return new Promise((resolve) => signal.addEventListener("abort", resolve));
      }),
    ),
  ];
  const overflow = new TenonError("context_overflow", "Too long.");
  const script = [new Error("Down."), overflow, calling("hang"), "Done."];
  const made = await agent({ plugins, script });
  const { threadId } = await made.run();
  await finish(made.runtime.resume(threadId));
  const hanging = finish(made.runtime.resume(threadId));
  await started.opened;
  await made.runtime.cancel(threadId);
  expect((await hanging).status).toBe("cancelled");
  expect((await made.run("Go on.", { threadId })).text).toBe("Done.");
  expect(await replayOf(made, plugins)).toMatchObject({ difference: undefined, requests: 4 });
});

/** A thread whose first wait is cancelled, and whose second is ended by a new message. */
async function withAbandonedRuns() {
  const plugins = [echo().plugin, hooking("asker", { beforeTool: () => ({ ask: "Sure?" }) })];
  const { run, runtime, dir } = await agent({ plugins, script: SCRIPT });
  const { threadId } = await run();
  await runtime.cancel(threadId);
  await run("Again.", { threadId });
  await run("Never mind.", { threadId });
  const events = await runtime.threads.events(threadId);
  const replayWith = (change) =>
    replay(
      events.map((event) =>
        event.type === "tenon.run.ended" ? { ...event, data: { ...event.data, ...change } } : event,
      ),
      { config: join(dir, "tenon.json"), plugins },
    );
  return { replayWith, agreed: { threadId, requests: 3, verdicts: 2, notes: [] } };
}

test("the wording of why a run ended changes nothing", async () => {
  const { replayWith, agreed } = await withAbandonedRuns();
  expect(await replayWith({})).toEqual(agreed);
  expect(await replayWith({ reason: "Beendet." })).toEqual(agreed);
});

test("a log of version 0.1.0, which does not say what ended a run, replays", async () => {
  const { replayWith, agreed } = await withAbandonedRuns();
  expect(await replayWith({ endedBy: undefined })).toEqual(agreed);
});

test.each([
  [{ purpose: 7 }, /^Event 3 is not a valid tenon\.model\.requested event/],
  [
    { setup: [{ path: ["lost", "and", "gone"] }] },
    /^Entry 3 \(.*\) does not fit the log before it/,
  ],
])("a request with %j is refused, and named", async (change, message) => {
  const { runtime, run, dir } = await agent({ script: ["Hi."] });
  const events = await runtime.threads.events((await run()).threadId);
  const spoilt = events.with(2, { ...events[2], data: { ...events[2].data, ...change } });
  await expect(replay(spoilt, { config: join(dir, "tenon.json") })).rejects.toMatchObject({
    code: "invalid_argument",
    message: expect.stringMatching(message),
  });
});

test("a run's stream of events is refused, since it is not the whole log", async () => {
  const { run, dir } = await agent({ script: ["Hi."] });
  const { events } = await run();
  await expect(replay(events, { config: join(dir, "tenon.json") })).rejects.toThrow(
    /not a whole log.*tenon threads export/,
  );
});
