import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { needSandbox } from "../../sandbox/processes.js";
import { calling } from "../../support/agent.js";
import { bundled, claude } from "../bundle/support.js";

beforeEach(needSandbox);

const MODULES = join(import.meta.dirname, "../../../node_modules");

async function outputsOf(program, args, extensionToLanguage, files, calls) {
  const server = { command: "node", args: [join(MODULES, program), ...args], extensionToLanguage };
  const { run } = await bundled(claude({}, { lspServers: { real: server } }), {
    settings: { grants: { kit: [`fs:read:${MODULES}`] } },
    files,
    script: [...calls.map(([tool, args]) => calling(tool, args)), "Done."],
  });
  return (await run()).results.map(({ output }) => output);
}

test("pyright, which pushes its diagnostics", { timeout: 120_000 }, async () => {
  const path = "tide app.py";
  const content = 'from sea import depth\r\nx = "😀😀"; n: int = depth()\r\n';
  const outputs = await outputsOf(
    "pyright/langserver.index.js",
    ["--stdio"],
    { ".py": "python" },
    { "sea.py": "def depth() -> str:\n    return ''\n" },
    [
      ["lsp", { operation: "outline", path: "sea.py" }],
      ["write_file", { path, content }],
      ["lsp", { operation: "definition", path, symbol: "depth", line: 3 }],
      ["lsp", { operation: "hover", path, line: 2, column: 20 }],
      ["lsp", { operation: "references", path: "sea.py", symbol: "depth" }],
      ["run_command", { command: "printf 'def depth() -> int:\\n    return 1\\n' > sea.py" }],
      ["lsp", { operation: "diagnostics", path }],
    ],
  );
  expect(outputs[0]).toBe("sea.py:1:5: function depth");
  expect(outputs[1]).toMatch(/tide app.py:2:20: error: Type "str" is not assignable/);
  expect(outputs[2]).toBe("For depth at tide app.py:2:20:\nsea.py:1:5: def depth() -> str:");
  expect(outputs[3]).toContain("def depth() -> str");
  expect(outputs[4]).toContain('tide app.py:2:20: x = "😀😀"; n: int = depth()');
  expect(outputs[6]).toContain("no problems");
});

test("TypeScript's server, which is asked for them", { timeout: 120_000 }, async () => {
  const content =
    'import { depth } from "./sea";\nexport function dive(): number { return depth(); }';
  const outputs = await outputsOf(
    "typescript/bin/tsc",
    ["--lsp", "--stdio"],
    { ".ts": "typescript" },
    { "tsconfig.json": "{}", "sea.ts": 'export function depth() { return ""; }' },
    [
      ["write_file", { path: "app.ts", content }],
      ["edit_file", { path: "sea.ts", old_string: '""', new_string: "1" }],
      ["lsp", { operation: "diagnostics", path: "app.ts" }],
      ["lsp", { operation: "callers", path: "sea.ts", symbol: "depth" }],
      ["lsp", { operation: "search", path: "sea.ts", symbol: "dive" }],
    ],
  );
  expect(outputs[0]).toMatch(/app.ts:2:34: error: Type 'string' is not assignable.*\[2322\]/);
  expect(outputs[1]).toBe("Edited sea.ts at line 1.");
  expect(outputs[2]).toContain("no problems");
  expect(outputs[3]).toContain("app.ts:2:17: function dive");
  expect(outputs[4]).toMatch(/^app.ts:2:\d+: function dive$/);
});
