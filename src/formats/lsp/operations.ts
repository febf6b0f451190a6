// What the tool and an edit ask of a server. It is loaded at the first file that has one.
import { setTimeout as sleep } from "node:timers/promises";
import { toMilliseconds } from "../../base/deadline.js";
import { messageOf } from "../../base/errors.js";
import { isWithin, realPath } from "../../policy/index.js";
import { EDIT_SECONDS, type LanguageServer } from "./definition.js";
import { ManagedServer, type ServerContext, ServerFailure } from "./managed-server.js";
import { placesIn, showDiagnostics, showHover, showPlaces } from "./results.js";
import { pathOf, type Session, type Source, uriOf } from "./session.js";
import { mayRead, positionOf, readSource, shownPath, shownPosition } from "./sources.js";
import { ANSWER_SECONDS, type Question } from "./tool.js";

/** After so many edits in a row without an answer, edits no longer wait for one. */
const MOST_SILENCES = 3;

const CALLS = "textDocument/prepareCallHierarchy";
/** The capability that each operation needs, its request, and the request that follows that. */
const REQUESTS = {
  definition: ["definitionProvider", "textDocument/definition"],
  references: ["referencesProvider", "textDocument/references"],
  implementations: ["implementationProvider", "textDocument/implementation"],
  hover: ["hoverProvider", "textDocument/hover"],
  callers: ["callHierarchyProvider", CALLS, "callHierarchy/incomingCalls"],
  callees: ["callHierarchyProvider", CALLS, "callHierarchy/outgoingCalls"],
  outline: ["documentSymbolProvider", "textDocument/documentSymbol"],
  search: ["workspaceSymbolProvider", "workspace/symbol"],
} as const;

/** What to add to an edit's result. A `problem` is worth telling a thread only once. */
export type Report = { findings?: string; problem?: string };

export class LanguageClient {
  private readonly server: ManagedServer;
  private readonly title: string;
  private silences = 0;
  private hasWaitedForStart = false;
  /** The sessions that have checked a file, and so have read the project. */
  private readonly warm = new WeakSet<Session>();

  constructor(
    definition: LanguageServer,
    private readonly ctx: ServerContext,
  ) {
    this.server = new ManagedServer(definition, ctx);
    this.title = `The language server ${definition.name}`;
  }

  close(): Promise<void> {
    return this.server.close();
  }

  /** Never throws. */
  async afterEdit(path: string, cancelled: AbortSignal): Promise<Report> {
    const isReadable = await readSource(this.ctx, path).catch(() => false);
    if (!isReadable) return {};
    const silent = `${this.title} gave no diagnostics for ${MOST_SILENCES} edits in a row, so edits no longer wait for it. They do again once the lsp tool gets diagnostics from it.`;
    if (this.silences >= MOST_SILENCES) return { problem: silent };

    const seconds = EDIT_SECONDS[this.hasWaitedForStart ? "running" : "starting"];
    this.hasWaitedForStart = true;
    try {
      const findings = await within(seconds, cancelled, (signal) => this.diagnose(path, signal));
      if (findings !== undefined)
        return findings ? { findings: `${this.title} reports:\n${findings}` } : {};
    } catch (error) {
      if (error instanceof ServerFailure) return { problem: error.message };
      return { problem: `${this.title} gave no diagnostics: ${messageOf(error).slice(0, 400)}` };
    }
    if (cancelled.aborted) return {};
    if (this.server.isRunning && ++this.silences === MOST_SILENCES) this.ctx.logger.warn(silent);
    return { findings: `${this.title} did not check it within ${seconds} s. Ask the lsp tool.` };
  }

  async answer(question: Question, cancelled: AbortSignal): Promise<string> {
    const { path, operation } = question;
    // A file that cannot be read starts no server.
    await readSource(this.ctx, path);
    await this.server.ready(cancelled);
    this.hasWaitedForStart = true;
    const late = `did not answer within ${ANSWER_SECONDS} s`;
    if (operation === "diagnostics") {
      const found = await within(ANSWER_SECONDS, cancelled, (stop) => this.diagnose(path, stop));
      if (found === undefined) throw new Error(`${this.title} ${late}. It may not check files.`);
      return found || `${this.title} reports no problems in ${path}.`;
    }
    let isHung = false;
    const text = await within(ANSWER_SECONDS, cancelled, (signal) =>
      this.server.use(
        () => readSource(this.ctx, path),
        signal,
        (session, source) =>
          this.ask(session, source, { ...question, operation }, signal).finally(() => {
            isHung = signal.aborted && !session.isBusy;
          }),
      ),
    );
    cancelled.throwIfAborted();
    if (text !== undefined) return text;
    if (isHung) throw await this.server.giveUp(`it ${late}`);
    throw new Error(`${this.title} ${late}, as it is busy. Ask again later.`);
  }

  private diagnose(path: string, signal: AbortSignal): Promise<string | undefined> {
    return this.server.use(
      () => readSource(this.ctx, path),
      signal,
      async (session, source) => {
        const answer = await session.diagnostics(signal);
        const text = showDiagnostics(this.ctx, source, answer);
        // An empty first part does not show that the file is clean.
        if (!text && signal.aborted) return undefined;
        this.silences = 0;
        this.warm.add(session);
        return text;
      },
    );
  }

  private async ask(
    session: Session,
    source: Source,
    question: Question & { operation: keyof typeof REQUESTS },
    signal: AbortSignal,
  ): Promise<string> {
    const { operation, symbol = "" } = question;
    const [capability, method, next] = REQUESTS[operation];
    const uri = uriOf(source.path);
    const lines = source.text.split("\n");
    const isAimed = operation !== "outline" && operation !== "search";
    const position = isAimed ? positionOf(lines, question) : undefined;
    const at = { textDocument: { uri }, position };
    const params = {
      ...(operation === "search" ? { query: symbol } : at),
      ...(operation === "references" && { context: { includeDeclaration: true } }),
    };

    // A server that is still reading the project answers from the part that it has.
    await within(EDIT_SECONDS.running, signal, async (patience) => {
      if (!this.warm.has(session)) await session.diagnostics(patience).catch(() => {});
      this.warm.add(session);
      while (session.isBusy) await sleep(50, undefined, { signal: patience });
    });
    let answer = await session.request(method, params, signal).catch((error) => {
      if (signal.aborted) throw error;
      const cause = `could not answer: ${messageOf(error).slice(0, 400)}`;
      const why = session.offers(capability) ? cause : `does not offer "${operation}". Use grep.`;
      throw new Error(`${this.title} ${why}`);
    });
    const [item] = next && Array.isArray(answer) ? answer : [];
    if (next && item) answer = await session.request(next, { item }, signal);

    const isHover = operation === "hover";
    if (isHover && (await this.isDefinedOutOfSight(session, at, signal)))
      return "It is defined in a file that may not be read.";
    const text = isHover ? showHover(answer) : await showPlaces(this.ctx, placesIn(answer, uri));
    const place =
      position && `${shownPath(this.ctx, source.path)}:${shownPosition(lines, position)}`;
    return [
      place && `For ${symbol ? `${symbol} at ` : ""}${place}:`,
      text || "Nothing was found.",
      session.isBusy && "[The server is still at work, so there may be more.]",
    ]
      .filter(Boolean)
      .join("\n");
  }

  /** A hover quotes the definition, and a server may see more of the workspace than this call. */
  private async isDefinedOutOfSight(
    session: Session,
    at: object,
    signal: AbortSignal,
  ): Promise<boolean> {
    if (!session.offers("definitionProvider")) return false;
    const answer = await session.request("textDocument/definition", at, signal);
    const root = realPath(this.ctx.workspace);
    const paths = new Set(placesIn(answer, "").flatMap(({ uri }) => pathOf(uri) ?? []));
    for (const path of paths) {
      if (isWithin(root, path) && !(await mayRead(this.ctx, path))) return true;
    }
    return false;
  }
}

/** Unlike `withDeadline`, it lets `work` give what it has when the time is up. Else it gives nothing. */
async function within<T>(
  seconds: number,
  cancelled: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const clock = new AbortController();
  const timer = setTimeout(() => clock.abort(), toMilliseconds(seconds));
  const signal = AbortSignal.any([cancelled, clock.signal]);
  try {
    return await work(signal);
  } catch (error) {
    if (signal.aborted) return undefined;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
