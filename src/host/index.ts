import { repeat } from "../base/deadline.js";
import { messageOf, TenonError } from "../base/errors.js";
import type { Extensions, FlowRule, RegisteredHook } from "../extensions.js";
import { isTrusted } from "../policy/index.js";
import type { Health, HookName, ReloadResult } from "../sdk/index.js";
import type { Deleted } from "../sdk/plugin.js";
import type { Loaded, PluginState } from "./context.js";
import { findCandidates, isAnnounced, nameInConfig, selectEnabled } from "./discover/candidates.js";
import { keepNames, keptNames } from "./discover/kept-names.js";
import { flowRuleOf } from "./flow/rule.js";
import type { HostOptions } from "./options.js";
import { checkSettings } from "./registry/check-settings.js";
import { failOpenWarnings, type WithWarnings } from "./registry/fail-open.js";
import { HealthMonitor } from "./registry/health.js";
import type { Registry } from "./registry/index.js";
import { runOnDelete } from "./registry/on-delete.js";
import { PluginManager } from "./registry/plugin-manager.js";
import { Reloader } from "./registry/reload.js";
import { type OpenThread, type RegisteredSchedule, schedulesOf } from "./registry/schedules.js";

export type { PluginState } from "./context.js";
export type { BuiltIn, HostOptions } from "./options.js";

/** The plugins of one runtime, as the runtime and the loop see them. */
export class Host implements Extensions {
  readonly guards: readonly string[];
  readonly flow: FlowRule;
  readonly states: readonly PluginState[];
  private readonly reloader: Reloader;
  private readonly monitor: HealthMonitor;
  private readonly withWarnings: WithWarnings;
  private readonly keptNames: readonly string[];
  private readonly lazy = new Map<PluginState, Promise<void>>();

  private constructor(private readonly manager: PluginManager) {
    this.guards = manager.context.options.plugins.guards;
    this.states = manager.states;
    this.keptNames = keptNames(manager.context.options.policy.folder);
    this.flow = flowRuleOf(manager.states, manager.context.policy.flow);
    this.withWarnings = failOpenWarnings(manager.context.options, manager.enabled);
    this.reloader = new Reloader(manager);
    this.monitor = new HealthMonitor(manager);
  }

  /** Throws a `ConfigurationError`, with nothing left loaded, if the agent must not start. */
  static async start(options: HostOptions): Promise<Host> {
    const candidates = await findCandidates(options);
    const states = candidates.map(
      (candidate): PluginState => ({
        candidate,
        status: candidate.shadowedBy ? "shadowed" : "available",
        error: candidate.found?.problem,
      }),
    );
    const enabled = selectEnabled(candidates, options).flatMap((chosen) =>
      states.filter(({ candidate }) => candidate === chosen),
    );
    const manager = new PluginManager(options, states, enabled);
    try {
      await manager.code.add(
        enabled.map(({ candidate }) => candidate),
        candidates,
      );
      const watcher =
        options.watch && (await (await import("./registry/watch.js")).Watcher.before(manager));
      await manager.loadAll(enabled.filter(({ candidate }) => candidate.load !== "last"));
      await manager.loadAll(enabled.filter(({ candidate }) => candidate.load === "last"));
      checkSettings(states, options);
      const host = new Host(manager);
      host.monitor.start();
      repeat(options.plugins.health_interval, manager.context.closing, () =>
        host.reloader.retryFailed(),
      );
      if (watcher) watcher.start((name) => host.reload(name));
      return host;
    } catch (error) {
      await manager.close([]);
      throw error;
    }
  }

  tools(): Registry["tools"] {
    return this.manager.registry.tools;
  }

  hooks(name: HookName): readonly RegisteredHook[] {
    const hooks = this.manager.registry.hooks.get(name) ?? [];
    return hooks.map((hook) => this.withWarnings(name, hook));
  }

  hookOrder(): Registry["hookOrder"] {
    return this.manager.registry.hookOrder;
  }

  subagents(): Registry["subagents"] {
    return this.manager.registry.subagents;
  }

  commands(): Registry["commands"] {
    return this.manager.registry.commands;
  }

  schedules(open: OpenThread): RegisteredSchedule[] {
    const { secrets } = this.manager.context.options;
    return this.manager.inService().flatMap((loaded) => schedulesOf(loaded, secrets, open));
  }

  instructions(): readonly string[] {
    return this.manager.registry.instructions;
  }

  foreignInstructions(): Registry["foreignInstructions"] {
    return this.manager.registry.foreignInstructions;
  }

  isConfined(plugin: string): boolean {
    return !isTrusted(this.manager.holder(plugin));
  }

  async require(permission: string, plugin: string, actingFor: readonly string[]): Promise<void> {
    const { policy, holdersOf } = this.manager.context;
    const who = { owner: this.manager.holder(plugin), actingFor: holdersOf(actingFor) };
    const verdict = await policy.decide(permission, who);
    if (verdict.decision === "deny") throw new TenonError("permission_denied", verdict.reason);
  }

  /** Keeps the agent from writing these providers' code, and from giving away a name in use. */
  async protect(providers: readonly PluginState[]): Promise<void> {
    const { code, enabled, context } = this.manager;
    const { policy, logger, isReplay } = context.options;
    await code.add(providers.map(({ candidate }) => candidate));
    const trusted = this.states.filter(({ candidate }) => candidate.trust === "trusted");
    const names = [...enabled, ...providers, ...trusted]
      .map(({ candidate }) => candidate)
      .filter((one) => !one.shadowedBy && !isAnnounced(one))
      // No package can have any of the other names.
      .filter((one) => !["core", "code"].includes(one.source) || nameInConfig(one) !== one.name)
      .map(nameInConfig);
    try {
      if (!isReplay) keepNames(policy.folder, names);
    } catch (error) {
      logger.debug(`The names of the plugins in use were not kept: ${messageOf(error)}`);
    }
  }

  /**
   * The plugin that a provider's `type` names. No other stands in for a core one of that very name.
   * Any other built-in provider gives way to the user's.
   */
  findProvider(type: string): PluginState | undefined {
    const builtIn = this.states.find(({ candidate }) => candidate.providerType === type);
    const isKept = builtIn && this.keptNames.includes(type);
    const mayServe = ({ candidate }: PluginState): boolean => !(isKept && isAnnounced(candidate));
    const named = this.states.filter(mayServe).find(({ candidate }) => candidate.name === type);
    if (named?.candidate.load === "lazily") return named;
    const offering = this.manager.enabled
      .filter(mayServe)
      .find(({ loaded }) => loaded?.offer.providers.includes(type));
    // A plugin that is not loaded may yet offer one. An MCP server never does.
    const mayOffer = named && !named.loaded && named.candidate.source !== "config";
    return offering ?? (mayOffer ? named : (builtIn ?? named));
  }

  /**
   * Loads a plugin for its provider. Unless it is enabled too, nothing else of it is used. `use` gets
   * the version in service, and must hold it before it first awaits.
   */
  async withProvider<T>(state: PluginState, use: (version: Loaded) => Promise<T>): Promise<T> {
    if (state.status === "available" && !this.lazy.has(state))
      this.lazy.set(state, this.manager.load(state));
    if (state.status === "available") await this.lazy.get(state);
    if (state.loaded && state.status === "loaded") return use(state.loaded);
    const reason = state.error ?? `Plugin ${state.candidate.name} is not loaded.`;
    // Wrong parameters stay a fault of the config, however often they are met.
    await this.lazy.get(state);
    throw new TenonError("plugin_failed", reason);
  }

  reload(name?: string): Promise<ReloadResult[]> {
    return this.reloader.reload(name);
  }

  /** A plugin is out of service, as far as is known without asking any. */
  get isDegraded(): boolean {
    return this.monitor.isDegraded;
  }

  health(): Promise<(Health & { plugin: string })[]> {
    return this.monitor.checkAll();
  }

  /** Returns a sentence for each plugin that failed to delete what it keeps. */
  onDelete(deleted: Deleted): Promise<string[]> {
    return runOnDelete(this.manager, deleted);
  }

  close(): Promise<void> {
    return this.manager.close([...this.lazy.values(), this.reloader.settled]);
  }
}
