// A Claude Code handler's `if`: one permission rule.
import { relative } from "node:path";
import picomatch from "picomatch";
import { parseCommandLine } from "../../policy/command-line.js";
import { absolutePath } from "../../policy/index.js";
import type { Fits } from "./match-thread.js";
import { wildcard } from "./patterns.js";
import type { ForeignCall } from "./tool-calls.js";

const RULE = /^([\w*-]+)(?:\((.*)\))?$/s;

export function conditionProblem(rule: string): string | undefined {
  if (RULE.test(rule.trim()) && !/\) (\|\||&&) \w+\(/.test(rule)) return undefined;
  return `its "if" must be one permission rule, such as Bash(git *), and is: ${rule}`;
}

export async function holds(
  rule: string,
  call: ForeignCall,
  workspace: string,
  fits: Fits,
): Promise<boolean> {
  const [, tool = "", given] = RULE.exec(rule.trim()) ?? [];
  const { name, aliases, input } = call;
  const isNamed =
    name.startsWith(`${tool}__`) ||
    (tool === "Edit" && name === "Write") ||
    (await fits(wildcard(tool), [name, ...aliases]));
  if (!isNamed) return false;
  if (!given || given === "*") return true;
  if (name === "Bash") return runs(given.replace(/:\*$/, " *"), String(input.command), fits);
  if (name === "WebFetch") {
    const url = String(input.url);
    return URL.canParse(url) && fits(wildcard(given), [`domain:${new URL(url).hostname}`]);
  }
  const path = input.file_path ?? input.path;
  if (typeof path === "string") return isAt(given, path, workspace, fits);
  return fits(
    wildcard(given),
    Object.values(input).filter((value) => typeof value === "string"),
  );
}

/** Whether the line runs such a command, or might: a hook had better run once too often. */
async function runs(pattern: string, line: string, fits: Fits): Promise<boolean> {
  const namesOnlyProgram = /^[^\s*]+ \*$/.test(pattern);
  const { commands } = await parseCommandLine(line);
  const deciding = commands.flatMap((words) => (namesOnlyProgram ? words.slice(0, 1) : words));
  if (deciding.some(({ fixed }) => !fixed)) return true;
  const texts = [line, ...commands.map((words) => words.map(({ text }) => text).join(" "))];
  const bare = pattern.endsWith(" *") ? texts.map((text) => `${text} `) : [];
  return fits(wildcard(pattern), [...texts, ...bare]);
}

/** `//` starts at the root, `~/` at home, and a bare name is found at any depth. */
function isAt(pattern: string, path: string, workspace: string, fits: Fits): Promise<boolean> {
  const [, start = "", rest = ""] = /^(\/\/|~\/|\.?\/)?(.*)$/s.exec(pattern) ?? [];
  const base = { "//": "/", "~/": absolutePath(workspace, "~") }[start] ?? workspace;
  const isBare = !pattern.includes("/");
  const glob = `${isBare ? "**/" : ""}${rest}`.replace(/\/$/, "/**");
  return fits(picomatch.makeRe(glob || "**", { dot: true }), [relative(isBare ? "/" : base, path)]);
}
