import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { agentFolder, jsonLines, startTenon, tenon } from "../support/cli.js";
import { folder, writeFiles } from "../support/folder.js";
import { pdf, png } from "../support/providers/images.js";
import { ASK, call, lastSent, withPlugin } from "./agents.js";

const STACK = /\n\s+at /;

/** The arguments of the command that follows `label`, which has no quoted word. */
const commandAfter = (label: string, text: string) =>
  new RegExp(`${label}: +tenon (.*)`).exec(text)[1].split(" ");

test("the answer goes to standard output, progress to standard error", async () => {
  const script = [call("read_file", { path: "a.txt" }), "It says hi.", "Still hi."];
  const { dir, server } = await agentFolder(script, {}, { "a.txt": "hi \u001b]0;title\u0007" });
  const first = await tenon(dir, ["run", "Read a.txt", "--thread", "t1"]);
  expect(first).toMatchObject({ code: 0, stdout: "It says hi.\n" });
  expect(first.stderr).toMatch(/^thread t1\n→ read_file a.txt\n {2}✓ /);
  expect(first.stderr).not.toContain("\u001b");

  const second = await tenon(dir, ["run", "--thread", "t1", "--json", "--model", "mock:other"], {
    input: "And\nnow?\n",
  });
  const events = jsonLines(second.stdout);
  expect(events[0]).toMatchObject({ type: "tenon.run.started", threadId: "t1" });
  expect(events.at(-1)).toMatchObject({ type: "tenon.run.ended", data: { text: "Still hi." } });
  expect(second.stderr).toBe("");
  expect(lastSent(server)).toBe("And\nnow?");
  expect(server.requests[2].body.model).toBe("other");
  expect(JSON.stringify(server.requests[2].body)).toContain("It says hi.");
});

test("--user, --system and --tools are the run's options", async () => {
  const { dir, server } = await agentFolder(["Hallo."]);
  const flags = ["--user", "u7", "--system", "In Dutch.", "--tools", "glob, grep"];
  expect((await tenon(dir, ["run", "Hi.", "--thread", "t", ...flags])).stdout).toBe("Hallo.\n");
  const { messages, tools } = server.requests[0].body;
  expect(messages[0].content).toMatch(/In Dutch\.$/);
  expect(tools.map((tool) => tool.function.name)).toEqual(["glob", "grep"]);
  const other = await tenon(dir, ["run", "Hi.", "--thread", "t", "--user", "u8"]);
  expect(other).toMatchObject({ code: 2, stderr: expect.stringContaining("another user") });
  expect((await tenon(dir, ["threads", "list", "--user", "u8"])).stdout).toBe("");
});

test("--file attaches files, which show names and export holds", async () => {
  const { dir, server } = await agentFolder(["Seen."]);
  const files = { "shot.PNG": png(3, 2), "my order.pdf": pdf("Order 81") };
  for (const [name, data] of Object.entries(files)) writeFileSync(join(dir, name), data, "base64");
  const flags = Object.keys(files).flatMap((name) => ["--file", join(dir, name)]);
  expect((await tenon(dir, ["run", "Look.", "--thread", "t", ...flags])).stdout).toBe("Seen.\n");
  for (const data of Object.values(files))
    expect(JSON.stringify(server.requests[0].body)).toContain(data);

  const shown = await tenon(dir, ["threads", "show", "t"]);
  expect(shown.stdout).toMatch(/> Look\.\n> Attached: shot\.PNG, \d+ bytes\n> Attached: my order/);
  const { stdout } = await tenon(dir, ["threads", "export", "t"]);
  expect(jsonLines(stdout).slice(-2)).toMatchObject(
    Object.values(files).map((data) => ({ type: "tenon.file", data })),
  );
  writeFiles(dir, { "t.jsonl": stdout });
  expect((await tenon(dir, ["explain", "t.jsonl"])).code).toBe(0);
});

test.each([
  [["run", "hi", "--file", "missing.png"], "--file missing.png cannot be read"],
  [["run", "hi", "--file", "tenon.json"], "tenon.json is not of a supported type"],
  [["run", "hi", "--jsno"], "Did you mean --json"],
  [["run", "two", "words"], "Put the text in quotes"],
  [["run"], "There is no prompt"],
  [["run", "hi", "--config", "missing.yaml"], "missing.yaml"],
  [["resume", "nothing"], "nothing"],
  [["approve", "x", "--reason", "no"], "--reason goes with --deny"],
  [["approve", "x", "--args", "amount=20"], "--args takes a JSON object"],
  [["threads", "list", "--since", "5"], "Give a date"],
])("%j is exit 2, with no stack trace", async (args, message) => {
  const { code, stdout, stderr } = await tenon((await agentFolder()).dir, args);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(STACK);
});

test("--verbose adds the stack trace", async () => {
  const { stderr } = await tenon(folder({ "tenon.yaml": "nmae: x" }), ["tools", "--verbose"]);
  expect(stderr).toContain("tenon.yaml:1");
  expect(stderr).toMatch(STACK);
});

test("a failed run is exit 1, and the command that it prints finishes it", async () => {
  const { dir } = await agentFolder([{ status: 400, message: "Out of credit" }, "Back."]);
  const { code, stdout, stderr } = await tenon(dir, ["run", "hi"]);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toContain("Out of credit");
  const resumed = await tenon(dir, commandAfter("To go on", stderr));
  expect(resumed).toMatchObject({ code: 0, stdout: "Back.\n" });
});

test("a limit is exit 4", async () => {
  const { dir } = await agentFolder(() => call("list_dir"), { agent: { max_llm_calls: 1 } });
  expect((await tenon(dir, ["run", "hi"])).code).toBe(4);
});

test("an approval is exit 3, and the commands that it prints decide it", async () => {
  const write = (path) => call("write_file", { path, content: "new" });
  const { dir, server } = await agentFolder([write("a.txt"), write("b.txt"), "Done."], ASK);
  const elsewhere = folder();
  const first = await tenon(elsewhere, ["run", "Write", "--config", join(dir, "tenon.json")]);
  expect(first).toMatchObject({ code: 3, stdout: "" });
  expect(first.stderr).toContain("path: a.txt");
  expect(existsSync(join(dir, "a.txt"))).toBe(false);

  const second = await tenon(elsewhere, commandAfter("To allow", first.stderr));
  expect(second.code).toBe(3);
  expect(readFileSync(join(dir, "a.txt"), "utf8")).toBe("new");

  const deny = [...commandAfter("To deny", second.stderr), "--reason", "One is enough"];
  expect(await tenon(elsewhere, deny)).toMatchObject({ code: 0, stdout: "Done.\n" });
  expect(existsSync(join(dir, "b.txt"))).toBe(false);
  expect(lastSent(server)).toContain("One is enough");
});

test("a question is exit 3, and is answered later", async () => {
  const { dir, server } = await agentFolder([call("ask_user", { question: "Where?" }), "Fine."]);
  const { code, stderr } = await tenon(dir, ["run", "Ask"]);
  expect(code).toBe(3);
  const [, id] = commandAfter("To answer", stderr);
  expect(await tenon(dir, ["answer", id, "Oslo"])).toMatchObject({ code: 0, stdout: "Fine.\n" });
  expect(lastSent(server)).toContain("Oslo");
});

test.each(["SIGINT", "SIGTERM"])("%s cancels the run, on record", async (signal) => {
  const { dir, server } = await agentFolder([{ text: "Well", stall: true }]);
  const { child, ended } = startTenon(dir, ["run", "hi", "--json"]);
  await vi.waitUntil(() => server.requests.length, { timeout: 30_000 });
  child.kill(signal);
  const { code, stdout } = await ended;
  expect(code).toBe(130);
  expect(jsonLines(stdout).at(-1).data.status).toBe("cancelled");
});

test("a plugin's timer and console.log leave a long answer whole, and the process ends", async () => {
  const answer = `${"long ".repeat(200_000)}\u001b[1m\n`;
  const plugin = withPlugin('setInterval(() => {}, 1000); console.log("noise");');
  const { dir } = await agentFolder([answer], ...plugin);
  const { code, stdout, stderr } = await tenon(dir, ["run", "hi"]);
  expect([code, stdout === answer]).toEqual([0, true]);
  expect(stderr).toContain("noise");
});

test("a reader that leaves is no error", async () => {
  const { child, ended } = startTenon((await agentFolder(["Hi."])).dir, ["run", "hi", "--json"]);
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: "" });
});

test("a thread goes on without its guard only with --drop-guards", async () => {
  const guard = withPlugin("return { hooks: { beforeTool() {} } };", { guards: ["mine"] });
  const { dir, server } = await agentFolder(() => "Hi.", ...guard);
  const run = ["run", "hi", "--thread", "t"];
  await tenon(dir, run);
  writeFiles(dir, { "tenon.json": JSON.stringify(server.config) });
  expect((await tenon(dir, run)).stderr).toContain("mine");
  expect(server.requests).toHaveLength(1);
  expect(await tenon(dir, [...run, "--drop-guards"])).toMatchObject({ code: 0, stdout: "Hi.\n" });
});

test("an answer that is cut off at the output limit is printed", async () => {
  const { dir } = await agentFolder([{ text: "The first half", truncated: true }]);
  const { code, stdout, stderr } = await tenon(dir, ["run", "Go."]);
  expect([code, stdout]).toEqual([4, "The first half\n"]);
  expect(stderr).toContain("cut off");
});

test("reading threads makes no store", async () => {
  const dir = folder();
  expect(await tenon(dir, ["threads", "list", "--json"])).toMatchObject({
    code: 0,
    stdout: "[]\n",
  });
  expect((await tenon(dir, ["threads", "show", "a"])).stderr).toContain('There is no thread "a"');
  expect(existsSync(join(dir, ".tenon"))).toBe(false);
});

test("an approval is edited, and decided by a second person", async () => {
  const config = { agent: { protocols: { policy: { profile: "ask", approvers: "others" } } } };
  const write = call("write_file", { path: "a.txt", content: "new" });
  const { dir } = await agentFolder([write, write, "Done."], config);
  const allow = commandAfter("To allow", (await tenon(dir, ["run", "Write"])).stderr);
  expect((await tenon(dir, allow)).stderr).toContain("nobody decides their own approval");
  const args = JSON.stringify({ path: "a.txt", content: "edited" });
  const flags = ["--by", "ana", "--args", args, "--always", "--json"];
  const { code, stdout } = await tenon(dir, [...allow, ...flags]);
  expect(code).toBe(0);
  const started = jsonLines(stdout).filter(({ type }) => type === "tenon.tool.started");
  expect(started.map(({ data }) => data.args.content)).toEqual(["edited", "new"]);
  const shown = await tenon(dir, ["threads", "show", allow[1]]);
  expect(shown.stdout).toContain(`approved by ana with ${args}`);
});
