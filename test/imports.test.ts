import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { expect, test } from "vitest";

const src = fileURLToPath(new URL("../src", import.meta.url));

const everywhere = ["log", "sdk", "base"];
const belowHost = ["formats", "sandbox", "policy", ...everywhere];
const belowRuntime = [
  ...["record", "loop", "host", "builtin", "store", "config", "extensions.js"],
  ...belowHost,
];
const mayImport = {
  // `tenon plugin test` is the testing kit with a command line.
  cli: ["server", "testing", "runtime", ...belowRuntime],
  server: ["runtime", ...belowRuntime],
  testing: ["runtime", ...belowRuntime],
  runtime: belowRuntime,
  record: ["loop", "extensions.js", ...everywhere],
  loop: ["extensions.js", ...everywhere],
  host: ["extensions.js", ...belowHost],
  "extensions.js": everywhere,
  client: everywhere,
  store: everywhere,
  config: everywhere,
  formats: belowHost.slice(1),
  sandbox: belowHost.slice(2),
  policy: everywhere,
  log: ["sdk", "base"],
  sdk: ["base"],
  base: [],
};

/** Why `from` may not import `to`, if it may not. Both are relative to src. */
function violation(from: string, to: string) {
  const [layer, kind] = from.split("/");
  const [target] = to.split("/");
  if (from === "index.js") return undefined;
  if (layer === "builtin") {
    const folders = [`builtin/${kind}/`, "builtin/sources/", "builtin/text/"];
    const allowed = to === "sdk/index.js" || folders.some((folder) => to.startsWith(folder));
    return allowed
      ? undefined
      : "a built-in imports the public SDK, sources, text and its own folder";
  }
  if (layer === target || mayImport[layer]?.includes(target)) return undefined;
  return `${layer} may not import ${target}`;
}

function importsOf(source: string) {
  const specifiers = source.matchAll(/\b(?:from|import|require)\s*\(?\s*"(\.\.?\/[^"]+\.js)"/g);
  return [...specifiers].map((match) => match[1]);
}

/** Each source file below `folder`, with the files that it imports. Paths are relative to src. */
function graphOf(folder: string) {
  const fromSrc = (...path) => relative(src, join(folder, ...path)).replaceAll(sep, "/");
  const files = readdirSync(folder, { recursive: true }).filter((file) => /\.tsx?$/.test(file));
  return new Map(
    files.map((file) => [
      fromSrc(file).replace(/\.tsx?$/, ".js"),
      importsOf(readFileSync(join(folder, file), "utf8")).map((to) => fromSrc(dirname(file), to)),
    ]),
  );
}

/** One path for each import that closes a circle. */
function circlesIn(graph: Map<string, string[]>) {
  const circles: string[] = [];
  const seen = new Set<string>();
  const visit = (file: string, path: string[]) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(" -> "));
    if (seen.has(file)) return;
    seen.add(file);
    for (const next of graph.get(file) ?? []) visit(next, [...path, file]);
  };
  for (const file of graph.keys()) visit(file, []);
  return circles;
}

const source = graphOf(src);
const web = graphOf(join(src, "../web"));
const edgesOf = (graph) => [...graph].flatMap(([from, all]) => all.map((to) => [from, to]));

test("imports run one way", () => {
  const edges = edgesOf(source);
  expect(edges.length).toBeGreaterThan(source.size);
  const broken = edges.filter(([from, to]) => violation(from, to));
  expect(broken.map(([from, to]) => `${from} -> ${to}: ${violation(from, to)}`)).toEqual([]);
});

test("no file is in an import circle", () => {
  expect(edgesOf(source).filter(([, to]) => !source.has(to))).toEqual([]);
  expect([...circlesIn(source), ...circlesIn(web)]).toEqual([]);
});

test("a circle is found", () => {
  const graph = new Map(Object.entries({ a: ["b", "d"], b: ["c", "d"], c: ["b"], d: [] }));
  expect(circlesIn(graph)).toEqual(["b -> c -> b"]);
});

test("the web pages import client/, log/, and what is below them", () => {
  const fromSrc = edgesOf(web).filter(([, to]) => !to.startsWith("../web/"));
  expect(fromSrc.length).toBeGreaterThan(0);
  expect(fromSrc.filter(([, to]) => !["client", ...everywhere].includes(to.split("/")[0]))).toEqual(
    [],
  );
});

test("log/ and client/ need no Node", async () => {
  const entryPoints = [...source.keys()].filter((file) => /^(log|client)\//.test(file));
  const options = { absWorkingDir: src, outdir: "unused", write: false, logLevel: "silent" };
  const bundle = (files) =>
    build({ ...options, entryPoints: files, bundle: true, platform: "browser" });
  expect((await bundle(entryPoints.map((file) => `./${file}`))).errors).toEqual([]);
  await expect(bundle(["./base/secrets.js"])).rejects.toThrow("node:util");
});

test.each([
  ["loop/loop.ts", "host/index.js"],
  ["loop/loop.ts", "record/explain.js"],
  ["base/json.ts", "sdk/tool.js"],
  ["log/tree.ts", "extensions.js"],
  ["sdk/tool.ts", "policy/index.js"],
  ["host/load/index.ts", "store/store.js"],
  ["builtin/tools/task.ts", "base/json.js"],
  ["builtin/tools/task.ts", "builtin/providers/index.js"],
  ["builtin/sources/client.ts", "builtin/tools/image.js"],
  ["builtin/sources/client.ts", "base/json.js"],
  ["newcomer/index.ts", "sdk/index.js"],
])("%s may not import %s", (from, to) => {
  expect(violation(from, to)).toBeDefined();
});

test("type-only, dynamic and re-exporting imports all count", () => {
  const text = `import type { A } from "../a.js"; export * from "./b.js"; await import("./c.js");`;
  expect(importsOf(text)).toEqual(["../a.js", "./b.js", "./c.js"]);
});
