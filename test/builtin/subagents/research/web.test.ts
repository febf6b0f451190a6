import { expect, test, vi } from "vitest";
import { hooking, never, task } from "../../../loop/support.js";
import { agentFolder, startTenon, tenon } from "../../../support/cli.js";
import { HANG_UP, Status } from "../../../support/service.js";
import { replyOf, researcher, stageOf, web } from "./support.js";

const deep = (options) => researcher("deep_research", options);
const planning =
  (...queries) =>
  () => ({ questions: ["Why?"], queries });

test("a report cites only pages that were fetched, and a failing source costs itself alone", async () => {
  const site = await web(
    { mills: ["gone", "a", "cut", "blank", "b", "c"], broken: new Status(400, { error: "No" }) },
    { gone: new Status(404), cut: HANG_UP, blank: "<script>app()</script>" },
  );
  const report = () => `Mills turn [3][1]. They fly [7]. See [a study](https://invented.test/study),
${site.url}/gone and [this](${site.url}/b).

## References
[7] A study. https://invented.test/study`;
  const it = await deep({
    config: site.config,
    stages: { plan: planning("mills", "broken"), report },
  });
  const run = await it.research();
  expect(run.report).toBe(`Mills turn [1][2]. They fly [no source]. See a study [no source],
[no source] and this [3].

## References

- [1] Page c <${site.url}/c>
- [2] Page a <${site.url}/a>
- [3] Page b <${site.url}/b>

## Limits

- Searches that failed: 1. SearXNG answered 400: No.
- Pages that could not be read: 3.
- Citations removed, because no such source was read: 3.`);
  expect(site.fetched()).toEqual(["a", "b", "blank", "c", "cut", "gone"]);
  expect(it.asked.report).toBe(2);
  expect(run.told("source_failed").map(({ source }) => source)).toEqual([
    "the search for broken",
    ...["gone", "cut", "blank"].map((name) => `${site.url}/${name}`),
  ]);
  expect(run.told("reported")).toEqual([{ read: 3, cited: 3, removed: 3 }]);
});

test("a later round reads only new pages, and its findings reach the report", async () => {
  const filler = "<p>Menu, shop and cookie notice.</p>".repeat(850);
  const site = await web(
    { mills: ["a"], silt: ["a#top", "long"] },
    { long: `${filler}<p>The <a href="/unread">silt</a> ends it.<sup>[1]</sup></p>` },
  );
  const notes = ({ sources: [{ text }] }) => ({
    findings: [{ source: 1, fact: text.split("\n").at(-1) }],
  });
  const stages = { notes, reflection: () => ({ queries: ["Mills", "silt"] }) };
  const { report, told } = await (await deep({ config: site.config, stages })).research();
  expect(report).toMatch(/^Fact of a\. \[1\]\nThe silt ends it\. \[2\]\n/);
  expect(site.fetched()).toEqual(["a", "long"]);
  expect(told("searching")).toEqual([
    { round: 1, queries: ["mills"] },
    { round: 2, queries: ["silt"] },
  ]);
});

test.for([
  [{}, { questions: 3, searches: 8, pages: 3 }],
  [{ effort: "thorough" }, { questions: 5, searches: 32, pages: 5 }],
  [
    { sub_questions: 1, queries: 2, rounds: 3, pages_per_query: 1 },
    { questions: 1, searches: 6, pages: 1 },
  ],
])("a model that is never content is held to the effort %j", async ([settings, expected]) => {
  const ten = (word) => Array.from({ length: 10 }, (_, n) => `${word}-${n}`);
  const text = new Status(200, "A fact.", { "content-type": "text/plain" });
  const site = await web(
    () => ten("p").slice(0, 6),
    Object.fromEntries(ten("p").map((name) => [name, text])),
  );
  const stages = {
    plan: () => ({ questions: ten("why"), queries: ten("first") }),
    reflection: ({ searched }) => ({ queries: ten(searched.length) }),
  };
  const config = { ...site.config, subagents: { deep_research: settings } };
  const { told } = await (await deep({ config, stages })).research();
  expect({
    questions: told("planned")[0].questions.length,
    searches: site.searched().length,
    pages: told("read").find(({ query }) => query === "first-0").urls.length,
  }).toEqual(expected);
});

test.each([
  [{}, "No search service is configured"],
  [{ tools: { websearch: { enabled: false } } }, "switch on tools.websearch"],
])("with %j, it fails with the cure, and asks no model", async (config, cure) => {
  const it = await deep({ config });
  const { report, isError } = await it.research();
  expect(isError).toBe(true);
  expect(report).toContain(cure);
  expect(it.asked.plan).toBe(0);
});

test("with nothing found, it says so and has no report written", async () => {
  const it = await deep({ config: (await web({})).config });
  expect((await it.research()).report).toMatch(/^No source/);
  expect(it.asked).toEqual({ plan: 1, notes: 0, reflection: 1, report: 0 });
});

test("a page that a hook denies is neither fetched nor cited", async () => {
  const site = await web({ mills: ["a", "b"] });
  const beforeTool = ({ args }) => (args.url?.endsWith("/a") ? { deny: "No." } : undefined);
  const it = await deep({ config: site.config, plugins: [hooking("h", { beforeTool })] });
  expect((await it.research()).report).not.toContain("Page a");
  expect(site.fetched()).toEqual(["b"]);
});

test("killed while it reads, it goes on with the page that was cut off", async () => {
  let isKilled = false;
  const site = await web(
    { mills: ["a"], silt: ["b", "slow"] },
    { slow: () => (isKilled ? "<p>Slow fact.</p>" : never()) },
  );
  const asked = [];
  const reply = ({ body: { messages, model } }) => {
    const stage = stageOf(messages[0].content);
    if (!stage)
      return messages.at(-1).role === "tool" ? messages.at(-1).content : task("deep_research");
    asked.push(`${stage} by ${model}`);
    return replyOf(stage, messages[1].content, { reflection: () => ({ queries: ["silt"] }) });
  };
  const models = { default: "mock:large", fast: "mock:small" };
  const { dir } = await agentFolder(Array(10).fill(reply), { ...site.config, models });

  const { child, ended, printed } = startTenon(dir, ["run", "Go.", "--thread", "t"]);
  await printed("Fact of b.");
  await vi.waitUntil(() => site.fetched().includes("slow"), { timeout: 30_000 });
  child.kill("SIGKILL");
  await ended;
  isKilled = true;
  const { code, stdout, stderr } = await tenon(dir, ["resume", "t"]);

  expect(code).toBe(0);
  expect(stdout).toContain("Fact of a. [1]\nFact of b. [2]\nSlow fact. [3]");
  expect(stderr).not.toContain("Round 1");
  expect(site.fetched()).toEqual(["a", "b", "slow", "slow"]);
  expect(site.searched()).toEqual(["mills", "silt"]);
  expect(asked).toEqual(
    ["plan", "notes", "reflection", "notes", "report"].map((stage) => `${stage} by small`),
  );
}, 60_000);
