import { join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { announceServer } from "../../src/cli/display/announce-server.js";
import { listen } from "../../src/server/http/listen.js";
import { daemon } from "../server/daemon-support.js";
import { mounted } from "../server/mounted-support.js";
import { calling, gate, pluginOf, toolOf } from "../support/agent.js";
import { needChromium, noChromium, openPage, startChromium } from "../support/chromium.js";
import { folder } from "../support/folder.js";
import { chatServer } from "../support/providers/openai-chat.js";
import { serve } from "../support/providers/scripted-server.js";
import { BUSY_SCRIPT, spoiler } from "../support/spoiler.js";

needChromium();
let browser: Browser;
beforeAll(async () => {
  if (!noChromium) browser = await startChromium();
});
afterAll(() => browser?.close());

async function open({ origin }, { hash = "#token=root", ...options } = {}) {
  const { page, errors } = await openPage(browser, { reducedMotion: "reduce", ...options });
  const requested: string[] = [];
  page.on("request", (request) => requested.push(request.url()));
  page.on("console", (line) => /Policy|Trusted/.test(line.text()) && errors.push(line.text()));
  const response = await page.goto(`${origin}/${hash}`);
  const see = (text, within = "body") =>
    page.locator(within).getByText(text).filter({ visible: true }).first().waitFor();
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const enter = async (label, text) => {
    await page.getByLabel(label, { exact: true }).fill(text);
    await page.keyboard.press("Enter");
  };
  const texts = (selector) => page.locator(selector).allTextContents();
  return { page, errors, requested, response, see, press, enter, texts };
}

test("the printed link holds a token only if the server made it", () => {
  const lines = [];
  const server = { url: "http://x", host: "127.0.0.1", token: "abc", hasConsole: true };
  for (const made of [true, false])
    announceServer({ line: (text) => lines.push(text) }, {}, { ...server, made });
  expect(lines.filter((line) => line.startsWith("Console"))).toEqual([
    "Console: http://x/#token=abc",
    "Console: http://x/",
  ]);
});

test("a token is asked for, kept, forgotten, and never in an address", async () => {
  const { page, see, press, enter, requested } = await open(await daemon(), { hash: "#token=old" });
  await see("no longer takes your token");
  await enter("Token", "wrông");
  await see("does not know that token");
  await page.getByLabel("Stay signed in").check();
  await enter("Token", "http://127.0.0.1/#token=ann-key");
  await page.getByRole("link", { name: "Plugins" }).click();
  await page.reload();
  await see("Only the operator sees the plugins");
  await press("Sign out");
  await see("Open the console");
  expect(await page.evaluate(() => localStorage.length + sessionStorage.length)).toBe(0);
  expect([...requested, page.url()].join()).not.toMatch(/ann-key|old/);
});

test("in an application it works under basePath with the cookie, which another page cannot use", async () => {
  const { handler, runtime } = await mounted({ script: () => "Hello, Ann." });
  const { origin, close } = await listen({ fetch: handler }, "127.0.0.1", 0);
  onTestFinished(close);
  const { page, see, enter, errors, requested } = await open({ origin }, { hash: "x/" });
  await see("Sign in to the application");
  await page.context().addCookies([{ name: "who", value: "ann", url: origin }]);
  await page.goto(`${origin}/x`);
  await enter("Message", "Hello");
  await see("Hello, Ann.");
  expect(requested.filter((url) => !url.startsWith(`${origin}/x`))).toEqual([]);
  expect(errors).toEqual([]);

  // Cookies know no ports, so the browser sends this one from the other page too.
  await page.goto(await serve((_, response) => response.end("Another site")));
  const url = `${origin}/x/v1/agents/agent/threads`;
  const refused = page.waitForResponse(url);
  const init = {
    method: "POST",
    mode: "no-cors",
    credentials: "include",
    body: '{"message":"Hi"}',
  };
  await page.evaluate(([url, init]) => void fetch(url, init).catch(() => {}), [url, init]);
  expect((await refused).status()).toBe(403);
  expect(await runtime.threads.list()).toMatchObject([{ user: "ann" }]);
});

test("an answer streams, outlives a restart, and can be stopped and resumed", async () => {
  const script = [
    "One.",
    { text: "**Half**", stall: true },
    { text: "*Anew*", stall: true },
    "Two.",
  ];
  const { config } = await chatServer(script);
  const first = await daemon({ config, model: undefined });
  const { page, see, press, enter, texts, errors } = await open(first);
  await enter("Message", "First");
  await see("done", ".header");
  await enter("Message", "Second");
  await see("Half", ".reply strong");
  await page.getByLabel("Message").fill("A draft");

  await first.close();
  await see("Reconnecting");
  await daemon({ config, model: undefined, dir: first.dir, port: +new URL(first.origin).port });
  await see("Anew", ".reply em");
  expect(await texts(".said, .reply")).toEqual(["First", "One.", "Second", "Anew"]);
  await press("Stop");
  await press("Resume");
  await see("Two.", ".reply");

  await page.reload();
  await see("Two.", ".reply");
  expect(await texts(".said, .reply")).toEqual(["First", "One.", "Second", "Two."]);
  expect(await page.getByLabel("Message").inputValue()).toBe("A draft");
  expect(errors).toEqual([]);
});

test("approvals and questions are decided, and a waiting run is cancelled", async () => {
  const paid = [];
  const bank = pluginOf("bank", {
    tools: [toolOf("pay", ({ to }) => `Paid ${paid.push(to)}`)],
    hooks: { beforeTool: ({ tool }) => (tool === "pay" ? { ask: "It costs." } : undefined) },
  });
  const question = calling("ask_user", { question: "Which one?" });
  const script = [
    calling("pay", { to: "a\u202eb" }),
    calling("pay", { to: "c" }),
    question,
    question,
  ];
  const api = await daemon({ script, plugins: [bank] });
  const { page, see, press, enter } = await open(api);
  await enter("Message", "Pay");
  await see("a\\u202eb", ".waiting");
  await see("Waiting for you");
  await enter("Reason to deny", "Too odd");
  await see(/^c$/, ".waiting");
  await press("Approve");
  await enter("Answer", "The blue");
  await see("answered: The blue");
  await press("Cancel the run");
  await see("cancelled", ".header");
  expect(await page.locator(".waiting").count()).toBe(0);
  expect(paid).toEqual(["c"]);
  expect(JSON.stringify(api.model.requests.at(-1).messages)).toMatch(/Too odd.*Paid 1.*The blue/);
});

test("the timeline has each plugin's diff and cost, and nobody's text becomes markup", async () => {
  const html = "<img src=/x onerror=alert(1)>";
  const edits = pluginOf("edits", {
    tools: [toolOf("echo", () => html)],
    hooks: {
      beforeTool: () => ({ args: { text: `new ${html}` } }),
      beforeInput: ({ text }) => (text === "Rude" ? { deny: "Be kind." } : undefined),
    },
  });
  const text = `a ${html} ![pixel](/pixel) [link](javascript:alert(1))`;
  const usage = { inputTokens: 1200, outputTokens: 34 };
  const script = [calling("echo", { text: `old ${html}` }), { text, usage }];
  const opened = await open(await daemon({ script, plugins: [edits] }));
  const { page, see, enter, texts, errors, requested, response } = opened;
  await enter("Message", html);
  await see("1,200 in, 34 out", ".steps");
  await page.locator(".call summary").click();
  await see("Result", ".call");
  expect(await texts(".diff del, .diff ins")).toEqual([`old ${html}\n`, `new ${html}\n`]);
  expect(await texts(".diff mark")).toEqual(["old", "new"]);
  expect((await texts(".totals td")).slice(0, 2)).toEqual(["edits", "1"]);
  expect(await texts(".said, .reply, .call dd")).toEqual([
    html,
    `new ${html}`,
    html,
    `a ${html} [image: pixel] link`,
  ]);
  expect(await page.locator("main img, main a, .threads img").count()).toBe(0);
  expect(requested.join()).not.toMatch(/\/x\b|pixel/);
  expect(errors).toEqual([]);

  await see("done", ".header");
  await enter("Message", "Rude");
  await see("Be kind.", ".chat");
  await see("failed (input_denied). Denied by edits: Be kind.", ".steps");
  await page.waitForSelector("[aria-label=Send]:enabled");
  expect(await page.getByLabel("Message").inputValue()).toBe("Rude");

  expect(response.headers()["content-security-policy"]).toContain("default-src 'none'");
  const parse = () => document.body.insertAdjacentHTML("beforeend", "<b>");
  await expect(page.evaluate(parse)).rejects.toThrow("TrustedHTML");
});

test("the plan's graph follows its goals", async () => {
  const held = gate();
  const goals = [
    { id: "first", description: "Dig" },
    { id: "second", description: "Plant", depends_on: ["first"] },
  ];
  const script = [calling("update_plan", { goals }), "Dug.", () => held.opened, "All done."];
  const { page, see, enter, texts } = await open(await daemon({ script }));
  await enter("Message", "Garden");
  await page.getByRole("button", { name: /^Plan/ }).click();
  await see("second", ".node.busy");
  expect(await texts(".node.good")).toEqual(["first"]);
  expect(await page.locator(".drawing > svg path").count()).toBe(1);
  const [above, below] = await Promise.all(
    [0, 1].map((index) => page.locator(".node").nth(index).boundingBox()),
  );
  expect(below.y).toBeGreaterThan(above.y + above.height);
  held.open("Planted.");
  await see("2 of 2 goals done");
  await page.reload();
  await see("2/2", ".views");
  await page.locator(".subagent summary").last().click();
  await see("Planted.", ".subagent .reply");
});

test("events that a hook has spoilt break no view", async () => {
  const [{ config, files }, model] = [spoiler(1), await chatServer(BUSY_SCRIPT)];
  const dir = folder(files);
  const api = await daemon({ config: { ...model.config, ...config }, model: undefined, dir });
  const thread = await api.begin();
  await api.finish(thread);
  const { page, see, errors } = await open(api);
  await page.locator(".threads a").click();
  // The hook spoils the log in other ways each time that it is read.
  for (let reading = 0; reading < 5; reading++) {
    await page.locator(".chat .items > :is(.said, .reply, .call, .aside)").first().waitFor();
    await see(/Step \d|No steps/, ".record");
    await page.getByRole("button", { name: /^Plan/ }).click();
    await see(/goals done|No plan/, ".record");
    await page.reload();
  }
  expect(errors).toEqual([]);
});

test("agents are switched, and their plugins shown", async () => {
  const dir = folder({
    "one/tenon.json": "{}",
    "two/tenon.json": '{"plugins":{"enabled":["slow"],"trust":{"slow":"trusted"}}}',
    "two/plugins/slow.ts": `import { definePlugin } from "tenon-agent";
      export default definePlugin({ name: "slow", version: "1.0.0", permissions: ["fs:read"] }, () => ({
        healthCheck: () => ({ status: "degraded", message: "It lags." }),
      }));`,
    "bad/tenon.json": '{"modls":{}}',
  });
  const sources = ["bad", "one", "two"].map((name) => ({
    name,
    config: join(dir, name, "tenon.json"),
  }));
  const { page, see } = await open(await daemon({ sources }));
  await see("What should one do?");
  await page.getByRole("combobox").selectOption("bad");
  await see('Did you mean "models"?');
  await page.getByRole("combobox").selectOption("two");
  await see("What should two do?");
  await page.getByRole("link", { name: "Plugins" }).click();
  const card = page.getByRole("article", { name: "slow" });
  expect(await card.textContent()).toMatch(/degraded.*It lags\..*fs:read.*trusted.*not confined/);
  await card.getByRole("button", { name: "Reload" }).click();
  await card.locator("button .check").waitFor();
  await page.evaluate(() => location.assign("#/two/threads/gone"));
  await see("No such thread");
});

test("it works by keys, in the dark, and on a narrow screen", async () => {
  const api = await daemon({ script: () => `\`\`\`\n${"wide".repeat(99)}\n\`\`\`` });
  for (const title of ["Apples", "Pears".repeat(40)]) await api.finish(await api.begin(title));
  const { page, see, press, texts } = await open(api, { colorScheme: "dark" });
  await see("Apples");
  await page.keyboard.press("Escape");
  await page.keyboard.press("/");
  await page.keyboard.type("pea");
  await expect.poll(() => texts(".threads .clip"), { timeout: 30_000 }).toHaveLength(1);
  await page.keyboard.press("Escape");
  await page.keyboard.press("j");
  await see("widewide", ".reply");
  await page.keyboard.press("3");
  await see("No plan");

  const red = () =>
    page.evaluate(() => +/\d+/.exec(getComputedStyle(document.body).backgroundColor));
  expect(await red()).toBeLessThan(50);
  await press("Light or dark");
  await page.setViewportSize({ width: 340, height: 700 });
  await page.reload();
  await see("widewide", ".reply");
  expect(await red()).toBeGreaterThan(200);

  const spills = () =>
    page
      .locator("html, .chat, .record, .plugins")
      .evaluateAll((all) => all.some((box) => box.scrollWidth > box.clientWidth));
  expect(await spills()).toBe(false);
  await press("Timeline");
  await see("Step 1");
  expect(await spills()).toBe(false);
  await press("Menu");
  await page.getByRole("link", { name: "Plugins" }).click();
  await see("file_ops");
  expect(await spills()).toBe(false);
  expect(await page.getByRole("navigation").isVisible()).toBe(false);
});

test("a run that has lost its secrets asks for them", async () => {
  const pay = toolOf("pay", (_args, call) => `Paid with ${call.secrets.SHOP_KEY.length} letters.`);
  const plugins = [pluginOf("shop", { tools: [pay] })];
  const first = await daemon({ plugins, script: () => gate().opened });
  const input = { message: "Pay.", secrets: { SHOP_KEY: "first-key" } };
  await first.post("/v1/agents/agent/threads", input);
  await first.close();
  const second = await daemon({ plugins, dir: first.dir, script: [calling("pay"), "Done."] });
  const { page, see, enter, errors } = await open(second);
  await page.getByRole("link", { name: "Pay." }).first().click();
  await see("needs its secrets again");
  await enter("SHOP_KEY", "the-second-key");
  await see("Done.");
  expect(JSON.stringify(second.model.requests)).toContain("Paid with 14 letters.");
  expect([await page.getByLabel("SHOP_KEY").count(), errors]).toEqual([0, []]);
});
