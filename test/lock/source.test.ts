import { expect, test } from "vitest";
import { parseSource } from "../../src/host/lock/source.js";

test.each([
  ["@team/a@^1.2", { kind: "npm", address: "@team/a", wanted: "^1.2" }],
  ["git@example.org:a/b.git#v1", { kind: "git", address: "git@example.org:a/b.git", wanted: "v1" }],
  ["https://example.org/a", { kind: "git", wanted: "HEAD" }],
  ["https://example.org/a#:my plugins/插件", { kind: "git", folder: "my plugins/插件" }],
  ["../a", { kind: "path" }],
])("%s is a source", (text, source) => {
  expect(parseSource(text)).toMatchObject(source);
});

test.each([
  "",
  "--global",
  "a@--global",
  "a@file:./b",
  "a.tgz",
  "plugins/a",
  "ssh://-x/a",
  "file:///a#--all",
  "file:///a#:b/../..",
  "file:///a#:/b",
  "file:///a#:b\u001b",
  "ext::a",
  "https://user:secret@example.org/a",
])("%j is no source", (text) => {
  expect(() => parseSource(text)).toThrow(/is not a source|credential/);
});
