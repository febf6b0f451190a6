import { importInstalled } from "./base/installed.js";
import type { Runtime, RuntimeOptions } from "./runtime/runtime.js";

export { isEvent } from "./log/events.js";
export type { UIMessage } from "./log/ui-messages.js";
export type {
  ApproveOptions,
  PluginListing,
  ResumeOptions,
  Run,
  RunOptions,
  RunResult,
  Runtime,
  RuntimeOptions,
  SteerOptions,
  Threads,
} from "./runtime/runtime.js";
export * from "./sdk/index.js";
export type { ThreadFilter, ThreadInfo } from "./store/store.js";

/**
 * Reads the config, opens the store and loads the plugins.
 *
 * @example
 * const runtime = await createRuntime({ config: "tenon.yaml" });
 * const { text } = await runtime.run("What does this project do?").result;
 * await runtime.close();
 */
export async function createRuntime(options?: RuntimeOptions): Promise<Runtime> {
  // Imported here, so that a plugin which imports this package loads the SDK alone.
  const runtime = await importInstalled<typeof import("./runtime/index.js")>("runtime");
  return runtime.createRuntime(options);
}
