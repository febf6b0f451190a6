// Joins the modules of the `tenon` command into one script and compiles it, for a quick start.
// src/cli/bundle.ts runs it.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { SCRIPT } from "../dist/cli/bundle.js";
import { packageName } from "../dist/host/load/import/resolve-package.js";
import { rehearse } from "./cli/rehearse.mjs";
import { SHARING, writeStandIns } from "./cli/stand-ins.mjs";
import { licencesOf } from "./licences.mjs";

/** The libraries that most starts load. Any other is imported from node_modules when needed. */
const JOINED = [
  ...["@ai-sdk/anthropic", "@ai-sdk/google", "@ai-sdk/openai", "@ai-sdk/openai-compatible"],
  ...["@ai-sdk/provider", "@ai-sdk/provider-utils", "@cfworker/json-schema", "commander"],
  ...[
    "@exodus/bytes",
    "eventsource-parser",
    "fastest-levenshtein",
    "import-meta-resolve",
    "picomatch",
    "yaml",
    "zod",
  ],
];

const ENTRY = `${SHARING}; module.exports = import("./start.js");`;

/** Of a text or of a variable, before which there may be comments for bundlers. */
const IMPORT_CALL = /\bimport\((?:"([^"]+)"|(?:\/\*.*?\*\/ )*(\w+))\)/g;

const root = fileURLToPath(new URL("..", import.meta.url));
const cli = dirname(SCRIPT);
const pathFrom = (folder, file) => relative(folder, file).replaceAll(sep, "/");
const isIn = (folder, file) => file.startsWith(join(root, folder, sep));

/** Where an import leads. Nothing for a file of a joined library, which esbuild finds. */
function locate(specifier, folder) {
  if (!specifier.startsWith(".")) {
    return JOINED.includes(packageName(specifier))
      ? undefined
      : { path: specifier, external: true };
  }
  const file = resolve(folder, specifier);
  return isIn("dist", file) ? { path: file } : undefined;
}

/** The outside modules that `file` imports at once, itself or through others. */
function needsOf(file, { inputs }) {
  const inside = new Set([pathFrom(root, file)]);
  const outside = new Set();
  for (const module of inside) {
    for (const { path, kind, external } of inputs[module].imports) {
      if (kind === "dynamic-import" || isBuiltin(path) || path === "<runtime>") continue;
      (external ? outside : inside).add(path);
    }
  }
  return [...outside];
}

/** A script has no `import()` and no `import.meta`, so the linker stands in for them. */
function linked(source, file, graph) {
  const url = `new URL(${JSON.stringify(pathFrom(cli, file))}, linker.url).href`;
  const code = source.replace(IMPORT_CALL, (call, specifier, variable) => {
    if (variable) return `linker.import(${variable})`;
    const { path, external } = locate(specifier, dirname(file)) ?? {};
    if (external) return `linker.import(${JSON.stringify(path)})`;
    if (!path) return call;
    return `linker.prepare(${JSON.stringify(needsOf(path, graph))}).then(() => ${call})`;
  });
  return code.includes("import.meta.url") ? `var moduleUrl = ${url};${code}` : code;
}

/** Without a `graph`, it serves only to find one. */
function bundle(graph) {
  const link = (source, file) => (graph ? linked(source, file, graph) : source);
  const setup = ({ onResolve, onLoad }) => {
    onResolve({ filter: /./ }, ({ path, resolveDir }) => locate(path, resolveDir));
    onLoad({ filter: /\.js$/ }, ({ path }) =>
      isIn("dist", path) ? { contents: link(readFileSync(path, "utf8"), path) } : undefined,
    );
  };
  return build({
    absWorkingDir: root,
    stdin: { contents: link(ENTRY, SCRIPT), resolveDir: cli },
    banner: { js: '(linker) => { "use strict"; const { require } = linker, module = {};' },
    footer: { js: "return module.exports; }" },
    define: { "import.meta.url": "moduleUrl" },
    bundle: true,
    format: "cjs",
    platform: "node",
    target: "node20",
    // In a raw template, toAscii's escapes would not stand for their characters.
    supported: { "template-literal": false },
    write: false,
    metafile: true,
    logLevel: "warning",
    logOverride: { "empty-import-meta": "error" },
    plugins: [{ name: "link", setup }],
  });
}

/** esbuild escapes other characters in strings and names, but not in patterns and comments. */
function toAscii(code) {
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return code.replace(/[\u0080-\uffff]/g, escaped);
}

const { metafile, outputFiles } = await bundle((await bundle()).metafile);

// V8 would take code that was compiled from any script of the same length.
for (const name of readdirSync(cli)) if (name.endsWith(".bin")) rmSync(join(cli, name));
writeFileSync(SCRIPT, toAscii(outputFiles[0].text));
writeFileSync(join(cli, "LICENSES.txt"), licencesOf(root, metafile));
await writeStandIns();
await rehearse();

// A copy would also take the mode, and undo what `npm link` set.
writeFileSync(join(cli, "main.js"), readFileSync(join(cli, "launch.js")));
