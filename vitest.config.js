import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { globSync } from "tinyglobby";
import { defineConfig } from "vitest/config";

const inRoot = (path) => fileURLToPath(new URL(path, import.meta.url));

// Tests run on dist/, which Node loads far quicker than Vitest loads src/. Only Vitest can replace
// a module or spy on its exports, so the few tests that do so run on src/.
const REPLACES_MODULES = /\bvi\.(mock|doMock|resetModules)\(|import \* as \w+ from "[./]+src\//;
// To start a process and warm it up takes longer than most files do, so files share one. Those that
// change what outlasts them (timers, globals, the sandbox that PATH leads to) get their own.
const CHANGES_PROCESS = /\bvi\.(useFakeTimers|spyOn|stubGlobal)\(|stubEnv\("PATH"|\.register\(\)/;

function projectOf(file) {
  const text = readFileSync(inRoot(file), "utf8");
  if (REPLACES_MODULES.test(text)) return "src";
  return CHANGES_PROCESS.test(text) ? "alone" : "shared";
}

const files = globSync("test/**/*.test.ts", { cwd: inRoot(".") });

// A project that extended the root would take its maxWorkers, and ignore the flag.
const project = (name, { folder, isolate }) => ({
  resolve: {
    alias: [
      { find: /^tenon-agent$/, replacement: inRoot(`${folder}/index.js`) },
      { find: /^tenon-agent\/testing$/, replacement: inRoot(`${folder}/testing/index.js`) },
      { find: /^tenon-agent\/server$/, replacement: inRoot(`${folder}/server/handler.js`) },
      { find: /^tenon-agent\/client$/, replacement: inRoot(`${folder}/client/index.js`) },
      { find: /^(\.\.\/)+src\//, replacement: inRoot(`${folder}/`) },
    ],
  },
  test: {
    name,
    isolate,
    include: files.filter((file) => projectOf(file) === name),
    server: { deps: { external: [/\/dist\/.*\.js$/] } },
    setupFiles: ["test/support/isolate.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});

export default defineConfig({
  test: {
    projects: [
      project("shared", { folder: "dist", isolate: false }),
      project("alone", { folder: "dist", isolate: true }),
      project("src", { folder: "src", isolate: true }),
    ],
    reporters: ["default", "./test/support/skip-reporter.js"],
    // One more than there are cores, since some tests only wait for a deadline or a restart.
    maxWorkers: availableParallelism() + 1,
  },
});
