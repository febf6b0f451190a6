import { execFile } from "node:child_process";
import { TenonError } from "../../base/errors.js";
import type { HostOptions } from "../options.js";
import type { Lock } from "./lock-file.js";

/** Where a fetch does its work. */
export interface FetchContext {
  options: HostOptions;
  /** A temporary folder. */
  dir: string;
  /** The agent folder. */
  folder: string;
  signal: AbortSignal;
  npmFlags?: readonly string[];
  /** The lock as it was when the command began. */
  pinned: Lock;
  /** Set if a person is asked, whose yes also grants what a plugin needs. */
  offersNeeds?: boolean | undefined;
  /** Shows a person a command that makes a plugin, and asks. Without it, none is run. */
  mayRun?: ((command: string, isPinned: boolean) => Promise<boolean>) | undefined;
}

const MOST_OUTPUT = 64 * 1024 * 1024;
const LINES_SHOWN = 4;
const NPM_PREFIX = /^npm (error|ERR!) ?(\d{3} *)?/;
/** npm's stack traces, and its advice on forms and files that do not apply here. */
const NOISE = /^(\s|$|}|code |syscall |errno |A complete log|Note that you can|tarball, folder)/;

/** Runs the user's own npm or git, with no shell. Yields its standard output. */
export function runProgram(
  program: "npm" | "git",
  args: readonly string[],
  options: { cwd: string; env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<string> {
  return new Promise((resolve, reject) => {
    const settings = { ...options, maxBuffer: MOST_OUTPUT };
    const child = execFile(program, args, settings, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      if (options.signal.aborted) return reject(options.signal.reason);
      const lines = stderr.split("\n").map((line) => line.replace(NPM_PREFIX, ""));
      const telling = lines.filter((line) => !NOISE.test(line)).slice(0, LINES_SHOWN);
      const said = telling.map((line) => `  ${line}`).join("\n") || error.message;
      const message =
        error.code === "ENOENT"
          ? `${program} is needed to fetch this plugin. Install it, or put it on the PATH.`
          : `${program} failed. Check the name, and that its ${program === "npm" ? "registry" : "repository"} can be reached. It said:\n${said}`;
      reject(new TenonError("plugin_failed", message, { cause: error }));
    });
    child.stdin?.end();
  });
}
