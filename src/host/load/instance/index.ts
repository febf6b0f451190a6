import { mkdirSync } from "node:fs";
import { messageOf } from "../../../base/errors.js";
import { excessOf, isRecord, type Json, toJson } from "../../../base/json.js";
import {
  type Checked,
  checkSchema,
  describeIssues,
  type JsonSchema,
  jsonSchemaOf,
  type Schema,
} from "../../../base/schema.js";
import type { ChatModel, CheckedArgs, VectorModel } from "../../../extensions.js";
import { agentOfGraph, isGraph } from "../../../formats/langchain/graph.js";
import type { Args } from "../../../log/event-fields.js";
import { asPlugin } from "../../../sdk/class-form.js";
import type { PluginContext } from "../../../sdk/context.js";
import type { Hook, HookName } from "../../../sdk/hooks.js";
import type { Contributions, Deleted, Health, Plugin } from "../../../sdk/plugin.js";
import type { CodeAgent, PromptAgent, SubagentModel } from "../../../sdk/subagent.js";
import type { Call, Tool } from "../../../sdk/tool.js";
import { checkManifest, type ManifestInfo } from "../../manifest.js";
import { checkOffer, checkToolOffers, type Offer, type SubagentOffer } from "../../offer.js";
import type { HostApi, ModelAddress, Program, ToolAddress } from "../../program.js";
import { Cleanup } from "./cleanup.js";
import {
  checkAgent,
  checkContributions,
  checkTools,
  offerOf,
  offerOfTool,
  offerOfTools,
  toolsOf,
} from "./contributions.js";
import { Emitter } from "./events.js";
import { Providers } from "./providers.js";
import { pluginServices } from "./services.js";

/** A plugin's own objects and functions, in the process that imported it. */
export class Instance implements Program {
  readonly manifest: ManifestInfo;
  private readonly plugin: Plugin;
  private readonly cleanup = new Cleanup((error) =>
    this.ctx?.logger.warn(`It failed to clean up: ${messageOf(error)}`),
  );
  private readonly agents = new Map<string, PromptAgent | CodeAgent>();
  private providers = new Providers("");
  private config: unknown = {};
  private ctx: PluginContext<unknown> | undefined;
  private given: Contributions = {};
  private tools: Tool[] = [];

  constructor(exported: unknown) {
    const plugin = asPlugin(exported);
    if (!plugin)
      throw new Error("It is not a plugin. Export definePlugin(…), or a class with @plugin.");
    this.plugin = plugin;
    const { config } = plugin.manifest;
    this.manifest = checkManifest({ ...plugin.manifest, config: config && configSchemaOf(config) });
  }

  async configure(params: Record<string, unknown>): Promise<Checked<Json>> {
    const { config } = this.plugin.manifest;
    const checked = config ? await checkSchema(config, params) : { value: params };
    if (checked.issues) return checked;
    this.config = checked.value;
    return { value: toJson(checked.value) };
  }

  async start(host: HostApi): Promise<Offer> {
    const { workspace, approvers, logger } = host;
    const { signal } = this.cleanup;
    const emitter = new Emitter(host.emit, logger);
    let isStarted = false;
    let early: readonly Tool[] | undefined;
    this.ctx = {
      config: this.config,
      workspace,
      get dataDir() {
        mkdirSync(host.dataDir, { recursive: true, mode: 0o700 });
        return host.dataDir;
      },
      approvers,
      logger,
      services: pluginServices(host.services),
      signal,
      emitEvent: emitter.emit,
      setTools: async (tools) => {
        if (isStarted) await this.setTools(checkTools(tools), host);
        else early = checkTools(tools);
      },
      onDispose: (fn) => this.cleanup.add(fn),
    };
    const returned = await this.plugin.factory(this.ctx as PluginContext<never>);
    // Registered before the check, so that a plugin which fails it still gets to clean up.
    if (typeof returned?.onUnload === "function") this.cleanup.add(() => returned.onUnload?.());
    signal.throwIfAborted();
    this.given = checkContributions(returned);
    this.tools = toolsOf(this.given).map(([tool]) => tool);
    const { name, stateVersion } = this.manifest;
    if (this.given.migrate && !stateVersion)
      throw new Error('Its "migrate" would never run. Add "stateVersion: 1" to its manifest.');
    this.providers = new Providers(name, this.given.providers);
    // Checked first, so that no event with a type that is not the plugin's own gets out.
    const offer = checkOffer(name, offerOf(name, this.given));
    await emitter.declare(this.given.events ?? []);
    isStarted = true;
    if (early) await this.setTools(early, host);
    return offer;
  }

  async migrate(from: number): Promise<void> {
    await this.given.migrate?.(from);
  }

  async checkTool(address: ToolAddress, args: Args): Promise<CheckedArgs> {
    const tool = this.tool(address);
    const checked = await parseArguments(tool, args);
    if (checked.issues) return checked;
    const needs = tool.permissions;
    const permissions = typeof needs === "function" ? needs(checked.value as never) : needs;
    const asks = tool.needsApproval ?? false;
    // A function that forgets to return has not excused the call.
    const needsApproval =
      (typeof asks === "function" ? await asks.call(tool, checked.value as never) : asks) !== false;
    return { permissions: needs && [...(permissions as string[])], needsApproval };
  }

  async runTool(address: ToolAddress, args: Args, call: Call): Promise<Json> {
    const tool = this.tool(address);
    const checked = await parseArguments(tool, args);
    if (checked.issues) throw new Error(`Invalid arguments: ${describeIssues(checked.issues)}`);
    return asOutput(await tool.run(checked.value as never, call));
  }

  async runHook(name: HookName, input: object, call: Call): Promise<unknown> {
    const hooks = this.given.hooks as Record<HookName, Hook<HookName>>;
    const returned: unknown = await hooks[name](input as never, call);
    // The wire would drop it, and a guard's faulty verdict would pass for no objection.
    const values = [returned, ...(isRecord(returned) ? Object.values(returned) : [])];
    if (values.some((value) => typeof value === "function" || typeof value === "symbol"))
      throw new Error("Its result is not valid: it holds a function or a symbol.");
    return returned;
  }

  async buildSubagent(
    name: string,
    role: string,
    config: Record<string, Json>,
  ): Promise<SubagentOffer> {
    const ctx = this.ctx as PluginContext<unknown>;
    const model: SubagentModel = {
      role,
      generate: (request) => ctx.services.models.generate({ ...request, role }),
    };
    const made = await named(this.given.subagents, name).factory(model, config, ctx);
    const agent = isGraph(made) ? agentOfGraph(made) : checkAgent(made);
    this.agents.set(name, agent);
    const tools = agent.tools?.map((tool) => (typeof tool === "string" ? tool : offerOfTool(tool)));
    if ("run" in agent) return { code: true, tools };
    return { prompt: agent.prompt, inheritPrompt: agent.inheritPrompt, tools };
  }

  async runSubagent(name: string, task: string, call: Call): Promise<Json> {
    return asOutput(await (this.agents.get(name) as CodeAgent).run(task, call));
  }

  async runCommand(name: string, args: string, call: Call): Promise<unknown> {
    return named(this.given.commands, name).run(args, call);
  }

  async runSchedule(name: string, signal: AbortSignal): Promise<void> {
    await named(this.given.schedules, name).run({ signal });
  }

  languageModel(address: ModelAddress): Promise<ChatModel> {
    return this.providers.languageModel(address);
  }

  embeddingModel(address: ModelAddress): Promise<VectorModel> {
    return this.providers.embeddingModel(address);
  }

  async healthCheck(): Promise<Health> {
    return (await this.given.healthCheck?.()) ?? { status: "healthy" };
  }

  async onDelete(deleted: Deleted): Promise<void> {
    await this.given.onDelete?.(deleted);
  }

  stop(): Promise<void> {
    return this.cleanup.run(this.manifest.name);
  }

  private setTools(tools: readonly Tool[], host: HostApi): Promise<void> {
    const given = { tools, toolGroups: this.given.toolGroups };
    const offers = checkToolOffers(offerOfTools(given));
    this.tools = toolsOf(given).map(([tool]) => tool);
    return host.offerTools(offers);
  }

  private tool({ name, subagent }: ToolAddress): Tool {
    if (!subagent) return named(this.tools, name);
    const tools = this.agents.get(subagent)?.tools ?? [];
    const own = tools.filter((tool) => typeof tool !== "string");
    return named(own, name);
  }
}

function configSchemaOf(config: Schema): JsonSchema {
  try {
    return jsonSchemaOf(config);
  } catch (error) {
    throw new Error(`The config in its manifest cannot be used: ${messageOf(error)}`);
  }
}

function named<T extends { name: string }>(list: readonly T[] | undefined, name: string): T {
  const found = list?.find((item) => item.name === name);
  if (!found) throw new Error(`It offers nothing named "${name}".`);
  return found;
}

/** A copy, since the log's arguments are frozen and a tool may well sort or change its own. */
async function parseArguments({ input }: Tool, args: Args): Promise<Checked> {
  return input ? checkSchema(input, toJson(args)) : { value: {} };
}

/** Held to the bounds of the wire in process too, so that a tool acts alike at every trust level. */
function asOutput(returned: unknown): Json {
  const json = jsonOf(returned === undefined ? "" : returned);
  const excess = excessOf(json);
  if (excess) throw new Error(`It ran, but what it returned is ${excess}. Return less.`);
  return JSON.parse(json);
}

function jsonOf(returned: unknown): string {
  try {
    return JSON.stringify(returned) ?? "null";
  } catch (error) {
    throw new Error(`It ran, but what it returned is not JSON: ${messageOf(error)}`);
  }
}
