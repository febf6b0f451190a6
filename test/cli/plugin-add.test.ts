import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { pluginCode, read } from "../lock/sources.js";
import { tenon } from "../support/cli.js";
import { folder } from "../support/folder.js";

const CONFIG = "# Mine.\nplugins:\n  enabled: [] # So far.\n";

test("add shows what is asked for, needs --yes without a terminal, and remove undoes it", async () => {
  const manifest = 'permissions: ["shell", "fs:read:a\\nb"], description: "Hi\\u001b[2J\\nthere"';
  const dir = folder({ "tenon.yaml": CONFIG, "mine/plugin.ts": pluginCode("1", { manifest }) });

  const asked = await tenon(dir, ["plugin", "add", "./mine"], { input: "y\n" });
  expect(asked.stderr).toContain("greeter 1.0.0: Hi there\n");
  expect(asked.stderr).toMatch(
    /a\\nb +read those files\n +hooks +read.*only if you grant it:\n +shell .*--yes/s,
  );
  expect([asked.code, readdirSync(dir)]).toEqual([2, ["mine", "tenon.yaml"]]);

  const added = await tenon(dir, ["plugin", "add", "./mine", "--yes", "--json"]);
  expect(JSON.parse(added.stdout)).toMatchObject([
    { name: "greeter", status: "added", source: "./mine", enabled: true, needsGrant: ["shell"] },
  ]);
  expect(read(dir, "tenon.yaml")).toBe(CONFIG.replace("[]", "[greeter]"));

  const restored = await tenon(dir, ["plugin", "add", "--json"]);
  expect(JSON.parse(restored.stdout)).toEqual([{ name: "greeter", status: "present" }]);

  const removed = await tenon(dir, ["plugin", "remove", "greeter", "--json"]);
  expect(JSON.parse(removed.stdout)).toEqual({ name: "greeter", keys: ["plugins.enabled"] });
  expect(read(dir, "tenon.yaml")).toBe(CONFIG);
});

test.each([
  ["--global", "is not a source"],
  ["mine", "Write ./plugins/mine or mine@latest"],
])("%s is not handed to npm", async (source, why) => {
  const dir = folder({ "plugins/mine/plugin.ts": pluginCode() });
  const { code, stderr } = await tenon(dir, ["plugin", "add", "--", source], { env: { PATH: "" } });
  expect([code, stderr]).toEqual([2, expect.stringContaining(why)]);
});
