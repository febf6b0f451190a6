import { AsyncLocalStorage } from "node:async_hooks";
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { untilAborted, withDeadline } from "../../base/deadline.js";
import { attempt, messageOf, TenonError } from "../../base/errors.js";
import type { PluginContext } from "../../sdk/index.js";
import type { Connection, Listing, RequestOptions } from "./connection.js";
import { INSTALL_SECONDS, installationOf } from "./installers.js";
import { type CheckPins, withPins } from "./pins.js";
import type { Asker } from "./questions/askers.js";
import type { OpenCall } from "./questions/open-call.js";
import { DISCOVERY_SECONDS, hashOf, type McpServer } from "./server.js";

/** A server that reports a change whenever it is listed must not keep the host busy. */
const MILLISECONDS_BETWEEN_LISTS = 100;

type Request<T> = (connection: Connection, options: RequestOptions) => Promise<T>;

const FRESH_SECONDS = 300;
const MOST_APART = 8;
/** So long, a server that has installed itself starts without asking its registry. */
const MILLISECONDS_INSTALLED = 24 * 3600_000;

interface CachedListing {
  listing: Listing;
  /** Milliseconds since 1970. */
  time: number;
}

/** Keeps one server's connection and listing, and restores them. Make it in the plugin's factory. */
export class ManagedServer {
  /** Told when the listing is no longer what it was. */
  onChange = async (): Promise<void> => {};
  /** The calls that wait for a person while the server keeps them open, by a random id. */
  readonly waiting = new Map<string, OpenCall>();
  /** The tools that may ask during a call. */
  private readonly askingTools = new Set<string>();
  private readonly apart = new Set<Promise<Connection>>();
  /** What the server offers, less what waits to be accepted. */
  listing: Listing | undefined;
  private known: CachedListing | undefined;
  private connection: Connection | undefined;
  private opening: Promise<Connection> | undefined;
  private lastListing: Promise<unknown> = Promise.resolve();
  private nextListing: Promise<void> | undefined;
  private hasFailed = false;
  private underWay = 0;
  /** The listing is stored for the next start, which then need not wait for the server. */
  private readonly cacheKey: string;
  // All threads share the connection, so it must not end with the call that happens to open it.
  private readonly outsideCalls = AsyncLocalStorage.snapshot();

  constructor(
    readonly server: McpServer,
    readonly ctx: PluginContext<unknown>,
    private readonly checkPins?: CheckPins,
  ) {
    this.cacheKey = cacheKeyOf(server);
    ctx.onDispose(async () => {
      await Promise.allSettled([this.opening, this.lastListing]);
      const apart = [...this.apart].map(async (opening) => (await opening).close());
      await Promise.allSettled([this.connection?.close(), ...apart]);
    });
  }

  async discover({ fresh }: { fresh: boolean }): Promise<void> {
    if (!fresh) this.known = await this.ctx.services.persistence.get<CachedListing>(this.cacheKey);
    if (this.known) this.listing = this.accepted(this.known.listing);
    else await this.relist();
  }

  private accepted(listing: Listing): Listing {
    return this.checkPins ? withPins(listing, this.server.name, this.checkPins) : listing;
  }

  /** Makes sure of a connection, and of a listing that is not stale. Throws the cause if it cannot. */
  async refresh(): Promise<void> {
    if (this.connection?.missesChanges && this.underWay === 0) await this.connection.close();
    const isStale = Date.now() - (this.known?.time ?? 0) > FRESH_SECONDS * 1000;
    if (isStale || this.hasFailed || this.connection?.isClosed !== false) await this.relist();
  }

  /** A request that may have reached the server is never sent again. */
  async request<T>(signal: AbortSignal, request: Request<T>, asker?: Asker): Promise<T> {
    const before = this.connection;
    const onAsk = (): void => void (asker && this.askingTools.add(asker.tool));
    const asking: Request<T> = (connection, options) =>
      connection.askers.during({ asker, onAsk, signal }, () => request(connection, options));
    try {
      return await this.outsideCalls(() =>
        this.needsOwnConnection(asker) ? this.sendApart(signal, asking) : this.send(signal, asking),
      );
    } catch (error) {
      signal.throwIfAborted();
      this.hasFailed = true;
      throw this.failure(error);
    } finally {
      if (this.connection !== before) this.relistQuietly();
      // So the model's next request has the tools that this call brought.
      await untilAborted(this.lastListing, signal).catch(() => {});
    }
  }

  /** Beside another call, it could not be told whose question the server's is. */
  private needsOwnConnection(asker: Asker | undefined): boolean {
    const { connection, askingTools, apart } = this;
    const isTaken = connection?.isClosed === false && connection.askers.isTaken;
    return !!asker && askingTools.has(asker.tool) && isTaken && apart.size < MOST_APART;
  }

  private async sendApart<T>(signal: AbortSignal, request: Request<T>): Promise<T> {
    const opening = this.connect(() => {});
    this.apart.add(opening);
    try {
      const connection = await untilAborted(opening, signal);
      return await request(connection, connection.until(signal)).catch((cause) => {
        throw new Error(connection.explain(cause), { cause });
      });
    } finally {
      void opening
        .then((connection) => connection.close())
        .catch(() => {})
        .finally(() => this.apart.delete(opening));
    }
  }

  private async send<T>(signal: AbortSignal, request: Request<T>, isRetry = false): Promise<T> {
    const connection = await untilAborted(this.connected(), signal);
    this.underWay++;
    try {
      return await request(connection, connection.until(signal));
    } catch (cause) {
      if (isRetry || !connection.isSessionLost(cause))
        throw new Error(connection.explain(cause), { cause });
    } finally {
      this.underWay--;
    }
    await connection.close();
    return this.send(signal, request, true);
  }

  private async connected(): Promise<Connection> {
    if (this.connection && !this.connection.isClosed) return this.connection;
    this.opening ??= this.open().finally(() => {
      this.opening = undefined;
    });
    return this.opening;
  }

  private async connect(onChange: () => void): Promise<Connection> {
    const { Connection } = await import("./connection.js");
    const { server, ctx } = this;
    const start = (env: McpServer["env"], seconds?: number): Promise<Connection> =>
      this.inTime(
        (signal) => Connection.open({ ...server, env }, ctx, { signal, onChange }),
        seconds,
      );
    const installation = installationOf(server);
    if (!installation) return start(server.env);
    const seconds =
      server.install_timeout ?? Math.max(INSTALL_SECONDS, server.discovery_timeout ?? 0);
    if (!server.isConfined) return start(server.env, seconds);

    const { persistence } = ctx.services;
    const key = `mcp/installed/${hashOf([server.command, installation.hosts])}`;
    const env = { ...installation.env, ...server.env };
    const fromCache = (): Promise<Connection> => start({ ...installation.fromCache, ...env });
    const fromRegistry = async (): Promise<Connection> => {
      const connection = await start(env, seconds);
      await persistence.set(key, Date.now()).catch(() => {});
      return connection;
    };
    const installed = await persistence.get<number>(key);
    if (installed === undefined) {
      ctx.logger.info(`MCP server ${server.name} installs itself. This may take minutes.`);
      return fromRegistry();
    }
    if (Date.now() - installed < MILLISECONDS_INSTALLED) return fromCache().catch(fromRegistry);
    return fromRegistry().catch((error) => fromCache().catch(() => Promise.reject(error)));
  }

  private async open(): Promise<Connection> {
    try {
      this.connection = await this.connect(() => this.relistQuietly());
      return this.connection;
    } catch (error) {
      if (!this.ctx.signal.aborted)
        await this.ctx.services.persistence.delete(this.cacheKey).catch(() => {});
      throw error;
    }
  }

  /** One listing at a time, and one that waits: it covers every change reported meanwhile. */
  private relist(): Promise<void> {
    this.nextListing ??= this.lastListing.then(async () => {
      const age = Date.now() - (this.known?.time ?? 0);
      if (age < MILLISECONDS_BETWEEN_LISTS) await sleep(MILLISECONDS_BETWEEN_LISTS);
      this.nextListing = undefined;
      await this.outsideCalls(() => this.list());
    });
    this.lastListing = this.nextListing.catch(() => {});
    return this.nextListing;
  }

  private relistQuietly(): void {
    this.relist().catch((error) => {
      if (!this.ctx.signal.aborted) this.ctx.logger.debug(messageOf(error));
    });
  }

  private async list(): Promise<void> {
    // To connect has a deadline of its own.
    const listing = await this.send(this.ctx.signal, (connection) =>
      this.inTime((signal) => connection.list(signal)),
    ).catch((error) => {
      this.hasFailed = true;
      throw this.failure(error);
    });
    const accepted = this.accepted(listing);
    const isNews = JSON.stringify(accepted) !== JSON.stringify(this.listing);
    this.listing = accepted;
    this.hasFailed = false;
    this.known = { listing, time: Date.now() };
    const { persistence } = this.ctx.services;
    // A full store costs only the next start some time.
    await persistence.set(this.cacheKey, this.known, { ttl: FRESH_SECONDS }).catch(() => {});
    if (isNews) await this.onChange();
  }

  private inTime<T>(
    work: (signal: AbortSignal) => Promise<T>,
    seconds = this.server.discovery_timeout ?? DISCOVERY_SECONDS,
  ): Promise<T> {
    const key = this.server.timeoutKey ?? "its discovery_timeout";
    const message = `it did not answer in ${seconds} s. If it is only slow to start, raise ${key}.`;
    return withDeadline({ seconds, message, signal: this.ctx.signal }, work);
  }

  private failure(cause: unknown): TenonError {
    const message = `MCP server ${this.server.name}: ${messageOf(cause)}`;
    return new TenonError("connect_failed", message, { cause });
  }
}

function cacheKeyOf(server: McpServer): string {
  // Whoever edits a server's script expects to see its new tools.
  const edits = server.command?.map((word) => lastEdit(resolve(server.cwd ?? ".", word)));
  return `mcp/listing/${hashOf([server, edits])}`;
}

function lastEdit(path: string): number | undefined {
  const info = attempt(() => statSync(path));
  return info?.isFile() ? info.mtimeMs : undefined;
}
