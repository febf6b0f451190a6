import { execFile, execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { agentFolder } from "../support/cli.js";
import { folder } from "../support/folder.js";

const dist = new URL("../../dist/", import.meta.url).href;

const RECORDER = `
import { appendFileSync } from "node:fs";
export function load(url, context, next) {
  appendFileSync("loaded", url + "\\n");
  return next(url, context);
}`;

const PLUGIN = `
import { definePlugin, TenonError } from "tenon-agent";
import { z } from "zod";

export default definePlugin({ name: "probe", version: "1.0.0" }, async (ctx) => {
  const error = await ctx.services.fs.readFile("tenon.json").catch((thrown) => thrown);
  console.log("shares the SDK:", TenonError.prototype.isPrototypeOf(error), typeof z.object);
  return {};
});`;

test("the bundled command shares the SDK and zod with a plugin, and loads no other module twice", async () => {
  const { dir } = await agentFolder(
    ["Done."],
    { plugins: { enabled: ["probe"], trust: { probe: "trusted" } } },
    {
      "plugins/probe.ts": PLUGIN,
      "recorder.mjs": RECORDER,
      "record.mjs": `(await import("node:module")).register("./recorder.mjs", import.meta.url);`,
    },
  );
  const args = ["--import", "./record.mjs", fileURLToPath(`${dist}cli/launch.js`), "run", "Go."];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { cwd: dir });
  expect(stdout).toBe("Done.\n");
  expect(stderr).toContain("shares the SDK: true function");

  const loaded = readFileSync(join(dir, "loaded"), "utf8").split("\n");
  const own = loaded.filter((url) => url.startsWith(dist)).map((url) => url.slice(dist.length));
  expect(own.sort()).toEqual(
    ["bundle.js", "launch.js", "shared/tenon-agent.js", "shared/zod.js"].map((it) => `cli/${it}`),
  );
  expect(loaded.filter((url) => url.includes("/zod/"))).toEqual([]);
});

/** Whether V8 takes the compiled code that lies beside the script in this build. */
function isAccepted(build) {
  const code = `
    const { compileBundle } = await import(${JSON.stringify(join(build, "cli/bundle.js"))});
    process.stdout.write(String(compileBundle().cachedDataRejected));`;
  const args = ["--input-type=module", "--eval", code];
  return execFileSync(process.execPath, args, { encoding: "utf8" }) === "false";
}

test("V8 accepts the code that the build compiled", () => {
  expect(isAccepted(fileURLToPath(dist))).toBe(true);
});

test("under another Node, the first run that ends well keeps its compiled code", async () => {
  const [root, install] = [join(fileURLToPath(dist), ".."), folder()];
  for (const name of ["launch.js", "bundle.js", "bundled.js"])
    cpSync(join(root, "dist/cli", name), join(install, "dist/cli", name));
  for (const name of ["package.json", "node_modules"])
    symlinkSync(join(root, name), join(install, name));
  const { dir } = await agentFolder(["Done."]);
  const run = (prompt) =>
    promisify(execFile)(process.execPath, [join(install, "dist/cli/launch.js"), "run", prompt], {
      cwd: dir,
    });

  await expect(run("")).rejects.toMatchObject({ code: 2 });
  expect(isAccepted(join(install, "dist"))).toBe(false);
  await run("Go.");
  expect(isAccepted(join(install, "dist"))).toBe(true);
  expect(readdirSync(join(install, "dist/cli"))).toHaveLength(4);
});
