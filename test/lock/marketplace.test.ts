import { existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { describeReview } from "../../src/cli/commands/plugin/review.js";
import { readListing } from "../../src/host/marketplace/listing.js";
import { addPlugins, restorePlugins } from "../../src/runtime/plugins/install.js";
import {
  addMarketplace,
  listMarketplaces,
  removeMarketplace,
  searchEntries,
  updateMarketplaces,
} from "../../src/runtime/plugins/marketplaces.js";
import { findOutdated, updatePlugins } from "../../src/runtime/plugins/update.js";
import { claude, markdown, under } from "../formats/bundle/support.js";
import { needSandbox } from "../sandbox/processes.js";
import { agent } from "../support/agent.js";
import { tenon } from "../support/cli.js";
import { folder, writeFiles } from "../support/folder.js";
import { served, sha256, tarOf, zipOf } from "./archives.js";
import {
  add,
  agentWith,
  cloneOf,
  inAgent,
  pinsOf,
  pluginCode,
  read,
  registry,
  repository,
  start,
} from "./sources.js";

beforeEach(needSandbox);
beforeEach(() => {
  vi.stubEnv("TENON_HOME", folder());
  onTestFinished(() => void vi.unstubAllEnvs());
});

const { signal } = new AbortController();
const yes = async () => true;
const skill = (name, description, at = `skills/${name}`) => ({
  [`${at}/SKILL.md`]: markdown({ name, description }, "Body"),
});
const listing = (plugins, more = {}) => ({
  ".claude-plugin/marketplace.json": JSON.stringify({ name: "shop", plugins, ...more }),
});
const installed = (dir, name) =>
  join(dir, ".tenon/installed", pinsOf(dir)[name].hash.slice(7, 23), "package");

/** The first request of the agent in `dir`. */
async function offered(dir) {
  let request = "";
  const script = (given) => {
    request = JSON.stringify(given);
    return "Done.";
  };
  await (await agent({ dir, script, config: JSON.parse(read(dir, "tenon.json")) })).run();
  return request;
}

test("every kind of source is added, and restored in a clone that has no marketplace", async () => {
  const npm = await registry();
  npm.publish("@team/kit", "1.0.0", {}, skill("n", "FROM-NPM"));
  for (const key of ["registry", "@team:registry"])
    vi.stubEnv(`npm_config_${key}`, `${npm.url}elsewhere/`);
  const other = repository(under("deep/kit", claude(skill("g", "FROM-GIT"))));
  other.commit(under("deep/kit", skill("g", "TOO-NEW")));
  const zip = zipOf(under("kit-1.0", claude(skill("z", "FROM-ZIP"))));
  const web = await served({ "/kit": zip });
  const makes = `mkdir -p p/skills/c; printf -- '---\\nname: c\\ndescription: FROM-COMMAND\\n---\\nBody' > p/skills/c/SKILL.md; echo "$PWD/p"`;
  const sources = {
    git: { source: "git-subdir", url: other.url, path: "deep/kit", ref: "main", sha: other.first },
    npm: { source: "npm", package: "@team/kit", version: "^1", registry: npm.url },
    zip: { source: "archive", url: `${web}/kit`, sha256: sha256(zip) },
    made: { source: "command", command: makes },
  };
  const entries = [
    ...Object.entries(sources).map(([name, source]) => ({ name, source })),
    { name: "adds", source: "adds", skills: "./more" },
    { name: "whole", source: "./", strict: false, skills: ["./skills/w"] },
  ];
  const shop = repository({
    ...listing(entries, { metadata: { pluginRoot: "./plugins" } }),
    ...under("plugins/adds", claude(skill("o", "ITS-OWN"))),
    ...skill("m", "ADDED-BY-ENTRY", "plugins/adds/more/m"),
    ...skill("s", "SHARED-BY-LINK", "shared/s"),
    ...skill("w", "WHOLE-MANIFEST"),
    ...skill("u", "NOT-LISTED"),
  });
  symlinkSync("../../../shared/s", join(shop.dir, "plugins/adds/skills/s"));
  shop.commit({});
  await addMarketplace(shop.url, signal);
  const dir = agentWith();
  for (const { name } of entries)
    await addPlugins(`${name}@shop`, yes, { ...inAgent(dir), mayRun: yes });
  removeMarketplace("shop");

  const clone = cloneOf(dir);
  const restored = await restorePlugins({ ...inAgent(clone), mayRun: yes });
  expect(restored.map(({ status, error }) => error ?? status)).toEqual(Array(6).fill("restored"));
  const request = await offered(clone);
  for (const text of [
    ...["FROM-NPM", "FROM-GIT", "FROM-ZIP", "FROM-COMMAND"],
    ...["ITS-OWN", "ADDED-BY-ENTRY", "SHARED-BY-LINK", "WHOLE-MANIFEST"],
  ])
    expect(request).toContain(text);
  expect(request).not.toMatch(/TOO-NEW|NOT-LISTED/);
}, 180_000);

test("a bad entry costs only itself", () => {
  const origin = { kind: "git", address: "https://example.org/shop.git", wanted: "main" };
  const sources = [
    ["../up", /leads out/],
    ["/etc", /leads out/],
    [undefined, /no "source"/],
    [{ source: "pip", package: "a" }, /source is not valid/],
    [{ source: "url", url: "--upload-pack=x" }, /not a source/],
    [{ source: "url", url: "file:///srv/private" }, /folder of this computer/],
    [{ source: "github", repo: "a/b", sha: "main" }, /commit's id/],
    [{ source: "npm", package: "./a" }, /not a package/],
    [{ source: "archive", url: "http://example.org/a.zip" }, /https URL, or a sha256/],
    [{ source: "archive", url: "https://me:pw@example.org/a.zip" }, /credential/],
  ];
  const bad = sources.map(([source], index) => ({ name: `p${index}`, source }));
  const good = [
    { name: "a", source: { source: "github", repo: "team/a", ref: "v1" } },
    { name: "b", source: { source: "local", path: "./plugins/b/" } },
    { name: "c", source: { source: "url", url: "./" } },
  ];
  const { entries } = readListing({ name: "shop", plugins: [...good, ...bad, null] }, origin);
  expect(entries.map(({ source, problem }) => source ?? problem)).toEqual([
    { kind: "git", address: "https://github.com/team/a.git", wanted: "v1" },
    { ...origin, folder: "plugins/b" },
    origin,
    ...sources.map(([, problem]) => expect.stringMatching(problem)),
    expect.stringContaining("needs a name"),
  ]);
  expect(() => readListing({ name: "latest", plugins: [] }, origin)).toThrow("version on npm");
});

test("a marketplace may be a folder or a URL, keeps its name, and is searched", async () => {
  const plugins = [
    { name: "maps", description: "Charts of the tide", source: { source: "local", path: "./m" } },
    { name: "tide", category: "Sea", source: "./away" },
  ];
  const codex = JSON.stringify({ name: "local", plugins });
  const local = folder({ ".agents/plugins/marketplace.json": codex, ...under("m", claude()) });
  symlinkSync(folder(claude()), join(local, "away"));
  const files = { "/list.json": `\uFEFF${JSON.stringify({ name: "web", plugins })}` };
  const url = `${await served(files)}/list.json`;
  await addMarketplace(local, signal);
  await addMarketplace(url, signal);
  await expect(addMarketplace(folder(listing([], { name: "web" })), signal)).rejects.toThrow(
    "marketplace remove web",
  );

  files["/list.json"] = "<html>";
  expect((await updateMarketplaces(undefined, signal)).errors).toEqual([
    expect.stringContaining("web was not updated"),
  ]);
  const { marketplaces } = await listMarketplaces();
  const found = (text) => searchEntries(text, marketplaces).map((it) => it.name + it.marketplace);
  expect(found("TIDE")).toEqual(["tidelocal", "tideweb", "mapslocal", "mapsweb"]);
  expect(found("sea web")).toEqual(["tideweb"]);

  const dir = agentWith();
  await expect(add(dir, "maps@web")).rejects.toThrow("by its git URL");
  await expect(add(dir, "tide@local")).rejects.toThrow("leads out of the marketplace");
  await expect(add(dir, "mapz@local")).rejects.toThrow('Did you mean "maps"');
  const [{ review }] = await add(dir, "maps@local");
  expect(describeReview(review)).toContain("Listed as: maps in the marketplace local");
  await registry();
  await expect(add(dir, "maps@beta")).rejects.toThrow(`"beta" is npm's tag`);
}, 60_000);

test("a command runs only once it is accepted, and gets none of the user's files", async () => {
  const secret = folder(claude());
  const made = (name, command) => ({ name, source: { source: "command", command } });
  const entries = [made("names", `echo ${secret}`), made("links", `ln -s ${secret} a; pwd`)];
  await addMarketplace(
    folder(listing([...entries, made("writes", `touch ${secret}/ran`)])),
    signal,
  );
  const dir = agentWith();
  const { code, stderr } = await tenon(dir, ["plugin", "add", "names@shop", "--yes"]);
  expect(code).toBe(1);
  expect(stderr).toContain(`\n  echo ${secret}\n`);
  expect(stderr).toContain("was not accepted. To accept, add --yes --grant needed.");

  const run = (name) => addPlugins(`${name}@shop`, yes, { ...inAgent(dir), mayRun: yes });
  await expect(run("names")).rejects.toThrow("must print a folder's path");
  await expect(run("links")).rejects.toThrow("not part of the plugin");
  await expect(run("writes")).rejects.toThrow("Its command failed");
  expect(readdirSync(secret)).not.toContain("ran");
  expect(existsSync(join(dir, "tenon.lock"))).toBe(false);
});

test("a command that was accepted runs again with --yes alone", async () => {
  const command = "mkdir -p p/commands; echo Go > p/commands/a.md; echo p";
  const source = { source: "command", command };
  await addMarketplace(folder(listing([{ name: "made", source }])), signal);
  const dir = agentWith();
  const env = { TENON_HOME: process.env.TENON_HOME };
  await tenon(dir, ["plugin", "add", "made@shop", "--yes", "--grant", "needed"], { env });
  const { stdout } = await tenon(cloneOf(dir), ["plugin", "add", "--yes"], { env });
  expect(stdout).toContain("Restored made.");
});

test("an update from npm keeps to its range, never goes back, and leaves the code that may be running", async () => {
  const npm = await registry();
  const publish = (name, version) =>
    npm.publish(name, version, {}, claude(skill("a", name + version), { name }));
  const dir = agentWith();
  for (const [name, version, wanted] of [
    ["a", "1.0.0", "^1"],
    ["b", "2.0.0-beta.1", "2.0.0-beta.1"],
    ["c", "1.0.0", "1.0.0"],
  ]) {
    publish(name, version);
    await add(dir, `${name}@${wanted}`);
  }
  const running = installed(dir, "a");
  for (const [name, version] of [
    ["a", "1.1.0"],
    ["a", "2.0.0"],
    ["b", "1.0.0"],
    ["c", "2.0.0"],
  ])
    publish(name, version);

  const { added } = await updatePlugins(undefined, yes, inAgent(dir));
  expect(added.map(({ review }) => review.pin.version)).toEqual(["1.1.0", "2.0.0-beta.1", "2.0.0"]);
  expect(read(running, "skills/a/SKILL.md")).toContain("a1.0.0");
}, 120_000);

test("a tarball is added by its path or URL, and one in the project moves with it", async () => {
  const packed = await tarOf({ "package/plugin.ts": pluginCode('"packed"') });
  const dir = agentWith({}, { "vendor/greeter.tgz": packed });
  await add(dir, join(dir, "vendor/greeter.tgz"));
  const clone = cloneOf(dir);
  writeFiles(clone, { "vendor/greeter.tgz": packed });
  rmSync(join(dir, "vendor"), { recursive: true });
  await restorePlugins(inAgent(clone));
  expect(await (await start(clone)).say()).toBe("packed");

  const web = await served({ "/a.tgz": { location: "/b" }, "/b": packed });
  await add(dir, `${web}/a.tgz`);
  expect(pinsOf(dir).greeter.hash).toBe(pinsOf(clone).greeter.hash);
  await expect(add(dir, `${web}/gone.tgz`)).rejects.toThrow("answered 404");
});

test("no archive writes or links outside itself, or passes a limit or a wrong checksum", async () => {
  const outside = folder();
  const kit = claude();
  const archives = {
    up: [await tarOf({ ...kit, "../../a": "x" }), /lies outside/],
    absolute: [await tarOf({ ...kit, [join(outside, "a")]: "x" }), /lies outside/],
    through: [await tarOf({ ...kit, out: { link: outside }, "out/a": "x" }), /link out is not/],
    zipUp: [zipOf({ ...kit, "../a": "x" }), /invalid relative path/],
    zipLink: [zipOf({ ...kit, out: { link: outside } }), /not part of the plugin/],
    large: [zipOf({ ...kit, big: { size: 2 ** 30 } }), /more than 200 MiB/],
    understated: [zipOf({ ...kit, big: { size: 1 } }), /too many bytes/],
    page: ["<html>", /not a valid .tgz or .zip/],
    sum: [zipOf(kit), /has the SHA-256/, "0".repeat(64)],
  };
  const all = Object.entries(archives);
  const web = await served(Object.fromEntries(all.map(([name, [bytes]]) => [`/${name}`, bytes])));
  const entries = all.map(([name, [, , sha256]]) => ({
    name,
    source: { source: "archive", url: `${web}/${name}`, sha256 },
  }));
  await addMarketplace(folder(listing(entries)), signal);
  const dir = agentWith();
  for (const [name, [, problem]] of all)
    await expect(add(dir, `${name}@shop`), name).rejects.toThrow(problem);
  expect(readdirSync(outside)).toEqual([]);
});

test("an update follows a rename, shows the difference, and changes nothing unless accepted", async () => {
  const entry = { name: "kit", source: "./kit" };
  const shop = repository({ ...listing([entry]), ...under("kit", claude(skill("a", "OLD-TEXT"))) });
  const dir = agentWith();
  await addMarketplace(shop.url, signal);
  await add(dir, "kit@shop");
  const lock = read(dir, "tenon.lock");
  shop.commit({ "README.md": "Another folder" });
  expect(await findOutdated(inAgent(dir))).toEqual({ rows: [], failed: [] });

  shop.commit({ "kit/.claude-plugin/plugin.json": "{" });
  expect((await updatePlugins("kit", yes, inAgent(dir))).failed[0].error).toMatch(/not updated/);
  const helper = markdown({ name: "helper", description: "Helps", tools: "Bash" }, "Help.");
  shop.commit({
    ...listing([{ ...entry, name: "set" }], { renames: { kit: "set" } }),
    ...under(
      "kit",
      claude({
        ...skill("a", "NEW-TEXT"),
        "agents/helper.md": helper,
        "long.js": `${"call();\n".repeat(99)}tool({ description: "LATE-TEXT" });`,
      }),
    ),
  });
  expect((await findOutdated(inAgent(dir))).rows).toMatchObject([{ name: "kit" }]);
  const refused = await tenon(dir, ["plugin", "update"]);
  expect(refused.code).toBe(2);
  expect(refused.stderr).toMatch(/-description: "?OLD-TEXT"?\n *\+description: "?NEW-TEXT/);
  expect(refused.stderr).toMatch(/added agents\/helper.md[\s\S]*shell +NEW/);
  expect(refused.stderr).toMatch(/LATE-TEXT.*\n *… 59 more lines/);
  expect(read(dir, "tenon.lock")).toBe(lock);
  expect(await offered(dir)).toContain("OLD-TEXT");

  expect((await tenon(dir, ["plugin", "update", "--yes", "--grant", "needed"])).code).toBe(0);
  expect(pinsOf(dir).kit.marketplace).toEqual({ name: "shop", entry: "set" });
  expect(JSON.parse(read(dir, "tenon.json")).plugins.grants.kit).toContain("shell");
  expect(read(installed(dir, "kit"), "skills/a/SKILL.md")).toContain("NEW-TEXT");

  shop.commit(listing([], { renames: { set: null } }));
  const { failed } = await updatePlugins(undefined, yes, inAgent(dir));
  expect(failed[0].error).toContain("has removed set");
}, 120_000);

test("an update keeps to the branch that was added, and serves a plugin pinned by path", async () => {
  const source = repository(claude(skill("a", "One")));
  source.git("checkout", "-qb", "stable");
  const stable = source.commit(skill("a", "Two"));
  source.git("checkout", "-q", "main");
  const dir = agentWith();
  await add(dir, `${source.url}#stable`);
  source.commit(skill("a", "Three"));
  writeFiles(dir, { "vendor/plugin.ts": pluginCode('"one"'), "vendor/.env": "KEY=first" });
  await add(dir, join(dir, "vendor"));
  writeFiles(dir, { "vendor/plugin.ts": pluginCode('"two"'), "vendor/.env": "KEY=second" });

  const { added } = await updatePlugins(undefined, yes, inAgent(dir));
  expect(added.map(({ status }) => status)).toEqual(["updated", "unchanged"]);
  expect(pinsOf(dir).kit.commit).toBe(stable);
  const [secrets, code] = added[0].review.changes;
  expect(JSON.stringify(secrets)).not.toContain("KEY=");
  expect(code).toEqual({ path: "plugin.ts", before: pluginCode(), after: pluginCode('"two"') });
  expect(await (await start(dir)).say()).toBe("two");
}, 60_000);
