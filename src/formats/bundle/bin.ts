// The programs in a Claude Code plugin's `bin/`, which the agent's commands find by their names.
import { join } from "node:path";
import { lineOf } from "../../sandbox/index.js";
import type { Hooks } from "../../sdk/hooks.js";
import type { BundleSetup } from "./setup.js";

/** It goes the way of a `CLAUDE_ENV_FILE`, so it counts only while the bundle holds `shell`. */
export function withBin(hooks: Hooks, { bundle, adapter }: BundleSetup): Hooks {
  if (!bundle.hasBin || adapter.isReplay) return hooks;
  // Last, so that it takes the place of no program that is installed.
  const line = `export PATH="$PATH":${lineOf([join(bundle.root, "bin")])}\n`;
  return {
    ...hooks,
    runStart(given, call) {
      if (call.threadId === call.rootThreadId) adapter.keepEnvFile(call.threadId, "bin", line);
      return hooks.runStart?.(given, call);
    },
  };
}
