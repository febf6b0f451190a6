// The files that Tenon reads, as editors and shells save them.
import { join } from "node:path";
import { expect, test } from "vitest";
import { splitFrontMatter } from "../src/formats/markdown/front-matter.js";
import { readLock } from "../src/host/lock/lock-file.js";
import { agent, calling } from "./support/agent.js";
import { folder, writeFiles } from "./support/folder.js";

const windows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
const FORMS = {
  "UTF-8 with a BOM and CRLF": (text) => Buffer.from(windows(text)),
  "UTF-16LE": (text) => Buffer.from(windows(text), "utf16le"),
  "UTF-16BE": (text) => Buffer.from(windows(text), "utf16le").swap16(),
};

const json = (value) => JSON.stringify(value, null, "\t");
const source = (name, head = 'const word = "café";') => `import { definePlugin } from "tenon-agent";
${head}
export default definePlugin({ name: "${name}", version: "1.0.0" }, () => ({
  tools: [{ name: "${name}", description: "Speaks", run: () => \`\${word}\n日本\` }],
}));`;

const FILES = {
  "plugins/single.ts": source("single"),
  "plugins/plain.mjs": source("plain"),
  "plugins/split/plugin.ts": source("split", 'import { word } from "./my words.json";'),
  "plugins/split/my words.json": json({ word: "café" }),
  "node_modules/pack/a b.ts": source("packed"),
  "plugins/kit/.claude-plugin/plugin.json": json({ name: "kit", description: "café" }),
};

// Node and npm take these only as UTF-8.
const PACKAGES = {
  "package.json": windows(json({ dependencies: { pack: "1" } })),
  "node_modules/pack/package.json": windows(json({ tenon: { plugins: { packed: "./a b.ts" } } })),
};

test.for(Object.keys(FORMS))("plugins load from %s, with spaces in the path", async (form) => {
  const names = ["single", "plain", "split", "packed"];
  const saved = Object.entries(FILES).map(([path, text]) => [path, FORMS[form](text)]);
  const { runtime, run } = await agent({
    dir: join(folder(), "my agént (1) #2 100%"),
    files: { ...PACKAGES, ...Object.fromEntries(saved) },
    config: {
      plugins: { enabled: [...names, "kit"], trust: { single: "trusted" }, load_timeout: 60 },
    },
    script: [...names.map((name) => calling(name)), "Done."],
  });
  expect((await run()).results).toEqual(names.map(() => ({ output: "café\n日本" })));
  expect(runtime.plugins().find(({ name }) => name === "kit")).toMatchObject({
    description: "café",
  });
});

test.for(Object.keys(FORMS))("a lock is read from %s", (form) => {
  const pin = { source: "./é", hash: `sha256-${"0".repeat(64)}`, permissions: [] };
  const dir = folder();
  writeFiles(dir, { "tenon.lock": FORMS[form](json({ lockVersion: 1, plugins: { a: pin } })) });
  expect(readLock(dir).get("a")).toEqual(pin);
});

test.for([
  ["plugins/old.ts", Buffer.from(source("old"), "latin1"), ":2  this is not UTF-8 text."],
  ["package.json", FORMS["UTF-16LE"]("{}"), ":1  this is UTF-16 text."],
])("%s in an encoding that cannot be used is named", async ([path, bytes, cause]) => {
  const { runtime } = await agent({
    files: { "plugins/old.ts": source("old"), [path]: bytes },
    config: { plugins: { enabled: ["old"], load_timeout: 60 } },
  });
  const { error } = runtime.plugins().find(({ name }) => name === "old");
  expect(error).toContain(`${path}${cause} Save the file as UTF-8.`);
});

test("a value in front matter may start with a star", () => {
  const { fields } = splitFrontMatter("---\nglobs: *.ts\ndescription: *Always*\n---\n");
  expect(fields).toEqual({ globs: "*.ts", description: "*Always*" });
});

test("a pasted field of front matter counts, and its text stays as it is", () => {
  const pasted = "---\ntools\u200b: Read\nname:\u00a0a\ndescription:\u00a0é\u00a0: b\n---";
  expect(splitFrontMatter(pasted).fields).toEqual({
    tools: "Read",
    name: "a",
    description: "é\u00a0: b",
  });
});
