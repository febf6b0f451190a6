import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { agent, calling } from "../support/agent.js";
import { onBothStores } from "../support/both-stores.js";
import { writeFiles } from "../support/folder.js";
import { listed } from "./plugin-files.js";

const ENTRY = new URL("../../dist/index.js", import.meta.url).href;

const NOTE = `await ctx.services.persistence.set("seen", [...((await seen(ctx)) ?? []), from]);`;
const TOP = `import { writeFileSync } from "node:fs";
  import { definePlugin, plugin } from "tenon-agent";
  const seen = (ctx) => ctx.services.persistence.get("seen");
  const offer = (ctx) => ({
    hooks: { beforeTool() {} },
    tools: [{ name: "seen", description: "", permissions: [], run: async () => (await seen(ctx)) ?? [] }],
  });`;
const KEEP = `await ctx.services.persistence.set("kept", 1);`;

/** Its factory stores something, and its tool gives the `from` of each migration so far. */
function notes(stateVersion?: number, { migrate = NOTE, keep = KEEP, isClass = false } = {}) {
  const manifest = JSON.stringify({ name: "notes", version: "1.0.0", stateVersion });
  const text = isClass
    ? `${TOP} @plugin(${manifest}) export default class {
        async onLoad(ctx) { ${keep} this.ctx = ctx; return offer(ctx); }
        async migrate(from) { const { ctx } = this; ${migrate} }
      }`
    : `${TOP} export default definePlugin(${manifest}, async (ctx) => {
        ${keep}
        return { ...offer(ctx), ${stateVersion ? `async migrate(from) { ${migrate} }` : ""} };
      });`;
  return { "plugins/notes.ts": text };
}

const script = ({ messages }) => (messages.at(-1).role === "user" ? calling("seen") : "Done.");
const seenBy = async ({ run }) => (await run()).results[0].output;
const settings = (trust, more = {}) => ({
  plugins: { enabled: ["notes"], trust: { notes: trust }, ...more },
});

describe.each(["trusted", "standard"])("a %s plugin", (trust) => {
  const config = settings(trust);

  test.each([false, true])("migrates once, at a start or a reload (class: %s)", async (isClass) => {
    const { dir } = await agent({ config, files: notes(undefined, { isClass }) });
    const first = await agent({ dir, config, script, files: notes(2, { isClass }) });
    expect(await seenBy(first)).toEqual([0]);
    writeFiles(dir, notes(5, { isClass }));
    await first.runtime.reload("notes");
    await first.runtime.reload("notes");
    expect(await seenBy(first)).toEqual([0, 2]);

    writeFiles(dir, notes(undefined, { isClass, keep: 'throw new Error("The factory ran.");' }));
    expect((await first.runtime.reload("notes"))[0].error).toMatch(
      /state has version 5, and this code is older: it has no stateVersion/,
    );
  });

  test("serves nothing while its migration fails, and as a guard stops the start", async () => {
    const { dir } = await agent({ config, files: notes(1) });
    const failing = notes(2, { migrate: 'throw new Error("Bad row.");' });
    const { runtime } = await agent({ dir, config, files: failing });
    expect(listed(runtime, "notes").error).toMatch(/from version 1 to 2.* Bad row\./);
    expect(runtime.tools().map(({ name }) => name)).not.toContain("seen");
    const guarded = settings(trust, { guards: ["notes"] });
    await expect(agent({ dir, config: guarded })).rejects.toThrow(/Bad row/);
    expect(await seenBy(await agent({ dir, config, script, files: notes(2) }))).toEqual([1]);
  });
});

test.each([
  ["files", 'writeFileSync(ctx.dataDir + "/a", "");', [0]],
  ["items", 'await ctx.services.vectorStore.upsert({ items: [{ id: "a", text: "a" }] });', [0]],
  ["nothing", "", []],
])("a plugin that stored %s before it had a stateVersion", async (_, keep, seen) => {
  const config = settings("trusted");
  const { dir } = await agent({ config, files: notes(undefined, { keep }) });
  expect(await seenBy(await agent({ dir, config, script, files: notes(1) }))).toEqual(seen);
});

onBothStores(agent, (open) => {
  const config = settings("trusted");

  test("a first install migrates nothing, and several runtimes migrate once", async () => {
    const several = (files) => Promise.all([1, 2, 3].map(() => open({ config, script, files })));
    expect(await Promise.all((await several(notes(1))).map(seenBy))).toEqual([[], [], []]);
    const slow = `await new Promise((done) => setTimeout(done, 300)); ${NOTE}`;
    const started = await several(notes(2, { migrate: slow }));
    expect(await Promise.all(started.map(seenBy))).toEqual([[1], [1], [1]]);
    const { runtime } = await open({ config, files: notes(1) });
    expect(listed(runtime, "notes").error).toMatch(/version 2, and this code is older/);
  });

  test("a migration whose process is killed is run again by one that waited for it", async () => {
    const { dir } = await open({ config, files: notes(1) });
    const begun = join(dir, "begun");
    const hang = `if (process.env.HANG) {
      writeFileSync(${JSON.stringify(begun)}, "");
      await new Promise(() => {});
    }`;
    writeFiles(dir, notes(2, { migrate: `${hang} ${NOTE}` }));
    const code = `await (await import("${ENTRY}")).createRuntime({ config: "tenon.json" });`;
    const env = { ...process.env, HANG: "1" };
    const child = spawn(process.execPath, ["--input-type=module", "-e", code], { cwd: dir, env });
    onTestFinished(() => void child.kill("SIGKILL"));
    await vi.waitUntil(() => existsSync(begun), { timeout: 20_000 });
    const waiting = open({ config, script });
    child.kill("SIGKILL");
    await once(child, "exit");
    expect(await seenBy(await waiting)).toEqual([1]);
  });
});
