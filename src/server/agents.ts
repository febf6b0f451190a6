import { setMaxListeners } from "node:events";
import { realpathSync } from "node:fs";
import { ConfigurationError, messageOf, TenonError } from "../base/errors.js";
import { loggerOf } from "../host/program.js";
import { isWithin } from "../policy/paths.js";
import { createRuntime } from "../runtime/index.js";
import { INTERNALS, type ServableRuntime } from "../runtime/internals.js";
import type { RuntimeOptions } from "../runtime/runtime.js";
import { postgresAddresses } from "../runtime/store.js";
import type { Logger, TenonEvent } from "../sdk/index.js";
import type { PostgresStore } from "../store/postgres/index.js";
import { Agent, tagOf } from "./agent.js";
import type { AgentSource } from "./find-agents.js";
import type { Metrics } from "./metrics.js";
import { endsRun } from "./queue/broadcast.js";
import type { Cluster } from "./queue/cluster/index.js";
import { LocalQueue } from "./queue/local.js";
import type { RunQueue } from "./queue/queue.js";
import { recover } from "./queue/recover.js";
import { Scheduler } from "./scheduler.js";

export interface AgentOptions extends Pick<RuntimeOptions, "model" | "watch" | "plugins"> {
  sources: AgentSource[];
  logger: Logger;
  /** Gets every event, of a run or of none. */
  onEvent?: (event: TenonEvent) => void;
}

/** The agents of one server. */
export class Agents {
  readonly ready = new Map<string, Agent>();
  /** Why each of the others did not start. */
  readonly failed = new Map<string, string>();
  private readonly schedulers: Scheduler[] = [];
  /** By database. */
  private readonly clusters = new Map<string, Cluster>();
  /** The runtimes that were made here, and so are closed here. */
  private readonly opened: ServableRuntime[] = [];
  private readonly stopping = new AbortController();

  private constructor(
    private readonly metrics: Metrics,
    /** It leaves out some that are served. */
    readonly isPartial = false,
  ) {}

  /** Throws only if none can start. */
  static async open(options: AgentOptions, metrics: Metrics): Promise<Agents> {
    const agents = new Agents(metrics);
    // One at a time, so that plugins do not spend their time to load on one another's.
    for (const source of options.sources) {
      try {
        await agents.open(source, options);
      } catch (error) {
        if (!source.name) throw error;
        agents.failed.set(source.name, messageOf(error));
        options.logger.error(`${source.name} is not served: ${messageOf(error)}`);
      }
    }
    if (agents.ready.size === 0) throw new ConfigurationError("No agent could start.");
    return agents;
  }

  /** The agent of a runtime that an application has made, and will close. */
  static async of(runtime: ServableRuntime, metrics: Metrics): Promise<Agents> {
    const agents = new Agents(metrics);
    const { config, logger } = runtime[INTERNALS];
    await agents.add(config.settings.name, runtime, { logger });
    return agents;
  }

  get isStopping(): boolean {
    return this.stopping.signal.aborted;
  }

  /** An agent did not start, or one of its plugins is out of service. */
  get isDegraded(): boolean {
    const agents = [...this.ready.values()];
    return this.failed.size > 0 || agents.some(({ runtime }) => runtime[INTERNALS].host.isDegraded);
  }

  /** It has lost touch with a database that it shares with other daemons. */
  get isDisconnected(): boolean {
    return [...this.clusters.values()].some((cluster) => !cluster.isConnected);
  }

  get(name: string): Agent {
    const agent = this.ready.get(name);
    if (agent) return agent;
    if (this.failed.has(name))
      throw new TenonError("unavailable", `${name} did not start. The server's log says why.`);
    const names = [...this.ready.keys()].join(", ");
    throw new TenonError("agent_not_found", `There is no agent "${name}". These are: ${names}.`);
  }

  /** For a sign-in that holds for these alone. The others are as absent as one that never was. */
  only(names: readonly string[] | undefined): Agents {
    if (!names) return this;
    const some = new Agents(this.metrics, names.length < this.ready.size);
    for (const name of names) some.ready.set(name, this.get(name));
    return some;
  }

  /** Begins the work that no request asks for. */
  async start(): Promise<void> {
    setMaxListeners(0, this.stopping.signal);
    for (const agent of this.ready.values())
      if (!agent.queue.isShared) await recover(agent, this.stopping.signal);
    for (const cluster of this.clusters.values()) cluster.start(this.stopping.signal);
    for (const scheduler of this.schedulers) scheduler.start(this.stopping.signal);
  }

  async drain(giveUp: AbortSignal): Promise<void> {
    this.stopping.abort();
    const queues = [...this.ready.values()].map(({ queue }) => queue);
    setMaxListeners(0, giveUp);
    await Promise.all([...queues, ...this.schedulers].map((work) => work.drain(giveUp)));
  }

  async close(): Promise<void> {
    await Promise.all([...this.clusters.values()].map((cluster) => cluster.close()));
    await Promise.all(this.opened.map((runtime) => runtime.close()));
  }

  private async open(source: AgentSource, options: AgentOptions): Promise<void> {
    const { name: given, config, siblings, problem } = source;
    if (problem) throw new ConfigurationError(problem);
    const { model, watch, plugins, onEvent } = options;
    const logger = given ? prefixed(given, options.logger) : options.logger;
    const runtime = await createRuntime(
      { config, model, watch, plugins, logger, onEvent, attended: true },
      { siblings },
    );
    const name = given ?? runtime[INTERNALS].config.settings.name;
    for (const warning of warningsOf(runtime, source)) logger.warn(warning);
    await this.add(name, runtime, { logger, onEvent }).catch(async (error) => {
      await runtime.close();
      throw error;
    });
    this.opened.push(runtime);
  }

  private async add(
    name: string,
    runtime: ServableRuntime,
    { logger, onEvent }: Pick<AgentOptions, "logger" | "onEvent">,
  ): Promise<void> {
    const local = new LocalQueue(runtime[INTERNALS].runs, (rootId, { logged, shown }) => {
      this.metrics.countEvent(name, rootId, logged);
      if (endsRun(rootId, logged) && logged.data.error)
        logger.warn(`Thread ${rootId}: ${shown?.summary ?? "A guard withheld its end."}`);
      if (shown) onEvent?.(shown);
    });
    const queue = await this.share(name, runtime, local, logger);
    const agent = new Agent(name, runtime, queue, logger);
    this.ready.set(name, agent);
    this.schedulers.push(new Scheduler(agent, this.metrics));
  }

  /** On PostgreSQL, an agent's runs are shared with every daemon that serves it. */
  private async share(
    name: string,
    runtime: ServableRuntime,
    local: LocalQueue,
    logger: Logger,
  ): Promise<RunQueue> {
    const { config, store } = runtime[INTERNALS];
    const address = (await postgresAddresses(config))?.checkpoints;
    if (!address) return local;
    const { Cluster } = await import("./queue/cluster/index.js");
    const key = JSON.stringify(address.connection);
    const cluster = this.clusters.get(key) ?? (await Cluster.open(address, logger));
    this.clusters.set(key, cluster);
    return cluster.add(name, { local, store: store as PostgresStore, tag: tagOf(name), logger });
  }
}

function prefixed(name: string, logger: Logger): Logger {
  return loggerOf((level, message, data) => logger[level](`${name}: ${message}`, data));
}

/** Where an agent in a daemon works otherwise than its config suggests. */
function warningsOf(runtime: ServableRuntime, { siblings }: AgentSource): string[] {
  const { workspace, agent } = runtime[INTERNALS].config.settings;
  if (!siblings || !isWithin(realpathSync(workspace), realpathSync(siblings.folder))) return [];
  const effect =
    agent.protocols.policy.profile === "privileged"
      ? "and its profile lets it change the others"
      : "where it may not write";
  return [
    `Its workspace holds the folder of agents, ${effect}. Set "workspace" to another folder, or move this agent into one of its own.`,
  ];
}
