import { join } from "node:path";
import { replay } from "tenon-agent/testing";
import { expect, test } from "vitest";
import { bytesOf, listWithin, searchList } from "../../src/base/listing.js";
import { claude, gemini, markdown, under } from "../formats/bundle/support.js";
import { agent, calling, pluginOf, toolOf } from "../support/agent.js";
import { onBothStores } from "../support/both-stores.js";
import { scriptedServer } from "../support/providers/scripted-server.js";
import { KEY, service } from "../support/providers/services.js";

const FILLER = "Use it when the coast is new to you. ".repeat(8);
const range = (count: number) => Array.from({ length: count }, (_, n) => n);
/** A word that is near no other, since the search forgives a wrong letter. */
const wordOf = (n: number) =>
  `${n}`.padStart(3, "0").replace(/\d/g, (d) => "bcdfghjklm"[d].repeat(3));
const toolsOf = (count: number, more = FILLER) =>
  range(count).map((n) =>
    toolOf(`t${n}`, () => `RAN-${n}`, { description: `Sounds ${wordOf(n)}. ${more}` }),
  );
const sea = (count = 200, rest = {}) => pluginOf("sea", { tools: toolsOf(count), ...rest });
const find = (n: number) => calling("find_tools", { query: wordOf(n) });
const lastResult = ({ messages }) => messages.at(-1).content[0].output.value;

/** The requests as the provider gets them. */
function sentTo(model) {
  const sent = [];
  const { doStream } = model;
  model.doStream = (options) => {
    sent.push(options);
    return doStream(options);
  };
  return sent;
}

test("with 100 bundles and 500 tools, the first request is small, and everything can be found", async () => {
  const files = {};
  for (const n of range(100)) {
    const part = (kind: string, at: number) =>
      markdown({ description: `${FILLER} For ${wordOf(at)}.` }, `${kind}-${at}`);
    const parts = {
      "skills/chart/SKILL.md": part("SKILL", n),
      "skills/steer/SKILL.md": part("SKILL", 100 + n),
      "commands/moor.md": part("COMMAND", 200 + n),
      "agents/pilot.md": part("AGENT", 300 + n).replace("---\n", `---\nname: pilot${n}\n`),
    };
    const context = { "GEMINI.md": `${FILLER.repeat(3)} Mind ${wordOf(600 + n)}. CONTEXT-${n}` };
    const manifest = { name: `kit${n}` };
    Object.assign(
      files,
      under(
        `plugins/kit${n}`,
        n % 5 ? claude(parts, manifest) : gemini({ ...parts, ...context }, manifest),
      ),
    );
  }
  const first = (request) => /^- (\S+): /.exec(lastResult(request))?.[1];
  const { run, model } = await agent({
    files,
    config: { plugins: { enabled: range(100).map((n) => `kit${n}`) } },
    plugins: [sea(500)],
    script: [
      find(437),
      (request) => calling(request.tools.at(-1)),
      calling("search_skills", { query: wordOf(187) }),
      (request) => calling("invoke_skill", { name: first(request) }),
      calling("search_skills", { query: wordOf(293) }),
      (request) => calling("invoke_skill", { name: first(request) }),
      find(695),
      calling("search_subagents", { query: wordOf(398) }),
      (request) => calling("task", { subagent_type: first(request), description: "Go." }),
      ({ system }) => system,
      "Done.",
    ],
  });
  const sent = sentTo(model);
  const { results } = await run();
  expect(bytesOf(JSON.stringify(sent[0]))).toBeLessThan(40_000);
  const used = [1, 3, 5, 6, 8].map((at) => /[A-Z]+-\d+/.exec(results[at].output)?.[0]);
  expect(used).toEqual(["RAN-437", "SKILL-187", "COMMAND-293", "CONTEXT-95", "AGENT-398"]);
}, 60_000);

test("up to the limit all is offered, and tools that are too large are past it", async () => {
  const offered = async (tools, config = {}) => {
    const { run, model } = await agent({ tools, config, script: ["Done."] });
    await run();
    return model.requests[0].tools;
  };
  expect(await offered(toolsOf(64))).toEqual(range(64).map((n) => `t${n}`));
  expect(await offered(toolsOf(65, ""))).toEqual([...range(63).map((n) => `t${n}`), "find_tools"]);
  expect(await offered(toolsOf(200), { tools: { max_offered: 200 } })).toHaveLength(200);
  const large = [...toolsOf(3, "x".repeat(20_000)), toolOf("small", () => "")];
  expect(await offered(large)).toEqual(["small", "find_tools"]);
});

test("a found tool stays, at the end of the list, after compaction, a restart and a fork", async () => {
  const hooks = {
    stepEnd: async ({ step }, call) =>
      step === 2
        ? { compact: { through: (await call.history()).at(-1).id, summary: "Gone." } }
        : undefined,
  };
  const plugins = [sea(200, { hooks })];
  const before = await agent({ plugins, script: [find(150), find(120), "Done."] });
  const { threadId, of } = await before.run();
  expect(of("thread.compacted")).toHaveLength(1);
  await before.runtime.close();
  const { run, runtime, model } = await agent({ plugins, dir: before.dir, script: () => "Done." });
  await run("Again.", { threadId });
  await run("Again.", { threadId: (await runtime.threads.fork(threadId)).id });
  await run("Anew.");
  const start = before.model.requests[0].tools;
  const withFound = [...start, "t150", "t120"];
  expect(model.requests.map(({ tools }) => tools)).toEqual([withFound, withFound, start]);
  const config = `${before.dir}/tenon.json`;
  expect(await replay(threadId, { config, plugins })).toMatchObject({
    requests: 4,
    difference: undefined,
  });
});

test("within a service's limit on tools, the search and the latest finds stay", async () => {
  const { type, wire, model } = service("openai-compatible");
  const refuse = ({ tools }) => tools.length > 20 && "'tools' : maximum number of items is 20";
  const eight = (from: number) => range(8).map((n) => from + n);
  const finds = [100, 150].map((from) =>
    calling("find_tools", { query: eight(from).map(wordOf).join(" ") }),
  );
  const { url, requests } = await scriptedServer({ ...wire, refuse }, [...finds, "Done."]);
  const providers = { lab: { type, base_url: url, api_key: KEY } };
  const config = { providers, models: { default: `lab:${model}` }, tools: { max_offered: 10 } };
  const { run } = await agent({ script: null, tools: toolsOf(200), config });
  expect((await run()).text).toBe("Done.");
  const names = requests.at(-1).body.tools.map((tool) => tool.function.name);
  expect(names).toHaveLength(20);
  expect(names).toEqual(
    expect.arrayContaining(["find_tools", ...[100, 150].flatMap(eight).map((n) => `t${n}`)]),
  );
});

test("a tool that was not offered runs when it is called by name, and is offered from then on", async () => {
  const { run, model } = await agent({ plugins: [sea()], script: [calling("t170"), "Done."] });
  expect((await run()).results).toEqual([{ output: "RAN-170" }]);
  expect(model.requests.map(({ tools }) => tools.includes("t170"))).toEqual([false, true]);
});

test.each(["a hook", "the run", "the subagent"])(
  "a tool that %s leaves out is neither found nor run",
  async (who) => {
    const allowed = range(200).flatMap((n) => (n === 170 ? [] : `t${n}`));
    const hooks = {
      beforeModel: ({ tools }) => ({ tools: tools.filter(({ name }) => name !== "t170") }),
    };
    const tries = [find(170), calling("t170"), find(171), "Done."];
    const { run } = await agent({
      plugins: [sea(200, who === "a hook" ? { hooks } : {})],
      config: { subagents: { mate: { description: "Helps", prompt: "Help.", tools: allowed } } },
      script:
        who === "the subagent"
          ? [calling("task", { subagent_type: "mate", description: "Go." }), ...tries, "Done."]
          : tries,
    });
    const { results } = await run("Go.", who === "the run" ? { tools: allowed } : {});
    expect(results.slice(0, 3).map(({ output }) => output)).toEqual([
      expect.stringContaining("Nothing fits"),
      expect.stringContaining('There is no tool "t170"'),
      expect.stringContaining("t171"),
    ]);
  },
);

test("a search that waited for approval goes on after a restart, with the same tools hidden", async () => {
  const hooks = {
    beforeModel: ({ tools }) => ({ tools: tools.filter(({ name }) => name !== "t170") }),
    beforeTool: () => ({ ask: "Sure?" }),
  };
  const plugins = [sea(200, { hooks })];
  const query = `${wordOf(170)} ${wordOf(171)}`;
  const before = await agent({ plugins, script: [calling("find_tools", { query })] });
  const { pending } = await before.run();
  await before.runtime.close();
  const { runtime, model } = await agent({ plugins, dir: before.dir, script: ["Done."] });
  await runtime.approve(pending[0].id).result;
  expect(lastResult(model.requests[0])).toMatch(/first: t171$/);
});

test("a user's find_tools, search_subagents and max_offered keep their meaning", async () => {
  const mine = ["find_tools", "search_subagents"].map((name) => toolOf(name, () => "MINE"));
  const toolGroups = [{ name: "max_offered", tools: [toolOf("off", () => "")] }];
  const { run } = await agent({
    plugins: [sea(), pluginOf("mine", { tools: mine, toolGroups })],
    config: { tools: { max_offered: { enabled: false }, task: { max_bytes: 100 } } },
    script: [
      ...mine.map(({ name }) => calling(name)),
      calling("off"),
      calling("tenon_find_tools", { query: "t170" }),
      "Done.",
    ],
  });
  expect((await run()).results.map(({ output }) => output)).toEqual([
    "MINE",
    "MINE",
    expect.stringContaining("There is no tool"),
    expect.stringContaining("first: t170"),
  ]);
});

test("a thread from before the budget replays without one", async () => {
  const skills = range(40).map((n) => ({
    name: `s${n}`,
    description: FILLER.trim(),
    instructions: "",
  }));
  const subagents = range(40).map((n) => ({
    name: `a${n}`,
    description: FILLER,
    factory: () => ({ prompt: "" }),
  }));
  const plugins = [sea(100, { skills, subagents })];
  const config = {
    tools: { max_offered: 1000, task: { max_bytes: 99_000 } },
    skills: { max_bytes: 99_000 },
  };
  const { run, runtime } = await agent({ plugins, config, script: [calling("t70"), "Done."] });
  const events = await runtime.threads.events((await run()).threadId);
  const old = events.map(({ data: { budgeted: _, ...data }, ...event }) => ({ ...event, data }));
  expect(await replay(old, { config: {}, plugins })).toMatchObject({
    requests: 2,
    difference: undefined,
  });
  expect((await replay(events, { config: {}, plugins })).difference).toBeDefined();
});

test("an old thread gets no newer part of a bundle, and its newer runs get all", async () => {
  const skills = range(40).map((n) => [
    `skills/s${n}/SKILL.md`,
    markdown({ description: FILLER }, "Do."),
  ]);
  const before = under("plugins/kit", claude(Object.fromEntries(skills)));
  const config = { plugins: { enabled: ["kit"] } };
  const first = await agent({
    files: before,
    config: { ...config, skills: { max_bytes: 99_000 } },
    script: ["Done."],
  });
  const { threadId } = await first.run();
  const count = (await first.runtime.threads.events(threadId)).length;
  await first.runtime.close();
  const files = under("plugins/kit", {
    "commands/ship.md": markdown({ description: "Ships" }, "Ship."),
    "skills/bare/SKILL.md": "It has no description.",
    "skills/low/skill.md": markdown({ description: "Has a misspelt file" }, "Do."),
    "skills/torn/SKILL.md": markdown({ description: 'a: [b\n  c: "' }, "Do."),
    "workflows/w.js": 'export const meta = { description: "Works" }',
  });
  const { run, runtime, dir } = await agent({ dir: first.dir, files, config, script: ["Done."] });
  await run("More.", { threadId });
  const events = (await runtime.threads.events(threadId)).map((event, index) =>
    index < count ? { ...event, data: { ...event.data, budgeted: undefined } } : event,
  );
  const options = { config: join(dir, "tenon.json") };
  expect(await replay(events.slice(0, count), options)).toMatchObject({
    requests: 1,
    difference: undefined,
  });
  expect(await replay(events, options)).toMatchObject({ requests: 2, difference: undefined });
});

test("lists are not cut for an agent whose tools.only has no search", async () => {
  const entries = range(40).map((n) => ({ name: `a${n}`, description: FILLER.trim() }));
  const skills = entries.map((entry) => ({ ...entry, instructions: "" }));
  const subagents = entries.map((entry) => ({ ...entry, factory: () => ({ prompt: "" }) }));
  const { run, model } = await agent({
    plugins: [sea(1, { skills, subagents })],
    config: { tools: { only: ["task", "invoke_skill"] } },
    script: ["Done."],
  });
  const sent = sentTo(model);
  await run();
  const { prompt, tools } = sent[0];
  for (const list of [prompt[0].content, tools.find(({ name }) => name === "task").description])
    expect(list).toContain(`- a39: ${FILLER.trim()}`);
});

test("a search of a long list lets other work go on", async () => {
  const entries = range(200).map((n) => ({ name: `t${n}`, description: wordOf(n) }));
  await searchList([], "");
  let turns = 0;
  const timer = setInterval(() => turns++, 0);
  const [best] = await searchList(entries, wordOf(199)).finally(() => clearInterval(timer));
  expect(best.name).toBe("t199");
  expect(turns).toBeGreaterThan(5);
});

test.each([
  [10, /- kit9:s9: Étale.*you\. $/],
  [30, /- kit9:s29: Étale.{60,}…$/],
  [200, /^- kit0:s0: Étale.*\nOthers: .*kit9:s199$/s],
  [500, /Others: .*kit9:\{.*s499\}/s],
  [2000, /^- kit0:s0: Étale.*\nOthers: .*kit9:\*/s],
])("a list of %i entries is shortened no more than it must be", (count, shape) => {
  const entries = range(count).map((n) => ({
    name: `kit${n % 10}:s${n}`,
    description: `Étale. ${FILLER}`,
  }));
  const { text, isWhole } = listWithin(entries, 4000);
  expect(text).toMatch(shape);
  expect(bytesOf(text)).toBeLessThanOrEqual(4000);
  expect(isWhole).toBe(count === 10);
});

onBothStores(agent, (open) => {
  test("threads that share a prompt and tools stay whole when one of them is deleted", async () => {
    const plugins = [sea()];
    const { run, runtime } = await open({ plugins, script: () => "Done." });
    const runs = await Promise.all(range(3).map(() => run("Go.", { system: "Étale 🌊" })));
    const [gone, forked, kept] = runs.map(({ threadId }) => threadId);
    const fork = await runtime.threads.fork(forked);
    for (const id of [gone, forked]) await runtime.threads.delete(id);
    for (const id of [fork.id, kept]) {
      const events = await runtime.threads.events(id);
      expect(await replay(events, { config: {}, plugins })).toMatchObject({
        requests: 1,
        difference: undefined,
      });
      await runtime.threads.delete(id);
    }
  });
});
