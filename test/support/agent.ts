import { join } from "node:path";
import { definePlugin, defineTool } from "tenon-agent";
import { scriptedModel } from "tenon-agent/testing";
import { onTestFinished } from "vitest";
import { createRuntime } from "../../src/runtime/index.js";
import { folder, writeFiles } from "./folder.js";

/**
 * A real runtime in a temporary folder, closed when the test ends. Give `dir` to start another
 * runtime on the same folder, as a restart does; give `script: null` to use the config's model.
 * `network` is the gate's, as from `publicNetwork`.
 */
export async function agent({
  script = [],
  config = {},
  plugins = [],
  tools = undefined,
  files = {},
  dir = folder(),
  watch = false,
  network = undefined,
} = {}) {
  writeFiles(dir, { ...files, "tenon.json": JSON.stringify(config, null, 2) });
  const model = script ? scriptedModel(script) : undefined;
  const logs: string[] = [];
  const announced = [];
  const log = (message, data) =>
    void logs.push(data === undefined ? message : `${message} ${data}`);
  const runtime = await createRuntime(
    {
      config: join(dir, "tenon.json"),
      plugins,
      tools,
      model,
      watch,
      logger: { debug: log, info: log, warn: log, error: log },
      onEvent: (event) => announced.push(event),
    },
    { network },
  );
  onTestFinished(() => runtime.close());
  const run = (prompt = "Go.", options = {}) => finish(runtime.run(prompt, options));
  return { runtime, model, dir, logs, announced, run };
}

/** Reads a run to its end. `of(type)` gives the data of its events of the type `tenon.<type>`. */
export async function finish(run) {
  const events = [];
  for await (const event of run) events.push(event);
  const of = (type) =>
    events.filter((event) => event.type === `tenon.${type}`).map(({ data }) => data);
  const results = of("tool.finished").map(({ result }) => result);
  return { ...(await run.result), events, of, results };
}

/** A scripted reply that makes one call. */
export const calling = (name, args = {}) => ({ calls: [{ name, args }] });

export const pluginOf = (name, contributions, manifest = {}) =>
  definePlugin({ name, version: "1.0.0", ...manifest }, (ctx) =>
    typeof contributions === "function" ? contributions(ctx) : contributions,
  );

/** A tool that takes any arguments. */
export const toolOf = (name, run, more = {}) =>
  defineTool({ name, description: name, input: { type: "object" }, run, ...more });

/** A promise with its `resolve` at hand, for a test that must hold something at one point. */
export function gate() {
  let open: (value?: unknown) => void = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
