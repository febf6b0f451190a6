import { randomUUID } from "node:crypto";
import { invalidArgument, messageOf, TenonError } from "../../base/errors.js";
import { didYouMean } from "../../base/names.js";
import { withCommandsNoted } from "../../sandbox/index.js";
import type { ReloadResult } from "../../sdk/plugin.js";
import type { Loaded, PluginState } from "../context.js";
import { type Candidate, findCandidates, isVital } from "../discover/candidates.js";
import { loadPlugin } from "../load/index.js";
import { guardProblem } from "./check-settings.js";
import type { PluginManager } from "./plugin-manager.js";

/** Replaces plugins with their code as it now is, one reload at a time. */
export class Reloader {
  /** Resolves when the reloads asked for so far are over. */
  settled: Promise<unknown> = Promise.resolve();
  private listed: string;

  constructor(private readonly manager: PluginManager) {
    this.listed = this.catalog();
    manager.onQuarantine = () => void this.inTurn(() => this.followCatalog());
  }

  /** Without a name: each plugin that comes from a file, and any other that is out of service. */
  reload(name?: string): Promise<ReloadResult[]> {
    return this.inTurn(async () => {
      if (this.manager.context.closing.aborted) throw invalidArgument("The runtime is closed.");
      const results: ReloadResult[] = [];
      for (const state of this.select(name)) results.push(await this.reloadOne(state));
      await this.followCatalog();
      return results;
    });
  }

  /** Says nothing of a plugin that fails once more: the first failure was reported. */
  retryFailed(): Promise<unknown> {
    const isDue = ({ candidate, status }: PluginState): boolean =>
      status === "failed" && candidate.isRetried === true;
    const retry = (state: PluginState): Promise<unknown> =>
      this.replace(state).then(
        (next) => this.publish(next),
        (cause) => {
          state.error = this.manager.context.options.secrets.mask(messageOf(cause));
        },
      );
    return this.inTurn(() => Promise.all(this.manager.states.filter(isDue).map(retry)));
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.settled.then(work);
    this.settled = turn.catch(() => {});
    return turn;
  }

  private select(name: string | undefined): PluginState[] {
    const tried = this.manager.tried();
    if (name === undefined)
      return tried.filter(({ candidate, status }) => candidate.found || status !== "loaded");
    const named = tried.filter(({ candidate }) => candidate.name === name);
    if (named.length > 0) return named;
    const names = tried.map(({ candidate }) => candidate.name);
    const hint =
      didYouMean(String(name), names) || " To add one, enable it in the config and start again.";
    throw invalidArgument(`No plugin named "${name}" is in use.${hint}`);
  }

  private reloadOne(state: PluginState): Promise<ReloadResult> {
    const plugin = state.candidate.name;
    return this.replace(state).then(
      (next) => this.publish(next),
      (cause) => ({ plugin, status: "failed", error: this.reportFailure(state, cause) }),
    );
  }

  private publish(next: Loaded): ReloadResult {
    const { publish } = this.manager.context.options;
    const plugin = next.name;
    const { version } = next.program.manifest;
    const summary = `Reloaded ${plugin} ${version}`;
    publish({ type: "tenon.plugin.reloaded", data: { plugin, version }, summary });
    return { plugin, status: "reloaded", version };
  }

  private async replace(state: PluginState): Promise<Loaded> {
    const started = performance.now();
    const next = await withCommandsNoted((wasInReach) =>
      this.loadAgain(state.candidate, wasInReach),
    );
    this.manager.swap(state, next, Math.round(performance.now() - started));
    return next;
  }

  private async loadAgain(old: Candidate, wasInReach: (file: string) => boolean): Promise<Loaded> {
    const { context, code } = this.manager;
    const candidate = old.found ? await this.findAgain(old) : old;
    if (candidate.found && isVital(candidate, context.options))
      candidate.found.wasInReach = wasInReach;
    await code.add([candidate]);
    const next = await loadPlugin(candidate, context);
    const problem = context.options.plugins.guards.includes(next.name) && guardProblem(next);
    if (!problem) return next;
    await next.unload();
    throw new TenonError("plugin_failed", problem);
  }

  /** Its file may have moved. But a name that now leads to another kind of source is not followed. */
  private async findAgain({ name, source, found }: Candidate): Promise<Candidate> {
    // What discovery has to say of other plugins was said at the start.
    const candidates = await findCandidates(this.manager.context.options, () => {});
    const now = candidates.find((candidate) => candidate.name === name && !candidate.shadowedBy);
    if (now?.found && now.source === source)
      return { ...now, found: { ...now.found, copy: randomUUID() } };
    throw new TenonError(
      "plugin_failed",
      now?.found
        ? `The name ${name} now leads to ${now.found.path}. Start Tenon again to use that.`
        : `Plugin ${name} is no longer at ${found?.path}. Put it back.`,
    );
  }

  private reportFailure(state: PluginState, cause: unknown): string {
    const { options, closing } = this.manager.context;
    const plugin = state.candidate.name;
    const message = options.secrets.mask(messageOf(cause));
    if (closing.aborted) return message;
    if (state.status === "failed") state.error = message;
    const kept = state.status === "loaded" ? ", so its old version stays" : "";
    const summary = `${plugin} was not reloaded${kept}. ${message}`;
    options.logger.warn(summary);
    options.publish({ type: "tenon.plugin.failed", data: { plugin, message }, summary });
    return message;
  }

  /** A plugin that loads last does so to read the subagents or skills, which may now be others. */
  private async followCatalog(): Promise<void> {
    const listed = this.catalog();
    if (listed === this.listed) return;
    this.listed = listed;
    for (const state of this.manager.enabled) {
      if (state.candidate.load !== "last") continue;
      await this.replace(state).catch((cause) => this.reportFailure(state, cause));
    }
  }

  private catalog(): string {
    const { subagents, skills } = this.manager.registry;
    return JSON.stringify([
      subagents.map(({ name, description, workflow }) => [name, description, workflow]),
      skills,
    ]);
  }
}
