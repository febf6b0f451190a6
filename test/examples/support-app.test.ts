// The example as its users meet it: its own server process, and its pages in Chromium.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { needChromium, noChromium, openPage, startChromium } from "../support/chromium.js";
import { folder } from "../support/folder.js";

const EXAMPLE = fileURLToPath(new URL("../../examples/support-app", import.meta.url));
const SCREENSHOT = fileURLToPath(new URL("../../docs/console.png", import.meta.url));
const SOON = { timeout: 20_000 };

needChromium();
let browser: Browser | undefined;
beforeAll(async () => {
  if (!noChromium) browser = await startChromium();
}, 60_000);
afterAll(() => browser?.close());

async function startApp(variables = {}) {
  const cwd = folder({ "tenon.yaml": readFileSync(join(EXAMPLE, "tenon.yaml"), "utf8") });
  async function start(PORT: string) {
    const env = { ...process.env, MODEL: "", ...variables, PORT };
    const stdio = ["ignore", "pipe", "inherit"];
    const child = spawn(process.execPath, [join(EXAMPLE, "server.js")], { cwd, env, stdio });
    onTestFinished(() => void child.kill("SIGKILL"));
    for await (const line of createInterface(child.stdout))
      if (line.startsWith("Open ")) return { child, url: new URL(line.slice(5)) };
    throw new Error("The example did not start.");
  }
  let server = await start("0");

  async function killAndRestart() {
    server.child.kill("SIGKILL");
    await once(server.child, "exit");
    server = await start(server.url.port);
  }
  async function signIn(user: string) {
    const { page, errors } = await openPage(browser);
    const button = (name) => page.getByRole("button", { name, exact: true });
    await page.goto(server.url.href);
    await button(`Sign in as ${user}`).click();
    await button("Sign out").waitFor();
    const say = async (words) => {
      await page.getByLabel("Message").fill(words);
      await button("Send").click();
    };
    const sees = (words) => page.getByText(words).waitFor();
    const replies = () => page.locator(".assistant p").allTextContents();
    return { page, errors, button, say, sees, replies };
  }
  const payments = () => JSON.parse(readFileSync(join(cwd, ".data/shop.json"), "utf8")).refunds;
  return { signIn, killAndRestart, payments };
}

/** A model that writes what the test tells it to, when it does. */
async function handFedModel() {
  const requests = [];
  const server = createServer(async (request, response) => {
    if (!request.url.endsWith("/chat/completions")) return response.writeHead(404).end();
    const body = await text(request);
    response.writeHead(200, { "content-type": "text/event-stream" });
    const write = (content, finish_reason?) => {
      const choices = [{ index: 0, delta: { content }, finish_reason }];
      response.write(`data: ${JSON.stringify({ choices })}\n\n`);
      if (finish_reason) response.end("data: [DONE]\n\n");
    };
    requests.push({ body, write });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const variables = { MODEL: "ollama:fed", OLLAMA_HOST: `127.0.0.1:${server.address().port}` };
  const request = async (count: number) => {
    await expect.poll(() => requests.length, SOON).toBe(count);
    return requests[count - 1];
  };
  return { variables, request };
}

test("an answer goes on streaming after a reload and a restart, with each word once", async () => {
  const model = await handFedModel();
  const app = await startApp(model.variables);
  const { page, errors, say, replies } = await app.signIn("customer");
  const shows = (...texts) => expect.poll(replies, SOON).toEqual(texts);
  await say("<b>Count</b>");
  const first = await model.request(1);
  first.write("One ");
  await shows("One ");

  const reloaded = page.reload();
  first.write("two ");
  await reloaded;
  await shows("One two ");
  first.write("three ");
  await shows("One two three ");
  first.write("four.", "stop");
  await shows("One two three four.");

  await say("Go on");
  (await model.request(2)).write("Five ");
  await shows("One two three four.", "Five ");
  await app.killAndRestart();
  const again = await model.request(3);
  again.write("Five six ");
  await shows("One two three four.", "Five six ");
  again.write("seven.", "stop");
  await shows("One two three four.", "Five six seven.");
  expect(await page.locator(".user").allTextContents()).toEqual(["<b>Count</b>", "Go on"]);
  expect(errors).toEqual([]);
}, 90_000);

test("a refund that staff edit and approve twice, after a restart, is paid once", async () => {
  const app = await startApp();
  const customer = await app.signIn("customer");
  await customer.page.getByLabel("Screenshot").setInputFiles(SCREENSHOT);
  await customer.say("Order 1001 arrived broken");
  await customer.sees("Thank you for the screenshot.");
  await customer.sees("$80.00 is waiting for staff");
  const staff = await app.signIn("staff");
  await staff.sees("Order 1001 arrived broken");

  await app.killAndRestart();
  const amount = staff.page.getByLabel("Amount");
  await amount.fill("80.01");
  await staff.button("Approve").click();
  await staff.sees("At most $80.00 can be refunded.");
  expect(app.payments()).toEqual([]);

  // The shop itself would pay this amount twice.
  await amount.fill("20");
  const statuses = [];
  staff.page.on("response", (response) => {
    if (response.request().method() === "POST") statuses.push(response.status());
  });
  // Both clicks are held, and then reach the server together.
  const clicks = [];
  await staff.page.route("**/threads/*/approvals", (route) => {
    if (clicks.push(route) === 2) for (const click of clicks) click.continue();
  });
  await staff.button("Approve").dblclick();
  await customer.sees("We have paid $20.00 back for order 1001.");
  await customer.sees("$20.00 refunded");
  await staff.sees("Nothing is waiting.");
  await expect.poll(() => statuses.toSorted(), SOON).toEqual([202, 409]);
  expect(app.payments()).toEqual([{ id: 1, user: "customer", order: "1001", amount: 20 }]);

  const log = () => customer.page.getByRole("log").innerText();
  const live = await log();
  expect(live.match(/Refund for order 1001.*\n.*/g)).toEqual([
    "Refund for order 1001\n$20.00 paid",
  ]);
  await customer.page.reload();
  expect(await log()).toBe(live);
  const width = () => customer.page.getByAltText("console.png").evaluate((it) => it.naturalWidth);
  await expect.poll(width, SOON).toBeGreaterThan(0);
  expect([...customer.errors, ...staff.errors]).toEqual([]);
}, 90_000);

test("nothing is paid for another's order, or for a refund withdrawn or declined", async () => {
  const app = await startApp();
  const { page, button, say, sees, errors } = await app.signIn("customer");
  const outcomes = () => page.locator(".refund").allTextContents();
  await say("Refund order 2001");
  await sees("I could not refund that order.");
  await say("Refund order 1001");
  await sees("$80.00 is waiting");
  const damaged = { name: "a.png", mimeType: "image/png", buffer: Buffer.from("Text") };
  await page.getByLabel("Screenshot").setInputFiles(damaged);
  await say("No, I meant order 1002");
  await sees(/Not sent.*a\.png/);
  await sees("$80.00 is waiting");
  await button("Send").click();
  await sees("$12.50 is waiting");

  const staff = await app.signIn("staff");
  await staff.button("Decline").click();
  await sees("Declined");
  expect(await outcomes()).toEqual([
    "Refund for order 2001Not paid",
    "Refund for order 1001Not paid",
    "Refund for order 1002Declined",
  ]);
  expect(app.payments()).toEqual([]);
  expect(errors).toEqual([]);
}, 90_000);
