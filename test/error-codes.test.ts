import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { ERRORS, errorInfo } from "../src/base/errors.js";
import { folder } from "./support/folder.js";

const root = fileURLToPath(new URL("..", import.meta.url));

/** The codes by their value in a column, but for those that have the usual one. */
function unusual(column: "exit" | "status", usual: number) {
  const codes: Record<number, string[]> = {};
  for (const [code, { [column]: value }] of Object.entries(ERRORS).sort()) {
    if (value !== usual) codes[value] = [...(codes[value] ?? []), code];
  }
  return codes;
}

// `ErrorCode` takes any string, for the sake of plugins. Without that, the compiler finds each
// code of Tenon's own that is not in the catalogue. One that is passed on needs `as ErrorCode`.
test("Tenon gives, and looks for, no code that is not in the catalogue", () => {
  const copy = folder();
  for (const name of ["src", "package.json", "tsconfig.json"])
    cpSync(join(root, name), join(copy, name), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
  const errors = join(copy, "src/base/errors.ts");
  const closed = readFileSync(errors, "utf8").replace("KnownCode | (string & {})", "KnownCode");
  writeFileSync(errors, `${closed}new TenonError("made_up", "");\n`);

  const tsc = join(root, "node_modules/.bin/tsc");
  const { stdout } = spawnSync(tsc, ["--noEmit"], { cwd: copy, encoding: "utf8" });
  expect(stdout.trim().split("\n")).toEqual([expect.stringContaining('"made_up"')]);
}, 120_000);

test("every code in the catalogue is used", () => {
  const source = readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => readFileSync(join(root, "src", file), "utf8"))
    .join("\n");
  expect(Object.keys(ERRORS).filter((code) => !source.includes(`"${code}"`))).toEqual([]);
});

test("exit codes and HTTP statuses stay as they were released", () => {
  expect(unusual("exit", 1)).toEqual({
    2: ["config_invalid", "invalid_argument", "not_pending", "thread_not_found"],
    130: ["cancelled"],
  });
  expect(unusual("status", 500)).toEqual({
    400: ["invalid_argument"],
    401: ["unauthorized"],
    403: ["forbidden", "forbidden_host", "forbidden_origin", "input_denied"],
    404: [
      "agent_not_found",
      "attachment_not_found",
      "not_found",
      "plugin_not_found",
      "thread_not_found",
    ],
    409: [
      "idempotency_conflict",
      "not_pending",
      "nothing_to_resume",
      "nothing_to_steer",
      "thread_busy",
    ],
    413: ["too_large"],
    429: ["budget_spent", "rate_limited"],
    503: ["interrupted", "unavailable"],
  });
});

test.each(["out_of_stock", "unauthorized", "constructor"])(
  "a plugin's own code, %s, is a failure like any other",
  (code) => {
    expect(errorInfo(code)).toMatchObject({ exit: 1, status: 500 });
  },
);
