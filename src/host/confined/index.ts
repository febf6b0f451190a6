import { z } from "zod";
import { type Clock, untilAborted, withDeadline } from "../../base/deadline.js";
import { invalidArgument, messageOf } from "../../base/errors.js";
import type { Checked } from "../../base/schema.js";
import { parse } from "../../base/strict.js";
import type {
  Caller,
  ChatModel,
  CheckedArgs,
  Invocation,
  PluginEvent,
  VectorModel,
} from "../../extensions.js";
import type { Args } from "../../log/event-fields.js";
import type { Call, Health, HookName, Json } from "../../sdk/index.js";
import type { Deleted } from "../../sdk/plugin.js";
import { checkManifest, type ManifestInfo } from "../manifest.js";
import { checkOffer, checkSubagentOffer, type Offer, type SubagentOffer } from "../offer.js";
import type { HostApi, ModelAddress, Program, ToolAddress } from "../program.js";
import { currentCall } from "../services/current-call.js";
import { PluginProcess } from "./plugin-process.js";
import type { Requests, RunMethod } from "./protocol.js";
import { runRemoteHook } from "./remote-hook.js";
import { remoteChatModel, remoteVectorModel } from "./remote-models.js";
import type { Channel, Job } from "./supervisor/attempt.js";
import { Supervisor, type SupervisorOptions } from "./supervisor/index.js";
import { unload } from "./supervisor/pool.js";

export type ConfinedOptions = Omit<SupervisorOptions, "api" | "replay"> & {
  entry: Requests["import"];
  /** A new process reads the plugin's packages from disk again. This throws if it must not. */
  beforeRestart?(): Promise<unknown>;
};

/** A provider may have a model to fetch first. */
const MODEL_SECONDS = 600;

const issues = z.object({
  issues: z
    .array(z.object({ path: z.array(z.union([z.string(), z.number()])), message: z.string() }))
    .min(1),
});
const checkedConfig = z.union([issues, z.object({ value: z.json() })]);
const checkedArgs = z.union([
  z.strictObject({
    permissions: z.array(z.string()).max(1000).optional(),
    needsApproval: z.boolean().optional(),
  }),
  issues,
]);

/** What is needed to bring a new process to where the last one stood. */
class Setup {
  api: HostApi | undefined;
  tools: Offer["tools"] = [];
  readonly requests: ((process: PluginProcess) => Promise<unknown>)[] = [];
}

/** A plugin in a process of its own. Nothing that comes from there is used before it is checked. */
export class ConfinedProgram implements Program {
  /** Until the plugin has started there is none, and a crash is only a failure to load. */
  private running: Supervisor | undefined;
  private readonly subagents = new Map<string, Requests["buildSubagent"]>();
  private readonly built = new WeakMap<PluginProcess, Map<string, Promise<unknown>>>();

  private constructor(
    readonly manifest: ManifestInfo,
    private readonly first: PluginProcess,
    private readonly setup: Setup,
    private readonly options: SupervisorOptions,
  ) {}

  static async open(given: ConfinedOptions): Promise<ConfinedProgram> {
    const { entry } = given;
    const setup = new Setup();
    const options: SupervisorOptions = {
      ...given,
      api: () => setup.api,
      async replay(process, isMain) {
        await given.beforeRestart?.();
        await process.ask("import", entry);
        // A new process starts with the tools that the factory returns, whatever the last one set.
        if (isMain) await setup.api?.offerTools(setup.tools);
        for (const request of setup.requests) await request(process);
      },
    };
    const process = await PluginProcess.start(options);
    try {
      const manifest = checkManifest(await process.ask("import", entry));
      return new ConfinedProgram(manifest, process, setup, options);
    } catch (error) {
      await process.kill("it failed to load");
      throw error;
    }
  }

  get isBusy(): boolean {
    return this.supervisor.isBusy;
  }

  async configure(params: Record<string, unknown>): Promise<Checked<Json>> {
    // Only what is wrong with the parameters may stop the start, not an error of the plugin's choice.
    const reply = await this.prepare("configure", params).catch((cause) => {
      throw new Error(messageOf(cause), { cause });
    });
    return parse(checkedConfig, reply, "Its reply is not valid");
  }

  async start(api: HostApi): Promise<Offer> {
    const { workspace, dataDir, approvers } = api;
    // What it emits while it loads waits until its `events` are known here.
    const early: PluginEvent[] = [];
    this.setup.api = { ...api, emit: async (event) => void early.push(event) };
    const reply = await this.prepare("start", { workspace, dataDir, approvers });
    const offer = checkOffer(this.manifest.name, reply);
    this.setup.tools = offer.tools;
    const foreign = offer.providers.find((type) => type !== this.manifest.name);
    // It would be handed the key that the config has for a provider of that type.
    if (foreign)
      throw new Error(`A confined plugin's provider must bear its name, not "${foreign}".`);
    const emit = async (event: PluginEvent): Promise<void> => {
      if (offer.events.includes(event.type)) return api.emit(event);
      throw invalidArgument(`The event "${event.type}" is not declared.`);
    };
    this.setup.api = { ...api, emit };
    await Promise.all(early.map(emit));
    this.running = new Supervisor(this.first, this.options);
    return offer;
  }

  migrate(from: number, signal: AbortSignal): Promise<void> {
    return this.runOnce(signal, ({ ask }) => ask("migrate", { from }));
  }

  async checkTool(
    tool: ToolAddress,
    args: Args,
    signal: AbortSignal,
    caller: Caller,
  ): Promise<CheckedArgs> {
    const send = this.inSubagent(tool.subagent, ({ ask }) => ask("checkTool", { tool, args }));
    const reply = await this.supervisor.run({ caller, signal, isRepeatable: true, send });
    return parse(checkedArgs, reply, "Its reply is not valid");
  }

  runTool(tool: ToolAddress, args: Args, call: Call, isIdempotent: boolean): Promise<Json> {
    const send = this.inSubagent(tool.subagent, running("runTool", [tool, args], call));
    return this.call(call, isIdempotent, send);
  }

  runHook(name: HookName, input: object, call: Call): Promise<unknown> {
    return this.call(call, true, (channel) =>
      runRemoteHook(channel, name, input, { ...call, signal: channel.signal }),
    );
  }

  async buildSubagent(
    name: string,
    role: string,
    config: Record<string, Json>,
  ): Promise<SubagentOffer> {
    const request = { name, role, config };
    const reply = await this.ask(async ({ process, ask }) => {
      const built = await ask("buildSubagent", request);
      this.builtIn(process).set(name, Promise.resolve());
      return built;
    });
    this.subagents.set(name, request);
    return checkSubagentOffer(reply);
  }

  runSubagent(name: string, task: string, call: Call): Promise<Json> {
    return this.call(
      call,
      false,
      this.inSubagent(name, running("runSubagent", [name, task], call)),
    );
  }

  runCommand(name: string, args: string, call: Call): Promise<unknown> {
    return this.call(call, false, running("runCommand", [name, args], call));
  }

  runSchedule(name: string, signal: AbortSignal): Promise<void> {
    return this.runOnce(signal, ({ ask }) => ask("runSchedule", { name }));
  }

  async languageModel(address: ModelAddress): Promise<ChatModel> {
    await this.ask(({ ask }) => ask("languageModel", address), MODEL_SECONDS);
    return remoteChatModel(this.supervisor, this.options.blame, address);
  }

  async embeddingModel(address: ModelAddress): Promise<VectorModel> {
    const batch = await this.ask(({ ask }) => ask("embeddingModel", address), MODEL_SECONDS);
    return remoteVectorModel(this.supervisor, this.options.blame, address, batch);
  }

  async healthCheck(signal: AbortSignal, clock: Clock): Promise<Health> {
    return (await this.askWithin(signal, clock, ({ ask }) =>
      ask("healthCheck", undefined),
    )) as Health;
  }

  async onDelete(deleted: Deleted, signal: AbortSignal, clock: Clock): Promise<void> {
    await this.askWithin(signal, clock, ({ ask }) => ask("onDelete", deleted));
  }

  stop(): Promise<void> {
    return this.running?.stop() ?? unload(this.first, this.options);
  }

  private get supervisor(): Supervisor {
    if (this.running) return this.running;
    throw new Error(`Plugin ${this.options.name} has not started.`);
  }

  /** A request of the load, which is made again of every later process. */
  private async prepare<Method extends keyof Requests>(
    method: Method,
    params: Requests[Method],
  ): Promise<unknown> {
    const reply = await this.first.ask(method, params);
    this.setup.requests.push((process) => process.ask(method, params));
    return reply;
  }

  private ask(send: Job["send"], seconds = this.options.loadSeconds): Promise<unknown> {
    const deadline = { seconds, message: `It took more than ${seconds} s.` };
    return withDeadline(deadline, (signal, clock) => this.askWithin(signal, clock, send));
  }

  /** Work that no user answers for, and that is not begun again if its process dies. */
  private async runOnce(signal: AbortSignal, send: Job["send"]): Promise<void> {
    await this.supervisor.run({
      caller: { timeout: this.options.loadSeconds, startOver: (ready) => ready },
      signal,
      isRepeatable: false,
      send,
    });
  }

  /** A call that no user answers for. */
  private askWithin(signal: AbortSignal, clock: Clock, send: Job["send"]): Promise<unknown> {
    const caller = {
      timeout: clock.seconds,
      startOver: clock.restartAfter,
      extendIf: clock.extendIf,
    };
    return this.supervisor.run({ caller, signal, isRepeatable: true, send });
  }

  private call<T>({ signal }: Call, isRepeatable: boolean, send: Job<T>["send"]): Promise<T> {
    const { caller } = currentCall(this.options.name) as Invocation;
    return this.supervisor.run({ caller, signal, isRepeatable, send });
  }

  /** First runs the subagent's factory, in a process that has not run it yet. */
  private inSubagent<T>(name: string | undefined, send: Job<T>["send"]): Job<T>["send"] {
    const request = name && this.subagents.get(name);
    if (!request) return send;
    return async (channel) => {
      const built = this.builtIn(channel.process);
      const building = built.get(name) ?? channel.process.ask("buildSubagent", request);
      built.set(name, building);
      building.catch(() => built.delete(name));
      await untilAborted(building, channel.signal);
      return send(channel);
    };
  }

  private builtIn(process: PluginProcess): Map<string, Promise<unknown>> {
    const built = this.built.get(process) ?? new Map<string, Promise<unknown>>();
    this.built.set(process, built);
    return built;
  }
}

function running(method: RunMethod, args: [unknown, unknown], call: Call): Job<Json>["send"] {
  return async ({ process, ask, signal }: Channel) => {
    const reply = await process.calls.withCall({ ...call, signal }, (info) =>
      ask("run", { method, args, call: info }),
    );
    return reply === undefined ? "" : (reply as Json);
  };
}
