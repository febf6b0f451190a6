// Every command and server starts here, and takes only the parts that it needs.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../base/errors.js";
import { freeze } from "../base/json.js";
import type { Secrets } from "../base/secrets.js";
import { type Config, readConfig } from "../config/index.js";
import type { PluginEvent } from "../extensions.js";
import type { Host, HostOptions } from "../host/index.js";
import type { LoopContext } from "../loop/index.js";
import { Throttles } from "../loop/model/traffic/throttle.js";
import { currentSecrets } from "../loop/run-secrets.js";
import type { SiblingAgents } from "../policy/policy.js";
import type { Logger } from "../sdk/context.js";
import { openSqliteStore } from "../store/sqlite/index.js";
import type { Store } from "../store/store.js";
import { maskedLogger } from "./masked-logger.js";
import type { Roles } from "./models/roles.js";
import { pluginOfTools, withToolNames } from "./plugins/given-tools.js";
import { hasKnowledge } from "./plugins/knowledge.js";
import type { RuntimeOptions } from "./runtime.js";
import { secretsOf } from "./secrets.js";
import { isInMemory, openStore } from "./store.js";

const DEFAULT_PROMPT =
  "You are a capable assistant. Use your tools when they help, and answer plainly.";

/** A provider may word each warning differently, and a server runs for months. */
const MOST_WARNINGS = 1000;

export interface OpenOptions
  extends RuntimeOptions,
    Pick<HostOptions, "observer" | "isReplay" | "network">,
    Pick<Config["settings"], "asFirstRelease"> {
  /** The other agents of the same server. */
  siblings?: SiblingAgents;
  /** In place of `TENON_HOME`. */
  home?: string;
  /** The store and the plugins' data folders are thrown away, and the real ones stay as they are. */
  temporary?: boolean;
}

/** Reads the config, and opens nothing else yet. The caller must close the session. */
export async function open(options: OpenOptions): Promise<Session> {
  const config = withToolNames(await readConfig(options.config), options.tools);
  const { asFirstRelease } = options;
  return new Session(
    asFirstRelease ? { ...config, settings: { ...config.settings, asFirstRelease } } : config,
    options,
  );
}

export async function withSession<T>(
  options: OpenOptions,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const session = await open(options);
  try {
    return await work(session);
  } finally {
    await session.close();
  }
}

/**
 * One use of an agent's config. Each part is imported and opened when it is first asked for, so a
 * command that only reads threads loads no plugin, and one that only reads plugins makes no store.
 */
export class Session {
  readonly secrets: Secrets;
  readonly logger: Logger;
  private readonly warned = new Set<string>();
  private closeAll = async (): Promise<void> => {};

  constructor(
    readonly config: Config,
    private readonly options: OpenOptions,
  ) {
    this.secrets = secretsOf(config.settings);
    this.logger = maskedLogger(this.secrets, options.logger);
  }

  readonly temporaryFolder = once((): string => {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "tenon-")));
    this.onClose(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
    return folder;
  });

  readonly store = once(async (): Promise<Store> => {
    const store = this.options.temporary
      ? await openSqliteStore(join(this.temporaryFolder(), "tenon.db"))
      : await openStore(this.config);
    this.onClose(() => store.close());
    return store;
  });

  readonly host = once(async (): Promise<Host> => {
    const options = await this.hostOptions(await this.store());
    const { Host } = await import("../host/index.js");
    const host = await Host.start(options);
    this.onClose(() => host.close());
    return host;
  });

  readonly models = once(async (): Promise<Roles> => {
    const { Ledger } = await import("./models/cost/ledger.js");
    const { Meter } = await import("./models/cost/meter.js");
    const { Prices } = await import("./models/cost/prices.js");
    const { Roles } = await import("./models/roles.js");
    const { config, logger } = this;
    const { name, budget } = config.settings;
    const host = await this.host();
    const isBuiltIn = (type: string): boolean =>
      host.findProvider(type)?.candidate.source === "core";
    const ledger = budget && new Ledger(name, budget, await this.store(), logger);
    const meter = new Meter(new Prices(config.settings, isBuiltIn), ledger, logger);
    return new Roles(config, host, this.options.model, this, meter);
  });

  /** With no `store`, plugins can be looked at, and have no storage. */
  async hostOptions(store?: Store): Promise<HostOptions> {
    const { hostOptions } = await import("./plugins/host-options.js");
    const { config, options, secrets, logger, publish } = this;
    const { plugins = [], tools, watch, observer, isReplay } = options;
    const temporary = options.temporary || isInMemory(config);
    return {
      ...hostOptions(config, store, options),
      ...(temporary && { dataDir: (storage) => join(this.temporaryFolder(), "data", storage) }),
      given: [...plugins, ...pluginOfTools(tools)],
      watch,
      observer,
      isReplay,
      secrets,
      logger,
      publish,
    };
  }

  /** All that the loop needs, but the models. */
  async loopContext(): Promise<Omit<LoopContext, "models">> {
    const settings = loopSettings(this.config);
    const { secrets, warnOnce } = this;
    const throttles = new Throttles(this.config.settings.providers);
    const host = await this.host();
    const foreignInstructions = () => host.foreignInstructions();
    return {
      settings,
      extensions: host,
      foreignInstructions,
      flow: host.flow,
      throttles,
      secrets,
      warnOnce,
    };
  }

  readonly warnOnce = (message: string): void => {
    if (this.warned.has(message) || this.warned.size >= MOST_WARNINGS) return;
    this.warned.add(message);
    this.logger.warn(message);
  };

  /** Reports an event that belongs to no thread. */
  readonly publish = (given: PluginEvent): void => {
    const time = new Date().toISOString();
    const event = freeze({
      seq: 0,
      threadId: "",
      time,
      ...currentSecrets(this.secrets).maskJson(given),
    });
    try {
      this.options.onEvent?.(event);
    } catch (error) {
      // The caller may be a timer, or a restart half-way.
      this.logger.error(`onEvent failed on ${event.type}: ${messageOf(error)}`);
    }
  };

  /** What was added last runs first, and one that fails does not keep the rest from running. */
  onClose(cleanUp: () => unknown): void {
    const earlier = this.closeAll;
    this.closeAll = async () => {
      try {
        await cleanUp();
      } finally {
        await earlier();
      }
    };
  }

  readonly close = once((): Promise<void> => this.closeAll());
}

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

function loopSettings({ settings }: Config): LoopContext["settings"] {
  const { name, workspace, system_prompt, agent } = settings;
  return {
    name,
    workspace,
    systemPrompt: hasKnowledge(settings) ? "" : (system_prompt ?? DEFAULT_PROMPT),
    maxLlmCalls: agent.max_llm_calls,
    maxRetries: agent.max_retries,
    modelTimeout: agent.model_timeout,
    maxDepth: agent.max_depth,
    maxOffered: settings.tools.max_offered,
    approvers: agent.protocols.policy.approvers,
    maxOutputTokens: agent.max_output_tokens,
    temperature: agent.temperature,
  };
}
