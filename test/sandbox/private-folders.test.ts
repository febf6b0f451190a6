import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { confine, startProcess } from "../../src/sandbox/index.js";
import { inSeatbelt } from "../../src/sandbox/seatbelt.js";
import { command, hooked, on } from "../formats/hooks/support.js";
import { calling } from "../support/agent.js";
import { folder } from "../support/folder.js";
import { needSandbox } from "./processes.js";

beforeEach(needSandbox);
afterEach(() => void vi.unstubAllEnvs());

/** A home that holds the workspace, and a way to start programs there which share their folders. */
function setUp() {
  const home = folder({ "code/work/notes.txt": "mine", "data/sets/a.txt": "granted" });
  vi.stubEnv("HOME", home);
  const [cwd, keptIn] = [join(home, "code/work"), folder()];
  const start = async (line, read = []) => {
    const launch = { argv: ["/bin/sh", "-c", line], cwd, env: { HOME: home } };
    const limits = { read, write: [cwd], hidden: [], readOnly: [], network: false };
    return startProcess(await confine(launch, limits, { sees: "toolchains", keptIn }));
  };
  const run = async (line, read = []) => text((await start(`exec 2>&1; ${line}`, read)).stdout);
  return { home, cwd, keptIn, start, run };
}

test("what is moved to ~, to /tmp or beside the workspace is there later, also when more is granted", async () => {
  const { home, run } = setUp();
  await run(
    "mkdir ~/data; for to in /tmp/n ../n ~/data/n; do cp notes.txt $to; done; mv notes.txt ~",
  );
  const all = "cat ~/notes.txt /tmp/n ../n ~/data/n";
  expect(await run(all)).toBe("mine".repeat(4));
  const granted = [join(home, "data/sets/a.txt"), folder()];
  expect(await run(`${all} ~/data/sets/a.txt`, granted)).toBe(`${"mine".repeat(4)}granted`);
  expect(await run(`${all} ~/data/sets/a.txt`)).toBe("mine".repeat(4));
  expect(readdirSync(home)).toEqual(["code", "data"]);
});

test("no mount follows a link that a program has left, or makes while it still runs", async () => {
  const { home, start, run } = setUp();
  const outside = folder();
  const sets = join(home, "data/sets");
  const plant = `rm -rf ~/data; ln -s ${outside} ~/data`;
  const running = await start(`${plant}; echo ready; read go; ${plant}; mv ~/code ~/old`);
  await new Promise((resolve) => running.stdout.once("data", resolve));
  const look = "test -L ~/data; echo $?; cat ~/data/sets/a.txt";
  expect(await run(look, [sets])).toBe("1\ngranted");
  running.stdin.end("\n");
  await running.exited;
  expect(await run(`{ ${plant}; mv ~/code ~/old; } 2>/dev/null; ls ~`)).toBe("code\ndata\n");
  expect(await run(look, [sets])).toBe("1\ngranted");
  expect(readdirSync(outside)).toEqual([]);
});

test("a record that came with the folder cannot have another place mounted", async () => {
  const { keptIn, run } = setUp();
  const outside = folder({ "inner/secret.txt": "theirs" });
  mkdirSync(join(keptIn, "tmp/1"), { recursive: true });
  await run(`ln -s ${outside} /tmp/link`);
  const record = join(keptIn, "tmp/current.json");
  const [number, fixtures] = JSON.parse(readFileSync(record, "utf8"));
  const planted = ["link/", "link/inner", `../../../..${outside}`].map((name) => [name, "folder"]);
  writeFileSync(record, JSON.stringify([number, [...fixtures, ...planted]]));
  expect(await run(`cat /tmp/link/inner/* ${outside}/inner/* 2>&-; echo ran`)).toBe("ran\n");
});

test("under Seatbelt, HOME and TMPDIR name the same lasting folders, and ~ still finds the workspace", async () => {
  const { cwd, keptIn } = setUp();
  const launch = () =>
    inSeatbelt({ argv: ["x"], cwd, env: {} }, [{ path: cwd, access: "write" }], false, keptIn);
  const { env, argv, cleanUp } = await launch();
  await cleanUp?.();
  expect((await launch()).env).toEqual(env);
  expect(readFileSync(join(env.HOME, "code/work/notes.txt"), "utf8")).toBe("mine");
  for (const path of [env.HOME, env.TMPDIR]) {
    const [rule, pin] = argv.flatMap((word) => word.match(`^-D(P\\d+)=${path}$`)?.[1] ?? []);
    expect(argv[2]).toContain(`(allow file-write* (subpath (param "${rule}")))`);
    expect(argv[2]).toContain(`(deny file-write-unlink (literal (param "${pin}")))`);
  }
});

test("each plugin and user has their own, over a restart, until the user is forgotten", async () => {
  const outside = folder({ "keep.txt": "kept" });
  const count = (mark) => `echo ${mark} | tee -a ~/n >>/tmp/n; cat ~/n /tmp/n | xargs`;
  const hooks = {
    SessionStart: on("", command(`${count("h")} >> said`)),
    SessionEnd: on("", command(count("end"))),
  };
  const mess = `mkdir -p ~/a/b; ln -sfn ${outside} ~/a/link; chmod 500 ~/a`;
  const script = ({ messages }) =>
    messages.at(-1).role === "tool"
      ? "Done."
      : calling("run_command", { command: `${mess} 2>/dev/null; ${count("c")}` });
  const first = await hooked(hooks, { script });
  const turn = async ({ run }, user) =>
    (await run("Go.", { user })).results[0].output.split("\n")[0];
  expect([await turn(first, "ana"), await turn(first, "../ben")]).toEqual(["c c", "c c"]);
  await first.runtime.close();

  const second = await hooked(hooks, { script, dir: first.dir });
  expect(await turn(second, "ana")).toBe("c c c c");
  const kept = join(first.dir, ".tenon/data/.private");
  await second.runtime.forget("ana");
  expect(readdirSync(kept)).toHaveLength(1);
  expect([await turn(second, "ana"), await turn(second, "../ben")]).toEqual(["c c", "c c c c"]);
  expect(second.read("said")).toBe("h h\nh h\nh end h h end h\nh h\nh end h h end h\n");
  expect(existsSync(join(outside, "keep.txt"))).toBe(true);
});

test("a link in the place of the private folders is refused", async () => {
  const outside = folder();
  const { run, dir } = await hooked(
    {},
    { script: [calling("run_command", { command: "ls" }), "."] },
  );
  mkdirSync(join(dir, ".tenon/data"), { recursive: true });
  symlinkSync(outside, join(dir, ".tenon/data/.private"));
  expect((await run()).results[0].output).toContain(".private is a link");
  expect(readdirSync(outside)).toEqual([]);
});
