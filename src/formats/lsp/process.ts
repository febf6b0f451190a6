// A language server's process, and JSON-RPC with it. Whatever goes wrong with either ends both.
import { PassThrough, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import {
  createMessageConnection,
  type MessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import { untilAborted } from "../../base/deadline.js";
import type { ChildCommand } from "../../sdk/services.js";

/** The most that a server may print for one job, or within `BURST_MILLISECONDS`. */
const MOST_MEGABYTES = 8;
const MOST_BYTES = MOST_MEGABYTES * 2 ** 20;
const BURST_MILLISECONDS = 10_000;
const STDERR_KEPT = 600;

export class ServerProcess {
  readonly rpc: MessageConnection;
  private readonly ending = new AbortController();
  /** Its reason says why the server is gone. */
  readonly ended: AbortSignal = this.ending.signal;
  private burst = { since: Date.now(), bytes: 0 };

  constructor(private readonly child: ChildCommand) {
    const input = new PassThrough();
    const reader = new StreamMessageReader(input);
    // Its timer would outlive a server that ends within a message.
    reader.partialMessageTimeout = 0;
    // A write that fails means that the process has ended, which is told below.
    const output = new Writable({
      write: (chunk, _, done) => {
        if (child.stdin.writableLength > MOST_BYTES) void this.end("it does not read its input");
        else child.stdin.write(chunk);
        done();
      },
    });
    this.rpc = createMessageConnection(reader, new StreamMessageWriter(output), undefined, {
      messageStrategy: {
        handleMessage: (message, next) => {
          if (Date.now() - this.burst.since > BURST_MILLISECONDS) this.renewAllowance();
          return next(message);
        },
      },
    });
    this.rpc.onError(() => void this.end("it printed something that is no LSP message"));

    let said = "";
    child.stdout.on("data", (chunk: Buffer) => this.admits(chunk) && input.write(chunk));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      if (this.admits(text)) said = (said + text).slice(-STDERR_KEPT);
    });
    void Promise.all([child.exited, finished(child.stderr).catch(() => {})]).then(([code]) => {
      const how = code === null ? "it was killed" : `it exited with code ${code}`;
      return this.end(said.trim() ? `${how}. Its last words:\n${said.trim()}` : how);
    });
  }

  renewAllowance(): void {
    this.burst = { since: Date.now(), bytes: 0 };
  }

  async request(method: string, params: object | undefined, signal: AbortSignal): Promise<unknown> {
    this.ended.throwIfAborted();
    const answer = params ? this.rpc.sendRequest(method, params) : this.rpc.sendRequest(method);
    return untilAborted(untilAborted(answer, this.ended), signal);
  }

  async notify(method: string, ...params: [] | [object]): Promise<void> {
    if (!this.ended.aborted) await this.rpc.sendNotification(method, ...params);
  }

  /** The first reason stands. */
  end(why: string): Promise<void> {
    this.ending.abort(new Error(why));
    this.rpc.dispose();
    return this.child.kill();
  }

  private admits({ length }: Buffer | string): boolean {
    if (this.ended.aborted) return false;
    this.burst.bytes += length;
    if (this.burst.bytes <= MOST_BYTES) return true;
    void this.end(`it printed over ${MOST_MEGABYTES} MB at once`);
    return false;
  }
}
