import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { folder } from "../support/folder.js";

const root = fileURLToPath(new URL("../..", import.meta.url));

// The compiler must report exactly the lines that end in "// wrong".
const SOURCE = `
import * as t from "tenon-agent";
import { createTestRuntime, scriptedModel } from "tenon-agent/testing";
import { z } from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function is<Wanted>(): <Got>(value: Got) => Same<Got, Wanted>;
declare function yes(proof: true): void;

const input = z.object({ city: z.string(), days: z.number().default(1) });
const looked = t.defineEvent({ type: "tenon.plugin.p.looked", schema: input, summary: "" });
const manifest = { name: "p", version: "1.0.0" };

const functional = t.definePlugin({ ...manifest, config: input }, async (ctx) => {
  yes(is<number>()(ctx.config.days));
  ctx.config.town; // wrong
  await ctx.emitEvent(looked, { city: "Oslo" });
  await ctx.emitEvent(looked, { city: 1 }); // wrong
  const { generate } = ctx.services.models;
  yes(is<number>()((await generate({ prompt: "", output: input })).output.days));
  yes(is<undefined>()((await generate({ prompt: "" })).output));
  return {
    events: [looked],
    tools: [
      t.defineTool({
        name: "a",
        description: "",
        input,
        permissions: ({ city }) => [city.trim()],
        run(args, call) {
          yes(is<{ city: string; days: number }>()(args));
          yes(is<t.Call>()(call));
        },
      }),
      t.defineTool({ name: "b", description: "", input: { type: "object" }, run: ({ x }) => yes(is<unknown>()(x)) }),
      t.defineTool({ name: "c", description: "", input, run: ({ town }) => town }), // wrong
    ],
    hooks: {
      beforeTool: ({ tool, args }) => (tool === "a" && args.city === "" ? { deny: "No." } : undefined),
      afterModel: async ({ usage }) => yes(is<number>()(usage.outputTokens)),
      stepEnd: ({ step }) => (step > 9 ? { stop: { reason: "Enough", status: "limit" } } : undefined),
      beforeInput: ({ txt }) => ({ text: txt }), // wrong
    },
  };
});
const contextOf = <N extends "runStart" | "stepEnd">(result: t.HookResults[N]) => result.context;
declare module "tenon-agent" { interface HookInputs {} interface HookResults {} }
declare const event: t.TenonEvent;
if (t.isEvent(event, "tenon.model.delta")) yes(is<string>()(event.data.text));
t.isEvent(event, "tenon.model.delt"); // wrong
t.definePlugin({ name: "p" }, () => {}); // wrong
t.definePlugin({ ...manifest, permisions: [] }, () => {}); // wrong
t.definePlugin(manifest, () => ({ hooks: { beforeTool: () => ({ deny: 1 }) } })); // wrong
t.definePlugin(manifest, () => ({ hooks: { beforeTol() {} } })); // wrong

@t.plugin({ ...manifest, config: input })
class Classy {
  onLoad(ctx: t.PluginContext<z.infer<typeof input>>) { ctx.logger.info(ctx.config.city); }
  @t.tool({ description: "", input }) a({ city }: { city: string }, call: t.Call) { return city + call.agent; }
  @t.tool({ description: "", input }) b({ city }: { city: number }) { return city; } // wrong
  @t.tool({ description: "" }) c() { return 1; }
  @t.hook("beforeTool") d({ tool }: t.HookInputs["beforeTool"]) { return { deny: tool }; }
  @t.hook("beforeTool") e() { return { deny: 1 }; } // wrong
  @t.hook("beforeTol") f() {} // wrong
  @t.subagent({ description: "" }) g() { return { prompt: "" }; }
  @t.subagent({ description: "" }) h() { return { promt: "" }; } // wrong
  @t.toolGroup() i() { return []; }
}

const runtime = await createTestRuntime({ plugins: [functional, Classy], model: scriptedModel([""]) });
const { output } = await runtime.run("", { output: input }).result;
yes(is<{ city: string; days: number } | undefined>()(output));
yes(is<string>()(output)); // wrong
`;

/** Runs the compiler in a project that has this package installed. */
function compile(files, options) {
  const compilerOptions = {
    strict: true,
    skipLibCheck: true,
    module: "NodeNext",
    target: "ES2023",
    types: ["node"],
    ...options,
  };
  const tsconfig = JSON.stringify({ compilerOptions, files: Object.keys(files) });
  const dir = folder({ ...files, "tsconfig.json": tsconfig, "package.json": '{"type":"module"}' });
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(root, join(dir, "node_modules/tenon-agent"));
  for (const name of ["zod", "@types", "@ai-sdk"]) {
    symlinkSync(join(root, "node_modules", name), join(dir, "node_modules", name));
  }
  const tsc = join(root, "node_modules/.bin/tsc");
  return { dir, ...spawnSync(tsc, ["--pretty", "false"], { cwd: dir, encoding: "utf8" }) };
}

test.each([false, true])(
  "types are inferred and wrong code is refused, with experimentalDecorators: %s",
  (experimentalDecorators) => {
    const { stdout } = compile({ "p.ts": SOURCE }, { experimentalDecorators, noEmit: true });
    const errors = [...stdout.matchAll(/^(\S+\(\d+),\d+\): error/gm)].map(([, place]) => place);
    const wrong = SOURCE.split("\n").flatMap((line, at) =>
      line.endsWith("// wrong") ? `p.ts(${at + 1}` : [],
    );
    expect([...new Set(errors)], stdout).toEqual(wrong);
  },
);

test("stored messages are what useChat takes", () => {
  const source = `
import type { UIMessage } from "tenon-agent";
import type * as ai from ${JSON.stringify(join(root, "node_modules/ai/dist/index.js"))};
declare const stored: UIMessage[];
export const messages: ai.UIMessage[] = stored;`;
  expect(compile({ "p.ts": source }, { noEmit: true }).stdout).toBe("");
});
