import type { LanguageModelV3 } from "@ai-sdk/provider";
import {
  ConfigurationError,
  codeOf,
  invalidArgument,
  messageOf,
  TenonError,
} from "../../base/errors.js";
import { own } from "../../base/json.js";
import { suggest } from "../../base/names.js";
import type { Config } from "../../config/index.js";
import type {
  ChatModel,
  ModelRoles,
  NamedChatModel,
  Service,
  VectorModel,
} from "../../extensions.js";
import type { Loaded } from "../../host/context.js";
import type { Host, HostOptions, PluginState } from "../../host/index.js";
import { asLanguageModelV3 } from "../../host/load/instance/providers.js";
import type { ModelAddress, Program } from "../../host/program.js";
import { hold } from "../../host/registry/holds.js";
import type { RuntimeOptions } from "../runtime.js";
import type { Meter } from "./cost/meter.js";
import { findModel, NO_MODEL } from "./find-model.js";
import { providerOf } from "./provider-types.js";
import { type Acquire, reloadableChatModel, reloadableVectorModel } from "./reloadable-models.js";

type Named<Model> = Promise<{ name: string; model: Model }>;
/** The models that each version of a provider has made, by name. */
type Made<Model> = WeakMap<Loaded, Map<string, Promise<Model>>>;
type Make<Model> = (program: Program, address: ModelAddress) => Promise<Model>;

/** From a role to a model. A provider is loaded, and a model made, when a role first needs it. */
export class Roles implements ModelRoles {
  private readonly roles: Record<string, string>;
  private readonly givenInCode: Awaited<Named<ChatModel>> | undefined;
  private readonly defaulted = new Set<string>();
  private readonly chatModels: Made<ChatModel> = new WeakMap();
  private readonly vectorModels: Made<VectorModel> = new WeakMap();

  /** Throws a `ConfigurationError` if a role names a provider that nothing provides. */
  constructor(
    private readonly config: Config,
    private readonly host: Host,
    override: RuntimeOptions["model"],
    private readonly session: Pick<HostOptions, "publish" | "secrets">,
    private readonly meter: Meter,
  ) {
    this.roles = { ...config.settings.models };
    if (override !== undefined) delete this.roles.default;
    for (const [role, name] of Object.entries(this.roles)) {
      this.assertProvided(name, (message) => config.error(["models", role], message));
    }
    for (const [role, names] of Object.entries(config.settings.fallbacks)) {
      for (const [index, name] of names.entries()) {
        const path = ["models", "fallbacks", role, index];
        this.assertProvided(name, (message) => config.error(path, message));
      }
    }
    if (typeof override === "string") {
      this.assertProvided(
        override,
        (message) => new ConfigurationError(`The model "${override}": ${message}`),
      );
      this.roles.default = override;
    } else if (override) {
      const { provider = "custom", modelId = "model" } = override as Partial<LanguageModelV3>;
      const name = `${provider}:${modelId}`;
      this.roles.default = name;
      this.givenInCode = { name, model: asLanguageModelV3(override) };
    }
  }

  /** The plugins that the roles will load. */
  plugins(): PluginState[] {
    const fallbacks = Object.values(this.config.settings.fallbacks).flat();
    const types = [...Object.values(this.roles), ...fallbacks].map((name) => this.split(name).type);
    return types.flatMap((type) => this.host.findProvider(type) ?? []);
  }

  async language(role: string, chosen?: string): Promise<NamedChatModel> {
    const isChosen = chosen && (role === "default" || !own(this.roles, role));
    const name = isChosen ? await this.admit(chosen) : await this.nameOf(role);
    if (!isChosen) this.announceDefault(role, name);
    return { ...(await this.chatModel(name)), fallbacks: this.fallbacksOf(role, name) };
  }

  /** A run may choose a model whose provider no role has, and so is not yet protected. */
  private async admit(name: string): Promise<string> {
    if (name === this.givenInCode?.name) return name;
    const state = this.assertProvided(name, (message) =>
      invalidArgument(`The model "${name}": ${message}`),
    );
    if (state.status === "available" && state.candidate.source !== "core")
      await this.host.protect([...this.plugins(), state]);
    return name;
  }

  private fallbacksOf(role: string, model: string): NamedChatModel["fallbacks"] {
    const { fallbacks } = this.config.settings;
    // A role that is not set has the default model, and so its fallbacks too.
    const listed = own(fallbacks, role) ?? (own(this.roles, role) ? undefined : fallbacks.default);
    const names = listed ?? (this.roles.fallback ? [this.roles.fallback] : []);
    return [...new Set(names)]
      .filter((name) => name !== model)
      .map((name) => ({ name, make: () => this.chatModel(name) }));
  }

  /** `name` is `provider:model`. */
  async chatModel(name: string): Promise<NamedChatModel> {
    const make: Make<ChatModel> = (program, address) => program.languageModel(address);
    const model =
      name === this.givenInCode?.name
        ? this.givenInCode.model
        : await reloadableChatModel(this.acquire(this.chatModels, name, make));
    const service = this.serviceOf(name);
    return { name, model: this.meter.chatModel(name, model), service };
  }

  async embedding(role: string): Named<VectorModel> {
    const name = await this.nameOf(role);
    if (this.givenInCode && !own(this.config.settings.models, role)) {
      throw new ConfigurationError(`The model given in code cannot embed. Set models.${role}.`);
    }
    const make: Make<VectorModel> = (program, address) => program.embeddingModel(address);
    const model = await reloadableVectorModel(this.acquire(this.vectorModels, name, make));
    return { name, model: this.meter.vectorModel(name, model) };
  }

  private serviceOf(name: string): Service {
    const { provider, type, id: model } = this.split(name);
    if (name === this.givenInCode?.name) return { model };
    const builtIn = this.host.findProvider(type)?.candidate.source === "core";
    const { baseUrl = "", options } = providerOf(this.config.settings, provider, builtIn).settings;
    const host = URL.canParse(baseUrl) ? new URL(baseUrl).host : undefined;
    return builtIn ? { model, host, type, options } : { model, host };
  }

  private announceDefault(role: string, model: string): void {
    if (own(this.roles, role) || this.defaulted.has(role)) return;
    this.defaulted.add(role);
    const summary = `models.${role} is not set, so that role uses ${model}`;
    this.session.publish({ type: "tenon.model.defaulted", data: { role, model }, summary });
  }

  private async nameOf(role: string): Promise<string> {
    const name = own(this.roles, role) ?? this.roles.default;
    if (name) return name;
    const found = await findModel(process.env);
    if (!found) throw new ConfigurationError(NO_MODEL);
    const summary = `Using ${found.model}, because ${found.because}`;
    this.session.publish({ type: "tenon.model.found", data: { ...found }, summary });
    this.roles.default = found.model;
    return found.model;
  }

  private acquire<Model>(made: Made<Model>, name: string, make: Make<Model>): Acquire<Model> {
    return async () => {
      this.config.need(["providers", this.split(name).provider]);
      const state = this.assertProvided(name, (message) => new ConfigurationError(message));
      return this.host.withProvider(state, async (version) => {
        const release = hold(version);
        const models = made.get(version) ?? new Map<string, Promise<Model>>();
        const model = models.get(name) ?? this.make(version, name, make);
        made.set(version, models.set(name, model));
        try {
          return { model: await model, release };
        } catch (error) {
          // A failure is not kept: a download or a server may work the next time.
          models.delete(name);
          release();
          throw error;
        }
      });
    };
  }

  private async make<Model>(
    { program, offer, candidate }: Loaded,
    name: string,
    make: Make<Model>,
  ): Promise<Model> {
    const { provider, type, id } = this.split(name);
    if (!offer.providers.includes(type)) {
      throw this.config.error(
        ["providers", provider],
        `the plugin ${type} offers no provider of that name.`,
      );
    }
    try {
      const { settings } = providerOf(this.config.settings, provider, candidate.source === "core");
      return await make(program, { provider: type, settings, id });
    } catch (error) {
      // No cause is kept: a provider's own error may quote its key.
      const message = this.session.secrets.mask(messageOf(error));
      const code = codeOf(error, "model_failed");
      throw code === "config_invalid"
        ? new ConfigurationError(message)
        : new TenonError(code, message);
    }
  }

  private split(name: string): { provider: string; type: string; id: string } {
    const [provider = "", ...rest] = name.split(":");
    const type = own(this.config.settings.providers, provider)?.type ?? provider;
    return { provider, type, id: rest.join(":") };
  }

  private assertProvided(name: string, fail: (message: string) => Error): PluginState {
    const { provider, type, id } = this.split(name);
    if (!id) throw fail('write it as provider:model, such as "ollama:qwen3".');
    const state = this.host.findProvider(type);
    if (state) return state;
    const types = this.host.states.flatMap(({ candidate, loaded }) =>
      candidate.providerType ? [candidate.providerType] : (loaded?.offer.providers ?? []),
    );
    const declared = Object.keys(this.config.settings.providers);
    if (declared.includes(provider)) {
      throw this.config.error(
        ["providers", provider, "type"],
        `no provider has the type "${type}".${suggest(type, types)}`,
      );
    }
    throw fail(
      `there is no provider "${provider}".${suggest(provider, new Set([...declared, ...types]))}`,
    );
  }
}
