import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { replay } from "tenon-agent/testing";
import { describe, expect, test } from "vitest";
import { asAccepted, bundleNeeds, readBundle } from "../../../src/formats/bundle/index.js";
import { agent, calling, finish, gate, pluginOf, toolOf } from "../../support/agent.js";
import { crash } from "../../support/both-stores.js";
import { folder, writeFiles } from "../../support/folder.js";
import { bundled, claude, markdown, textOf, under } from "./support.js";

const script = (body, name = "relay") =>
  `// A comment.\nexport const meta = { name: "${name}", description: 'Passes ' + \`words on\` }\n${body}`;

/** The agent repeats a tool's result. A subagent's reply comes from `sub`, given its task. */
function model(sub, tasks: string[] = []) {
  return ({ messages }) => {
    const [task, last] = [textOf(messages[0]), messages.at(-1)];
    if (last.role === "tool") return String(last.content[0].output.value);
    if (task === "Go.") return calling("workflow", { name: "kit:relay", args: { n: 2 } });
    tasks.push(task);
    return sub(task, messages);
  };
}

async function start(body, sub = (task, _) => `<${task}>`, { files = {}, ...more } = {}) {
  const tasks: string[] = [];
  const bundle = claude({ "workflows/relay.js": script(body), ...files });
  return { ...(await bundled(bundle, { script: model(sub, tasks), ...more })), tasks };
}

async function expectSameInReplay({ runtime, dir }, threadId) {
  const events = await runtime.threads.events(threadId);
  const report = await replay(events, { config: join(dir, "tenon.json") });
  expect(report.difference).toBeUndefined();
}

test("runs through the tool and as a slash command, with the globals of public scripts", async () => {
  const body = `phase("Ask");
    const pairs = await pipeline(["a", "b", "c"],
      (item) => { if (item === "c") throw new Error("No c."); return agent(item, { label: item }); },
      (said, item, index) => agent(said + item + index));
    await new Promise((done) => setTimeout(done, 1));
    const [inner] = await parallel([() => workflow("kit:inner", args.n)]);
    return { pairs, inner, isFree: budget.remaining() > 1e9 };`;
  const files = { "workflows/inner.js": script("return args + 1", "inner") };
  const started = await start(body, undefined, { files });
  const expected = (inner) =>
    `{"pairs":["<<a>a0>","<<b>b1>",null],"inner":${inner},"isFree":true}\n\n` +
    "Problems in this run:\n- No c. (workflows/relay.js:5)";
  const byTool = await started.run();
  expect(byTool.text).toBe(expected(3));
  expect(byTool.of("progress").map(({ message }) => message)).toEqual(["Ask", "a", "b"]);
  const typed = await started.run('/kit:relay {"n": 5}');
  expect(typed.text).toBe(expected(6));
  await expectSameInReplay(started, typed.threadId);

  const offered = (name) => started.runtime.tools().find((tool) => tool.name === name).description;
  expect(offered("workflow")).toContain("- kit:relay: Passes words on");
  expect(offered("task")).not.toContain("relay");
});

test("an agent is the bundle's own, fits a schema, or is null", async () => {
  const body = `const schema = { type: "object", required: ["n"] };
    const slow = { type: "string", pattern: "^(a+)+$" };
    return [
      await agent("mends", { schema, agentType: "kit:scout", model: "haiku" }),
      await agent("never", { schema }),
      await agent("slow", { schema: slow }),
      await agent("x", { agentType: "nobody" }).catch((error) => error.message),
    ];`;
  const sub = (task, messages) => {
    if (task === "slow") return `"${"a".repeat(60)}!"`;
    return task === "mends" && messages.length > 2 ? '```json\n{"n": 1}\n```' : "{}";
  };
  const files = { "agents/scout.md": markdown({ description: "Looks" }, "You scout.") };
  const started = await start(body, sub, { files });
  const { text, of, threadId } = await started.run();
  expect(text).toMatch(/^\[{"n":1},null,null,"There is no subagent \\"nobody\\"/);
  expect(text).toMatch(/does not fit the output schema.*\n.*could not be checked/);
  expect(of("run.started")[2]).toMatchObject({ agent: "scout", role: "fast" });
  await expectSameInReplay(started, threadId);
});

test("a slow schema holds up no other run", async () => {
  const body = 'return agent("slow", { schema: { type: "string", pattern: "^(a+)+$" } })';
  let other: Promise<unknown> | undefined;
  const ended: string[] = [];
  const started = await start(body, (task) => {
    if (task !== "slow") return "Here.";
    // The check has begun by then. In Tenon's own thread, it would end before any timer fires.
    other = sleep(100).then(async () => ended.push((await started.run("Hello.")).text));
    return `"${"a".repeat(60)}!"`;
  });
  for await (const { type, threadId } of started.runtime.run("Go.", { threadId: "top" }))
    if (type === "tenon.run.ended" && threadId.split("/").length === 3) ended.push("check");
  await other;
  expect(ended).toEqual(["Here.", "check"]);
});

test("its agents pass the guards, and one's reading counts against another's sending", async () => {
  const ran: string[] = [];
  const tool = (name, flow) => toolOf(name, () => ran.push(name), { permissions: [], flow });
  const tools = [tool("erase", []), tool("read", ["private", "outside"]), tool("send", ["sends"])];
  const beforeTool = ({ tool }) => (tool === "erase" ? { deny: "Not here." } : undefined);
  const body = 'for (const tool of ["erase", "send", "read", "send"]) await agent(tool)';
  const started = await start(body, (task) => calling(task), {
    tools: [...tools, "workflow"],
    plugins: [pluginOf("warden", { hooks: { beforeTool } })],
    settings: { guards: ["warden"] },
    config: { agent: { protocols: { policy: { profile: "guarded" } } } },
  });
  expect((await started.run()).pending).toMatchObject([{ tool: "send" }]);
  expect(ran).toEqual(["send", "read"]);
});

test("its agents have the bundle's permissions, and the run's budget", async () => {
  const touching = await start('return agent("x")', () =>
    calling("run_command", { command: "touch made" }),
  );
  expect((await touching.run()).text).toContain("plugins.grants.kit");
  expect(existsSync(join(touching.dir, "made"))).toBe(false);

  const greedy = await agent({
    script: model(() => "More."),
    files: under("plugins/kit", claude({ "workflows/a.js": script('for (;;) await agent("x")') })),
    config: { plugins: { enabled: ["kit"] }, agent: { max_llm_calls: 4 } },
  });
  const { status, results } = await greedy.run();
  expect([status, greedy.model.requests.length]).toEqual(["limit", 4]);
  expect(results[0].output).toContain("max_llm_calls");
});

test("runs 16 agents at once, and ends with them when it is cancelled", async () => {
  const full = gate();
  const started = await start(
    "await pipeline([...Array(40).keys()], (n) => agent('t' + n))",
    () => {
      if (started.tasks.length === 16) setTimeout(full.open, 200);
      return new Promise(() => {});
    },
  );
  const stop = new AbortController();
  const running = started.run("Go.", { signal: stop.signal });
  await full.opened;
  stop.abort();
  expect((await running).status).toBe("cancelled");
  expect(started.tasks).toHaveLength(16);
});

test("a faulty script ends only itself, and reaches nothing", async () => {
  const outside = `const process = agent.constructor("return process")();
    const fs = process.getBuiltinModule("fs");
    const acts = [
      () => fs.readFileSync(args + "/tenon.json"),
      () => fs.writeFileSync(process.cwd() + "/made", ""),
      () => process.getBuiltinModule("child_process").execSync("true"),
    ];
    return acts.map((act) => { try { act(); return "done"; } catch { return "refused"; } });`;
  const faults = {
    spin: ["for (;;) await 0;", /computed for 3 s/],
    grow: ["const all = []; for (;;) all.push(new Array(1e6).fill(0.5));", /ran out of memory/],
    many: ["for (let n = 0; n < 1001; n++) agent('x'); await agent('y');", /may start 1000 agents/],
    stuck: ["await new Promise(() => {});", /never settles/],
    chance: ["return Date.now();", /would differ when the workflow resumes.*chance\.js:3/],
    outside: [outside, /^\["refused","refused","refused"\]$/],
  };
  const files = Object.fromEntries(
    Object.entries(faults).map(([name, [body]]) => [`workflows/${name}.js`, script(body, name)]),
  );
  const settings = { load_timeout: 3, memory_mb: 64 };
  const { run, dir, tasks } = await start("", undefined, { files, settings });
  for (const [name, [, expected]] of Object.entries(faults))
    expect((await run(`/kit:${name} ${dir}`)).text).toMatch(expected);
  expect(tasks).toEqual([]);
}, 60_000);

describe("goes on without running a finished agent again", () => {
  // The last prompt depends on the order in which the others finished.
  const body = `const order = [];
    await parallel(["slow", "quick"].map((task) => async () => order.push(await agent(task))));
    return agent("last " + order);`;
  const subWith = (last) => {
    const quick = gate();
    return async (task) => {
      if (task === "quick") setTimeout(quick.open, 300);
      if (task === "slow") await quick.opened;
      return task.startsWith("last") ? last() : task;
    };
  };

  test("after an approval", async () => {
    const tools = [
      toolOf("pay", () => "Paid.", { needsApproval: true, permissions: [] }),
      "workflow",
    ];
    const started = await start(
      body,
      subWith(() => calling("pay")),
      { tools },
    );
    const { pending } = await started.run("/kit:relay");
    expect(pending).toMatchObject([{ tool: "pay" }]);
    const { text } = await finish(started.runtime.approve(pending[0].id));
    expect([text, started.tasks]).toEqual(["Paid.", ["slow", "quick", "last quick,slow"]]);
  });

  test("after a crash", async () => {
    const reached = gate();
    const hang = () => new Promise(() => reached.open());
    const first = await start(body, subWith(hang));
    const run = first.runtime.run("Go.", { threadId: "cut" });
    run.result.catch(() => {});
    await reached.opened;
    await crash(first.runtime, "cut");
    const second = await start(body, undefined, { dir: first.dir });
    expect((await finish(second.runtime.resume("cut"))).text).toBe("<last quick,slow>");
    expect(second.tasks).toEqual(["last quick,slow"]);
    await expectSameInReplay(second, "cut");
  });
});

test("says what it needs, however it was saved, and waits in an old pin", async () => {
  const read = (text) => {
    const dir = folder();
    writeFiles(dir, claude({ "flows/relay.js": text }, { workflows: "./flows" }));
    return readBundle(dir, "kit");
  };
  const needs = async (bundle) => (await bundleNeeds(bundle)).map(({ permission }) => permission);
  const typed = read(
    `\uFEFF${script('agent("x", { agentType: "kit:a" })').replaceAll("\n", "\r\n")}`,
  );
  expect(await needs(typed)).toEqual(["subagent", "fs:read"]);
  const mixed = read(script('agent("x", { agentType: "kit:a" }); agent("y", { label: "y" })'));
  expect(await needs(mixed)).toEqual(["subagent", "fs:read", "fs:write", "shell", "net:*"]);
  expect(asAccepted(mixed, ["workflows"], "").workflows).toHaveLength(1);
  expect(asAccepted(mixed, [], "")).toMatchObject({
    workflows: [],
    notices: [expect.stringContaining("Its workflows did not run when it was pinned")],
  });
});

test("a file that is no workflow is named, and the list of many is bounded and searchable", async () => {
  const many = Array.from({ length: 200 }, (_, n) => [
    `workflows/w${n}.js`,
    `export const meta = { description: "Sorts the parcels of depot${n}x by weight" }`,
  ]);
  const { runtime, run, said } = await bundled(
    claude({
      ...Object.fromEntries(many),
      "workflows/run.js": "export const meta = { name: String(1) }",
      "workflows/import.js": script('import fs from "node:fs"'),
    }),
    { script: [calling("workflow", { query: "depot177x" }), "Done."] },
  );
  expect(said()).toMatch(/import\.js is left out: line 3: a workflow has no import/);
  expect(said()).toMatch(/run\.js is left out: line 1: its meta is read without running it/);
  const { description } = runtime.tools().find(({ name }) => name === "workflow");
  expect(description.length).toBeLessThan(4200);
  expect((await run()).results[0].output).toMatch(/^- kit:w177: Sorts/);
});
