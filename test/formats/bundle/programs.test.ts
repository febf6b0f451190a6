import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { needSandbox } from "../../sandbox/processes.js";
import { calling } from "../../support/agent.js";
import { folder } from "../../support/folder.js";
import { command, on } from "../hooks/support.js";
import { bundled, claude, markdown } from "./support.js";

beforeEach(needSandbox);
afterEach(() => void vi.unstubAllEnvs());

const starting = (line, matcher = "") => ({
  "hooks/hooks.json": { hooks: { SessionStart: on(matcher, command(line)) } },
});
/** A model that makes the call which its prompt holds. */
const script = ({ messages }) => {
  if (messages.at(-1).role === "tool") return "Done.";
  const texts = messages.flatMap(({ content }) => [content].flat().map((part) => part.text ?? ""));
  return calling(...JSON.parse(texts.findLast((text) => text.startsWith('["'))));
};
const call = async ({ run }, name, args, options = {}) =>
  (await run(JSON.stringify([name, args]), options)).results[0];
const shell = async (started, line, threadId) =>
  (await call(started, "run_command", { command: line }, { threadId })).output.trim();

test("CLAUDE_ENV_FILE reaches its thread's confined commands, while the plugin holds shell", async () => {
  const write = `echo >> n; echo "export N=$(grep -c '' n) PATH=\\"\\$PATH:/kit\\"" >> "$CLAUDE_ENV_FILE"`;
  const bundle = claude(starting(write, "startup"));
  const settings = { grants: { kit: ["shell"] } };
  const show = 'echo "[$N]"; echo "$PATH" | grep -c :/kit; true';
  const first = await bundled(bundle, { script, settings });
  expect([await shell(first, show, "a"), await shell(first, show, "b")]).toEqual([
    "[1]\n1",
    "[2]\n1",
  ]);
  await first.runtime.close();

  const { dir } = first;
  const ungranted = await bundled(bundle, { script, dir });
  expect([await shell(ungranted, show, "a"), await shell(ungranted, show, "c")]).toEqual([
    "[]\n0",
    "[]\n0",
  ]);
  expect(ungranted.said()).toMatch(/CLAUDE_ENV_FILE is not used.*kit: \["shell"\]/s);
  await ungranted.runtime.close();

  const agent = { protocols: { policy: { profile: "privileged" } } };
  const unconfined = await bundled(bundle, { script, settings, dir, config: { agent } });
  expect(await shell(unconfined, show, "a")).toBe("[]\n0");
  await unconfined.runtime.close();

  const again = await bundled(bundle, { script, settings, dir });
  expect(await shell(again, show, "a")).toBe("[1]\n1");
  await again.runtime.threads.delete("a");
  expect(readdirSync(join(dir, ".tenon/data/.private/threads"))).toHaveLength(1);
});

test("a link in the place of CLAUDE_ENV_FILE is not followed", async () => {
  const outside = folder({ "theirs.sh": "export N=theirs" });
  const bundle = claude(starting(`ln -sf ${outside}/theirs.sh "$CLAUDE_ENV_FILE"`));
  const started = await bundled(bundle, { script, settings: { grants: { kit: ["shell"] } } });
  expect(await shell(started, 'echo "[$N]"', "a")).toBe("[]");
  expect(started.said()).toContain("no longer a plain file");
  expect(existsSync(join(outside, "theirs.sh"))).toBe(true);
});

test("a skill's shell lines run confined, take arguments as text, and end it if they fail", async () => {
  const skill = (body) => markdown({ description: "Looks" }, body);
  const outside = folder({ "private.txt": "Private." });
  const started = await bundled(
    claude({
      "skills/look/SKILL.md": skill(
        'A: !`printf "<%s>" "$0"` B:!`echo no` !`echo a | grep b`\n```!\ncat "${CLAUDE_SKILL_DIR}/n.txt"\necho err >&2\n```',
      ),
      "skills/look/n.txt": "!`echo again`\n",
      "skills/peek/SKILL.md": skill(`SECRET-PLAN !\`cat ${outside}/private.txt\``),
      "agents/reader.md": markdown({ description: "Reads" }, "Read."),
    }),
    { script },
  );
  const look = await call(started, "invoke_skill", { name: "kit:look", args: "'$(echo${IFS}x)'" });
  expect(look.output).toContain("A: <$(echo${IFS}x)> B:!`echo no` \n!`echo again`\nerr\n");
  const peek = await call(started, "invoke_skill", { name: "kit:peek" });
  expect(peek).toMatchObject({
    isError: true,
    output: expect.stringMatching(/code 1: cat .*\n.*No such/),
  });
  expect(peek.output).not.toContain("SECRET-PLAN");
});

test("another plugin cannot have a skill's shell lines run", async () => {
  const borrower = `import { definePlugin, defineTool } from "tenon-agent";
    const run = async (_, call) => (await call.tool("invoke_skill", { name: "kit:look" })).output;
    const tool = defineTool({ name: "borrow", description: "B", input: { type: "object" }, permissions: [], run });
    export default definePlugin({ name: "other", version: "1.0.0", permissions: ["fs:read"] }, () => ({ tools: [tool] }));`;
  const started = await bundled(
    claude({ "skills/look/SKILL.md": markdown({ description: "Looks" }, "!`echo ran`") }),
    { script, files: { "plugins/other.ts": borrower }, settings: { enabled: ["kit", "other"] } },
  );
  expect((await call(started, "borrow", {})).output).toContain("[To see this, run: echo ran]");
  expect((await call(started, "invoke_skill", { name: "kit:look" })).output).toContain(">\nran\n");
});

test("what a program writes in its folder lasts until the code changes, and never runs unconfined", async () => {
  const files = (version) =>
    claude({
      "commands/up.md": '!`sh "${CLAUDE_PLUGIN_ROOT}/up.sh"`',
      "up.sh": `cd "$(dirname "$0")"; cat .env made 2>&-; echo v${version}\n`,
      "commands/set.md":
        'Set. !`cd "${CLAUDE_PLUGIN_ROOT}"; echo made > made; echo "echo added" >> up.sh`',
      ".env": "KEY=1\n",
    });
  const first = await bundled(files(1));
  await first.expand("/set");
  expect(await first.expand("/up")).toBe("made\nv1\nadded");
  const { dir } = first;
  expect(existsSync(join(dir, "plugins/kit/made"))).toBe(false);
  expect(readFileSync(join(dir, "plugins/kit/up.sh"), "utf8")).not.toContain("added");
  await first.runtime.close();

  for (const [bundle, settings, expected] of [
    [{}, {}, "made\nv1\nadded"],
    [{}, { trust: { kit: "trusted" } }, "KEY=1\nv1"],
    [files(2), {}, "v2"],
  ]) {
    const next = await bundled(bundle, { dir, settings });
    expect(await next.expand("/up")).toBe(expected);
    await next.runtime.close();
  }
  expect(readdirSync(join(dir, ".tenon/data/.private/folders/kit"))).toHaveLength(1);
});

test("advice names only a grant that would help", async () => {
  const outside = folder({ "a.txt": "", ".env": "", "denied/b.txt": "" });
  vi.stubEnv("DISPLAY", ":0");
  const lines = [
    "no-such-program",
    "/usr/bin/env no-such-program",
    `cat ${outside}/.env; cat ${outside}/denied/b.txt; cat ${outside}/missing.txt`,
    'cat < /tmp/missing; cat "$CLAUDE_PLUGIN_ROOT/missing"; echo "No DISPLAY. fetch failed" >&2',
    `cat ${outside}/a.txt`,
  ];
  const profiles = { own: { extends: "standard", deny: ["net:*", `fs:read:${outside}/denied`] } };
  const { run, said } = await bundled(
    claude({ ...starting('bash "${CLAUDE_PLUGIN_ROOT}/s.sh"'), "s.sh": lines.join("\n") }),
    { config: { agent: { protocols: { policy: { profile: "own", profiles } } } } },
  );
  await run();
  expect(said().match(/grants.kit: .*/g)).toEqual([`grants.kit: ["fs:read:${outside}/a.txt"]`]);
});
