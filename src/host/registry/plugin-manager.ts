import { setMaxListeners } from "node:events";
import { untilAborted } from "../../base/deadline.js";
import { ConfigurationError, messageOf, TenonError } from "../../base/errors.js";
import type { Blamed, Caller } from "../../extensions.js";
import { once } from "../../formats/adapter.js";
import { EVENTS } from "../../log/event-table.js";
import { createPolicy, type Holder, holderOf } from "../../policy/index.js";
import { canSandbox } from "../../sandbox/index.js";
import type { HostContext, Loaded, PluginState } from "../context.js";
import { loadPlugin } from "../load/index.js";
import type { HostOptions } from "../options.js";
import { heldVersion, lastRelease } from "./holds.js";
import { buildRegistry, type Registry } from "./index.js";
import { PluginCode } from "./plugin-code.js";

type Listed = Record<"name" | "description" | "plugin", string>;
const listed = ({ name, description, plugin }: Listed): Listed => ({ name, description, plugin });

/** Which version of each plugin is in service, and the registry of what they offer together. */
export class PluginManager {
  readonly context: HostContext;
  readonly code: PluginCode;
  registry: Registry;
  /** Told after a plugin is quarantined. */
  onQuarantine = (): void => {};
  private readonly closing = new AbortController();
  private readonly retiring = new Set<Promise<void>>();
  private readonly warnOnce = once((notice) => this.options.logger.warn(notice));

  constructor(
    private readonly options: HostOptions,
    readonly states: readonly PluginState[],
    readonly enabled: readonly PluginState[],
  ) {
    this.code = new PluginCode(options);
    const pluginCode = (): string[] => this.code.list();
    const skillFolders = (): string[] => [
      ...(options.skillDirs ?? []),
      ...this.registry.skills.flatMap(({ skill }) => skill.folder ?? []),
      // A bundle's prompts send the agent to its templates and scripts.
      ...this.states.flatMap(({ loaded }) =>
        loaded?.candidate.found?.format === "bundle" ? loaded.candidate.found.root : [],
      ),
    ];
    setMaxListeners(0, this.closing.signal);
    const policy = this.code.withPatterns(
      createPolicy({ ...options.policy, pluginCode, skillFolders, canSandbox }),
    );
    const inheriting = new Set(
      enabled.flatMap(({ candidate }) => (candidate.inheritsPermissions ? [candidate.name] : [])),
    );
    this.context = {
      options,
      policy: options.observer?.policy(policy) ?? policy,
      closing: this.closing.signal,
      holdersOf: (plugins) =>
        plugins.filter((name) => !inheriting.has(name)).map((name) => this.holder(name)),
      crashed: (plugin, cause, count) => this.crashed(plugin, cause, count),
      blamed: (blamed, caller) => this.blamed(blamed, caller),
      quarantine: (plugin, reason) => this.quarantine(plugin, reason),
      offerChanged: () => this.rebuild(),
      catalog: {
        tools: async () => this.registry.tools.map(({ info, plugin }) => ({ ...info, plugin })),
        subagents: async () =>
          this.registry.subagents.filter(({ isListed }) => isListed).map(listed),
        workflows: async () =>
          this.registry.subagents.flatMap(({ workflow, description, name }) =>
            workflow ? { name: workflow, description, subagent: name } : [],
          ),
        skills: async () => this.registry.skills.map((one) => listed({ ...one.skill, ...one })),
        readSkill: async (name) =>
          structuredClone(this.registry.skills.find(({ skill }) => skill.name === name)?.skill),
      },
    };
    this.registry = buildRegistry([], this.context);
  }

  /** The plugins that were loaded, or failed to. */
  tried(): PluginState[] {
    return this.states.filter(({ status }) => status !== "available" && status !== "shadowed");
  }

  /** The version of each enabled plugin that new work gets. */
  inService(): Loaded[] {
    return this.enabled.flatMap(({ loaded, status }) => (status === "loaded" && loaded) || []);
  }

  /** A plugin that is gone, as one named in an old log may be, holds nothing. */
  holder(name: string): Holder {
    const version =
      heldVersion(name) ?? this.states.find(({ loaded }) => loaded?.name === name)?.loaded;
    return version?.holder ?? holderOf({ name, trust: "untrusted" });
  }

  async loadAll(states: readonly PluginState[]): Promise<void> {
    const results = await Promise.allSettled(states.map((state) => this.load(state)));
    const errors = results.flatMap((result) =>
      result.status === "rejected" ? [messageOf(result.reason)] : [],
    );
    if (errors.length > 0) throw new ConfigurationError(errors.join("\n"));
    for (const { status, error, candidate } of states) {
      if (status === "failed" && !this.options.plugins.guards.includes(candidate.name))
        this.options.logger.warn(`${error}`);
    }
    this.rebuild();
  }

  /** A plugin's first load. Throws only a `ConfigurationError`. */
  async load(state: PluginState): Promise<void> {
    const started = performance.now();
    try {
      state.loaded = await loadPlugin(state.candidate, this.context);
      state.status = "loaded";
    } catch (error) {
      const message = messageOf(error);
      Object.assign(state, { status: "failed", error: message });
      if (error instanceof ConfigurationError) throw error;
      const data = { plugin: state.candidate.name, message };
      this.options.publish({ type: "tenon.plugin.failed", data, summary: message });
    } finally {
      state.loadMs = Math.round(performance.now() - started);
    }
  }

  /** All in one turn of the event loop, so no call finds the plugin absent. */
  swap(state: PluginState, next: Loaded, loadMs: number): void {
    if (state.loaded && state.status === "loaded") this.retire(state.loaded);
    state.candidate = next.candidate;
    state.loaded = next;
    state.loadMs = loadMs;
    state.status = "loaded";
    state.error = undefined;
    this.rebuild();
  }

  /** Ends the loads that are under way, waits for `pending`, and unloads every version. */
  async close(pending: Iterable<Promise<unknown>>): Promise<void> {
    this.closing.abort(new TenonError("cancelled", "The runtime is closed."));
    await Promise.allSettled(pending);
    for (const { loaded, status } of this.states.toReversed()) {
      if (loaded && status === "loaded") this.retire(loaded);
    }
    await Promise.all(this.retiring);
  }

  /** Reports the death of a confined plugin's process, and decides whether it starts again. */
  private crashed(plugin: Loaded, cause: string, count: number): boolean {
    const { logger, publish } = this.options;
    const { name } = plugin;
    const [message = ""] = cause.split("\n");
    logger.warn(`Plugin ${name} stopped: ${cause}`);
    publish({
      type: "tenon.plugin.crashed",
      data: { plugin: name, message, count },
      summary: `Plugin ${name} stopped: ${message}`,
    });
    const reason = `It keeps stopping, and works for no user: ${message}`;
    if (!this.quarantine(plugin, reason)) return true;
    const summary = `${name} is quarantined: ${reason}`;
    const data = { plugin: name, message: reason };
    logger.warn(summary);
    publish({ type: "tenon.plugin.quarantined", data, summary });
    return false;
  }

  private blamed(data: Blamed, caller?: Caller): void {
    if (caller?.record(data)) return;
    const type = "tenon.plugin.blamed";
    const summary = `${data.user}: ${EVENTS[type].summary?.(data)}`;
    this.options.logger.warn(summary);
    this.options.publish({ type, data, summary });
  }

  private quarantine(plugin: Loaded, reason: string): boolean {
    // A guard is never set aside: it goes on being asked, and failing closed.
    if (!plugin.blame.failsForAll || this.options.plugins.guards.includes(plugin.name))
      return false;
    const state = this.states.find(({ loaded }) => loaded === plugin);
    if (state?.status !== "loaded" || this.closing.signal.aborted) return false;
    Object.assign(state, { status: "quarantined", error: this.options.secrets.mask(reason) });
    this.rebuild();
    this.retire(plugin);
    this.onQuarantine();
    return true;
  }

  private retire(version: Loaded): void {
    const unloading = untilAborted(lastRelease(version), this.closing.signal)
      .then(version.unload, version.unload)
      .finally(() => this.retiring.delete(unloading));
    this.retiring.add(unloading);
  }

  private rebuild(): void {
    this.registry = buildRegistry(this.inService(), this.context);
    for (const notice of this.registry.notices) this.warnOnce(notice);
  }
}
