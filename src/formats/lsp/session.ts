// The Language Server Protocol with one running server. A file is open only for one job, so the
// server never holds a text that the disk no longer has.
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { ResponseError } from "vscode-jsonrpc/node";
import { withDeadline } from "../../base/deadline.js";
import { attempt } from "../../base/errors.js";
import { isRecord, own } from "../../base/json.js";
import { extensionOf, extensionsOf, type LanguageServer } from "./definition.js";
import type { ServerProcess } from "./process.js";

export interface Source {
  /** Real and absolute. */
  path: string;
  text: string;
}

/** When each file was last changed, by its path. */
export type FileTimes = ReadonlyMap<string, number>;

interface OpenFile extends Source {
  version: number;
  pushed?: { items: unknown; at: number };
}

const CAPABILITIES = {
  general: { positionEncodings: ["utf-16"] },
  window: { workDoneProgress: true },
  workspace: {
    configuration: true,
    workspaceFolders: true,
    symbol: {},
    didChangeWatchedFiles: { dynamicRegistration: true },
  },
  textDocument: {
    synchronization: { didSave: true },
    publishDiagnostics: { versionSupport: true },
    diagnostic: { dynamicRegistration: true },
    hover: { contentFormat: ["markdown", "plaintext"] },
    documentSymbol: { hierarchicalDocumentSymbolSupport: true },
    definition: {},
    references: {},
    implementation: {},
    callHierarchy: {},
  },
};
const PULL = "textDocument/diagnostic";
const CHANGE = { created: 1, changed: 2, deleted: 3 };
/** ContentModified and ServerCancelled. */
const ASK_AGAIN = [-32801, -32802];
/** Servers push in parts: often none for the syntax, and then those for the types. */
const QUIET_MILLISECONDS = { some: 250, none: 750 };
/** Some servers ignore a request that they do not know. */
const PING_SECONDS = 1;
const POLL_MILLISECONDS = 25;

export const uriOf = (path: string): string => pathToFileURL(path).href;
export const pathOf = (uri: unknown): string | undefined => attempt(() => fileURLToPath(`${uri}`));

export class Session {
  private capabilities: Record<string, unknown> = {};
  private open: OpenFile | undefined;
  private version = 0;
  private times: FileTimes | undefined;
  /** The work that the server has announced and not ended, such as indexing. */
  private readonly work = new Set<unknown>();
  /** By path, a text that was given up on. Its diagnostics may still come, with no version. */
  private readonly unanswered = new Map<string, string>();

  constructor(
    readonly process: ServerProcess,
    private readonly server: LanguageServer,
  ) {}

  get isBusy(): boolean {
    return this.work.size > 0;
  }

  async initialize(root: string, signal: AbortSignal): Promise<void> {
    const { initializationOptions, settings } = this.server;
    const workspaceFolders = [{ uri: uriOf(root), name: basename(root) }];
    this.listen(workspaceFolders);
    // A confined server cannot see Tenon's process, and would take it for dead.
    const client = { processId: null, clientInfo: { name: "Tenon" }, capabilities: CAPABILITIES };
    const place = { rootPath: root, rootUri: uriOf(root), workspaceFolders };
    const params = { ...client, ...place, initializationOptions };
    const answer = await this.process.request("initialize", params, signal);
    this.capabilities = Object(Object(answer).capabilities);
    await this.process.notify("initialized", {});
    await this.process.notify("workspace/didChangeConfiguration", { settings: settings ?? {} });
  }

  async request(method: string, params: object, signal: AbortSignal): Promise<unknown> {
    for (;;) {
      try {
        return await this.process.request(method, params, signal);
      } catch (error) {
        if (!(error instanceof ResponseError && ASK_AGAIN.includes(error.code))) throw error;
        await sleep(QUIET_MILLISECONDS.some);
        signal.throwIfAborted();
      }
    }
  }

  offers(capability: string): boolean {
    return Boolean(this.capabilities[capability]);
  }

  /** Tells the server what has changed on the disk since the last time, whoever changed it. */
  async sync(times: FileTimes): Promise<void> {
    const before = this.times ?? times;
    this.times = times;
    const changes = [...new Set([...before.keys(), ...times.keys()])]
      .filter((path) => before.get(path) !== times.get(path))
      .map((path) => {
        const kind = !before.has(path) ? "created" : times.has(path) ? "changed" : "deleted";
        return { uri: uriOf(path), type: CHANGE[kind] };
      });
    if (changes[0]) await this.process.notify("workspace/didChangeWatchedFiles", { changes });
  }

  /** One at a time. */
  async withOpen<T>(source: Source, signal: AbortSignal, job: () => Promise<T>): Promise<T> {
    const { path, text } = source;
    const uri = uriOf(path);
    const { extensionToLanguage } = this.server;
    const languageId = extensionToLanguage[extensionOf(path, extensionsOf(this.server)) ?? ""];
    this.process.renewAllowance();
    // A server clears the diagnostics of a file that closes. Any answer shows that it is past that.
    if (this.version > 0) {
      const deadline = { seconds: PING_SECONDS, message: "It does not answer.", signal };
      await withDeadline(deadline, (stop) => this.request("$/tenon/ping", {}, stop)).catch(
        () => {},
      );
    }
    signal.throwIfAborted();
    const version = ++this.version;
    this.open = { ...source, version };
    try {
      const textDocument = { uri, languageId, version, text };
      await this.process.notify("textDocument/didOpen", { textDocument });
      return await job();
    } finally {
      this.open = undefined;
      await this.process.notify("textDocument/didClose", { textDocument: { uri } });
    }
  }

  /** Those of the open file. When `signal` aborts, it gives the part that has come, if any has. */
  async diagnostics(signal: AbortSignal): Promise<unknown> {
    const { open } = this;
    if (!open) return undefined;
    const textDocument = { uri: uriOf(open.path) };
    // Some servers check a file only when it is saved.
    const { save } = Object(this.capabilities.textDocumentSync);
    const saved = { textDocument, ...(save?.includeText && { text: open.text }) };
    if (save) await this.process.notify("textDocument/didSave", saved);

    let isCaughtUp = false;
    while (!signal.aborted) {
      this.process.ended.throwIfAborted();
      if (this.offers("diagnosticProvider")) {
        const report = await this.request(PULL, { textDocument }, signal).catch((error) => {
          if (!signal.aborted) throw error;
        });
        return signal.aborted ? undefined : (Object(report).items ?? []);
      }
      const { items, at = Number.POSITIVE_INFINITY } = open.pushed ?? {};
      const quiet = QUIET_MILLISECONDS[hasAny(items) ? "some" : "none"];
      if (Date.now() - at >= quiet && (hasAny(items) || !this.isBusy)) {
        if (isCaughtUp || !this.offers("definitionProvider")) return items;
        // A server that is deep in the next part answers a question only after that.
        const asked = Date.now();
        const start = { textDocument, position: { line: 0, character: 0 } };
        await this.request("textDocument/definition", start, signal).catch(() => {});
        await sleep(Math.min(Date.now() - asked, QUIET_MILLISECONDS.some));
        isCaughtUp = !signal.aborted;
      }
      await sleep(POLL_MILLISECONDS);
    }
    this.unanswered.set(open.path, open.text);
    return open.pushed?.items;
  }

  async shutDown(): Promise<void> {
    const deadline = { seconds: this.server.shutdownTimeout / 1000, message: "It did not exit." };
    await withDeadline(deadline, async (signal) => {
      await this.process.request("shutdown", undefined, signal);
      await this.process.notify("exit");
      await sleep(2 ** 31 - 1, undefined, {
        signal: AbortSignal.any([signal, this.process.ended]),
      });
    }).catch(() => {});
    await this.process.end("it was shut down");
  }

  private listen(workspaceFolders: object[]): void {
    const { rpc } = this.process;
    rpc.onNotification("textDocument/publishDiagnostics", (params) => this.take(Object(params)));
    rpc.onUnhandledProgress(({ token, value }) => {
      if (value?.kind === "begin" && this.work.size < 100) this.work.add(token);
      if (value?.kind === "end") this.work.delete(token);
    });
    rpc.onRequest("workspace/workspaceFolders", () => workspaceFolders);
    rpc.onRequest("workspace/configuration", ({ items }: { items: { section?: string }[] }) =>
      items.map(({ section }) => sectionOf(this.server.settings, section) ?? null),
    );
    rpc.onRequest(
      "client/registerCapability",
      (params: { registrations: { method: string }[] }) => {
        if (params.registrations.some(({ method }) => method === PULL))
          this.capabilities.diagnosticProvider = true;
      },
    );
    rpc.onRequest("workspace/applyEdit", () => ({ applied: false }));
    // Some servers exit when such a request as window/showMessageRequest is refused.
    rpc.onRequest(() => null);
    rpc.listen();
  }

  private take({ uri, version, diagnostics: items }: Record<string, unknown>): void {
    const path = pathOf(uri) ?? "";
    const open = this.open?.path === path ? this.open : undefined;
    // An empty list for a closed file answers nothing: it clears it.
    if (!open && !hasAny(items)) return;
    const earlier = this.unanswered.get(path);
    this.unanswered.delete(path);
    if (!open) return;
    if (typeof version !== "number" && earlier !== undefined && earlier !== open.text) {
      // These may be of either text. Whatever comes after this change is of the open one.
      open.version = ++this.version;
      const textDocument = { uri, version: open.version };
      const change = { textDocument, contentChanges: [{ text: open.text }] };
      void this.process.notify("textDocument/didChange", change);
    } else if ((version ?? open.version) === open.version) {
      open.pushed = { items: items ?? [], at: Date.now() };
    }
  }
}

function hasAny(items: unknown): boolean {
  return Array.isArray(items) && items.length > 0;
}

/** `a.b` may be one key, or two. */
function sectionOf(settings: unknown, section: string | undefined): unknown {
  if (!section) return settings;
  const within = (at: unknown, key: string): unknown => (isRecord(at) ? own(at, key) : undefined);
  return within(settings, section) ?? section.split(".").reduce(within, settings);
}
