import { randomBytes } from "node:crypto";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Call, ChildCommand, Shell } from "../../../sdk/index.js";
import { tail } from "../../text/clip.js";

// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds a terminal's colour and cursor codes
const TERMINAL_CODES = /\x1b\[[0-?]{0,64}[ -/]{0,8}[@-~]/g;

const KEPT_CHARACTERS = 10_000;
const MOST_RUNNING = 16;
const MOST_ENDED = 200;

class Job {
  // Random, so that an id from before a restart never names a newer job.
  readonly id = `job-${randomBytes(3).toString("hex")}`;
  isRunning = true;
  readonly #ended: Promise<void>;
  #status = "is running";
  #killedAs = "was ended by a signal";
  #output = "";
  #isCut = false;

  constructor(
    readonly owner: string,
    private readonly child: ChildCommand,
    timeout: number | undefined,
  ) {
    child.stdin.end();
    const streams = [child.stdout, child.stderr].map((stream) =>
      finished(stream.setEncoding("utf8").on("data", (text: string) => this.#append(text))),
    );
    const expire = (): Promise<void> => this.kill(`timed out after ${timeout} s`);
    const timer = timeout === undefined ? undefined : setTimeout(expire, timeout * 1000);
    this.#ended = Promise.all([child.exited, Promise.allSettled(streams)]).then(([exitCode]) => {
      clearTimeout(timer);
      this.isRunning = false;
      this.#status = exitCode === null ? this.#killedAs : `ended with exit code ${exitCode}`;
    });
  }

  async kill(status = "was killed"): Promise<void> {
    this.#killedAs = status;
    await this.child.kill();
    await this.#ended;
  }

  async wait(seconds: number, signal: AbortSignal): Promise<void> {
    const timer = new AbortController();
    const options = { signal: AbortSignal.any([signal, timer.signal]) };
    await Promise.race([this.#ended, sleep(seconds * 1000, undefined, options)]);
    timer.abort();
  }

  report(): string {
    const note = this.#isCut ? "[Earlier output is cut. To keep all, send it to a file.]\n" : "";
    return `${this.id} ${this.#status}.\n${note}${plainOutput(this.#output) || "[No output.]"}`;
  }

  #append(text: string): void {
    const whole = this.#output + text;
    this.#output = tail(whole, KEPT_CHARACTERS);
    this.#isCut ||= this.#output.length < whole.length;
  }
}

/** A root thread; or an MCP client's session, since each of its calls is a thread. */
export function ownerOf({ metadata, rootThreadId }: Call): string {
  const { user, mcpSession } = metadata;
  // An HTTP client can name any session, but not any user.
  return typeof mcpSession === "string" ? JSON.stringify([user, mcpSession]) : rootThreadId;
}

/** Background commands. Each has an owner, and no other can see it. */
export class Jobs {
  readonly #jobs = new Set<Job>();

  constructor(private readonly shell: Shell) {}

  async start(owner: string, command: string, timeout?: number): Promise<string> {
    const running = this.#of(owner).filter((job) => job.isRunning);
    if (running.length >= MOST_RUNNING) {
      throw new Error(`Too many jobs are running: ${idsOf(running)}. End one with kill_job.`);
    }
    const ended = [...this.#jobs].filter((job) => !job.isRunning);
    for (const job of ended.slice(0, -MOST_ENDED)) this.#jobs.delete(job);

    const job = new Job(owner, await this.shell.spawn(command), timeout);
    this.#jobs.add(job);
    return job.id;
  }

  find(owner: string, id: string): Job {
    const own = this.#of(owner);
    const job = own.find((candidate) => candidate.id === id);
    if (job) return job;
    const advice = own.length
      ? `This thread's jobs: ${idsOf(own)}.`
      : "Jobs end when the agent's process does; start it again.";
    throw new Error(`There is no job "${id}". ${advice}`);
  }

  /** Ends and drops the jobs of a thread, or of a user's MCP sessions. */
  async delete({ threadId, user }: { threadId?: string; user?: string }): Promise<void> {
    const isTheirs = ({ owner }: Job): boolean =>
      user === undefined ? owner === threadId : owner.startsWith(`[${JSON.stringify(user)},`);
    const jobs = [...this.#jobs].filter(isTheirs);
    for (const job of jobs) this.#jobs.delete(job);
    await Promise.all(jobs.filter((job) => job.isRunning).map((job) => job.kill()));
  }

  #of(owner: string): Job[] {
    return [...this.#jobs].filter((job) => job.owner === owner);
  }
}

function idsOf(jobs: readonly Job[]): string {
  return jobs.map((job) => job.id).join(", ");
}

/** A command's output without what only a terminal needs. */
export function plainOutput(output: string): string {
  return output.replace(TERMINAL_CODES, "").replaceAll("\0", "\ufffd").trimEnd();
}
