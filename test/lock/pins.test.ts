import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import * as bundling from "../../src/host/load/import/index.js";
import { addPlugins, removePlugin, restorePlugins } from "../../src/runtime/plugins/install.js";
import { folder, writeFiles } from "../support/folder.js";
import {
  ANNOUNCED,
  add,
  agentWith,
  contentsOf,
  inAgent,
  pinsOf,
  pluginCode,
  read,
  start,
} from "./sources.js";

const ENTRY = "plugins/greeter/plugin.ts";
const LIBRARY = "node_modules/words/index.js";

async function pinned(files, plugins = {}) {
  const dir = agentWith(plugins, files);
  const accept = () => add(dir, join(dir, "plugins/greeter"));
  await accept();
  return { dir, accept };
}

test.each(["standard", "trusted"])(
  "changed code of a %s plugin is refused at reload and at load, until it is accepted",
  async (level) => {
    const { dir, accept } = await pinned({ [ENTRY]: pluginCode() }, { trust: { greeter: level } });
    const { runtime, say, listed } = await start(dir);
    expect(listed()).toHaveLength(1);
    const cure = /code has changed.*run: tenon plugin add \S+plugins\/greeter/;

    writeFiles(dir, { [ENTRY]: pluginCode('"two"', { head: 'throw new Error("It ran.");' }) });
    expect((await runtime.reload("greeter"))[0].error).toMatch(cure);
    expect(await say()).toBe("one");
    expect((await start(dir)).error).toMatch(cure);
    expect((await restorePlugins(inAgent(dir)))[0].error).toMatch(cure);

    writeFiles(dir, { [ENTRY]: pluginCode('"two"') });
    await accept();
    await runtime.reload("greeter");
    expect(await say()).toBe("two");
  },
);

test("the packages that it imports are pinned too, even across a crash", async () => {
  const code = pluginCode("args.crash ? process.exit(1) : word", {
    head: 'import word from "words";',
  });
  const { dir } = await pinned({ [ENTRY]: code, [LIBRARY]: 'module.exports = "one";' });
  const { say, announced } = await start(dir);
  writeFiles(dir, { [LIBRARY]: 'module.exports = "two";' });
  await say({ crash: true });
  await expect
    .poll(() => JSON.stringify(announced), { timeout: 30_000 })
    .toContain("failed to start again: Its code has changed");
  expect((await start(dir)).error).toContain("code has changed");
});

test("an edit that is undone between compiling and hashing does not run", async () => {
  const { dir } = await pinned({ [ENTRY]: pluginCode() });
  const { bundleWithInputs } = bundling;
  const spy = vi.spyOn(bundling, "bundleWithInputs").mockImplementation(async (...args) => {
    writeFiles(dir, { [ENTRY]: pluginCode('"two"') });
    return bundleWithInputs(...args).finally(() => writeFiles(dir, { [ENTRY]: pluginCode() }));
  });
  onTestFinished(() => spy.mockRestore());
  expect((await start(dir)).error).toContain("changed while it was read");
});

test("a pin holds in a checkout elsewhere, with other line endings", async () => {
  const dir = agentWith({}, { "plugins/greeter.ts": pluginCode() });
  await add(dir, join(dir, "plugins/greeter.ts"));
  const clone = folder();
  cpSync(dir, clone, { recursive: true });
  writeFiles(clone, { "plugins/greeter.ts": pluginCode().replaceAll("\n", "\r\n") });
  expect(await restorePlugins(inAgent(clone))).toEqual([{ name: "greeter", status: "present" }]);
});

test("a grant, or a manifest, may not go beyond what was accepted", async () => {
  vi.stubEnv("GREETING", "hello");
  onTestFinished(() => void vi.unstubAllEnvs());
  const manifest = 'permissions: process.env.GREETING ? ["fs:write"] : ["env:GREETING", "shell"]';
  const { dir, accept } = await pinned({ [ENTRY]: pluginCode('"one"', { manifest }) });
  expect(pinsOf(dir).greeter.permissions).toEqual(["env:GREETING", "hooks", "shell"]);
  const errorWith = async (...grants) => (await start(dir, { grants: { greeter: grants } })).error;

  expect(await errorWith("env:GREETING")).toMatch(/asks for fs:write, which was not.*plugin add/);
  expect(await errorWith("shell:git", "net:*")).toMatch(
    /grants it net:\*, which was not.*plugin add/,
  );
  const [{ review }] = await accept();
  expect(review.unasked).toEqual(["net:*"]);
  expect(await errorWith("shell:git", "net:*")).toBeUndefined();
});

test("a package that shadows a plugin gets that name's trust and parameters once it is pinned", async () => {
  const manifest = 'config: { type: "object" }';
  const dir = agentWith(
    { enabled: ["greeter"], trust: { greeter: "trusted" }, params: { greeter: { word: "mine" } } },
    {
      "plugins/greeter.ts": pluginCode(),
      "package.json": '{ "dependencies": { "rival": "1" } }',
      "node_modules/rival/package.json": JSON.stringify(ANNOUNCED),
      "node_modules/rival/main.ts": pluginCode('ctx.config.word ?? "nothing"', { manifest }),
    },
  );
  const before = await start(dir);
  expect([before.listed()[0].trust, await before.say()]).toEqual(["standard", "nothing"]);

  const [{ review }] = await add(dir, join(dir, "node_modules/rival"));
  expect(review).toMatchObject({ trust: "trusted", shadows: [join(dir, "plugins/greeter.ts")] });
  const after = await start(dir);
  expect([after.listed()[0].trust, await after.say()]).toEqual(["trusted", "mine"]);
});

test("the manifest is read confined even for a trusted name, and declining writes nothing", async () => {
  const marker = join(folder(), "written");
  const head = `import fs from "node:fs"; try { fs.writeFileSync("${marker}", ""); } catch {}`;
  const place = folder({ "plugin.ts": pluginCode('"one"', { head }) });
  const dir = agentWith({ trust: { greeter: "trusted" } });
  const before = contentsOf(dir);
  const added = await addPlugins(place, async () => false, inAgent(dir));
  expect(added).toMatchObject([{ status: "declined", enabled: false }]);
  expect(existsSync(marker)).toBe(false);
  expect(contentsOf(dir)).toEqual(before);
});

test("each plugin of a package is added, and removing one leaves the other", async () => {
  const place = folder({
    "package.json": '{ "tenon": { "plugins": { "a": "./a.ts", "b": "./b.ts" } } }',
    "a.ts": pluginCode("1", { name: "a" }),
    "b.ts": pluginCode("2", { name: "b" }),
  });
  const dir = agentWith({ grants: { a: ["shell"] } });
  await add(dir, place);
  expect((await removePlugin("a", inAgent(dir))).keys).toEqual([
    "plugins.enabled",
    "plugins.grants",
  ]);
  expect(JSON.parse(read(dir, "tenon.json")).plugins).toEqual({ enabled: ["b"], grants: {} });
  expect(Object.keys(pinsOf(dir))).toEqual(["b"]);
  await expect(removePlugin("a", inAgent(dir))).rejects.toThrow('pins no plugin named "a"');
});

test("removing a pin says so when a pattern still enables the code", async () => {
  const { dir } = await pinned({ [ENTRY]: pluginCode() }, { enabled: ["gr*"] });
  expect(await removePlugin("greeter", inAgent(dir))).toMatchObject({
    stillLoads: join(dir, ENTRY),
  });
});

test.each([
  ["<<<<<<< HEAD", "is damaged: it is not valid JSON"],
  ['{ "lockVersion": 3 }', "Upgrade Tenon"],
  ['{ "lockVersion": 1, "plugins": { "a": { "source": "--help" } } }', "is damaged: plugins.a"],
])("the lock %s stops the start and every command, and is left alone", async (lock, why) => {
  const dir = agentWith({}, { "tenon.lock": lock, [ENTRY]: pluginCode() });
  const refusal = { code: "config_invalid", message: expect.stringContaining(why) };
  await expect(start(dir)).rejects.toMatchObject(refusal);
  await expect(add(dir, join(dir, ENTRY))).rejects.toMatchObject(refusal);
  await expect(restorePlugins(inAgent(dir))).rejects.toMatchObject(refusal);
  await expect(removePlugin("a", inAgent(dir))).rejects.toMatchObject(refusal);
  expect(read(dir, "tenon.lock")).toBe(lock);
});

test.each([
  [{ "a.txt": "" }, "no Tenon plugin"],
  [{ "package.json": "{" }, "not valid JSON"],
  [{ "plugin.ts": "export default 1" }, "not a plugin"],
  [{ "plugin.ts": pluginCode("1", { name: "execution" }) }, "as a core plugin is"],
  [{ "package.json": '{ "tenon": { "plugins": { "a": "../a.ts" } } }' }, "inside its own folder"],
])("a folder that cannot be added changes nothing (%#)", async (files, why) => {
  const dir = agentWith();
  const before = contentsOf(dir);
  await expect(add(dir, folder(files))).rejects.toThrow(why);
  expect(contentsOf(dir)).toEqual(before);
});
