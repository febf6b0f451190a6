// One language server over time: it starts at first need, takes one job at a time, and is started
// again after a failure, as often as its definition allows.
import { stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { untilAborted, withDeadline } from "../../base/deadline.js";
import { messageOf } from "../../base/errors.js";
import { realPath } from "../../policy/index.js";
import type { PluginContext } from "../../sdk/index.js";
import { once } from "../adapter.js";
import { extensionsOf, type LanguageServer } from "./definition.js";
import { ServerProcess } from "./process.js";
import { type FileTimes, Session, type Source } from "./session.js";

const MOST_WATCHED = 20_000;

export type ServerContext = Pick<PluginContext, "services" | "logger" | "workspace" | "signal"> & {
  /** The grant that a server seems to have lacked, going by what it said. */
  advice(complaint: string): string | undefined;
};

/** The server cannot serve. The message has the cause and the cure. */
export class ServerFailure extends Error {}

export class ManagedServer {
  private session: Promise<Session> | undefined;
  private process: ServerProcess | undefined;
  private isClosed = false;
  private failures = 0;
  private failure: ServerFailure | undefined;
  private queue: Promise<unknown> = Promise.resolve();
  private readonly warnOnce = once((message) => this.ctx.logger.warn(message));
  isRunning = false;

  constructor(
    readonly definition: LanguageServer,
    private readonly ctx: ServerContext,
  ) {}

  /** `signal` ends the wait, and not the start, which the next caller may be glad of. */
  async ready(signal: AbortSignal): Promise<Session> {
    this.session ??= this.start();
    return untilAborted(this.session, signal);
  }

  /** Runs `job` in its turn, with the file open. `read` is called then, so its text is the latest. */
  async use<T>(
    read: () => Promise<Source>,
    signal: AbortSignal,
    job: (session: Session, source: Source) => Promise<T>,
  ): Promise<T> {
    const earlier = this.queue;
    const turn = untilAborted(earlier, signal).then(async () => {
      const session = await this.ready(signal);
      await session.sync(await untilAborted(this.fileTimes(), signal));
      const source = await read();
      return session
        .withOpen(source, signal, () => job(session, source))
        .catch((error) => {
          throw (session.process.ended.aborted && this.failure) || error;
        });
    });
    this.queue = Promise.allSettled([earlier, turn]).then(() => {});
    return turn;
  }

  /** Ends a server that hangs, and gives the error to tell of that. */
  async giveUp(why: string): Promise<Error> {
    await this.process?.end(why);
    return this.failure ?? new Error(why);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    if (this.isRunning) await (await this.session)?.shutDown();
    await this.process?.end("it was shut down");
  }

  private async start(): Promise<Session> {
    const { command, args, env, workspaceFolder = ".", startupTimeout } = this.definition;
    const cwd = realPath(resolve(this.ctx.workspace, workspaceFolder));
    const child = await this.ctx.services.shell
      .spawn([command, ...args], { env, cwd })
      .catch((error) => {
        // Nothing ran, so it is tried again: the program may be installed in the meantime.
        this.session = undefined;
        throw this.report(`cannot start. ${messageOf(error)}`);
      });
    const process = new ServerProcess(child);
    this.process = process;
    process.ended.addEventListener("abort", () => this.stopped(messageOf(process.ended.reason)));
    const session = new Session(process, this.definition);
    const message = `it was not ready within ${startupTimeout} ms, which is its startupTimeout`;
    try {
      const deadline = { seconds: startupTimeout / 1000, message };
      await withDeadline(deadline, (signal) => session.initialize(cwd, signal));
      process.ended.throwIfAborted();
    } catch (error) {
      void process.end(messageOf(error).slice(0, 600));
      throw this.failure ?? error;
    }
    this.isRunning = true;
    return session;
  }

  private stopped(why: string): void {
    this.isRunning = false;
    if (this.isClosed || this.ctx.signal.aborted) return;
    const { restartOnCrash, maxRestarts, command } = this.definition;
    const isOver = !restartOnCrash || ++this.failures > maxRestarts;
    const cure = this.ctx.advice(why) ?? `Check that "${command}" works in the workspace.`;
    this.failure = this.report(`stopped: ${why}${why.includes("\n") ? "\n" : ". "}${cure}`);
    if (isOver) {
      const off = this.report("stays off until the plugin is reloaded, or Tenon starts again.");
      this.failure = new ServerFailure(`${this.failure.message}\n${off.message}`);
    }
    this.session = isOver ? Promise.reject(this.failure) : undefined;
    this.session?.catch(() => {});
  }

  private report(what: string): ServerFailure {
    const message = `The language server ${this.definition.name} ${what}`;
    this.warnOnce(message);
    return new ServerFailure(message);
  }

  /** Its readable source files, and those at the top, where a project's settings lie. */
  private async fileTimes(): Promise<FileTimes> {
    const { services, workspace } = this.ctx;
    const patterns = extensionsOf(this.definition).map((extension) => `**/*${extension}`);
    const ignore = ["**/node_modules/**", "**/.*/**"];
    const paths = await services.fs.glob(`{*,${patterns.join()}}`, { ignore });
    const root = realPath(workspace);
    const times = paths.slice(0, MOST_WATCHED).map(async (path): Promise<[string, number]> => {
      const info = await stat(join(root, path)).catch(() => undefined);
      return [join(root, path), info?.ctimeMs ?? 0];
    });
    return new Map(await Promise.all(times));
  }
}
