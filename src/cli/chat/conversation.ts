import { codeOf, type ErrorCode } from "../../base/errors.js";
import { didYouMean, findNamed } from "../../base/names.js";
import { OPERATOR } from "../../loop/caller.js";
import type { ResumeOptions, Run, Runtime } from "../../runtime/runtime.js";
import type { Pending } from "../../sdk/outcome.js";
import { commandLine, exitCodeOf, showHowToReply, showMissingSecrets } from "../display/ending.js";
import { describeFailure, EXIT, exitCodeFor, Interruption } from "../exit.js";
import type { RunFlags } from "../flags.js";
import { END, INTERRUPTED, type Input, pipedInput, terminalInput } from "./input.js";
import type { ChatView } from "./view.js";

export type ChatFlags = RunFlags & { thread?: string };

const OWN_COMMANDS = [
  { name: "help", description: "Show this list" },
  { name: "new", description: "Start a new thread" },
  { name: "exit", description: "Leave the chat (or press Ctrl-D)" },
];

/** Reads messages and runs them, one after another, until the person leaves. */
export class Conversation {
  private readonly input: Input;
  private readonly interactive = process.stdin.isTTY && process.stderr.isTTY;
  private threadId: string | undefined;
  private pending: Pending[] = [];
  private current: Interruption | undefined;
  private lastCode: number = EXIT.done;

  constructor(
    private readonly runtime: Runtime,
    private readonly view: ChatView,
    private readonly flags: ChatFlags,
    private readonly quit: AbortSignal,
  ) {
    this.threadId = flags.thread;
    const names = (): string[] => this.commands.map(({ name }) => `/${name}`);
    this.input = this.interactive
      ? terminalInput(view.screen, quit, () => this.interrupt(), names)
      : pipedInput(view.screen, quit);
  }

  /** Read each time, since a reload may change them. */
  private get commands(): { name: string; description: string }[] {
    return [...OWN_COMMANDS, ...this.runtime.commands()];
  }

  /** Ends the run under way. False if there is none. */
  interrupt(): boolean {
    this.current?.request();
    return this.current !== undefined;
  }

  /** Returns the exit code. */
  async talk(): Promise<number> {
    const { screen } = this.view;
    if (this.interactive)
      screen.line("/help lists commands. Ctrl-C stops a run, Ctrl-D leaves.", "dim");
    try {
      await this.findPending();
      for (let more = true; more; ) {
        this.quit.throwIfAborted();
        const [pending] = this.pending;
        more = await (pending ? this.settle(pending) : this.takeMessage());
      }
    } finally {
      this.input.close();
    }
    for (const pending of this.pending) showHowToReply(screen, pending, this.flags);
    if (this.pending.length) return EXIT.waiting;
    if (!this.interactive) return this.lastCode;
    if (this.threadId) {
      screen.line(
        `To go on: ${commandLine(["chat", "--thread", this.threadId], this.flags)}`,
        "dim",
      );
    }
    return EXIT.done;
  }

  private async findPending(): Promise<void> {
    const { threads } = this.runtime;
    const id = this.threadId;
    // `get` alone would take the id for a prefix of another thread's.
    const exists = id && (await threads.list({ idPrefix: id })).some((thread) => thread.id === id);
    this.pending = exists ? (await threads.get(id)).pending : [];
  }

  /** False when the person leaves. */
  private async takeMessage(): Promise<boolean> {
    const { screen } = this.view;
    screen.gap();
    const text = await this.input.read("> ", "message");
    if (text === END) return false;
    if (text === INTERRUPTED) {
      screen.line("To leave, press Ctrl-D or type /exit.", "dim");
      return true;
    }
    const command = /^\/([\w:-]+)(\s|$)/.exec(text.trim())?.[1];
    const names = this.commands.map(({ name }) => name);
    if (command === "exit") return false;
    if (command === "help") this.showHelp();
    else if (command === "new") {
      this.threadId = undefined;
      screen.line("The next message starts a new thread.", "dim");
    } else if (command && !findNamed(this.commands, command)) {
      screen.line(
        `There is no /${command}.${didYouMean(command, names) || " See /help."}`,
        "yellow",
      );
    } else if (text.trim()) {
      const threadId = this.threadId;
      await this.follow((options) => this.runtime.run(text.trim(), { ...options, threadId }));
    }
    return true;
  }

  private showHelp(): void {
    const width = Math.max(...this.commands.map(({ name }) => name.length));
    for (const { name, description } of this.commands) {
      this.view.screen.line(`  /${name.padEnd(width)}  ${description}`);
    }
  }

  /** Asks for an approval or an answer, and goes on. False when the person leaves. */
  private async settle(pending: Pending): Promise<boolean> {
    this.view.showPending(pending);
    const prompt =
      pending.kind === "approval" ? "Allow? (y, n, or what to do instead) " : "Answer: ";
    let reply = await this.input.read(prompt, "reply");
    while (typeof reply === "string" && !reply.trim())
      reply = await this.input.read(prompt, "reply");
    if (reply === END || reply === "/exit") return false;
    if (reply === INTERRUPTED) {
      await this.runtime.cancel(this.threadId ?? pending.threadId);
      this.pending = [];
      this.view.screen.line("Cancelled.", "yellow");
      return true;
    }
    const text = reply.trim();
    const decision = /^y(es)?$/i.test(text)
      ? {}
      : { deny: true, reason: /^no?$/i.test(text) ? undefined : text };
    const failure = await this.follow((options) =>
      pending.kind === "approval"
        ? this.runtime.approve(pending.id, { ...options, ...decision, by: OPERATOR })
        : this.runtime.answer(pending.id, text, options),
    );
    // It is for another person to decide.
    return failure !== "forbidden";
  }

  /** A run that fails, or cannot start, is reported, and the chat goes on. */
  private async follow(start: (options: ResumeOptions) => Run): Promise<ErrorCode | undefined> {
    const interruption = new Interruption();
    this.current = interruption;
    const signal = AbortSignal.any([interruption.signal, this.quit]);
    try {
      const run = start({ signal, dropGuards: this.flags.dropGuards, secrets: this.flags.secret });
      // An event of no thread has come through `onEvent` already.
      for await (const event of run) if (event.threadId) this.view.show(event);
      const result = await run.result;
      this.view.end(result);
      showMissingSecrets(this.view.screen, result, this.flags);
      this.threadId = result.threadId;
      this.pending = result.status === "waiting" ? result.pending : [];
      this.lastCode = exitCodeOf(result);
      return undefined;
    } catch (error) {
      this.view.screen.line(`error: ${describeFailure(error, this.flags.verbose)}`, "red");
      this.lastCode = exitCodeFor(codeOf(error));
      await this.findPending();
      return codeOf(error);
    } finally {
      this.current = undefined;
    }
  }
}
